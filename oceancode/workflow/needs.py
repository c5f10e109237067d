"""Finds why a diagram cannot run here, before any model request."""

from __future__ import annotations

from collections.abc import Iterator

from oceancode.diagram import facts
from oceancode.diagram.tree import Diagram
from oceancode.engine.services.choices import Choices
from oceancode.engine.services.gate import Gate
from oceancode.errors import PLUGIN_FAULTS, describe_fault, unknown
from oceancode.plugin.registry import Registry
from oceancode.proof.runners import without_last_filters
from oceancode.settings.project import Project
from oceancode.text import headline
from oceancode.workspace.place import Place


class Needs:
    def __init__(
        self,
        project: Project,
        registry: Registry,
        choices: Choices,
        gate: Gate,
        interactive: bool,
        *,
        shows_card: bool,
    ) -> None:
        self._shows_card = interactive and shows_card
        self._project, self._registry, self._choices = project, registry, choices
        self._gate, self._interactive = gate, interactive

    def test_command(self, diagram: Diagram) -> str | None:
        """Return the command that is set or, if the diagram's checks want one, that is found."""
        if own := without_last_filters(self._project.settings.test_command):
            return own
        for step in facts.users_of_test_command(diagram, checks := self._registry.checks):
            try:
                if (find := checks[step.check].find_command) and (
                    found := find(self._project.root, self._project.cwd)
                ):
                    return str(found)
            except PLUGIN_FAULTS as error:
                self._registry.warn(f"the {step.check} check failed: {describe_fault(error)}")
        return None

    def unmet(
        self, diagram: Diagram, test_command: str | None = None, *, may_ask: bool = False
    ) -> list[str]:
        """Give a sentence for each need that is not met, such as `race needs a git project`.

        If it `may_ask`, a script's first card can still get the test command from the user.
        """
        needed = facts.needs(diagram, self._registry.checks)
        if not needed:
            return []
        test_command = test_command or self.test_command(diagram)
        from oceancode.workspace.local.git import is_git_project  # Most runs need nothing.

        asks = (
            may_ask and self._shows_card and diagram.flow == "script" and facts.has_writer(diagram)
        )
        known = {
            "build": ("the build agent", self._choices.agent == "build"),
            "workflows": ("workflows.enabled", self._project.settings.workflows.enabled),
            "interactive": ("an interactive session", self._interactive),
            "git": ("a git project", is_git_project(self._project.root)),
            "test_command": ("a test_command", bool(test_command or asks)),
        }
        unmet = [words for need, (words, met) in known.items() if need in needed and not met]
        unmet += [f'"{need}", which this version lacks' for need in sorted(needed - known.keys())]
        if diagram.flow == "script":
            unmet += [*self._missing_room(), *self._missing_permissions(diagram, test_command)]
        unmet += self._missing_workspaces(diagram)
        return [f"{diagram.id} needs {words}" for words in unmet]

    def commands(self, diagram: Diagram, test_command: str | None) -> list[str]:
        """List the command lines without which a script cannot get to its end."""
        commands = facts.commands(diagram, self._registry.checks, test_command)
        if (setup := self._project.settings.copies.setup) and facts.makes_copies(diagram):
            commands.append(setup)
        return commands

    def _missing_workspaces(self, diagram: Diagram) -> Iterator[str]:
        named = dict.fromkeys(filter(None, self._project.settings.copies.workspaces))
        if named and facts.makes_copies(diagram):
            known = [*self._registry.workspaces(self._project), "here"]
            for name in (name for name in named if name not in known):
                yield f"the places in copies.on: {unknown('workspace', name, known)}"

    def _missing_room(self) -> Iterator[str]:
        limits = (self._project.settings.subagent, self._project._subagent_ceiling)
        for key in ("max_at_once", "max_depth"):
            if any(getattr(each, key) == 0 for each in limits):
                yield f"sub-agents, but subagent.{key} is 0"

    def _missing_permissions(self, diagram: Diagram, test_command: str | None) -> Iterator[str]:
        top = Place(self._project.root, self._project.root)
        for command in self.commands(diagram, test_command):
            level, shown = self._gate.judge("bash", command, top).level, headline(command, 200)
            if level == "deny":
                yield f"to run `{shown}`, which a rule denies; change it under permissions.bash"
            elif not self._interactive and self._gate.needs_consent(command, top):
                yield f"permission to run `{shown}`; pass --yes, or allow it under permissions.bash"
