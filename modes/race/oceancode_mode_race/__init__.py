"""Race mode for Ocean Code: three attempts, and you pick one."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from oceancode import CommandSpec, hookimpl

if TYPE_CHECKING:
    from oceancode import CommandContext


class RaceCommand:
    async def run(self, ctx: CommandContext) -> None:
        if ctx.arguments.strip():
            ctx.send({"type": "prompt", "text": ctx.arguments, "mode": "race"})
        else:
            ctx.say("Usage: /race <task>, such as /race make the parser twice as fast")


@hookimpl
def oceancode_modes() -> list[Path]:
    return [Path(__file__).with_name("race.jsonc")]


@hookimpl
def oceancode_commands() -> list[CommandSpec]:
    summary = "Make three attempts at a task, and pick one"
    return [CommandSpec("race", RaceCommand, summary, usage="<task>")]
