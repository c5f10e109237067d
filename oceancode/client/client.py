"""An open session, as a front end holds it: commands go in, and events come out."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Iterator, Mapping
from functools import cached_property
from typing import Any, Self

from oceancode.clock import Clock
from oceancode.engine.commands import carry_out
from oceancode.engine.engine import Engine
from oceancode.engine.run import bounds
from oceancode.errors import PLUGIN_FAULTS, describe
from oceancode.host import slash
from oceancode.host.launch import Launch
from oceancode.host.setup import Setup, load_setup
from oceancode.plugin.specs import CommandSpec, load
from oceancode.protocol.commands import Command
from oceancode.protocol.live import Event
from oceancode.session.session import Session
from oceancode.session.store import Store
from oceancode.settings.project import Project
from oceancode.workflow.director import ModeDirector


class Client:
    """Make it inside a running event loop, and close it. Whatever cannot be done raises
    `CannotRun`, with words for the user."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._setup = setup = self._load_setup()
        self.project: Project = setup.project
        self._events: asyncio.Queue[Event | None] = asyncio.Queue()
        store, clock = Store(self.project.root), launch.clock or Clock()
        folder = store.find(launch.resume) if launch.resume else store.new()
        keys = [os.environ.get(name, "").strip() for name in setup.key_variables]
        session = Session(folder, self.project.root, clock, keys)
        self.session_id: str = session.id
        try:
            bounds.apply(session, self.project.settings, launch.bounds)
            self._engine = engine = Engine(
                session,
                self.project,
                setup.registry,
                ModeDirector,
                clock,
                setup.key_variables,
                interactive=launch.interactive,
                assume_yes=launch.assume_yes,
            )
            lost_work = engine.mend()
            self._opened_at = session.log.end
            session.listeners.append(self._events.put_nowait)
            engine.open()
            engine.choices.choose(launch.choices)
        except BaseException:
            session.close()
            raise
        setup.registry.warn = session.warn
        for warning in setup.registry.warnings:
            session.warn(warning)
        engine.announce_status()
        if lost_work and launch.interactive and not launch.prompt:
            self.send({"type": "resume"})

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def send(self, command: Command) -> None:
        carry_out(self._engine, command)

    async def submit(self, text: str, images: list[str] | None = None) -> None:
        """Send what the user typed: one of the plugins' slash commands, or else a prompt."""

        def send(command: Command) -> None:
            if images and command["type"] == "prompt":
                command = {**command, "images": [*command.get("images", ()), *images]}
            self.send(command)

        name, arguments = slash.split(text)
        if name and name in self.commands:
            await slash.run(self.commands[name], arguments, self.project, send, self._say)
        else:
            send({"type": "prompt", "text": text})

    async def events(self) -> AsyncIterator[Event]:
        """All that happens from the opening until the close. For one reader."""
        while event := await self._events.get():
            yield event

    def history(
        self, before: int | None = None, *, start: int | None = None, agent: str | None = None
    ) -> Iterator[Event]:
        """Stored events before that `at`, newest first; by default, those before `events` began.

        With `start`, those from that `at` to the present, oldest first. Both read only as far as
        they are iterated. With `agent`, the steps of all others are passed over, which is quicker.
        """
        log = self._engine.session.log
        if start is not None:
            return log.forward(start, agent)
        return log.backward(self._opened_at if before is None else min(before, log.end), agent)

    async def query(self, name: str, **arguments: Any) -> Any:
        """Look something up, or do something that is no part of a run. The answer is plain data.

        The names and arguments are those of the methods of `client.queries.Queries`.
        """
        from oceancode.client import queries

        return await queries.answer(self, name, arguments)

    @property
    def running(self) -> bool:
        return self._engine.runs.running

    @cached_property
    def commands(self) -> Mapping[str, CommandSpec]:
        """The plugins' slash commands."""
        return self._setup.registry.commands(self.project)

    @cached_property
    def dock_renderers(self) -> Mapping[str, Any]:
        """By the kind of row that each draws. Their `render` is a plugin's code, and may raise."""
        renderers = {}
        for kind, spec in self._setup.registry.dock_renderers.items():
            try:
                renderers[kind] = load(spec.target)()
            except PLUGIN_FAULTS as error:
                self._engine.session.warn(f"the dock renderer for {kind} failed: {describe(error)}")
        return renderers

    async def close(self) -> None:
        if self._engine.closing:
            return
        try:
            await self._engine.close()
            if http := sys.modules.get("oceancode.model.http"):  # slow to import, if it never was
                await http.close_connections()
        finally:
            self._engine.session.close()
            self._events.put_nowait(None)

    def _say(self, text: str) -> None:
        self._engine.session.notify(text)

    def _load_setup(self) -> Setup:
        return load_setup(self._launch.cwd, self._launch.plugins)

    async def _reload_settings(self, saved: str = "") -> None:
        """After the setting of that key was `saved`, or the project was trusted."""
        fresh, engine = self._load_setup(), self._engine
        settings = fresh.project.settings
        named = [key for key in bounds.KEPT if saved in ("bounds", f"bounds.{key}")]
        bounds.apply(
            engine.session, settings, {key: getattr(settings.bounds, key) for key in named}
        )
        sections_changed = fresh.project.sections != self.project.sections
        vars(self.project).update(vars(fresh.project))
        self._setup.withheld = fresh.withheld
        vars(self).pop("commands", None)
        await engine.settings_changed(sections_changed=sections_changed)
