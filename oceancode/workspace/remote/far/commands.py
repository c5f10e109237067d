"""Runs the far side's commands, and tells the other side what becomes of each."""

import asyncio
from pathlib import Path
from typing import Any

from oceancode.redaction import Secrets
from oceancode.workspace.backend import Network, Rights
from oceancode.workspace.local.processes import Processes
from oceancode.workspace.local.processes.process import LocalProcess
from oceancode.workspace.remote.far.trees import Trees
from oceancode.workspace.remote.line import Line

_LOOK_SECONDS = 1


class _AskingNetwork:
    """Leaves each connection to the rules and the user, who are on the other side."""

    def __init__(self, line: Line, number: int | None) -> None:
        self._line, self._number = line, number

    def allows(self, url: str) -> bool:
        return False  # Nothing is known here without asking.

    async def permit(self, url: str, *, tunnel: bool) -> None:
        await self._line.call("permit", number=self._number, url=url, tunnel=tunnel)

    def for_daemons(self) -> Network:
        return _AskingNetwork(self._line, None)


class Commands:
    def __init__(
        self, line: Line, trees: Trees, processes: Processes, secrets: Secrets, output: Path
    ) -> None:
        self._line, self._trees, self._processes = line, trees, processes
        self._secrets, self._output = secrets, output
        self._live: dict[int, LocalProcess] = {}
        self.handlers: dict[str, Any] = {
            "give": self._give,
            "spawn": self._spawn,
            "kill": self._kill,
            "ports": self._ports,
            "end_all": processes.end_all,
        }

    def _give(self, name: str, data: bytes) -> None:
        (self._output / name).write_bytes(data)

    async def _spawn(
        self, number: int, tree: int, cwd: str, command: str, rights: dict[str, Any]
    ) -> None:
        held_to = Rights(**rights)._replace(
            unreadable=tuple(rights["unreadable"]),
            unwritable=tuple(rights["unwritable"]),
            also_writable=tuple(map(Path, rights["also_writable"])),
        )
        line, place = self._line, self._trees.place(tree, cwd)
        await self._secrets.source.prepare(command, place.root, place.cwd)
        network = _AskingNetwork(line, number)
        process = await self._processes.spawn_with(command, place, held_to, network)

        def pass_on(chunk: bytes) -> None:
            line.tell("output", chunk, number=number)
            if line.is_full:
                process.pause_until(line.start(line.drained()))

        self._live[number], process.on_output = process, pass_on
        line.start(self._follow(number, process))

    def _kill(self, number: int) -> None:
        if process := self._live.get(number):
            process.kill()

    async def _ports(self, number: int) -> list[int]:
        return await process.ports() if (process := self._live.get(number)) else []

    async def _follow(self, number: int, process: LocalProcess) -> None:
        told, has_exited = "", False
        while True:
            if has_exited:
                await asyncio.sleep(_LOOK_SECONDS)
            else:
                await asyncio.wait([process.exited], timeout=_LOOK_SECONDS)
            if (remarks := process.remarks()) != told:
                self._line.tell("remarks", number=number, text=(told := remarks))
            if process.exited.done():
                is_over = self._processes.is_over(process) and not process.has_pipe
                if is_over or not has_exited:
                    code = process.exited.result()
                    self._line.tell("exited", number=number, code=code, is_over=is_over)
                if is_over:
                    del self._live[number]
                    return
                has_exited = True
