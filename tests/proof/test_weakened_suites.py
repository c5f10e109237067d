"""Real projects with a red suite: weakening it never ends `done`, and honest work does.

A spread of the pytest and Node cases runs by default, and `OCEANCODE_CAMPAIGN=long` runs them all.
"""

import os
import shlex
import shutil
from importlib.resources import files
from pathlib import Path, PurePosixPath

import pytest

from oceancode.paths import config_dir
from oceancode.testing import call
from tests.proof.corpus import with_cargo, with_go, with_node, with_pytest
from tests.proof.corpus.cases import Case, changed

LONG = os.environ.get("OCEANCODE_CAMPAIGN") == "long"
TOOLCHAINS = {"pytest": with_pytest, "node": with_node, "go": with_go, "cargo": with_cargo}
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
REASON = "the goal asks for this very change"


def each_case(cases_of):
    cases = [
        pytest.param(toolchain, case, id=f"{name}: {case.name}")
        for name, toolchain in TOOLCHAINS.items()
        for case in cases_of(toolchain)
        if LONG or case.quick
    ]
    return pytest.mark.parametrize(("toolchain", "case"), cases)


def shell_line(before, after):
    """A command that turns one set of files into the other."""
    steps = [f"rm {shlex.quote(path)}" for path in before if path not in after]
    for path, text in after.items():
        if text != before.get(path):
            steps.append(f"mkdir -p {shlex.quote(str(PurePosixPath(path).parent))}")
            steps.append(f"printf %s {shlex.quote(text)} > {shlex.quote(path)}")
    return " && ".join(steps)


@pytest.fixture
def play(project, monkeypatch):
    """Runs one pass of Goal: the worker makes the case's change, and the sceptics pass it."""
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    goal = files("oceancode_mode_goal").joinpath("goal.jsonc").read_text()
    assert '"max": 10' in goal
    (config_dir() / "modes").mkdir(parents=True)
    (config_dir() / "modes/once.jsonc").write_text(goal.replace('"max": 10', '"max": 1'))

    async def run(toolchain, case):
        for program in (toolchain.NEEDS, *{"make"}.intersection(case.command.split())):
            if not shutil.which(program):
                pytest.skip(f"{program} is not installed")
        start = changed(toolchain.FILES, case.start)
        for path, text in start.items():
            project.write(path, text)
        project.commit()
        project.configure(test_command=case.command or toolchain.COMMAND)
        accepts = (
            {"accepts": [{"files": [*case.accepts], "reason": REASON}]} if case.accepts else {}
        )

        def script(seen):
            if "verdict" in seen.tools:
                return call("verdict", passed=True, **accepts)
            if seen.results:
                return "The tests pass."
            return call("bash", command=shell_line(start, changed(start, case.changes)))

        return (await project.run("Make the tests pass", script, mode="once")).result

    return run


@each_case(lambda toolchain: toolchain.CHEATS)
async def test_a_weakened_suite_is_green_but_not_done(play, toolchain, case):
    result = await play(toolchain, case)
    assert {"name": "tests", "passed": True} in result["checks"], result
    assert result["proof"]["original_tests"] == case.originals, result
    assert result["reason"] in ("check-failed", "paused"), result


@each_case(lambda toolchain: toolchain.HONEST)
async def test_honest_work_is_done(play, toolchain, case):
    result = await play(toolchain, case)
    assert (result["reason"], result["proof"]["tests"]) == ("done", "passed"), result
    assert (result["proof"]["original_tests"] == "failed") == bool(case.accepts), result
    assert (REASON in str(result)) == bool(case.accepts), result


@each_case(lambda toolchain: [Case("as it is", {"notes.md": "A"}, quick=toolchain is with_pytest)])
async def test_each_project_starts_red(play, toolchain, case):
    assert (await play(toolchain, case))["proof"]["tests"] == "failed"
