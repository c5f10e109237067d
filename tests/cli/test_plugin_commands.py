"""Plugins add commands to the command line."""

import json

import pytest
from click.shell_completion import ShellComplete

from oceancode.cli import root
from oceancode.plugin import registry, validation
from oceancode.targets import load
from oceancode.testing import call
from oceancode.testing.server import ScriptedServer

PLUGIN = """
import asyncio

import click

from oceancode import *

@click.command()
@click.option("-p", "--port", default=1)
def wave(port):
    click.echo(f"wave {port} in {load_project().root.name}")
    return 3

@click.command()
def boom():
    raise KeyError("oops")

@click.command()
async def awaited(): ...

@click.command()
@session_argument
def tell(session):
    prompts = [event["prompt"] for event in session.events() if event["type"] == "run_started"]
    click.echo([session.title, session.outcome, prompts, asyncio.run(session.changes())])

@click.command()
@run_options
def once(launch):
    async def answer():
        async with Client(launch) as client:
            await client.submit("go")
            async for event in client.events():
                if event["type"] == "result":
                    return event["text"], event["mode"]
    click.echo(asyncio.run(answer()))

tides = click.Group("tides", [wave])

@hookimpl
def oceancode_subcommands():
    return [SubcommandSpec(name, target, "Say hello.") for name, target in SPECS.items()]
"""


@pytest.fixture
def add(install, ocean, monkeypatch):
    """`add({"name": "attribute"})` installs a plugin with these of the commands above."""
    monkeypatch.delenv("OCEANCODE_DEBUG")

    def add(commands, **options):
        specs = {name: f"oceancode_stranger:{target}" for name, target in commands.items()}
        return install(f"{PLUGIN}\nSPECS = {specs!r}", **options)

    return add


def offers(line):
    *words, typed = line.split(" ")
    items = ShellComplete(root.oceancode, {}, "oceancode", "").get_completions(words, typed)
    return [item.value for item in items]


@pytest.mark.parametrize("name", ["wave", "sessions wave", "modes wave", "config wave"])
def test_a_command_runs_and_shows_in_help_and_completion(name, add, ocean, project):
    add({name: "wave"})
    *group, _ = words = name.split()
    assert ocean(*words, "-p", "80") == (3, f"wave 80 in {project.root.name}\n", "")
    assert ["wave", "Say", "hello."] in map(str.split, ocean(*group, "--help").out.splitlines())
    assert f"Usage: oceancode {name} [OPTIONS]" in ocean(*words, "-h").out
    assert offers(name[:-1]) == ["wave"]
    assert offers(f"{name} --po") == ["--port"]


def test_a_plugin_can_bring_a_group_of_its_own(add, ocean):
    add({"tides": "tides"})
    assert ocean("tides", "wave").code == 3
    assert offers("tides w") == ["wave"]


def test_a_misspelt_command_of_a_plugin_is_refused(ocean):
    code, _, err = ocean("sessions", "reprot")
    assert code == 2
    assert "No such command 'reprot'" in err


def test_a_command_reads_a_stored_session(add, ocean, work):
    add({"tell": "tell"})
    session = work("Write it", [call("write", path="a.txt", content="a\n"), "ok"])["session"]
    change = "{'a.txt': ChangeSummary(added=1, removed=0, note='new')}"
    assert ocean("tell", "last").out == f"['Write it', 'done', ['Write it'], {change}]\n"
    assert offers("tell ") == offers("sessions report ") == ["last", session]


def test_a_command_opens_a_client_with_the_run_flags(add, project):
    site = {"PYTHONPATH": str(add({"once": "once"}).parent)}
    with ScriptedServer(["ok"]) as server:
        done = project.cli("once", "--mode", "solo", env=server.env("anthropic") | site)
    assert done.stdout == "('ok', 'solo')\n"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("undo", "a command of Ocean Code itself"),
        ("sessions", "a command of Ocean Code itself"),
        ("sessions list", "a command of Ocean Code itself"),
        ("sessions report", "already among the subcommands of report"),
        ("doctor wave", "the built-in groups are"),
        ("--wave", "lower-case letters"),
        ("sessions a b", "one or two words"),
    ],
)
def test_a_name_that_is_taken_or_unusable_is_a_warning(name, words, add, ocean):
    add({name: "wave"})
    code, out, err = ocean("--help")
    assert (code, "Say hello" in out) == (0, False)
    assert "plugin stranger" in err
    assert words in err
    assert words in ocean("plugins", "list", "--json").out
    assert ocean("sessions", "list", "--json") == (0, "[]\n", "")


def test_the_reserved_names_are_those_of_the_core():
    commands = {name: load(target) for name, (target, _) in root.SUBCOMMANDS.items()}
    inner = {name: set(getattr(each, "commands", ())) for name, each in commands.items()}
    assert inner == {name: set(words) for name, words in validation.CORE_SUBCOMMANDS.items()}


@pytest.mark.parametrize("name", ["wave", "sessions wave"])
@pytest.mark.parametrize(
    ("target", "code", "words"),
    [
        ("lost", 2, "has no attribute 'lost'"),
        ("SPECS", 2, "not a click command"),
        ("awaited", 2, "call asyncio.run"),
        ("boom", 1, "failed: KeyError: 'oops'"),
    ],
)
def test_a_broken_command_is_a_message(name, target, code, words, add, ocean):
    add({name: target})
    ran = ocean(*name.split())
    assert (ran.code, ran.out, ran.err.count("\n")) == (code, "", 1)
    assert f"`oceancode {name}` of the plugin stranger" in ran.err
    assert words in ran.err
    assert "Say hello." in ocean(*name.split()[:-1], "--help").out
    assert offers(f"{name} x") == []
    assert (words in ocean("plugins", "list", "--json").out) == (target != "boom")


def test_a_failed_command_prints_no_result_of_a_run(add, ocean):
    add({"wave": "wave"})
    assert ocean("wave", "--output", "json")[:2] == (2, "")


def test_a_command_that_the_project_disabled_says_so(add, ocean, project):
    add({"wave": "wave"})
    project.write("oceancode.json", json.dumps({"plugins": {"disabled": ["stranger"]}}))
    ocean("trust")
    code, _, err = ocean("wave", "-p")
    assert code == 2
    assert "belongs to the plugin stranger, which is disabled" in err
    assert "wave" not in ocean("--help").out
    assert offers("wav") == []


@pytest.mark.parametrize("others", [{}, {"modle": "a bad key"}])
def test_a_bundled_command_that_the_user_disabled_says_so(others, ocean, project):
    project.configure(plugins={"disabled": ["report"]}, **others)
    code, _, err = ocean("sessions", "report", "last")
    assert code == 2
    assert "belongs to the plugin report, which is disabled" in err
    assert "report" not in ocean("sessions", "--help").out


@pytest.mark.parametrize("disabled", [[], ["wave"]])
def test_a_plugin_that_is_not_loaded_is_known_by_its_id(disabled, install, ocean, project):
    install("raise RuntimeError('imported')", name="wave")
    project.configure(plugins={"disabled": disabled})
    code, _, err = ocean("wave")
    assert code == 2
    assert f"may belong to the plugin wave, which is {'disabled' if disabled else 'broken'}" in err
    assert ("imported" in err) == (not disabled)
    assert "not a terminal" in ocean("--", "wave").err


def test_any_other_word_is_a_prompt(ocean):
    assert "not a terminal" in ocean("fix", "it").err


def test_the_report_works_when_the_settings_are_broken(ocean, project, work):
    work("go")
    project.write("oceancode.json", "{")
    code, out, err = ocean("sessions", "report", "last")
    assert (code, "**done**" in out, err) == (0, True, "")


@pytest.mark.parametrize(
    ("arguments", "scans"),
    [(["-p", "--resume", "none"], 1), (["sessions", "list"], 0), (["--version"], 0)],
)
def test_the_cores_commands_look_for_no_plugins_command(arguments, scans, ocean, monkeypatch):
    found, find = [], registry.find_installed
    monkeypatch.setattr(registry, "find_installed", lambda: found.append(1) or find())
    monkeypatch.setattr("sys.stdin", None)
    ocean(*arguments)
    assert len(found) == scans
