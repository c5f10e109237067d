"""This module gives plugins HTTP and server-sent events. No other module knows httpx."""

from __future__ import annotations

import asyncio
import json
import os
import ssl
import sys
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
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
"""After these statuses, the model behind the gateway may still answer the request and bill it."""
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_as_json = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode
_parsed_url = lru_cache(maxsize=16)(httpx.URL)
"""Every step sends to the same address, which is slow to parse."""
_pools: WeakKeyDictionary[object, dict[tuple[bool, str], httpx.AsyncHTTPTransport]] = (
    WeakKeyDictionary()
)


@record
class HttpResponse:
    status: int
    headers: Mapping[str, str]
    """A header is found whatever the letter case of its name."""
    body: bytes
    """The body is cut off after 10 MB."""
    text: str

    def json(self) -> Json:
        """Return the body's JSON object, or else an empty one, since error pages are often HTML."""
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(self.body), dict):
                return value
        return {}

    @property
    def retry_after(self) -> float | None:
        """The server asks us to wait this many seconds before another try."""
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
        """A response is transient if its status or headers, by convention, invite another try."""
        if (advice := self.headers.get("x-should-retry")) in ("true", "false"):
            return advice == "true"
        return self.status in (408, 409, 429) or self.status >= 500


def wire_items(
    messages: Iterable[Message], convert: Callable[[Message], list[Json]]
) -> list[bytes]:
    """Return the history as encoded items, for a list at the top level of a request's body.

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
    """Send one request and return its response, whatever the status. Redirects are not followed.

    `ProviderError` is raised if there is no answer, or none for `timeout` seconds.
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
                    error.status = whole.status
                    error.unanswered |= whole.status in _GATEWAY_GAVE_UP
                    raise error
                raise _garbled(url, whole.text)
            response.encoding = "utf-8"  # An event stream always is, whatever its header says.
            async for event in EventSource(response).aiter_sse():
                if event.data not in ("", "[DONE]"):
                    yield _event_object(url, event.data)
        finally:
            await response.aclose()


async def close_connections() -> None:
    for pool in _pools.pop(asyncio.get_running_loop(), {}).values():
        await pool.aclose()


def _pool(url: httpx.URL) -> httpx.AsyncHTTPTransport:
    """Return the pool of connections that serves an address.

    A full client's cookies and redirects are unwanted, and would cost a tenth of each step.
    Plain HTTP is spared the loading of certificates.
    """
    secure, proxy = url.scheme == "https", _proxy(url)
    pools = _pools.setdefault(asyncio.get_running_loop(), {})
    if (secure, proxy) not in pools:
        limits = httpx.Limits(max_connections=None, keepalive_expiry=60)
        try:
            proxy_trust = _trusted_authorities() if proxy.startswith("https://") else None
            transport = httpx.AsyncHTTPTransport(
                verify=_trusted_authorities() if secure else False,
                proxy=httpx.Proxy(proxy, ssl_context=proxy_trust) if proxy else None,
                limits=limits,
            )
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            remedy = "name an http:// one in HTTPS_PROXY, or install socksio for socks5://"
            message = f"the proxy {_origin(proxy)} cannot be used; {remedy}"
            raise ProviderError("fatal", message) from error
        except OSError as error:
            message = f"cannot load certificates ({error}); check SSL_CERT_FILE and SSL_CERT_DIR"
            raise ProviderError("fatal", message) from error
        pools[secure, proxy] = transport
    return pools[secure, proxy]


def _trusted_authorities() -> ssl.SSLContext:
    """Trust the certificates that the environment names, or else those that the system trusts."""
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    if file or folder:
        return ssl.create_default_context(cafile=file or None, capath=folder or None)
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _proxy(url: httpx.URL) -> str:
    """Choose the proxy here, since httpx fails on any unusable proxy variable, needed or not."""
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
        _parsed_url(url),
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
    """Return only the scheme and host, since the rest of an address may hold a secret."""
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
        remedy = "check the address and network"
        if "certificate" in str(error).lower():
            remedy = "if you trust it, add its authority to the system's store or to SSL_CERT_FILE"
        message = f"cannot reach {_origin(url)} ({describe(error)}); {remedy}"
        raise ProviderError("unreachable", message) from error
    except httpx.TimeoutException as error:
        raise ProviderError("transient", f"{_origin(url)} went silent", unanswered=True) from error
    except httpx.HTTPError as error:
        message = f"the connection to {_origin(url)} was dropped ({describe(error)})"
        raise ProviderError("transient", message, unanswered=True) from error
