"""Accepts connections and joins them to others, on plain sockets."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

_CHUNK = 2**16
_BACKLOG = 1024
_REST_SECONDS = 0.1
_Step = Callable[[], Awaitable[object]]


class Doors:
    """Listening sockets, and the connections that came in through them."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._open: dict[socket.socket, Callable[[socket.socket], Awaitable[None]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def open(
        self,
        door: socket.socket,
        address: tuple[str, int],
        serve: Callable[[socket.socket], Awaitable[None]],
    ) -> int:
        """Listen on `door`, and return its port. On an `OSError` it is closed."""
        try:
            door.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            door.bind(address)
            door.listen(_BACKLOG)
        except OSError:
            door.close()
            raise
        door.setblocking(False)
        self._open[door] = serve
        self._listen(door)
        return int(door.getsockname()[1])

    def shut(self, door: socket.socket) -> None:
        """Stop listening. The connections go on."""
        if self._open.pop(door, None):
            self._loop.remove_reader(door)
            door.close()

    def close(self) -> list[asyncio.Task[None]]:
        """End everything, and return the tasks that have yet to clean up."""
        for door in list(self._open):
            self.shut(door)
        return [task for task in self._tasks if task.cancel()]

    def start(self, work: Awaitable[None]) -> asyncio.Task[None]:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _listen(self, door: socket.socket) -> None:
        if door in self._open:
            self._loop.add_reader(door, self._accept, door)

    def _accept(self, door: socket.socket) -> None:
        async def serve() -> None:
            with suppress(OSError):
                await handler(_ready(client))

        try:
            (client, _), handler = door.accept(), self._open[door]
        except OSError:  # We may be out of descriptors, and the client will keep.
            self._loop.remove_reader(door)
            self._loop.call_later(_REST_SECONDS, self._listen, door)
        else:
            self.start(serve()).add_done_callback(lambda _: client.close())


def family_of(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


async def dial(line: socket.socket, address: tuple[str, int]) -> socket.socket:
    """Connect `line`, and return it. If that fails, it is closed."""
    try:
        await asyncio.get_running_loop().sock_connect(_ready(line), address)
    except BaseException:
        line.close()
        raise
    return line


async def join(client: socket.socket, server: socket.socket, first: _Step | None = None) -> None:
    """Pass bytes both ways until both are done or one fails, and then close `server`.

    `first` handles the start of what the server says.
    """
    with server, suppress(ExceptionGroup):
        async with asyncio.TaskGroup() as both:
            both.create_task(pump(client, server))
            both.create_task(pump(server, client, first))


async def pump(source: socket.socket, sink: socket.socket, first: _Step | None = None) -> None:
    loop = asyncio.get_running_loop()
    if first:
        await first()
    while data := await loop.sock_recv(source, _CHUNK):
        await loop.sock_sendall(sink, data)
        await asyncio.sleep(0)  # A fast download never blocks, and would starve all other work.
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _ready(line: socket.socket) -> socket.socket:
    line.setblocking(False)
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return line
