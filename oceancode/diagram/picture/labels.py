"""Decides the text and style of each part of a picture, but not where the part goes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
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
from oceancode.records import record

# Red is kept for failure, so nothing here is red.
QUIET = "dim"
USER = "green"
LIVE = "bold sky_blue1"
WRITES = "yellow"
DECIDES = "magenta"
REPEATS = "cyan"


@record
class Label:
    title: Line
    details: list[str] = field(default_factory=list)
    """The agent's role, then its effort and model."""
    frame: Pen | None = None
    notes: list[str] = field(default_factory=list)


YOU = Label([("you", f"bold {USER}")], frame=Pen(ROUND, USER))
PICKERS = Label([("◇ ", DECIDES), ("pickers", "bold")], ["each prompt"])
PICKED = Label([("the best fit", "bold")], ["a mode"], Pen(SQUARE, ""))


class Labels:
    def __init__(
        self, diagram: Diagram, checks: Checks, live: Collection[str], passes: Mapping[str, int]
    ) -> None:
        self.diagram = diagram
        self._checks = checks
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
        details = _details(agent, models)[name == agent.role :]
        return Label(title, details, Pen(HEAVY, LIVE) if lit else Pen(SQUARE, ""))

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
            details = _details(agent, models)[step.check == agent.role :]
            details = details if named else [step.agent, *details]
            frame = Pen(HEAVY if lit else SQUARE, colour)
            return Label([*title, *_pencil(agent)], details, frame)
        if by_user:
            return Label(title, ["you"], Pen(HEAVY if lit else ROUND, colour))
        note = step.options.get("command") or ("if any" if step.options.get("optional") else "")
        return Label(title, [note] if note else [])

    def loop(self, step: Loop, position: str) -> Line:
        number = self._passes.get(position)
        return [(f"↺ ≤{step.max}", REPEATS), *([(f" pass {number}", LIVE)] if number else [])]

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

    def _drawn_at(self, position: str) -> str:
        """Return the position at which a step is drawn. A `times` draws only its first branch."""
        parts = position.split(".")
        for n in range(1, len(parts)):
            if ".".join(parts[:n]) in self._repeated:
                parts[n] = "0"
        return ".".join(parts)


def _pencil(agent: DiagramAgent) -> Line:
    return [(" ✎", WRITES)] if agent.write else []


def _details(agent: DiagramAgent, models: Sequence[str]) -> list[str]:
    shown = dict.fromkeys(models or [agent.model or ""])
    return [each for each in (agent.role, agent.effort, *shown) if each]
