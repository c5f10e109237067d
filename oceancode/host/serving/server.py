"""Answers the connections to a host's socket. Nothing that a client does can harm the run."""

from __future__ import annotations

import asyncio
import json
import os
from collections.abc import Coroutine
from contextlib import nullcontext, suppress
from typing import Any

from oceancode.errors import CannotRun, describe
from oceancode.host.host import Host
from oceancode.host.launch import Launch
from oceancode.host.serving import wire
from oceancode.protocol.shapes import require_command, require_keys
from oceancode.text import printable
from oceancode.version import __version__

PATIENCE = 10
"""The seconds that a client has to send its request."""
STALL_SECONDS = 600
"""A client that reads nothing for this long is dropped, so that it keeps no loop spending."""
_KEYS: dict[str, dict[str, Any]] = {
    "attach": {},
    "subscribe": {},
    "ping": {},
    "commands": {},
    "send": {"command": Any},
    "submit": {"text": str, "images": list[str]},
    "query": {"name": str, "arguments": dict[str, Any]},
}
_RUBBISH = "that is no request; use `oceancode attach`, or `attach()` in Python"


class Server:
    def __init__(self, host: Host, launch: Launch) -> None:
        self._host, self._launch = host, launch
        self._connections: set[asyncio.Task[None]] = set()

    async def welcome(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Attach the front end that started this process. It hears all since the opening."""
        self._start(self._feed(reader, writer, attends=True, since=self._host.opened_at), writer)
        await asyncio.sleep(0)

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # The process stays for a request, but not for one who only goes on reading.
        self._host.attendance.stay_for(dealt_with := asyncio.Future[None]())
        self._start(self._answer(reader, writer, dealt_with), writer)

    async def finish(self) -> None:
        """Give the readers a moment for the last events of a host that has closed."""
        if self._connections:
            await asyncio.wait(self._connections, timeout=1)

    def _start(self, work: Coroutine[Any, Any, None], writer: asyncio.StreamWriter) -> None:
        async def see_out() -> None:
            try:
                with suppress(OSError):  # The client has gone, or has stopped reading.
                    await work
                    await self._drain(writer)
            finally:
                writer.transport.abort()

        writer.transport.set_write_buffer_limits(0)
        self._connections.add(task := asyncio.create_task(see_out()))
        task.add_done_callback(self._connections.discard)

    async def _answer(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        dealt_with: asyncio.Future[None],
    ) -> None:
        try:
            do, request = await self._read_request(reader)
            if do == "send" and _has_left(writer):
                return  # It gave up waiting, and has told its user to try again.
            if do not in ("attach", "subscribe"):
                self._write(writer, ok=await self._carry_out(do, request))
                return
        except Exception as error:
            fault = f"the session's process failed at that: {describe(error)}"
            words = str(error) if isinstance(error, CannotRun) else fault
            self._write(writer, error=printable(words))
            return
        finally:
            dealt_with.set_result(None)
        await self._feed(reader, writer, attends=do == "attach")

    async def _read_request(self, reader: asyncio.StreamReader) -> tuple[str, dict[str, Any]]:
        try:
            request = json.loads(await asyncio.wait_for(reader.readline(), PATIENCE))
            version, do = request.pop("version"), request.pop("do")
        except TimeoutError:
            raise CannotRun(f"no whole request came within {PATIENCE} s") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise CannotRun(_RUBBISH) from None
        if version != __version__:
            session = self._host.session_id
            raise CannotRun(
                f"session {session} runs in Ocean Code {__version__}, and this is {version!s:.20}; "
                f"let it finish, or move it over with `oceancode sessions stop {session}` and "
                f"`oceancode --resume {session}`, which keeps its cards"
            )
        if not (isinstance(do, str) and do in _KEYS):
            raise CannotRun(_RUBBISH)
        require_keys(f'the request "{do}"', request, _KEYS[do], _KEYS[do])
        return do, request

    async def _carry_out(self, do: str, request: dict[str, Any]) -> Any:
        host = self._host
        match do:
            case "send":
                require_command(command := request["command"])
                if command["type"] == "answer":  # From afar, one cannot know that one was second.
                    host.require_open_card(command["id"])
                host.send(command)
            case "submit":
                await host.submit(request["text"], request["images"])
            case "query":
                return await host.query(request["name"], request["arguments"])
            case "commands":
                return {name: [each.summary, each.usage] for name, each in host.commands.items()}
        return None

    async def _feed(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        *,
        attends: bool,
        since: int | None = None,
    ) -> None:
        host = self._host
        with (
            host.subscribe(since) as events,
            host.attendance.front_end() if attends else nullcontext(),
        ):
            hang_up = asyncio.create_task(_hang_up(reader))
            hang_up.add_done_callback(lambda _: events.close())
            try:
                self._write(writer, ok=self._greeting(events.offset if since is None else since))
                async for event in events:
                    self._write(writer, event=event)
                    await self._drain(writer)
                self._write(writer, closed=True)
            finally:
                hang_up.cancel()

    def _greeting(self, offset: int) -> dict[str, Any]:
        host, launch = self._host, self._launch
        return {
            "session": host.session_id,
            "root": str(host.project.root),
            "cwd": str(host.project.cwd),
            "offset": offset,
            "folder": str(host.folder),
            "pid": os.getpid(),
            "assume_yes": launch.assume_yes,
            "allow": launch.allow,
            "test_command": launch.test_command,
            "output_schema": launch.output_schema,
        }

    def _write(self, writer: asyncio.StreamWriter, **message: Any) -> None:
        host = self._host
        now = wire.Standing(host.log_end, host.settings_revision, host.running)
        writer.write(wire.line({**message, "now": now}))

    async def _drain(self, writer: asyncio.StreamWriter) -> None:
        async with asyncio.timeout(STALL_SECONDS):
            await writer.drain()


def _has_left(writer: asyncio.StreamWriter) -> bool:
    """Return whether the client has closed both ways, and so cannot hear an answer."""
    try:
        os.write(writer.get_extra_info("socket").fileno(), b"")
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return False


async def _hang_up(reader: asyncio.StreamReader) -> None:
    """Return when the client has closed its end. Whatever it sends meanwhile is dropped."""
    with suppress(OSError):
        while await reader.read(2**16):
            await asyncio.sleep(0.1)
