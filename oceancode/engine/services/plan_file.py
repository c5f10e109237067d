"""The plan agent's file: its required parts, and what approving it hands to the build agent."""

from __future__ import annotations

import os
import re
import time
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from oceancode import jsonc
from oceancode.engine.services.plan import MAX_ROWS, MAX_TEXT
from oceancode.errors import CannotRun, ToolError
from oceancode.paths import PROJECT_FOLDER
from oceancode.protocol.events import PlanRow
from oceancode.session.session import Session
from oceancode.text import printable

_BOX = re.compile(r"\[ ?([xX]?) ?\](?!\()")
_ODD_BULLET = re.compile(r"^([ \t]*+)(?:[•–][ \t]|[-*+•–]?(?=\[ ?[xX]? ?\](?!\()))", re.M)
"""People type these bullets, and mean a list item."""
_ROW = re.compile(r"^[ \t]*+(?:[-*+]|\d{1,4}[.)])[ \t]*+\[ ?[xX]? ?\]", re.M)
_CODE_OR_COMMENT = re.compile(r"(?P<code>(`++)[^`]*+\2)|<!--(?:(?!<!--|-->).)*+-->", re.S)
_ODD_SPACE = re.compile(r"[^\S\t\n]")
_TO_DOS = r"to[- ]?do|tasks"
_FILE_AND_LINE = re.compile(r"[\w`]:L?\d")


def propose(session: Session, root: Path, now: float, topic: str, markdown: str) -> Path:
    """Save a new plan file in the project, and put it before the user."""
    if len(markdown.encode(errors="replace")) > jsonc.MAX_BYTES:
        raise ToolError(f"A plan is at most {jsonc.MAX_BYTES // 1000} kB.")
    if missing := missing_parts(markdown):
        raise ToolError(f"The plan lacks {'; '.join(missing)}. Send it again, whole.")
    slug = "-".join(re.findall(r"[^\W_]+", topic.lower()))[:48].strip("-") or "plan"
    date = time.strftime("%Y-%m-%d", time.localtime(now))
    path = root / PROJECT_FOLDER / "plans" / f"{date}-{slug}-{os.urandom(2).hex()}.md"
    if not path.resolve().is_relative_to(root):
        raise ToolError(f"{path.parent} leads out of the project, so nothing was written.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", errors="replace") as file:
            file.write(markdown.rstrip() + "\n")
    except OSError as error:
        raise ToolError(f"{path} cannot be written: {error.strerror}.") from None
    session.record({"type": "plan_proposed", "path": str(path)})
    return path


def missing_parts(markdown: str) -> list[str]:
    findings = _items(_section(markdown, "finding"))
    to_dos = _items(_section(markdown, _TO_DOS))
    parts = {
        "a `## Goal`": _section(markdown, "goal"),
        "`## Findings`: a list in which each item has a path:line": findings
        and all(_FILE_AND_LINE.search(text) for _, text in findings),
        "an `## Approach`": _section(markdown, "approach"),
        "a ```mermaid diagram": re.search(r"(```|~~~)[ \t]*mermaid", markdown, re.I),
        "`## To-dos`: a `- [ ]` list in which each item has a `Check:`": to_dos
        and all("check" in text.lower() for _, text in to_dos),
    }
    return [name for name, present in parts.items() if not present]


def read_to_dos(path: Path) -> list[PlanRow]:
    """Read the to-dos as the file has them now, since the user may have edited it."""
    items = _items(_section(jsonc.read_text(path), _TO_DOS))
    if not 0 < len(items) <= MAX_ROWS:
        raise CannotRun(
            f"{path}: it needs a `## To-dos` heading with 1 to {MAX_ROWS} `- [ ]` items"
        )
    return [
        {"id": str(number), "text": text[:MAX_TEXT], "status": "done" if ticked else "open"}
        for number, (ticked, text) in enumerate(items, 1)
    ]


def _section(markdown: str, name: str) -> list[Token]:
    """Return the blocks under the last of the best-fitting headings, as CommonMark reads them."""
    plain = _ODD_SPACE.sub(" ", printable(markdown))  # Pasted text brings odd characters.
    # A row with a box is a row, even straight below a paragraph or a tag, or indented too far.
    rows_apart = _ROW.sub(r"\n\g<0>", _ODD_BULLET.sub(r"\1- ", plain))
    blocks = MarkdownIt().disable(["inline", "lheading", "code", "reference"]).parse(rows_apart)
    headings = [
        (at, blocks[at + 1].content.strip("*_ 0123456789."))
        for at, block in enumerate(blocks)
        if block.type == "heading_open" and not block.level
    ]
    fitting = [each for each in reversed(headings) if re.match(name, each[1], re.I)]
    if not fitting:
        return []
    start = min(fitting, key=lambda each: len(each[1]))[0]
    ends = (at for at, _ in headings if at > start and blocks[at].tag <= blocks[start].tag)
    return blocks[start + 3 : next(ends, None)]


def _items(blocks: list[Token]) -> list[tuple[bool, str]]:
    """List whether each outermost item is ticked, and its text, nested text included."""
    items: list[tuple[bool, list[str]]] = []
    depth = 0
    for block in blocks:
        if block.type == "list_item_open" and not depth:
            items.append((False, []))
        depth += block.nesting if block.tag == "li" else 0
        if depth and block.type in ("inline", "html_block", "fence"):
            text = _CODE_OR_COMMENT.sub(lambda found: found["code"] or "", block.content).strip()
            box = _BOX.match(text)
            if box and not items[-1][1]:
                items[-1] = (bool(box[1]), [])
            items[-1][1].extend(
                line.strip() for line in text[box.end() if box else 0 :].split("\n")
            )
    return [(ticked, " ".join(filter(None, parts))) for ticked, parts in items if any(parts)]
