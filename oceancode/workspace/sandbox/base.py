"""What every kind of sandbox has: a fence, its commands' passages, and the proxy."""

import asyncio
import errno
import os
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from oceancode.workspace.backend import Network
from oceancode.workspace.sandbox import relay
from oceancode.workspace.sandbox.fence import Fence
from oceancode.workspace.sandbox.passage import Passage
from oceancode.workspace.shell import Command

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_TOOLS_OWN = (
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
    "CARGO_HTTP_PROXY",
    "PIP_PROXY",
    "npm_config_https_proxy",
)
"""These tools ignore the usual variables, or prefer a proxy in the user's settings to them."""
_WAY_OUT = "If the task needs that, run the command again with `outside`."


class Started(NamedTuple):
    session: int
    passage: Passage
    forget: Callable[[], None]
    """Call this once nothing is left of the command."""


class Neighbours(Protocol):
    """What a sandbox needs to know of the session's other commands."""

    def servers(self) -> dict[int, Path]:
        """Map each port of this machine on which a command listens to its working tree."""

    def end(self, session: int) -> None:
        """End all that is left of the command that leads this Unix session."""

    def end_daemons(self, sandbox: str) -> None:
        """End all that was started in the sandbox of this name, whichever session it is in."""


class Sandbox(ABC):
    direct = "localhost,127.0.0.1,::1"
    """The hosts that commands reach without the proxy."""

    def __init__(self, fence: Fence, neighbours: Neighbours) -> None:
        self.fence, self._neighbours = fence, neighbours
        self.name, self.alive = os.urandom(4).hex(), False
        self._doors = relay.Doors()
        self._password = os.urandom(12).hex()
        self._proxy_port = 0
        self._passages: dict[int, Passage] = {}
        self._strays: Passage | None = None
        """The passage of the daemons, which have left their own command's session."""
        self.way_out = _WAY_OUT if fence.closed else ""
        self._count = 0

    async def open(self) -> None:
        self.alive = True
        if self.fence.closed:
            door = self._socket(socket.AF_INET)
            self._proxy_port = self._doors.open(door, ("127.0.0.1", 0), self._serve_proxy)

    def start(self, command: Command, network: Network | None) -> Started:
        passage = Passage(network, self.way_out, partial(self.explain, command.argv[-1]))
        self._strays = self._strays or Passage(network and network.for_daemons(), "", str)
        # What daemons are refused is told with the latest command.
        self._strays.stops, self._strays.remarks = passage.stops, passage.remarks
        number = self._count = self._count + 1
        if self.fence.closed:
            proxy = f"http://c{number}:{self._password}@127.0.0.1:{self._proxy_port}"
            variables = dict.fromkeys(_PROXY_VARIABLES, proxy) | {"no_proxy": self.direct}
            command.env.update(variables | {key.upper(): each for key, each in variables.items()})
            command.env.update(dict.fromkeys(_TOOLS_OWN, proxy), NODE_USE_ENV_PROXY="1")
        pid = self._spawn(command, passage)
        self._passages[number] = passage
        return Started(pid, passage, lambda: self._forget(number))

    def is_busy(self) -> bool:
        """Whether any process is left in it."""
        return bool(self._passages)

    def is_outdated(self) -> bool:
        """Whether a new sandbox must take its place."""
        return not self.alive

    def published(self) -> dict[int, int]:
        """Map each port in its own network, if it has one, to the port on this machine."""
        return {}

    async def close(self) -> None:
        self.alive = False
        for passage in filter(None, (self._strays, *self._passages.values())):
            passage.stop_asking()
        await asyncio.gather(*self._doors.close(), return_exceptions=True)

    def sessions(self) -> set[int]:
        """Return the Unix sessions of its processes, daemons' too, if it knows them."""
        return set()

    @abstractmethod
    def explain(self, command: str, output: str) -> str:
        """Tell from a failed command's output what the sandbox stopped unseen, if anything."""

    @abstractmethod
    def _spawn(self, command: Command, passage: Passage) -> int: ...

    @abstractmethod
    def _listener_outside(self, host: str, port: int) -> tuple[str, int] | None:
        """Return where a program on this machine answers for a loopback address, if one does."""

    def _forget(self, number: int) -> None:
        self._passages.pop(number, None)

    def _socket(self, family: int) -> socket.socket:
        """Return a new socket in the sandbox's network."""
        return socket.socket(family)

    async def _serve_proxy(self, client: socket.socket) -> None:
        from oceancode.workspace.sandbox import proxy

        await proxy.serve(client, self._passage_of, self._dial_local)

    def _passage_of(self, credentials: str) -> Passage | None:
        user, _, password = credentials.partition(":")
        known = (each for number, each in self._passages.items() if user == f"c{number}")
        return next(known, self._strays) if password == self._password else None

    async def _dial_local(
        self, host: str, port: int, passage: Passage, url: str, tunnel: bool
    ) -> socket.socket:
        address = await self._permit_local(host, port, passage, url, tunnel)
        return await relay.dial(socket.socket(relay.family_of(address[0])), address)

    async def _permit_local(
        self, host: str, port: int, passage: Passage, url: str, tunnel: bool
    ) -> tuple[str, int]:
        """Return the address of a program on this machine, or raise `OSError`."""
        owner = self._neighbours.servers().get(port)
        # Another copy's server must not answer for this one's, which may not be up yet.
        address = owner in (None, self.fence.root) and self._listener_outside(host, port)
        if not address:
            raise OSError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED))
        if owner is None and (refusal := await passage.refusal(url, tunnel=tunnel)):
            raise PermissionError(errno.EACCES, refusal)
        return address
