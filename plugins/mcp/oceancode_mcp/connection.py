"""One connection to a server, in whichever version of the protocol the server speaks."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import httpx2
from mcp import Client, ConnectionClosedError, MCPError
from mcp.client import MCPMessage, NotificationFilter
from mcp.client.oauth import OAuthError
from mcp.client.subscriptions import ListenNotSupportedError
from mcp.types import PARSE_ERROR, Implementation
from pydantic import ValidationError

import oceancode
from oceancode_mcp.http import Http
from oceancode_mcp.repairs import repair
from oceancode_mcp.stdio import Stdio

T = TypeVar("T")
Request = Callable[[Client], Awaitable[T]]

_CLOSING_SECONDS = 4
_SUBSCRIBING_SECONDS = 3
_LONGEST_PAUSE_SECONDS = 600
_CHANGES = ("notifications/tools/list_changed", "notifications/prompts/list_changed")


class Connection:
    """The SDK's client must be entered and left by one task, so it runs in a task of its own."""

    def __init__(self, transport: Stdio | Http, on_change: Callable[[], None]) -> None:
        self.transport, self._on_change = transport, on_change
        self.announces_changes = False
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
        while self.active_requests:  # Those under way may finish. Each has its own time limit.
            self._request_ended.clear()
            await self._request_ended.wait()
        while not self._task.done():  # A second cancellation cuts short a shutdown that hangs.
            self._task.cancel()
            await asyncio.wait([self._task], timeout=_CLOSING_SECONDS)
        if not self._task.cancelled():
            # This marks the error as seen. Every request that it affected has already raised it.
            self._task.exception()

    def explain(self, error: BaseException) -> str:
        error = _unwrapped(error)
        for each in (error, error.__cause__):
            if isinstance(each, OAuthError) and isinstance(self.transport, Http):
                return self.transport.explain_login(each)
        if self.transport.failure_cause:
            return self.transport.failure_cause
        # That error's message would quote the header's value, which may be a secret.
        if any(isinstance(each, httpx2.LocalProtocolError) for each in (error, error.__cause__)):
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
        """On stdio, negotiate a version only if the older handshake is refused.

        Some older programs quit if they are sent a version query first.
        """
        first, second = "legacy", "auto"
        if isinstance(self.transport, Http) and not self.transport.is_sse:
            first, second = second, first
        try:
            await self._run_client(first)
        except Exception as group:
            error = _unwrapped(group)
            refused = isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError)
            if self._client.done() or not refused:
                raise
            await self._run_client(second)

    async def _run_client(self, mode: str) -> None:
        us = Implementation(name="oceancode", version=oceancode.__version__)
        async with Client(
            self.transport.open(),
            mode=mode,
            client_info=us,
            cache=None,
            middleware=[repair, NotificationFilter(self._hear)],
            validate_tool_results=False,
        ) as client:
            offers = client.server_capabilities
            lists = (offers.tools, offers.prompts)
            self.announces_changes = any(each and each.list_changed for each in lists)
            if self.announces_changes:
                with suppress(ListenNotSupportedError):
                    await self._listen(client)
            self._client.set_result(client)
            await asyncio.Future()

    def _hear(self, message: MCPMessage[Any]) -> MCPMessage[Any]:
        if message.method in _CHANGES:
            self._on_change()
        return message

    async def _listen(self, client: Client) -> None:
        """Stay subscribed to changes, which the newer protocol sends only on request."""
        pause = 1
        while True:
            try:
                async with (
                    asyncio.timeout(_SUBSCRIBING_SECONDS) as limit,
                    client.listen(tools_list_changed=True, prompts_list_changed=True) as changes,
                ):
                    limit.reschedule(None)
                    if self._client.done():
                        self._on_change()  # One may have been missed meanwhile.
                    else:
                        self._client.set_result(client)
                    async for _ in changes:
                        pause = 1
            except ListenNotSupportedError:
                raise
            except Exception:
                if not self._client.done():
                    self._client.set_result(client)
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _unwrapped(error: BaseException) -> BaseException:
    return _unwrapped(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
