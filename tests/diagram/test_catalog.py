"""Finding modes among real files, and the `modes` command over them."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from oceancode import CannotRun, hookimpl
from oceancode.cli.modes import modes
from oceancode.diagram.catalog import ModeCatalog, read_file
from oceancode.plugin.registry import Registry
from oceancode.settings.project import Project

BUILT_IN = ["model", "solo", "delegate", "pair", "pipeline", "orchestrate", "goal", "race", "auto"]


@pytest.fixture
def root(tmp_path, home, checks, monkeypatch):
    monkeypatch.setattr(Registry, "checks", checks)
    (root := tmp_path / "project").mkdir()
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def project(root):
    return Project(root, root)


@pytest.fixture
def registry():
    registry = Registry()
    registry.load_installed()
    registry.warnings.clear()
    return registry


@pytest.fixture
def catalog(registry, project):
    return ModeCatalog(registry, project)


@pytest.fixture
def save(project):
    def save(name, content, *, user=False):
        folder = project.config_dir if user else project.root / ".oceancode"
        path = folder / "modes" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps({"flow": "lead", **content}) if isinstance(content, dict) else content
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


def test_the_default_comes_first_then_the_installed_then_ones_own(catalog, save):
    save("a.jsonc", {})
    save("z.JSON", {"order": 1}, user=True)
    save("._a.jsonc", b"\x00\x05\x16\x07")
    save("notes.txt", "not a mode")
    entries = catalog.entries()
    assert [(e.id, e.source, e.error) for e in entries] == [
        *((id, f"mode-{id}", None) for id in BUILT_IN),
        ("z", "user", None),
        ("a", "project", None),
    ]


def test_project_then_user_then_plugin_and_an_installed_id_waits_for_trust(
    catalog, project, registry, save
):
    for name in ("solo.jsonc", "mine.jsonc"):
        save(name, {"summary": "user's"}, user=True)
    save("mine.jsonc", {"summary": "project's"})
    save("innocent.jsonc", {"id": "solo", "summary": "project's"})
    assert (catalog.get("mine").summary, catalog.get("solo").summary) == ("project's", "user's")
    (warning,) = registry.warnings
    assert "innocent.jsonc" in warning
    assert "oceancode trust" in warning
    project.trusted = True
    assert catalog.get("solo").summary == "project's"
    assert [e.source for e in catalog.entries() if e.id == "solo"] == ["project"]


@pytest.mark.parametrize(
    "text",
    [
        '{"flow": "lead", "id": "sol\\u006f"}',
        '{"flow": "lead", "\\u0069d": "solo"}',
        "{flow: 'lead', /* \"id\": \"x\" */ id: 'solo'}",
    ],
)
def test_no_spelling_of_an_id_gets_round_trust(text, catalog, save):
    save("innocent.jsonc", text)
    assert [e.source for e in catalog.entries() if e.diagram and e.diagram.id == "solo"] == [
        "mode-solo"
    ]


def test_a_hidden_mode_is_found_only_by_its_id(catalog, save):
    save("quiet.jsonc", {"hidden": True})
    assert [each.id for each in catalog.entries()] == BUILT_IN
    assert catalog.get("quiet").hidden
    with pytest.raises(CannotRun) as refusal:
        catalog.get("quite")
    assert "quiet" not in refusal.value.detail


def test_a_broken_file_is_listed_and_hides_no_other(catalog, registry, save):
    path = save("solo.jsonc", '{\n  "flow": "lead"\n  "plain": true }', user=True)
    save("bad.jsonc", '{"id": "worse", "flow": "script"}')
    assert catalog.get("solo").limits.at_once == 0
    assert f"{path}:3:" in registry.warnings[0]
    entries = catalog.entries()
    assert [e.id for e in entries if e.diagram] == BUILT_IN
    assert [e.id for e in entries if e.error] == ["solo", "worse"]
    with pytest.raises(CannotRun, match=r"bad\.jsonc: steps: a script needs"):
        catalog.get("worse")


def test_of_two_files_with_one_id_the_second_is_reported(catalog, save):
    save("mine.jsonc", {"id": "mine", "summary": "first"})
    save("another.jsonc", {"id": "mine"})
    assert catalog.get("mine").summary == "first"
    (second,) = (e for e in catalog.entries() if e.error)
    assert second.path.name == "another.jsonc"
    assert '"mine" is taken by' in second.error


def test_an_unknown_id_gets_the_nearest(catalog):
    with pytest.raises(CannotRun, match='unknown mode "sol"; did you mean "solo"'):
        catalog.get("sol")


def test_files_are_reread(catalog, save):
    for summary in ("one", "two"):
        save("mine.jsonc", {"summary": summary})
        assert catalog.get("mine").summary == summary


def test_a_remembered_file_is_held_to_the_checks_installed_now(root, save, checks):
    path = save("mine.jsonc", {"flow": "script", "steps": [{"check": "tests"}]})
    assert read_file(path, checks)
    with pytest.raises(CannotRun, match=r'unknown check "tests".*install or enable the plugin'):
        read_file(path, {})


def test_a_plugin_whose_file_is_missing_costs_only_that_mode(catalog, registry, root):
    class Plugin:
        @hookimpl
        def oceancode_modes(self):
            return [root / "gone.jsonc"]

    registry.add("mode-gone", Plugin())
    assert [(e.id, e.source) for e in catalog.entries() if e.error] == [("gone", "mode-gone")]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\xff\xfe{\x00", "not UTF-8"),
        ("", "flow: missing"),
        ("[]", "expected an object"),
        ('{"steps":' + "[" * 50_000, "nested more than"),
        (" " * 300_000, "larger than the limit"),
        ('{"flow": "lead", "flow": "auto"}', "Duplicate key"),
        ('{"flow": "lead", "id": "default"}', "cannot name a mode"),
        ('{"flow": "lead", "id": "../up"}', "cannot name a mode"),
        ('{"flow": "lead", "id": ""}', "cannot name a mode"),
        ('{"flow": "lead", "id": 7}', "id: should be a valid string"),
        ('{"flow": "lead", "id": "', "check the commas"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_file_that_cannot_be_read_says_why(content, words, root, save):
    path = save("mine.jsonc", content)
    with pytest.raises(CannotRun) as refusal:
        read_file(path, {})
    assert refusal.value.detail.startswith(str(path))
    assert words in refusal.value.detail


def test_a_pipe_among_the_modes_does_not_hang(catalog, save):
    os.mkfifo(save("mine.jsonc", {}).with_name("pipe.jsonc"))
    assert "not a regular file" in catalog.entries()[-1].error


@pytest.mark.parametrize("id", BUILT_IN)
def test_a_built_in_saved_under_another_name_is_the_same_mode(id, catalog, save):
    original = catalog.entry(id)
    save("mine.jsonc", b"\xef\xbb\xbf" + original.path.read_bytes().replace(b"\n", b"\r\n"))
    expected = {**original.diagram.to_data(), "id": "mine", "name": "Mine"}
    assert catalog.get("mine").to_data() == expected


def test_an_editable_copy_keeps_comments_and_overwrites_nothing(catalog, root):
    first = catalog.editable_copy("pair")
    assert first == root / ".oceancode/modes/pair-copy.jsonc"
    assert first.read_text() == catalog.entry("pair").path.read_text()
    assert catalog.get("pair-copy").name == "Pair copy"
    first.write_text('{"id": "renamed", "flow": "lead"}')
    assert catalog.editable_copy("pair").name == "pair-copy-2.jsonc"
    assert "renamed" in first.read_text()


def test_an_editable_copy_gets_an_id_of_its_own(catalog, save):
    text = '{"agents": {"id": {"role": "lead"}}, // "id": "no"\n "id": "%s", "flow": "lead"}'
    save("file.jsonc", text % "mine", user=True)
    assert catalog.editable_copy("mine").read_text() == text % "mine-copy"


def test_a_copy_that_cannot_be_written_says_so(catalog, root):
    (root / ".oceancode").write_text("a file")
    with pytest.raises(CannotRun, match="cannot write to"):
        catalog.editable_copy("solo")


def test_a_second_start_imports_no_parser(root, save):
    save("broken.jsonc", "{")
    code = """if True:
        import sys
        from oceancode.host.setup import load_setup
        from oceancode.diagram.catalog import ModeCatalog
        setup = load_setup()
        ModeCatalog(setup.registry, setup.project).get("pair")
        print(sorted({"pydantic", "json5", "rich"} & set(sys.modules)))"""
    starts = [subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2)]
    assert starts == ["['pydantic']\n", "[]\n"]


def run(*arguments):
    return CliRunner().invoke(modes, arguments, catch_exceptions=False).stdout


def test_list(root, save):
    save("bad.jsonc", {"plian": True})
    save("odd.jsonc", {"summary": "[red]\x1b[2Jtext"})
    rows = {row["id"]: row for row in json.loads(run("list", "--json"))}
    assert list(rows) == [*BUILT_IN, "bad", "odd"]
    assert rows["race"]["limits"] == {"at_once": 3, "per_turn": 30, "depth": 2}
    assert (rows["race"]["flow"], rows["race"]["source"]) == ("script", "mode-race")
    assert rows["bad"].keys() == rows["race"].keys()
    text = run("list")
    assert 'bad.jsonc: plian: unknown key; did you mean "plain"?' in text
    assert "[red]text" in text


def test_show(root):
    (root / "oceancode.json").write_text('{"test_command": "pytest -q"}')
    text = run("show", "goal")
    for part in (
        " worker ✎ ",
        "↺ ≤10 passes",
        "31 sub-agents",
        "5–20× (a rough guide)",
        "pytest -q",
    ):
        assert part in text


def test_check_reports_every_invalid_file(root, save):
    good = str(save("good.jsonc", {}))
    assert "valid" in run("check", good)
    with pytest.raises(CannotRun, match=r"bad\.jsonc: flow: .*\nmissing\.jsonc: No such file"):
        run("check", str(save("bad.jsonc", {"flow": 1})), good, "missing.jsonc")


def test_schema_has_the_options_of_installed_checks(root):
    assert "audit_tests" in json.dumps(json.loads(run("schema"))["$defs"]["CheckStep"])
