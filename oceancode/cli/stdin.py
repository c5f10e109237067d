"""Reads what is piped to a headless run, without waiting for ever on a pipe that never speaks."""

from __future__ import annotations

import os
import select
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from oceancode.cli import signals
from oceancode.errors import CannotRun
from oceancode.protocol.commands import MAX_PROMPT
from oceancode.text import format_duration

QUIET_WAIT = 2.0
"""The seconds after which the user is told what is being waited for."""
PIPE_WAIT = 10.0
"""The seconds for a pipe that the caller merely holds open, as CI runners and editors do."""
COMMAND_WAIT = 300.0
"""The seconds for a command, which may be a build that speaks only at its end."""


def with_stdin(prompt: str, warn: Callable[[str], None]) -> str:
    if prompt == "-":
        return _read(warn)
    if sys.stdin is None or stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode):
        return prompt  # Stdin is a terminal or /dev/null.
    if not _speaks_or_closes(QUIET_WAIT):
        seconds = COMMAND_WAIT if _comes_from_a_command() else PIPE_WAIT
        limit = format_duration(seconds)
        with suppress(OSError):
            print(f"oceancode: waiting up to {limit} for input on stdin", file=sys.stderr)
        if not _speaks_or_closes(seconds - QUIET_WAIT):
            warn(
                f"nothing came on stdin within {limit}, so the run goes on without it; "
                "`-p -` waits for as long as it takes, and `</dev/null` not at all"
            )
            return prompt
    return "\n\n".join(filter(None, [prompt, _read(warn).strip("\n")]))


def _speaks_or_closes(seconds: float) -> bool:
    with signals.let_in(signals.as_ctrl_c):
        return bool(select.select([sys.stdin], [], [], seconds)[0])


def _comes_from_a_command() -> bool:
    """Whether a person typed the pipeline, or our stdin is the stdout of another process.

    Only Linux shows the latter.
    """
    if sys.stderr.isatty():
        return True
    ours = os.fstat(0)
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if str((process / "fd/1").readlink()) == f"pipe:[{ours.st_ino}]":
                return True
    return False


def _read(warn: Callable[[str], None]) -> str:
    # Line ends stay as they are, since they may be what a piped diff changes.
    with (
        signals.let_in(signals.as_ctrl_c),
        open(0, encoding="utf-8-sig", errors="surrogateescape", newline="", closefd=False) as file,
    ):
        raw = file.read(MAX_PROMPT + 1)
    if "\0" in raw:
        raise CannotRun("stdin is binary or UTF-16; pipe UTF-8, or attach an image with --image")
    if len(raw) > MAX_PROMPT:
        raise CannotRun(
            f"stdin has over {MAX_PROMPT:,} characters; put it in a file, and name that instead"
        )
    text = raw.encode(errors="surrogateescape").decode(errors="replace")
    if text != raw:
        warn("some bytes on stdin are not UTF-8, and the model gets \ufffd in their place")
    return text
