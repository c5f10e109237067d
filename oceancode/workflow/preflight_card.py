"""Words the card that a script mode shows before its first request."""

from __future__ import annotations

from collections.abc import Sequence

from oceancode.diagram import facts
from oceancode.diagram.tree import Diagram, placed
from oceancode.engine.services.gate import Gate
from oceancode.engine.services.models import Models
from oceancode.engine.services.profiles import Profile
from oceancode.settings.project import Project
from oceancode.text import count, headline
from oceancode.workflow.compiling import team
from oceancode.workflow.trial import Trial

Rows = dict[str, list[str]]
"""The card's lines, by their headings."""

_ASKS = {
    "sandbox": "a host that no rule allows, a command outside the sandbox, a guarded file",
    "ask": "each command that may write, a host that no rule allows, a guarded file",
    "yes": "",
}
_COPY_HINT = "If a copy lacks something that the tests need, set copies.include or copies.setup."


class PreflightCard:
    def __init__(self, project: Project, models: Models, gate: Gate, checks: facts.Checks) -> None:
        self._project, self._models, self._gate, self._checks = project, models, gate, checks

    def rows(self, diagram: Diagram, test_command: str | None, race: Sequence[str]) -> Rows:
        """Return all that the user agrees to, which leaves out how the tests fare just now."""
        commands = facts.commands(diagram, self._checks, test_command)
        wants_tests = facts.users_of_test_command(diagram, self._checks)
        places = self._project.settings.copies.on if facts.makes_copies(diagram) else []
        return {
            "Tests": [test_command or "none: nothing will be tested"] if wants_tests else [],
            "Runs": [each for each in commands if not (wants_tests and each == test_command)],
            **({"Copies": [f"on {', '.join(places)}"]} if places else {}),
            "Bounds": [self._bounds()],
            "Models": self._cast(diagram, race),
            "Will ask": self._asks(diagram),
        }

    def _bounds(self) -> str:
        bounds = self._project.settings.bounds
        words = [
            "no cap on money" if bounds.max_cost is None else f"${bounds.max_cost:g}",
            bounds.max_time or "no time limit",
            bounds.max_steps and count(bounds.max_steps, "step"),
        ]
        return " · ".join(each for each in words if each)

    def _cast(self, diagram: Diagram, chosen: Sequence[str]) -> list[str]:
        racers, models = [], list(chosen)
        if race := facts.race_in(diagram):
            racers, models = facts.agents_in(placed(race.steps)), models or race.models
            models = [models[n % len(models)] for n in range(race.times)] if models else []
        by_model: dict[str, list[str]] = {}
        for name, profile in team(diagram).items():
            if name in diagram.agents:
                own = [Profile(name, profile.role, model=each) for each in models if name in racers]
                shown = ", ".join(map(self._models.name_for, own or [profile]))
                by_model.setdefault(shown, []).append(name)
        return [f"{', '.join(names)}: {shown}" for shown, names in by_model.items()]

    def _asks(self, diagram: Diagram) -> list[str]:
        steps = facts.checks_in(diagram)
        own = dict.fromkeys(s.check for s in steps if self._checks[s.check].decided_by == "user")
        access, obstacle = self._gate.commands.shown()
        lines = [
            f"for your {' and your '.join(own)}" if own else "",
            _ASKS[access] and f"about {_ASKS[access]}",
            obstacle and f"(no sandbox: {obstacle})",
        ]
        return list(filter(None, lines)) or ["nothing"]


def body(rows: Rows, trial: Trial | None, *, was_found: bool, in_a_copy: bool) -> str:
    tests = [f"{line}  (found in the project)" if was_found else line for line in rows["Tests"]]
    output = trial.last_lines if trial else []
    tests += [f"It {trial.outcome}."] if trial else []
    tests += [_COPY_HINT] if in_a_copy and output else []
    # The output comes last, or it would hide the terms in a small window.
    return "\n".join(
        f"{'' if number else heading:<10}{headline(line, 300) if heading == 'Runs' else line}"
        for heading, lines in (rows | {"Tests": tests, "Output": output}).items()
        for number, line in enumerate(lines)
    )
