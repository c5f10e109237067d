"""Helpers that the subcommands share, to find the project and to print text safely.

Every start imports this module, so its functions import what they need only when they are called.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from oceancode.text import printable

if TYPE_CHECKING:
    from oceancode.host.setup import Setup

json_flag = click.option("--json", "as_json", is_flag=True, help="Print an array of objects.")


def project_root() -> Path:
    """Finds the project without reading its settings, so it also works when those are broken."""
    from oceancode.paths import find_root, working_folder

    return find_root(working_folder())


def setup_with_warnings() -> Setup:
    from oceancode.host.setup import load_setup

    setup = load_setup()
    for warning in setup.registry.warnings:
        warn(warning)
    setup.registry.warn = warn
    return setup


def warn(warning: str) -> None:
    click.echo(f"warning: {printable(warning)}", err=True)


def say(text: str = "") -> None:
    click.echo(printable(text))


def print_json(value: object) -> None:
    import json

    click.echo(json.dumps(value, indent=2))


def print_table(
    rows: Iterable[Sequence[str]], headings: Sequence[str] = (), *, wraps: int = -1
) -> None:
    """Prints a table. Only the column `wraps` wraps on a narrow terminal, and none when piped."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(heading, no_wrap=True, overflow="fold") for heading in headings or ("", "")]
    columns[0].style = "bold"
    columns[wraps].no_wrap = False
    table = Table(
        *columns, box=None, pad_edge=False, show_header=bool(headings), header_style="dim"
    )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=1000 if headings and not sys.stdout.isatty() else None)
    with console.capture() as drawn:
        console.print(table)
    for line in drawn.get().splitlines():
        click.echo(line.rstrip(), color=True)


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
