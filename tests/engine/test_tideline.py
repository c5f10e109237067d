"""Context stays under the mark, and what falls below it is not lost."""

import itertools

from oceancode import ModelInfo, Price, ToolSpec, hookimpl, stored_sessions
from oceancode.testing import FastClock, Reply, ScriptedModel, call

RULE = "Never touch the payments module."


class Emit:
    """A tool that costs no process."""

    async def run(self, ctx, arguments):
        return f"mark-{arguments['n']} " + "filler " * (arguments["size"] // 7) + "needle-at-end"

    @hookimpl
    def oceancode_tools(self):
        # A plain schema spares each of the many calls a validator.
        number = {"type": "integer"}
        schema = {"type": "object", "properties": {"n": number, "size": number}}
        return [ToolSpec("emit", Emit, parameters=schema, parallel=True)]


PLUGINS = {"emit": Emit()}


def emitting(steps, size, summary="The summary.", then=()):
    lines = itertools.chain((call("emit", n=n, size=size) for n in range(steps)), then, ["Done."])
    return lambda seen: next(lines) if seen.tools else summary


async def test_over_5000_steps_requests_stay_small_extend_each_other_and_keep_the_rule(project):
    project.configure(tideline={"tokens": 16_000})
    play, previous, extended, sizes = emitting(5000, 300), [], [], []

    def script(seen):
        extended.append(list(seen.messages[: len(previous)]) == previous)
        if seen.tools:
            previous[:] = seen.messages
        return play(seen)

    model = ScriptedModel(script, keep=False)
    run = await project.run(f"{RULE} Now work.", model, plugins=PLUGINS)
    sizes = [event["tokens"]["input"] for event in run.of("spend")]
    assert (run.result["reason"], run.result["steps"]) == ("done", 5001)
    assert max(sizes) < 16_000
    assert sum(extended) / len(extended) >= 0.95
    assert RULE in run.requests[-1].text


async def test_old_output_is_folded_without_a_model_when_that_is_enough(project):
    project.configure(tideline={"tokens": 20_000})
    script = emitting(12, 8000, then=[call("recall", query="mark-1 filler")])
    run = await project.run("go", script, plugins=PLUGINS)
    assert run.of("cut")
    assert all(seen.tools for seen in run.requests)
    assert "Folded" in run.requests[-1].results[1].text
    assert "mark-1 filler" in run.requests[-1].last


async def test_the_engine_carries_words_plan_files_and_jobs_whatever_the_summary_says(project):
    project.configure(tideline={"tokens": 10_000})
    opening = [
        call("todo", rows=[{"id": "r", "text": "polish the hull", "status": "blocked"}]),
        call("write", path="hull.txt", content="x"),
        call("bash", command="sleep 600", service=True),
    ]
    rest = emitting(200, 300, summary="Nothing.")
    run = await project.run(
        RULE,
        lambda seen: rest(seen) if len(seen.messages) > 1 or not seen.tools else opening,
        plugins=PLUGINS,
        yes=True,
    )
    head = run.requests[-1].task
    assert all(
        part in head for part in (RULE, "polish the hull", "hull.txt", "sleep 600", "Nothing.")
    )
    assert run.result["spend"]["summaries"] > 0


async def test_a_failing_summary_cuts_without_one(project):
    project.configure(tideline={"tokens": 10_000})
    script = emitting(150, 300, summary=Reply(fault="overload"))
    run = await project.run(RULE, script, plugins=PLUGINS, clock=FastClock(skip=60))
    assert run.result["reason"] == "done"
    assert RULE in run.requests[-1].task
    assert "without a summary" in run.result["warnings"][0]


async def test_an_overflow_cuts_and_goes_on(project):
    play = emitting(60, 2000)
    run = await project.run(
        RULE,
        lambda seen: Reply(fault="overflow") if len(seen.text) > 30_000 else play(seen),
        plugins=PLUGINS,
    )
    assert (run.result["reason"], run.result["steps"]) == ("done", 61)
    assert RULE in run.requests[-1].text


async def test_an_overflow_that_no_cut_mends_fails_with_the_remedy(project):
    run = await project.run("go", lambda seen: Reply(fault="overflow"))
    assert run.result["reason"] == "failed"
    assert "larger window" in run.result["detail"]


async def test_results_larger_than_the_window_are_clipped_and_can_be_recalled(project):
    flood = [call("emit", n=n, size=400_000) for n in range(4)]
    lines = iter([flood, call("recall", query="mark-2"), "ok"])
    model = ScriptedModel(
        lambda s: next(lines) if s.tools else "s", ModelInfo(16_000, 2000, Price(1, 1))
    )
    run = await project.run("go", model, plugins=PLUGINS)
    assert max(event["tokens"]["input"] for event in run.of("spend")) < 16_000 * 0.7
    assert "mark-2 filler" in run.of("tool_result")[-1]["text"]
    assert len(run.of("tool_result")[0]["text"]) > 399_000


async def test_a_prompt_larger_than_the_window_is_cut_to_its_head_and_tail(project):
    prompt = f"{RULE}\n{'padding ' * 200_000}\nThe question."
    run = await project.run(
        prompt, lambda seen: Reply(fault="overflow") if len(seen.text) > 400_000 else "ok"
    )
    assert run.result["reason"] == "done"
    assert RULE in run.requests[-1].task
    assert "The question." in run.requests[-1].task


async def test_reasoning_is_not_sent_back_after_a_cut_or_a_change_of_model(project):
    def thoughts(seen):
        return sum(type(p).__name__ == "Thinking" for m in seen.messages for p in m.parts)

    think = Reply("Hm.", thinking="because")
    async with project.open(lambda seen: think) as user:
        for command in (
            None,
            None,
            {"type": "cut"},
            {"type": "choose", "choices": {"model": "scripted/b"}},
        ):
            if command:
                user.send(command)
            user.prompt("go")
            await user.finish()
    assert [thoughts(seen) for seen in user.requests if seen.tools] == [0, 1, 0, 0]


async def test_a_session_that_stops_after_a_cut_of_every_entry_is_kept_and_goes_on(project):
    project.configure(tideline={"tokens": 10_000})
    huge = call("write", path="big.txt", content="A long line.\n" * 5000)
    script = emitting(30, 300, then=[huge, Reply(fault="bad-key")])
    run = await project.run(RULE, script, plugins=PLUGINS)
    assert run.of("cut")[-1]["keep_from"] > run.of("tool_result")[-1]["at"]
    assert [each["id"] for each in stored_sessions(project.root)] == [run.result["session"]]
    resumed = await project.run("", ["Done."], resume="last")
    assert resumed.result["reason"] == "done" and RULE in resumed.requests[0].task
