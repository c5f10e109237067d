"""Runs a plugin's own command in the sandbox, for when it may run code that an agent wrote."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from oceancode.errors import ToolError

if TYPE_CHECKING:
    from oceancode.engine.services.command_access import CommandAccess
    from oceancode.engine.services.rules import Rules
    from oceancode.workspace.backend import Process
    from oceancode.workspace.local.processes import Processes
    from oceancode.workspace.place import Place


class PluginSandbox:
    def __init__(
        self, processes: Processes, commands: CommandAccess, rules: Rules, home: Place
    ) -> None:
        self._processes, self._commands, self._rules, self._home = processes, commands, rules, home

    def works(self) -> bool:
        return not self._commands.obstacle(self._home)

    async def spawn(self, command: str, place: Place | None) -> Process:
        """A copy elsewhere has a folder on this machine too, and that is where this runs."""
        place = replace(place or self._home, elsewhere=None)
        rights = self._commands.rights(place, sandboxed=True, read_only=False)
        return await self._processes.spawn_with(command, place, rights, _Unasked(self._rules))


class _Unasked:
    """The network of a command for which no card can be shown: the rules, and the registries."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules

    def allows(self, url: str, *, tunnel: bool = True) -> bool:
        from oceancode.workspace.sandbox.registries import registries

        granted = self._rules.permissions_with([("fetch", registries())])
        return granted.judge_connection(url, tunnel=tunnel).level == "allow"

    async def permit(self, url: str, *, tunnel: bool) -> None:
        if not self.allows(url, tunnel=tunnel):
            raise ToolError(f"No `fetch` rule allows {urlsplit(url).netloc}.")

    def for_daemons(self) -> _Unasked:
        return self
