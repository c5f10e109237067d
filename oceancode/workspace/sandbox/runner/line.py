"""The messages between Ocean Code and a runner: JSON, with descriptors, over a Unix socket."""

import json
import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

Message = dict[str, Any]
_HEAD = 4


def send(line: socket.socket, message: Message, descriptors: Sequence[int] = ()) -> None:
    body = json.dumps(message).encode()
    data = len(body).to_bytes(_HEAD) + body
    sent = socket.send_fds(line, [data], descriptors) if descriptors else 0
    if sent < len(data):
        line.sendall(data[sent:])


def receive(line: socket.socket) -> tuple[Message, list[int]]:
    """Raises `ConnectionError` once the other end has closed, or if it makes no sense."""
    head, descriptors, _, _ = socket.recv_fds(line, _HEAD, 1)
    for each in descriptors:
        os.set_inheritable(each, False)
    size = int.from_bytes(_filled(line, head, _HEAD))
    with suppress(ValueError, RecursionError):
        if isinstance(message := json.loads(_filled(line, b"", size)), dict):
            return message, descriptors
    raise ConnectionError("a message made no sense")


def _filled(line: socket.socket, data: bytes, size: int) -> bytes:
    while len(data) < size:
        if not (more := line.recv(size - len(data))):
            raise ConnectionError("the line is closed")
        data += more
    return data
