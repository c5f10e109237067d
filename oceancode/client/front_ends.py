"""The kinds of plugin class that live on the user's side of a session."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Protocol

from oceancode.errors import PLUGIN_FAULTS, describe_fault
from oceancode.targets import load

if TYPE_CHECKING:
    from rich.console import RenderableType

    from oceancode.host.launch import Launch
    from oceancode.plugin.registry import Registry
    from oceancode.protocol.live import DockRow


class FrontEnd(Protocol):
    """The class that a `FrontEndSpec` names. It is made with no arguments."""

    @abstractmethod
    def run(self, launch: Launch) -> int:
        """Open a `Client`, serve the user until they leave, and return the exit code."""


class DockRenderer(Protocol):
    """The class that a `DockRendererSpec` names. It is made with no arguments."""

    @abstractmethod
    def render(self, row: DockRow, width: int) -> RenderableType:
        """Draw one row. This is called whenever the dock is drawn, so it must not block."""


def load_dock_renderers(registry: Registry) -> dict[str, DockRenderer]:
    renderers = {}
    for kind, spec in registry.dock_renderers.items():
        try:
            renderers[kind] = load(spec.target)()
        except PLUGIN_FAULTS as error:
            registry.warn(f"the dock renderer for {kind} failed: {describe_fault(error)}")
    return renderers
