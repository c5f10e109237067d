"""The group `oceancode plugins`, which shows what is installed."""

from __future__ import annotations

import click

from oceancode.cli.plugin_commands import ExtensibleGroup
from oceancode.cli.shared import json_flag, print_json
from oceancode.text import printable


@click.group(cls=ExtensibleGroup)
def plugins() -> None:
    """List plugins, or start a new one."""


@plugins.command("list")
@json_flag
def show_list(as_json: bool) -> None:
    """List the plugins, with what each provides and anything wrong with it."""
    from oceancode.host.plugin_list import list_plugins

    rows = list_plugins()
    if as_json:
        print_json(rows)
        return
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(heading, overflow="fold") for heading in ("Plugin", "Version", "Provides"))
    table = Table(*columns, box=None, pad_edge=False, header_style="dim")
    for row in rows:
        version = f"{row['version']} bundled" if row["bundled"] else row["version"]
        lines = [Text(printable(f"{k}: {', '.join(ids)}")) for k, ids in row["provides"].items()]
        if row["disabled"]:
            lines.append(Text("disabled in the settings", "yellow"))
        if row["error"]:
            lines.append(Text(printable(f"error: {row['error']}"), "red"))
        name = Text(printable(row["id"]), "bold")
        table.add_row(name, Text(printable(version)), Text("\n").join(lines))
    Console().print(table)
