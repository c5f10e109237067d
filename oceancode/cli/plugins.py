"""`oceancode plugins`: see what is installed, or start a plugin of your own."""

from __future__ import annotations

import json
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from oceancode.cli.scaffold import KINDS, Scaffold
from oceancode.errors import CannotRun
from oceancode.text import printable


@click.group()
def plugins() -> None:
    """List plugins, or start a new one."""


@plugins.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print an array of objects.")
def list_plugins(as_json: bool) -> None:
    """List the plugins, with what each provides and anything wrong with it."""
    rows = _survey()
    if as_json:
        click.echo(json.dumps(rows, indent=2))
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


@plugins.command()
@click.argument("kind", metavar="KIND", type=click.Choice(KINDS, case_sensitive=False))
@click.argument("name")
def new(kind: str, name: str) -> None:
    """Write a working plugin, with its test, into ./oceancode-KIND-NAME.

    KIND is mode, provider, check, picker, dock or tool.
    """
    scaffold = Scaffold(kind, name)
    folder = Path(scaffold.distribution)
    if not folder.exists():
        _refuse_used_name(scaffold)
    files = scaffold.write(folder)
    # It must land beside Ocean Code, which is often not where a plain `pip` points.
    python = shlex.quote(sys.executable)
    pip = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    click.echo(f"Wrote {folder}/")
    click.echo("".join(f"  {file}\n" for file in files))
    click.echo("Install it beside Ocean Code, and run its test:")
    click.echo(f"  {pip} -e './{folder}[test]'\n  {python} -m pytest {folder}\n")
    click.echo(f"{folder}/README.md says how to use it.")


def _refuse_used_name(scaffold: Scaffold) -> None:
    kind, name = scaffold.provides
    for row in _survey():
        if row["id"] == scaffold.plugin or name in row["provides"].get(kind, ()):
            raise CannotRun(
                f'the {scaffold.kind} name "{scaffold.name}" is taken by the installed plugin '
                f"{row['id']}; choose another"
            )


def _survey() -> list[dict[str, Any]]:
    from oceancode.diagram.catalog import Catalog
    from oceancode.host.setup import load_setup

    setup = load_setup()
    registry = setup.registry
    registry.survey(setup.project)
    modes = Catalog(registry, setup.project).shipped()
    for mode in modes:
        if mode.error:
            registry.blame(mode.source, mode.error)
    rows = []
    for plugin in registry.plugins.values():
        assert plugin.installed
        own_modes = [("modes", m.id) for m in modes if m.source == plugin.id and not m.error]
        provides: dict[str, list[str]] = {}
        for kind, name in () if plugin.disabled else (*own_modes, *plugin.provides):
            provides.setdefault(kind, []).append(name)
        rows.append(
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
    return rows
