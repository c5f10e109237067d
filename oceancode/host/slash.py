"""The slash commands that plugins add."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Protocol

from oceancode.engine.services.toolbox import Toolbox
from oceancode.engine.tasks import plugin_code
from oceancode.errors import PLUGIN_FAULTS, CannotRun, describe_fault
from oceancode.plugin.registry import Registry
from oceancode.plugin.specs import CommandSpec
from oceancode.protocol.commands import Command
from oceancode.records import record
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.targets import load


@record
class CommandContext:
    """One use of a slash command. To refuse it, raise `CannotRun`."""

    name: str
    arguments: str
    """The text after the name."""
    project: Project
    send: Callable[[Command], None]
    say: Callable[[str], None]
    """This shows a line to the user."""


class SlashCommand(Protocol):
    """The class that a `CommandSpec` names. It is made with no arguments, anew for each use."""

    @abstractmethod
    async def run(self, ctx: CommandContext) -> None:
        """Do what the user asked, most often by sending a command."""


class SlashCommands:
    def __init__(
        self, session: Session, project: Project, registry: Registry, toolbox: Toolbox
    ) -> None:
        self._session, self._project, self._registry = session, project, registry
        self._toolbox = toolbox
        self._specs: Mapping[str, CommandSpec] | None = None

    @property
    def specs(self) -> Mapping[str, CommandSpec]:
        if self._specs is None:
            self._specs = self._registry.commands(self._project)
        return self._specs

    def reload(self) -> None:
        self._specs = None

    async def run(self, text: str, send: Callable[[Command], None]) -> bool:
        """Run the slash command that `text` begins with. Return False if it begins with none."""
        typed = re.fullmatch(r"/([\w:.-]+)(?:\s+(.*))?", text.strip(), re.S)
        if not (typed and (spec := self.specs.get(typed[1].lower()))):
            return False
        ctx = CommandContext(spec.name, typed[2] or "", self._project, send, self._session.notify)
        try:
            command: SlashCommand = load(spec.target)()
            with plugin_code():
                await command.run(ctx)
        except CannotRun:
            raise
        except PLUGIN_FAULTS as error:
            raise CannotRun(f"/{spec.name} failed: {describe_fault(error)}") from error
        return True
