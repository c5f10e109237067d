"""Reads what /proc says of processes and sockets."""

import os
import socket
import struct
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

_LISTEN = "0A"
_MAPPED = bytes(10) + b"\xff\xff"
_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Bound(NamedTuple):
    """A socket that waits for others."""

    host: str
    port: int
    inode: int

    def answers(self, host: str, port: int) -> bool:
        same_family = self.host == "0.0.0.0" and ":" not in host
        return port == self.port and (self.host in (host, "::") or same_family)

    @property
    def address(self) -> tuple[str, int]:
        """Where to connect to it."""
        return _WILDCARDS.get(self.host, self.host), self.port


def bound(protocol: str = "tcp", pid: int | str = "self") -> list[Bound]:
    """List the TCP listeners, or the UDP sockets, in the network of a process."""
    found = []
    for table in (protocol, f"{protocol}6"):
        with suppress(OSError), open(f"/proc/{pid}/net/{table}") as rows:
            for fields in map(str.split, rows):
                if ":" in fields[1] and (protocol == "udp" or fields[3] == _LISTEN):
                    digits, port = fields[1].split(":")
                    words = (int(digits[at : at + 8], 16) for at in range(0, len(digits), 8))
                    host = host_of(b"".join(struct.pack("=I", word) for word in words))
                    found.append(Bound(host, int(port, 16), int(fields[9])))
    return found


def host_of(packed: bytes) -> str:
    packed = packed.removeprefix(_MAPPED)
    return socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed)


def as_loopback(host: str) -> str | None:
    """Return the loopback address that a connection to this address reaches, if it does."""
    host = _WILDCARDS.get(host, host)
    return host if host == "::1" or host.startswith("127.") else None


def sockets_of(pids: Iterable[int]) -> set[int]:
    """Return the inodes of the sockets that these processes hold."""
    found = set()
    for pid in pids:
        with suppress(OSError), os.scandir(f"/proc/{pid}/fd") as descriptors:
            for each in descriptors:
                with suppress(OSError):
                    if (target := os.readlink(each)).startswith("socket:["):
                        found.add(int(target[8:-1]))
    return found


def number(file: str, key: str) -> int:
    """Read one number from a file such as /proc/PID/status."""
    with open(file, "rb") as lines:
        return int(lines.read().partition(f"\n{key}:".encode())[2].split()[0])
