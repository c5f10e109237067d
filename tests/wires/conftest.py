import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import httpx
import pytest

from oceancode.testing import FastClock
from oceancode.testing.caller import Subject
from oceancode.testing.server import WIRES, ScriptedServer

ROUTES = {
    "anthropic": "/v1/messages",
    "openai": "/v1/responses",
    "gemini": "/v1beta/models/gemini-4-neon:streamGenerateContent?alt=sse",
    "openai-compatible": "/v1/chat/completions",
}


@pytest.fixture(params=WIRES)
def wire(request):
    return request.param


@pytest.fixture
def subject(provider_specs, wire):
    return Subject(provider_specs[wire], wire)


@pytest.fixture
def post(wire):
    """Sends a body as it is, with the headers of the server's latest request."""

    def send(server, body):
        headers = {k: v for k, v in server.headers.items() if k.lower() != "content-length"}
        return client.post(server.url + ROUTES[wire], json=body, headers=headers)

    with httpx.Client(trust_env=False, verify=False) as client:
        yield send


class WatchedClock(FastClock):
    """Skips every retry's wait, and tells when a longer sleep will end."""

    due = None

    def __init__(self):
        super().__init__(skip=100)

    async def sleep(self, seconds):
        if seconds > 100:
            self.due = self.now() + seconds
        await super().sleep(seconds)


class Wired:
    """A session of the real engine, whose every provider is the strict server."""

    def __init__(self, project, server, clock):
        self.project, self.root, self.server, self.clock = project, project.root, server, clock
        self.started = clock.now()
        self.events = []
        self._session = AsyncExitStack()

    @property
    def elapsed(self):
        return self.clock.now() - self.started

    def of(self, kind):
        return [event for event in self.events if event["type"] == kind]

    async def open(self, resume=None):
        opening = self.project.open(interactive=False, clock=self.clock, resume=resume)
        self._client = (await self._session.enter_async_context(opening)).client
        self._results = asyncio.Queue()
        self._reader = asyncio.create_task(self._read())

    async def close(self):
        await self._session.aclose()
        await self._reader

    async def reopen(self):
        await self.close()
        await self.open("last")

    def choose(self, **choices):
        self._client.send({"type": "choose", "choices": choices})

    async def prompt(self, text, images=()):
        self._client.send({"type": "prompt", "text": text, "images": list(images)})
        return await self._results.get()

    async def wait(self, seconds):
        """Let time pass, but never while a refresh, which takes real time, is on its way."""
        clock, end = self.clock, self.clock.now() + seconds
        while clock.now() < end:
            await asyncio.sleep(0.001)
            if not self.of("status")[-1]["warm"]:
                await clock.advance(end - clock.now())
            elif clock.due:
                due, clock.due = clock.due, None
                await clock.advance(min(due, end) - clock.now())

    async def _read(self):
        async for event in self._client.events():
            self.events.append(event)
            if event["type"] == "result":
                self._results.put_nowait(event)


@pytest.fixture
def wired(project, monkeypatch):
    """Opens a `Wired` on a script, with these settings. A rejected request fails the test."""

    @asynccontextmanager
    async def open_wired(wire, script, *, keep_requests=True, dialect=None, **settings):
        clock = WatchedClock()
        with ScriptedServer(
            script, keep_requests=keep_requests, now=clock.now, dialect=dialect
        ) as server:
            for name, value in (pair for each in WIRES for pair in server.env(each).items()):
                monkeypatch.setenv(name, value)
            prices = {server.model("openai-compatible"): {"price": {"input": 1, "output": 5}}}
            project.configure(**{"model": server.model(wire), "models": prices, **settings})
            run = Wired(project, server, clock)
            await run.open()
            try:
                yield run
            finally:
                await run.close()
        assert not server.rejections

    return open_wired
