"""The pager keeps what is going on just now by following the engine's events."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from oceancode import DockRow, PlanRow

_ENDED_ROWS_KEPT = 30


@dataclass
class LiveCall:
    name: str
    title: str
    started: float
    """This moves on by each wait for the user, which is not the call's own time."""
    output: str = ""
    asking: dict[str, float] = field(default_factory=dict)
    """This maps the id of each card that holds up the call to the time when it came."""

    def seconds(self, now: float) -> float:
        return max(0, min(self.asking.values(), default=now) - self.started)


@dataclass
class LiveStep:
    """A live step holds what an agent has produced that is not yet in the log."""

    thinking: str = ""
    text: str = ""
    calls: dict[str, LiveCall] = field(default_factory=dict)
    retrying: str = ""


@dataclass
class Activity:
    status: dict[str, Any] = field(default_factory=dict)
    plan: dict[str, PlanRow] = field(default_factory=dict)
    agent_names: dict[str, str] = field(default_factory=dict)
    """This maps a sub-agent's id to a name that tells it from its peers, such as `attempt 2`."""
    script_can_resume: bool = False
    rows: dict[str, DockRow] = field(default_factory=dict)
    queued: dict[str, str] = field(default_factory=dict)
    """This maps the id of each of the user's queued prompts to its text."""
    pictures: dict[str, list[Any]] = field(default_factory=dict)
    live_steps: defaultdict[str, LiveStep] = field(default_factory=lambda: defaultdict(LiveStep))
    shells: dict[str, LiveCall] = field(default_factory=dict)
    """These are the user's own commands that still run, by the ids of their jobs."""
    proposed_plan: str | None = None
    plan_offered: bool = False
    turn_started: float | None = None
    waiting: bool = False
    output_tokens: int = 0
    """This counts the output tokens of the current run."""
    progress: str = ""
    paused_until: float | None = None
    cards: set[str] = field(default_factory=set)
    """These are the ids of the session's open cards."""
    parked: set[str] = field(default_factory=set)
    """Nothing is held up by these cards: their agents have gone on, or their run has ended."""
    joined_at: int = 0
    """The pager came to the session at this offset in the log."""
    was_idle: bool = True
    """No run was under way then."""

    @property
    def running(self) -> bool:
        return bool(self.status.get("running"))

    @property
    def live_rows(self) -> list[DockRow]:
        return [row for row in self.rows.values() if not row["ended"]]

    def follow(self, event: Any) -> None:
        if handler := getattr(self, f"_on_{event['type']}", None):
            handler(event)

    def name_agent(self, agent: str, name: str, title: str) -> None:
        self.agent_names[agent] = title.partition(":")[0] if title.startswith(name) else name

    def plan_groups(self) -> list[tuple[str, list[PlanRow]]]:
        """Return each owner's name and rows, with `attempt 2` before `attempt 10`."""
        rows: dict[str, list[PlanRow]] = {}
        for row in self.plan.values():
            rows.setdefault(row.get("owner", "lead"), []).append(row)
        groups = [(self.agent_names.get(owner, owner), own) for owner, own in rows.items()]
        return sorted(groups, key=lambda group: (group[0] != "lead", len(group[0]), group[0]))

    def _on_status(self, event: Any) -> None:
        self.status = event

    def _on_run_started(self, event: Any) -> None:
        if not event["continues"]:
            self.output_tokens = 0
        # A new task clears away the rows and the plan that the last one finished.
        if event["prompt"]:
            self.rows = {row["id"]: row for row in self.live_rows}
        if event["prompt"] and not self.script_can_resume:
            own = {row["id"]: row for row in self.plan.values() if "owner" not in row}
            is_open = any(row["status"] in ("open", "active") for row in own.values())
            self.plan = own if is_open else {}

    def _on_result(self, event: Any) -> None:
        self.live_steps.clear()
        self.pictures.clear()
        self.turn_started, self.waiting, self.progress = None, False, ""
        self.paused_until = None
        self.parked |= self.cards

    def _on_ask(self, event: Any) -> None:
        self.cards.add(event["id"])
        if call := self._call(event["agent"], event.get("call")):
            call.asking[event["id"]] = max(event["t"], call.started)
        if self.was_idle and event.get("at", self.joined_at) < self.joined_at:
            self.parked.add(event["id"])

    def _on_ask_parked(self, event: Any) -> None:
        self.parked.add(event["id"])
        self._end_wait(event)

    def _on_ask_closed(self, event: Any) -> None:
        self.cards.discard(event["id"])
        self.parked.discard(event["id"])
        self._end_wait(event)

    def _end_wait(self, event: Any) -> None:
        for call in (call for step in self.live_steps.values() for call in step.calls.values()):
            if event["id"] in call.asking:
                call.started += event["t"] - call.asking.pop(event["id"])

    def _call(self, agent: str, call_id: str) -> LiveCall | None:
        return self.live_steps[agent].calls.get(call_id) if agent in self.live_steps else None

    def _on_paused(self, event: Any) -> None:
        self.paused_until = event["until"]

    def _on_unpaused(self, event: Any) -> None:
        self.paused_until = None

    def _on_turn_started(self, event: Any) -> None:
        self.turn_started, self.waiting = event["t"], False

    def _on_turn_ended(self, event: Any) -> None:
        self.live_steps.pop(event["agent"], None)
        self.turn_started, self.waiting = None, event["state"] == "waiting"

    def _on_delta(self, event: Any) -> None:
        step = self.live_steps[event["agent"]]
        step.retrying = self.progress = ""
        if event["kind"] == "thinking":
            step.thinking += event["text"]
        else:
            step.text += event["text"]
        if row := self.rows.get(event["agent"]):
            row["heard"] = event["t"]

    def _on_retrying(self, event: Any) -> None:
        # A pause has a line of its own in the transcript.
        line = "" if self.paused_until else event["line"]
        self.live_steps[event["agent"]] = LiveStep(retrying=line)

    def _on_response(self, event: Any) -> None:
        self.live_steps.pop(event["agent"], None)
        self.progress = ""

    def _on_tool_started(self, event: Any) -> None:
        call = LiveCall(event["name"], event["title"], event["t"])
        self.live_steps[event["agent"]].calls[event["id"]] = call

    def _on_tool_output(self, event: Any) -> None:
        if call := self._call(event["agent"], event["id"]) or self.shells.get(event["id"]):
            call.output = event["text"]
        if row := self.rows.get(event["agent"]):
            row["heard"] = event["t"]

    def _on_tool_result(self, event: Any) -> None:
        self.live_steps[event["agent"]].calls.pop(event["id"], None)

    def _on_agent_started(self, event: Any) -> None:
        self.name_agent(event["agent"], event["name"], event["title"])

    def _on_agent_ended(self, event: Any) -> None:
        self.live_steps.pop(event["agent"], None)

    def _on_spend(self, event: Any) -> None:
        self.output_tokens += event["tokens"]["output"]

    def _on_progress(self, event: Any) -> None:
        share = f" {100 * event['done'] // event['total']} %" if event["total"] else ""
        self.progress = event["label"] + share

    def _on_plan(self, event: Any) -> None:
        kept = {} if event.get("replace") else self.plan
        self.plan = kept | {row["id"]: row for row in event["rows"]}

    def _on_plan_proposed(self, event: Any) -> None:
        self.proposed_plan, self.plan_offered = event["path"], False

    def _on_plan_reviewed(self, event: Any) -> None:
        self.proposed_plan = None

    def _on_queued(self, event: Any) -> None:
        if event["sender"] == "user":
            self.queued[event["id"]] = event["text"]

    def _on_row(self, event: Any) -> None:
        row = self.rows[event["row"]["id"]] = event["row"].copy()
        if row["ended"]:
            self.shells.pop(row["id"], None)
        elif row["kind"] == "shell":
            self.shells.setdefault(row["id"], LiveCall("shell", row["title"], row["started"]))
        if row["ended"] and row["kind"] == "queued":
            del self.rows[row["id"]]
            self.queued.pop(row["id"], None)
        elif row["ended"]:
            self.pictures.pop(row["id"], None)
            ended = [each["id"] for each in self.rows.values() if each["ended"]]
            for old in ended[:-_ENDED_ROWS_KEPT]:
                del self.rows[old]

    def _on_workflow_picture(self, event: Any) -> None:
        self.pictures[event["id"]] = event["picture"]

    def _on_workflow_ended(self, event: Any) -> None:
        self.script_can_resume = event["resumable"]
        self.pictures.pop(event["id"], None)
