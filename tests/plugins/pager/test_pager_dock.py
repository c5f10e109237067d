import pytest

from oceancode import DockRendererSpec, hookimpl
from oceancode.testing import Reply, call

TALL = (100, 36)


def team(seen):
    """The lead starts two helpers, which each read a file and then think for ever."""
    if seen.task == "go":
        start = [call("agent", task=task, background=True) for task in ("Find it", "Map it")]
        return f"The lead heard: {seen.last[:40]}" if seen.results else start
    if "wrap up" in seen.last:
        return "Wrapped up."
    return Reply("late", delay=600) if seen.results else call("glob", pattern=f"*.{seen.task[0]}")


def renderer(kind, render):
    class Plugin:
        @hookimpl
        def oceancode_dock_renderers(self):
            return [DockRendererSpec(kind, type("Renderer", (), {"render": staticmethod(render)}))]

    return {"renderer": Plugin()}


async def test_one_agent_is_stopped_by_mouse_and_one_by_keyboard(pager):
    async with pager(team, TALL) as user:
        user.say("go")
        await user.see("continues when it lands", "⸬ Find it", "⸬ Map it")
        await user.click("[stop]", on_line_with="Map it")
        await user.see("■ Map it", "⸬ Find it")
        user.press("down", "x")
        await user.see("■ Find it")
        await user.idle()
        user.press("ctrl+g")
        await user.see("▸ Agents 2")
        assert "■ Find it" not in user.screen


async def test_an_agents_work_opens_and_a_message_revives_it(pager):
    async with pager(team, TALL) as user:
        user.say("go")
        await user.until(lambda: user.screen.count("1 tool") == 2)
        await user.click("[stop]", on_line_with="Map it")
        await user.click("↗", on_line_with="■ Map it")
        await user.see("glob *.M", "Write to this agent")
        assert "glob *.F" not in user.screen
        user.say("wrap up")
        await user.see("Wrapped up.", "● Map it")
        user.press("escape")
        await user.see("The lead heard: [agent a2")
        assert user.app.session.client.running


async def test_a_foreground_agent_has_a_line_that_opens_it_and_one_for_its_report(pager):
    async with pager([call("agent", task="Find it"), "In calc.py.", "Thanks."]) as user:
        user.say("go")
        await user.see("agent a1 finished: In calc.py. ▸", "Done")
        await user.click("general: Find it")
        await user.see("In calc.py.", "● completed")


async def test_a_jobs_output_opens(pager):
    job = call("bash", command="echo tick$((1+1)); sleep 600", background=True)
    async with pager([job, "Started."], assume_yes=True) as user:
        user.say("go")
        await user.see("Jobs 1")
        user.press("down", "enter")
        await user.see("tick2")


async def test_a_plugin_draws_the_rows_of_its_kind(pager):
    plugins = renderer("agent", lambda row, width: f"\x1b[2J<{row['title']}>\nsecond line")
    async with pager(team, TALL, plugins=plugins) as user:
        user.say("go")
        await user.see("<Find it>", "second line")
        assert "\x1b" not in user.screen


@pytest.mark.parametrize("render", [lambda row, width: 1 / 0, lambda row, width: object()])
async def test_a_broken_renderer_is_a_warning(pager, render):
    async with pager(team, TALL, plugins=renderer("agent", render)) as user:
        user.say("go")
        await user.see("The dock renderer for agent failed", "⸬ Find it")


async def test_without_the_dock_plugin_rows_are_plain(pager, project):
    project.configure(plugins={"disabled": ["dock"]})
    async with pager(team, TALL) as user:
        user.say("go")
        await user.see("Find it · running")


async def test_editing_keys_in_the_dock_go_to_the_prompt_and_stop_nothing(pager):
    async with pager(team, TALL) as user:
        user.say("go")
        await user.see("continues when it lands", "⸬ Find it")
        user.press("down")
        await user.see("x stop")
        user.press("backspace")
        await user.see_no("x stop")
        user.press("down")
        await user.see("x stop")
        user.paste("pasted")
        await user.see("❯ pasted", "⸬ Find it")


async def test_in_a_tiny_window_the_dock_gives_way_to_the_prompt(pager):
    async with pager(team, (40, 6)) as user:
        user.say("go")
        await user.until(lambda: user.app.session.activity.waiting)
        user.type("still here")
        await user.see("❯ still here", "Build")


async def test_a_foreground_agent_at_work_has_one_line_in_the_transcript(pager):
    async with pager([call("agent", task="Find it"), Reply("late", delay=600)]) as user:
        user.say("go")
        await user.see("↳ general: Find it", "⸬ Find it")
        assert user.screen.count("Find it") == 2
