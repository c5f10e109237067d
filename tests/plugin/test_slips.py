"""A plugin's slips are reported as its own, and cost no more than they must."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from oceancode import (
    CannotRun,
    CheckSpec,
    CommandSpec,
    Provider,
    ProviderSpec,
    ToolOutput,
    ToolSource,
    ToolSourceSpec,
    ToolSpec,
    Watcher,
    WatcherSpec,
    hookimpl,
    list_plugins,
)
from oceancode.testing import call

SLIP = "it awaited something that was cancelled (at " + __file__


async def slip(*_):
    (timer := asyncio.create_task(asyncio.sleep(5))).cancel()
    await timer


class Slips:
    def __init__(self, *_):
        self.run = self.notice = self.tools = self.close = slip


class SlipsInAJob:
    async def run(self, ctx, arguments):
        return ctx.start_job("mine", "slips", slip).id


class SlipsInAStream(Provider):
    async def stream(self, request):
        yield await slip()


def plugin(hook, spec):
    return {"mine": SimpleNamespace(**{f"oceancode_{hook}": hookimpl(lambda: [spec])})}


@pytest.mark.parametrize(
    ("hook", "spec", "told_by"),
    [
        ("tools", ToolSpec("mine", Slips), "tool_result"),
        ("tools", ToolSpec("mine", SlipsInAJob), "message"),
        ("tool_sources", ToolSourceSpec("mine", Slips), "warning"),
        ("watchers", WatcherSpec("mine", Slips), "warning"),
    ],
)
async def test_a_stray_cancellation_is_the_plugins_fault_and_no_stop(project, hook, spec, told_by):
    def script(seen):
        return call("mine") if len(seen.messages) == 1 else "Done."

    run = await project.run("go", script, plugins=plugin(hook, spec))
    assert run.result["reason"] == "done"
    assert any(SLIP in event["text"] for event in run.of(told_by))


@pytest.mark.parametrize(
    "wrong", [{"text": None}, {"diff": ["a"]}, {"files": ["a.txt"]}, {"images": [b"PNG"]}]
)
async def test_an_output_of_the_wrong_type_is_only_that_calls_error(project, wrong):
    class Sloppy:
        async def run(self, ctx, arguments):
            return ToolOutput(**{"text": "Made.", **wrong})

    plugins = plugin("tools", ToolSpec("mine", Sloppy))
    run = await project.run("go", [call("mine"), "Done."], plugins=plugins)
    assert run.result["reason"] == "done"
    assert "must be of type" in run.requests[-1].last and __file__ in run.requests[-1].last


async def test_a_source_that_gives_no_specs_only_loses_its_tools(project):
    class Sloppy(ToolSource):
        async def tools(self):
            return [{"name": "mine"}]

        async def close(self): ...

    plugins = plugin("tool_sources", ToolSourceSpec("mine", Sloppy))
    result = (await project.run("go", ["Done."], plugins=plugins)).result
    assert result["reason"] == "done" and "must be of type ToolSpec" in result["warnings"][0]


async def test_a_stray_cancellation_in_a_check_a_provider_or_a_slash_command_is_too(project):
    diagram = {"flow": "script", "agents": {}, "steps": [{"check": "mine"}]}
    project.write(".oceancode/modes/mine.jsonc", json.dumps(diagram))
    plugins = plugin("checks", CheckSpec("mine", Slips))
    result = (await project.run("go", [], mode="mine", plugins=plugins)).result
    assert result["reason"] == "check-failed" and SLIP in result["detail"]

    plugins = plugin("providers", ProviderSpec("mine", SlipsInAStream))
    result = (await project.run("go", model="mine/m", plugins=plugins)).result
    assert result["reason"] == "failed" and SLIP in result["detail"]

    with pytest.raises(CannotRun, match="/mine failed"):
        await project.run("/mine", [], plugins=plugin("commands", CommandSpec("mine", Slips)))


async def test_a_watcher_goes_on_after_a_slip_and_needs_no_constructor(project):
    heard = []

    class Mine(Watcher):
        async def notice(self, event):
            heard.append(event["type"])
            await slip()

    spec = WatcherSpec("mine", Mine, ["run_started", "result"])
    await project.run("go", ["Done."], plugins=plugin("watchers", spec))
    assert heard == ["run_started", "result"]


async def test_a_watcher_that_cannot_catch_up_still_hears_the_result(project, monkeypatch):
    monkeypatch.setattr("oceancode.host.watchers.GRACE_SECONDS", 0.2)
    heard = []

    class Stuck(Watcher):
        async def notice(self, event):
            await asyncio.sleep(0 if event["type"] == "result" else 600)
            heard.append(event["type"])

    spec = WatcherSpec("mine", Stuck, ["run_started", "response", "result"])
    run = await project.run("go", ["Done."], plugins=plugin("watchers", spec))
    assert heard == ["result"]
    assert "mine did not finish" in run.of("warning")[0]["text"]


def test_the_list_of_plugins_names_a_method_that_a_class_lacks(project, install):
    install("""
        import oceancode
        class Mine(oceancode.Tool):
            async def execute(self, ctx, arguments): ...
        @hookimpl
        def oceancode_tools(): return [ToolSpec("mine", Mine)]
    """)
    (mine,) = (each for each in list_plugins(project.root) if each["id"] == "stranger")
    assert "it has no method run" in mine["error"]
