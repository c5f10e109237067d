"""The tools that plugins provide, and which of them an agent is offered."""

from __future__ import annotations

import asyncio
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Protocol

from oceancode.engine.services.session_context import SessionContext
from oceancode.engine.services.tool_parameters import ToolParameters
from oceancode.engine.tasks import plugin_code
from oceancode.errors import PLUGIN_FAULTS, CannotRun, describe_fault
from oceancode.model.messages import Image, Json
from oceancode.plugin.registry import Registry
from oceancode.plugin.specs import CommandSpec, ToolSpec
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

    def __post_init__(self) -> None:
        # A slip that is found here is one call's error. Later it would end the whole run.
        _require("text and diff", (self.text, self.diff or ""), str)
        _require("images", self.images or (), Image)
        _require("files", self.files, Path)


class ToolSource(Protocol):
    """The class that a `ToolSourceSpec` names. It is made with a `SessionContext`."""

    def __init__(self, ctx: SessionContext) -> None:
        """Override this to keep what the class needs of `ctx`."""
        super().__init__()

    @abstractmethod
    async def tools(self) -> Sequence[ToolSpec]:
        """Look up the tools. This is called before the first request, and at `refresh_tools`."""

    def commands(self) -> Sequence[CommandSpec]:
        """Return slash commands that were found with the tools. Each name begins with `ID__`."""
        return ()

    def obstacle(self) -> str:
        """Return why no run may go on, if something that the user requires could not be had."""
        return ""

    @abstractmethod
    async def close(self) -> None:
        """Let go of whatever was opened, since the session is closing or its settings changed."""


class Toolbox:
    def __init__(self, registry: Registry, ctx: SessionContext) -> None:
        self.specs: dict[str, ToolSpec] = {}
        """Each tool by the name that models know, which is its own if every wire takes that."""
        self.parameters: dict[str, ToolParameters] = {}
        self.commands: dict[str, CommandSpec] = {}
        """The slash commands that the sources offer."""
        self.command_listeners: list[Callable[[], None]] = []
        self.outdated = False
        """The settings changed during a run, which keeps the tools that it began with."""
        self.revision = 0
        """This grows when a source is to look up its tools again."""
        self._registry, self._ctx = registry, ctx
        ctx._refresh_listeners.append(self._refresh_if_open)
        self._schemas: dict[str, Json] = {}
        self._instances: dict[str, Any] = {}
        self._sources: dict[str, ToolSource] = {}
        self._looked_up: dict[str, list[ToolSpec]] = {}
        self._opening: asyncio.Future[None] | None = None

    async def open(self) -> None:
        """Collect the tools, once. An interrupted run leaves this going for the next."""
        await asyncio.shield(self._begin())
        for source in self._sources.values() if self._ctx.running else ():
            if obstacle := getattr(source, "obstacle", str)():
                raise CannotRun(obstacle)

    def start_sources(self) -> None:
        """Have the sources, if there are any, look up what they offer, in the background."""
        if not self._opening and self._registry.tool_sources(self._ctx.project):
            self._begin()

    def source(self, id: str) -> ToolSource | None:
        """Return a source at once, while its tools may still be on their way."""
        self._begin()
        return self._sources.get(id)

    def refresh(self, id: str) -> None:
        """Have one source look up its tools again. The next `open` waits for that."""
        self._opening = asyncio.ensure_future(self._collect([id], after=self._begin()))
        self.revision += 1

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
        # All is let go of before the first wait, so that a run which begins meanwhile opens anew.
        opening, sources = self._opening, self._sources
        self.specs, self._instances, self._sources, self._looked_up = {}, {}, {}, {}
        self.outdated, self._opening = False, None
        self._collect_commands()
        if opening:
            opening.cancel()
            await asyncio.wait([opening])
        for source in sources.values():
            with suppress(*PLUGIN_FAULTS), plugin_code():
                await source.close()

    def _refresh_if_open(self, id: str) -> None:
        if id in self._sources:
            self.refresh(id)

    def _begin(self) -> asyncio.Future[None]:
        if not self._opening:
            self.outdated = False
            for spec in self._registry.tool_sources(self._ctx.project).values():
                with self._leaving_out(spec.id):
                    self._sources[spec.id] = load(spec.target)(self._ctx)
            self._opening = asyncio.ensure_future(self._collect(list(self._sources)))
        return self._opening

    async def _collect(self, ids: Sequence[str], after: asyncio.Future[None] | None = None) -> None:
        if after:
            await after
        await asyncio.gather(*map(self._look_up, ids))
        looked_up = [self._looked_up.get(id, []) for id in self._sources]
        before, self.specs = self.specs, {}
        for specs in (self._registry.tools(self._ctx.project).values(), *looked_up):
            for spec in specs:
                try:
                    self._add(spec)
                except (OSError, ValueError) as error:
                    self._ctx.warn(f"the tool {spec.name} is left out: {error}")
        for name, old in before.items():
            if name not in self.specs or self.specs[name].target != old.target:
                self._instances.pop(name, None)
        self._collect_commands()

    def _collect_commands(self) -> None:
        before, self.commands = self.commands, {}
        for id, source in self._sources.items():
            with self._leaving_out(id, "commands"):
                for spec in getattr(source, "commands", tuple)():  # It need not inherit.
                    if not spec.name.startswith(f"{id}__"):
                        raise ValueError(f"the name {spec.name} does not begin with {id}__")
                    self.commands.setdefault(spec.name.lower(), spec)
        if _as_listed(before) != _as_listed(self.commands):
            for listener in self.command_listeners:
                listener()

    async def _look_up(self, id: str) -> None:
        self._looked_up[id] = []
        with self._leaving_out(id), plugin_code():
            found = list(await self._sources[id].tools())
            _require("tools", found, ToolSpec)
            self._looked_up[id] = found

    @contextmanager
    def _leaving_out(self, id: str, what: str = "tools") -> Iterator[None]:
        try:
            yield
        except PLUGIN_FAULTS as error:
            self._ctx.warn(f"the {what} of {id} are left out: {describe_fault(error)}")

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


def _require(what: str, values: Iterable[object], kind: type) -> None:
    for value in values:
        if not isinstance(value, kind):
            raise TypeError(f"the {what} must be of type {kind.__name__}, not {value!r:.60}")


def _as_listed(commands: dict[str, CommandSpec]) -> list[tuple[str, str, str]]:
    return [(name, each.usage, each.summary) for name, each in commands.items()]
