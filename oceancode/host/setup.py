"""Loads everything that comes before a session: the plugins, the settings and trust."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from oceancode import jsonc
from oceancode.diagram.catalog import ModeCatalog
from oceancode.diagram.facts import is_no_dearer
from oceancode.diagram.tree import DiagramLimits
from oceancode.host.setup_reading import read_with_the_settings
from oceancode.paths import find_root, working_folder
from oceancode.plugin.registry import Plugin, Registry
from oceancode.records import record
from oceancode.settings import schema
from oceancode.settings.load import (
    SettingsFile,
    apply_settings,
    check_text,
    read_file,
    user_settings_path,
)
from oceancode.settings.project import Project
from oceancode.settings.schema import Settings
from oceancode.settings.sections import SectionType
from oceancode.settings.spending import Costs
from oceancode.settings.trust import Withheld
from oceancode.targets import load

_ONLY_OFFERED = (
    *("modes", "checks", "pickers", "tools", "tool_sources", "commands", "subcommands"),
    *("settings", "front_ends", "dock_renderers", "setup_readers", "agent_types"),
)
"""The hooks whose loss hides nothing from the user. Without a provider, a dearer one may serve."""


@record
class Setup:
    registry: Registry
    project: Project
    withheld: Withheld
    key_variables: set[str]
    """The variables that hold keys. Disabling a plugin in a project does not uncover its key."""
    watched: Sequence[Path] = ()
    """The files, beside the settings, whose change would matter."""
    shown: tuple[Withheld, list[str]] | None = None
    """The settings and the claims that the user was last shown as waiting for trust."""

    def key_values(self) -> list[str]:
        return [os.environ.get(name, "").strip() for name in self.key_variables]


def load_project(cwd: Path | None = None, warn: Callable[[str], None] | None = None) -> Project:
    """Returns the project that holds `cwd`, with its settings. Bad settings raise `CannotRun`.

    `warn` is called with each warning, such as one about a setting that waits for trust.
    """
    setup = load_setup(cwd)
    if warn:
        for warning in setup.registry.warnings:
            warn(warning)
    return setup.project


def load_setup(
    cwd: Path | None = None,
    plugins: dict[str, object] | None = None,
    given: Mapping[str, Any] | None = None,
) -> Setup:
    """`given` has settings that count as the user's own."""
    cwd, given = working_folder(cwd), given or {}
    user = read_file(user_settings_path())
    if core := {key: value for key, value in given.items() if hasattr(Settings(), key)}:
        user.core = _joined(user.core, _checked(json.dumps(core)))
    user.given = {key: value for key, value in given.items() if key not in core}
    for key, entries in user.given.items():
        own = user.others.get(key, {})
        user.others[key] = {**own, **entries} if isinstance(own, dict) else own
    registry = Registry()
    registry.load_installed(user.disabled_plugins)
    for name, plugin in (plugins or {}).items():
        registry.add(name, plugin)

    root, providers = find_root(cwd), registry.providers.values()
    costs = Costs(
        partial(_price, registry, user),
        partial(_is_one_agent, registry, Project(root, cwd)),
        {each.id for each in registry.plugins.values() if not _is_optional(each)},
        providers,
    )
    sections = {
        key: SectionType(partial(load, spec.target), spec.needs_trust, spec.adds_up)
        for key, spec in registry.settings.items()
    }
    project, withheld = apply_settings(
        root, cwd, user, sections, costs, _default_memory, registry.warnings
    )
    keys = {name for spec in providers for name in spec.key_variables}
    keys |= {name for spec in registry.pickers.values() for name in spec.key_variables}
    keys |= {each.key_variable for each in project.settings.providers.values() if each.key_variable}
    for name in project.settings.plugins.disabled:
        if name not in registry.plugins:
            registry.warn(
                f'plugins.disabled: no plugin is named "{name}"; see `oceancode plugins list`'
            )
    registry.disable(project.settings.plugins.disabled)
    return Setup(registry, project, withheld, keys, read_with_the_settings(registry, project))


def _checked(text: str) -> dict[str, Any]:
    depends_on = [Path(schema.__file__), text]
    return jsonc.remembered(depends_on, lambda: check_text(text, Path("Launch.sections")))[0]


def _joined(own: Any, given: Any) -> Any:
    """Objects are merged and lists are joined, so that nothing of the user's is dropped."""
    if isinstance(own, dict) and isinstance(given, dict):
        return own | {key: _joined(own.get(key), value) for key, value in given.items()}
    if isinstance(own, list) and isinstance(given, list):
        return [*own, *(each for each in given if each not in own)]
    return given


def _is_optional(plugin: Plugin) -> bool:
    """Whether any project may disable it. What the user installed may be there to guard them."""
    hooks = {hook.removeprefix("oceancode_") for hook in plugin.hooks}
    is_bundled = plugin.installed is not None and plugin.installed.bundled
    return plugin.disabled or (is_bundled and hooks.issubset(_ONLY_OFFERED))


def _default_memory() -> int:
    from oceancode.workspace.local.processes.memory import default_limit

    return default_limit()


def _price(registry: Registry, user: SettingsFile, name: str) -> tuple[float, float] | None:
    if own := user.core.get("models", {}).get(name, {}).get("price"):
        return own["input"], own["output"]
    prefix, _, model = name.partition("/")
    info = registry.providers[prefix].models.get(model) if prefix in registry.providers else None
    return (info.price.input, info.price.output) if info and info.price else None


def _is_one_agent(registry: Registry, project: Project, mode: str) -> bool:
    shipped = ModeCatalog(registry, project).shipped()
    return any(
        each.id == mode and is_no_dearer(each.diagram, DiagramLimits(at_once=0)) for each in shipped
    )
