"""This module decides how each stored event looks in the transcript."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from textwrap import shorten
from typing import Any

from textual.strip import Strip

from oceancode import __version__, clip
from oceancode_pager.drawing import figures, lines
from oceancode_pager.drawing.lines import BLANK, Piece, fit, gutter, hanging, line, paragraph
from oceancode_pager.transcript import tools
from oceancode_pager.transcript.blocks import Block, prose
from oceancode_pager.transcript.closing import closing_line

LEAD = "lead"
_PROMPT_LINES = 12
_MAX_KEPT = 500_000
_NUDGE_WIDTH = 60
_ENGINES_WORDS = re.compile(
    r"(\AStopped \(.*?(?:\n\n|\Z)|(?:\A|\n\n)(?:Files changed: |Checks: |Warnings:\n- ).*)", re.S
)
"""In a workflow's answer, these parts hold gaps, output and names, none of which is Markdown."""
_PARKED = re.compile(r"Parked\. .{,100} Their answer will come as a message\.")
"""To the model a parked call is an error, but nothing has failed."""
_ENDINGS = {
    "completed": ("●", ""),
    "stopped": ("■", "yellow"),
    "failed": ("✗", "red"),
}


def entries(event: Any, agent: str) -> list[Block]:
    """Return the blocks that an event adds to this agent's transcript. A card adds none."""
    if event["type"] == "agent_started":
        return [_started(event)] if event["parent"] == agent else []
    if event["type"] == "silent" and agent in (LEAD, event["agent"]):
        return [_held_up(event)]
    if event["type"] not in _BY_TYPE or event.get("agent", LEAD) != agent:
        return []
    return _BY_TYPE[event["type"]](event)


def answer(text: str) -> list[Block]:
    return prose(text, "  ")


def agent_label(name: str, title: str) -> list[Piece]:
    """Return "name: title", without repeating a name that the title already starts with."""
    return [(name, "bold"), title.removeprefix(name) if title.startswith(name) else f": {title}"]


def thought(text: str) -> Block:
    def draw(width: int, unfolded: bool) -> list[Strip]:
        mark = gutter(("∴ ", "quiet"))
        if unfolded:
            return hanging(mark, paragraph(text.strip(), width - 2, "thought"))
        return [fit(mark + line((" ".join(text[:400].split()), "thought")), width)]

    return Block(draw, tight=True)


def marked_line(
    mark: Piece, *words: Piece, more: str = "", shown: Sequence[str] = (), opens: str = ""
) -> Block:
    """Return a marked line that has `shown` listed below it, and unfolds to show `more`."""
    more = clip(more, tools.MAX_KEPT)

    def draw(width: int, unfolded: bool) -> list[Strip]:
        head = lines.styled(*words, (" ▸" if more and not unfolded else "", "quiet"))
        drawn = hanging(gutter(mark, " "), lines.wrapped(head, width - 2))
        for each in shown:
            drawn += hanging(line(("  · ", "quiet")), paragraph(clip(each, 600), width - 4))
        return drawn + (tools.output(more, width) if more and unfolded else [])

    return Block(draw, tight=True, opens=opens)


def _welcome(event: Any) -> list[Block]:
    def draw(width: int, _: bool) -> list[Strip]:
        name = line(
            ("≋ Ocean Code", "strong"), (f" {__version__} · {Path(event['root']).name}", "quiet")
        )
        keys = (
            ("/", "commands"),
            ("@", "files"),
            ("!", "shell"),
            ("F4", "modes"),
            ("Shift+Tab", "agent"),
            ("F1", "help"),
        )
        return [BLANK, fit(name, width), line("  ") + lines.hints(*keys, width=width - 2)]

    return [Block(draw)]


def _message(event: Any) -> list[Block]:
    if event["sender"] in ("user", "parent"):
        return [_prompt(clip(event["text"], _MAX_KEPT).strip(), len(event.get("images", ())))]
    text = clip(event["text"], tools.MAX_KEPT).strip()
    if "attached" in event:
        return [_folded("▣", f"Attached {event['attached']}", text)]
    if "instructions" in event:
        return [_folded("▣", f"Instructions from {event['instructions']}", text)]
    if event["sender"] == "engine":
        return [_folded("↻", _first_sentence(text), text)]
    # The user's own shell command was already shown when it ended.
    if text.startswith("shell j"):
        return []

    def draw(width: int, unfolded: bool) -> list[Strip]:
        first, _, rest = text[:1000].partition("\n")
        first = first.strip("[]").removesuffix(":") + (":" if rest else "")
        summary = line((" ".join(f"↲ {first} {rest}".split()), "quiet"))
        if not rest and summary.cell_length <= width:
            return [summary]
        head = fit(summary, width - 2)
        return [head, *tools.output(text, width)] if unfolded else [head + line((" ▸", "quiet"))]

    return [Block(draw, tight=True)]


def _first_sentence(text: str) -> str:
    sentence = re.split(r"[.:](?:\s|$)|\n", text[:1000].lstrip("["), maxsplit=1)[0]
    return shorten(sentence.removesuffix("]"), _NUDGE_WIDTH, placeholder="…")


def _folded(mark: str, words: str, text: str) -> Block:
    """Return one quiet line, which unfolds to a text that was written for the model."""

    def draw(width: int, unfolded: bool) -> list[Strip]:
        head = fit(gutter((f"{mark} ", "quiet")) + line((words, "quiet")), width - 2)
        return [head, *tools.output(text, width)] if unfolded else [head + line((" ▸", "quiet"))]

    return Block(draw, tight=True)


def _forked(event: Any) -> list[Block]:
    parent = Path(event["parent"]).name
    words = (
        "── Moved from a worktree "
        if parent == event["id"]
        else f"── Forked from session {parent} "
    )
    return [Block(lambda width, _: [fit(line((words.ljust(width, "─"), "quiet")), width)])]


def _prompt(text: str, images: int) -> Block:
    def draw(width: int, unfolded: bool) -> list[Strip]:
        head = "\n".join(text[: _PROMPT_LINES * width * 2].split("\n")[: _PROMPT_LINES + 2])
        drawn = paragraph(text if unfolded else head, width - 2)
        if not unfolded and len(drawn) > _PROMPT_LINES + 1:
            size = figures.count(text.count("\n") + 1, "line")
            drawn[_PROMPT_LINES:] = [line((f"… {size} in all ▸", "quiet"))]
        if images:
            drawn.append(line((f"▣ {figures.count(images, 'image')}", "quiet")))
        return [
            lines.tinted(each, "band", width) for each in hanging(gutter(("❯ ", "strong")), drawn)
        ]

    return Block(draw)


def _response(event: Any) -> list[Block]:
    blocks = []
    for part in event["parts"]:
        if part["kind"] == "text":
            blocks += (answer if event["model"] else _account)(clip(part["text"], _MAX_KEPT))
        elif part["kind"] == "thinking" and part["text"].strip():
            blocks.append(thought(part["text"]))
    return blocks


def _account(text: str) -> list[Block]:
    """Draw a workflow's answer, in which only the agents' reports are Markdown."""
    blocks: list[Block] = []
    for index, part in enumerate(_ENGINES_WORDS.split(text)):
        blocks += map(_verbatim, part.strip().split("\n\n")) if index % 2 else answer(part)
    return blocks


def _verbatim(text: str) -> Block:
    def draw(width: int, _: bool) -> list[Strip]:
        drawn: list[Strip] = []
        for each in text.split("\n"):
            head = gutter("  ") + line((" • " if each.startswith("- ") else "", "quiet"))
            drawn += hanging(head, paragraph(each.removeprefix("- "), width - head.cell_length))
        return drawn

    return Block(draw)


def _call(event: Any) -> list[Block]:
    if event["is_error"] and _PARKED.match(event["text"]):
        call: list[Piece] = [(event["name"], "bold"), f" {clip(event['title'], 200)}"]
        return [marked_line(("◌", "yellow"), *call, (" · parked", "quiet"), more=event["text"])]
    if event["name"] != "agent" or event["is_error"]:
        return [tools.finished(event)]
    # A sub-agent's start already has a line, so only its report is shown.
    return _message({"sender": "report", "text": event["text"]}) if event["text"][:1] == "[" else []


def _started(event: Any) -> Block:
    words = [*agent_label(event["name"], event["title"]), (" ↗", "sky")]
    return marked_line(("↳", "sky"), *words, opens=event["agent"])


def _ended(event: Any) -> list[Block]:
    return [marked_line(_ENDINGS[event["state"]], (event["state"], "quiet"))]


def _turn(event: Any) -> list[Block]:
    waits = event["state"] == "waiting"
    return [marked_line(("◌", "sky") if waits else ("─", "quiet"), (event["line"], "quiet"))]


def _held_up(event: Any) -> Block:
    return marked_line(("◌", "yellow"), (event["line"], "yellow"))


def _routed(event: Any) -> list[Block]:
    # A badge that only names the mode is already in the status bar.
    picked = event["badge"] not in (None, event["mode"])
    return [marked_line(("≈", "sky"), (event["badge"], "sky"))] if picked else []


def _workflow_step(event: Any) -> list[Block]:
    return [marked_line(("─", "quiet"), (event["line"], "quiet"))] if event.get("line") else []


def _check(event: Any) -> list[Block]:
    colour, outcome = ("green", "passed") if event["passed"] else ("yellow", "did not pass")
    words: list[Piece] = [(event["name"], "bold"), (f" {outcome}", colour)]
    branch = "attempt" not in event and event.get("branch")  # The summary names an attempt.
    notes = [branch and f"branch {branch}", event.get("summary")]
    words += [(f" · {note}", "quiet") for note in notes if note]
    gaps = event["gaps"]
    more = "\n".join([*gaps[5:], event["evidence"]]).strip()
    return [marked_line(("◇", colour), *words, shown=gaps[:5], more=more)]


def _reviewed(event: Any) -> list[Block]:
    done = {"approve": "approved", "revise": "sent back", "abandon": "abandoned; its file is kept"}
    return [marked_line(("◇", "sky"), f"Plan {done[event['decision']]}")]


_BY_TYPE: dict[str, Callable[[Any], list[Block]]] = {
    "session": _welcome,
    "forked": _forked,
    "message": _message,
    "response": _response,
    "tool_result": _call,
    "shell": lambda event: [tools.shell_command(event)],
    "agent_ended": _ended,
    "turn_ended": _turn,
    "paused": lambda event: [_held_up(event)],
    "unpaused": lambda _: [marked_line(("─", "quiet"), ("The pause is over", "quiet"))],
    "routed": _routed,
    "workflow_step": _workflow_step,
    "check": _check,
    "result": lambda event: [closing_line(event)],
    "plan_reviewed": _reviewed,
    "warning": lambda event: [marked_line(("!", "yellow"), (event["text"], "yellow"))],
    "cut": lambda event: [
        marked_line(
            ("≈", "quiet"),
            ("Tideline: older history was folded; the agent can still recall it", "quiet"),
            more=event["summary"],
        )
    ],
}
