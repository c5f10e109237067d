"""This is httpx's transport for an address that needs no proxy: h11 on asyncio's own sockets.

httpx's default goes through httpcore and anyio, which cost a third of each step's own time and a
seventh of the start-up.
"""

from __future__ import annotations

import asyncio
import select
import ssl
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from functools import partial

import h11
import httpx

IDLE_SECONDS = 60
"""A connection that was unused for this long may have been dropped on the way, without a word."""
_MOST_HEADER_BYTES = 100 * 1024
_MOST_UNREAD_BYTES = 2**20
_NEXT_ADDRESS_SECONDS = 0.25
_PORTS = {"http": 80, "https": 443}


class DirectTransport(httpx.AsyncBaseTransport):
    def __init__(self, trust: ssl.SSLContext | None) -> None:
        self._trust = trust
        self._open: set[_Connection] = set()
        self._idle: defaultdict[tuple[str, int], list[_Connection]] = defaultdict(list)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, seconds = request.url, request.extensions["timeout"]
        if url.scheme not in _PORTS or not url.host:
            raise httpx.UnsupportedProtocol(url.scheme)
        origin = (url.raw_host.decode(), _PORTS[url.scheme] if url.port is None else url.port)
        connection = self._reused(origin) or await self._connect(*origin, seconds["connect"])
        try:
            head = await connection.ask(request, seconds["read"])
        except BaseException:
            connection.close()
            raise
        body = _Body(connection, partial(self._idle[origin].append, connection))
        return httpx.Response(head.status_code, headers=head.headers.raw_items(), stream=body)

    async def aclose(self) -> None:
        for connection in list(self._open):
            connection.close()
        await asyncio.sleep(0)  # asyncio closes the sockets in its next round.

    def _reused(self, origin: tuple[str, int]) -> _Connection | None:
        while idle := self._idle[origin]:
            if (connection := idle.pop()).is_fresh():
                return connection
            connection.close()
        return None

    async def _connect(self, host: str, port: int, seconds: float) -> _Connection:
        if not 0 < port < 2**16:
            raise httpx.ConnectError("there is no such port")
        try:
            async with asyncio.timeout(seconds):
                _, connection = await asyncio.get_running_loop().create_connection(
                    partial(_Connection, self._open),
                    host,
                    port,
                    ssl=self._trust,
                    happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS,
                )
        except TimeoutError as error:
            raise httpx.ConnectTimeout("no answer") from error
        except (OSError, UnicodeError) as error:
            raise httpx.ConnectError(str(error) or "it hung up") from error
        return connection


class _Connection(asyncio.Protocol):
    _socket: asyncio.Transport

    def __init__(self, open_ones: set[_Connection]) -> None:
        self._open_ones, self._loop = open_ones, asyncio.get_running_loop()
        self._http = h11.Connection(h11.CLIENT, _MOST_HEADER_BYTES)
        self._news = asyncio.Event()
        self._fault: Exception | None = None
        self._unread = 0
        self._patience = self._idle_since = 0.0

    async def ask(self, request: httpx.Request, patience: float) -> h11.Response:
        """Send `request`, and return the head of its answer. Silence may last for `patience`."""
        self._patience = patience
        try:
            head = h11.Request(
                method=request.method, target=request.url.raw_path, headers=request.headers.raw
            )
            parts = (head, h11.Data(request.content), h11.EndOfMessage())
            self._socket.write(b"".join(self._http.send(part) or b"" for part in parts))
        except h11.LocalProtocolError as error:
            raise httpx.LocalProtocolError(str(error)) from error
        while not isinstance(event := await self._next_event(), h11.Response):
            pass
        return event

    async def body(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self._next_event(), h11.Data):
            yield bytes(event.data)

    def make_idle(self) -> bool:
        """Make ready for another request, or return False if this connection can carry none."""
        if (self._http.our_state, self._http.their_state) != (h11.DONE, h11.DONE):
            return False
        self._http.start_next_cycle()
        self._socket.resume_reading()
        self._idle_since = self._loop.time()
        return True

    def is_fresh(self) -> bool:
        """Whether this idle connection can be trusted with another request."""
        # Whatever a server sends unasked, such as a 408, means that it is hanging up.
        if self._http.trailing_data != (b"", False) or self._socket.is_closing():
            return False
        # The kernel may have news that the event loop has not yet fetched.
        news = select.poll()
        news.register(self._socket.get_extra_info("socket"), select.POLLIN)
        return not news.poll(0) and self._loop.time() < self._idle_since + IDLE_SECONDS

    def close(self) -> None:
        self._socket.abort()

    async def _next_event(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                if self._fault:
                    raise httpx.ReadError(str(self._fault)) from self._fault
                self._unread = 0
                self._socket.resume_reading()
                self._news.clear()
                async with asyncio.timeout(self._patience):
                    await self._news.wait()
        except h11.RemoteProtocolError as error:
            hung_up = self._http.trailing_data[1]
            cause = "the server hung up before its answer was whole" if hung_up else str(error)
            raise httpx.RemoteProtocolError(cause) from error
        if event is h11.PAUSED:
            raise httpx.RemoteProtocolError("the server changed to another protocol")
        return event

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._socket = transport
        self._open_ones.add(self)

    def data_received(self, data: bytes) -> None:
        self._http.receive_data(data)
        self._unread += len(data)
        if self._unread > _MOST_UNREAD_BYTES:
            self._socket.pause_reading()
        self._news.set()

    def resume_writing(self) -> None:
        self._news.set()  # The time that a long upload took is not the server's silence.

    def connection_lost(self, exc: Exception | None) -> None:
        self._open_ones.discard(self)
        self._fault = exc
        if exc is None:  # An answer with no stated length ends here, and any other is cut off.
            self._http.receive_data(b"")
        self._news.set()


class _Body(httpx.AsyncByteStream):
    def __init__(self, connection: _Connection, give_back: Callable[[], None]) -> None:
        self._connection, self._give_back = connection, give_back

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._connection.body()

    async def aclose(self) -> None:
        if self._connection.make_idle():
            self._give_back()
        else:
            self._connection.close()
