"""The tools that plugins provide, and which of them an agent is offered."""

from __future__ import annotations

import asyncio
from abc import abstractmethod
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Protocol

from oceancode.engine.services.session_context import SessionContext
from oceancode.engine.services.tool_parameters import ToolParameters
from oceancode.engine.tasks import plugin_code
from oceancode.errors import PLUGIN_FAULTS, describe_fault
from oceancode.model.messages import Image, Json
from oceancode.plugin.registry import Registry
from oceancode.plugin.specs import ToolSourceSpec, ToolSpec
from oceancode.portable_schemas import portable_name
from oceancode.records import record
from oceancode.targets import load


@record
class ToolOutput:
    """A tool's result, where text alone is not enough."""

    text: str
    is_error: bool = False
    images: Sequence[Image] = ()
    """The images to show the model, each from `ToolContext.fit_image`."""
    diff: str = ""
    """A unified diff, for the user's eyes."""
    files: Sequence[Path] = ()
    """The files that the tool changed."""
    keep: Literal["instructions", "report"] | None = None
    """Show the text whole, and carry it over cuts as room allows: instructions, then reports."""


class ToolSource(Protocol):
    """The class that a `ToolSourceSpec` names. It is made with a `SessionContext`."""

    def __init__(self, ctx: SessionContext) -> None:
        """Override this to keep what the class needs of `ctx`."""
        super().__init__()

    @abstractmethod
    async def tools(self) -> Sequence[ToolSpec]:
        """Look up the tools. This is called once, before the first request."""

    @abstractmethod
    async def close(self) -> None:
        """Let go of whatever was opened, since the session is closing or its settings changed."""


class Toolbox:
    def __init__(self, registry: Registry, ctx: SessionContext) -> None:
        self.specs: dict[str, ToolSpec] = {}
        """Each tool by the name that models know, which is its own if every wire takes that."""
        self.parameters: dict[str, ToolParameters] = {}
        self.outdated = False
        """The settings changed during a run, which keeps the tools that it began with."""
        self._registry, self._ctx = registry, ctx
        self._schemas: dict[str, Json] = {}
        self._instances: dict[str, Any] = {}
        self._sources: list[ToolSource] = []
        self._opening: asyncio.Future[None] | None = None

    async def open(self) -> None:
        """Collect the tools, once. An interrupted run leaves this going for the next."""
        self._opening = self._opening or asyncio.ensure_future(self._collect())
        await asyncio.shield(self._opening)

    def offered(self, *, writes: bool, abilities: Collection[str]) -> dict[str, Json]:
        """Return the tools for such an agent, by name, as a request describes them."""
        return {
            name: self._schemas[name]
            for name, spec in self.specs.items()
            if (writes or not spec.writes) and (spec.needs is None or spec.needs in abilities)
        }

    def instance(self, name: str) -> Any:
        if name not in self._instances:
            self._instances[name] = load(self.specs[name].target)()
        return self._instances[name]

    async def close(self) -> None:
        self.outdated = False
        if self._opening:
            self._opening.cancel()
            await asyncio.wait([self._opening])
        sources, self._sources = self._sources, []
        self.specs, self._instances, self._opening = {}, {}, None
        for source in sources:
            with suppress(*PLUGIN_FAULTS), plugin_code():
                await source.close()

    async def _collect(self) -> None:
        sources = self._registry.tool_sources(self._ctx.project).values()
        looked_up = await asyncio.gather(*map(self._look_up, sources))
        for specs in (self._registry.tools(self._ctx.project).values(), *looked_up):
            for spec in specs:
                try:
                    self._add(spec)
                except (OSError, ValueError) as error:
                    self._ctx.warn(f"the tool {spec.name} is left out: {error}")

    async def _look_up(self, spec: ToolSourceSpec) -> list[ToolSpec]:
        try:
            self._sources.append(source := load(spec.target)(self._ctx))
            with plugin_code():
                return list(await source.tools())
        except PLUGIN_FAULTS as error:
            self._ctx.warn(f"the tools of {spec.id} are left out: {describe_fault(error)}")
            return []

    def _add(self, spec: ToolSpec) -> None:
        if (name := portable_name(spec.name)) in self.specs:
            raise ValueError("another tool has that name")
        text = spec.description
        description = text.read_text(encoding="utf-8") if isinstance(text, Path) else text
        self.parameters[name] = ToolParameters(spec.parameters)
        self.specs[name] = spec
        self._schemas[name] = {
            "name": name,
            "description": description.strip(),
            "parameters": self.parameters[name].shown,
        }
