"""Connects to one server when needed, limits each wait, and reconnects after a failure."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import httpx2
from mcp import Client, ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.types import PARSE_ERROR, Implementation
from pydantic import ValidationError

import oceancode
from oceancode import SessionContext, ToolError, format_duration, parse_duration, printable
from oceancode_mcp.hiding import hidden
from oceancode_mcp.listings import mend_listing
from oceancode_mcp.settings import ServerSettings
from oceancode_mcp.transports import Http, Stdio

T = TypeVar("T")
Request = Callable[[Client], Awaitable[T]]

_PROBE_SECONDS = 5
_CLOSING_SECONDS = 4


class Unavailable(Exception):
    """The server could not be started or reached. The message is the cause."""


class Connection:
    """One connection to a server.

    The SDK's client must be entered and left by the same task, so it runs in a task of its own.
    """

    def __init__(self, transport: Stdio | Http) -> None:
        self.transport = transport
        self.active_requests = 0
        self._request_ended = asyncio.Event()
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._run())

    async def send(self, request: Request[T]) -> T:
        self.active_requests += 1
        try:
            return await request(await self._connected())
        finally:
            self.active_requests -= 1
            self._request_ended.set()

    async def _connected(self) -> Client:
        either: list[asyncio.Future[Any]] = [self._client, self._task]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if self._task.done():
            raise (not self._task.cancelled() and self._task.exception()) or ConnectionError()
        return self._client.result()

    @property
    def ended(self) -> bool:
        return self._task.done()

    async def close(self) -> None:
        while (
            self.active_requests
        ):  # Let the requests under way finish. Each has its own time limit.
            self._request_ended.clear()
            await self._request_ended.wait()
        while not self._task.done():  # A second cancellation cuts short a shutdown that hangs.
            self._task.cancel()
            await asyncio.wait([self._task], timeout=_CLOSING_SECONDS)
        if not self._task.cancelled():
            # This marks the error as seen. Every request that it affected has already raised it.
            self._task.exception()

    def explain(self, error: BaseException) -> str:
        if self.transport.failure_cause:
            return self.transport.failure_cause
        error = _unwrapped(error)
        # That error's message would quote the header's value, which may be a secret.
        if isinstance(error.__cause__, httpx2.LocalProtocolError):
            return 'one of its "headers" is not valid in HTTP'
        if isinstance(error.__cause__, httpx2.RequestError):
            error = error.__cause__
        if isinstance(error, ValidationError) or getattr(error, "code", None) == PARSE_ERROR:
            return "its answer is not valid MCP"
        cause = str(error).strip().partition("\n")[0][:300] or type(error).__name__
        if isinstance(error, httpx2.ConnectError) and "certificate" in cause.lower():
            cause += "; if you trust it, add its authority to the system's store or SSL_CERT_FILE"
        return cause

    async def _run(self) -> None:
        """Connect with the older handshake, and negotiate a version only if that is refused.

        Some older servers quit if they are sent a version query first.
        """
        try:
            await self._run_client("legacy")
        except Exception as group:
            error = _unwrapped(group)
            refused = isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError)
            if self._client.done() or not refused:
                raise
            await self._run_client("auto")

    async def _run_client(self, mode: str) -> None:
        us = Implementation(name="oceancode", version=oceancode.__version__)
        async with Client(
            self.transport.open(),
            mode=mode,
            client_info=us,
            cache=None,
            middleware=[mend_listing],
            validate_tool_results=False,
        ) as client:
            self._client.set_result(client)
            await asyncio.Future()


class Server:
    def __init__(self, name: str, settings: ServerSettings, ctx: SessionContext) -> None:
        self.name, self.settings, self._ctx = name, settings, ctx
        self.failure = ""
        """Why the server was left out, or has been out of reach since it last answered."""
        self._connection: Connection | None = None
        self._closing: set[asyncio.Task[None]] = set()

    def hide(self, text: str) -> str:
        return hidden(text, self.settings, self._ctx)

    def warn(self, text: str) -> None:
        self._ctx.warn(_one_line(f"MCP server {self.name} {self.hide(text)}"))

    def give_up(self, cause: str) -> None:
        self.failure = cause
        self.warn(f"is left out: {cause}")

    async def start(self, first: Request[T]) -> T:
        """Connect if necessary and make the `first` request, all within `start_timeout`."""
        connection, seconds = self._connect(), parse_duration(self.settings.start_timeout)
        try:
            async with asyncio.timeout(seconds):
                answer = await connection.send(first)
                self.failure = ""
                return answer
        except TimeoutError:
            cause = f'no answer within its "start_timeout" of {format_duration(seconds)}'
            cause += connection.transport.stderr_summary
        except Exception as error:
            cause = connection.explain(error)
        self.failure = cause
        self._drop(connection)
        raise Unavailable(cause)

    async def request(self, request: Request[T]) -> T:
        """Make a request, and raise any failure as a `ToolError`.

        A request that the server may have acted on is never retried.
        """
        # A server that lost our session was restarted, and has not acted on the request.
        with suppress(SessionNotFoundError):
            return await self._request(request)
        try:
            return await self._request(request)
        except SessionNotFoundError:
            raise self._failure("keeps losing the session") from None

    async def close(self) -> None:
        if self._connection:
            self._drop(self._connection)
        if self._closing:
            await asyncio.wait(self._closing)

    async def _request(self, request: Request[T]) -> T:
        connection, seconds = self._connect(), parse_duration(self.settings.timeout)
        try:
            await self.start(lambda _: asyncio.sleep(0))
        except Unavailable as error:
            raise self._failure(f"is not available: {error}") from None
        try:
            async with asyncio.timeout(seconds):
                return await connection.send(request)
        except SessionNotFoundError:
            self._drop(connection)
            raise
        except TimeoutError:
            fault = f'gave no answer within its "timeout" of {format_duration(seconds)}'
            if not await _answers(connection, min(seconds, _PROBE_SECONDS)):
                self.failure = f"it {fault}"
                self._drop(connection)
        except Exception as error:
            broken = isinstance(error, ConnectionClosedError)
            if isinstance(error, MCPError) and not broken and _is_refusal(error, connection):
                raise ToolError(error.message) from None
            self.failure = connection.explain(error)
            fault = f"failed: {self.failure}"
            if broken and isinstance(connection.transport, Stdio):
                self._drop(connection)
        raise self._failure(fault, " Whether the call took effect is unknown.")

    def _connect(self) -> Connection:
        if self._connection and self._connection.ended:
            self._drop(self._connection)
        if not self._connection:
            settings, ctx = self.settings, self._ctx
            self._connection = connection = Connection(
                Http(settings, ctx)
                if settings.url
                else Stdio(settings, ctx, self.warn, lambda: self._lost(connection))
            )
        return self._connection

    def _lost(self, connection: Connection) -> None:
        """Handle the end of the server's output, unless a request under way will report it."""
        if not connection.active_requests:
            if self._connection is connection:
                self.failure = connection.transport.failure_cause
            self.warn(f"failed: {connection.transport.failure_cause}")
            self._drop(connection)

    def _drop(self, connection: Connection) -> None:
        """Close `connection` in the background, since a server that failed may be slow to exit."""
        if self._connection is connection:
            self._connection = None
            self._closing.add(task := asyncio.create_task(connection.close()))
            task.add_done_callback(self._closing.discard)

    def _failure(self, fault: str, advice: str = "") -> ToolError:
        self.warn(fault)
        return ToolError(_one_line(f"The MCP server {self.name} {self.hide(fault)}.{advice}"))


def _unwrapped(error: BaseException) -> BaseException:
    return _unwrapped(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _is_refusal(error: MCPError, connection: Connection) -> bool:
    """Return whether the server itself refused the request, with a message for the model."""
    status = connection.transport.failure_cause
    return error.code != PARSE_ERROR and (not status or status.endswith("400"))


async def _answers(connection: Connection, seconds: float) -> bool:
    """Return whether the server still answers, which tells a slow tool from a hung server."""
    with suppress(Exception):
        await asyncio.wait_for(connection.send(lambda client: client.list_tools()), seconds)
        return True
    return False


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())
