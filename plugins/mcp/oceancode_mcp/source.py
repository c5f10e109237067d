"""Connects to all the servers at once, and leaves out any that fails."""

from __future__ import annotations

import asyncio
import logging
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
        self._ctx = ctx
        self._servers: list[Server] = []

    async def tools(self) -> list[ToolSpec]:
        # The SDK takes a second to import, so a thread does it while the screen stays live.
        await asyncio.to_thread(import_module, "oceancode_mcp.catalog")
        from oceancode_mcp.catalog import tools_of
        from oceancode_mcp.server import Server

        named = sorted(self._ctx.project.sections["mcp"].items())
        self._servers = [Server(name, each, self._ctx) for name, each in named if each.enabled]
        found = await asyncio.gather(*map(tools_of, self._servers))
        return [spec for specs in found for spec in specs]

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers))
