"""Requests and notices in both directions, over one pair of byte streams."""

import asyncio
import inspect
import json
import struct
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import asynccontextmanager, closing, suppress
from itertools import count
from typing import IO, Any

from oceancode.errors import ToolError, describe
from oceancode.text import printable

GREETING = b"Ocean Code is ready.\n"
"""The far side's first words. Whatever a login script prints before them is skipped."""
CLOSED = "the line closed"
GARBLED = "something else wrote on the line, or a message on it made no sense"
BEAT_SECONDS = 5.0
BEATS_MISSED = 9
"""A line that is silent for this many beats counts as dropped, at both of its ends."""

Handlers = Mapping[str, Callable[..., Any]]
Message = dict[str, Any]
Judge = Callable[[str, Any], bool]
"""Takes a name, and the result of that request or the arguments of that notice."""
_HEAD = struct.Struct("!II")
_LARGEST = 128 << 20
_FULL = 1 << 20
_OF_NONSENSE = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


class LineDropped(ToolError):
    """The other side is out of reach. The message has the cause."""


@asynccontextmanager
async def streams(
    source: IO[bytes], sink: IO[bytes]
) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    """Wrap two pipes for the length of a block, and close them after it."""
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    reading, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), source)
    with closing(reading):
        writing, flow = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, sink)
        try:
            yield reader, asyncio.StreamWriter(writing, flow, None, loop)
        finally:
            if writing.get_write_buffer_size() or not writing.is_closing():
                writing.abort()


class Line:
    """A message is JSON and then bytes, which are the argument `data`, or the result.

    Notices are handled in order. Each request has a task of its own, and its `OSError` or
    `ToolError` is raised at the caller.
    """

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.dropped: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """This is set to the cause."""
        self._reader, self._writer = reader, writer
        self._handlers: Handlers = {}
        self._is_expected: Judge | None = None
        self._ids = count(1)
        self._asked: dict[int, asyncio.Future[tuple[Message, bytes]]] = {}
        self._answering: dict[int, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._silent_beats = 0

    def open(self, handlers: Handlers, beat: float, is_expected: Judge | None = None) -> None:
        self._handlers, self._is_expected = handlers, is_expected
        self.start(self._listen())
        self.start(self._beat(beat))

    async def call(self, name: str, /, data: bytes | None = None, **arguments: Any) -> Any:
        if self.dropped.done():
            raise LineDropped(self.dropped.result())
        number = next(self._ids)
        self._asked[number] = asyncio.get_running_loop().create_future()
        self._send({"do": name, "with": arguments, "id": number}, data)
        try:
            reply, content = await self._asked[number]
        except asyncio.CancelledError:
            self._send({"cancel": number})
            raise
        finally:
            del self._asked[number]
        match reply:
            case {"os_error": [int() | None as code, str(words)]}:
                raise OSError(code, printable(words))
            case {"error": str(words)}:
                raise ToolError(printable(words))
            case {"result": result, "data": bool(is_data)}:
                if self._accepts(name, result := content if is_data else result):
                    return result
        self.drop(GARBLED)
        raise LineDropped(self.dropped.result())

    def tell(self, name: str, /, data: bytes | None = None, **arguments: Any) -> None:
        self._send({"do": name, "with": arguments}, data)

    @property
    def is_full(self) -> bool:
        return self._writer.transport.get_write_buffer_size() > _FULL

    async def drained(self) -> None:
        with suppress(OSError):
            await self._writer.drain()

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Start work that ends with the line. If it fails, the line is dropped."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._after)
        if self.dropped.done():
            task.cancel()
        return task

    def drop(self, cause: str) -> None:
        if self.dropped.done():
            return
        self.dropped.set_result(cause := printable(cause))
        self._writer.close()
        for task in self._tasks:
            task.cancel()
        for waiting in self._asked.values():
            if not waiting.done():
                waiting.set_exception(LineDropped(cause))

    def _after(self, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        if error := None if task.cancelled() else task.exception():
            self.drop(str(error) if isinstance(error, ToolError) else describe(error))

    def _send(self, message: Message, data: bytes | None = None) -> None:
        if not self._writer.is_closing():
            text = json.dumps(message | {"data": data is not None}).encode()
            self._writer.write(_HEAD.pack(len(text), len(data or b"")) + text + (data or b""))

    async def _beat(self, seconds: float) -> None:
        # Beats are counted, and not the time, so that a pause of our own drops no line.
        while self._silent_beats < BEATS_MISSED:
            self._silent_beats += 1
            self._send({})
            await asyncio.sleep(seconds)
        self.drop(f"it was silent for {seconds * BEATS_MISSED:g} s")

    async def _listen(self) -> None:
        while True:
            sizes = _HEAD.unpack(await self._read(_HEAD.size))
            if sum(sizes) > _LARGEST:
                raise ToolError("something else wrote on the line, or a message was too long")
            text, data = await self._read(sizes[0]), await self._read(sizes[1])
            try:
                self._take(json.loads(text), data)
            except _OF_NONSENSE:
                raise ToolError(GARBLED) from None

    def _accepts(self, name: str, value: object) -> bool:
        return self._is_expected is None or self._is_expected(name, value)

    async def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            more = b""
            with suppress(OSError):
                more = await self._reader.read(size - len(data))
            if not more:
                raise LineDropped(CLOSED)
            data += more
            self._silent_beats = 0
        return bytes(data)

    def _take(self, message: Message, data: bytes) -> None:
        if "do" in message or "with" in message:
            handler = self._handlers[message["do"]]
            arguments = message["with"] | ({"data": data} if message["data"] else {})
            if number := message.get("id"):
                task = self.start(self._answer(number, handler, arguments))
                self._answering[number] = task
                task.add_done_callback(lambda _: self._answering.pop(number, None))
            elif self._accepts(message["do"], arguments):
                handler(**arguments)
            else:
                raise ToolError(GARBLED)
        elif answering := self._answering.get(message.get("cancel", 0)):
            answering.cancel()
        elif (waiting := self._asked.get(message.get("id", 0))) and not waiting.done():
            waiting.set_result((message, data))

    async def _answer(self, number: int, handler: Callable[..., Any], arguments: Message) -> None:
        try:
            result = handler(**arguments)
            result = await result if inspect.isawaitable(result) else result
        except OSError as error:
            self._send({"id": number, "os_error": [error.errno, error.strerror or str(error)]})
        except ToolError as error:
            self._send({"id": number, "error": str(error)})
        except _OF_NONSENSE as error:
            raise ToolError(f"a request made no sense: {error}") from None
        else:
            is_data = isinstance(result, bytes)
            reply = {"id": number, "result": None if is_data else result}
            self._send(reply, result if is_data else None)
