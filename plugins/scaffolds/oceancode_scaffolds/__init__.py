"""Adds the command `oceancode plugins new`."""

from oceancode import SubcommandSpec, hookimpl

OCEANCODE_API = 2


@hookimpl
def oceancode_subcommands() -> list[SubcommandSpec]:
    summary = "Write a working plugin, with its test."
    return [SubcommandSpec("plugins new", f"{__name__}.command:new", summary)]
