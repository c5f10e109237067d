"""`oceancode models`, `doctor` and `config schema`, and what all subcommands have in common."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from oceancode import jsonc

KEY = "sk-very-secret-123456"
DOCS = Path(__file__).parents[2] / "docs"
SECTION = """
from dataclasses import dataclass
@dataclass
class Bounds:
    depth: int = 3
@hookimpl
def oceancode_settings():
    return [SettingsSpec("diving", Bounds), SettingsSpec("lost", "nowhere:Section")]
"""


def test_models_shows_the_default_and_what_settings_say(project, ocean, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    own = {"context": 32000, "price": {"input": 1, "output": 5}}
    project.configure(models={"openai-compatible/m": own, "nobody/m": {}})
    code, out, err = ocean("models", "--json")
    rows = {row["id"]: row for row in json.loads(out)}
    [default] = [name for name, row in rows.items() if row["status"] == "default"]
    assert (code, default.partition("/")[0]) == (0, "openai")
    assert rows["openai-compatible/m"]["price"] == {"input": 1, "cached": 1, "output": 5}
    assert {row["status"] for name, row in rows.items() if "claude" in name} == {"not set up"}
    assert 'unknown provider "nobody"' in err

    text = ocean("models").out
    assert f"\n* {default} " in text
    assert re.search(r"openai-compatible/m +32k +32k +1 +1 +5\n", text)
    assert ("ANTHROPIC_API_KEY" in text, "OPENAI_API_KEY" in text) == (True, False)
    assert KEY not in text + out


def test_doctor_names_keys_without_showing_or_sending_them(ocean, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("TYPESAFE_API_KEY", f'"{KEY}"')
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://me:{KEY}@127.0.0.1:{server.getsockname()[1]}"
        monkeypatch.setenv("ANTHROPIC_BASE_URL", address)
        monkeypatch.setenv("TYPESAFE_BASE_URL", address)
        code, out, err = ocean("doctor")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (code, "secret" in out + err) == (0, False)
    for words in (
        "✓ set: ANTHROPIC_API_KEY, TYPESAFE_API_KEY, ANTHROPIC_BASE_URL",
        "! TYPESAFE_API_KEY holds a space, quote",
        "Model     ✓ anthropic/",
        "ripgrep   ✓ ripgrep 1",
        "git       ✓ git version",
        "plugins loaded",
    ):
        assert words in out


@pytest.mark.parametrize(
    ("settings", "code", "words"),
    [
        ({"modle": "a/b"}, 2, 'modle: unknown key; did you mean "model"?'),
        ({"model": "gemini/x"}, 2, "✗ gemini/x needs a key: set GOOGLE_API_KEY"),
        ({"model": "openai/x", "bounds": {"max_cost": 1}}, 2, "needs the price of openai/x"),
        ({"mode": "sol"}, 2, '✗ unknown mode "sol"; did you mean "solo"?'),
        ({"providers": {"x": {"base_url": "u", "like": "y"}}}, 2, "✗ providers.x.like"),
        ({"plugins": {"disabled": ["provider-openai", "provider-local"]}}, 2, "no model is set up"),
        ({"roles": {"code": {"model": "gemini/x"}}}, 0, "! roles.code.model: gemini/x needs a key"),
        ({"front_end": "none"}, 0, '! none has the front end "none"'),
    ],
)
def test_doctor_gives_the_remedy_and_goes_on(settings, code, words, project, ocean, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    project.configure(**settings)
    ran = ocean("doctor")
    assert (ran.code, ran.err) == (code, "")
    assert words in ran.out
    assert "\nPlugins   ✓" in ran.out


def test_doctor_warns_of_what_is_missing_or_broken(project, ocean, install, monkeypatch, tmp_path):
    install("@hookimpl\ndef oceancode_tools():\n    raise OSError('no \\x1b[2Jluck')", "faulty")
    project.write("oceancode.json", '{"permissions": {"bash": "allow"}}')
    project.write(".oceancode/modes/bad.jsonc", "{")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OCEANCODE_SANDBOX", "rules")
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    monkeypatch.setattr("sysconfig.get_path", lambda *_: str(tmp_path / "nothing"))
    code, out, _ = ocean("doctor")
    assert code == 0
    for words in (
        "until you run `oceancode trust`",
        "bad.jsonc:1:",
        "unset OCEANCODE_SANDBOX",
        "apt install ripgrep",
        "Install git.",
        "! faulty: oceancode_tools raised OSError: no luck",
        "plugins.disabled",
    ):
        assert words in out


def test_doctor_tries_the_data_folder(project, ocean, monkeypatch):
    monkeypatch.setattr("oceancode.cli.doctor.data_dir", lambda: project.write("file", "") / "data")
    code, out, _ = ocean("doctor")
    assert (code, "Storage   ✗ cannot write to" in out) == (2, True)


def test_the_schema_is_valid_and_has_the_plugins_sections(ocean, install):
    install(SECTION, "diving")
    code, out, err = ocean("config", "schema")
    schema = json.loads(out)
    jsonschema.Draft202012Validator.check_schema(schema)
    fits = jsonschema.Draft202012Validator(schema).is_valid
    assert (code, 'the section "lost" cannot be described' in err) == (0, True)

    example = (DOCS / "settings.md").read_text().partition("```jsonc")[2].partition("```")[0]
    assert fits({**jsonc.parse(example, ""), "$schema": "x", "diving": {"depth": 1}, "lost": {}})
    for wrong in (
        {"modle": "a/b"},
        {"diving": {"depth": "deep"}},
        {"bounds": {"depth": 1}},
        {"bounds": {"max_cost": -1}},
        {"roles": {"boss": {}}},
        {"permissions": {"bash": {"ls": "yes"}}},
    ):
        assert not fits(wrong), wrong


@pytest.mark.parametrize("command", ["models", "trust", "modes list", "modes show solo"])
def test_broken_settings_are_named(command, project, ocean):
    project.write("oceancode.json", '{"bounds": {"max_cots": 1}}')
    code, out, err = ocean(*command.split())
    assert (code, out) == (2, "")
    assert 'oceancode.json: bounds.max_cots: unknown key; did you mean "max_cost"?' in err


def test_broken_settings_keep_nobody_from_their_work(project, ocean, work):
    work("go")
    project.write("oceancode.json", "{")
    for command in ("sessions list", "sessions report last", "diff", "config schema"):
        assert ocean(*command.split()).code == 0
    assert "Nothing to undo" in ocean("undo").err


@pytest.mark.parametrize("command", ["sessions list", "undo", "doctor", "models"])
def test_a_working_folder_that_is_gone(command, project, ocean):
    shutil.rmtree(project.root)
    code, _, err = ocean(*command.split())
    assert (code, "the working folder no longer exists" in err) == (2, True)


@pytest.mark.parametrize(
    "command", ["sessions", "sessions lst", "config", "completion csh", "undo 2"]
)
def test_wrong_usage_points_to_the_help(command, ocean):
    code, out, err = ocean(*command.split())
    assert (code, out, "--help" in err) == (2, "", True)


@pytest.mark.parametrize("command", ["sessions show last", "models", "modes show solo", "doctor"])
def test_a_closed_pipe_ends_it_quietly(command, project, work):
    work("go")
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        ended = subprocess.run(
            [sys.executable, "-m", "oceancode", *command.split()],
            cwd=project.root,
            stdout=pipe,
            stderr=subprocess.PIPE,
        )
    assert (ended.returncode, ended.stderr) == (1, b"")
