"""A system call that the kernel holds, and what its arguments mean to its caller."""

import errno
import os
import re
from collections.abc import Sequence

WORKING_FOLDER = -100
"""In place of a folder's descriptor, this stands for the caller's working folder."""

_LONGEST_PATH = 4096
_MOST_LINKS = 40
_UNTAGGED = 2**56 - 1
_ITS_OWN = re.compile(r"/+(?:proc/+(?:thread-)?self|dev(?=/+fd))(?=/|$)")


class Stopped(OSError):
    """The sandbox refuses a call. `strerror` says why, in words for the model."""


class Call:
    def __init__(self, id: int, thread: int, name: str, arguments: Sequence[int]) -> None:
        self.id, self.thread, self.name, self.arguments = id, thread, name, arguments

    def integer(self, index: int) -> int:
        """Return an argument that is a C `int`."""
        return (self.arguments[index] + 2**31) % 2**32 - 2**31

    def memory(self, address: int, size: int) -> bytes:
        memory = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, address & _UNTAGGED)
        except OSError:
            raise OSError(errno.EFAULT, "") from None
        finally:
            os.close(memory)

    def text(self, index: int) -> str:
        address = self.arguments[index]
        data = self.memory(address, _LONGEST_PATH) if address else b""
        return os.fsdecode(data.partition(b"\0")[0])

    def descriptor_path(self, descriptor: int) -> str:
        name = "cwd" if descriptor == WORKING_FOLDER else f"fd/{descriptor}"
        return f"/proc/{self.thread}/{name}"

    def file_of(self, descriptor: int) -> str:
        """Return the real path of an open file, or "" for what has none, such as a pipe."""
        path = os.readlink(self.descriptor_path(descriptor))
        return path if _is_on_disk(path) else ""

    def resolve(self, folder: int, name: str, *, follow: bool) -> str:
        """Return the real path of `name`, as `file_of` does, which serves if there is no name.

        `follow` says whether a link at the very end is followed. Raises `OSError`, as the call
        would, if a folder on the way is missing.
        """
        if not name:
            return self.file_of(folder)
        follow = follow or name[-1] == "/"
        path = name if name[0] == "/" else f"{self.descriptor_path(folder)}/{name}"
        for _ in range(_MOST_LINKS):
            if own := _ITS_OWN.match(path):
                path = f"/proc/{self.thread}{path[own.end() :]}"
            above, _, last = path.rstrip("/").rpartition("/")
            if last in ("", ".", ".."):
                return _real(path)
            above = _real(above or "/").rstrip("/")
            path = f"{above}/{last}"
            try:
                target = os.readlink(path) if follow else ""
            except OSError:
                target = ""
            if not target:
                return path
            if above.startswith("/proc/") and not _is_on_disk(target):
                return ""
            path = target if target[0] == "/" else f"{above}/{target}"
        raise OSError(errno.ELOOP, "")


def _is_on_disk(descriptors_target: str) -> bool:
    return descriptors_target[0] == "/" and not descriptors_target.endswith(" (deleted)")


def _real(folder: str) -> str:
    """Have the kernel resolve a folder, which is many times faster than `os.path.realpath`."""
    handle = os.open(folder, os.O_PATH)
    try:
        return os.readlink(f"/proc/self/fd/{handle}")
    finally:
        os.close(handle)
