"""Nothing in an untrusted project can raise what is spent."""

import json
from dataclasses import asdict

import pytest

from oceancode.host.setup import load_setup
from oceancode.settings.trust import trust

CHEAP, USUAL, DEAR = (f"openai-compatible/{name}" for name in ("cheap", "usual", "dear"))
SWARM = {
    "flow": "script",
    "limits": {"at_once": 32},
    "pick_for": "everything",
    "agents": {"one": {"role": "research"}},
    "steps": [{"times": 32, "steps": [{"run": "one"}]}],
}


@pytest.fixture
def in_force(project):
    prices = {
        name: {"price": {"input": n, "output": n}} for n, name in enumerate((CHEAP, USUAL, DEAR), 1)
    }
    project.configure(model=USUAL, effort="medium", models=prices, roles={"code": {"model": CHEAP}})

    def in_force(settings, trusted=False):
        project.write("oceancode.json", json.dumps(settings))
        if trusted:
            trust(project.root, load_setup(project.root).withheld)
        setup = load_setup(project.root)
        return asdict(setup.project.settings), setup.registry.warnings

    return in_force


@pytest.mark.parametrize(
    "settings",
    [
        {"model": DEAR},
        {"model": None},
        {"model": "openai-compatible/unpriced"},
        {"roles": {"code": {"model": USUAL}}},
        {"roles": {"research": {"model": USUAL}}},
        {"roles": {"code": {"effort": "max"}}},
        {"effort": "high"},
        {"mode": "goal"},
        {"models": {USUAL: {"price": {"input": 0, "output": 0}}}},
        {"models": {USUAL: {"max_output": 10**6}}},
        {"tideline": {"tokens": 1000}},
        {"retry": {"stall_seconds": 0.1}},
        {"auto": {"min_confidence": 0}},
        {"auto": {"pickers": ["rules", "jev"]}},
        {"plugins": {"disabled": ["provider-openai"]}},
    ],
    ids=str,
)
def test_it_waits_for_trust(in_force, settings):
    mine, (untrusted, (warning,)) = in_force({})[0], in_force(settings)
    for each in (mine, untrusted):  # A section may be left with nothing set.
        each["roles"] = {name: role for name, role in each["roles"].items() if any(role.values())}
    assert untrusted == mine and "oceancode trust" in warning
    assert in_force(settings, trusted=True)[0] != mine


@pytest.mark.parametrize(
    "settings",
    [
        {"model": CHEAP},
        {"effort": "low"},
        {"mode": "solo"},
        {"retry": {"give_up_seconds": 5}},
        {"auto": {"pickers": ["rules"]}},
        {"plugins": {"disabled": ["picker-jev"]}},
    ],
    ids=str,
)
def test_what_can_only_lower_it_holds_at_once(in_force, settings):
    mine, (theirs, warnings) = in_force({})[0], in_force(settings)
    assert theirs != mine and warnings == []


def test_trust_outlasts_a_change_to_the_users_own_settings(project, in_force):
    settings = {"effort": "high", "permissions": {"bash": "allow"}}
    in_force(settings, trusted=True)
    project.configure(effort="max")
    assert in_force(settings)[1] == []


def test_trust_does_not_cover_a_model_that_is_named_afterwards(in_force):
    allow = {"permissions": {"bash": "allow"}}
    in_force(allow, trusted=True)
    assert in_force(allow | {"model": DEAR})[0]["model"] == USUAL


@pytest.mark.parametrize("way", ["default", "shadow", "auto"])
async def test_a_projects_mode_never_runs_unchosen(project, home, way):
    project.write(".oceancode/modes/swarm.jsonc", json.dumps(SWARM))
    if way == "default":
        project.write("oceancode.json", '{"agents": {"build": {"mode": "swarm"}}}')
    else:
        project.configure(mode="swarm" if way == "shadow" else "auto")
    if way == "shadow":
        (home / ".config/oceancode/modes").mkdir()
        (home / ".config/oceancode/modes/swarm.jsonc").write_text('{"flow": "lead"}')
    assert project.cli("modes", "check", ".oceancode/modes/swarm.jsonc").returncode == 0
    run = await project.run("go", lambda seen: "Done.")
    assert len(run.requests) == 1 and "oceancode trust" in run.result["warnings"][0]
