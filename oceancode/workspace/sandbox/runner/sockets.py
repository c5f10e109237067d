"""Judges the calls that name an address. Commands reach each other and the proxy, and no more."""

import errno
import os
import socket
import struct
import time
from collections.abc import Iterator
from contextlib import suppress

from oceancode.workspace.sandbox.runner import kernel, landlock, procfs
from oceancode.workspace.sandbox.runner.calls import WORKING_FOLDER, Call, Stopped
from oceancode.workspace.sandbox.runner.files import Files, is_beneath
from oceancode.workspace.sandbox.runner.orders import Orders

CALLS = ("bind", "listen", "connect", "sendto", "sendmsg", "sendmmsg")

_LONGEST_ADDRESS = 128
_MOST_MESSAGES = 1024
_MESSAGE_SIZE = 64
_BIND_TO_DEVICE = 25
_TRUSTED_SECONDS = 0.5
"""For this long, a port that was found to be a command's is not looked up again."""


class LocalPort(Exception):
    """The call is for a port on which no command in this sandbox listens, so the host decides."""


class Sockets:
    def __init__(self, orders: Orders, files: Files) -> None:
        self._orders, self._files = orders, files
        self.proxy_port = 0
        self._own_names: set[str] = set()
        self._own_inodes: set[int] = set()
        self._found_at: dict[tuple[str, int], float] = {}

    def judge(self, call: Call) -> None:
        """Raise `OSError` if the call must fail, or `LocalPort` with the host and port."""
        if call.name == "listen":
            self._adopt(call)
        for address in _addresses(call):
            family = int.from_bytes(address[:2], "little")
            if family == socket.AF_UNIX:
                self._unix(call, address[2:])
            elif family in (socket.AF_INET, socket.AF_INET6):
                packed = address[4:8] if family == socket.AF_INET else address[8:24]
                self._internet(call, procfs.host_of(packed), int.from_bytes(address[2:4]))
            elif family == socket.AF_UNSPEC and call.name.startswith("send"):
                raise OSError(errno.EAFNOSUPPORT, "")  # UDP would take it for an IPv4 address.

    def _unix(self, call: Call, name: bytes) -> None:
        if name[:1] in (b"", b"\0"):
            # In a network of its own, or under a recent Landlock, the kernel guards these.
            ours = self._orders.private or self._orders.landlock >= landlock.SCOPES_FROM
            path = f"@{os.fsdecode(name[1:])}"
        else:
            text = os.fsdecode(name.partition(b"\0")[0])
            path = call.resolve(WORKING_FOLDER, text, follow=call.name != "bind")
            if call.name == "bind":
                if os.path.lexists(path):
                    raise OSError(errno.EADDRINUSE, "")
                self._files.change(path, makes=True)
            else:
                os.lstat(path)
            # Any sandbox of this session may have made a socket in the temp folder.
            ours = is_beneath(path, self._orders.writable[0])
        if call.name == "bind":
            self._own_names.add(path)
        elif not (ours or path in self._own_names):
            raise Stopped(errno.EACCES, f"{path} is another program's socket")

    def _internet(self, call: Call, named: str, port: int) -> None:
        protocol = os.getxattr(call.descriptor_path(call.integer(0)), "system.sockprotoname")
        is_tcp = b"TCP" in protocol
        if not is_tcp:
            self._adopt(call)
        if call.name == "bind":
            return
        if not (host := procfs.as_loopback(named)):
            what = "a name server" if port == 53 else f"{named}, port {port},"
            raise Stopped(errno.ENETUNREACH, f"{what} is out of reach; only $HTTPS_PROXY leads out")
        if is_tcp and (host, port) != ("127.0.0.1", self.proxy_port):
            if not self._is_own_listener(host, port):
                raise LocalPort(host, port)
        elif not (is_tcp or self._orders.private):
            others = (each for each in procfs.bound("udp") if each.inode not in self._own_inodes)
            if any(each.answers(host, port) for each in others):
                raise Stopped(errno.EACCES, f"UDP port {port} is another program's")

    def _is_own_listener(self, host: str, port: int) -> bool:
        if time.monotonic() < self._found_at.get((host, port), -1) + _TRUSTED_SECONDS:
            return True
        listeners = (each for each in procfs.bound() if each.answers(host, port))
        if found := any(each.inode in self._own_inodes for each in listeners):
            self._found_at[host, port] = time.monotonic()
        return found

    def _adopt(self, call: Call) -> None:
        """Note a socket as a command's own, and keep other machines from reaching it."""
        inode = os.stat(call.descriptor_path(call.integer(0))).st_ino
        if inode not in self._own_inodes and not self._orders.private:
            # A container may forbid this. There, only its published ports can be reached anyway.
            with suppress(OSError):
                process = procfs.number(f"/proc/{call.thread}/status", "Tgid")
                with socket.socket(fileno=kernel.borrow_descriptor(process, call.integer(0))) as it:
                    if it.family != socket.AF_UNIX:
                        it.setsockopt(socket.SOL_SOCKET, _BIND_TO_DEVICE, b"lo")
        self._own_inodes.add(inode)


def _addresses(call: Call) -> Iterator[bytes]:
    arguments = call.arguments
    if call.name in ("bind", "connect"):
        named = [(arguments[1], call.integer(2))]
    elif call.name == "sendto":
        named = [(arguments[4], call.integer(5))]
    else:
        count = {"listen": 0, "sendmsg": 1}.get(call.name, min(call.integer(2), _MOST_MESSAGES))
        starts = (arguments[1] + index * _MESSAGE_SIZE for index in range(count))
        named = [struct.unpack("=Qi", call.memory(start, 12)) for start in starts]
    for address, size in named:
        if address and size > 0:
            yield call.memory(address, min(size, _LONGEST_ADDRESS))
