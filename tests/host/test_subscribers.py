"""Any number of readers follow one session, whenever they join and however slowly they read."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from oceancode import CannotRun, WatcherSpec, hookimpl
from oceancode.session.store import SessionStore
from oceancode.testing import Reply, call

TOUCH = call("bash", command="touch made.txt")


async def rest_of(subscription):
    subscription.close()
    return [event async for event in subscription]


async def test_every_subscriber_hears_the_same(project):
    async with project.open([call("glob", pattern="*"), "Done."]) as user:
        first, second = user.client.subscribe(), user.client.subscribe()
        user.prompt("go")
        run = await user.finish()
        heard = await rest_of(first)
        assert heard == await rest_of(second)
    stored = [event for event in heard if "at" in event]
    assert stored == [event for event in run.events if event.get("at", -1) >= first.offset]
    assert stored[-1]["type"] == "result"


async def test_a_latecomer_gets_the_card_the_status_and_the_dock_and_can_answer(project):
    project.configure(access="ask")

    def script(seen):
        if seen.task == "touch it":
            return "Touched." if seen.results else TOUCH
        if seen.task == "look":
            return "Looked."
        tasks = ["look", "touch it"][len(seen.messages) // 2 :]
        return call("agent", task=tasks[0]) if tasks else "Done."

    async with project.open(script) as user:
        user.prompt("go")
        card = await user.until("ask")
        user.prompt("and then this")
        late = user.client.subscribe()
        standing = await rest_of(late)
        assert [event for event in standing if event["type"] == "ask"] == [card]
        assert [event["running"] for event in standing if event["type"] == "status"] == [True]
        rows = [event["row"] for event in standing if event["type"] == "row"]
        assert [(row["title"], row["state"]) for row in rows] == [
            ("touch it", "waiting"),
            ("and then this", "waiting"),
        ]
        assert next(user.client.history(late.offset))["text"] == "and then this"

        user.send({"type": "answer", "id": card["id"], "choice": 0})
        user.send({"type": "answer", "id": card["id"], "choice": 3, "text": "too late"})
        closed = await user.until("ask_closed")
        await user.finish()
        assert [event["type"] for event in await rest_of(user.client.subscribe())] == ["status"]
    assert closed["answer"] == {"choice": 0, "text": ""}
    assert project.read("made.txt") == ""


async def test_a_latecomer_sees_a_running_workflows_picture(project):
    steps = {"flow": "script", "agents": {"a": {}}, "steps": [{"run": "a"}]}
    project.write(".oceancode/modes/mine.jsonc", json.dumps(steps))
    async with project.open([Reply("Slow.", delay=60)], mode="mine") as user:
        user.prompt("go")
        await user.until("agent_started")
        assert "workflow_picture" in [e["type"] for e in await rest_of(user.client.subscribe())]
        user.send({"type": "interrupt"})
        await user.finish()
        assert [event["type"] for event in await rest_of(user.client.subscribe())] == ["status"]


@pytest.mark.parametrize("reads_every", [1, 3, 1000])
@pytest.mark.parametrize("room", [1, 2, 7])
async def test_a_reader_that_falls_behind_loses_no_stored_event(
    project, monkeypatch, room, reads_every
):
    monkeypatch.setattr("oceancode.host.subscribers.MOST_WAITING", room)
    script = [call("agent", task="look"), *[call("glob", pattern=f"*{n}") for n in range(9)]]
    async with project.open([*script, "Looked.", "Done."]) as user:
        slow, heard, number = user.client.subscribe(), [], 0
        user.prompt("go")
        async for event in user.client.events():
            if event["type"] == "result":
                break
            assert len(slow._waiting) <= room
            if (number := number + 1) % reads_every == 0:
                heard.append(await anext(slow))
        stored = list(user.client.history(start=slow.offset))
    heard += [event async for event in slow]
    assert [event for event in heard if "at" in event] == stored
    assert [event for event in heard if event["type"] == "status"][-1]["running"] is False
    assert [event for event in heard if event["type"] == "row"][-1]["row"]["state"] == "completed"


async def test_a_subscription_ends_with_the_session(project):
    async with project.open([]) as user:
        early = user.client.subscribe()
    for subscription in (early, user.client.subscribe()):
        assert [event["type"] async for event in subscription] == ["status"]
    with pytest.raises(CannotRun, match="closed"):
        user.prompt("go")


async def test_a_card_names_its_call_and_the_kind_of_each_option(project):
    project.configure(access="ask")
    project.configure(subagent={"max_per_turn": 0})
    calls = [TOUCH, call("question", question="Well?", options=["A"]), call("agent", task="look")]
    async with project.open([calls, "Done."]) as user:
        user.prompt("go")
        cards = [await user.answer(0), await user.answer(0), await user.answer(1)]
        run = await user.finish()
    assert [card["call"] for card in cards] == [each["id"] for each in run.of("tool_result")]
    assert [[option["kind"] for option in card["options"]] for card in cards] == [
        ["allow_once", "allow_session", "allow_always", "reject"],
        ["choice"],
        ["allow_once", "reject"],
    ]


async def test_the_diff_on_a_card_reaches_every_reader_but_not_the_disk(project, monkeypatch):
    project.configure(access="ask")
    project.write(".env", "A=1\nFISH=swordfish\n")
    edit = call("edit", path=".env", old_string="A=1", new_string="A=2")
    async with project.open([edit, "Done."]) as user:
        behind = user.client.subscribe()
        monkeypatch.setattr("oceancode.host.subscribers.MOST_WAITING", 1)
        user.prompt("go")
        card = await user.until("ask")
        for reader in (behind, user.client.subscribe()):
            assert [event for event in await rest_of(reader) if event["type"] == "ask"] == [card]
        user.send({"type": "answer", "id": card["id"], "choice": 3})
        await user.finish()
    assert "swordfish" in card["body"]
    stored = [each for each in SessionStore(project.root).find("last").rglob("*") if each.is_file()]
    assert stored and not any(b"swordfish" in each.read_bytes() for each in stored)


async def test_a_reader_that_is_behind_still_gets_the_answer_to_its_call(project, monkeypatch):
    monkeypatch.setattr("oceancode.host.subscribers.MOST_WAITING", 1)
    async with project.open([]) as user:
        behind = user.client.subscribe()
        user.send({"type": "call", "tool": "job", "arguments": {"action": "list"}})
        await user.finish()
    assert [e["text"] async for e in behind if e["type"] == "notice"] == ["There are no jobs."]


async def test_a_card_that_was_left_open_is_shown_again_and_its_id_is_not_reused(project):
    project.configure(access="ask")
    async with project.open([TOUCH]) as user:
        user.prompt("go")
        first = await user.until("ask")
    async with project.open([call("bash", command="touch other")], resume="last") as user:
        assert await user.until("ask") == first
        user.prompt("again")
        assert (await user.until("ask"))["id"] != first["id"]


async def test_a_watcher_that_awaits_hears_events_in_order(project):
    heard = []

    class Slow:
        def __init__(self, ctx):
            self.delays = iter([0.05, 0.02])

        async def notice(self, event):
            await asyncio.sleep(next(self.delays, 0))
            heard.append(event["type"])

    types = ["run_started", "status", "response", "result"]
    plugin = SimpleNamespace(oceancode_watchers=hookimpl(lambda: [WatcherSpec("w", Slow, types)]))
    run = await project.run("go", ["Done."], plugins={"slow": plugin})
    assert heard == [*(event["type"] for event in run.events if event["type"] in types), "status"]


async def test_a_watcher_hears_that_a_session_was_created_but_not_again_on_resuming(project):
    heard = []

    class Greeter:
        def __init__(self, ctx):
            pass

        async def notice(self, event):
            heard.append(event["id"])

    specs = [WatcherSpec("greeter", Greeter, ["session"])]
    plugins = {"greeter": SimpleNamespace(oceancode_watchers=hookimpl(lambda: specs))}
    session = (await project.run("go", ["Done."], plugins=plugins)).result["session"]
    await project.run("again", ["Done."], plugins=plugins, resume=session)
    assert heard == [session]
