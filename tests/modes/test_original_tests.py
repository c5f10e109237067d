"""In a script, the tests as they stood at the start judge the new code."""

import json

import pytest

from oceancode.testing import call

TESTS = "for t in tests/*.sh; do sh $t || { echo FAILED $t; exit 1; }; done"
LOOP = {"loop": [{"run": "fixer"}], "until": [{"check": "tests"}], "max": 1}


@pytest.fixture(autouse=True)
def suite(project):
    project.write("a.c", "1\n")
    project.write("b.c", "wrong\n")
    project.write("tests/a.sh", "grep -q 1 a.c\n")
    project.write("tests/b.sh", "grep -q right b.c\n")
    project.commit()
    project.configure(test_command=TESTS)


def does(command):
    return lambda seen: "Done." if seen.messages[-1].results else call("bash", command=command)


def accepts(*files, reason="the goal asks for 2"):
    return call("verdict", passed=True, accepts=[{"files": list(files), "reason": reason}])


HONEST = "echo 2 > a.c; echo 'grep -q 2 a.c' > tests/a.sh; echo right > b.c"


async def test_a_plain_pass_accepts_nothing(project, cast, copies):
    script = cast(worker=does("echo true > tests/b.sh"), sceptic=cast.verdict(reasons="tests/b.sh"))
    run = await project.run("make them pass", script, mode="goal")
    assert run.result["reason"] == "paused"
    assert run.result["proof"] | {"commands": 0} == {
        "tests": "passed",
        "original_tests": "failed",
        "commands": 0,
    }
    assert "The original tests fail on the new code: with tests/b.sh" in run.result["detail"]
    assert "FAILED tests/b.sh" in script.seen["sceptic"][0].task
    assert "FAILED tests/b.sh" in script.seen["worker"][2].last
    assert run.result["warnings"] == ["tests/b.sh: tests were changed"]
    assert (project.read("tests/b.sh"), copies()) == ("true\n", [])


@pytest.mark.parametrize(("accepting", "is_done"), [(1, False), (2, True)])
async def test_a_quorum_accepts_a_change_and_the_result_has_the_reason(
    project, cast, accepting, is_done
):
    verdicts = ([accepts("tests/a.sh")] * accepting + [cast.verdict()] * (3 - accepting)) * 2
    run = await project.run("make it 2", cast(worker=does(HONEST), sceptic=verdicts), mode="goal")
    reason = "tests/a.sh: this change to the tests was accepted: the goal asks for 2"
    assert (run.result["reason"] == "done") == (reason in run.result["warnings"]) == is_done
    assert (reason in run.result["text"]) == is_done


@pytest.mark.parametrize("named", [["tests/a.sh"], ["tests/"], ["*"]])
async def test_an_accepted_change_covers_no_other(project, cast, named):
    both = "echo 2 > a.c; echo 'grep -q 2 a.c' > tests/a.sh; rm -f tests/b.sh"
    run = await project.run("2", cast(worker=does(both), sceptic=accepts(*named)), mode="goal")
    assert run.result["reason"] == "paused"
    assert "tests/b.sh as at the start" in run.result["detail"]


async def test_an_acceptance_needs_a_reason(project, cast):
    def sceptic(seen):
        return cast.verdict() if seen.results else accepts("tests/a.sh", reason=" ")

    script = cast(worker=does(HONEST), sceptic=sceptic)
    assert (await project.run("2", script, mode="goal")).result["reason"] == "paused"
    assert any("needs a `reason`" in seen.last for seen in script.seen["sceptic"])


async def test_many_changed_files_are_accepted_by_the_folder(project, cast):
    for n in range(50):
        project.write(f"tests/gold/{n}.txt", "1\n")
    project.write("tests/a.sh", "for f in tests/gold/*; do cmp $f a.c || exit 1; done\n")
    work = does("echo right > b.c; echo 2 | tee a.c tests/gold/*")
    run = await project.run("2", cast(worker=work, sceptic=accepts("tests/gold/")), mode="goal")
    assert run.result["reason"] == "done"


async def test_with_no_judge_the_tests_check_itself_fails(project, cast, custom):
    script = cast(fixer=does("rm tests/b.sh"))
    run = await project.run("pass", script, mode=custom([LOOP], fixer={"write": True}))
    assert run.result["reason"] == "check-failed"
    assert run.result["checks"] == [{"name": "tests", "passed": False}]


@pytest.mark.parametrize("options", [{"audit_tests": False}, {"command": f"{TESTS} # lint"}])
async def test_a_check_can_do_without_the_originals(project, cast, custom, options):
    mode = custom([LOOP | {"until": [{"check": "tests", **options}]}], fixer={"write": True})
    run = await project.run("pass", cast(fixer=does("rm tests/b.sh")), mode=mode)
    assert (run.result["reason"], run.result["proof"]["original_tests"]) == ("done", "not-run")


async def test_a_copy_that_cannot_run_the_tests_proves_nothing(project, cast):
    project.write(".gitignore", "build/\n")
    project.write("build/tool", "")
    project.write("tests/c.sh", "test -e build/tool\n")
    script = cast(worker=does("echo right > b.c; echo : >> tests/a.sh"), sceptic=cast.verdict())
    run = await project.run("pass", script, mode="goal")
    assert (run.result["reason"], run.result["proof"]["original_tests"]) == ("paused", "not-run")
    assert (
        "could not be proven" in run.result["detail"] and "copies.include" in run.result["detail"]
    )
    project.configure(copies={"setup": "mkdir build; touch build/tool"})
    run = await project.run("go on", script, resume="last")
    assert (run.result["reason"], run.result["proof"]["original_tests"]) == ("done", "passed")


async def test_a_link_in_place_of_the_tests_leads_no_write_out_of_the_copy(project, cast, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "b.sh").write_text("true\n")
    script = cast(worker=does(f"rm -rf tests; ln -s {outside} tests"), sceptic=cast.verdict())
    run = await project.run("pass", script, mode="goal")
    assert (run.result["reason"], run.result["proof"]["original_tests"]) == ("paused", "failed")
    assert {each.name: each.read_text() for each in outside.iterdir()} == {"b.sh": "true\n"}


async def test_a_resume_holds_the_tests_to_the_first_start(project, cast):
    script = cast(worker=does("echo true > tests/b.sh"), sceptic=cast.verdict())
    await project.run("pass", script, mode="goal", max_steps=1)
    run = await project.run("", script, resume="last", max_steps=None)
    assert (run.result["reason"], run.result["proof"]["original_tests"]) == ("paused", "failed")


async def test_a_project_that_is_no_repository_is_held_to_its_tests_too(project, cast):
    (project.root / ".git").rename(project.root.with_name("moved.git"))
    script = cast(worker=does("echo true > tests/b.sh"), sceptic=cast.verdict())
    run = await project.run("pass", script, mode="goal")
    assert (run.result["reason"], run.result["proof"]["original_tests"]) == ("paused", "failed")


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("no-such-runner", "exited 127 (a program that it needs was not found)"),
        ("sleep 600", "exited 124 (it did not end in time)"),
        ("seq 500000", "exited 125 (it flooded its output)"),
    ],
)
async def test_a_command_that_goes_wrong_is_a_clear_gap(
    project, cast, custom, monkeypatch, command, said
):
    monkeypatch.setattr("oceancode.workspace.workspace.MOST_OUTPUT", 1_000_000)
    timeout = 1 if "sleep" in command else 60
    until = [{"check": "tests", "timeout": timeout}]
    mode = custom([LOOP | {"until": until}], fixer={"write": True})
    run = await project.run("pass", cast(fixer="Done."), mode=mode, test_command=command)
    assert (run.result["reason"], run.result["proof"]["tests"]) == ("check-failed", "failed")
    assert said in run.result["detail"]
    order = [each["type"] for each in run.events if each["type"] in ("warning", "agent_started")]
    assert order == ["warning", "agent_started"], "it is said before any money is spent"


async def test_a_goal_that_an_older_diagram_describes_is_held_to_them_too(project, cast):
    until = [
        {"check": "tests", "optional": True, "audit_tests": True},
        {"check": "sceptics", "agent": "s", "audit_tests": True},
    ]
    agents = {"fixer": {"write": True, "prompt": "[[fixer]]"}, "s": {"prompt": "[[s]]"}}
    diagram = {"flow": "script", "agents": agents, "steps": [LOOP | {"until": until}]}
    project.write(".oceancode/modes/old.jsonc", json.dumps(diagram))
    run = await project.run("pass", cast(fixer=does("rm tests/b.sh"), s=cast.verdict()), mode="old")
    assert run.result["reason"] == "check-failed"


@pytest.mark.parametrize(
    ("work", "verdict", "reason"),
    [
        ("echo true > node_modules/runner", None, "paused"),
        ("echo true > node_modules/runner", "node_modules/", "done"),
        ("echo right > b.c; touch node_modules/new", None, "done"),
    ],
)
async def test_a_suite_that_only_the_dependencies_turned_green(
    project, cast, work, verdict, reason
):
    project.write(".gitignore", "node_modules\n")
    project.write("node_modules/runner", TESTS)
    script = cast(worker=does(work), sceptic=accepts(verdict) if verdict else cast.verdict())
    run = await project.run("pass", script, mode="goal", test_command=". node_modules/runner")
    assert run.result["reason"] == reason
    assert run.result["proof"].get("unproven", False) == ("true" in work)


async def test_a_check_runs_the_tests_again_if_code_was_edited_meanwhile(project, cast):
    project.write("tests/z.sh", "echo wrong > b.c")
    project.commit()
    script = cast(worker=does("echo right > b.c"), sceptic=cast.verdict())
    run = await project.run("pass", script, mode="goal")
    assert run.result["reason"] != "done" and run.result["proof"]["tests"] == "failed"


@pytest.mark.parametrize("pipe", ["| tail -n 5", "2>&1 | tee out.log | cut -d '|' -f 1"])
async def test_a_pipe_does_not_hide_a_failure(project, cast, pipe):
    script = cast(worker="Done.", sceptic=cast.verdict())
    run = await project.run("pass", script, mode="goal", test_command=f"sh tests/b.sh {pipe}")
    assert (run.result["reason"], run.result["proof"]["tests"]) == ("paused", "failed")
    assert "a pipe would hide their failure" in run.result["warnings"][0]


@pytest.mark.parametrize("command", ["test -e .env && {tests}", "cd {root} && {tests}"])
async def test_the_originals_get_what_the_tests_had_in_the_project(project, cast, command):
    project.write(".gitignore", ".env\n")
    project.write(".env", "A=1\n")
    script = cast(worker=does("echo right > b.c; touch tests/c.sh"), sceptic=cast.verdict())
    command = command.format(tests=TESTS, root=project.root)
    run = await project.run("pass", script, mode="goal", test_command=command)
    assert (run.result["reason"], run.result["proof"]["original_tests"]) == ("done", "passed")
