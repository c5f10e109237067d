"""The HTTP proxy that is a sandbox's only way to other machines."""

import asyncio
import base64
import ipaddress
import re
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from oceancode.model.network import proxy_for
from oceancode.workspace.sandbox import relay
from oceancode.workspace.sandbox.passage import Passage

_LONGEST_HEAD = 2**16
_CONNECT_SECONDS = 10
_OURS_ALONE = ("proxy-authorization", "proxy-connection", "connection", "host")
_HEAD = re.compile(
    r"(CONNECT [^\0- \x7f/?#]++|(?!CONNECT )[A-Z][\w-]*+ [^\0- \x7f]++) HTTP/1\.\d"
    r"(\r\n[!-9;-~]++:[^\0\r\n]*+)*+",
    re.ASCII,
)
"""A server could read anything looser as another request than the one that was permitted."""
_HOST = re.compile(r"(?:[\w-]{1,63}+\.?)(?:(?<=\.)[\w-]{1,63}+\.?)*+|[\da-f.]*:[\w:.%]*", re.ASCII)

DialLocal = Callable[[str, int, Passage, str, bool], Awaitable[socket.socket]]
"""Takes a loopback address, a port, who asks, the URL and whether it is a tunnel."""


class Refused(Exception):
    def __init__(self, status: int, reason: str) -> None:
        self.status, self.reason = HTTPStatus(status), reason


class _Request(NamedTuple):
    method: str
    address: SplitResult
    headers: list[tuple[str, str]]
    rest: bytes
    """What came after the head."""

    @property
    def tunnel(self) -> bool:
        return self.method == "CONNECT"

    @property
    def port(self) -> int:
        return self.address.port or (443 if self.tunnel else 80)

    @property
    def upgrades(self) -> bool:
        """Only to a WebSocket, since HTTP/2 would carry requests that no rule has seen."""
        return self.header("upgrade").lower() == "websocket"

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name), "")


async def serve(
    client: socket.socket, passage_of: Callable[[str], Passage | None], dial_local: DialLocal
) -> None:
    """Serve one connection. `passage_of` tells whose `user:password` it has."""
    loop = asyncio.get_running_loop()
    try:
        request = _parsed(*await _read_head(client))
        if not (passage := passage_of(_credentials(request))):
            raise Refused(407, "use the address in $HTTPS_PROXY, with its user and password")
        server, opening = await _connect(request, passage, dial_local)
    except Refused as refusal:
        await loop.sock_sendall(client, _answer(refusal))
        return
    with server:
        await loop.sock_sendall(server, opening)
        if request.tunnel:
            if not opening:
                await loop.sock_sendall(client, b"HTTP/1.1 200 Connection established\r\n\r\n")
        elif not request.upgrades:
            await loop.sock_sendall(server, request.rest)
            await relay.join(client, server, partial(_closing_answer, server, client))
            return
        elif not await _closing_answer(server, client):
            # The server has declined, and would take whatever follows for a new request.
            server.shutdown(socket.SHUT_WR)
            await relay.pump(server, client)
            return
        await loop.sock_sendall(server, request.rest)
        await relay.join(client, server)


async def _closing_answer(server: socket.socket, client: socket.socket) -> bool:
    """Pass on the answer's head, and say there that the client must not use this line again.

    Return whether the server has switched protocols.
    """
    data, interim = b"", True
    while interim:
        try:
            head, data = await _read_head(server, data)
        except Refused:
            raise ConnectionError("the server does not speak HTTP") from None
        first, *lines = head.split("\r\n")
        status = first.partition(" ")[2]
        interim = status.startswith("1") and not status.startswith("101")
        if not status.startswith("1"):
            kept = (each for each in lines if each.partition(":")[0].lower() not in _OURS_ALONE)
            lines = [*kept, "Connection: close"]
        passed = "\r\n".join([first, *lines, "", ""]).encode("latin-1") + (b"" if interim else data)
        await asyncio.get_running_loop().sock_sendall(client, passed)
    return status.startswith("101")


async def _connect(
    request: _Request, passage: Passage, dial_local: DialLocal
) -> tuple[socket.socket, bytes]:
    """Return the far connection, and the head to send on it."""
    url, host = request.address.geturl(), request.address.hostname or ""
    try:
        if local := _loopback(host):
            server = await dial_local(local, request.port, passage, url, request.tunnel)
            return server, _head(request, None)
        if refusal := await passage.refusal(url, tunnel=request.tunnel):
            raise Refused(403, refusal)
        if not (named := proxy_for(url)):
            return await _dial(host, request.port), _head(request, None)
        if (upstream := urlsplit(named)).scheme != "http":
            raise OSError(f"the user's own proxy speaks {upstream.scheme}, and only http can pass")
        return await _dial(upstream.hostname or "", upstream.port or 80), _head(request, upstream)
    except (OSError, ValueError) as error:
        reason = f"{host} cannot be reached: {getattr(error, 'strerror', None) or error}"
        passage.remark(f"{reason}.")
        raise Refused(502, reason) from None


async def _dial(host: str, port: int) -> socket.socket:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    failure: OSError = TimeoutError()
    # IPv4 comes first, since a broken route for IPv6 fails only by silence.
    for family, *_, address in sorted(found, key=lambda each: each[0] != socket.AF_INET):
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                return await relay.dial(socket.socket(family), (str(address[0]), port))
        except OSError as error:
            failure = error if error.errno else OSError("it does not answer")
    raise failure


def _loopback(host: str) -> str | None:
    if f".{host.rstrip('.')}".endswith(".localhost"):
        return "localhost"
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        address = getattr(address, "ipv4_mapped", None) or address
        if address.is_loopback or address.is_unspecified:
            return str(address) if address.is_loopback else "localhost"
    return None


async def _read_head(line: socket.socket, data: bytes = b"") -> tuple[str, bytes]:
    while b"\r\n\r\n" not in data:
        if len(data) > _LONGEST_HEAD:
            raise Refused(431, f"a head has at most {_LONGEST_HEAD:,} bytes")
        if not (more := await asyncio.get_running_loop().sock_recv(line, _LONGEST_HEAD)):
            raise ConnectionError
        if not (data := data + more)[:1].isupper():
            raise Refused(400, "this proxy speaks plain HTTP")
    head, _, rest = data.partition(b"\r\n\r\n")
    return head.decode("latin-1"), rest


def _parsed(head: str, rest: bytes) -> _Request:
    if not _HEAD.fullmatch(head):
        raise Refused(400, "the request's first line, or one of its headers, is malformed")
    first, *lines = head.split("\r\n")
    headers = [(key, value.strip()) for key, _, value in (each.partition(":") for each in lines)]
    with suppress(ValueError):
        method, target, _ = first.split(" ")
        tunnel = method == "CONNECT"
        address = urlsplit(f"https://{target.removesuffix(':443')}/" if tunnel else target)
        address = address._replace(netloc=address.netloc.rpartition("@")[2], fragment="")
        is_host = _HOST.fullmatch(address.hostname or "")
        if is_host and address.port != 0 and (tunnel or address.scheme == "http"):
            return _Request(method, address, headers, rest)
    raise Refused(400, "this is a proxy; ask it for an http:// address, or use CONNECT")


def _credentials(request: _Request) -> str:
    with suppress(ValueError):
        return base64.b64decode(request.header("proxy-authorization").rpartition(" ")[2]).decode()
    return ""


def _head(request: _Request, upstream: SplitResult | None) -> bytes:
    address = request.address
    if request.tunnel and not upstream:
        return b""
    if request.tunnel:
        site = address.netloc if address.port else f"{address.netloc}:443"
        lines = [f"CONNECT {site} HTTP/1.1", f"Host: {site}"]
    else:
        target = address if upstream else address._replace(scheme="", netloc="")
        # One request a connection, since the next might be for another address.
        ending = "upgrade" if request.upgrades else "close"
        lines = [f"{request.method} {target.geturl() or '/'} HTTP/1.1", f"Host: {address.netloc}"]
        kept = (each for each in request.headers if each[0].lower() not in _OURS_ALONE)
        lines += [*map(": ".join, kept), f"Connection: {ending}"]
    if upstream and upstream.username:
        login = f"{unquote(upstream.username)}:{unquote(upstream.password or '')}"
        lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}")
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


def _answer(refusal: Refused) -> bytes:
    body = f"Ocean Code's sandbox: {refusal.reason}\n".encode(errors="replace")
    lines = [
        f"HTTP/1.1 {refusal.status.value} {refusal.status.phrase}",
        *(['Proxy-Authenticate: Basic realm="sandbox"'] if refusal.status == 407 else []),
        "Content-Type: text/plain; charset=utf-8",
        f"Content-Length: {len(body)}",
        "Connection: close",
    ]
    return "\r\n".join([*lines, "", ""]).encode() + body
