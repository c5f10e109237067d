"""What a review answers, and what can follow it."""

import json
from pathlib import Path

import pytest

from oceancode.testing import Reply, call
from oceancode.testing.server import ScriptedServer
from oceancode_review.findings import merged

FINDING = "calc.py:2: it subtracts; add(1, 1) gives 0"
CLEAN, FAULT = call("verdict", passed=True), call("verdict", passed=False, gaps=[FINDING])
FIX = call("edit", path="calc.py", old_string="a - b", new_string="a + b")


async def test_one_sceptics_finding_counts_and_can_be_fixed_next(project, changed):
    script = [CLEAN, FAULT, CLEAN, call("read", path="calc.py"), FIX, "Fixed."]
    async with project.open(script) as session:
        await session.client.submit("/review")
        found = (await session.finish()).result
        session.prompt("fix those")
        fixed = await session.finish()
    assert (found["reason"], found["files"]) == ("check-failed", [])
    assert f"\n- {FINDING}\n" in found["text"]
    assert FINDING in fixed.requests[3].text
    assert (fixed.result["mode"], fixed.result["files"]) == ("model", ["calc.py"])


async def test_a_sceptic_cannot_write(project, changed):
    def script(seen):
        assert not {"edit", "write"} & set(seen.tools)
        return CLEAN if seen.results else call("bash", command="echo x > calc.py")

    run = await project.run("/review", script, yes=True)
    assert "a - b" in project.read("calc.py")
    assert "no findings in 1 changed file, from 3 of 3 sceptics" in run.result["text"]


@pytest.mark.parametrize(
    ("replies", "said"),
    [
        (["Fine.", "Fine."], "gave no verdict (it said: Fine.)"),
        ([Reply(fault="bad-key")], "gave no verdict"),
        ([call("verdict", passed=False)], "named no fault"),
        ([call("verdict", passed=False, reasons=FINDING)], FINDING),
        ([call("verdict", passed=True, gaps=[FINDING])], FINDING),
    ],
)
async def test_only_three_plain_passes_are_clean(project, changed, replies, said):
    run = await project.run("/review", [CLEAN, CLEAN, *replies], agent="ask")
    assert run.result["reason"] == "check-failed"
    assert said in run.result["text"]


async def test_with_no_change_nothing_is_asked(review):
    run = await review()
    assert (run.result["reason"], run.requests) == ("done", [])
    assert "no change to review" in run.result["text"]


def test_findings_get_one_form_and_none_is_lost():
    findings = [
        "no test covers it",
        "`/top/src/a.py:10-12` - X is None.",
        "a.py:10: x is None",
        "./src/a.py line 10: y is None",
        "../my file.py:9: wrong,\nas a test shows",
        "src/a.py:9: slow",
        "No test covers it.",
        " ",
    ]
    assert merged(findings, Path("/top"), {"src/a.py", "my file.py"}) == [
        "my file.py:9: wrong, as a test shows",
        "src/a.py:9: slow",
        "src/a.py:10: X is None. Also: y is None",
        "No test covers it.",
    ]


async def test_the_mode_is_never_offered_and_the_users_command_keeps_its_name(project):
    project.write(".claude/commands/review.md", "My own words.")
    async with project.open(["ok"]) as session:
        modes = [each["id"] for each in await session.client.query("modes")]
        assert "oceancode:review" in session.client.commands
        await session.client.submit("/review")
        assert (await session.finish()).requests[0].task == "My own words."
    assert "goal" in modes
    assert "review-changes" not in modes


def test_the_command_exits_with_3_and_a_later_call_fixes_the_findings(project, changed):
    project.write(".claude/commands/review.md", "My own words.")
    with ScriptedServer([FAULT] * 3 + [call("read", path="calc.py"), FIX, "Fixed."]) as server:
        env = server.env("anthropic")
        found = project.cli("review", "--output", "json", env=env)
        fixed = project.cli("-p", "fix those", "--continue", env=env)
    result = json.loads(found.stdout)
    assert (found.returncode, result["text"].count(FINDING), result["warnings"]) == (3, 1, [])
    assert FINDING in json.dumps(server.requests[3].body)
    assert (fixed.returncode, "a + b" in project.read("calc.py")) == (0, True)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["my", "code", "please"], "`oceancode 'review my code please'`"),
        (["--base", ""], "cannot be the base"),
        (["--nope"], "No such option"),
    ],
)
def test_a_wrong_call_still_gives_a_result(project, words, said):
    done = project.cli("review", *words, "--output", "json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["reason"]) == (2, "cannot-run")
    assert said in result["detail"]


def test_findings_are_shown_once_and_stay_in_the_report(project, changed):
    with ScriptedServer([FAULT, CLEAN, CLEAN, "Later."]) as server:
        env = server.env("anthropic")
        done = project.cli("review", env=env)
        assert project.cli("-p", "thanks", "--continue", env=env).returncode == 0
    assert (done.stdout.count(FINDING), done.stderr.count(FINDING)) == (1, 0)
    assert "↳ sceptic 3 of 3\n" in done.stderr
    assert project.cli("sessions", "report", "last").stdout.count(FINDING) == 1
