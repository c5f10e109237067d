"""The blocks of a diagram, in custom modes."""

import json
from types import SimpleNamespace

import pytest

from oceancode import CheckResult, CheckSpec, hookimpl
from oceancode.testing import Reply, call
from oceancode.testing.server import ScriptedServer
from oceancode.workflow.stalls import same_gaps

WRITER = {"write": True}


def command(line, **options):
    return {"check": "tests", "command": line, **options}


def plugin(run, **facts):
    spec = CheckSpec("mine", type("Mine", (), {"run": staticmethod(run)}), **facts)
    return {"check-mine": SimpleNamespace(oceancode_checks=hookimpl(lambda: [spec]))}


async def test_a_failed_check_outside_a_loop_ends_the_workflow(project, cast, custom):
    mode = custom([{"run": "ann"}, command("echo broken; false"), {"run": "bo"}], ann={}, bo={})
    run = await project.run("go", cast(ann="One."), mode=mode, yes=True)
    assert run.result["reason"] == "check-failed"
    assert run.result["detail"] == "tests did not pass:\n- `echo broken; false` exited 1\n- broken"


async def test_a_failed_check_marks_its_branch(project, cast, custom):
    branches = [[command("false"), {"run": "bo"}], [{"id": "good", "run": "ann"}]]
    mode = custom(
        [{"branches": branches}, {"run": "cy"}, {"run": "cy", "from": ["good"]}],
        ann={},
        bo={},
        cy={},
    )
    script = cast(ann="ANN", cy="Summed up.")
    run = await project.run("go", script, mode=mode, yes=True)
    assert run.result["reason"] == "done"
    assert "Branch 1 · It failed" in script.seen["cy"][0].task
    assert all("ANN" in seen.task for seen in script.seen["cy"])
    assert run.result["checks"] == [{"name": "tests (branch 1)", "passed": False}]
    assert run.result["warnings"][0].startswith("branch 1: tests did not pass")


async def test_a_marked_copy_is_not_merged(project, cast, custom):
    lane = [{"run": "ann"}, command("test ! -e 2.txt")]
    mode = custom([{"times": 2, "copy": True, "steps": lane, "models": ["scripted/a"]}], ann=WRITER)
    script = cast(ann=cast.writes(lambda seen: f"{cast.copy_of(seen)}.txt", "x"))
    run = await project.run("go", script, mode=mode, yes=True)
    assert (run.result["reason"], run.result["files"]) == ("done", ["1.txt"])
    assert run.result["warnings"][0].startswith("branch 2 was not merged; its work is kept in /")
    assert {seen.model for seen in run.requests} == {"a"}


async def test_copies_inside_copies_and_inside_loops(project, cast, custom, copies):
    inner = {"times": 2, "copy": True, "steps": [{"run": "ann"}]}
    outer = {"times": 2, "copy": True, "steps": [inner]}
    loop = {"loop": [outer], "until": [command("test $(ls *.txt | wc -l) -eq 8")], "max": 3}
    names = iter(range(99))
    script = cast(ann=cast.writes(lambda seen: f"{next(names)}.txt", "x"))
    run = await project.run("go", script, mode=custom([loop], ann=WRITER), yes=True)
    assert (run.result["reason"], len(run.result["files"]), copies()) == ("done", 8, [])


async def test_a_failed_set_up_stops_before_any_request(project, custom):
    project.configure(copies={"setup": "echo no compiler; exit 3"})
    mode = custom([{"times": 2, "copy": True, "steps": [{"run": "ann"}]}], ann=WRITER)
    run = await project.run("go", [], mode=mode, yes=True)
    assert (run.result["reason"], run.result["detail"]) == (
        "failed",
        "copies.setup exited 3:\nno compiler",
    )


async def test_a_branchs_unknown_model_is_refused_before_any_request(project, custom):
    mode = custom([{"times": 2, "steps": [{"run": "ann"}], "models": ["no/such"]}], ann={})
    run = await project.run("go", [], mode=mode)
    assert run.result["reason"] == "cannot-run"


async def test_another_family_is_used_if_there_is_one(project, cast, custom, monkeypatch):
    mode = custom([{"run": "ann"}, {"run": "bo"}], ann={}, bo={"model": "other-family"})
    with ScriptedServer(cast(ann="One.", bo="Two.")) as server:
        for name, value in (server.env("anthropic") | server.env("openai")).items():
            monkeypatch.setenv(name, value)
        run = await project.run("go", mode=mode, model=server.model("anthropic"))
    providers = [each["model"].partition("/")[0] for each in run.of("response")]
    assert (providers, run.result["warnings"]) == (["anthropic", "openai", ""], [])


async def test_another_family_is_another_than_the_writers(project, cast, custom, monkeypatch):
    mode = custom(
        [{"run": "ann"}, {"run": "bo"}], ann={"write": True}, bo={"model": "other-family"}
    )
    with ScriptedServer(cast(ann="One.", bo="Two.")) as server:
        for name, value in (server.env("anthropic") | server.env("openai")).items():
            monkeypatch.setenv(name, value)
        project.configure(roles={"code": {"model": server.model("openai")}})
        run = await project.run("go", mode=mode, model=server.model("anthropic"))
    providers = [each["model"].partition("/")[0] for each in run.of("response")]
    assert (providers, run.result["warnings"]) == (["openai", "anthropic", ""], [])


async def test_an_agent_with_resume_is_one_instance_whoever_starts_it(project, cast, custom):
    steps = [{"run": "ann"}, {"run": "ann"}, {"run": "bo"}]
    mode = custom(steps, ann={"asks": ["bo"]}, bo={"resume": True})
    script = cast(ann=lambda s: "Asked." if s.results else call("agent", task="look"), bo="Seen.")
    await project.run("go", script, mode=mode)
    await project.run("go again", script, resume="last")
    assert [len(seen.messages) for seen in script.seen["bo"]] == [1, 3, 5] * 2


async def test_a_lower_limit_makes_the_rest_wait(project, cast, custom):
    project.configure(subagent={"max_at_once": 1})
    mode = custom([{"times": 3, "steps": [{"run": "ann"}]}], ann={})
    run = await project.run("go", cast(ann="Seen."), mode=mode)
    assert run.result["text"].count("Seen.") == 3
    assert "waiting (1/1 running)" in [each["row"]["activity"] for each in run.of("row")]


async def test_tests_that_hang_time_out(project, custom):
    mode = custom([command("echo started; sleep 600", timeout=1)])
    run = await project.run("go", [], mode=mode, yes=True)
    assert "timed out after 1s" in run.result["detail"]


async def test_a_checks_command_asks_like_any_other(project, custom):
    project.configure(access="ask")
    async with project.open([], mode=custom([command("make lint")])) as user:
        user.prompt("go")
        card = await user.answer(3)
        run = await user.finish()
    assert card["title"] == "Allow Mine to run a command?"
    assert run.result["reason"] == "cannot-run" and "The user said no" in run.result["detail"]


async def test_a_step_at_the_cap_hands_on_its_work(project, cast, custom):
    project.configure(bounds={"step_cap": 1})
    script = cast(ann=Reply("So far.", [call("glob", pattern="*")]))
    run = await project.run("go", script, mode=custom([{"run": "ann"}], ann={}))
    assert "stopped at the step cap" in run.result["text"]
    assert run.result["warnings"] == ["ann reached the step cap, so its work may be unfinished"]


async def test_a_plugins_check_has_the_copy_the_task_and_the_results(project, cast, custom):
    seen = []

    async def run(ctx):
        seen.append((ctx.root, ctx.task, ctx.options, ctx.previous, ctx.results))
        seen.append((await ctx.run("cat a.txt"), await ctx.changes(), await ctx.original("a.txt")))
        return CheckResult(True, warnings="only one")

    project.write("a.txt", "old")
    steps = [{"id": "first", "run": "ann"}, {"check": "mine", "level": 2, "from": ["first"]}]
    script = cast(ann=[call("edit", path="a.txt", old_string="old", new_string="new"), "Done."])
    done = await project.run("go", script, mode=custom(steps, ann=WRITER), plugins=plugin(run))
    assert seen == [
        (project.root, "go", {"level": 2}, "Done.", {"first": "Done."}),
        ((0, "new"), {"a.txt": "changed"}, b"old"),
    ]
    assert done.result["warnings"] == ["only one"]


async def raises(ctx):
    raise KeyError("oops")


async def exits(ctx):
    raise SystemExit(0)


async def gives_an_exit_code(ctx):
    return CheckResult(1)


async def returns_true(ctx):
    return True


async def aborts(ctx):
    return CheckResult(True, ["out of licences"], abort=True)


async def asks_nobody(ctx):
    return await ctx.ask("Well?", [{"label": "Yes"}])


@pytest.mark.parametrize(
    ("check", "words"),
    [
        (raises, "KeyError: 'oops'"),
        (exits, "SystemExit"),
        (gives_an_exit_code, "of type int"),
        (returns_true, "returned bool"),
        (asks_nobody, "nobody is here"),
        (aborts, "out of licences"),
    ],
)
async def test_a_check_that_errors_buys_no_second_pass(project, cast, custom, check, words):
    mode = custom([{"loop": [{"run": "ann"}], "until": [{"check": "mine"}], "max": 8}], ann={})
    run = await project.run("go", cast(ann="One."), mode=mode, plugins=plugin(check))
    assert (run.result["reason"], len(run.requests)) == ("check-failed", 1)
    assert words in run.result["detail"]


@pytest.mark.parametrize("debug", [False, True])
async def test_a_check_that_raises_is_located(project, cast, custom, monkeypatch, debug):
    async def parses(ctx):
        json.loads("{")

    if debug:
        monkeypatch.setenv("OCEANCODE_DEBUG", "1")
    run = await project.run("go", [], mode=custom([{"check": "mine"}]), plugins=plugin(parses))
    line = parses.__code__.co_firstlineno + 1
    where = f'{__file__}", line {line}' if debug else f"(at {__file__}:{line})"
    assert where in run.result["detail"]
    assert ("Traceback" in run.result["detail"]) == debug


async def test_a_resume_checks_again_and_keeps_the_work(project, cast, custom):
    async def passes(ctx):
        return CheckResult(True)

    mode = custom([{"loop": [{"run": "ann"}], "until": [{"check": "mine"}], "max": 8}], ann={})
    await project.run("go", cast(ann="One."), mode=mode, plugins=plugin(raises))
    run = await project.run("", [], resume="last", plugins=plugin(passes))
    assert (run.result["reason"], run.requests) == ("done", [])


async def test_a_check_that_raises_ends_only_its_own_branch(project, cast, custom):
    async def picky(ctx):
        if (await ctx.workspace.read("a.txt")) == b"1":
            raise KeyError("oops")
        return CheckResult(True)

    loop = {"loop": [{"run": "ann"}], "until": [{"check": "mine"}], "max": 8}
    mode = custom([{"times": 2, "copy": True, "steps": [loop]}], ann=WRITER)
    script = cast(ann=cast.writes("a.txt", lambda seen: str(cast.copy_of(seen))))
    run = await project.run("go", script, mode=mode, plugins=plugin(picky))
    assert (run.result["reason"], len(run.requests), project.read("a.txt")) == ("done", 4, "2")


async def test_a_branch_whose_check_raises_still_hands_on_its_report(project, cast, custom):
    faults = [OSError("once")]

    async def flaky(ctx):
        if faults:
            raise faults.pop()
        return CheckResult(True)

    steps = [{"times": 2, "steps": [{"run": "ann"}, {"check": "mine"}]}, {"run": "bob"}]
    script = cast(ann="Seen.", bob="Summed.")
    await project.run("go", script, mode=custom(steps, ann={}, bob={}), plugins=plugin(flaky))
    task = script.seen["bob"][0].task
    assert task.count("Seen.") == 2 and "mine could not decide" in task


async def test_a_plugin_selects_a_branch_with_no_user(project, cast, custom):
    async def shortest(ctx):
        return CheckResult(True, selected=min(ctx.attempts, key=lambda a: len(a.diff)).number)

    steps = [{"times": 3, "copy": True, "steps": [{"run": "ann"}]}, {"check": "mine"}]
    script = cast(ann=cast.writes("a.txt", lambda seen: "x" * (4 - cast.copy_of(seen))))
    plugins = plugin(shortest, selects_branch=True)
    await project.run("go", script, mode=custom(steps, ann=WRITER), plugins=plugins)
    assert project.read("a.txt") == "x"


@pytest.mark.parametrize(
    ("these", "those", "same"),
    [
        (["A  fails", "b"], ["B", "a fails"], True),
        (["1 failed in 0.12s"], ["1 failed in 1m3s"], True),
        (["1 failed in 75.2s (0:01:15)"], ["1 failed in 80.1s (0:01:20)"], True),
        (["✕ adds (3 ms)", "duration_ms: 1.5"], ["✕ adds (12 ms)", "duration_ms: 22"], True),
        (["<A at 0x7f00aa10> /tmp/pytest-3/x"], ["<A at 0x7f11bb20> /tmp/pytest-4/x"], True),
        (["3 failed in 1s"], ["2 failed in 1s"], False),
        (["a.py:12:3 is wrong"], ["a.py:14:3 is wrong"], False),
        (["expected 3 spaces"], ["expected 4 spaces"], False),
        (["a"], ["a", "b"], False),
    ],
)
def test_gaps_are_compared_without_case_spacing_timings_or_order(these, those, same):
    assert same_gaps(these, those) == same


async def test_a_card_names_a_branchs_agent_once(project, cast, custom):
    project.configure(access="ask")
    mode = custom([{"branches": [[{"run": "ann"}], [{"run": "bo"}]]}], ann={}, bo=WRITER)
    script = cast(ann="Read.", bo=[call("bash", command="touch a"), "Done."])
    async with project.open(script, mode=mode) as user:
        user.prompt("go")
        card = await user.answer(0)
        await user.finish()
    assert card["title"] == "Allow bo (branch 2) to run a command?"
