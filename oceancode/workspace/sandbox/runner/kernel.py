"""The calls to Linux that Python's library lacks."""

import ctypes
import os
import signal
import struct

ROOT_KEEPS = {"CAP_CHOWN": 0, "CAP_DAC_OVERRIDE": 1, "CAP_FOWNER": 3, "CAP_NET_BIND_SERVICE": 10}
"""In a container, root often works on another user's files, so it keeps these capabilities."""
SET_DUMPABLE = 4

_SET_NAME, _SET_CHILD_SUBREAPER, _NO_NEW_PRIVILEGES = 15, 36, 38
_PIDFD_OPEN, _PIDFD_GETFD = 434, 438
_CAPABILITIES_VERSION = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def syscall(number: int, *arguments: int | bytes) -> int:
    return _call("syscall", number, *arguments)


def give_up_new_privileges() -> None:
    """Keep this thread, and all that it starts, from gaining rights as `sudo` does."""
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)


def give_up_capabilities() -> None:
    """Keep only `ROOT_KEEPS` in this thread, and only those that it has."""
    header, held = struct.pack("=Ii", _CAPABILITIES_VERSION, 0), ctypes.create_string_buffer(24)
    _call("capget", header, ctypes.addressof(held))
    kept = struct.unpack_from("=I", held, 4)[0] & sum(1 << bit for bit in ROOT_KEEPS.values())
    _call("capset", header, struct.pack("=6I", kept, kept, 0, 0, 0, 0))


def become_runner() -> None:
    """Adopt orphans, since only an ancestor may read their memory, and keep them out of ours."""
    _call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    _call("prctl", SET_DUMPABLE, 0, 0, 0, 0)
    _call("prctl", _SET_NAME, b"oceancode-runner", 0, 0, 0)  # `killall python` must miss it.


def kill(pid: int) -> None:
    """`os.kill` keeps the interpreter's lock, which the supervisor needs to answer this call."""
    _call("kill", pid, signal.SIGKILL)


def open_process(pid: int) -> int:
    """Return a descriptor that names a process in any namespace."""
    return syscall(_PIDFD_OPEN, pid, 0)


def borrow_descriptor(pid: int, descriptor: int) -> int:
    process = open_process(pid)
    try:
        return syscall(_PIDFD_GETFD, process, descriptor, 0)
    finally:
        os.close(process)


def _call(function: str, *arguments: int | bytes) -> int:
    widened = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result: int = getattr(_libc, function)(*widened)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
