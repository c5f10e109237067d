"""Has the tests as they stood at the start judge the new code."""

from __future__ import annotations

import asyncio
import stat
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Literal

from oceancode.errors import ToolError
from oceancode.proof import suite
from oceancode.protocol.events import Outcome
from oceancode.records import record
from oceancode.text import name_files
from oceancode.workspace.backend import Backend, Fate, StoredFile, StoredFiles

RunInCopy = Callable[[StoredFiles], Awaitable[tuple[int, str]]]
"""Runs the tests in a copy that has these files in place of the present ones."""

_UNFIT_COPY = (
    "the tests fail in a copy of the project even as they are now; "
    "`copies.include` or `copies.setup` can give a copy what it lacks"
)
_BY_DEPENDENCIES = "the old code, which failed them at the start, now passes too, since {} changed"
_NOUNS = {
    "dependencies": "the installed dependencies were",
    "tests": "tests were",
    "inline tests": "the tests in it were",
    "data": "test data was",
    "settings": "the test runner's settings were",
}


@record
class SuiteChange:
    """A file of tests, of their data or of the runner's settings that is not as it was."""

    path: str
    kind: Literal["tests", "inline tests", "data", "settings", "dependencies"]
    fate: Fate
    only_added: bool
    """Nothing is known to be lost: tests or data were added, or dependencies installed."""

    def __str__(self) -> str:
        return f"{self.path}: {_NOUNS[self.kind]} {self.fate}"


@record
class OriginalRun:
    """How the original tests fared on the changed code."""

    outcome: Outcome
    """This is `not-run` if there were no tests at the start, or if there is a `doubt`."""
    code: int = 0
    output: str = ""
    doubt: str = ""
    """Why nothing could be proven."""

    @property
    def passed(self) -> bool | None:
        return None if self.outcome == "not-run" else self.outcome == "passed"


class Originals:
    """What has happened to a tree's suite since some moment."""

    def __init__(
        self,
        touched: list[suite.Touched],
        before: StoredFiles,
        names: set[str],
        installed: Sequence[str],
        had_tests: bool,
    ) -> None:
        self._touched, self._before, self._installed = touched, before, installed
        self.had_tests = had_tests
        self.changes = [
            *(
                SuiteChange(t.path, t.kind, _fate(t.path, before, names), t.only_added)
                for t in touched
            ),
            *(SuiteChange(folder, "dependencies", "changed", True) for folder in installed),
        ]

    @classmethod
    async def find(
        cls,
        backend: Backend,
        before: StoredFiles,
        names: set[str],
        command: str,
        installed: Sequence[str] = (),
    ) -> Originals:
        """`before` has the changed files as they were, and `names` all files as they are.

        `installed` names the folders of dependencies that changed after the tests had failed.
        """
        contents = {path: each and each.content for path, each in before.items()}
        facts = backend.place.root, contents, names, command
        touched = await asyncio.to_thread(suite.touched, *facts)
        had_tests = not touched or await asyncio.to_thread(suite.has_tests, *facts)
        return cls(touched, before, names, installed, had_tests)

    async def run(self, run_in_copy: RunInCopy, keeping: Collection[str] = ()) -> OriginalRun:
        """Put the suite back, except for the paths in `keeping`, and run it.

        With nothing to put back, the tests are the original ones, and are taken to have passed.
        """
        if not self.had_tests:
            return OriginalRun("not-run")
        touched = [each for each in self._touched if each.path not in keeping]
        files = {each.path: self._stored(each) for each in touched if not each.doubt}
        installed = [folder for folder in self._installed if folder not in keeping]
        try:
            code, output = await run_in_copy(files) if files else (0, "")
            if code and (await run_in_copy({}))[0]:
                return OriginalRun("not-run", code, output, _UNFIT_COPY)
            # Dependencies cannot be put back, and the runner is among them. But if the old code
            # still fails with them, they are not what turned the suite green.
            if not code and installed and not (await run_in_copy(self._before))[0]:
                return OriginalRun("not-run", doubt=_BY_DEPENDENCIES.format(name_files(installed)))
        except ToolError as error:
            return OriginalRun("not-run", doubt=f"they could not be run in a copy: {error}")
        if code:
            return OriginalRun("failed", code, output)
        if doubts := [f"{each.path} ({each.doubt})" for each in touched if each.doubt]:
            return OriginalRun("not-run", doubt=f"they cannot be put back in {name_files(doubts)}")
        return OriginalRun("passed", code, output)

    def _stored(self, touched: suite.Touched) -> StoredFile | None:
        if touched.original is None:
            return None
        was = self._before.get(touched.path)
        return StoredFile(touched.original, was.mode if was else stat.S_IFREG | 0o644)


def _fate(path: str, before: StoredFiles, names: set[str]) -> Fate:
    return "added" if before.get(path) is None else "changed" if path in names else "deleted"
