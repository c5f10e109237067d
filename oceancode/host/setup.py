"""Everything that comes before a session: plugins, settings and trust."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from oceancode.diagram.catalog import Catalog
from oceancode.diagram.facts import is_no_dearer
from oceancode.diagram.tree import Limits
from oceancode.paths import find_root, working_folder
from oceancode.plugin.registry import Registry
from oceancode.records import record
from oceancode.settings.load import SettingsFile, load_project, read_file, user_settings_path
from oceancode.settings.project import Project
from oceancode.settings.spending import Costs
from oceancode.settings.trust import Withheld


@record
class Setup:
    registry: Registry
    project: Project
    withheld: Withheld
    key_variables: set[str]
    """Those of plugins that the project disables too: it cannot uncover a key that way."""


def load_setup(cwd: Path | None = None, plugins: dict[str, object] | None = None) -> Setup:
    cwd = working_folder(cwd)
    user = read_file(user_settings_path())
    registry = Registry()
    registry.load_installed(user.disabled_plugins)
    for name, plugin in (plugins or {}).items():
        registry.add(name, plugin)

    root, providers = find_root(cwd), registry.providers.values()
    costs = Costs(
        partial(_price, registry, user),
        partial(_is_one_agent, registry, Project(root, cwd)),
        {
            name
            for name, each in registry.plugins.items()
            if "providers" in dict(each.provides.keys())
        },
        providers,
    )
    project, withheld = load_project(root, cwd, user, registry.settings, costs, registry.warnings)
    keys = {name for spec in providers for name in spec.key_variables}
    keys |= {name for spec in registry.pickers.values() for name in spec.key_variables}
    keys |= {each.key_variable for each in project.settings.providers.values() if each.key_variable}
    for name in project.settings.plugins.disabled:
        if name not in registry.plugins:
            registry.warn(
                f'plugins.disabled: no plugin is named "{name}"; see `oceancode plugins list`'
            )
    registry.disable(project.settings.plugins.disabled)
    return Setup(registry, project, withheld, keys)


def _price(registry: Registry, user: SettingsFile, name: str) -> tuple[float, float] | None:
    if own := user.core.get("models", {}).get(name, {}).get("price"):
        return own["input"], own["output"]
    prefix, _, model = name.partition("/")
    info = registry.providers[prefix].models.get(model) if prefix in registry.providers else None
    return (info.price.input, info.price.output) if info and info.price else None


def _is_one_agent(registry: Registry, project: Project, mode: str) -> bool:
    shipped = Catalog(registry, project).shipped()
    return any(
        each.id == mode and is_no_dearer(each.diagram, Limits(at_once=0)) for each in shipped
    )
