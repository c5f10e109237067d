"""Answers the queries about this session."""

from __future__ import annotations

from oceancode.engine.services.jobs import Jobs
from oceancode.errors import CannotRun
from oceancode.host.attendance import Attendance
from oceancode.protocol.events import LEAD
from oceancode.protocol.queries import (
    AgentSummary,
    Overview,
    Spending,
)
from oceancode.session.records import Totals
from oceancode.session.session import Session


class SessionQueries:
    def __init__(self, session: Session, jobs: Jobs, attendance: Attendance) -> None:
        self._attendance = attendance
        self._session, self._state, self._jobs = session, session.state, jobs

    async def overview(self) -> Overview:
        state = self._state
        return {
            "choices": dict(state.choices),
            "bounds": dict(state.bounds),
            "plan": list(state.plan.values()),
            "proposed_plan": state.proposed_plan,
            "queued": {q["id"]: q["text"] for q in state.mail.values() if q["sender"] == "user"},
            "parked": list(state.parked),
            "paused_until": state.pause["until"] if state.pause else None,
            "is_waiting": state.run.is_waiting and state.run.reason is None,
            "can_detach": self._attendance.has_lasting_work,
        }

    async def agents(self) -> list[AgentSummary]:
        return [
            {
                "id": agent.id,
                "parent": agent.parent,
                "name": agent.name,
                "title": agent.title,
                "state": agent.state,
                "tools": agent.tools,
                "tokens": agent.tokens,
                "cost": agent.cost,
                "start": next(iter(agent.words), 0),
            }
            for agent in self._state.agents.values()
            if agent.id != LEAD
        ]

    async def spend(self) -> dict[str, Spending]:
        return {"run": _spending(self._state.run.totals), "session": _spending(self._state.totals)}

    async def job_output(self, *, id: str) -> str:
        for job in self._jobs.visible_to(LEAD):
            if job.id == id:
                return self._session.secrets.redact(job.output())
        raise CannotRun(f"the output of {id} is no longer kept")


def _spending(totals: Totals) -> Spending:
    return {
        "steps": totals.steps,
        "cost": totals.cost,
        "tokens": totals.token_counts,
        "sources": dict(totals.spend),
    }
