"""A card that nobody answers holds up only what depends on it, and outlasts its process."""

import asyncio
import json
import shutil

import pytest

from oceancode import Client, Launch, StoredSession
from oceancode.session.store import SessionStore
from oceancode.testing import FastClock, Reply, ScriptedModel, call
from oceancode.testing.project import Driver

TOUCH = call("bash", command="touch allowed")
ASK = call("question", question="Which colour?", options=["Red", "Blue"])
BEHIND = call("write", path="behind.txt", content="x")
ONCE, SESSION, ALWAYS, NO = range(4)


@pytest.fixture(autouse=True)
def impatient(project):
    project.configure(access="ask", away={"park_after": "0.05s"})


def answer(user, card, choice, text=""):
    user.send({"type": "answer", "id": card["id"], "choice": choice, "text": text})


async def waiting(user):
    return await user.until("turn_ended", lambda event: event["state"] == "waiting")


async def killed_at_a_card(project, script, *, then=None, **options):
    """Leave the session on the disk as a kill would: as it is while the card is open."""
    project.configure(away={"park_after": None})
    async with project.open(script, **options) as user:
        user.prompt("Go")
        card = await user.until("ask")
        if then:
            then(user, card)
        folder = SessionStore(project.root).find(user.client.session_id)
        shutil.copytree(folder, snapshot := project.root.parent / "snapshot")
    shutil.rmtree(folder)
    snapshot.rename(folder)
    return card


async def test_by_default_a_card_is_parked_after_ten_minutes_and_then_costs_nothing(project):
    project.configure(away={})
    clock, script = FastClock(), [[TOUCH, BEHIND], "Waiting.", TOUCH, "Done."]
    async with project.open(script, clock=clock) as user:
        user.prompt("Go")
        card = await user.until("ask")
        await clock.advance(599)
        assert len(user.requests) == 1
        await clock.advance(2)
        assert 'waiting for your answer to "Allow the lead' in (await waiting(user))["line"]
        parked, held = user.requests[1].results
        assert "not run" in parked.text and "does not depend" in parked.text
        assert "not run" in held.text
        await clock.advance(8 * 3600)
        assert len(user.requests) == 2 and not {*project.root.glob("[ab]*")}
        answer(user, card, ONCE)
        run = await user.finish()
    assert "allowed card k1, bash `touch allowed`" in run.requests[2].last
    assert (run.result["reason"], len(run.of("ask"))) == ("done", 1)
    assert (project.root / "allowed").exists()


async def test_a_late_yes_covers_that_very_call_once(project):
    other = call("bash", command="touch other")
    async with project.open([TOUCH, TOUCH, "Waiting.", other, TOUCH, TOUCH, "Waiting."]) as user:
        user.prompt("Go")
        card = await user.until("ask")
        await waiting(user)
        answer(user, card, ONCE)
        await waiting(user)
    asked = [event["body"] for event in user.events if event["type"] == "ask"]
    assert asked == ["touch allowed", "touch other", "touch allowed"]
    assert [path.name for path in project.root.glob("[ao]*")] == ["allowed"]


async def test_a_late_yes_to_an_edit_does_not_cover_other_content(project):
    project.configure(permissions={"edit": {"a.txt": "ask"}})
    seen, swapped = (call("write", path="a.txt", content=each) for each in ("seen", "swapped"))
    async with project.open([seen, "Waiting.", swapped, "Waiting."]) as user:
        user.prompt("Go")
        card = await user.until("ask")
        await waiting(user)
        answer(user, card, ONCE)
        assert "+swapped" in (await user.until("ask"))["body"]
        await waiting(user)
    assert not (project.root / "a.txt").exists()


@pytest.mark.parametrize("choice", [ALWAYS, NO])
async def test_a_late_answer_is_kept_though_the_call_is_never_made_again(project, choice):
    async with project.open([TOUCH, "Waiting.", "Done."]) as user:
        user.prompt("Go")
        card = await user.until("ask")
        await waiting(user)
        answer(user, card, choice, "Use make" * (choice == NO))
        run = await user.finish()
        allowed = user.client.project.data_dir / "allowed.json"
    if choice == NO:
        assert "said no" in run.requests[-1].last and "Use make" in run.requests[-1].last
        assert run.result["refused"] == [{"action": "bash", "subject": "touch allowed"}]
    else:
        assert json.loads(allowed.read_text())["bash"]


async def test_rows_that_do_not_depend_on_the_answer_are_worked_off(project):
    rows = call("todo", rows=[{"id": n, "text": n, "status": "open"} for n in "ab"])
    a, b = (call("todo", rows=[{"id": n, "status": "done"}]) for n in "ab")
    script = [rows, ASK, "Asked.", b, "Did b.", "Only a is left.", a, "Done."]
    async with project.open(script) as user:
        user.prompt("Go")
        card = await user.until("ask")
        await waiting(user)
        assert len(user.requests) == 6
        answer(user, card, 1, "a dark one")
        run = await user.finish()
    assert '"Which colour?": Blue\na dark one' in run.requests[6].last
    assert run.result["reason"] == "done"


async def test_a_sub_agent_that_waits_for_the_user_lets_its_parent_go_on(project):
    child = iter([TOUCH, "Stuck.", TOUCH, "Touched."])
    lead = iter([call("agent", task="Touch", type="general"), BEHIND, "Waiting.", "Done."])
    async with project.open(lambda seen: next(child if seen.task == "Touch" else lead)) as user:
        user.prompt("Go")
        card = await user.until("ask")
        await waiting(user)
        assert project.read("behind.txt") == "x"
        answer(user, card, ONCE)
        run = await user.finish()
    assert "Touched." in run.requests[-1].last and (project.root / "allowed").exists()


@pytest.mark.parametrize(("park_after", "script"), [(None, []), ("1m", ["Waiting."])])
async def test_a_card_that_waits_out_the_time_bound_is_its_cause(project, park_after, script):
    project.configure(away={"park_after": park_after})
    async with project.open([TOUCH, *script], clock=(clock := FastClock()), max_time="5m") as user:
        user.prompt("Go")
        await user.until("ask")
        await clock.advance(61)
        if park_after:
            await waiting(user)
        await clock.advance(300)
        run = await user.finish()
    assert run.result["reason"] == "time-exceeded"
    assert "card waited" in run.result["detail"] and "touch allowed" in run.result["detail"]
    assert "not run" in run.of("tool_result")[0]["text"]
    assert ["answer" in each for each in run.of("ask_closed")] == [False]


async def test_a_card_outlasts_a_kill_and_its_answer_carries_the_work_on(project):
    card = await killed_at_a_card(project, [[TOUCH, BEHIND]])
    assert [each["id"] for each in StoredSession("last", project.root).cards] == [card["id"]]
    async with project.open([TOUCH, "Done."], resume="last") as user:
        assert (await user.answer(ONCE))["id"] == card["id"]
        run = await user.finish()
    assert all("not run" in each.text for each in run.requests[0].results)
    assert (run.result["reason"], len(run.of("ask"))) == ("done", 1)
    assert (project.root / "allowed").exists()


async def test_an_answer_that_a_kill_overtakes_still_reaches_the_agent(project):
    await killed_at_a_card(project, [ASK], then=lambda user, card: answer(user, card, 1))
    run = await project.run("", ["Done."], resume="last")
    assert '"Which colour?": Blue' in run.requests[0].last


async def test_a_diff_outlasts_a_kill_but_not_its_card(project):
    project.configure(permissions={"edit": {"a.txt": "ask"}})
    project.write("a.txt", "a private line\n")
    edit = call("edit", path="a.txt", old_string="line", new_string="note")
    await killed_at_a_card(project, [edit])
    async with project.open(["Done."], resume="last") as user:
        assert "-a private line" in (await user.answer(NO))["body"]
        await user.finish()
        stored = [f for f in user.client.project.data_dir.glob("sessions/**/*") if f.is_file()]
    assert not any(b"private line" in each.read_bytes() for each in stored)


@pytest.mark.parametrize("is_answered", [False, True])
async def test_an_approval_only_waits_and_is_never_asked_twice(project, is_answered):
    project.write(
        ".oceancode/modes/gate.jsonc",
        """{"name": "Gate", "summary": "s", "flow": "script", "agents": {"a": {"role": "research"}},
        "steps": [{"run": "a"}, {"check": "approval"}]}""",
    )
    then = (lambda user, card: answer(user, card, 0)) if is_answered else None
    card = await killed_at_a_card(project, ["The spec."], mode="gate", then=then)
    project.configure(away={"park_after": "0.01s"})
    async with project.open([], resume="last") as user:
        if not is_answered:
            await user.until("row", lambda event: event["row"]["state"] == "waiting")
            await asyncio.sleep(0.05)
            answer(user, card, 0)
        run = await user.finish()
        kinds = [event["type"] for event in user.client.history(start=0)]
    assert (run.result["reason"], kinds.count("ask"), "ask_parked" in kinds) == ("done", 1, False)


async def test_a_fault_keeps_the_cards_and_a_stop_withdraws_them(project):
    await killed_at_a_card(project, [TOUCH])
    async with project.open(None, resume="last") as user:
        user.send({"type": "resume"})
        assert (await user.finish()).result["reason"] == "cannot-run"
        assert StoredSession("last", project.root).cards
        user.send({"type": "halt"})
        assert not StoredSession("last", project.root).cards


async def test_a_prompt_whose_mode_is_not_yet_settled_is_not_lost(project):
    async with project.open([]) as user:
        user.prompt("A long task\nin two lines")
        log = SessionStore(project.root).find("last") / "log.jsonl"
        as_killed = log.read_bytes()
    log.write_bytes(as_killed)
    run = await project.run("", ["Done."], resume="last")
    assert run.requests[0].task == "A long task\nin two lines"


async def test_a_no_that_has_ended_a_run_is_not_replayed(project):
    project.configure(test_command="make check")
    async with project.open([], mode="goal") as user:
        user.prompt("Go")
        await user.answer(NO)
        assert (await user.finish()).result["reason"] == "cannot-run"
    async with project.open([], resume="last") as user:
        user.send({"type": "resume"})
        assert (await user.until("ask"))["body"] == "make check"


async def test_an_answer_that_is_used_before_it_is_read_invites_no_second_run(project):
    async with project.open([TOUCH, Reply(calls=[TOUCH], delay=0.1), "Done."]) as user:
        user.prompt("Go")
        card = await user.until("ask")
        while len(user.requests) < 2:
            await asyncio.sleep(0.005)
        answer(user, card, ONCE)
        run = await user.finish()
    assert (project.root / "allowed").exists() and "has allowed" not in run.requests[2].text


async def test_the_lead_is_told_if_it_goes_on_in_another_folder(project):
    await project.run("Go", ["Done."])
    model, cwd = ScriptedModel(["Done."]), project.write("api/a.txt", "").parent
    async with Client(Launch(resume="last", cwd=cwd, plugins={"scripted": model})) as client:
        await client.submit("More")
        await Driver(client, model).finish()
    assert f"working folder is now {cwd}" in model.requests[0].last
