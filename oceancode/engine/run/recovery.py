"""Closes the work that a killed or quitting engine left open in the log. Nothing is run again."""

from __future__ import annotations

from collections.abc import Callable

from oceancode.engine.agent.calls import INTERRUPTED
from oceancode.engine.run.left_cards import park_what_was_open
from oceancode.engine.run.results import result
from oceancode.engine.services.mail import Mail
from oceancode.errors import Stop
from oceancode.protocol.events import LEAD, QUIT
from oceancode.session.context import failed_call
from oceancode.session.records import AgentState
from oceancode.session.session import Session

_WORKFLOW_LOST = (
    f"[Your workflow stopped when {QUIT}. Call `workflow` again with the same arguments, and it "
    "goes on after its last finished step.]"
)


def recover(session: Session, mail: Mail, is_serial: Callable[[str], bool]) -> bool:
    """Return True if a sub-agent or a workflow was lost, which is work to be carried on."""
    state = session.state
    last_heard = next((event["t"] for event in session.log.backward()), 0)
    for spent in state.unsettled():  # Nobody will learn what these requests really cost.
        session.record(spent)
    park_what_was_open(session, mail, is_serial)
    lost = [each for each in state.agents.values() if each.id != LEAD and each.state == "running"]
    for ended in list(state.undelivered.values()):  # A resume only reads the outcome again.
        session.record(
            {
                "type": "workflow_started",
                "id": ended.id,
                "task": ended.task,
                "mode": ended.mode,
                "data": {},
            }
        )
    killed = [each for each in state.workflows.values() if each.stopped is None]
    in_workflows = {note.get("agent") for each in killed for note in each.notes.values()}
    for agent in state.agents.values():
        for child in _unreported(session, agent) if agent.unanswered else ():
            if child.id not in in_workflows:
                mail.send(
                    agent.id, "report", _last_words(session, child), quiet=True, keep="report"
                )
        for call_id, name in list(agent.unanswered.items()):
            session.record(failed_call(agent.id, call_id, name, INTERRUPTED))
    for job in list(state.jobs.values()):
        text = f'{job["kind"]} {job["id"]} "{job["title"]}" ended when {QUIT}.'
        mail.send(job["agent"], "report", text, quiet=True)
        session.record({"type": "job_ended", "id": job["id"], "state": "stopped"})
    for agent in lost:
        if agent.id not in in_workflows:  # A workflow resumes its own agents.
            text = f'[agent {agent.id} "{agent.title}" was lost when {QUIT}; resume it to go on]'
            mail.send(agent.parent, "report", text, quiet=True)
        session.record({"type": "agent_ended", "agent": agent.id, "state": "stopped"})
    for workflow in killed:
        if not workflow.mode:
            mail.send(workflow.data["caller"], "report", _WORKFLOW_LOST, quiet=True)
        session.record(
            {
                "type": "workflow_ended",
                "id": workflow.id,
                "reason": "interrupted",
                "resumable": True,
            }
        )
    if state.run.reason is None:
        session.record(result(session, Stop("interrupted", QUIT), now=last_heard))
    return bool(lost or killed)


def _unreported(session: Session, parent: AgentState) -> list[AgentState]:
    """List the agents that ended in their parent's last step, but whose report was not stored."""
    results, began = "", 0.0
    for event in (each for at in reversed(parent.entries) for each in session.log.read([at])):
        if event["type"] == "response":
            began = event["t"]
            break
        results += str(event.get("text"))
    children = (each for each in session.state.agents.values() if each.parent == parent.id)
    return [
        each
        for each in children
        if (each.state, each.background) == ("completed", False)
        and each.started >= began
        and f"[agent {each.id} " not in results
    ]


def _last_words(session: Session, agent: AgentState) -> str:
    answers = (e for e in session.log.read(agent.entries[-1:]) if e["type"] == "response")
    texts = [part["text"] for each in answers for part in each["parts"] if part["kind"] == "text"]
    return "\n".join([f"[agent {agent.id} ended just before {QUIT}]", *texts])
