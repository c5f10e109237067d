"""Keeps one small shell that outlives Ocean Code, to end its commands after a hard kill."""

import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from oceancode.workspace.local.processes import reaper

# Only we hold the other end of the script's stdin, so its loop ends exactly when we do.
_SCRIPT = """
mark=$1 only_sandboxed=- sessions= folder=
shift
while read -r message value; do
    case $message in
        starting) only_sandboxed= ;;
        started) only_sandboxed=- sessions="$sessions $value" ;;
        only) sessions=$value ;;
        folder) folder=$value ;;
    esac
done
"$@" "$mark$only_sandboxed" "$folder" $sessions ||
    for each in $sessions; do kill -s KILL -- "-$each"; done
"""


class OrphanGuard:
    def __init__(self) -> None:
        self.mark = os.urandom(8).hex()
        """Every command has this value in its environment.

        The guard uses it to find a command that started just before we died, whose id it never
        got, and the daemons of a sandbox whose runner died with us.
        """
        self._shell: subprocess.Popen[bytes] | None = None
        self._pipe: tuple[int, int] | None = None
        self._folder: Path | None = None

    @property
    def lifeline(self) -> int:
        """A descriptor that reaches end of file once we have died and our commands have ended."""
        return self._ends()[0]

    @property
    def running(self) -> bool:
        return self._shell is not None and self._shell.poll() is None

    def start(self, env: Mapping[str, str]) -> None:
        self.stop()
        program = (sys.executable, "-P", reaper.__file__)
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, "oceancode-watcher", self.mark, *program],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            env=env,
            pass_fds=[self._ends()[1]],
            start_new_session=True,
        )

    def starting(self) -> None:
        self._send("starting")

    def started(self, session: int | None) -> None:
        self._send(f"started {session or ''}")

    def watch_only(self, sessions: Iterable[int]) -> None:
        self._send(f"only {' '.join(map(str, sessions))}")

    def remove_afterwards(self, folder: Path) -> None:
        if folder != self._folder:
            self._folder = folder
            self._send(f"folder {os.fsencode(folder).hex()}")

    def stop(self) -> None:
        if self._shell:
            with self._shell:
                self._shell.kill()
            self._shell = self._folder = None

    def close(self) -> None:
        self.stop()
        for end in self._pipe or ():
            os.close(end)
        self._pipe = None

    def _ends(self) -> tuple[int, int]:
        self._pipe = self._pipe or os.pipe()
        return self._pipe

    def _send(self, line: str) -> None:
        if self._shell and self._shell.stdin:
            try:
                self._shell.stdin.write(f"{line}\n".encode())
            except BrokenPipeError:
                self.stop()  # The next command starts a new guard.
