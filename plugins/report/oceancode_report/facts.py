"""Gathers the facts of a session's report from its stored events."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from oceancode import ChangeSummary, Event, StoredSession

_LEAD = "lead"
EventData = Mapping[str, Any]


@dataclass
class Spend:
    requests: int = 0
    tokens: Counter[str] = field(default_factory=Counter)
    known_cost: float = 0
    unpriced: bool = False
    """Whether any of the requests went to a model whose price is unknown."""

    @property
    def cost(self) -> float | None:
        return None if self.unpriced else round(self.known_cost, 8)

    def add(self, spent: EventData) -> None:
        self.tokens.update(spent["tokens"])
        self.known_cost += spent["cost"] or 0
        self.unpriced |= spent["cost"] is None
        self.requests += 1


@dataclass
class Run:
    prompt: str
    mode: str
    """The run's badge if it has one, and otherwise the id of its mode."""
    started: float
    ended: float
    steps: int = 0
    spend: Spend = field(default_factory=Spend)
    last_words: str = ""
    """The last text that the lead wrote in this run."""
    result: Any = None
    """The `result` event, or None if the run has none."""


@dataclass
class CheckHistory:
    last: EventData
    run: Run
    """The run in which the check last ran."""
    outcomes: list[bool]


@dataclass
class SubAgent:
    id: str
    name: str
    title: str
    state: str = "running"
    spend: Spend = field(default_factory=Spend)


@dataclass
class Facts:
    session: StoredSession
    changes: dict[str, ChangeSummary | None]
    runs: list[Run] = field(default_factory=list)
    checks: dict[str, CheckHistory] = field(default_factory=dict)
    warnings: Counter[str] = field(default_factory=Counter)
    sub_agents: dict[str, SubAgent] = field(default_factory=dict)
    spend: dict[tuple[str, str], Spend] = field(default_factory=dict)
    """What was spent, by source and model."""
    total: Spend = field(default_factory=Spend)
    parked: set[str] = field(default_factory=set)
    """The ids of the cards whose agents went on without the answer."""

    def add(self, event: Event) -> None:
        match event["type"]:
            case "ask_parked":
                self.parked.add(event["id"])
            case "warning":
                self.warnings[event["text"]] += 1
            case "spend":
                self._add_spend(event)
            case "agent_started":
                name, title = event["name"], event["title"]
                agent = self.sub_agents.setdefault(event["agent"], SubAgent(event["agent"], "", ""))
                agent.name, agent.title, agent.state = name, title, "running"
            case "agent_ended":
                self.sub_agents[event["agent"]].state = event["state"]
            case "run_started" if event["continues"] and self.runs:
                self.runs[-1].result = None
            case "run_started":
                self.runs.append(Run(event["prompt"], event["mode"], event["t"], event["t"]))
            case _ if self.runs:
                self._add_to_run(self.runs[-1], event)

    def _add_spend(self, spent: EventData) -> None:
        self.spend.setdefault((spent["source"], spent["model"]), Spend()).add(spent)
        self.total.add(spent)
        if self.runs:
            self.runs[-1].spend.add(spent)
        if agent := self.sub_agents.get(spent["agent"]):
            agent.spend.add(spent)

    def _add_to_run(self, run: Run, event: Event) -> None:
        match event["type"]:
            case "routed":
                run.mode = event["badge"] or event["mode"]
            case "response":
                run.steps += bool(event["model"])  # A workflow's answer has no model.
                if event["agent"] == _LEAD:
                    said = "".join(p["text"] for p in event["parts"] if p["kind"] == "text")
                    run.last_words = said.strip() or run.last_words
            case "check":
                name = event["name"]
                if "attempt" in event:
                    name += f", attempt {event['attempt']}"
                elif "branch" in event:
                    name += f", branch {event['branch']}"
                earlier = self.checks.get(name)
                outcomes = [*(earlier.outcomes if earlier else ()), event["passed"]]
                self.checks[name] = CheckHistory(event, run, outcomes)
            case "result":
                run.result, run.ended = event, event["t"]
        if event["type"] in ("response", "tool_result", "check") and not run.result:
            run.ended = event["t"]


async def read_facts(session: StoredSession) -> Facts:
    facts = Facts(session, await session.changes())
    for event in session.events():
        with suppress(LookupError, TypeError, AttributeError):  # A damaged event is skipped.
            facts.add(event)
    return facts
