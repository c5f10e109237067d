"""Damaged messages to and from a workspace elsewhere, which here is a process on this machine."""

import asyncio
import json
import sys
from types import SimpleNamespace

import pytest

from oceancode import WorkspaceSpec, hookimpl
from oceancode.testing import call
from oceancode.workspace.remote import connection
from oceancode.workspace.remote.line import Line

from .campaign import LONG
from .damage import PIECES, Cases, assert_plain_words, damaged_value

pytestmark = [
    pytest.mark.timeout(3600 if LONG else 120),
    pytest.mark.skipif(sys.platform != "linux", reason="the far side needs Linux"),
]
MODE = {
    "flow": "script",
    "agents": {"one": {"prompt": "Work.", "write": True}},
    "steps": [{"times": 1, "copy": True, "steps": [{"run": "one"}]}],
}
CALLS = [
    call("bash", command="test -f a.txt && echo made | tee made.txt; test -f a.txt && mkdir dist"),
    call("read", path="dist"),
    call("read", path="dist/none.txt"),
]


class NextDoor:
    @hookimpl
    def oceancode_workspaces(self):
        return [WorkspaceSpec("pod", lambda _, __, words: [sys.executable, "-P", *words[-2:]])]


def damaged(chance, message):
    """A message for someone else cannot be told from one that is late, so its numbers stay."""
    changed = damaged_value(chance, message)
    for before, after in ((message, changed), (message.get("with"), changed.get("with"))):
        for key in ("id", "number"):
            if isinstance(after, dict) and key in (before or ()):
                after[key] = before[key]
    return changed


@pytest.mark.parametrize("direction", ["to", "from"] if LONG else ["from"])
async def test_a_damaged_message_costs_its_workspace_at_most(
    project, reachable, monkeypatch, assert_no_stray_fault, direction
):
    project.write("a.txt", "a\n")
    project.write(".gitignore", "dist\n")
    project.write(".oceancode/modes/mine.jsonc", json.dumps(MODE))
    project.commit()
    project.configure(copies={"on": ["pod"]})
    send, take, plan = Line._send, Line._take, SimpleNamespace(chance=None, left=0, hit=None)

    def is_due(message):
        # The far side believes the name of its folder, and here it would make that for real.
        plan.left -= bool(message.keys() - {"data"}) and message.get("do") != "open"
        if plan.left == 0 and not plan.hit:
            plan.hit = message
            return True
        return False

    def sending(line, message, data=None):
        if is_due(message):
            if plan.chance.random() < 0.2:
                line._writer.write(plan.chance.choice(PIECES))
            else:
                message = damaged(plan.chance, message)
        send(line, message, data)

    def taking(line, message, data):
        if is_due(message):
            if plan.chance.random() < 0.15:
                line._reader.feed_data(plan.chance.choice(PIECES))
            elif data and plan.chance.random() < 0.7:
                data = data[: plan.chance.randrange(len(data))]
            else:
                message = damaged(plan.chance, message)
        take(line, message, data)

    def script(seen):
        done = sum(len(each.results) for each in seen.messages)
        return CALLS[done] if done < len(CALLS) else "Done."

    monkeypatch.setattr(Line, *(("_send", sending) if direction == "to" else ("_take", taking)))
    monkeypatch.setattr(connection, "BEAT_SECONDS", 1)
    for case in Cases(f"{direction} a workspace", 1, 50):
        with case as chance:
            plan.chance, plan.left, plan.hit = chance, chance.randint(1, 14), None
            work = project.run("Go", script, mode="mine", yes=True, plugins={"pod": NextDoor()})
            run = await asyncio.wait_for(work, 60)
            assert plan.hit, "nothing was damaged"
            told = [each.text for seen in run.requests for each in seen.results]
            assert run.result["reason"] == "done" or "workspace pod" in str(run.result), run.result
            for text in filter(None, (run.result["detail"], *run.result["warnings"], *told)):
                assert_plain_words(text)
                assert "\x1b" not in text, text
            assert project.git("status", "--short") in ("", "?? made.txt\n")
            assert_no_stray_fault()
        project.git("clean", "-qfd")
        project.git("checkout", "-q", ".")
