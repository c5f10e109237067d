"""The commands that run on the far side, as this side sees them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

from oceancode.errors import ToolError
from oceancode.workspace.backend import Network, Process
from oceancode.workspace.local.processes.output import Capture, with_remarks
from oceancode.workspace.remote.line import Line, LineDropped
from oceancode.workspace.remote.mirror import Mirror
from oceancode.workspace.remote.translation import Replacing

_KILLED = 128 + 9


class RemoteProcess(Process):
    def __init__(
        self,
        line: Line,
        number: int,
        mirror: Mirror,
        network: Network,
        capture: Capture,
        paths: Replacing,
    ) -> None:
        self.exited: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self.on_output = None
        self.number, self.mirror, self.network = number, mirror, network
        self.remarks, self.is_over = "", False
        self._line, self._capture, self.paths = line, capture, paths
        self._early: list[bytes] | None = []

    async def wait(self) -> int:
        return await asyncio.shield(self.exited)

    def kill(self) -> None:
        if self._line.dropped.done():
            # A dropped line alone ends no wait, or a check could take that for failing tests.
            self.finish(_KILLED, is_over=True)
        elif not self.is_over:
            self._line.tell("kill", number=self.number)

    def output(self) -> str:
        return with_remarks(self._capture.text(), self.remarks)

    async def ports(self) -> list[int]:
        with suppress(LineDropped):
            return [int(port) for port in await self._line.call("ports", number=self.number)]
        return []

    def hand_over(self) -> None:
        """Pass on the output that came before the caller could listen."""
        early, self._early = self._early or [], None
        for chunk in early:
            self._pass_on(chunk)

    def take(self, data: bytes) -> None:
        self._pass_on(self.paths.add(data))

    def finish(self, code: int, *, is_over: bool) -> None:
        if not self.is_over:
            self._pass_on(self.paths.end())
            self.is_over = is_over
            if is_over:
                self._capture.close()
        if not self.exited.done():
            self.exited.set_result(code)

    def _pass_on(self, chunk: bytes) -> None:
        if self._early is not None:
            self._early.append(chunk)
        elif chunk:
            self._capture.add(chunk)
            if self.on_output:
                self.on_output(chunk)


class RemoteCommands:
    def __init__(self, line: Line, new_capture: Callable[[], Capture]) -> None:
        self._line, self._new_capture = line, new_capture
        self._numbers = count(1)
        self._live: dict[int, RemoteProcess] = {}
        self._of_daemons: Network | None = None
        self.handlers: dict[str, Any] = {
            "output": self._output,
            "remarks": self._remarks,
            "exited": self._exited,
            "permit": self._permit,
        }

    @property
    def are_running(self) -> bool:
        return bool(self._live)

    async def spawn(
        self, mirror: Mirror, network: Network, paths: Replacing, **request: Any
    ) -> RemoteProcess:
        number = next(self._numbers)
        process = RemoteProcess(self._line, number, mirror, network, self._new_capture(), paths)
        self._live[number], self._of_daemons = process, self._of_daemons or network.for_daemons()
        try:
            await self._line.call("spawn", number=number, tree=mirror.number, **request)
        except BaseException:
            process.kill()
            del self._live[number]
            raise
        asyncio.get_running_loop().call_soon(process.hand_over)
        return process

    def kill_those_of(self, mirror: Mirror | None = None) -> None:
        """Kill the commands in one mirror's tree or, without a `mirror`, all of them."""
        for process in list(self._live.values()):
            if mirror in (None, process.mirror):
                process.kill()

    def _output(self, number: int, data: bytes) -> None:
        if process := self._live.get(number):
            process.take(data)

    def _remarks(self, number: int, text: str) -> None:
        if process := self._live.get(number):
            process.remarks = process.paths.within(str(text))

    def _exited(self, number: int, code: int, is_over: bool) -> None:
        async def see_out(process: RemoteProcess) -> None:
            await process.mirror.pull()  # A command has ended once what it wrote is here.
            process.finish(int(code), is_over=is_over)
            if is_over:
                self._live.pop(number, None)

        if process := self._live.get(number):
            self._line.start(see_out(process))

    async def _permit(self, number: int | None, url: str, tunnel: bool) -> None:
        process = self._live.get(number or 0)
        if not (network := process.network if process else self._of_daemons):
            raise ToolError("This command has no network.")
        await network.permit(str(url), tunnel=bool(tunnel))
