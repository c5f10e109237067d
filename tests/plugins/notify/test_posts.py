"""What a long run posts: its progress, its cards, a pause and a silent job."""

import asyncio
import time

import pytest

from oceancode.testing import FastClock, Reply, call

QUESTION = call("question", question="Which colour?", options=["red", "blue\n3. $(touch a)"])
ROWS = [
    {"id": 1, "text": "Read", "status": "done"},
    {"id": 2, "text": "Mend the \x1b[2Jparser", "status": "active"},
    {"id": 3, "text": "Test", "status": "open"},
]
HALF_HOUR = 1800


@pytest.fixture
def posts(project, monkeypatch):
    """The notifications that reach the user's command."""
    posts = []

    async def to_command(ctx, command, notification):
        posts.append(notification)

    monkeypatch.setattr("oceancode_notify.channels.to_command", to_command)
    project.configure(notify={"command": "true"}, away={"park_after": None})
    return posts


def of(posts, reason):
    return [post for post in posts if post.reason == reason]


def record(user, **event):
    user.client._host._session.record(event)


async def passes(clock, seconds):
    await clock.advance(seconds)
    await clock.advance(0)


async def test_progress_comes_only_when_there_is_some_and_stops_with_the_run(project, posts):
    clock, script = FastClock(), [call("todo", rows=ROWS), QUESTION, QUESTION]
    async with project.open(script, clock=clock, max_cost=40, max_time="20h") as user:
        user.prompt("go")
        card = await user.until("ask")
        await passes(clock, HALF_HOUR - 1)
        assert not of(posts, "running")
        await passes(clock, 2 * 3600)
        [post] = of(posts, "running")
        assert (post.event, post.title) == ("progress", "Ocean Code in project: running")
        assert post.body.splitlines() == [
            "Now: Mend the parser",
            "1 card waits for your answer",
            "30m00s of 20h00m · $0.00 of $40.00 · 2 steps · plan: 1 done, 2 open",
        ]
        user.send({"type": "answer", "id": card["id"], "choice": 0, "text": ""})
        await user.until("ask")
        await passes(clock, HALF_HOUR)
        assert "2h30m of 20h00m" in of(posts, "running")[1].body
        user.send({"type": "interrupt"})
        assert (await user.finish()).result["detail"] == "stopped by the user"
        await passes(clock, 0)
        assert not [task for task in asyncio.all_tasks() if "Notifier" in repr(task)]
    assert [post.event for post in posts] == ["ask", "progress", "ask", "progress"]


async def test_a_resumed_goal_posts_its_pass_and_its_totals_so_far(project, posts):
    answers = iter([call("write", path="a", content="a"), "Done."])
    clock, options = FastClock(), {"mode": "goal", "yes": True, "test_command": "false"}

    def script(seen):
        return next(answers, Reply(delay=60))

    async with project.open(script, clock=clock, **options) as user:
        user.prompt("mend it")
        await user.until("row", lambda event: "pass 2" in event["row"]["activity"])
        await passes(clock, 600)
    async with project.open(script, clock=clock, resume="last", **options) as user:
        await user.until("row", lambda event: "pass 2" in event["row"]["activity"])
        await passes(clock, HALF_HOUR)
    [post] = of(posts, "running")
    assert post.title == "Ocean Code in project: running · pass 2 of 10"
    assert post.body.startswith("40m00s") and post.body.endswith("2 steps")


@pytest.mark.parametrize(
    ("settings", "minutes"),
    [
        ({"away": {"progress_every": "5m", "park_after": None}}, ["5m00s"]),
        ({"away": {"progress_every": None, "park_after": None}}, []),
        ({"notify": {"command": "true", "on": ["done", "stopped", "ask"]}}, []),
        ({"notify": {"command": "true", "after": "45m"}}, ["1h00m"]),
    ],
)
async def test_the_settings_say_when_progress_is_posted(project, posts, settings, minutes):
    project.configure(**settings)
    async with project.open([QUESTION], clock=(clock := FastClock())) as user:
        user.prompt("go")
        await user.until("ask")
        await passes(clock, 3600)
    assert [post.body.splitlines()[-1].split()[0] for post in of(posts, "running")] == minutes


async def test_a_card_says_how_to_answer_it_and_quotes_no_command(project, posts):
    script = [QUESTION, call("bash", command="frobnicate hunter2"), "ok"]
    async with project.open(script, access="ask") as user:
        user.prompt("go")
        await user.answer(0)
        assert "frobnicate" in str((await user.answer(3))["options"])
        session = (await user.finish()).result["session"]
    question, permission, _ = posts
    assert (question.session, question.card, permission.card) == (session, "k1", "k2")
    assert question.body.splitlines() == [
        "Which colour?",
        "1. red",
        "2. blue 3. $(touch a)",
        f"Answer: oceancode sessions answer {session} NUMBER --card k1",
        f"Or in words: oceancode sessions answer {session} --text 'WORDS' --card k1",
    ]
    assert permission.body.splitlines()[1:] == [
        "1. Yes, once",
        "2. Yes, for this session",
        "3. Yes, always in this project",
        "4. No (you may add --text 'WORDS')",
        f"See it first: oceancode sessions report {session}",
        f"Answer: oceancode sessions answer {session} NUMBER --card k2",
    ]
    assert "frobnicate" not in repr(permission)


async def test_a_pause_and_a_silent_job_are_posted_but_ring_no_bell(project, posts, monkeypatch):
    monkeypatch.setattr("oceancode_notify.channels.to_terminal", (bells := []).append)
    clock = FastClock()
    async with project.open([Reply(delay=60)], clock=clock, interactive=False) as user:
        user.prompt("go")
        await user.until("reserved")
        until = clock.now() + 4 * 3600
        for _ in range(2):
            record(user, type="paused", until=until, line="The quota is spent.")
        record(user, type="silent", agent="lead", id="j1", line="`frobnicate hunter2` is silent")
        await passes(clock, 3600)
        pause, silence, progress = posts
        assert bells == []
    assert {pause.event, silence.event} == {"progress"}
    assert (pause.reason, silence.reason, progress.title) == ("paused", "silent", pause.title)
    assert time.strftime("paused until %a %d %b %H:%M", time.localtime(until)) in pause.title
    assert pause.body == "The quota is spent.\nThe run goes on by itself after 4h00m."
    assert "job j1" in silence.body and "frobnicate" not in repr(silence)


async def test_a_hold_up_that_ends_within_the_quiet_time_is_not_posted(project, posts):
    project.configure(notify={"command": "true", "after": "10m"})
    async with project.open([Reply(delay=60)], clock=(clock := FastClock())) as user:
        user.prompt("go")
        await user.until("run_started")
        record(user, type="paused", until=clock.now() + 60, line="The quota is spent.")
        for job in ("j1", "j2"):
            record(user, type="silent", agent="lead", id=job, line="")
        await passes(clock, 60)
        record(user, type="unpaused")
        record(user, type="job_ended", id="j1", state="completed")
        assert posts == []
        await passes(clock, 540)
        assert ["job j2" in post.body for post in posts] == [True]
