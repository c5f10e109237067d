"""A kill between two records that follow within microseconds is too rare to meet by chance.

So the log of a finished session is cut after each record in turn, and the session is resumed.
"""

import json
import shutil
from collections import Counter

from oceancode.engine.agent.calls import INTERRUPTED
from oceancode.session.store import SessionStore
from oceancode.testing import call

from .actors import CALL_ID, Actors, ask
from .campaign import LONG

LOOK = [[call("read", path="a.txt")]]
HAND_OVERS = {"message", "queued", "unqueued", "run_started", "agent_ended", "workflow_ended"}
"""The short campaign cuts only after these, and after the last record but one."""


async def resumed_after_each_record(project, script):
    """The last record that was kept, and all the events of the session once it has finished."""
    folder = SessionStore(project.root).latest()
    lines = (folder / "log.jsonl").read_bytes().splitlines(keepends=True)
    begun = next(n for n, line in enumerate(lines) if b'"type":"message"' in line)
    for kept in range(begun + 1, len(lines)):
        last = json.loads(lines[kept - 1])
        hands_over = last["type"] in HAND_OVERS and last.get("sender") != "parent"
        if not (LONG or hands_over or kept == len(lines) - 1):
            continue
        shutil.rmtree(folder)
        folder.mkdir()
        (folder / "log.jsonl").write_bytes(b"".join(lines[:kept]))
        async with project.open(script, resume=folder.name, yes=True) as user:
            if not user.client.running:
                user.send({"type": "resume"})
            while (await user.finish()).result["reason"] == "done" and user.client.running:
                pass
        yield last, [json.loads(line) for line in (folder / "log.jsonl").read_bytes().splitlines()]


def faults_of(events, parts):
    known = (e for e in events if e["type"] == "tool_result" and INTERRUPTED not in e["text"])
    places = (CALL_ID.fullmatch(each["id"]) for each in known)
    played = Counter(each["part"] for each in places if each and each["part"] in parts)
    faults = [f"{part} was played {played[part]} times" for part in parts if played[part] != 1]
    return faults + ([] if events[-1]["reason"] == "done" else [events[-1]["detail"]])


async def test_no_sub_agents_work_is_lost_or_done_twice(project):
    project.write("a.txt", "a\n")
    helpers = {"aside": LOOK, "one": LOOK, "two": LOOK}
    first = [ask("aside", "explore", background=True), ask("one", "explore"), ask("two", "explore")]
    script = Actors({"lead": [first], **helpers})
    await project.run("Do part lead", script)
    faults = []
    async for last, events in resumed_after_each_record(project, script):
        heard = str(
            [each["text"] for each in events if each.get("agent") == "lead" and "text" in each]
        )
        unheard = [
            f"no report of {part}" for part in helpers if f"Finished part {part}" not in heard
        ]
        faults += [(last["type"], each) for each in faults_of(events, helpers) + unheard]
    assert not faults


async def test_a_tools_workflow_is_not_run_twice(project):
    project.write("a.txt", "a\n")
    steps = [{"run": "scout", "prompt": "Do part one"}]
    workflow = call("workflow", task="Look", agents={"scout": {}}, steps=steps)
    script = Actors({"lead": [[workflow]], "one": LOOK})
    await project.run("Do part lead", script)
    faults = []
    async for last, events in resumed_after_each_record(project, script):
        faults += [(last["type"], each) for each in faults_of(events, ["one"])]
    assert not faults


async def test_a_goal_ends_with_its_proof(project):
    def script(seen):
        if "verdict" in seen.tools:
            return call("verdict", passed=True)
        return "Reached." if "Reach the goal in full" in seen.system else "The lead spoke."

    await project.run("Reach it", script, mode="goal")
    faults = []
    async for last, events in resumed_after_each_record(project, script):
        if "sceptics passed" not in events[-1]["text"] or events[-1]["reason"] != "done":
            faults.append((last["type"], events[-1]["text"]))
    assert not faults


async def test_a_queued_prompt_is_never_lost(project):
    async with project.open(lambda _: "Done.") as user:
        user.prompt("First")
        user.send({"type": "prompt", "text": "Second", "mode": "solo"})
        await user.finish()
        await user.finish()
    faults = []
    async for last, events in resumed_after_each_record(project, lambda _: "Done."):
        said = [e["text"] for e in events if e["type"] == "message" and e["sender"] == "user"]
        if said != ["First", "Second"]:
            faults.append((last["type"], said))
    assert not faults


async def test_a_queued_prompt_that_cannot_run_is_not_tried_for_ever(project):
    async with project.open(lambda _: "Done.") as user:
        user.prompt("First")
        user.send({"type": "prompt", "text": "Second", "mode": "race"})
        reasons = [(await user.finish()).result["reason"] for _ in range(2)]
        user.prompt("Third")
        await user.finish()
        assert (reasons, user.client.running) == (["done", "cannot-run"], False)
