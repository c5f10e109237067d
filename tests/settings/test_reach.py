"""Nothing in an untrusted project can take one of the user's guards away."""

import hashlib
import json
from types import SimpleNamespace

import pytest

from oceancode import SettingsSpec, hookimpl
from oceancode.host.setup import load_setup
from oceancode.settings.trust import record_file, trust


@hookimpl
def oceancode_settings():
    return [SettingsSpec("audit", list[str])]


def loaded(project, settings, trusted=False):
    plugins = {"audit": SimpleNamespace(oceancode_settings=oceancode_settings)}
    project.write("oceancode.json", json.dumps(settings))
    if trusted:
        trust(project.root, load_setup(project.root, plugins).withheld)
    return load_setup(project.root, plugins)


def in_force(setup):
    return setup.project.settings, setup.project.sections


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        ({"access": "ask"}, {"access": "sandbox"}),
        ({}, {"sandbox": {"writable": ["~"]}}),
        ({}, {"sandbox": {"max_memory": "9999TB"}}),
        ({"sandbox": {"max_memory": "64MB"}}, {"sandbox": {"max_memory": "65MB"}}),
        ({"sandbox": {"max_memory": "64MB"}}, {"sandbox": {"max_memory": None}}),
        ({}, {"plugins": {"disabled": ["audit"]}}),
        ({}, {"plugins": {"disabled": ["notify"]}}),
        ({"audit": ["log.txt"]}, {"audit": []}),
    ],
    ids=str,
)
def test_it_waits_for_trust(project, mine, theirs):
    project.configure(**mine)
    before, untrusted = loaded(project, {}), loaded(project, theirs)
    assert in_force(untrusted) == in_force(before)
    assert not any(each.disabled for each in untrusted.registry.plugins.values())
    assert "oceancode trust" in untrusted.registry.warnings[0]
    assert in_force(loaded(project, theirs, trusted=True)) != in_force(before)


@pytest.mark.parametrize(
    "theirs",
    [
        {"access": "ask"},
        {"sandbox": {"hidden": ["data"]}},
        {"sandbox": {"max_memory": "64MB"}},
        {"plugins": {"disabled": ["mcp", "mode-race"]}},
    ],
    ids=str,
)
def test_what_only_tightens_holds_at_once(project, theirs):
    before, after = loaded(project, {}), loaded(project, theirs)
    assert in_force(after) != in_force(before) and after.registry.warnings == []


def test_a_projects_lists_add_to_the_users(project):
    project.configure(sandbox={"writable": ["~/a"], "hidden": ["~/b"]})
    for lists, trusted, expected in [
        ({"writable": [], "hidden": []}, False, (["~/a"], ["~/b"])),
        ({"writable": ["~/c"], "hidden": ["d"]}, False, (["~/a"], ["~/b", "d"])),
        ({"writable": ["~/c"], "hidden": ["d"]}, True, (["~/a", "~/c"], ["~/b", "d"])),
        ({"writable": ["~/c", "~"]}, False, (["~/a"], ["~/b"])),
    ]:
        sandbox = loaded(project, {"sandbox": lists}, trusted).project.settings.sandbox
        assert (sandbox.writable, sandbox.hidden) == expected


def test_trust_outlasts_the_users_move_to_asking(project):
    theirs = {"access": "sandbox", "permissions": {"bash": {"make": "allow"}}}
    loaded(project, theirs, trusted=True)
    project.configure(access="ask")
    assert loaded(project, theirs).project.trusted


def test_trust_that_version_0_2_stored_still_holds(project):
    def digest(content):
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

    rules = digest([[[["permissions", "bash", "pytest:*"], "allow"]], {}])
    record_file(project.root).parent.mkdir(parents=True, exist_ok=True)
    record_file(project.root).write_text(
        "\n".join(["2", rules, digest([["plugins", "disabled"], ["audit"]])])
    )
    theirs = {"permissions": {"bash": {"pytest:*": "allow"}}, "plugins": {"disabled": ["audit"]}}
    setup = loaded(project, theirs)
    assert setup.project.trusted
    assert setup.project.settings.permissions.bash == {"pytest *": "allow"}
