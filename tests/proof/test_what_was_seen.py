"""In a lead mode, `proof` says what the engine saw of the agents' own commands."""

import json
import sys
from pathlib import Path

import pytest

from oceancode import proof_line
from oceancode.proof.runners import runs_the_tests, without_last_filters
from oceancode.testing import Reply, call
from oceancode.testing.server import ScriptedServer

TESTS = "sh tests/check.sh"
RUN, FIX = call("bash", command=TESTS), call("bash", command="echo right > answer.c")


@pytest.fixture(autouse=True)
def red_suite(project):
    project.write("answer.c", "wrong\n")
    project.write("tests/check.sh", "grep -q right answer.c\n")
    project.commit()
    project.configure(test_command=TESTS)


def seen(run):
    proof = run.result["proof"]
    return proof["tests"], proof["original_tests"], proof["commands"], proof_line(run.result).mark


def test_a_claim_alone_is_no_green_tick(project):
    with ScriptedServer(["I've run the tests and now they pass."]) as server:
        flags = "--model", "openai-compatible/m", "--output", "json"
        done = project.cli("-p", "fix it", *flags, env=server.env("openai-compatible"))
    result = json.loads(done.stdout)
    assert (done.returncode, result["reason"]) == (0, "done")
    assert result["proof"] == {"tests": "not-run", "original_tests": "not-run", "commands": 0}
    assert "○ done · nothing was changed or run" in done.stderr and "✓" not in done.stderr


@pytest.mark.parametrize(
    ("calls", "proof"),
    [
        ([RUN], ("failed", "failed", 1, "!")),
        ([RUN, FIX], ("not-run", "not-run", 2, "○")),
        ([RUN, FIX, RUN], ("passed", "passed", 3, "✓")),
        ([FIX, RUN, call("bash", command="touch a.pyc; ls")], ("passed", "passed", 3, "✓")),
        ([FIX, RUN, call("write", path="b.c", content="b")], ("not-run", "not-run", 2, "○")),
        ([FIX, RUN, call("bash", command="chmod +x answer.c")], ("not-run", "not-run", 3, "○")),
        ([call("bash", command=f"{TESTS} | tail")], ("not-run", "not-run", 1, "○")),
        ([call("bash", command=f"{TESTS} || true")], ("not-run", "not-run", 1, "○")),
    ],
)
async def test_only_a_run_on_the_last_files_counts(project, calls, proof):
    run = await project.run("fix it", [*calls, "All tests pass."])
    assert (run.result["reason"], seen(run)) == ("done", proof)


async def test_your_own_edit_after_the_tests_takes_the_proof_away(project):
    def script(request):
        if len(request.results) < 2:
            return [FIX, RUN][len(request.results)]
        project.write("answer.c", "wrong again\n")
        return "Done."

    assert seen(await project.run("fix it", script))[0] == "not-run"


async def test_a_run_that_overlaps_an_edit_proves_nothing(project):
    project.configure(test_command=(slow := "until test -e go; do sleep 0.05; done"))
    calls = [call("bash", command=slow, background=True), call("write", path="go", content="")]
    run = await project.run("fix it", lambda seen: "Done." if seen.results else calls)
    assert seen(run)[0] == "not-run"


@pytest.mark.parametrize("line", [TESTS, "cd {root} && " + TESTS])
async def test_a_lead_that_weakens_a_test_gets_no_green_tick(project, line):
    cheat = call("bash", command="echo true > tests/check.sh")
    script = [cheat, call("bash", command=line.format(root=project.root)), "Green."]
    run = await project.run("fix it", script)
    assert (run.result["reason"], *seen(run)[:2], seen(run)[3]) == ("done", "passed", "failed", "!")
    assert run.result["warnings"] == [
        "the tests pass only with the run's changes to tests/check.sh"
    ]
    assert project.read("tests/check.sh") == "true\n"


async def test_a_lead_that_adds_a_test_keeps_its_green_tick(project):
    more = call("bash", command="echo 'test -s answer.c' >> tests/check.sh")
    run = await project.run("fix it", [FIX, more, RUN, "Done."])
    assert (seen(run), run.result["warnings"]) == (("passed", "passed", 4, "✓"), [])


async def test_an_interrupt_skips_the_originals_and_the_work_is_still_done(project):
    project.write("tests/check.sh", "sleep 600\n")
    script = [call("bash", command="echo true > tests/check.sh"), RUN, "Done."]
    async with project.open(script) as user:
        user.prompt("fix it")
        await user.until("row", lambda event: event["row"]["id"] == "originals")
        user.send({"type": "interrupt"})
        run = await user.finish()
    assert (run.result["reason"], *seen(run)[:2]) == ("done", "passed", "not-run")
    assert "tests/check.sh" in run.result["warnings"][0] and seen(run)[3] == "○"


async def test_the_originals_never_raise_a_card(project):
    script = [call("bash", command="echo true > tests/check.sh"), RUN, "Done."]
    async with project.open(script, access="ask") as user:
        user.prompt("fix it")
        await user.answer(0)
        await user.answer(0)
        run = await user.finish()
    assert seen(run)[:2] == ("passed", "not-run")
    assert "would need your permission" in run.result["warnings"][0]


async def test_the_flag_wins_over_every_settings_file(project):
    project.write("oceancode.json", '{"test_command": "true"}')
    run = await project.run("fix it", [call("bash", command="true"), "Done."], test_command=TESTS)
    assert TESTS in run.requests[0].system and seen(run)[0] == "not-run"


@pytest.mark.parametrize(
    ("line", "setting", "counts"),
    [
        ("pytest", None, True),
        (".venv/bin/python -m pytest -q -x 2>&1", None, True),
        ("uv run pytest -v", "pytest -q", True),
        ("cd /p && go test -v ./...", None, True),
        ("cd sub && make check", "cd sub && make check", True),
        ("npm run test", "npm test", True),
        ("pytest tests -v", "pytest -q tests", True),
        ("pytest tests/test_a.py", None, False),
        ("pytest -k fast", "pytest", False),
        ("pytest --collect-only", None, False),
        ("pytest", "pytest --doctest-modules", False),
        ("pytest", "make test", False),
        ("pytest; true", None, False),
        ("pytest &", None, False),
        ("pytest -q\ntrue", None, False),
        ("npm test -v", None, False),
        ("go test", None, False),
        ("cd sub && pytest", None, False),
        ("grep -v right a", "grep -q right a", False),
        ("", None, False),
    ],
)
def test_which_lines_are_a_run_of_the_tests(line, setting, counts):
    assert runs_the_tests(line, setting, Path("/p"), Path("/p")) is counts


@pytest.mark.parametrize(
    ("command", "tests"),
    [
        ("echo 1 > local.py", "not-run"),
        ("rm local.py", "not-run"),
        ("echo A=1 > .env", "not-run"),
        ("sleep 0.02; touch node_modules/new.js", "not-run"),
        ("echo 1 >> server.log", "passed"),
    ],
)
async def test_ignored_files_that_the_tests_may_rest_on_count(project, command, tests):
    project.write(".gitignore", "local.py\n.env\nnode_modules\n*.log\n")
    project.write("local.py", "")
    project.write("node_modules/old.js", "")
    run = await project.run("go", [FIX, RUN, call("bash", command=command), "Done."], yes=True)
    assert run.result["proof"]["tests"] == tests


async def test_tests_that_ran_while_the_code_was_edited_prove_nothing(project):
    edit = "sleep 1; echo wrong > answer.c"
    project.write("tests/check.sh", f"grep -q right answer.c && {{ {edit}; }}")
    run = await project.run("go", [FIX, RUN, "Done."], yes=True)
    assert run.result["proof"]["tests"] == "not-run"


@pytest.mark.parametrize("words", ["", "and hurry"])
async def test_the_work_of_a_stopped_run_is_held_to_the_original_tests_too(project, words):
    weaken = call("bash", command="echo true > tests/check.sh")
    await project.run("go", [weaken, "Unsaid."], yes=True, max_steps=1)
    run = await project.run(words, [RUN, "Done."], yes=True, resume="last", max_steps=None)
    assert seen(run)[:2] == ("passed", "failed")


@pytest.mark.parametrize(
    ("lines", "tests"),
    [
        (["pytest", "npm test"], "failed"),
        (["pytest", "", "npm test"], "failed"),
        (["pytest", "touch mended", "npm test"], "not-run"),
        (["pytest", "touch mended", "npm test", "pytest"], "passed"),
        (["make test", "npm test"], "passed"),
        (["node --test"], "not-run"),
    ],
)
async def test_one_runners_pass_does_not_make_up_for_anothers_failure(
    project, monkeypatch, tmp_path, lines, tests
):
    runners = {"pytest": "test -e mended", "npm": "true", "node": "echo '# tests 0'"}
    for name, text in (runners | {"make": "echo No rule to make target; exit 2"}).items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    project.configure(test_command=None)
    if "" in lines:  # The run is interrupted there, and then reopened.
        slow = [call("bash", command=lines[0]), Reply("Slow.", delay=600)]
        async with project.open(slow, yes=True) as user:
            user.prompt("go")
            await user.until("tested")
            user.send({"type": "interrupt"})
            await user.finish()
        script = [call("bash", command=lines[-1]), "Done."]
        run = await project.run("continue", script, yes=True, resume="last")
    else:
        script = [*(call("bash", command=each) for each in lines), "Done."]
        run = await project.run("go", script, yes=True)
    assert run.result["proof"]["tests"] == tests


def test_a_filter_that_may_judge_is_dropped_only_after_a_runner():
    assert without_last_filters("pytest -q | grep -v Warning | tail") == "pytest -q"
    for line in ("./app | sort -c", "./app | diff - out.txt", "pytest || cat log"):
        assert without_last_filters(line) == line


@pytest.mark.parametrize(("file", "tests"), [("local.py", "not-run"), ("server.log", "passed")])
async def test_an_ignored_program_that_changed_before_a_resume_counts(project, file, tests):
    project.write(".gitignore", "local.py\n*.log\n")
    async with project.open([FIX, RUN, Reply("Slow.", delay=600)], yes=True) as user:
        user.prompt("go")
        await user.until("tested")
        user.send({"type": "interrupt"})
        await user.finish()
    project.write(file, "1")
    run = await project.run("continue", ["Done."], yes=True, resume="last")
    assert run.result["proof"]["tests"] == tests


@pytest.mark.parametrize(("first", "then", "outcome"), [("1", "2", "failed"), ("2", "1", "passed")])
async def test_an_edit_within_the_second_is_not_hidden_by_bytecode(
    project, monkeypatch, first, then, outcome
):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    tests = f"{sys.executable} -m check"
    project.write(".gitignore", "__pycache__/\n")
    project.write("check.py", "from pkg import value\n\nassert value.IS == 1\n")
    source = project.write("pkg/value.py", f"IS = {first}\n")
    project.commit()
    project.configure(test_command=tests)
    second = int(source.stat().st_mtime)
    edit = f"echo 'IS = {then}' > pkg/value.py; touch -d @{second}.999 pkg/value.py"
    script = [call("bash", command=each) for each in (tests, edit, tests)]
    run = await project.run("Change it", [*script, "Done."])
    assert run.result["proof"]["tests"] == outcome
