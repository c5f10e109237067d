"""Joins a sandbox's own network to this machine's, one loopback port at a time."""

import asyncio
import errno
import fcntl
import socket
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from oceancode.workspace.sandbox import relay
from oceancode.workspace.sandbox.runner import procfs

_SET_ADDRESS = 0x8916
_SOON = 0.02
_LATER = 1.0
_NO_SUCH_FAMILY = (errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL)


class _Published(NamedTuple):
    port: int
    doors: list[socket.socket]


class Bridge:
    def __init__(
        self,
        doors: relay.Doors,
        runner: int,
        socket_inside: Callable[[int], socket.socket],
        moved: Callable[[int, int], None],
    ) -> None:
        """`moved` is told of a server whose port is taken on this machine, and of its stand-in."""
        self._doors, self._runner, self._socket_inside = doors, runner, socket_inside
        self._moved = moved
        self.own_ports: set[int] = set()
        """The ports inside on which we listen, and no command."""
        self._published: dict[int, _Published] = {}
        self._inward: dict[tuple[str, int], tuple[socket.socket, asyncio.TimerHandle]] = {}
        self._expecting_until = 0.0
        self._timer: asyncio.TimerHandle | None = None
        # With only 127.0.0.1, glibc finds no IPv4 at all, and so no `localhost` for some programs.
        with suppress(OSError), socket_inside(socket.AF_INET) as line:
            address = struct.pack("H2x4s16x", socket.AF_INET, socket.inet_aton("127.0.0.2"))
            fcntl.ioctl(line, _SET_ADDRESS, b"lo:1".ljust(16, b"\0") + address)

    def expect_server(self) -> None:
        """A command is about to listen."""
        self._expecting_until = time.monotonic() + _LATER
        self._look_after(_SOON)

    def published(self) -> dict[int, int]:
        """Bring the ports on this machine in line with the servers inside, and return them."""
        if self._published or self._timer:
            self._look()
        return {inside: each.port for inside, each in self._published.items()}

    async def dial_inside(self, host: str, port: int) -> socket.socket | None:
        """Connect to a command's server, if one has this port."""
        for server in sorted(self._servers(), key=lambda each: not each.answers(host, port)):
            if server.port == port:
                line = self._socket_inside(relay.family_of(server.host))
                return await relay.dial(line, server.address)
        return None

    def let_out(self, inside: tuple[str, int], outside: tuple[str, int]) -> None:
        """Forward a port to this machine, just long enough for a connection that was allowed."""

        async def forward(client: socket.socket) -> None:
            line = socket.socket(relay.family_of(outside[0]))
            await relay.join(client, await relay.dial(line, outside))

        if inside in self._inward:
            door, timer = self._inward[inside]
            timer.cancel()
        else:
            self._doors.open(
                door := self._socket_inside(relay.family_of(inside[0])), inside, forward
            )
        timer = asyncio.get_running_loop().call_later(_LATER, self._shut_inward, inside)
        self._inward[inside] = door, timer

    def close(self) -> None:
        for timer in filter(None, (self._timer, *(each for _, each in self._inward.values()))):
            timer.cancel()
        self._timer, self._published = None, {}

    def _shut_inward(self, inside: tuple[str, int]) -> None:
        self._doors.shut(self._inward.pop(inside)[0])

    def _servers(self) -> list[procfs.Bound]:
        ours = {*self.own_ports, *(port for _, port in self._inward)}
        return [each for each in procfs.bound("tcp", self._runner) if each.port not in ours]

    def _look_after(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        if self._timer and self._timer.when() > loop.time() + seconds:
            self._timer.cancel()
            self._timer = None
        self._timer = self._timer or loop.call_later(seconds, self._look)

    def _look(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        ports = {each.port for each in self._servers()}
        for port in self._published.keys() - ports:
            for door in self._published.pop(port).doors:
                self._doors.shut(door)
        for port in ports - self._published.keys():
            with suppress(OSError):
                self._publish(port)
        if time.monotonic() < self._expecting_until:
            self._look_after(_LATER / 10)
        elif self._published:
            self._look_after(_LATER)

    def _publish(self, port: int) -> None:
        try:
            self._published[port] = self._listen_outside(port, port)
        except OSError:
            self._published[port] = self._listen_outside(port, 0)
            self._moved(port, self._published[port].port)

    def _listen_outside(self, inside: int, port: int) -> _Published:
        """Take the port in both families, since a browser's `localhost` may be either."""
        doors: list[socket.socket] = []
        for host in ("127.0.0.1", "::1"):
            try:
                door = socket.socket(relay.family_of(host))
                port = self._doors.open(door, (host, port), partial(self._visit, host, inside))
                doors.append(door)
            except OSError as error:
                if not (doors and error.errno in _NO_SUCH_FAMILY):
                    for door in doors:
                        self._doors.shut(door)
                    raise
        return _Published(port, doors)

    async def _visit(self, host: str, port: int, client: socket.socket) -> None:
        if server := await self.dial_inside(host, port):
            await relay.join(client, server)
