"""The command `oceancode plugins new`."""

import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

import click

from oceancode import CannotRun, list_plugins
from oceancode_scaffolds.scaffold import KINDS, Scaffold


@click.command()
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
    # The plugin must be installed beside Ocean Code, which is often not where plain `pip` points.
    python = shlex.quote(sys.executable)
    pip = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    click.echo(f"Wrote {folder}/")
    click.echo("".join(f"  {file}\n" for file in files))
    click.echo("Install it beside Ocean Code, and run its test:")
    click.echo(f"  {pip} -e './{folder}[test]'\n  {python} -m pytest {folder}\n")
    click.echo(f"{folder}/README.md says how to use it.")


def _refuse_used_name(scaffold: Scaffold) -> None:
    kind, name = scaffold.provides
    for row in list_plugins():
        if row["id"] == scaffold.plugin or name in row["provides"].get(kind, ()):
            raise CannotRun(
                f'the {scaffold.kind} name "{scaffold.name}" is taken by the installed plugin '
                f"{row['id']}; choose another"
            )
