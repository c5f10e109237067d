"""The group `oceancode modes`, which lists, draws and checks diagrams without running one."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from oceancode.cli import completers
from oceancode.cli.plugin_commands import ExtensibleGroup
from oceancode.cli.shared import (
    json_flag,
    print_json,
    print_table,
    say,
    setup_with_warnings,
    warn,
)
from oceancode.errors import CannotRun
from oceancode.text import count, printable

if TYPE_CHECKING:
    from collections.abc import Iterator

    from oceancode.diagram.catalog import ModeEntry
    from oceancode.diagram.facts import Checks
    from oceancode.diagram.tree import Diagram

_NEEDS = {
    "build": "the build agent",
    "git": "a git project",
    "interactive": "an interactive session",
    "test_command": "a test_command",
    "workflows": "workflows.enabled",
}


@click.group(cls=ExtensibleGroup)
def modes() -> None:
    """List, draw and check work modes."""


@modes.command("list")
@json_flag
def list_modes(as_json: bool) -> None:
    """List the installed modes and your own."""
    from oceancode.diagram.catalog import ModeCatalog

    setup = setup_with_warnings()
    entries = ModeCatalog(setup.registry, setup.project).entries()
    if as_json:
        print_json([_as_data(entry) for entry in entries])
        return
    rows = [(entry, entry.diagram) for entry in entries if entry.diagram]
    print_table(
        [(e.id, d.flow, d.summary, d.cost, e.source if e.custom else "") for e, d in rows],
        headings=("Mode", "Flow", "What it does", "Rough cost", ""),
        wraps=2,
    )
    for entry in entries:
        if entry.error:
            say(f"{entry.id} is broken: {entry.error}")


@modes.command()
@click.argument("mode_id", metavar="ID", shell_complete=completers.mode_ids)
def show(mode_id: str) -> None:
    """Draw a mode, with its needs, limits and cost."""
    from rich.console import Console
    from rich.text import Text

    from oceancode.diagram.catalog import ModeCatalog
    from oceancode.diagram.facts import shown_only_warning
    from oceancode.diagram.picture import draw
    from oceancode.model.catalog import ModelCatalog
    from oceancode.workflow.in_force import as_it_would_run, models_of_a_new_session, runs_on

    setup = setup_with_warnings()
    entry = ModeCatalog(setup.registry, setup.project).entry(mode_id)
    assert entry.diagram
    project, checks = setup.project, setup.registry.checks
    diagram = as_it_would_run(entry.diagram, project)
    models = models_of_a_new_session(project, ModelCatalog(setup.registry.providers, project))
    in_force = partial(runs_on, models, diagram)
    console = Console()
    summary = f" · {diagram.summary}" if diagram.summary else ""
    console.print(Text.assemble((printable(diagram.name), "bold"), printable(summary)))
    if diagram.description:
        console.print(Text(printable(diagram.description)))
    console.print()
    for line in draw(diagram, checks, width=console.width, runs_on=in_force):
        console.print(Text.assemble(*line))
    console.print()
    facts = _facts(diagram, checks, project.settings.test_command)
    print_table(row for row in facts if row[1])
    say(f"\nFile: {entry.path}")  # The path is not wrapped, so that it can be copied.
    if note := shown_only_warning(diagram):
        warn(note)


@modes.command()
@click.argument(
    "files",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(path_type=Path, readable=False),
)
def check(files: tuple[Path, ...]) -> None:
    """Check diagram files. Exits with 2 if any is invalid."""
    from oceancode.diagram.catalog import read_file
    from oceancode.diagram.facts import shown_only_warning

    checks = setup_with_warnings().registry.checks
    faults = []
    for file in files:
        try:
            diagram = read_file(file, checks)
        except CannotRun as error:
            faults.append(error.detail)
        else:
            say(f'{file}: valid, as the {diagram.flow} mode "{diagram.id}"')
            if note := shown_only_warning(diagram):
                warn(f"{file}: {note}")
    if faults:
        raise CannotRun("\n".join(faults))


@modes.command()
def schema() -> None:
    """Print the JSON Schema of diagram files."""
    from oceancode.diagram.reading import json_schema

    print_json(json_schema(setup_with_warnings().registry.checks))


def _as_data(entry: ModeEntry) -> dict[str, Any]:
    """Describes a mode for `--json`. A broken one has the same keys, with null for the unknown."""
    diagram = entry.diagram
    return {
        "id": entry.id,
        **{key: getattr(diagram, key, None) for key in ("name", "summary", "flow", "cost")},
        "limits": vars(diagram.limits) if diagram else None,
        "source": entry.source,
        "path": str(entry.path),
        "error": entry.error,
    }


def _facts(diagram: Diagram, checks: Checks, test_command: str | None) -> Iterator[tuple[str, str]]:
    from oceancode.diagram.facts import commands, most_agents, needs

    yield "Pick it for", diagram.pick_for
    if diagram.flow == "auto":
        yield from ((heading, "the pick's") for heading in ("Cost", "Most agents", "Limits"))
        return
    yield "Cost", diagram.cost and f"{diagram.cost} (a rough guide)"
    most = most_agents(diagram, checks)
    started = "no limit" if most is None else count(most, "sub-agent")
    asked = " a turn, before you are asked" if most and most == diagram.limits.per_turn else ""
    yield "Most agents", started + asked
    at_once, per_turn, depth = (
        "no limit" if n is None else n for n in vars(diagram.limits).values()
    )
    yield "Limits", f"at once: {at_once} · per turn: {per_turn} · depth: {depth}"
    yield "Needs", ", ".join(_NEEDS.get(need, need) for need in sorted(needs(diagram, checks)))
    yield "Runs", "\n".join(commands(diagram, checks, test_command))
