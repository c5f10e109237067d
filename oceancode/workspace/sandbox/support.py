"""Finds out, by trying, what this system can enforce."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from typing import get_args

from oceancode.errors import CannotRun, unknown
from oceancode.paths import temporary_folder
from oceancode.workspace.place import Mechanism, Place, Support

_MECHANISMS: tuple[Mechanism, ...] = get_args(Mechanism)
_PLATFORMS = {"bubblewrap": "linux", "landlock": "linux", "seatbelt": "darwin"}
_PATIENCE = 20


_found: dict[Mechanism, Support] = {}


def support() -> Support:
    """Return what works here. The first call takes some 20 ms."""
    choice = first_choice()
    if choice not in _found:
        _found[choice] = _find(choice)
    return _found[choice]


def support_at(place: Place) -> Support:
    """Return what works where a tree's commands run."""
    return place.elsewhere.support if place.elsewhere else support()


def known_support() -> Support | None:
    """Return what works here, if that has been tried."""
    return _found.get(first_choice())


def first_choice() -> Mechanism:
    """Return the first mechanism to try. Raises `CannotRun` if `OCEANCODE_SANDBOX` is misspelt."""
    name = os.environ.get("OCEANCODE_SANDBOX", "").strip().lower() or _MECHANISMS[0]
    if name not in _MECHANISMS:
        raise CannotRun(f"OCEANCODE_SANDBOX: {unknown('sandbox', name, _MECHANISMS)}")
    return name


def _find(strongest: Mechanism) -> Support:
    candidates = _MECHANISMS[_MECHANISMS.index(strongest) :]
    here = (each for each in candidates if _PLATFORMS.get(each) == sys.platform)
    mechanism: Mechanism = next(filter(_stops_a_write, here), "rules")
    supervised = mechanism == "seatbelt"
    if sys.platform == "linux" and strongest != "rules":
        supervised = _can_supervise()
    if mechanism == "rules":
        return Support(mechanism, 0, supervised, f"no sandbox works here; {_remedy()}")
    if mechanism == "seatbelt":
        return Support(mechanism, 0, supervised)
    from oceancode.workspace.sandbox.runner import landlock

    version = landlock.version()
    if mechanism == "bubblewrap" and version < landlock.MOVES_FROM:
        version = 0
    lack = (
        "this system does not let the sandbox watch system calls (seccomp); "
        "use Linux 5.10 or newer, outside any other sandbox that watches them"
    )
    return Support(mechanism, version, supervised, "" if supervised else lack)


def _remedy() -> str:
    if os.environ.get("OCEANCODE_SANDBOX"):
        return "unset OCEANCODE_SANDBOX"
    if sys.platform != "linux":
        return "check that /usr/bin/sandbox-exec runs, which it does not inside another sandbox"
    if shutil.which("bwrap"):
        return "allow bubblewrap user namespaces, or use a kernel and container with Landlock"
    return "install bubblewrap, or use a kernel and container with Landlock"


def _stops_a_write(mechanism: Mechanism) -> bool:
    """Try a real command, since containers and AppArmor often break an installed sandbox."""
    from oceancode.workspace.sandbox.fence import Fence

    def write_both(*prefix: str) -> None:
        argv = [*prefix, "/bin/sh", "-c", 'echo >"$1"; echo >"$2"', "sh", allowed, refused]
        subprocess.run(list(map(str, argv)), input=b"", capture_output=True, timeout=_PATIENCE)

    try:
        with temporary_folder(prefix="oceancode-trial-") as folder:
            allowed, refused = folder / "open" / "file", folder / "file"
            allowed.parent.mkdir()
            fence = Fence(folder, (allowed.parent,), closed=True)
            if mechanism == "bubblewrap":
                from oceancode.workspace.sandbox import bubblewrap

                write_both(*bubblewrap.arguments(fence, ()))
            elif mechanism == "seatbelt":
                from oceancode.workspace.sandbox import seatbelt

                write_both(*seatbelt.arguments(fence, ()))
            else:
                from oceancode.workspace.sandbox.runner import landlock

                version, opened = landlock.version(), [str(allowed.parent)]
                _in_a_thread(lambda: landlock.restrict_thread(version, opened), write_both)
            return allowed.exists() and not refused.exists()
    except (OSError, subprocess.TimeoutExpired):
        return False


def _can_supervise() -> bool:
    """Try what a runner needs: a filter with a listener, and a child's memory and descriptor."""
    from oceancode.workspace.sandbox.runner import kernel, procfs
    from oceancode.workspace.sandbox.runner.seccomp import Listener

    def look_at_a_child() -> None:
        with subprocess.Popen(["/bin/sh", "-c", "read _"], stdin=subprocess.PIPE) as child:
            os.close(os.open(f"/proc/{child.pid}/mem", os.O_RDONLY))
            with os.fdopen(kernel.open_process(child.pid), "rb") as process:
                procfs.number(f"/proc/self/fdinfo/{process.fileno()}", "Pid")

    try:
        _in_a_thread(lambda: os.close(Listener((), 0, closed=False).descriptor), look_at_a_child)
    except (OSError, IndexError):
        return False
    return True


def _in_a_thread(*steps: Callable[[], None]) -> None:
    """Use a throwaway thread, because Landlock and seccomp restrict a thread for good."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        for step in steps:
            thread.submit(step).result()
