"""Writes docs/reference.md from the program itself: `python scripts/reference.py`."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import click

from oceancode import Project
from oceancode.cli.config import settings_schema
from oceancode.cli.exit_codes import ENDINGS
from oceancode.cli.root import SUBCOMMANDS, oceancode
from oceancode.plugin.registry import Registry
from oceancode.plugin.specs import load_command

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
INTRODUCTION = """# Reference

The [commands](#commands), [exit codes](#exit-codes), [slash commands](#slash-commands),
[keys](#keys), [tools](#tools) and [settings](#settings). `python scripts/reference.py` writes this
page from the program, so change it there."""
EXIT_NOTE = """\
A headless run's `reason` decides its exit code. Code 3 is a clean stop: the work so far is kept,
and `--continue` goes on from there."""
SLASH_NOTE = "Type these in the pager. Skills, Markdown files, MCP servers and plugins add more."
TOOLS_NOTE = """\
The built-in tools, as the model is told of them. An argument that ends in `?` may be left out. An
agent is offered only the tools that suit it."""
SETTINGS_NOTE = """\
The keys of `oceancode.json`, with those of the bundled plugins. `NAME` stands for a name of your
choice. A key with no default is unset."""
PAGER = "oceancode_pager.commands"
"""A bundled plugin can be imported only once a registry has loaded it."""
PAGES_OF_SECTIONS = {
    "hooks": "customising",
    "mcp": "tools",
    "pager": "pager",
    "skills": "customising",
    "workspaces": "batch",
}
NO_REAL_BOUND = 1e9
Schema = dict[str, Any]
Row = list[str]


def page() -> str:
    registry = _bundled_plugins()
    keys = Keys(settings_schema(registry.settings, sys.exit))
    with TemporaryDirectory() as empty, patch.dict("os.environ", _homes_in(empty)):
        project = Project(Path(empty), Path(empty))
        slash_commands = _table(["Command", "Key", "Meaning"], _slash_commands(registry, project))
        tools = _table(["Tool", "Arguments", "Description"], _tools(registry, project))
    endings = ([f"`{reason}`", str(code), words] for reason, (code, words) in ENDINGS.items())
    help_keys = resolve_name(f"{PAGER}.pages:KEYS")
    pressed = ([f"`{key}`", words.replace("\\", "`\\`")] for key, words in help_keys)
    blocks = [
        *(INTRODUCTION, "## Commands", *_commands(registry)),
        *("## Exit codes", EXIT_NOTE, _table(["Reason", "Code", "Meaning"], endings)),
        *("## Slash commands", SLASH_NOTE, slash_commands),
        *("## Keys", _table(["In the pager", "Meaning"], pressed)),
        *("## Tools", TOOLS_NOTE, tools),
        *("## Settings", SETTINGS_NOTE, _table(["Key", "Type", "Default", "Meaning"], keys.rows())),
    ]
    return "\n\n".join(blocks) + "\n"


def _homes_in(folder: str) -> dict[str, str]:
    """Returns variables that keep the writer's own skills and commands off the page."""
    return dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CLAUDE_CONFIG_DIR"), folder)


def _table(headings: Row, rows: Iterable[Row]) -> str:
    lines = (
        " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row)
        for row in [headings, ["---"] * len(headings), *rows]
    )
    return "\n".join(f"| {line} |" for line in lines)


def _slash_commands(registry: Registry, project: Project) -> Iterator[Row]:
    built_in = resolve_name(f"{PAGER}.built_in")
    for name, command in sorted((registry.commands(project) | built_in.BUILT_IN).items()):
        typed = f"`{f'/{name} {command.usage}'.strip()}`"
        aliases = [f"`/{alias}`" for alias, meant in built_in.ALIASES.items() if meant == name]
        key = getattr(command, "key", "").title()
        yield [", ".join([typed, *aliases]), key and f"`{key}`", command.summary]


def _tools(registry: Registry, project: Project) -> Iterator[Row]:
    for name, tool in sorted(registry.tools(project).items()):
        said = tool.description
        text = said.read_text(encoding="utf-8") if isinstance(said, Path) else said
        arguments = (
            f"`{key}{'' if key in tool.parameters['required'] else '?'}`"
            + (f" ({', '.join(part['enum'])})" if "enum" in part else "")
            for key, part in tool.parameters["properties"].items()
        )
        # Further lines only coach the model.
        yield [f"`{name}`", ", ".join(arguments), text.partition("\n")[0]]


def _commands(registry: Registry) -> Iterator[str]:
    # The page must not depend on the settings or the other plugins of whoever writes it.
    with patch("oceancode.cli.plugin_commands._load_registry", return_value=registry):
        yield from _help(oceancode, "oceancode", registry)
        for name, (target, _) in SUBCOMMANDS.items():
            yield from _help(resolve_name(target), f"oceancode {name}", registry)


def _help(command: click.Command, name: str, registry: Registry) -> Iterator[str]:
    options = oceancode.context_settings | {"help_option_names": [], "max_content_width": 100}
    text = command.get_help(click.Context(command, info_name=name, terminal_width=100, **options))
    if name != "oceancode":  # A group's commands follow under headings of their own.
        text = re.sub(r"\n\nCommands:(\n .*)+", "", text)
    yield f"### {name}\n\n```text\n{text}\n```"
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

    def rows(self) -> Iterator[Row]:
        for key, part in self._schema["properties"].items():
            yield from self._rows(key, part, required=False)

    def _rows(self, key: str, part: Schema, *, required: bool) -> Iterator[Row]:
        kinds = self._kinds(part)
        default = "" if part.get("default") is None else f"`{json.dumps(part['default'])}`"
        said = [each["description"] for each in (part, *kinds) if "description" in each]
        if manual := PAGES_OF_SECTIONS.get(key):
            said.append(f"See [the manual]({manual}.md).")
        meaning = said[0] if said else ""
        yield [f"`{key}`", self._type(part), "required" if required else default, meaning]
        yield from self._inner_rows(key, part)

    def _inner_rows(self, key: str, part: Schema) -> Iterator[Row]:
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
