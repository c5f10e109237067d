"""The pager and sessions that have their own processes: joining, leaving and losing them."""

import asyncio
import os
import signal
import subprocess
import sys

import pytest

from oceancode import CannotRun, Launch, StoredSession, attach, live_sessions
from oceancode.testing import Reply, call
from oceancode.testing.project import Driver
from oceancode_pager import farewell

NEVER = Reply("late", delay=600)
ASK = call("question", question="Which colour?", options=["Red", "Blue"])
LOOP = call("schedule", every="1h", prompt="Look again")
TODO = call("todo", rows=[{"id": "1", "text": "Paint it", "status": "active"}])


async def last_lines(user):
    return "\n".join(await asyncio.to_thread(farewell.lines, user.app.session, is_lost=False))


def test_the_session_starts_before_textual_loads_and_the_pager_has_no_engine():
    code = (
        "import sys; from oceancode.plugin.installed import find_installed; find_installed()\n"
        "import oceancode.cli.root, oceancode.cli.front_end, oceancode_pager.front_end\n"
        "assert 'textual' not in sys.modules\n"
        "import oceancode_pager.app, oceancode_pager.farewell\n"
        "from oceancode import StoredSession, live_sessions\n"
        "print([name for name in sys.modules if name.startswith('oceancode.engine')])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[]\n", "")


async def test_a_joiner_sees_how_things_stand_and_may_lose_the_race_to_answer(
    pager, serve, project
):
    project.configure(away={"park_after": "0.01s"})
    server = serve([TODO, ASK, Reply(fault="rate-limit", retry_after=7200)])
    async with attach(Launch()) as client:
        other = Driver(client, None)
        other.prompt("Paint the fence")
        card = await other.until("ask")
        await other.until("paused")
        async with pager(None, resume="last", prompt="And the gate") as user:
            await user.see("Question · parked", "paused until")
            user.press("escape")
            await user.see("1 parked card", "Paused until", "▸ Paint it", "queued And the gate")
            assert user.screen.count("Paint the fence") == 1

            user.press("tab")
            await user.see("1. Red")
            user.type("Green")
            await user.see("│ Green")
            # No event is read between the two answers.
            other.send({"type": "answer", "id": card["id"], "choice": 1})
            user.main.cards._submit_words()
            await user.see("another answer came first", "│ ❯ Green")
            await user.see_no("1. Red")
        assert list((await client.query("overview"))["queued"].values()) == ["And the gate"]
    assert len(server.requests) == 3
    assert await last_lines(user) == (
        f"The work goes on. To come back: oceancode attach {client.session_id}"
    )


async def test_work_is_left_for_a_new_session_joined_again_and_stopped(pager, serve):
    server = serve([LOOP, "It is set.", NEVER])
    async with pager(None, prompt="Keep looking", bounds={"max_steps": 50}) as user:
        session, first = user.app.session, user.app.session.client.session_id
        await user.see("It is set.", "Done")
        user.say("/new")
        await user.see("❯ 2. Stay here", "3. Leave and let it run", "up to 50 steps")
        user.press("3")
        user.say("The second task")
        await user.see("❯ The second task", "Working")
        await user.until(lambda: len(server.requests) == 3)
        assert "Keep looking" not in server.requests[2].text
        second = session.client.session_id

        user.say("/resume 20200101-000000-none")
        await user.see("has no session")
        user.press("ctrl+c")
        session.client.send({"type": "choose", "choices": {"access": "ask"}})
        user.say("/resume")
        await user.see("live: waiting")
        user.press(*"looking", "enter")
        await user.see("1. Leave and stop it")
        user.press("1")
        await user.see("It is set.", "Jobs 1")
        assert StoredSession(second).outcome == "interrupted"
        assert "access" not in (await session.client.query("overview"))["choices"]
        if not session.activity.status["access_note"]:
            await user.see("runs commands unasked")
        assert session.owes_asking

        user.press("ctrl+d")
        await user.see("1. Quit and stop it")
        user.press("1")
        await user.until(lambda: user.app.return_code == 0)
    assert (
        await last_lines(user) == f"The session is closed. To come back: oceancode --resume {first}"
    )
    assert first not in [each["id"] for each in live_sessions()]


async def test_a_detached_loop_goes_on_and_the_next_pager_says_so(pager, serve):
    serve([LOOP, "It is set."])
    async with pager(None, prompt="Keep looking") as user:
        await user.see("It is set.", "Done")
        user.say("/detach")
        await user.until(lambda: user.app.return_code == 0)
    come_back = f"oceancode attach {user.app.session.client.session_id}"
    assert await last_lines(user) == f"The work goes on. To come back: {come_back}"
    async with pager() as user:
        await user.see("Another session", "project · waiting · ", come_back)


async def test_a_killed_session_ends_the_pager_and_its_card_carries_the_work_on(pager, serve):
    server = serve([ASK, "Blue it is."])
    with pytest.raises(CannotRun, match="has ended; use `oceancode --resume"):
        async with pager(None, prompt="Paint it") as user:
            await user.see("Which colour?")
            user.type("unsent words")
            await user.see("unsent words")
            os.kill(live_sessions()[0]["pid"], signal.SIGKILL)
            await user.until(lambda: user.app.has_lost_session)
    assert not live_sessions()
    async with pager(None, resume="last") as user:
        await user.see("Question · parked")
        user.press("escape", "up")
        await user.see("❯ unsent words")
        assert len(server.requests) == 1
        user.press("tab")
        await user.see("❯ 1. Red")
        user.press("2", "enter")
        await user.see("Blue it is.")


async def test_no_key_crashes_the_pager_or_loses_words_if_the_session_is_out_of_reach(pager):
    def refuse(*_, **__):
        refusals.append(_)
        raise CannotRun("out of reach")

    async def refuse_later(*arguments, **_):
        refuse(*arguments)

    refusals = []
    async with pager([ASK]) as user:
        user.say("go")
        await user.see("Which colour?")
        client = user.app.session.client
        client.send({"type": "prompt", "text": "queued words"})
        await user.until(lambda: user.app.session.activity.queued)
        client.send, client.query, client.submit = refuse, refuse_later, refuse_later
        user.press(*"Green", "enter")
        await user.see("out of reach", "│ ❯ Green", "Which colour?")
        for keys in (["enter"], ["escape"], ["shift+tab"], ["f2"], [" ", "@"], ["f4"]):
            refusals.clear()
            user.press(*keys)
            await user.until(lambda: refusals and user.draft.startswith("Green"))
            await user.pilot.pause()
        user.press("escape")
        await user.until(lambda: user.app.screen is user.main)
        assert user.main.prompt.take_back() and user.app.session.activity.queued
        assert (user.draft, user.app.failure) == ("Green @", None)
        user.press("ctrl+q")
        await user.until(lambda: user.app.return_code == 0)
