"""What a `Client` needs of its session, be that open in this process or in another."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from oceancode.host.subscription import Subscription
    from oceancode.plugin.registry import Registry
    from oceancode.plugin.specs import CommandSpec
    from oceancode.protocol.commands import Command
    from oceancode.protocol.live import Event
    from oceancode.settings.project import Project


class Link(Protocol):
    session_id: str
    opened_at: int

    @property
    def project(self) -> Project: ...
    @property
    def registry(self) -> Registry: ...
    @property
    def running(self) -> bool: ...
    @property
    def commands(self) -> Mapping[str, CommandSpec]: ...

    def send(self, command: Command) -> None: ...
    async def submit(self, text: str, images: Sequence[str]) -> None: ...
    async def query(self, name: str, arguments: Mapping[str, Any]) -> Any: ...
    def subscribe(self) -> Subscription: ...
    def history(self, before: int, start: int | None, agent: str | None) -> Iterator[Event]: ...
    async def close(self) -> None: ...
