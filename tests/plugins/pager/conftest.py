import asyncio
import os
import signal
from contextlib import ExitStack, asynccontextmanager, suppress

import pytest
from textual import events

from oceancode import Launch, live_sessions
from oceancode.testing import ScriptedModel
from oceancode.testing.server import ScriptedServer
from oceancode_pager.app import PagerApp
from oceancode_pager.widgets import card

PATIENCE = 25


class User:
    """A user sits at the pager, types, and waits for what it draws."""

    def __init__(self, pilot, model=None):
        self.pilot, self.app, self.model = pilot, pilot.app, model
        if self.app.failure:
            raise self.app.failure
        self.main = self.app.main

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def lines(self):
        return [strip.text for strip in self.strips]

    @property
    def screen(self):
        return "\n".join(self.lines)

    @property
    def draft(self):
        return self.main.prompt.text

    async def until(self, condition):
        try:
            async with asyncio.timeout(PATIENCE):
                while not condition():
                    assert self.app.failure is None, repr(self.app.failure)
                    await asyncio.sleep(0.02)
        except TimeoutError:
            raise AssertionError(f"it never came:\n{self.screen}") from None

    async def see(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def see_no(self, text):
        await self.until(lambda: text not in self.screen)

    def press(self, *keys):
        """Send the keys in one burst, as a slow link delivers them."""
        for key in keys:
            self._post(events.Key(key, key if len(key) == 1 else None))

    def type(self, text):
        self.press(*text)

    def paste(self, text):
        self._post(events.Paste(text))

    def say(self, text):
        self.paste(text)
        self.press("enter")

    async def click(self, text, on_line_with=""):
        await self.pilot.click(offset=await self.find(text, on_line_with))

    async def find(self, text, on_line_with=""):
        def place():
            found = (
                (line.index(text), y)
                for y, line in enumerate(self.lines)
                if text in line and on_line_with in line
            )
            return next(found, None)

        await self.until(place)
        await self.pilot.pause()
        return place()

    async def idle(self):
        """Wait until the run is over."""
        session = self.app.session
        await self.until(lambda: not (session.client.running or session.activity.running))

    def _post(self, event):
        event.set_sender(self.app)
        self.app.post_message(event)


@pytest.fixture(autouse=True)
def plain_terminal(monkeypatch):
    """No test reaches the developer's clipboard, and cards listen at once."""
    for name in ("NO_COLOR", "TMUX", "DISPLAY", "WAYLAND_DISPLAY", "__CF_USER_TEXT_ENCODING"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(card, "KEY_GUARD_SECONDS", 0)


@pytest.fixture
def hosts(project):
    """Ends the processes of the sessions that the test leaves live in its own home folder."""
    yield
    for session in live_sessions():
        if session["pid"] != os.getpid():
            with suppress(ProcessLookupError):
                os.kill(session["pid"], signal.SIGKILL)


@pytest.fixture
def serve(project, hosts, monkeypatch):
    """Gives the sessions that have their own processes a scripted model."""
    with ExitStack() as stack:

        def start(script):
            server = stack.enter_context(ScriptedServer(script))
            for name, value in server.env("anthropic").items():
                monkeypatch.setenv(name, value)
            return server

        monkeypatch.chdir(project.root)
        yield start


@pytest.fixture
def make_app(project, hosts):
    def make(script=(), plugins=(), **launch):
        """If `script` is None, the session has its own process, and the environment's models."""
        model = None if script is None else ScriptedModel(script)
        plugins = {**dict(plugins), **({"provider-scripted": model} if model else {})}
        choices = {**({"model": "scripted/model"} if model else {}), **launch.pop("choices", {})}
        launch.setdefault("preflight_card", False)
        app = PagerApp(Launch(cwd=project.root, plugins=plugins, choices=choices, **launch))
        return app, lambda pilot: User(pilot, model)

    return make


@pytest.fixture
def pager(make_app):
    @asynccontextmanager
    async def open_pager(script=(), size=(80, 24), **launch):
        app, seat = make_app(script, **launch)
        async with app.run_test(size=size, notifications=True) as pilot:
            yield (user := seat(pilot))
        if app.failure:
            raise app.failure
        if user.model and user.model.mistakes:
            raise user.model.mistakes[0]

    return open_pager
