"""Writes docs/reference.md from the program itself: `python scripts/reference.py`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import click

from oceancode.cli.config import settings_schema
from oceancode.cli.root import SUBCOMMANDS, oceancode
from oceancode.plugin.registry import Registry
from oceancode.plugin.specs import load_command

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
INTRODUCTION = """# Reference

Every command and setting. [The command line](cli.md) and [Settings and trust](settings.md) explain
their use. `python scripts/reference.py` writes this page from the program, so change it there."""
KEYS_NOTE = """\
The keys of `oceancode.json`, with those of the bundled plugins. `NAME` stands for a name of your
choice. A key with no default is unset."""
NO_REAL_BOUND = 1e9
Schema = dict[str, Any]


def page() -> str:
    registry = _bundled_plugins()
    keys = Keys(settings_schema(registry.settings, sys.exit))
    table = "\n".join(["| Key | Type | Default | Meaning |", "|---|---|---|---|", *keys.rows()])
    blocks = [INTRODUCTION, "## Commands", *_commands(registry), "## Settings", KEYS_NOTE, table]
    return "\n\n".join(blocks) + "\n"


def _commands(registry: Registry) -> Iterator[str]:
    # The page must not depend on the settings or the other plugins of whoever writes it.
    with patch("oceancode.cli.plugin_commands._load_registry", return_value=registry):
        yield from _help(oceancode, "oceancode", registry)
        for name, (target, _) in SUBCOMMANDS.items():
            yield from _help(resolve_name(target), f"oceancode {name}", registry)


def _help(command: click.Command, name: str, registry: Registry) -> Iterator[str]:
    context = click.Context(
        command, info_name=name, terminal_width=80, **oceancode.context_settings
    )
    yield f"### {name}\n\n```text\n{command.get_help(context)}\n```"
    for word, inner in getattr(command, "commands", {}).items():
        yield from _help(inner, f"{name} {word}", registry)
    for added, spec in registry.subcommands.items():
        if f"oceancode {added}".rpartition(" ")[0] == name:
            yield from _help(load_command(spec.target), f"oceancode {added}", registry)


def _bundled_plugins() -> Registry:
    registry = Registry()
    registry.load_installed()
    registry.disable(
        name
        for name, plugin in registry.plugins.items()
        if plugin.installed and not (plugin.installed.bundled or plugin.installed.replaces_bundled)
    )
    return registry


class Keys:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema

    def rows(self) -> Iterator[str]:
        for key, part in self._schema["properties"].items():
            yield from self._rows(key, part, required=False)

    def _rows(self, key: str, part: Schema, *, required: bool) -> Iterator[str]:
        kinds = self._kinds(part)
        default = "" if part.get("default") is None else f"`{json.dumps(part['default'])}`"
        said = [each["description"] for each in (part, *kinds) if "description" in each]
        meaning = (
            " ".join(said[0].split()) if said else "" if "." in key else f"See [{key}]({key}.md)."
        )
        cells = [f"`{key}`", self._type(part), "required" if required else default, meaning]
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
        yield from self._inner_rows(key, part)

    def _inner_rows(self, key: str, part: Schema) -> Iterator[str]:
        for kind in self._kinds(part):
            for name, inner in kind.get("properties", {}).items():
                yield from self._rows(
                    f"{key}.{name}", inner, required=name in kind.get("required", ())
                )
            for inside, suffix in (("additionalProperties", ".NAME"), ("items", "[]")):
                if isinstance(kind.get(inside), dict):
                    yield from self._inner_rows(key + suffix, kind[inside])

    def _kinds(self, part: Schema) -> list[Schema]:
        """Returns a type's alternatives other than null, with their references followed."""
        if "$ref" in part:
            return self._kinds(self._schema["$defs"][part["$ref"].rpartition("/")[2]])
        if members := part.get("anyOf") or part.get("oneOf"):
            return [kind for member in members for kind in self._kinds(member)]
        return [] if part.get("type") == "null" else [part]

    def _type(self, part: Schema) -> str:
        return " or ".join(dict.fromkeys(map(self._kind_in_words, self._kinds(part))))

    def _kind_in_words(self, kind: Schema) -> str:
        if "enum" in kind or "const" in kind:
            return ", ".join(f"`{value}`" for value in kind.get("enum") or [kind["const"]])
        if kind.get("items"):
            return f"list of {self._type(kind['items'])}"
        if isinstance(values := kind.get("additionalProperties"), dict):
            names = self._type(kind["propertyNames"]) if "propertyNames" in kind else "name"
            return f"{self._type(values)} by {names}"
        signs = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤"}
        real = [key for key in signs if kind.get(key, NO_REAL_BOUND) < NO_REAL_BOUND]
        bounds = ", ".join(f"{signs[key]} {kind[key]:g}" for key in real)
        return f"{kind.get('type', 'anything')} {bounds}".strip()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
