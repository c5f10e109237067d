"""A sub-agent that ended long ago is kept in little room, and can still be resumed."""

import pickle

from oceancode.session.state import State
from oceancode.testing import call

COUNTER = """
from oceancode import Tool

class Count(Tool):
    async def run(self, ctx, arguments):
        for kept in (ctx.memory, ctx.cache):
            kept["count"] = kept.get("count", 0) + 1
        return f"memory {ctx.memory['count']}, cache {ctx.cache['count']}"

@hookimpl
def oceancode_tools():
    return [ToolSpec("count", Count, "Count.", {"type": "object", "properties": {}})]
"""


async def test_an_old_agent_goes_on_with_its_history_and_its_tools_memory(
    project, install, monkeypatch
):
    monkeypatch.setattr("oceancode.session.roster._RECENT", 1)
    install(COUNTER)
    project.write("a.txt", "old\n")
    project.write("b.txt", "old\n")
    reads = [call("read", path="a.txt"), call("read", path="b.txt")]
    writes = [call("write", path=name, content="new\n") for name in ("a.txt", "b.txt")]
    run = await project.run(
        "go",
        [
            *(call("agent", task="first"), [*reads, call("count")], "Read."),
            *(call("agent", task="second"), "Nothing."),
            call("bash", command="echo changed > b.txt"),
            *(call("agent", task="again", resume="a1"), [*writes, call("count")], "Written."),
            "Done.",
        ],
    )
    resumed = run.requests[-2]
    assert (resumed.task, run.result["reason"]) == ("first", "done")
    assert resumed.results[-1].text == "memory 2, cache 1"
    contents = [(project.root / name).read_text() for name in ("a.txt", "b.txt")]
    assert contents == ["new\n", "changed\n"]


def test_a_late_event_reaches_an_old_agent_and_a_checkpoint_keeps_them_all():
    state, ids = State(), [f"a{number}" for number in range(1, 100)]
    for id in ids:
        facts = {"parent": "lead", "name": "general", "title": f"task {id}", "background": False}
        state.apply({"type": "agent_started", "agent": id, "t": 1, **facts})
        state.apply({"type": "agent_ended", "agent": id, "t": 2, "state": "completed"})
    assert state.agents.is_packed("a1") and not state.agents.is_packed("a99")
    state.apply({"type": "spend", "agent": "a1", "source": "general", "tokens": {}, "cost": 3})
    saved = pickle.loads(pickle.dumps(state))
    assert saved == state
    assert [(each.title, each.state, each.cost) for each in saved.agents.values()][1:] == [
        (f"task {id}", "completed", 3 * (id == "a1")) for id in ids
    ]
