"""Loads the plugins and collects what their hooks describe.

Each plugin is loaded and called separately, so that a broken one costs a warning and nothing more.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import pluggy

from oceancode import jsonc
from oceancode.errors import PLUGIN_FAULTS, CannotRun, ToolError, describe, describe_fault, unknown
from oceancode.model.spec import ProviderSpec
from oceancode.plugin import specs
from oceancode.plugin.calling import HookCall, Offer
from oceancode.plugin.hooks import HOOK_NAMES, Hooks
from oceancode.plugin.installed import Installed, find_installed
from oceancode.plugin.validation import module_fault, unknown_words
from oceancode.records import record
from oceancode.targets import Target, load
from oceancode.version import __version__

if TYPE_CHECKING:
    from oceancode.settings.project import Project

Spec = TypeVar("Spec")
_REMEDY = "Update or uninstall it, or list it in plugins.disabled"


@record
class Plugin:
    id: str
    installed: Installed | None = None
    """Where the plugin was found, or None if it was added as an object."""
    disabled: bool = False
    faults: list[str] = field(default_factory=list)
    provides: dict[tuple[str, str], Target] = field(default_factory=dict)
    """The targets collected from the plugin so far, by kind and id. Modes are not among them."""
    hooks: list[str] = field(default_factory=list)
    """The names of the hooks that the plugin has. The list is empty if it was not loaded."""

    @property
    def error(self) -> str | None:
        return "; ".join(self.faults) or None


class Registry:
    def __init__(self) -> None:
        self.plugins: dict[str, Plugin] = {}
        self.warnings: list[str] = []
        self.warn: Callable[[str], None] = self.warnings.append
        self._manager = pluggy.PluginManager("oceancode")
        self._manager.add_hookspecs(Hooks)

    def load_installed(self, disabled: Collection[str] = ()) -> None:
        for found in find_installed():
            name = found.name
            if name in self.plugins:
                loser = f"{name} of {found.package}"
                self.plugins[loser] = Plugin(loser, found)
                self.blame(loser, "another plugin has that id. Uninstall one of the two")
            elif name in disabled:
                self.plugins[name] = Plugin(name, found, disabled=True)
            else:
                self._register(Plugin(name, found), found.load)

    def add(self, name: str, plugin: object) -> None:
        """Registers a module or object that is not installed, as tests do."""
        self._register(Plugin(name), lambda: plugin)

    def disable(self, names: Iterable[str]) -> None:
        for name in names:
            if name in self.plugins:
                self.plugins[name].disabled = True
                self._manager.set_blocked(name)
        # These kinds are collected before the project's settings say which plugins are disabled.
        for kind in ("providers", "pickers", "settings", "subcommands"):
            vars(self).pop(kind, None)

    @cached_property
    def settings(self) -> dict[str, specs.SettingsSpec]:
        from oceancode.settings.schema import Settings

        core = {each.name for each in fields(Settings)}
        return self._by_id("settings", specs.SettingsSpec, "key", reserved=core)

    @cached_property
    def providers(self) -> dict[str, ProviderSpec]:
        return self._by_id("providers", ProviderSpec, "prefix")

    @cached_property
    def pickers(self) -> dict[str, specs.PickerSpec]:
        return self._by_id("pickers", specs.PickerSpec, "id")

    @cached_property
    def checks(self) -> dict[str, specs.CheckSpec]:
        return self._by_id("checks", specs.CheckSpec, "id")

    @cached_property
    def front_ends(self) -> dict[str, specs.FrontEndSpec]:
        return self._by_id("front_ends", specs.FrontEndSpec, "id")

    @cached_property
    def subcommands(self) -> dict[str, specs.SubcommandSpec]:
        return self._by_id("subcommands", specs.SubcommandSpec, "name")

    @cached_property
    def dock_renderers(self) -> dict[str, specs.DockRendererSpec]:
        return self._by_id("dock_renderers", specs.DockRendererSpec, "kind")

    @cached_property
    def mode_files(self) -> list[tuple[str, Path]]:
        """The diagram files, as pairs of a plugin's id and the path of a file that it ships."""
        offers = _without_overridden_modes(self._call("modes", (str, Path)))
        return [(offer.plugin, Path(offer.item)) for offer in offers]

    def tools(self, project: Project) -> dict[str, specs.ToolSpec]:
        return self._by_id("tools", specs.ToolSpec, "name", project)

    def tool_sources(self, project: Project) -> dict[str, specs.ToolSourceSpec]:
        return self._by_id("tool_sources", specs.ToolSourceSpec, "id", project)

    def setup_readers(self, project: Project) -> dict[str, specs.SetupReaderSpec]:
        return self._by_id("setup_readers", specs.SetupReaderSpec, "id", project)

    def instructions(self, project: Project) -> dict[str, specs.InstructionsSpec]:
        return self._by_id("instructions", specs.InstructionsSpec, "id", project)

    def agent_types(self, project: Project) -> dict[str, specs.AgentTypeSpec]:
        return self._by_id("agent_types", specs.AgentTypeSpec, "name", project)

    def tool_hooks(self, project: Project) -> dict[str, specs.ToolHookSpec]:
        return self._by_id("tool_hooks", specs.ToolHookSpec, "id", project)

    def run_hooks(self, project: Project) -> dict[str, specs.RunHookSpec]:
        return self._by_id("run_hooks", specs.RunHookSpec, "id", project)

    def workspaces(self, project: Project) -> dict[str, specs.WorkspaceSpec]:
        return self._by_id("workspaces", specs.WorkspaceSpec, "id", project)

    def command_for_workspace(
        self, project: Project, name: str, arguments: Sequence[str]
    ) -> list[str]:
        """Returns the command that starts Python in a workspace. A fault is a `ToolError`."""
        if name not in (known := self.workspaces(project)):
            raise ToolError(unknown("workspace", name, known))
        try:
            program, *words = map(os.fspath, load(known[name].target)(project, name, arguments))
        except PLUGIN_FAULTS as error:
            raise ToolError(f"its plugin failed ({describe_fault(error)})") from None
        return [program, *words]

    def commands(self, project: Project) -> dict[str, specs.CommandSpec]:
        return self._by_id("commands", specs.CommandSpec, "name", project)

    def watchers(self, project: Project) -> dict[str, specs.WatcherSpec]:
        return self._by_id("watchers", specs.WatcherSpec, "id", project)

    def find_faults(self, project: Project) -> None:
        """Calls every hook and imports the targets of unbundled plugins, to find every fault."""
        for kind in (hook.removeprefix("oceancode_") for hook in HOOK_NAMES):
            collected = getattr(self, "mode_files" if kind == "modes" else kind)
            if callable(collected):
                collected(project)
        for plugin in self.plugins.values():
            if plugin.disabled or (plugin.installed and plugin.installed.bundled):
                continue
            for (kind, name), target in plugin.provides.items():
                try:
                    with redirect_stdout(sys.stderr):
                        loaded = (specs.load_command if kind == "subcommands" else load)(target)
                    if missing := getattr(loaded, "__abstractmethods__", None):
                        raise TypeError(f"it has no method {' or '.join(sorted(missing))}")
                except PLUGIN_FAULTS as error:
                    self.blame(plugin.id, f'"{name}" failed to load {target} ({describe(error)})')

    def blame(self, plugin: str, fault: str) -> None:
        if fault not in self.plugins[plugin].faults:
            self.plugins[plugin].faults.append(fault)
            self.warn(f"plugin {plugin}: {fault}")

    def _register(self, plugin: Plugin, load: Callable[[], object]) -> None:
        self.plugins[plugin.id] = plugin
        try:
            with redirect_stdout(sys.stderr):  # A script may be reading JSON from stdout.
                module = load()
            if not (fault := module_fault(module)):
                self._manager.register(module, plugin.id)
                plugin.hooks = [hook.name for hook in self._manager.get_hookcallers(module) or ()]
        except PLUGIN_FAULTS as error:
            fault = f"failed to load ({describe(error)})"
            if isinstance(error, ImportError) and (error.name or "").split(".")[0] == "oceancode":
                fault += f", so it was not made for Ocean Code {__version__}"
        if fault:
            self._manager.set_blocked(plugin.id)
            self.blame(plugin.id, f"{fault}. {_REMEDY}")

    def _call(
        self, kind: str, expected: tuple[type, ...], project: Project | None = None
    ) -> list[Offer]:
        hook = getattr(self._manager.hook, f"oceancode_{kind}")
        return HookCall(hook, expected, project, self.blame).offers(list(self.plugins))

    def _by_id(
        self,
        kind: str,
        expected: type[Spec],
        id_field: str,
        project: Project | None = None,
        reserved: Collection[str] = (),
    ) -> dict[str, Spec]:
        """Collects the specs of one kind. Of two with the same id, the first is kept."""
        kept: dict[str, Offer] = {}
        for offer in self._call(kind, (expected,), project):
            plugin, name = self.plugins[offer.plugin], str(getattr(offer.item, id_field))
            if name in reserved:
                self.blame(plugin.id, f'"{name}" is already among the {kind} of Ocean Code itself')
            elif (first := kept.setdefault(name, offer)) is offer:
                if hasattr(offer.item, "target"):
                    plugin.provides[kind, name] = offer.item.target
                for fault in unknown_words(offer.item, plugin.hooks):
                    self.blame(plugin.id, f'"{name}" has an {fault}')
            elif offer.overrides or not first.overrides:
                self.blame(plugin.id, f'"{name}" is already among the {kind} of {first.plugin}')
        return {name: offer.item for name, offer in kept.items()}


def _without_overridden_modes(offers: list[Offer]) -> list[Offer]:
    """Leaves out each mode that an earlier one replaces on purpose, since that is no conflict."""
    kept, overridden = [], set()
    for offer in offers:
        if offer.overrides:
            overridden.add(_mode_id(Path(offer.item)))
        if offer.overrides or not overridden or _mode_id(Path(offer.item)) not in overridden:
            kept.append(offer)
    return kept


def _mode_id(path: Path) -> str | Path:
    """Returns the id in a diagram file, or the path of a broken one, which replaces no mode."""
    with suppress(CannotRun):
        text = jsonc.read_text(path)
        named = jsonc.remembered(["mode id", text], lambda: jsonc.parse(text, path).get("id"))
        return str(named or path.stem)
    return path
