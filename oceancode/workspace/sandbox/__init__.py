"""Starts a command so that the operating system refuses the writes that it must not make."""

import functools
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeVar, get_args

from oceancode.errors import CannotRun, unknown
from oceancode.records import record

SandboxLevel = Literal["bubblewrap", "landlock", "seatbelt", "rules"]
Started = TypeVar("Started")

_LEVELS: tuple[SandboxLevel, ...] = get_args(SandboxLevel)
_PLATFORMS = {"bubblewrap": "linux", "landlock": "linux", "seatbelt": "darwin"}
# git needs /dev/null; test runners need terminals and, for multiprocessing, shared memory.
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm")
# In a container, root often works on another user's files, so it keeps these capabilities. It must
# lose the right to mount.
_ROOT_KEEPS = ("CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_CHOWN")
_SEATBELT_READ_ONLY = """(version 1) (allow default) (deny file-write*)
(allow file-write* (subpath (param "WRITABLE")))
(allow file-write-data (regex #"^/dev/(null|zero|tty|ptmx|ttys[0-9]+|fd/[0-9]+|dtracehelper)$"))"""
_SEATBELT_COPY = """(version 1) (allow default) (deny file-write* (subpath (param "PROTECTED")))
(allow file-write* (subpath (param "WRITABLE")))"""


@record
class Confinement:
    """Says where a command may write.

    Both paths are resolved. `writable` can be written even if it lies inside `protected`.
    """

    protected: Path
    writable: Path
    rest_writable: bool


def sandbox_level() -> SandboxLevel:
    """Return the strongest sandbox that works here, or `rules` if none does."""
    return _first_working(first_choice())


def first_choice() -> SandboxLevel:
    """Return the first sandbox to try. Raises `CannotRun` if `OCEANCODE_SANDBOX` is misspelt."""
    name = os.environ.get("OCEANCODE_SANDBOX", "").strip().lower() or _LEVELS[0]
    if name not in _LEVELS:
        raise CannotRun(f"OCEANCODE_SANDBOX: {unknown('sandbox', name, _LEVELS)}")
    return name


def start_confined(
    level: SandboxLevel,
    confinement: Confinement,
    argv: list[str],
    start: Callable[[list[str]], Started],
) -> Started:
    """Call `start`, which spawns the arguments that it is given, so that `argv` runs confined."""
    match level:
        case "bubblewrap":
            return start([*_bubblewrap(confinement), "--", *argv])
        case "landlock":
            return _under_landlock(confinement, lambda: start(argv))
        case "seatbelt":
            return start([*_seatbelt(confinement), "--", *argv])
        case "rules":
            return start(argv)


@functools.cache
def _first_working(strongest: SandboxLevel) -> SandboxLevel:
    candidates = _LEVELS[_LEVELS.index(strongest) :]
    here = (level for level in candidates if _PLATFORMS.get(level) == sys.platform)
    return next(filter(_passes_trial, here), "rules")


def _passes_trial(level: SandboxLevel) -> bool:
    """Test a sandbox with a real command. Containers and AppArmor often break an installed one."""
    import tempfile

    def run(argv: list[str]) -> None:
        subprocess.run(argv, input=b"", capture_output=True, timeout=20)

    try:
        with tempfile.TemporaryDirectory(prefix="oceancode-trial-") as name:
            folder = Path(name).resolve()
            allowed, refused = folder / "open" / "file", folder / "file"
            allowed.parent.mkdir()
            argv = ["/bin/sh", "-c", 'echo >"$1"; echo >"$2"', "sh", str(allowed), str(refused)]
            start_confined(level, Confinement(folder, allowed.parent, False), argv, run)
            return allowed.exists() and not refused.exists()
    except (OSError, subprocess.TimeoutExpired):
        return False


def _bubblewrap(confinement: Confinement) -> list[str]:
    protected, writable = str(confinement.protected), str(confinement.writable)
    if confinement.rest_writable:
        argv = ["bwrap", "--dev-bind", "/", "/"]
    else:
        argv = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--unshare-pid", "--proc", "/proc"]
    argv += ["--ro-bind", protected, protected, "--bind", writable, writable, "--cap-drop", "ALL"]
    if os.getuid() == 0:
        argv += [word for capability in _ROOT_KEEPS for word in ("--cap-add", capability)]
    return argv


def _seatbelt(confinement: Confinement) -> list[str]:
    return [
        "/usr/bin/sandbox-exec",
        *("-p", _SEATBELT_COPY if confinement.rest_writable else _SEATBELT_READ_ONLY),
        *("-D", f"PROTECTED={confinement.protected}"),
        *("-D", f"WRITABLE={confinement.writable}"),
    ]


def _under_landlock(confinement: Confinement, start: Callable[[], Started]) -> Started:
    """Call `start` in a throwaway thread, because Landlock restricts a thread for good."""
    from concurrent.futures import ThreadPoolExecutor

    from oceancode.workspace.sandbox import landlock

    if confinement.rest_writable:
        others = list(landlock.all_but(confinement.protected))
    else:
        others = [Path(name) for name in _DEVICES if not confinement.protected.is_relative_to(name)]

    def restrict_and_start() -> Started:
        landlock.restrict_thread([confinement.writable, *others])
        return start()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(restrict_and_start).result()
