"""Notes what one run's commands showed of the tests, and on which files."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import get_args

from oceancode.engine.tasks import cancel
from oceancode.errors import ToolError
from oceancode.proof.runners import (
    could_not_start,
    found_no_test,
    runs_the_tests,
    toolchain_of,
    without_last_filters,
)
from oceancode.protocol.events import Outcome, Proof, Suite, Tested
from oceancode.session.session import Session
from oceancode.workspace.backend import Backend, Process

_OUTCOMES: dict[bool | None, Outcome] = {True: "passed", False: "failed", None: "not-run"}
_ENDED_BY_US = (128 + 9, 128 + 15)


class Witness:
    def __init__(self, session: Session, test_command: str | None) -> None:
        self.test_command = without_last_filters(test_command)
        """The run's test command. A script may find one, or be given another, at its start."""
        self.last_pass: tuple[str, float] | None = None
        """The line with which the tests last passed in the project itself, and its seconds."""
        self._session = session
        self._writes = Counter[Path]()
        self._watches: dict[asyncio.Task[None], Process] = {}
        self._writes_when_tested: dict[str, int] = {}
        self._closed = False

    async def before_write(self, root: Path) -> None:
        """Await this before an edit or a command that may write, which no earlier run has seen."""
        await self.catch_up()
        self._writes[root] += 1

    async def before_command(self, backend: Backend, command: str) -> None:
        """Let no run of the tests judge code that has since been edited."""
        place = backend.place
        if runs_the_tests(command, self.test_command, place.root, place.cwd):
            with suppress(ToolError):
                await backend.drop_stale_bytecode()

    def count_command(self) -> None:
        if not self._closed:
            self._session.record({"type": "ran"})

    def watch(self, backend: Backend, command: str, process: Process, *, read_only: bool) -> None:
        """Note how a command ends, if it is a run of the tests."""
        place = backend.place
        if not self._closed and runs_the_tests(command, self.test_command, place.root, place.cwd):
            seen = self._see_out(backend, command, process, self._writes[place.root], read_only)
            self._watches[task := asyncio.create_task(seen)] = process
            task.add_done_callback(self._watches.pop)

    async def note(
        self, backend: Backend, suite: Suite, passed: bool | None, workflow: str = ""
    ) -> None:
        """Note an outcome of the engine's own, for the files as they are now."""
        await self.catch_up()
        if files := await self._fingerprint(backend):
            await self._record(backend, suite, passed, files, workflow)

    async def before_tests(self, backend: Backend) -> str:
        """Return a mark for `edited_since`. Nobody else works in a copy, so that needs none."""
        with suppress(ToolError):
            return "" if backend.place.original else await backend.snapshot()
        return ""

    async def edited_since(self, backend: Backend, mark: str) -> bool:
        """Whether code changed while the tests ran, so that they may have missed the change."""
        from oceancode.proof.edits import code_edited_since

        with suppress(ToolError):
            return bool(mark and await code_edited_since(backend, mark))
        return False

    async def forget(self, backend: Backend, workflow: str) -> None:
        """Take back whatever was seen of the files as they are now."""
        for suite in get_args(Suite):
            await self.note(backend, suite, None, workflow)

    async def proof(self, backend: Backend) -> Proof:
        """Tell what has been seen of the files as they are now."""
        await self.catch_up()
        run = self._session.state.run
        files = await self._fingerprint(backend) if run.tested else ""
        if await self._ignored_have_changed(backend, files):
            files = ""
        found: Proof = {
            "tests": _OUTCOMES[run.tested.get(("tests", files))],
            "original_tests": _OUTCOMES[run.tested.get(("original_tests", files))],
            "commands": run.commands,
        }
        if found["tests"] == "passed" and run.tested.get(("original_tests", files), True) is None:
            found["unproven"] = True
        return found

    async def catch_up(self) -> None:
        """Wait until the runs of the tests that have ended are noted."""
        if ended := [task for task, process in self._watches.items() if process.exited.done()]:
            await asyncio.wait(ended)

    async def close(self) -> None:
        """Stop watching. A job may outlive its run, but says nothing of it then."""
        await self.catch_up()
        self._closed = True
        await cancel(list(self._watches))

    async def _see_out(
        self, backend: Backend, command: str, process: Process, writes: int, read_only: bool
    ) -> None:
        clock, root = asyncio.get_running_loop().time, backend.place.root
        began, mark = clock(), await self.before_tests(backend)
        code, seconds = await process.wait(), clock() - began
        if code in _ENDED_BY_US or writes != self._writes[root]:
            return
        if await self.edited_since(backend, mark):
            return
        output = process.output()
        # A guess at the runner that finds nothing to run says nothing of the project.
        is_a_miss = could_not_start(code, output) or found_no_test(output)
        if is_a_miss and not (code and self.test_command):
            return
        files = await self._fingerprint(backend)
        # Tests that must write fail for a read-only agent, which refutes no other run of them.
        if not files or (read_only and ("tests", files) in self._session.state.run.tested):
            return
        is_one_of_several = not (self.test_command or (read_only and code))
        toolchain = toolchain_of(command) if is_one_of_several else ""
        await self._record(backend, "tests", not code, files, toolchain=toolchain)
        if not (code or backend.place.original):
            self.last_pass = command, seconds

    async def _fingerprint(self, backend: Backend) -> str:
        try:
            return await backend.fingerprint()
        except ToolError as error:
            self._session.warn(f"the result cannot say which files were tested: {error}")
            return ""

    async def _ignored_have_changed(self, backend: Backend, files: str) -> bool:
        if not (noted := self._session.state.run.ignored.get(files)):
            return False
        from oceancode.proof.edits import ignored_digest

        digest, _, moment = noted.partition("@")
        # Looking through the dependencies is slow, so it waits for a write or a resume.
        is_due = self._writes_when_tested.get(files) != self._writes[backend.place.root]
        with suppress(ToolError):
            if digest == await ignored_digest(backend):
                return is_due and bool(await backend.changed_dependencies(int(moment)))
        return True

    async def _record(
        self,
        backend: Backend,
        suite: Suite,
        passed: bool | None,
        files: str,
        workflow: str = "",
        toolchain: str = "",
    ) -> None:
        from oceancode.proof.edits import ignored_digest

        event: Tested = {"type": "tested", "suite": suite, "passed": passed, "files": files}
        if toolchain:
            event["toolchain"] = toolchain
        if suite == "tests" and not backend.place.original:
            self._writes_when_tested[files] = self._writes[backend.place.root]
            with suppress(ToolError):
                moment = time.time_ns()
                event["ignored"] = f"{await ignored_digest(backend)}@{moment}"
        self._session.record(event | {"workflow": workflow} if workflow else event)
