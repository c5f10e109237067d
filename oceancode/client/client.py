"""A front end's hold on a session that is open in this process."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from oceancode.host.launch import Launch
from oceancode.host.subscribers import Subscription
from oceancode.host.wiring import open_session
from oceancode.plugin.specs import CommandSpec
from oceancode.protocol.commands import Command
from oceancode.protocol.live import Event
from oceancode.settings.project import Project

if TYPE_CHECKING:
    from oceancode.client.front_ends import DockRenderer
    from oceancode.protocol.queries import Query


class Client:
    """Make it inside a running event loop, and close it. Whatever cannot be done raises
    `CannotRun`, with words for the user."""

    def __init__(self, launch: Launch) -> None:
        self._host = host = open_session(launch)
        self._events = host.subscribers.subscribe(since=host.opened_at)
        self.project: Project = host.setup.project
        self.session_id: str = host.session_id
        self.query: Query = self._query
        """Look something up, or do something that is no part of a run."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    @property
    def running(self) -> bool:
        return self._host.running

    @property
    def commands(self) -> Mapping[str, CommandSpec]:
        """The plugins' slash commands."""
        return self._host.slash_commands.specs

    @cached_property
    def dock_renderers(self) -> Mapping[str, DockRenderer]:
        """The renderer for each kind of row. Its `render` is a plugin's code, and may raise."""
        from oceancode.client.front_ends import load_dock_renderers

        return load_dock_renderers(self._host.setup.registry)

    def send(self, command: Command) -> None:
        self._host.send(command)

    async def submit(self, text: str, images: list[str] | None = None) -> None:
        """Send what the user typed: one of the plugins' slash commands, or else a prompt."""

        def send(command: Command) -> None:
            if images and command["type"] == "prompt":
                command = {**command, "images": [*command.get("images", ()), *images]}
            self.send(command)

        if not await self._host.slash_commands.run(text, send):
            send({"type": "prompt", "text": text})

    async def events(self) -> AsyncIterator[Event]:
        """Yield what happens from the opening until the close. A second reader must `subscribe`."""
        async for event in self._events:
            yield event

    def subscribe(self) -> Subscription:
        """Add a reader, which first gets the open cards, the status and the dock's rows."""
        return self._host.subscribers.subscribe()

    def history(
        self, before: int | None = None, *, start: int | None = None, agent: str | None = None
    ) -> Iterator[Event]:
        """Yield the stored events before an `at`, newest first; by default, before `events` began.

        With `start`, yield the events from that `at` to the present, oldest first. Either way, the
        log is read only as far as it is iterated. With `agent`, the steps of all other agents are
        passed over, which is quicker.
        """
        return self._host.history(self._host.opened_at if before is None else before, start, agent)

    async def close(self) -> None:
        await self._host.close()

    async def _query(self, name: str, **arguments: Any) -> Any:
        return await self._host.answer_query(name, arguments)
