"""Follows one command of a call, to show the user what it changed."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from contextlib import suppress

from oceancode.proof.runners import runs_the_tests
from oceancode.session.state import State
from oceancode.text import headline
from oceancode.workspace.local.git import GitError
from oceancode.workspace.local.snapshots.applying import is_file
from oceancode.workspace.local.undo.command_trace import CommandTrace
from oceancode.workspace.local.undo.journal import Changes, git_folder_of, layers
from oceancode.workspace.local.undo.recorder import Recorder
from oceancode.workspace.place import Place

LONG_SECONDS = 10
"""During a longer command, the user may well have saved a file of their own."""


class CommandChanges:
    def __init__(self, recorder: Recorder, state: State, place: Place, line: str) -> None:
        self._trace = CommandTrace(line)
        self._recorder, self._state, self._place = recorder, state, place
        self._began, self._shells = 0.0, state.counts["shell"]
        self._jobs = self._live_jobs()

    async def begin(self, is_over: Callable[[], bool]) -> None:
        await self._recorder.before_command(is_over, self._trace)
        self._began = time.monotonic()

    async def diff(self, is_private: Callable[[str], bool], test_command: str | None) -> str:
        """Call this once the command's shell has exited, or was killed."""
        seconds = time.monotonic() - self._began
        if not (steps := await self._recorder.seen_during(self._trace)):
            return ""
        from oceancode.workspace.local.undo.command_diff import command_diff, listing

        seen = [{p: c for p, c in each.items() if not git_folder_of(p)} for each in layers(steps)]
        with suppress(GitError, OSError):  # The command's result matters more than its diff.
            unseen = await self._recorder.ignored({path for each in seen for path in each})
            own, doubtful = self._sorted_out(seen, seconds, test_command)
            diff = await command_diff(self._recorder.store, own, unseen, is_private)
            if doubtful := sorted(set(doubtful) - unseen):
                diff += listing("Changed meanwhile, perhaps not by this command", doubtful)
            return diff
        return ""

    def close(self) -> None:
        self._trace.close()

    def _sorted_out(
        self, seen: list[Changes], seconds: float, test_command: str | None
    ) -> tuple[list[Changes], list[str]]:
        """Return the command's own changes, and the files that may or may not be its own."""
        # The recorder knows neither the user's commands nor the jobs of earlier runs.
        rivals = [*self._trace.rivals, *map(CommandTrace, self._jobs | self._live_jobs())]
        if not (rivals or seconds >= LONG_SECONDS or self._state.counts["shell"] > self._shells):
            return seen, []
        root, cwd = self._place.root, self._place.cwd
        # A run of the tests names the files that it reads, and the user may be editing just those.
        parts = re.split(r"&&|[;|\n]", self._trace.line)
        line = " ".join(p for p in parts if not runs_the_tests(p, test_command, root, cwd))
        our_claim = CommandTrace(line).names(root, cwd)
        # Likewise a service names what it runs, which is no sign that it writes there.
        jobs = (job for job in self._state.jobs.values() if job["kind"] != "shell")
        services = {job["title"] for job in jobs if job.get("lifetime") == "service"}
        lines = {each.line for each in rivals if headline(each.line) not in services}
        their_claims = [CommandTrace(each).names(root, cwd) for each in lines]
        theirs = set().union(*(each.surely_changed for each in rivals))
        own: list[Changes] = []
        doubtful = []
        for layer in seen:
            own.append({})
            for path, change in layer.items():
                best = max((claim(path) for claim in their_claims), default=0)
                if (lead := our_claim(path) - max(best, path in theirs)) > 0:
                    own[-1][path] = change
                elif not lead and any(map(is_file, change)):
                    doubtful.append(path)
        return own, doubtful

    def _live_jobs(self) -> set[str]:
        jobs = self._state.jobs.values()
        return {job["title"] for job in jobs if job.get("lifetime") != "watch"}
