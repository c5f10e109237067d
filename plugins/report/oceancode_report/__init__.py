"""Adds the command `oceancode sessions report`."""

from oceancode import SubcommandSpec, hookimpl

OCEANCODE_API = 2


@hookimpl
def oceancode_subcommands() -> list[SubcommandSpec]:
    summary = "Print a session's outcome and evidence, as Markdown."
    return [SubcommandSpec("sessions report", f"{__name__}.command:report", summary)]
