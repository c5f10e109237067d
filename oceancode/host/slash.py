"""Slash commands that plugins add."""

from __future__ import annotations

import re
from collections.abc import Callable

from oceancode.errors import PLUGIN_FAULTS, CannotRun, describe
from oceancode.plugin.specs import CommandSpec, load
from oceancode.protocol.commands import Command
from oceancode.records import record
from oceancode.settings.project import Project


@record
class CommandContext:
    """One use of a slash command. To refuse it, raise `CannotRun`."""

    name: str
    arguments: str
    """The text after the name."""
    project: Project
    send: Callable[[Command], None]
    say: Callable[[str], None]
    """Shows a line to the user."""


def split(text: str) -> tuple[str, str]:
    """Name and arguments. The name is empty if this is no command: a path, for one, is not."""
    match = re.fullmatch(r"/([\w:.-]+)(?:\s+(.*))?", text.strip(), re.S)
    return (match[1].lower(), match[2] or "") if match else ("", text)


async def run(
    spec: CommandSpec,
    arguments: str,
    project: Project,
    send: Callable[[Command], None],
    say: Callable[[str], None],
) -> None:
    try:
        await load(spec.target)().run(CommandContext(spec.name, arguments, project, send, say))
    except CannotRun:
        raise
    except PLUGIN_FAULTS as error:
        raise CannotRun(f"/{spec.name} failed: {describe(error)}") from error
