"""Has the kernel hold chosen system calls of one thread and its children, until we answer."""

import ctypes
import errno
import fcntl
import os
import socket
import struct
from collections.abc import Iterable
from contextlib import suppress

from oceancode.workspace.sandbox.runner import kernel
from oceancode.workspace.sandbox.runner.calls import Call

# Each call's number on x86-64, and on ARM and RISC-V, which lack the older calls.
_TABLE = """
    bind 49 200           chmod 90 -           chown 92 -         connect 42 203     creat 85 -
    fchmod 91 52          fchmodat 268 53      fchmodat2 452 452  fchown 93 55       fchownat 260 54
    fremovexattr 199 16   fsetxattr 190 7      futimesat 261 -    kill 62 129        lchown 94 -
    io_uring_setup 425 425                     link 86 -          linkat 265 37      listen 50 201
    lremovexattr 198 15   lsetxattr 189 6      mkdir 83 -         mkdirat 258 34     mknod 133 -
    mknodat 259 33        open 2 -             openat 257 56      openat2 437 437    prctl 157 167
    removexattr 197 14    removexattrat 466 466                   rename 82 -        renameat 264 38
    renameat2 316 276     rmdir 84 -           seccomp 317 277    sendmmsg 307 269   sendmsg 46 211
    sendto 44 206         setxattr 188 5       setxattrat 463 463 socket 41 198      symlink 88 -
    symlinkat 266 36      truncate 76 45       unlink 87 -        unlinkat 263 35    utime 132 -
    utimensat 280 88      utimes 235 -         pidfd_send_signal 424 424
    rt_sigqueueinfo 129 138
"""
_MACHINES = {"x86_64": (0xC000003E, 1), "aarch64": (0xC00000B7, 2), "riscv64": (0xC00000F3, 2)}
_X32 = 0x40000000
_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, 16)  # The last is netlink.

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _HOLD, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_SET_FILTER, _KEEP_SPECULATION, _NEW_LISTENER, _WAIT_KILLABLE = 1, 4, 8, 32
_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_CONTINUE = _WAKE_ON_THIS_CORE = 1
_NOTICE = struct.Struct("=QIIiIQ6Q")

_Step = tuple[int, int, int, int]


class Listener:
    """Making one puts the filter on the calling thread, for good. Raises `OSError` if it cannot."""

    def __init__(self, held: Iterable[str], open_flags: int | None, *, closed: bool) -> None:
        """An `open` is held if it has one of `open_flags`, or always if that is None."""
        machine = os.uname().machine
        if machine not in _MACHINES or struct.calcsize("P") != 8:
            raise OSError(errno.ENOSYS, f"no table of system calls for {machine}")
        architecture, column = _MACHINES[machine]
        words = _TABLE.split()
        pairs = zip(words[::3], words[column::3], strict=True)
        numbers = {name: int(number) for name, number in pairs if number != "-"}
        self._names = {number: name for name, number in numbers.items()}

        # Another architecture's calls have other numbers, so they would pass unseen.
        program = [_load(4), (_IF_EQUAL, 1, 0, architecture), _fail(errno.ENOSYS)]
        program += [_load(0), (_IF_ANY_BIT, 0, 1, _X32), _fail(errno.ENOSYS)]
        for name, steps in _rules(held, open_flags, closed).items():
            if name in numbers:
                program += [(_IF_EQUAL, 0, len(steps), numbers[name]), *steps]
        self.descriptor = _install(numbers["seccomp"], [*program, _end(_ALLOW)])
        with suppress(OSError):  # From Linux 6.6 on, this saves a switch of cores for each call.
            fcntl.ioctl(self.descriptor, _SET_FLAGS, _WAKE_ON_THIS_CORE)

    def next(self) -> Call:
        while True:
            with suppress(FileNotFoundError, InterruptedError):  # The caller may have been killed.
                notice = fcntl.ioctl(self.descriptor, _RECEIVE, bytes(_NOTICE.size))
                call, thread, _, number, _, _, *arguments = _NOTICE.unpack(notice)
                return Call(call, thread, self._names[number], arguments)

    def answer(self, call: int, error: int) -> None:
        """Fail a call with this error number, or let it go on if that is 0."""
        with suppress(FileNotFoundError):
            answer = struct.pack("=QqiI", call, 0, -error, 0 if error else _CONTINUE)
            fcntl.ioctl(self.descriptor, _SEND, answer)


def _rules(held: Iterable[str], open_flags: int | None, closed: bool) -> dict[str, list[_Step]]:
    hold, allow = _end(_HOLD), _end(_ALLOW)
    rules = {name: [hold] for name in held}
    for name, index in {"open": 1, "openat": 2}.items():
        if name in rules and open_flags is not None:
            rules[name] = [_argument(index), (_IF_ANY_BIT, 0, 1, open_flags), hold, allow]
    if "sendto" in rules:  # It is held only if it names an address.
        some = (_IF_EQUAL, 0, 2, 0), _argument(4, high=True), (_IF_EQUAL, 1, 0, 0)
        rules["sendto"] = [_argument(4), *some, hold, allow]
    # These would hide their paths from us. Programs fall back, as they do on an older kernel.
    rules["openat2"] = rules["io_uring_setup"] = [_fail(errno.ENOSYS)]
    # A program that hid its memory could open no file, so that request succeeds and does nothing.
    rules["prctl"] = [_argument(0), (_IF_EQUAL, 0, 1, kernel.SET_DUMPABLE), _fail(0), allow]
    if closed:
        known = [(_IF_EQUAL, len(_FAMILIES) - at, 0, each) for at, each in enumerate(_FAMILIES)]
        rules["socket"] = [_argument(0), *known, _fail(errno.EAFNOSUPPORT), allow]
    return rules


def _install(seccomp: int, program: list[_Step]) -> int:
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *each) for each in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    flags = _NEW_LISTENER | _KEEP_SPECULATION
    kernel.give_up_new_privileges()
    with suppress(OSError):  # From Linux 5.19 on, a signal need not interrupt a held call.
        return kernel.syscall(seccomp, _SET_FILTER, flags | _WAIT_KILLABLE, header)
    return kernel.syscall(seccomp, _SET_FILTER, flags, header)


def _load(offset: int) -> _Step:
    return _LOAD, 0, 0, offset


def _argument(index: int, *, high: bool = False) -> _Step:
    return _load(16 + 8 * index + 4 * high)


def _end(action: int) -> _Step:
    return _RETURN, 0, 0, action


def _fail(error: int) -> _Step:
    return _end(_FAIL | error)
