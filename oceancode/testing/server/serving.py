"""The scripted server itself, which handles connections, the script, faults and a prompt cache."""

import json
import re
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email.message import Message as Headers
from http.server import BaseHTTPRequestHandler
from itertools import count
from socketserver import ThreadingTCPServer
from typing import Any, Self

from oceancode.model.messages import Json
from oceancode.model.provider import Usage
from oceancode.testing.script import Reply, Script, Seen, player
from oceancode.testing.server.chat import Chat, in_dialect
from oceancode.testing.server.dialect import Dialect
from oceancode.testing.server.gemini import Gemini
from oceancode.testing.server.history import Rejected
from oceancode.testing.server.messages import Messages
from oceancode.testing.server.responses import Responses
from oceancode.testing.server.wire import Failure, ParsedRequest, Wire

_WIRES: dict[str, Wire] = {
    "anthropic": Messages(),
    "openai": Responses(),
    "gemini": Gemini(),
    "openai-compatible": Chat(),
}
WIRES = tuple(_WIRES)
"""The names of the wires. Each is the prefix of the provider that speaks it."""

_EVENTS = "text/event-stream"
_PAGE = b"<!DOCTYPE html>\n<html><title>Sign in</title><body>Sign in to the network</body></html>"


@dataclass
class Verbatim(Reply):
    """A reply that is sent as it is: a recorded stream, or an error of your own."""

    body: bytes = b""
    status: int = 200
    content_type: str = _EVENTS
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def events(cls, *events: Json) -> Self:
        return cls(body="".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())

    @classmethod
    def error(cls, status: int, error: Json, headers: Mapping[str, str] | None = None) -> Self:
        body = json.dumps({"error": error}).encode()
        return cls(body=body, status=status, content_type="application/json", headers=headers or {})


class ScriptedServer(ThreadingTCPServer):
    """Serves `script` on loopback for the length of a `with` block.

    A function as script runs on its connection's thread, and what it raises is raised again at
    the end of the block. Without `keep_requests`, only the latest request stays in `requests`.
    `now` is the clock by which the prompt cache expires.
    """

    daemon_threads = True
    request_queue_size = 128
    key = "scripted-key-0123456789"

    def __init__(
        self,
        script: Script,
        *,
        keep_requests: bool = True,
        now: Callable[[], float] = time.time,
        dialect: Dialect | None = None,
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests: list[Seen] = []
        """The requests that reached the script."""
        self.refreshes: list[Seen] = []
        """The requests that wanted no output and only renewed the cache."""
        self.rejections: list[str] = []
        """The rule that each refused request broke."""
        self.dialect = dialect
        self.refusals: list[str] = []
        """The words for each request that only the `dialect` refused. These are no `rejections`."""
        self.headers = Headers()
        """The headers of the latest request."""
        self.documents: dict[str, Json] = {}
        """The JSON that a GET request finds at each path, such as a list of models."""
        self._play, self._keep_requests, self._now = player(script), keep_requests, now
        self._call_numbers = count(1)
        self._cache: dict[tuple[str, str], float] = {}
        self._script_errors: list[Exception] = []
        self._connections: set[socket.socket] = set()
        self._closing = threading.Event()

    def model(self, wire: str) -> str:
        """Return the full name of a model on `wire`. The `openai-compatible` model has no price."""
        return f"{wire}/{_WIRES[wire].model}"

    def base_url(self, wire: str) -> str:
        return self.url + _WIRES[wire].url_suffix

    def env(self, wire: str) -> dict[str, str]:
        """Return the variables that point the provider of `wire` at this server."""
        spoken = _WIRES[wire]
        return {spoken.url_variable: self.base_url(wire), spoken.key_variable: self.key}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(60,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        stopping = threading.Thread(target=self.shutdown)
        stopping.start()
        # The serving thread notices the shutdown only when someone connects.
        while stopping.is_alive():
            socket.create_connection(self.socket.getsockname()).close()
            stopping.join(0.005)
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server_close()
        if self._script_errors:
            raise self._script_errors[0]

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # A client is free to hang up.
            super().handle_error(request, client_address)

    def _reply_to(self, seen: Seen) -> Reply:
        if not self._keep_requests:
            self.requests.clear()
        self.requests.append(seen)
        try:
            reply = self._play(seen)
        except Exception as error:
            self._script_errors.append(error)
            raise Rejected(f"the script failed: {error}") from error
        self._closing.wait(reply.delay)
        # Ids stay unique when one session meets several servers in turn.
        stem = f"call_{self.server_address[1]}_"
        calls = [replace(c, id=c.id or f"{stem}{next(self._call_numbers)}") for c in reply.calls]
        return replace(reply, calls=calls)

    def _usage(self, wire: Wire, parsed: ParsedRequest, reply: Reply) -> Usage:
        """Work out the usage. The longest cached prefix is read, and the whole prompt is cached."""
        said = [reply.text, reply.thinking, *(call.arguments for call in reply.calls)]
        usage = Usage(parsed.history.tokens, min(len("".join(said)) // 4, parsed.seen.max_output))
        if not parsed.cache_seconds:
            return usage
        owner, now = json.dumps([parsed.seen.model, parsed.settings]), self._now()
        prefixes = reversed(parsed.history.prefixes)
        live = (size for digest, size in prefixes if self._cache.get((owner, digest), 0) > now)
        usage.cached = next(live, 0)
        self._cache[owner, parsed.history.digest] = now + parsed.cache_seconds
        if parsed.cache_seconds == wire.long_cache_seconds:
            usage.cache_write_long = usage.input - usage.cached
        elif wire.long_cache_seconds:
            usage.cache_write = usage.input - usage.cached
        return usage


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ScriptedServer

    def handle(self) -> None:
        self.server._connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server._connections.discard(self.connection)

    def do_GET(self) -> None:
        if (document := self.server.documents.get(self.path)) is None:
            self._not_found()
        else:
            self._send(200, "application/json", json.dumps(document).encode())

    def _not_found(self) -> None:
        self._send_json(Failure(404, {"error": {"message": f"no route {self.path}"}}))

    def do_POST(self) -> None:
        length = int(self.headers.get("content-length", 0))
        if len(raw := self.rfile.read(length)) < length:
            raise ConnectionError("the client gave up in mid-request")
        self.server.headers = self.headers
        wire = next((w for w in _WIRES.values() if re.search(f"{w.route}$", self.path)), None)
        if wire is None:
            self._not_found()
        elif wire.needs_key and not wire.key(self.headers):
            self._fail(wire, Reply(fault="bad-key"))
        else:
            try:
                self._answer(wire, self._read(wire, raw))
            except Rejected as rejected:
                self.server.rejections.append(str(rejected))
                self._send_json(wire.rejection(rejected))

    def _read(self, wire: Wire, raw: bytes) -> ParsedRequest:
        try:
            body = json.loads(raw)
            parsed = wire.read(self.path, self.headers, body)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise Rejected(f"malformed request: {error!r}") from error
        parsed.seen.body = body
        return parsed

    def _answer(self, wire: Wire, parsed: ParsedRequest) -> None:
        if self.server.dialect and (refusal := self.server.dialect.refusal(parsed)):
            self.server.refusals.append(refusal)
            self._send_json(wire.rejection(Rejected(refusal)))
            return
        if parsed.is_refresh:
            self.server.refreshes.append(parsed.seen)
            body = wire.refreshed(parsed, self.server._usage(wire, parsed, Reply()))
            self._send(200, "application/json", json.dumps(body).encode())
            return
        reply = self.server._reply_to(parsed.seen)
        if isinstance(reply, Verbatim):
            self._send(reply.status, reply.content_type, reply.body, reply.headers)
        elif reply.fault in wire.faults:
            self._fail(wire, reply)
        elif reply.fault == "html":
            self._send(200, "text/html", _PAGE)
        else:
            self._stream(wire, parsed, reply)

    def _stream(self, wire: Wire, parsed: ParsedRequest, reply: Reply) -> None:
        stream = wire.stream(parsed, reply, reply.usage or self.server._usage(wire, parsed, reply))
        if self.server.dialect and isinstance(wire, Chat):
            stream = in_dialect(stream, self.server.dialect)
        content = b"".join(map(wire.frame, stream.content))
        if reply.fault in ("drop", "stall"):
            self._send(200, _EVENTS, content, unfinished=True)
            self.close_connection = True
            if reply.fault == "stall":
                self.connection.recv(1)  # This blocks until either side hangs up.
        elif reply.fault == "only-comments":
            self._send(200, _EVENTS, b"", unfinished=True)
            self.close_connection = True
            while not self.server._closing.wait(0.02):  # This raises once the client hangs up.
                self.wfile.write(b"b\r\n: waiting\n\n\r\n")
        elif reply.fault == "bad-call":
            self._send(200, _EVENTS, content + wire.bad_call(stream))
        elif reply.fault == "mid-overload":
            self._send(200, _EVENTS, content + wire.late_overload())
        elif reply.fault == "garbage":
            self._send(200, _EVENTS, content + b'data: {"\xff\x00\x1b[31m]]\n\n')
        else:
            ending = b"".join(map(wire.frame, stream.ending))
            self._send(200, _EVENTS, content + ending + wire.closing_frame)

    def _fail(self, wire: Wire, reply: Reply) -> None:
        failure = wire.faults[str(reply.fault)]
        if reply.retry_after is not None:
            failure = wire.with_wait(failure, reply.retry_after)
        body = json.dumps(failure.body).replace("{key}", json.dumps(wire.key(self.headers))[1:-1])
        self._send(failure.status, "application/json", body.encode(), failure.headers)

    def _send_json(self, failure: Failure) -> None:
        self._send(failure.status, "application/json", json.dumps(failure.body).encode())

    def _send(
        self,
        status: int,
        content_type: str,
        body: bytes,
        headers: Mapping[str, str] | None = None,
        *,
        unfinished: bool = False,
    ) -> None:
        """Send the head and the body in one write, which spares the client a second wake-up."""
        fields = {"content-type": content_type, "transfer-encoding": "chunked", **(headers or {})}
        lines = [f"HTTP/1.1 {status} Scripted", *(f"{k}: {v}" for k, v in fields.items()), "", ""]
        chunk = b"%x\r\n%b\r\n" % (len(body), body) if body else b""
        self.wfile.write(
            "\r\n".join(lines).encode() + chunk + (b"" if unfinished else b"0\r\n\r\n")
        )
