"""Decides the text and style of each part of a picture, but not where the part goes."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import field

from oceancode.diagram.facts import Checks, agents_started
from oceancode.diagram.picture.canvas import DASHED, HEAVY, ROUND, SQUARE, Line, Pen
from oceancode.diagram.tree import (
    CheckStep,
    Diagram,
    DiagramAgent,
    FanOut,
    Loop,
    Times,
    placed,
    walk,
)
from oceancode.model.list_prices import without_date
from oceancode.records import record

# Red is kept for failure, so nothing here is red.
QUIET = "dim"
USER = "green"
LIVE = "bold sky_blue1"
WRITES = "yellow"
DECIDES = "magenta"
REPEATS = "cyan"

_SHORT_ENOUGH = 12
_BRAND = re.compile(r"^[a-z]+-(?=[a-z]+-\d)")
"""The first word of a model's name, if a name of its own and a version follow it."""

RunsOn = Callable[[DiagramAgent, str | None], tuple[str | None, str | None]]
"""Names an agent's model and effort, given the model of its branch if that has one."""


def as_written(agent: DiagramAgent, branch_model: str | None) -> tuple[str | None, str | None]:
    return branch_model or agent.model, agent.effort


@record
class Label:
    title: Line
    details: list[str] = field(default_factory=list)
    """The agent's role, then its effort."""
    frame: Pen | None = None
    notes: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)


YOU = Label([("you", f"bold {USER}")], frame=Pen(ROUND, USER))
PICKERS = Label([("◇ ", DECIDES), ("pickers", "bold")], ["each prompt"])
PICKED = Label([("the best fit", "bold")], ["a mode"], Pen(SQUARE, ""))


class Labels:
    def __init__(
        self,
        diagram: Diagram,
        checks: Checks,
        live: Collection[str],
        passes: Mapping[str, int],
        runs_on: RunsOn,
    ) -> None:
        self.diagram = diagram
        self._checks, self._runs_on = checks, runs_on
        steps = walk(placed(diagram.steps))
        self._repeated = {position for step, position, _ in steps if isinstance(step, Times)}
        self._live = {self._drawn_at(position) for position in live}
        latest_last = sorted(passes.items(), key=lambda item: item[1])
        self._passes = {self._drawn_at(position): number for position, number in latest_last}

    def agent(
        self,
        name: str,
        agent: DiagramAgent,
        position: str | None = None,
        models: Sequence[str] = (),
    ) -> Label:
        """Label an agent.

        `position` is its step's, if it has one, and `models` are its fan-out's.
        """
        lit = (position or name) in self._live
        title = [(name, LIVE if lit else "bold"), *_pencil(agent)]
        details, shown = self._details(agent, models)
        frame = Pen(HEAVY, LIVE) if lit else Pen(SQUARE, "")
        return Label(title, details[name == agent.role :], frame, models=shown)

    def check(self, step: CheckStep, position: str, models: Sequence[str] = ()) -> Label:
        lit = position in self._live
        by_user = self._checks[step.check].decided_by == "user"
        colour = LIVE if lit else USER if by_user else DECIDES
        title = [("◆ " if lit else "◇ ", colour), (step.check, LIVE if lit else "bold")]
        if (count := agents_started(step, self._checks)) > 1:
            title.append((f" ×{count}", REPEATS))
        if step.agent is not None:
            agent = self.diagram.agents[step.agent]
            named = step.check.startswith(step.agent) or step.agent == agent.role
            details, shown = self._details(agent, models)
            details = details[step.check == agent.role :]
            details = details if named else [step.agent, *details]
            frame = Pen(HEAVY if lit else SQUARE, colour)
            return Label([*title, *_pencil(agent)], details, frame, models=shown)
        if by_user:
            return Label(title, ["you"], Pen(HEAVY if lit else ROUND, colour))
        note = step.options.get("command") or ("if any" if step.options.get("optional") else "")
        return Label(title, [note] if note else [])

    def loop(self, step: Loop, position: str) -> Line:
        if number := self._passes.get(position):
            return [("↺ ", REPEATS), (f"pass {number} of {step.max}", LIVE)]
        return [(f"↺ ≤{step.max} passes" if step.max > 1 else "↺ 1 pass", REPEATS)]

    def fan_out(self, step: FanOut) -> Line:
        copies = [(" a copy each", QUIET)] if step.copy else []
        return [(f"×{len(step.branches)}", REPEATS), *copies]

    def named_helpers(self, agent: DiagramAgent) -> list[str]:
        return [] if agent.asks == "*" else self.diagram.asked_by(agent)

    def helper(self, name: str) -> Label:
        """Label an agent that another one starts. The starting agent decides how many there are."""
        agent, most = self.diagram.agents[name], self.diagram.limits.at_once
        label = self.agent(name, agent)
        if most and most > 1 and not agent.resume and not agent.write:
            label.title.append((f" ×1–{most}", REPEATS))
        if agent.resume:
            label.notes.append("keeps context")
        if agent.attach:
            label.notes.append(f"returns {', '.join(agent.attach)}")
        return label

    def open_helpers(self, agent: DiagramAgent, *, workflows: bool = True) -> list[Label]:
        """Label the sub-agents and workflows that `agent` may start beyond those listed."""
        names = ["any sub-agent"] if agent.asks == "*" else []
        if agent.workflows and workflows:
            names.append("any workflow")
        return [Label([(f"{name:13}", "")], frame=Pen(DASHED, QUIET)) for name in names]

    def _details(self, agent: DiagramAgent, models: Sequence[str]) -> tuple[list[str], list[str]]:
        """Return the agent's role and effort, and its models."""
        found = list(dict.fromkeys(self._runs_on(agent, each) for each in models or [""]))
        names = _short([model for model, _ in found if model])
        efforts = [effort or "" for _, effort in found]
        if len(set(efforts)) > 1:  # Models take different levels, so each is shown with its own.
            return [agent.role], [f"{n} {e}".strip() for n, e in zip(names, efforts, strict=False)]
        return list(filter(None, [agent.role, efforts[0]])), names

    def _drawn_at(self, position: str) -> str:
        """Return the position at which a step is drawn. A `times` draws only its first branch."""
        parts = position.split(".")
        for n in range(1, len(parts)):
            if ".".join(parts[:n]) in self._repeated:
                parts[n] = "0"
        return ".".join(parts)


def _pencil(agent: DiagramAgent) -> Line:
    return [(" ✎", WRITES)] if agent.write else []


def _short(models: Sequence[str]) -> list[str]:
    """Leave out providers, dates and brands, unless only they tell two models apart."""
    short = [without_date(each.rpartition("/")[2]) or each for each in models]
    short = [_BRAND.sub("", each) if len(each) > _SHORT_ENOUGH else each for each in short]
    return short if len(set(short)) == len(models) else list(models)
