"""`oceancode plugins`. That what `new` writes installs and works is shown in tests/packaging."""

import errno
import json
import subprocess
import sys
from pathlib import Path

import pytest

from oceancode.cli.root import run
from oceancode_scaffolds.scaffold import KINDS


@pytest.fixture
def plugins(project, monkeypatch, capsys):
    monkeypatch.chdir(project.root)

    def command(*arguments):
        return run(["plugins", *arguments]), *capsys.readouterr()

    return command


def listed(plugins):
    code, out, _ = plugins("list", "--json")
    assert code == 0
    return {row["id"]: row for row in json.loads(out)}


def test_every_bundled_plugin_is_listed_and_sound(plugins, pytestconfig):
    root = pytestconfig.rootpath
    rows = listed(plugins)
    manifests = [*root.glob("modes/*/pyproject.toml"), *root.glob("plugins/*/pyproject.toml")]
    assert sum(row["bundled"] for row in rows.values()) == len(manifests)
    assert {row["id"]: row["error"] for row in rows.values() if row["error"]} == {}
    assert rows["mode-goal"]["provides"] == {"modes": ["goal"], "commands": ["goal"]}


def test_a_strangers_plugin_is_listed_with_what_it_provides(plugins, install):
    install("@hookimpl\ndef oceancode_tools(): return [ToolSpec('fish', dict)]")
    assert listed(plugins)["stranger"] == {
        "id": "stranger",
        "package": "oceancode-stranger",
        "version": "1.0",
        "bundled": False,
        "disabled": False,
        "provides": {"tools": ["fish"]},
        "error": None,
    }


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("OCEANCODE_API = 2_000", "made for plugin API 2000"),
        ("@hookimpl\ndef oceancode_front_ends(): return 1 / 0", "ZeroDivisionError"),
        ("@hookimpl\ndef oceancode_tools(): return [ToolSpec('read', dict)]", "already among"),
        ("@hookimpl\ndef oceancode_tools(): return [ToolSpec('a', 'os:Typo')]", "load os:Typo"),
        ("@hookimpl\ndef oceancode_modes(): return ['lost.jsonc']", "lost.jsonc"),
    ],
)
def test_the_list_shows_faults_that_a_run_would_meet_only_later(plugins, install, source, words):
    install(source)
    assert words in listed(plugins)["stranger"]["error"]


def test_the_table_shows_errors_as_text_and_marks_the_disabled(plugins, install, project):
    install("raise ValueError('[red]\\x1b[2Jboom')")
    project.write("oceancode.json", '{"plugins": {"disabled": ["picker-jev"]}}')
    _, out, _ = plugins("list")
    assert "[red]boom" in out
    assert "disabled" in next(line for line in out.splitlines() if line.startswith("picker-jev"))


@pytest.mark.parametrize(
    ("kind", "name", "words"),
    [
        ("mode", "My Mode", "like my-mode"),
        ("tool", "word_count", "like word-count"),
        ("check", "../up", "like up"),
        ("check", "", "like my-check"),
        ("check", "1st", "starting with a letter"),
        ("check", "a--b", "like a-b"),
        ("check", "a\n", "like a"),
        ("dock", "a" * 41, "up to 40"),
        ("mode", "default", "reserved"),
        ("mode", "solo", "taken by the installed plugin mode-solo"),
        ("tool", "bash", "taken by the installed plugin tools"),
        ("provider", "ollama", "taken by the installed plugin provider-openai-compatible"),
        ("theme", "dark", "not one of 'mode', 'provider'"),
    ],
)
def test_a_bad_name_is_refused_and_nothing_is_written(plugins, project, kind, name, words):
    code, _, err = plugins("new", kind, name)
    assert (code, [path.name for path in project.root.iterdir()]) == (2, [".git"])
    assert words in err


def test_an_existing_folder_is_left_alone(plugins, project):
    mine = project.write("oceancode-mode-mine/pyproject.toml", "mine")
    code, _, err = plugins("new", "mode", "mine")
    assert (code, list(mine.parent.iterdir()), mine.read_text()) == (2, [mine], "mine")
    assert "oceancode-mode-mine already exists" in err


def test_a_full_disk_leaves_no_half_made_package(plugins, project, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    code, _, err = plugins("new", "mode", "mine")
    assert (code, list(project.root.glob("oceancode-*"))) == (2, [])
    assert "No space left" in err


def test_what_is_written_is_as_clean_as_our_own_code(plugins, project, pytestconfig):
    pytest.importorskip("ruff")
    for kind in KINDS:
        assert plugins("new", kind, "my-own")[0] == 0
    settings = ["--no-cache", "--config", pytestconfig.inipath, project.root]
    for command in (["check", "--ignore", "I"], ["format", "--diff"]):
        subprocess.run([sys.executable, "-m", "ruff", *command, *settings], check=True)
