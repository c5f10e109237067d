"""Connects to all the servers at once, and leaves out any that fails."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Collection
from importlib import import_module
from typing import TYPE_CHECKING

from oceancode import SessionContext, ToolSource, ToolSpec

if TYPE_CHECKING:
    from oceancode_mcp.server import Server

# Without a handler, the SDK's loggers print tracebacks over the screen.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class Source(ToolSource):
    def __init__(self, ctx: SessionContext) -> None:
        self.ctx = ctx
        self.servers: dict[str, Server] = {}
        self.offered: dict[str, list[ToolSpec]] = {}
        """The tools of each server whose start is over. One that was left out has none."""
        self.began, self.settled = asyncio.Event(), asyncio.Event()
        """These are set when the servers begin to start, and when the last is done with that."""
        self._settings = sorted(ctx.project.sections["mcp"].items())
        self._to_restart: Collection[str] = ()

    def restart_at_the_next_look_up(self, names: Collection[str]) -> None:
        self._to_restart = names
        self.began.clear()
        self.settled.clear()

    async def tools(self) -> list[ToolSpec]:
        try:
            # The SDK takes a second to import, so a thread does it while the screen stays live.
            await asyncio.to_thread(import_module, "oceancode_mcp.catalog")
            from oceancode_mcp.server import Server

            self.servers = self.servers or {
                name: Server(name, each, self.ctx) for name, each in self._settings if each.enabled
            }
            due = [n for n in self.servers if n in self._to_restart or n not in self.offered]
            self._to_restart = ()
            self.began.set()
            await asyncio.gather(*map(self._start, due))
        finally:
            self.began.set()
            self.settled.set()
        return [spec for name in self.servers for spec in self.offered[name]]

    async def close(self) -> None:
        self.began.set()  # A look-up that was cancelled before it began leaves nobody waiting.
        self.settled.set()
        await asyncio.gather(*(server.close() for server in self.servers.values()))

    async def _start(self, name: str) -> None:
        """A server that once had tools keeps them if it fails, since a call may start it again."""
        from oceancode_mcp.catalog import tools_of

        server, before = self.servers[name], self.offered.pop(name, [])
        await server.close()
        self.offered[name] = await tools_of(server) or before
