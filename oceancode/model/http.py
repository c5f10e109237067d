"""This module gives plugins HTTP and server-sent events, so that none of them knows httpx."""

from __future__ import annotations

import asyncio
import json
import ssl
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress
from functools import lru_cache
from weakref import WeakKeyDictionary

from oceancode.errors import describe
from oceancode.model import resets
from oceancode.model.encoding import HttpRequest
from oceancode.model.messages import Json
from oceancode.model.network import proxy_for, trusted_authorities
from oceancode.model.provider import ProviderError
from oceancode.records import record

# httpx imports its own command line, and with it rich and pygments, unless that fails.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

import httpx  # noqa: E402
from httpx_sse import EventSource  # noqa: E402

from oceancode.model.connections import IDLE_SECONDS, DirectTransport  # noqa: E402

MAX_BODY = 10_000_000
_HEADERS = {"accept": "*/*", "accept-encoding": "gzip", "user-agent": "oceancode"}
_GATEWAY_GAVE_UP = (504, 524)
"""After these statuses, the model behind the gateway may still answer the request and bill it."""
_PINGS = ("ping", "keepalive")
_PATIENCE_FOR_PINGS = 4
"""A model that thinks unseen sends only pings, so those may go on for this many time limits."""
_parsed_url = lru_cache(maxsize=16)(httpx.URL)
"""Every step sends to the same address, which is slow to parse."""
DONE: Json = {"type": "[DONE]"}
"""This event stands for the `[DONE]` with which some servers close a stream."""


@record
class _Pool:
    transport: httpx.AsyncBaseTransport
    requests: int = 0
    """This many requests are under way."""


_pools = WeakKeyDictionary[object, dict[tuple[bool, str], _Pool]]()
"""The pools of each event loop, by whether they use TLS and by their proxy."""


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
            match json.loads(self.body):
                case dict(value) | [{"error": _} as value]:  # Google wraps a stream's error so.
                    return dict(value)
        return {}

    @property
    def retry_after(self) -> float | None:
        """The server asks us to wait this many seconds, in its headers or in its error."""
        now = resets.server_time(self.headers)
        told = resets.in_body(self.json(), now) if self.status < 500 else None
        wait = resets.longest([resets.in_retry_after(self.headers, now), told])
        # These headers come last, since they may tell when a limit is whole again, not usable.
        if wait is None and self.status == 429:
            return resets.in_limit_headers(self.headers, now)
        return wait

    @property
    def transient(self) -> bool:
        """A response is transient if its status or headers, by convention, invite another try."""
        # Advice against another try is meant for clients that would not wait for a reset.
        if self.status == 429 and (self.retry_after or 0) > resets.LONGEST_RATE_LIMIT:
            return True
        if (advice := self.headers.get("x-should-retry")) in ("true", "false"):
            return advice == "true"
        return self.status in (408, 409, 429) or self.status >= 500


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
    return await response_to(HttpRequest(method, url, dict(headers or {}), body), timeout)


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
    request = HttpRequest("POST", url, dict(headers), body)
    async with aclosing(events_of(request, classify, timeout)) as events:
        async for event in events:
            if event is not DONE:
                yield event


async def response_to(request: HttpRequest, timeout: float) -> HttpResponse:
    async with _answer_to(request, timeout) as response:
        return await _read(response)


async def events_of(
    request: HttpRequest, classify: Callable[[HttpResponse], ProviderError], timeout: float
) -> AsyncGenerator[Json]:
    async with _answer_to(request, timeout) as response:
        is_a_stream = "event-stream" in response.headers.get("content-type", "")
        if not (response.is_success and is_a_stream):
            async with asyncio.timeout(timeout):  # A server may send blank lines for ever.
                whole = await _read(response)
            if not response.is_success or "error" in whole.json():
                error = classify(whole)
                error.status = whole.status
                error.unanswered |= whole.status in _GATEWAY_GAVE_UP
                raise error
            raise _garbled(request.url, whole.text)
        # An event stream is UTF-8, whatever its header says, and may begin with a BOM.
        response.encoding = "utf-8-sig"
        events, now = EventSource(response).aiter_sse(), asyncio.get_running_loop().time
        deadline = (last_news := now()) + timeout
        while True:
            # Only data is a sign of life. A gateway sends comments while its model is dead.
            async with asyncio.timeout_at(deadline):
                sent = await anext(events, None)
            if sent is None:
                return
            if not (data := sent.data.strip()):
                continue
            yield (event := DONE if data == "[DONE]" else _event_object(request.url, data))
            last_news = last_news if event.get("type") in _PINGS else now()
            deadline = min(now() + timeout, last_news + timeout * _PATIENCE_FOR_PINGS)


async def close_connections() -> None:
    """A pool with a request under way stays, since that belongs to another session on this loop."""
    pools = _pools.get(asyncio.get_running_loop(), {})
    for pool in [pools.pop(key) for key in list(pools) if not pools[key].requests]:
        await pool.transport.aclose()


@asynccontextmanager
async def _answer_to(wanted: HttpRequest, timeout: float) -> AsyncIterator[httpx.Response]:
    with _translated_errors(wanted.url, timeout):
        request = _for_httpx(wanted, timeout)
        pool = _pool(request.url)
        pool.requests += 1
        try:
            async with aclosing(await pool.transport.handle_async_request(request)) as response:
                yield response
        finally:
            pool.requests -= 1


def _pool(url: httpx.URL) -> _Pool:
    """Return the pool of connections that serves an address.

    A full client's cookies and redirects are unwanted, and would cost a tenth of each step.
    Plain HTTP is spared the loading of certificates.
    """
    secure, proxy = url.scheme == "https", proxy_for(str(url))
    pools = _pools.setdefault(asyncio.get_running_loop(), {})
    if (secure, proxy) not in pools:
        try:
            trust = trusted_authorities() if secure else None
            transport = _through(proxy, trust) if proxy else DirectTransport(trust)
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            remedy = "name an http:// one in HTTPS_PROXY, or install socksio for socks5://"
            message = f"the proxy {_origin(proxy)} cannot be used; {remedy}"
            raise ProviderError("fatal", message) from error
        except OSError as error:
            message = f"cannot load certificates ({error}); check SSL_CERT_FILE and SSL_CERT_DIR"
            raise ProviderError("fatal", message) from error
        pools[secure, proxy] = _Pool(transport)
    return pools[secure, proxy]


def _through(proxy: str, trust: ssl.SSLContext | None) -> httpx.AsyncBaseTransport:
    proxy_trust = trusted_authorities() if proxy.startswith("https://") else None
    return httpx.AsyncHTTPTransport(
        verify=trust or False,
        proxy=httpx.Proxy(proxy, ssl_context=proxy_trust),
        limits=httpx.Limits(max_connections=None, keepalive_expiry=IDLE_SECONDS),
    )


def _for_httpx(wanted: HttpRequest, timeout: float) -> httpx.Request:
    has_body = wanted.body is not None
    request = httpx.Request(
        wanted.method,
        _parsed_url(wanted.url),
        headers={**_HEADERS, "content-type": "application/json"} if has_body else _HEADERS,
        content=wanted.content if has_body else None,
        extensions={"timeout": httpx.Timeout(timeout, connect=min(timeout, 15)).as_dict()},
    )
    request.headers.update(wanted.headers)
    if request.url.userinfo:
        next(httpx.BasicAuth(request.url.username, request.url.password).auth_flow(request))
    return request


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
def _translated_errors(url: str, timeout: float) -> Iterator[None]:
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
    except (httpx.TimeoutException, TimeoutError) as error:
        silence = ProviderError("transient", f"{_origin(url)} went silent", unanswered=True)
        silence.waited = timeout
        raise silence from error
    except httpx.HTTPError as error:
        message = f"the connection to {_origin(url)} was dropped ({describe(error)})"
        raise ProviderError("transient", message, unanswered=True) from error
