"""Lists every server that the settings name, and where. The engine knows only those in force."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import json5

from oceancode import Project
from oceancode_mcp.settings import ServerSettings

SETTINGS_FILE = "oceancode.json"


@dataclass
class Entry:
    name: str
    settings: ServerSettings
    file: Path
    waits_for_trust: bool = False


def entries(project: Project) -> list[Entry]:
    users, projects = project.config_dir / SETTINGS_FILE, project.root / SETTINGS_FILE
    own = {} if projects == users else _servers_in(projects)
    found = [
        Entry(name, settings, projects if project.trusted and name in own else users)
        for name, settings in project.sections.get("mcp", {}).items()
    ]
    if not project.trusted:
        found += [Entry(name, settings, projects, True) for name, settings in own.items()]
    return sorted(found, key=lambda entry: entry.name)


def _servers_in(file: Path) -> dict[str, ServerSettings]:
    """Read only how each server is reached. The engine reports a file that is broken."""
    with suppress(OSError, ValueError, TypeError, AttributeError, RecursionError):
        if file.is_file():
            written = json5.loads(file.read_text(encoding="utf-8-sig")).get("mcp", {})
            return {
                name: ServerSettings(
                    str(each.get("command", "")), url=str(each.get("url", "")), enabled=False
                )
                for name, each in written.items()
            }
    return {}
