"""One connection to a host's socket, which can be read with or without an event loop."""

from __future__ import annotations

import asyncio
import json
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, cast

from oceancode.host.serving import wire

PATIENCE = 20
"""The seconds that a host has to answer what it should answer at once."""
_CHUNK = 2**18
Message = dict[str, Any]


class Connection:
    """Whatever goes wrong raises `OSError`. Nothing is read ahead, so a slow reader stays small."""

    def __init__(self, opened: socket.socket) -> None:
        self._socket = opened
        self._unread, self._scanned = bytearray(), 0

    @classmethod
    def to(cls, socket_file: Path, request: bytes) -> Self:
        connection = cls(socket.socket(socket.AF_UNIX))
        try:
            connection._socket.settimeout(PATIENCE)
            with wire.address(socket_file) as address:
                connection._socket.connect(address)
            connection.write(request)
        except BaseException:
            connection.close()
            raise
        return connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def has_unread(self) -> bool:
        with suppress(OSError):
            self._socket.setblocking(False)
            return bool(self._unread or self._socket.recv(1, socket.MSG_PEEK) is not None)
        return False

    def write(self, data: bytes) -> None:
        self._socket.settimeout(PATIENCE)
        self._socket.sendall(data)

    def read_now(self) -> Message:
        self._socket.settimeout(PATIENCE)
        while (message := self._take()) is None:
            self._add(self._socket.recv(_CHUNK))
        return message

    async def read(self) -> Message:
        while (message := self._take()) is None:
            self._socket.setblocking(False)
            self._add(await asyncio.get_running_loop().sock_recv(self._socket, _CHUNK))
            await asyncio.sleep(0)  # A flood of events must not keep the loop from the keys.
        return message

    def hang_up(self) -> None:
        """Tell the host that we have left. What has already come can still be read."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()

    def _add(self, data: bytes) -> None:
        if not data:
            raise ConnectionResetError("the connection was closed")
        self._unread += data

    def _take(self) -> Message | None:
        if (end := self._unread.find(b"\n", self._scanned)) < 0:
            self._scanned = len(self._unread)
            return None
        text, self._scanned = self._unread[:end], 0
        del self._unread[: end + 1]
        with suppress(ValueError, RecursionError):
            if wire.is_from_a_host(message := json.loads(text)):
                return cast(Message, message)
        raise ConnectionError("its answer makes no sense")
