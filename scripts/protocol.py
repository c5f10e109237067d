"""Writes docs/protocol.md from the program itself: `python scripts/protocol.py`."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_args, get_overloads, get_type_hints, is_typeddict

import oceancode
from oceancode.protocol import queries
from oceancode.protocol.events import OfAgent, Stamped, StoredEvent
from oceancode.protocol.shapes import by_type, type_name

PAGE = Path(__file__).parents[1] / "docs" / "protocol.md"
INTRODUCTION = """# Commands, events and queries

All that passes between a session and a front end or watcher, through a [`Client`](api.md#client).
A key that ends in `?` may be left out. `python scripts/protocol.py` writes this page from the
program, so change it there."""
COMMANDS_NOTE = """\
`client.send(command)` is not awaited. It checks the command, and raises `CannotRun` if that is
malformed or cannot be carried out."""
EVENTS_NOTE = """\
Every event has its `type`, and `t`, its Unix time. `agent` is `lead` or a sub-agent's id, except in
`run_started` and `status`. Pass over the types and keys that you do not know."""
STORED_NOTE = "These are in the session's log, and have `at`, their offset there.\n"
STORED_NOTE += "One in which a key was hidden has `key_hidden`."
QUERIES_NOTE = "`await client.query(NAME, KEY=VALUE, …)` checks its arguments as `send` does."
HEADINGS = "| {} | Meaning | Keys |\n|---|---|---|"


def page() -> str:
    stored, events = by_type(StoredEvent), by_type(oceancode.Event)
    live = {name: shape for name, shape in events.items() if name not in stored}
    commands, asked = by_type(oceancode.Command), declared_queries()
    hints = [each for query in asked.values() for each in get_type_hints(query).values()]
    top = [*commands.values(), *events.values()]
    inner = {each.__name__: each for each in _shapes_in([*top, *hints]) if each not in top}
    blocks = [
        *(INTRODUCTION, "## Commands", COMMANDS_NOTE, _table("Command", commands)),
        *("## Events", EVENTS_NOTE, "### Stored", STORED_NOTE, _table("Event", stored)),
        *("### Not stored", _table("Event", live), "## Queries", QUERIES_NOTE),
        "\n".join(["| Query | Meaning | Arguments | Answer |\n|---|---|---|---|", *_queries()]),
        *("## Shapes", _table("Shape", dict(sorted(inner.items())))),
    ]
    return "\n\n".join(blocks) + "\n"


def declared_queries() -> dict[str, Callable[..., object]]:
    # A protocol keeps only a placeholder for `__call__`, so the overloads are found by name.
    key: Any = SimpleNamespace(__module__=queries.__name__, __qualname__="Query.__call__")
    return {get_args(each.__annotations__["name"])[0]: each for each in get_overloads(key)}


def _table(heading: str, shapes: dict[str, Any]) -> str:
    rows = (_row(f"`{name}`", shape.__doc__ or "", _keys(shape)) for name, shape in shapes.items())
    return "\n".join([HEADINGS.format(heading), *rows])


def _keys(shape: Any) -> str:
    notes, keys = _notes(shape), []
    for key, hint in get_type_hints(shape).items():
        if key != "type" and key not in Stamped.__annotations__:
            name = f"`{key}{'' if key in shape.__required_keys__ else '?'}`"
            shared = key in OfAgent.__annotations__
            keys.append(name if shared else f"{name}: {type_name(hint)}. {notes.get(key, '')}")
    return "<br>".join(each.strip().removesuffix(".") for each in keys)


def _notes(shape: Any) -> dict[str, str]:
    """Read the text that stands below each key in the source."""
    (body,) = ast.parse(textwrap.dedent(inspect.getsource(shape))).body
    return {
        ast.unparse(key.target): ast.literal_eval(note.value)
        for key, note in pairwise(ast.iter_child_nodes(body))
        if isinstance(key, ast.AnnAssign) and isinstance(note, ast.Expr)
    }


def _shapes_in(hints: Iterable[Any]) -> Iterator[Any]:
    for hint in hints:
        if is_typeddict(hint):
            yield hint
        yield from _shapes_in(
            get_type_hints(hint).values() if is_typeddict(hint) else get_args(hint)
        )


def _queries() -> Iterator[str]:
    for name, query in declared_queries().items():
        hints = get_type_hints(query)
        arguments = (
            f"`{key}{'' if each.default is each.empty else '?'}`: {type_name(hints[key])}"
            for key, each in inspect.signature(query).parameters.items()
            if each.kind is each.KEYWORD_ONLY
        )
        answer = type_name(hints["return"])
        yield _row(f"`{name}`", query.__doc__ or "", "<br>".join(arguments), answer)


def _row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
