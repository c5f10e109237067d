"""Tells front ends, as rows, of all that runs beside the lead."""

from __future__ import annotations

from oceancode.clock import Clock
from oceancode.protocol.events import LEAD, WorkState
from oceancode.protocol.live import Event
from oceancode.session.session import Session
from oceancode.text import headline


class Dock:
    def __init__(self, session: Session, clock: Clock) -> None:
        self._session, self._clock = session, clock
        self._waiting_prompts: dict[str, tuple[str, float]] = {}
        session.listeners.append(self._follow)
        for mail in session.state.mail.values():
            self._follow(mail)

    def show(
        self,
        row_id: str,
        kind: str,
        title: str,
        state: WorkState,
        started: float,
        activity: str = "",
        parent: str = LEAD,
        tools: int = 0,
        tokens: int = 0,
    ) -> None:
        now = self._clock.now()
        self._session.emit(
            {
                "type": "row",
                "row": {
                    "id": row_id,
                    "kind": kind,
                    "title": title,
                    "state": state,
                    "activity": activity,
                    "tools": tools,
                    "tokens": tokens,
                    "started": started,
                    "heard": now,
                    "ended": None if state in ("waiting", "running") else now,
                    "parent": parent,
                },
            }
        )

    def agent(self, agent_id: str, activity: str = "", state: WorkState | None = None) -> None:
        """Show what a sub-agent is doing. The lead has no row."""
        if agent_id != LEAD:
            agent = self._session.state.agents[agent_id]
            self.show(
                agent.id,
                "agent",
                agent.title,
                state or agent.state,
                agent.started,
                activity,
                agent.parent,
                agent.tools,
                agent.tokens,
            )

    def _follow(self, event: Event) -> None:
        if event["type"] == "tool_started":
            self.agent(event["agent"], f"Running: {event['name']} {event['title']}")
        elif event["type"] == "retrying":
            self.agent(event["agent"], event["line"])
        elif event["type"] == "ask":
            self.agent(event["agent"], "waiting for your answer", "waiting")
        elif event["type"] == "agent_ended":
            self.agent(event["agent"])
        elif event["type"] == "queued" and event["sender"] == "user":
            title, since = self._waiting_prompts[event["id"]] = headline(event["text"]), event["t"]
            self.show(event["id"], "queued", title, "waiting", since, parent=event["agent"])
        elif event["type"] == "unqueued":
            self._end_prompt(event["id"], "stopped")
        elif event["type"] == "message":
            self._end_prompt(event.get("queued", ""), "completed")

    def _end_prompt(self, row_id: str, state: WorkState) -> None:
        if row_id in self._waiting_prompts:
            title, since = self._waiting_prompts.pop(row_id)
            self.show(row_id, "queued", title, state, since)
