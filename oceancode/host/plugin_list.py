"""Lists the installed plugins, with what each provides and what is wrong with it."""

from pathlib import Path
from typing import TypedDict

from oceancode.diagram.catalog import ModeCatalog
from oceancode.host.setup import load_setup


class PluginInfo(TypedDict):
    """An installed plugin, as `plugins list --json` prints it."""

    id: str
    package: str
    version: str
    bundled: bool
    disabled: bool
    provides: dict[str, list[str]]
    """The ids that the plugin provides, by kind: `{"tools": ["read", "write"]}`."""
    error: str | None


def list_plugins(cwd: Path | None = None) -> list[PluginInfo]:
    """Describes the installed plugins, under the settings of the project that holds `cwd`.

    This calls every hook and imports every unbundled plugin's classes, so it is slow.
    """
    setup = load_setup(cwd)
    registry = setup.registry
    registry.find_faults(setup.project)
    modes = ModeCatalog(registry, setup.project).shipped()
    for mode in modes:
        if mode.error:
            registry.blame(mode.source, mode.error)
    listed: list[PluginInfo] = []
    for plugin in registry.plugins.values():
        assert plugin.installed
        own_modes = [("modes", m.id) for m in modes if m.source == plugin.id and not m.error]
        provides: dict[str, list[str]] = {}
        for kind, name in () if plugin.disabled else (*own_modes, *plugin.provides):
            provides.setdefault(kind, []).append(name)
        listed.append(
            {
                "id": plugin.id,
                "package": plugin.installed.package,
                "version": plugin.installed.version,
                "bundled": plugin.installed.bundled,
                "disabled": plugin.disabled,
                "provides": provides,
                "error": plugin.error,
            }
        )
    return listed
