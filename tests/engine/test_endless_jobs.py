"""No run waits for ever on a job that never ends, and none gives one up unasked."""

import sys

import pytest

from oceancode import Tool, ToolSpec, hookimpl
from oceancode.testing import FastClock, call

SERVE = call("bash", command=f"{sys.executable} -m http.server -b 127.0.0.1 0", timeout=0.1)


async def test_a_server_in_the_foreground_is_asked_about_and_the_run_ends(project):
    run = await project.run("Go", [SERVE, "Finished.", "It is all finished."], yes=True)
    assert "like a server that never ends" in run.requests[2].last
    assert (run.result["reason"], run.result["text"]) == ("done", "It is all finished.")
    assert "did not wait for command" in run.result["warnings"][0]


async def test_silent_work_is_brought_up_and_can_be_waited_for(project):
    slow = call(
        "bash", command="until [ -e end ]; do sleep 0.02; done; echo built", background=True
    )
    script = [slow, "Waiting.", call("job", action="wait", id="j1"), "Waiting.", "Done."]
    async with project.open(script, yes=True, clock=(clock := FastClock())) as user:
        user.prompt("Go")
        await user.until("turn_ended")
        await clock.advance(14 * 60)
        assert len(user.requests) == 2
        await clock.advance(61)
        assert "has been silent for 15m" in (await user.until("silent"))["line"]
        await user.until("turn_ended", lambda event: event["state"] == "waiting")
        project.write("end", "")
        run = await user.finish()
    assert "silent" in run.requests[2].last and "built" in run.requests[4].last
    assert not run.result["warnings"]


async def test_a_silent_command_becomes_a_job_whatever_its_timeout(project):
    script = [call("bash", command="sleep 99", timeout=10**6), call("job", action="kill", id="j1")]
    async with project.open([*script, "Done."], yes=True, clock=(clock := FastClock())) as user:
        user.prompt("Go")
        await user.until("ran")
        await clock.advance(1801)
        run = await user.finish()
    assert "Still running after 1800 s" in run.requests[1].last


@pytest.mark.parametrize("shows_life", [False, True])
async def test_a_plugins_tool_that_hangs_is_ended(project, shows_life):
    clock = FastClock()

    class Hangs(Tool):
        async def run(self, ctx, arguments):
            ctx.show_output(lambda: str(clock.now() * shows_life))
            await clock.sleep(2 * 3600)
            return "It is through."

    class Plugin:
        @hookimpl
        def oceancode_tools(self):
            return [ToolSpec("hangs", Hangs, "Takes its time.")]

    script = [call("hangs"), "Done."]
    async with project.open(script, clock=clock, plugins={"hangs": Plugin()}) as user:
        user.prompt("Go")
        await user.until("tool_output")
        await clock.advance(2 * 3600, settle=0.01)
        run = await user.finish()
    assert ("It is through." if shows_life else "no sign of life for 1h") in run.requests[1].last
    assert bool(run.result["warnings"]) != shows_life


async def test_a_silent_command_of_a_plugin_gets_the_time_that_it_was_given(project):
    clock = FastClock()

    class Builds(Tool):
        async def run(self, ctx, arguments):
            ctx.show_output(lambda: "Building")
            line = "until [ -e built ]; do sleep 0.02; done; echo through"
            return (await ctx.workspace.run(line, timeout=3 * 3600))[1]

    class Plugin:
        @hookimpl
        def oceancode_tools(self):
            return [ToolSpec("builds", Builds, "Takes its time.")]

    script = [call("builds"), "Done."]
    async with project.open(script, clock=clock, plugins={"builds": Plugin()}, yes=True) as user:
        user.prompt("Go")
        await user.until("tool_output")
        await clock.advance(2 * 3600, settle=0.01)
        project.write("built", "")
        run = await user.finish()
    assert run.requests[1].last.strip() == "through"
