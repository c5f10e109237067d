"""What people write, damaged: settings, diagrams, plan files, instructions and command lines."""

import json
import signal
from pathlib import Path

import pytest

from oceancode import CannotRun, jsonc
from oceancode.cli.root import run
from oceancode.engine.services.plan_file import missing_parts, read_to_dos
from oceancode.paths import config_dir
from oceancode.settings.load import check_text
from oceancode.testing import call
from oceancode.testing.server import ScriptedServer

from .campaign import LONG
from .damage import VALUES, Cases, damaged_bytes, damaged_value

pytestmark = pytest.mark.timeout(3600 if LONG else 300)

SETTINGS = {
    "effort": "low",
    "mode": "model",
    "roles": {"research": {"model": "scripted/small", "effort": "low"}},
    "agents": {"build": {"mode": "delegate"}},
    "test_command": "true",
    "bounds": {"max_cost": 40, "max_time": "8h", "max_steps": 50, "step_cap": 300},
    "subagent": {"max_at_once": 4, "max_per_turn": 30, "max_depth": 2},
    "workflows": {"enabled": True},
    "auto": {"pickers": ["rules"], "min_confidence": 0.6},
    "permissions": {"bash": {"true*": "allow", "rm *": "deny"}, "read": {"*.key": "deny"}},
    "models": {
        "scripted/model": {
            "context": 32000,
            "max_output": 4096,
            "efforts": ["low"],
            "price": {"input": 1, "cached": 0.1, "output": 5},
        }
    },
    "retry": {"give_up_seconds": 60, "stall_seconds": 60},
    "tideline": {"tokens": 20000},
    "cache": {"keep_warm": True},
    "copies": {"include": [".env.test"]},
    "plugins": {"disabled": ["picker-jev"]},
}
PLAN = b"""# Faster start
## Goal
Start quickly.
## Findings
- The import is slow: calc.py:1
## Approach
Import late. <!-- or not at all -->
```mermaid
flowchart LR
  a --> b
```
## To-dos
- [ ] Move the import. Check: pytest
- [x] Measure it.
  Check: the benchmark
"""
MODES = sorted(Path(__file__).parents[2].glob("modes/*/*/*.jsonc"))
WORDS = (
    "-p -p -p --model --effort --mode --agent --image --max-cost --max-time --max-steps --continue "
    "--resume --output --help --version -- --output=json --max-cost=nan --max-time=9e9h --mode= "
    "json jsonl ask plan solo pair race last 1 0 -1 90s a.txt . /goal /loop @a.txt"
)
SUBCOMMANDS = (
    "modes|modes list|modes show|modes check|sessions list|sessions show|sessions report|"
    "sessions delete|plugins list|plugins new|plugins new check|config|config schema|models|trust|"
    "undo|diff|completion"
)


def damaged_json(chance, text):
    if chance.random() < 0.25:
        return damaged_bytes(chance, text.encode())
    return json.dumps(damaged_value(chance, jsonc.parse(text, ""))).encode()


def some_work(seen):
    if seen.task != "Go" or len(seen.messages) > 1:
        return "Done."
    return [call("bash", command="true"), call("read", path="a.txt"), call("agent", task="Look")]


def assert_no_crash(result):
    assert result["reason"] == "done" or result["detail"]
    assert "internal error" not in result["detail"], result["detail"]
    assert not [each for each in result["warnings"] if each.startswith("the tool")], result
    json.dumps(result, allow_nan=False)


async def test_damaged_settings_are_refused_by_name_or_run(project, command):
    project.write("a.txt", "a\n")
    config_dir().mkdir(parents=True)
    files = [config_dir() / "oceancode.json", project.root / "oceancode.json"]
    for case in Cases("settings", 30, 2500):
        with case as chance:
            for each in files:
                each.unlink(missing_ok=True)
            file = chance.choice(files)
            file.write_bytes(damaged_json(chance, json.dumps(SETTINGS, indent=2)))
            code, said = await command("trust", "--yes")
            if code:
                assert (code, str(file) in said) == (2, True), said
                continue
            assert (await command("models"))[0] in (0, 2)
            assert_no_crash((await project.run("Go", some_work)).result)


async def test_damaged_diagrams_are_refused_by_name_or_drawn(project, command):
    async def sound_modes():
        return sum(
            not each["error"] for each in json.loads((await command("modes", "list", "--json"))[1])
        )

    built_in = await sound_modes()
    for case in Cases("diagram", 20, 2500):
        with case as chance:
            content = damaged_json(chance, chance.choice(MODES).read_text())
            file = project.write(".oceancode/modes/mine.jsonc", content)
            code, said = await command("modes", "check", str(file))
            assert code == 0 or (code, str(file) in said) == (2, True), said
            assert await sound_modes() >= built_in, "it hides another"
            if code == 0:
                assert (await command("modes", "show", "mine"))[0] == 0
                assert_no_crash((await project.run("Go", lambda _: "Done.", mode="mine")).result)


def test_a_damaged_plan_is_refused_by_name_or_gives_rows(tmp_path):
    file = tmp_path / "plan.md"
    for case in Cases("plan", 300, 20_000):
        with case as chance:
            file.write_bytes(content := damaged_bytes(chance, PLAN))
            text = content.decode(errors="replace")
            missing_parts(text)
            try:
                rows = read_to_dos(file)
            except CannotRun as refusal:
                assert str(file) in refusal.detail
            else:
                assert rows and all(row["text"].strip() for row in rows)
                assert len(rows) <= len(text.splitlines())


@pytest.mark.parametrize(
    "start", ["-\xa0[\xa0]\xa0", "-[ ] ", "[ ] ", "• ", "- []", "1) ", "\x1b[32m- [ ] \x1b[0m"]
)
def test_a_to_do_is_not_dropped_for_the_way_it_was_typed(tmp_path, start):
    (file := tmp_path / "plan.md").write_bytes(PLAN + f"{start}Tell them\n- [x](y.md)\n".encode())
    rows = [(row["text"], row["status"]) for row in read_to_dos(file)]
    assert rows[2:] == [("Tell them", "open"), ("[x](y.md)", "open")]


@pytest.mark.parametrize(
    ("row", "text"),
    [
        ("Strip `<!--` from it", "Strip `<!--` from it"),
        ("Strip <!-- from it", "Strip <!-- from it"),
        ("Ask <!-- not this --> them", "Ask  them"),
        ("Fence it\n  ````\n  ```\n  - [ ] not a row\n  ````", "Fence it ``` - [ ] not a row"),
        ("Go on\n<br>", "Go on <br>"),
        ("<div> must go", "<div> must go"),
        ("Use ``` for code\nlazily continued", "Use ``` for code lazily continued"),
        ("Keep it\n<!--\n- [ ] not a row\n-->", "Keep it"),
    ],
)
def test_a_plan_is_read_as_commonmark(tmp_path, row, text):
    (file := tmp_path / "plan.md").write_bytes(PLAN + f"- [ ] {row}\n- [ ] `-->` last\n".encode())
    assert [each["text"] for each in read_to_dos(file)][2:] == [text, "`-->` last"]


@pytest.mark.parametrize(
    "rows", ["One\n1. [ ] a\n\nTwo\n2. [ ] b", "\t- [ ] a\n\t- [ ] b", "- <!-- c --> [ ] a\n- b"]
)
def test_no_row_is_lost_to_what_stands_around_it(tmp_path, rows):
    (file := tmp_path / "plan.md").write_text(f"## To-dos\n{rows}\n")
    assert [each["text"] for each in read_to_dos(file)] == ["a", "b"]


def test_the_case_of_a_keyword_and_a_point_after_a_whole_number_do_not_matter():
    typed = '{effort: " High", permissions: {bash: {"Make*": "ALLOW"}}, bounds: {step_cap: 9.0}}'
    meant = '{effort: "high", permissions: {bash: {"Make*": "allow"}}, bounds: {step_cap: 9}}'
    assert repr(check_text(typed, "")) == repr(check_text(meant, ""))


@pytest.mark.parametrize("number", [1e308, 10**400])
def test_a_number_that_would_overflow_is_refused_by_name(number):
    for model in ({"context": number}, {"price": {"input": number, "output": 1}}):
        with pytest.raises(CannotRun, match=r"models\.m\."):
            check_text(json.dumps({"models": {"m": model}}), "")


async def test_a_cap_beyond_all_spending_is_no_cap(project):
    assert (await project.run("Go", ["Done."], max_cost=1e308)).result["reason"] == "done"


async def test_damaged_instructions_never_stop_a_run(project):
    for case in Cases("instructions", 5, 200):
        with case as chance:
            project.write("AGENTS.md", b"Use tabs.\n" + damaged_bytes(chance, PLAN))
            ran = await project.run("Go", ["Done."])
            left_out = any("is left out" in each for each in ran.result["warnings"])
            assert ran.result["reason"] == "done"
            assert ("Use tabs." in ran.requests[0].system) != left_out


def test_any_command_line_runs_or_says_why_not(project, command, reachable, monkeypatch, capsys):
    # What the system can pass: no NUL, and a surrogate only for a byte that is not UTF-8.
    junk = [str(v).replace("\0", "").replace("\ud800", "\udcff") for v in VALUES]
    words, subcommands = WORDS.split(), SUBCOMMANDS.split("|")
    project.write("a.txt", "a\n")
    monkeypatch.setattr("sys.stdin", None)
    handler = signal.getsignal(signal.SIGTERM)
    with ScriptedServer(lambda _: "Done.", keep_requests=False) as server:
        reachable.add(server.server_address)
        for name, value in server.env("anthropic").items():
            monkeypatch.setenv(name, value)
        for case in Cases("command line", 80, 5000):
            with case as chance:
                start = chance.choice(["-p", "-p Go", chance.choice(subcommands)]).split()
                pools = (chance.choice([words, words, junk]) for _ in range(chance.randrange(4)))
                arguments = [*start, *map(chance.choice, pools)]
                capsys.readouterr()
                code = run(arguments)
                out, err = capsys.readouterr()
                assert code in (0, 2, 3), (arguments, err)
                assert code == 0 or err.strip(), arguments
                assert "\x1b" not in out + err, arguments
    signal.signal(signal.SIGTERM, handler)
