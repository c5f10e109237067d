"""Uses Linux's Landlock to limit which files one thread, and all that it starts, may open."""

import os
import stat
import struct
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from oceancode.workspace.sandbox.runner import kernel

MOVES_FROM = 2
"""Before this version, no file can be moved to another folder."""
SCOPES_FROM = 6

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_GET_VERSION = 1
_PATH_BENEATH = 1

_WRITE_FILE = 1 << 1
_READ_FILE = 1 << 2
_MAKE_AND_REMOVE = sum(1 << bit for bit in range(4, 13))
_MOVE = 1 << 13
_TRUNCATE = 1 << 14
_OWN_SIGNALS_AND_ABSTRACT_SOCKETS = 0b11


def version() -> int:
    """Return the kernel's version of Landlock, or 0 if it has none."""
    try:
        return kernel.syscall(_CREATE_RULESET, 0, 0, _GET_VERSION)
    except OSError:
        return 0


def restrict_thread(
    version: int, writable: Iterable[str], readable: Iterable[str] = ("/",), *, scoped: bool = False
) -> None:
    """`scoped` also cuts the thread off from other programs' signals and abstract sockets."""
    on_files = _READ_FILE | _WRITE_FILE | (_TRUNCATE if version >= 3 else 0)
    on_folders = on_files | _MAKE_AND_REMOVE | (_MOVE if version >= MOVES_FROM else 0)
    scope = _OWN_SIGNALS_AND_ABSTRACT_SOCKETS if scoped and version >= SCOPES_FROM else 0
    ruleset = kernel.syscall(_CREATE_RULESET, struct.pack("=QQQ", on_folders, 0, scope), 24, 0)
    try:
        for path in writable:
            _allow(ruleset, path, on_files, on_folders)
        for path in readable:
            _allow(ruleset, path, _READ_FILE, _READ_FILE)
        kernel.give_up_new_privileges()
        kernel.syscall(_RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def all_but(hidden: Collection[str], top: str = "/") -> Iterator[str]:
    """Yield the paths that cover all except `hidden`, since Landlock can only grant access."""
    below = [each for each in hidden if each.startswith(top.rstrip("/") + "/")]
    if top in hidden:
        return
    if not below:
        yield top
        return
    # A folder that cannot be listed may still be passed through, as /home often can.
    names = {each[len(top) :].lstrip("/").partition("/")[0] for each in below}
    with suppress(OSError):
        names.update(os.listdir(top))
    for name in names:
        yield from all_but(below, os.path.join(top, name))


def _allow(ruleset: int, path: str, on_files: int, on_folders: int) -> None:
    with suppress(OSError):  # A path that is gone or out of reach needs no rule.
        handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        try:
            rights = on_folders if stat.S_ISDIR(os.fstat(handle).st_mode) else on_files
            kernel.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, handle), 0)
        finally:
            os.close(handle)
