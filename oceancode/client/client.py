"""A front end's hold on a session."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from oceancode.client.link import Link
from oceancode.host.launch import Launch
from oceancode.host.subscription import Subscription
from oceancode.plugin.specs import CommandSpec
from oceancode.protocol.commands import Command
from oceancode.protocol.live import Event
from oceancode.settings.project import Project

if TYPE_CHECKING:
    from oceancode.client.front_ends import DockRenderer
    from oceancode.protocol.queries import Query


class Client:
    """`Client(launch)` opens a session in this process, and `attach` gives one that is in another.

    Make it inside a running event loop, and close it. Whatever cannot be done raises `CannotRun`,
    with words for the user.
    """

    def __init__(self, launch: Launch) -> None:
        from oceancode.host.wiring import open_session  # A front end that attaches needs no engine.

        host = open_session(launch)
        self._hold(host, host.subscribe(since=host.opened_at))

    @classmethod
    def _over(cls, host: Link, events: Subscription) -> Self:
        client = cls.__new__(cls)
        client._hold(host, events)
        return client

    def _hold(self, host: Link, events: Subscription) -> None:
        self._host, self._events = host, events
        self.session_id: str = host.session_id
        self.offset: int = host.opened_at
        """The offset in the log from which `events` tells what happens."""
        self.query: Query = self._query
        """Look something up, or do something that is no part of a run."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    @property
    def project(self) -> Project:
        return self._host.project

    @property
    def running(self) -> bool:
        return self._host.running

    @property
    def commands(self) -> Mapping[str, CommandSpec]:
        """The plugins' slash commands."""
        return self._host.commands

    @cached_property
    def dock_renderers(self) -> Mapping[str, DockRenderer]:
        """The renderer for each kind of row. Its `render` is a plugin's code, and may raise."""
        from oceancode.client.front_ends import load_dock_renderers

        return load_dock_renderers(self._host.registry)

    def send(self, command: Command) -> None:
        """Check a command and carry it out, or raise `CannotRun` and change nothing.

        What only a run can find out, such as that its mode cannot run here, comes as its result.
        """
        self._host.send(command)

    async def submit(self, text: str, images: list[str] | None = None) -> None:
        """Send what the user typed: one of the plugins' slash commands, or else a prompt."""
        await self._host.submit(text, images or [])

    async def events(self) -> AsyncIterator[Event]:
        """Yield what happens from the opening until the close. A second reader must `subscribe`."""
        async for event in self._events:
            yield event

    def subscribe(self) -> Subscription:
        """Add a reader, which first gets the open cards, the status and the dock's rows."""
        return self._host.subscribe()

    def history(
        self, before: int | None = None, *, start: int | None = None, agent: str | None = None
    ) -> Iterator[Event]:
        """Yield the stored events before an `at`, newest first; by default, before `events` began.

        With `start`, yield the events from that `at` to the present, oldest first. Either way, the
        log is read only as far as it is iterated. With `agent`, the steps of all other agents are
        passed over, which is quicker.
        """
        return self._host.history(self.offset if before is None else before, start, agent)

    async def close(self) -> None:
        """Close the session or, if it has a process of its own, leave it."""
        await self._host.close()

    async def _query(self, name: str, **arguments: Any) -> Any:
        return await self._host.query(name, arguments)
