"""`/status` and `/context` tell how the session stands."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from textual.strip import Strip

from oceancode import ContextUse, Facts, Overview
from oceancode_pager.commands import Context, leaving, pages, pickers
from oceancode_pager.drawing import figures, lines
from oceancode_pager.drawing.lines import Piece, line
from oceancode_pager.session import Session
from oceancode_pager.transcript import blocks
from oceancode_pager.transcript.blocks import Block

_ACCESS = {
    "sandbox": "sandbox: commands run unasked, inside it",
    "ask": "ask: a command that may write asks first",
    "yes": "--yes",
}
_MARKS = (
    ("█", "sky"),
    ("▓", "green"),
    ("▒", "yellow"),
    ("█", "magenta"),
    ("▓", "blue"),
    ("▒", "red"),
    ("█", "cyan"),
    ("▓", "orange1"),
)
"""Neighbours in the bar differ in shade as well, for a terminal without colours."""
_FREE = ("·", "quiet")
_WIDEST = 90


async def status(ctx: Context) -> None:
    session = ctx.session
    facts, overview = await session.client.query("facts"), await session.client.query("overview")
    now = session.activity.status
    sections = {
        "Session": _session(session, facts, overview),
        "Model": _model(now),
        "Project": _project(facts, now, bool(await session.client.query("withheld"))),
        "Program": [
            ("Version", f"{facts['version']}, in process {facts['pid']}"),
            ("Plugins", ", ".join(facts["plugins"]) or "only the bundled ones"),
            ("Log", facts["log"]),
        ],
    }
    column = max(len(name) for rows in sections.values() for name, _ in rows)
    tables = [
        pages.table(heading, [(name.ljust(column), text) for name, text in rows if text])
        for heading, rows in sections.items()
    ]
    await pages.view(ctx.app, "Status", tables)


async def context(ctx: Context) -> None:
    use = await ctx.session.client.query("context")
    root = f"{ctx.session.client.project.root}/"
    for part in use["parts"]:
        part["largest"] = [(item.replace(root, ""), size) for item, size in part["largest"]]
    content = [Block(lambda width, _: _gauge(use, min(width, _WIDEST)))]
    if use["parts"]:
        content.append(Block(lambda width, _: _parts(use, min(width, _WIDEST))))
    else:
        content.append(blocks.plain("Nothing has been sent to the model yet."))
    so_far = f"has happened {figures.count(use['cuts'], 'time')}" if use["cuts"] else ""
    words = (
        f"At the tideline, older history is folded or summarised. That "
        f"{so_far or 'has not happened yet'}; /compact does it now. "
        f"The model's window is {use['window']:,} tokens."
    )
    await pages.view(ctx.app, "Context", [*content, blocks.plain(words, "quiet")])


def _session(session: Session, facts: Facts, overview: Overview) -> list[tuple[str, str]]:
    now, activity = session.activity.status, session.activity
    state = "waiting" if overview["is_waiting"] else "working"
    if until := overview["paused_until"]:
        state = f"paused until {figures.time_of_day(until, session.now())}"
    counts = {
        "open card": len(activity.cards),
        "queued prompt": len(overview["queued"]),
        "background task": sum(row["kind"] != "queued" for row in activity.live_rows),
    }
    is_bounded = any(each is not None for each in now["bounds"].values())
    doing = [state if now["running"] else "idle"]
    doing += [figures.count(number, noun) for noun, number in counts.items() if number]
    return [
        ("Title", now["title"]),
        ("Id", f"{now['session']}, begun {figures.ago(session.now() - facts['created'])}"),
        ("Fork of", facts["forked_from"] or ""),
        ("State", " · ".join(doing)),
        ("Cost", figures.dollars(now["cost"])),
        ("Each run", leaving.bounds(session) if is_bounded else ""),
    ]


def _model(now: dict[str, Any]) -> list[tuple[str, str]]:
    used = f"{now['context']:,} tokens; the tideline is at {now['tideline']:,}"
    return [
        ("Model", now["model"] or "none; /setup guides you to one"),
        ("Effort", now["effort"] or ""),
        ("Agent", f"{now['agent']}, in mode {now['mode']}"),
        ("Context", used if now["window"] else ""),
    ]


def _project(facts: Facts, now: dict[str, Any], waits_for_trust: bool) -> list[tuple[str, str]]:
    root, trust = facts["root"], "given" if facts["trusted"] else "nothing here needs it"
    return [
        ("Folder", root),
        ("Working in", facts["cwd"] if facts["cwd"] != root else ""),
        ("Branch", now["branch"] or ""),
        ("Access", "\n".join(filter(None, [_ACCESS[now["access"]], pickers.access_caveat(now)]))),
        ("Allowed", "\n".join(facts["allowed"])),
        ("Trust", "not given; /trust shows what waits for it" if waits_for_trust else trust),
        ("Tests", facts["test_command"] or "no command is known"),
        ("Settings", _files(facts["settings_files"], root)),
        ("Instructions", _files(facts["instruction_files"], root)),
    ]


def _files(paths: Sequence[str], root: str) -> str:
    inside = (p.relative_to(root) if p.is_relative_to(root) else p for p in map(Path, paths))
    return "\n".join(map(str, inside)) or "no file"


def _gauge(use: ContextUse, width: int) -> list[Strip]:
    """Draw a bar whose right end is the tideline."""
    room, whole = use["tideline"] - use["tokens"], max(use["tideline"], use["tokens"], 1)
    pieces: list[Piece] = []
    tokens = cells = 0
    for number, part in enumerate(use["parts"]):
        tokens += part["tokens"]
        mark, style = _MARKS[number % len(_MARKS)]
        before, cells = cells, min(width - 1, round((width - 1) * tokens / whole))
        pieces.append((mark * (cells - before), style))
    bar = line(*pieces, (_FREE[0] * (width - 1 - cells), _FREE[1]), ("┃", "orange1"))
    left = f"{room:,} to the tideline" if room > 0 else "past the tideline"
    used = line((f"{use['tokens']:,} tokens", "bold"))
    return [lines.spread(used, line(f"{left} at {use['tideline']:,}"), width), bar]


def _parts(use: ContextUse, width: int) -> list[Strip]:
    drawn = []
    for number, part in enumerate(use["parts"]):
        share = part["tokens"] / max(1, use["tokens"])
        name = line(_MARKS[number % len(_MARKS)], f" {part['name']}")
        drawn.append(lines.spread(name, line(f"{part['tokens']:,}  {share:>4.0%}"), width))
        drawn += (
            lines.spread(line((f"    {item}", "quiet")), line((f"{size:,}      ", "quiet")), width)
            for item, size in part["largest"]
        )
    return drawn
