"""HTTP and server-sent events for plugins. The only module that knows httpx."""

from __future__ import annotations

import asyncio
import json
import sys
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.request import getproxies, proxy_bypass
from weakref import WeakKeyDictionary

from oceancode.errors import describe
from oceancode.model.messages import Json, Message
from oceancode.model.provider import ProviderError
from oceancode.records import record

# httpx imports its own command line, and with it rich and pygments, unless that fails.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

import httpx  # noqa: E402
import sniffio  # noqa: E402, F401 (httpcore tries this import at each request, and a miss is slow)
from httpx_sse import EventSource  # noqa: E402

MAX_BODY = 10_000_000
_HEADERS = {"accept": "*/*", "accept-encoding": "gzip", "user-agent": "oceancode"}
_GATEWAY_GAVE_UP = (504, 524)
"""The model behind it may have gone on with the request, and bill it."""
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_as_json = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode
_pools: WeakKeyDictionary[object, dict[tuple[bool, str], httpx.AsyncHTTPTransport]] = (
    WeakKeyDictionary()
)


@record
class HttpResponse:
    status: int
    headers: Mapping[str, str]
    """Letter case does not matter."""
    body: bytes
    """The first 10 MB."""
    text: str

    def json(self) -> Json:
        """The body if it is a JSON object, else an empty one: error pages are often HTML."""
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(self.body), dict):
                return value
        return {}

    @property
    def retry_after(self) -> float | None:
        """The seconds that the server asks us to wait."""
        with suppress(KeyError, ValueError):
            return float(self.headers["retry-after-ms"]) / 1000
        with suppress(KeyError, ValueError):
            return float(self.headers["retry-after"])
        with suppress(KeyError, ValueError):
            from email.utils import parsedate_to_datetime

            return parsedate_to_datetime(self.headers["retry-after"]).timestamp() - time.time()
        return None

    @property
    def transient(self) -> bool:
        """Whether status and headers, by common convention, invite another try."""
        if (advice := self.headers.get("x-should-retry")) in ("true", "false"):
            return advice == "true"
        return self.status in (408, 409, 429) or self.status >= 500


def wire_items(
    messages: Iterable[Message], convert: Callable[[Message], list[Json]]
) -> list[bytes]:
    """The history as encoded items, for a list at the top level of a request's body.

    Each message is converted once per `convert`, so a step costs no more late in a long session.
    """

    def encode(message: Message) -> bytes:
        encoded = message._encoded[convert] = _encode(convert(message))[1:-1]
        return encoded

    items = [message._encoded.get(convert) or encode(message) for message in messages]
    joined = b",".join(filter(None, items))
    return [joined] if joined else []


async def http_request(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: Json | None = None,
    timeout: float = 60,
) -> HttpResponse:
    """One exchange, whatever its status. Redirects are not followed.

    Raises `ProviderError` if there is no answer, or none for `timeout` seconds.
    """
    with _translated_errors(url):
        response = await _send(method, url, headers or {}, body, timeout)
        try:
            return await _read(response)
        finally:
            await response.aclose()


async def stream_events(
    url: str,
    *,
    headers: Mapping[str, str],
    body: Json,
    classify: Callable[[HttpResponse], ProviderError],
    timeout: float,
) -> AsyncGenerator[Json]:
    """POST `body` and yield each event's JSON object; a closing `[DONE]` is skipped.

    `classify` makes the error for an error status, or for an `error` object sent in place of a
    stream. Faults of the connection or the framing raise `ProviderError` too.
    """
    with _translated_errors(url):
        response = await _send("POST", url, headers, body, timeout)
        try:
            if not response.is_success or "event-stream" not in response.headers.get(
                "content-type", ""
            ):
                whole = await _read(response)
                if not response.is_success or "error" in whole.json():
                    error = classify(whole)
                    error.unanswered |= whole.status in _GATEWAY_GAVE_UP
                    raise error
                raise _garbled(url, whole.text)
            async for event in EventSource(response).aiter_sse():
                if event.data not in ("", "[DONE]"):
                    yield _event_object(url, event.data)
        finally:
            await response.aclose()


async def close_connections() -> None:
    for pool in _pools.pop(asyncio.get_running_loop(), {}).values():
        await pool.aclose()


def _pool(url: httpx.URL) -> httpx.AsyncHTTPTransport:
    """Not a client, whose cookies and redirects are unwanted and would cost a tenth of each step.

    Plain HTTP is spared the loading of certificates.
    """
    secure, proxy = url.scheme == "https", _proxy(url)
    pools = _pools.setdefault(asyncio.get_running_loop(), {})
    if (secure, proxy) not in pools:
        limits = httpx.Limits(max_connections=None, keepalive_expiry=60)
        try:
            transport = httpx.AsyncHTTPTransport(verify=secure, proxy=proxy or None, limits=limits)
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            remedy = "name an http:// one in HTTPS_PROXY, or install socksio for socks5://"
            message = f"the proxy {_origin(proxy)} cannot be used; {remedy}"
            raise ProviderError("fatal", message) from error
        except OSError as error:
            message = f"cannot load certificates ({error}); check SSL_CERT_FILE and SSL_CERT_DIR"
            raise ProviderError("fatal", message) from error
        pools[secure, proxy] = transport
    return pools[secure, proxy]


def _proxy(url: httpx.URL) -> str:
    """Left to itself, httpx fails on any proxy variable that it cannot use, needed or not."""
    proxies = {} if url.host in _LOOPBACK else getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


async def _send(
    method: str, url: str, headers: Mapping[str, str], body: Json | None, timeout: float
) -> httpx.Response:
    request = httpx.Request(
        method,
        url,
        headers=_HEADERS if body is None else {**_HEADERS, "content-type": "application/json"},
        content=None if body is None else _encode_body(body),
        extensions={"timeout": httpx.Timeout(timeout, connect=min(timeout, 15)).as_dict()},
    )
    request.headers.update(headers)
    if request.url.userinfo:
        next(httpx.BasicAuth(request.url.username, request.url.password).auth_flow(request))
    return await _pool(request.url).handle_async_request(request)


def _encode(value: object) -> bytes:
    """Services refuse a lone surrogate, which is what a name that is not UTF-8 turns into."""
    return _as_json(value).encode(errors="replace")


def _encode_body(body: Json) -> bytes:
    def value(item: Any) -> bytes:
        if isinstance(item, list) and any(isinstance(each, bytes) for each in item):
            parts = [each if isinstance(each, bytes) else _encode(each) for each in item]
            return b"[%b]" % b",".join(parts)
        return _encode(item)

    return b"{%b}" % b",".join(b"%b:%b" % (value(key), value(item)) for key, item in body.items())


async def _read(response: httpx.Response) -> HttpResponse:
    received = bytearray()
    async for chunk in response.aiter_bytes():
        received += chunk
        if len(received) >= MAX_BODY:
            break
    body = bytes(received[:MAX_BODY])
    text = body.decode(response.encoding or "utf-8", "replace")
    return HttpResponse(response.status_code, response.headers, body, text)


def _event_object(url: str, data: str) -> Json:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(data), dict):
            return value
    raise _garbled(url, data)


def _garbled(url: str, text: str) -> ProviderError:
    sample = " ".join(text[:400].split())[:120]
    message = f"{_origin(url)} did not answer as a model's API: {sample!r}"
    # A web page comes from something in the way, such as a network's login.
    return ProviderError("garbled", message, unanswered=not sample.startswith("<"))


def _origin(url: str) -> str:
    """Scheme and host alone, since the rest of an address may hold a secret."""
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{rest.partition('/')[0].rpartition('@')[2]}" if rest else repr(url[:80])


@contextmanager
def _translated_errors(url: str) -> Iterator[None]:
    try:
        yield
    except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
        message = f"{_origin(url)} is not an address; it must start with http:// or https://"
        raise ProviderError("fatal", message) from error
    except (httpx.LocalProtocolError, UnicodeEncodeError) as error:
        message = "a header holds characters that HTTP forbids; check the key for stray ones"
        raise ProviderError("fatal", message) from error
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        message = f"cannot reach {_origin(url)} ({describe(error)}); check the address and network"
        raise ProviderError("unreachable", message) from error
    except httpx.TimeoutException as error:
        raise ProviderError("transient", f"{_origin(url)} went silent", unanswered=True) from error
    except httpx.HTTPError as error:
        message = f"the connection to {_origin(url)} was dropped ({describe(error)})"
        raise ProviderError("transient", message, unanswered=True) from error
