"""Answers the requests of one line, until it drops."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from oceancode.redaction import Secrets
from oceancode.redaction.judging import Secret
from oceancode.settings.project import Project
from oceancode.workspace.local.processes import Processes
from oceancode.workspace.local.secret_files import SecretFinder
from oceancode.workspace.remote.far.commands import Commands
from oceancode.workspace.remote.far.trees import Trees
from oceancode.workspace.remote.line import BEAT_SECONDS, CLOSED, GREETING, Line, streams
from oceancode.workspace.sandbox.support import support


class _SharedSecrets(Secrets):
    """Tells the other side of this machine's secrets, which it must keep from the model too."""

    def __init__(self, line: Line) -> None:
        self._line = line
        super().__init__()

    def learn(self, found: Iterable[Secret]) -> None:
        found, before = list(found), self.count
        super().learn(found)
        if self.count > before:
            self._line.tell("secrets", found=found)


class Server:
    def __init__(self, folder: Path, line: Line) -> None:
        self._folder, self._line = folder, line
        self._processes: Processes | None = None
        self.handlers: dict[str, Any] = {"begin": self._begin}

    async def close(self) -> None:
        if self._processes:
            await self._processes.close()

    def _begin(self, hidden_variables: list[str], max_memory: str | None) -> dict[str, Any]:
        folder = self._folder
        output, scratch = folder / "output", folder / "tmp"
        for each in (output, scratch):
            each.mkdir()
        tempfile.tempdir = str(scratch)
        secrets = _SharedSecrets(self._line)
        SecretFinder(secrets, scratch, scratch).search_now()
        project = Project(folder, folder)
        project.settings.sandbox.max_memory = max_memory
        self._processes = Processes(project, hidden_variables, output, secrets, folder / "cache")
        trees = Trees(folder, self._processes, secrets)
        commands = Commands(self._line, trees, self._processes, secrets, output)
        self.handlers |= trees.handlers | commands.handlers
        home = os.path.realpath(os.path.expanduser("~"))  # noqa: PTH111 (It never raises.)
        return {"support": support(), "home": home, "output": str(output), "scratch": str(scratch)}


async def serve(folder: Path, incoming: int, outgoing: int) -> None:
    async with streams(os.fdopen(incoming, "rb"), os.fdopen(outgoing, "wb")) as (reader, writer):
        writer.write(GREETING)
        line = Line(reader, writer)
        server = Server(folder, line)
        line.open(server.handlers, BEAT_SECONDS)
        if (cause := await line.dropped) != CLOSED:
            with suppress(OSError):  # The other side shows this as the cause.
                os.write(2, f"{cause}\n".encode(errors="replace"))
        await server.close()
