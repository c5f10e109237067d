"""Why a diagram cannot run here, found before any model request."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from oceancode.diagram import facts
from oceancode.diagram.tree import Diagram, FanOut, placed, walk
from oceancode.text import headline

if TYPE_CHECKING:
    from oceancode.engine.engine import Engine


def unmet_needs(engine: Engine, diagram: Diagram, test_command: str | None) -> list[str]:
    """Each as a sentence, such as `race needs a git project`."""
    needed = facts.needs(diagram, engine.registry.checks)
    if not needed:
        return []
    from oceancode.workspace.local.git import is_git_project  # most runs need nothing

    settings = engine.settings
    known = {
        "build": ("the build agent", engine.choices.agent == "build"),
        "workflows": ("workflows.enabled", settings.workflows.enabled),
        "interactive": ("an interactive session", engine.interactive),
        "git": ("a git project", is_git_project(engine.project.root)),
        "test_command": ("a test_command", bool(test_command)),
    }
    unmet = [words for need, (words, met) in known.items() if need in needed and not met]
    unmet += [f'"{need}", which this version lacks' for need in sorted(needed - known.keys())]
    if diagram.flow == "script":
        unmet += [*_room(engine), *_permissions(engine, diagram, test_command)]
    return [f"{diagram.id} needs {words}" for words in unmet]


def _room(engine: Engine) -> Iterator[str]:
    for key in ("max_at_once", "max_depth"):
        limits = (engine.settings.subagent, engine.project._subagent_ceiling)
        if any(getattr(each, key) == 0 for each in limits):
            yield f"sub-agents, but subagent.{key} is 0"


def needed_commands(engine: Engine, diagram: Diagram, test_command: str | None) -> list[str]:
    """The command lines without which a script cannot get to its end."""
    commands = facts.commands(diagram, engine.registry.checks, test_command)
    steps = (each.step for each in walk(placed(diagram.steps)))
    if (setup := engine.settings.copies.setup) and any(
        isinstance(step, FanOut) and step.copy for step in steps
    ):
        commands.append(setup)
    return commands


def _permissions(engine: Engine, diagram: Diagram, test_command: str | None) -> Iterator[str]:
    top = engine.gate.errand(diagram.id, engine.home).place
    for command in needed_commands(engine, diagram, test_command):
        level, shown = engine.gate.level("bash", command, top), headline(command, 200)
        if level == "deny":
            yield f"to run `{shown}`, which a rule denies; change it under permissions.bash"
        elif level == "ask" and not (engine.interactive or engine.assume_yes):
            yield f"permission to run `{shown}`; pass --yes, or allow it under permissions.bash"
