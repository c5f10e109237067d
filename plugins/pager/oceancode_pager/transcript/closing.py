"""A run's closing line says how it ended, and what the engine saw of the tests."""

from typing import Any

from textual.strip import Strip

from oceancode import format_duration, proof_line
from oceancode_pager.drawing import figures
from oceancode_pager.drawing.lines import Piece, hanging, line, styled, wrapped
from oceancode_pager.transcript.blocks import Block

_FAILURES = ("failed", "refused", "cannot-run")


def closing_line(result: Any) -> Block:
    reason, files, seen = result["reason"], result["files"], proof_line(result)
    facts = [figures.count(result["steps"], "step"), format_duration(result["seconds"])]
    facts += [figures.dollars(result["cost"])] if result["cost"] else []
    facts += [f"{figures.count(len(files), 'file')} changed", "/diff", "/undo"] if files else []
    colour = seen.colour
    if reason == "done":
        words = " · ".join(filter(None, ["Done", seen.words]))
        return Block(lambda w, _: _with_facts((seen.mark, colour), (words, colour), facts, w), True)
    if reason != "cannot-run" and result.get("resumable", True):
        facts.append("type guidance, or /continue" if reason == "paused" else "/continue")
    mark, *cause = _cause(result)
    has_begun = reason != "cannot-run" or result["steps"] or files
    # Work that stopped is unfinished even if its tests pass, so nothing here is green.
    proof = seen.words, colour if seen.mark == "!" else ""

    def draw(width: int, _: bool) -> list[Strip]:
        drawn = hanging(line(mark, " "), wrapped(styled(*cause), width - 2))
        return drawn + (_with_facts(" ", proof, facts, width) if has_begun else [])

    return Block(draw, tight=True)


def _with_facts(mark: Piece, words: tuple[str, str], facts: list[str], width: int) -> list[Strip]:
    """Put the facts after the words if there is room for all of them, and otherwise below."""
    listed = " · ".join(facts)
    whole = line(words, (f" · {listed}", "quiet"))
    drawn = wrapped(styled(words), width - 2) if words[0] else []
    drawn += wrapped(styled((listed, "quiet")), width - 2)
    return hanging(
        line(mark, " "), [whole] if words[0] and whole.cell_length <= width - 2 else drawn
    )


def _cause(result: Any) -> list[Piece]:
    reason, detail = result["reason"], result["detail"]
    mark, colour = ("✗", "red") if reason in _FAILURES else ("■", "yellow")
    if reason == "cannot-run":
        return [(mark, colour), detail]
    # The workflow's answer has just given the whole detail, so its first line is enough.
    if detail in result["text"]:
        detail = detail.partition("\n")[0].removesuffix(":")
    return [(mark, colour), (reason, colour), detail and f": {detail}"]
