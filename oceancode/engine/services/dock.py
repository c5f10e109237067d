"""Tells front ends, as rows, of all that runs beside the lead."""

from __future__ import annotations

from oceancode.clock import Clock
from oceancode.protocol.events import LEAD, WorkState
from oceancode.protocol.live import DockRow, Event
from oceancode.session.session import Session
from oceancode.text import headline

_ASKS = "waiting for your answer"


class Dock:
    def __init__(self, session: Session, clock: Clock) -> None:
        self._session, self._clock = session, clock
        self._waiting_prompts: dict[str, tuple[str, float]] = {}
        self._doing: dict[str, tuple[str, WorkState | None]] = {}
        """What each sub-agent's row says while no card holds it up."""
        self._held_up: dict[str, str] = {}
        """For each card that is waited for, the id of its agent."""
        self._asking_workflows: dict[str, DockRow] = {}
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
        row: DockRow = {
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
        }
        self._asking_workflows.pop(row_id, None)
        if kind == "workflow" and activity.endswith(_ASKS):
            self._asking_workflows[row_id] = row
        self._session.emit({"type": "row", "row": row})

    def agent(self, agent_id: str, activity: str = "", state: WorkState | None = None) -> None:
        """Show what a sub-agent is doing. The lead has no row."""
        if agent_id != LEAD:
            agent = self._session.state.agents[agent_id]
            self._doing[agent_id] = activity, state
            if agent.state != "running":
                del self._doing[agent_id]
            elif agent_id in self._held_up.values():
                activity, state = _ASKS, "waiting"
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
            self._held_up[event["id"]] = event["agent"]
            self._show_again(event["agent"])
        elif event["type"] == "ask_closed" or event["type"] == "ask_parked":
            self._show_again(self._held_up.pop(event["id"], LEAD))
            self._release_workflows()
        elif event["type"] == "agent_ended":
            self.agent(event["agent"])
        elif event["type"] == "queued" and event["sender"] == "user":
            title, since = self._waiting_prompts[event["id"]] = headline(event["text"]), event["t"]
            self.show(event["id"], "queued", title, "waiting", since, parent=event["agent"])
        elif event["type"] == "unqueued":
            self._end_prompt(event["id"], "stopped")
        elif event["type"] == "message":
            self._end_prompt(event.get("queued", ""), "completed")

    def _show_again(self, agent_id: str) -> None:
        if agent_id in self._doing:
            self.agent(agent_id, *self._doing[agent_id])

    def _release_workflows(self) -> None:
        """A workflow's cards are in the lead's name. Its next step may be some seconds away."""
        for row in () if LEAD in self._held_up.values() else [*self._asking_workflows.values()]:
            words, since = row["activity"].removesuffix(_ASKS) + "Going on", row["started"]
            self.show(row["id"], "workflow", row["title"], "running", since, words, row["parent"])

    def _end_prompt(self, row_id: str, state: WorkState) -> None:
        if row_id in self._waiting_prompts:
            title, since = self._waiting_prompts.pop(row_id)
            self.show(row_id, "queued", title, state, since)
