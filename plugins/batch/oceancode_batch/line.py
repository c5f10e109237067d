"""The line between the driver and a worker: one JSON object a line, in each direction."""

import asyncio
import json
import socket
from contextlib import suppress

from oceancode import Json

_LONGEST = 2**28


class Line:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def over(cls, end: socket.socket) -> "Line":
        return cls(*await asyncio.open_connection(sock=end, limit=_LONGEST))

    def send(self, message: Json) -> None:
        if not self._writer.is_closing():
            self._writer.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Json | None:
        """Return None once the other side has gone."""
        with suppress(OSError, ValueError):
            message: Json = json.loads(await self._reader.readline())
            return message
        return None

    async def finish(self) -> None:
        """Close the line when all that was sent has gone out."""
        self._writer.close()
        with suppress(OSError):
            await self._writer.wait_closed()

    def drop(self) -> None:
        self._writer.transport.abort()
