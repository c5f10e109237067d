"""The geometry of boxes, chains, loops and fan-outs. Nothing here knows what a diagram is.

A shape is given a width to aim for. If it comes out wider, the caller draws an outline instead.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

from rich.cells import cell_len

from oceancode.diagram.picture.canvas import DASHED, ROUND, Block, Line, Pen, cells, cut, fit
from oceancode.diagram.picture.labels import QUIET, Label

Shape = Callable[[int], Block]
WIRE = Pen(ROUND, QUIET)
DASHED_WIRE = Pen(DASHED, QUIET)
GAP = 2
"""The cells of wire between two shapes, and between a shape and a rail beside it."""
_NARROWEST_TEXT, _WIDEST_TEXT, _WIDEST_FOOT = 10, 34, 22


def node(label: Label, width: int, *, head: str = "▶") -> Block:
    """Draw a label after an arrowhead, in a box if the label has a frame."""
    room = min(max(width - 5, _NARROWEST_TEXT), _WIDEST_TEXT)
    title, left = _shortened(label.title, room), len(head)
    block = Block()
    block.write(0, 0, [(head, QUIET)])
    if label.frame is None:
        block.write(left, 0, [(" ", ""), *title, (" ", "")])
        block.exit = block.width - 1, 0
        for y, detail in enumerate(label.details, start=1):
            block.write(left + 3, y, [(fit(detail, min(room, _WIDEST_FOOT)), QUIET)])
        return block
    # A single model goes on the upper edge, where it costs no row.
    edge, inside = ("", label.models) if label.models[1:] else ("".join(label.models), [])
    texts = [fit(edge, min(room, _WIDEST_FOOT)), *_rows(label.details, inside, room)]
    top, *body, foot = [[(text, QUIET)] for text in texts]
    right = left + max(map(cells, [top, title, *body, foot])) + 3
    bottom = len(body) + 1
    block.stroke(label.frame, (left, -1), (right, -1), (right, bottom), (left, bottom), (left, -1))
    for y, line in enumerate([title, *body]):
        block.write(left + 1 + (right - left - 1 - cells(line)) // 2, y, line)
    _caption(block, top, left, right, -1)
    _caption(block, foot, left, right, bottom)
    for y, note in enumerate(label.notes, start=bottom + 1):
        block.write(left + 1, y, [(fit(note, room), QUIET)])
    block.exit = right, 0
    return block


def chain(shapes: Sequence[Shape], width: int, end: Block | None = None) -> Block:
    """Draw `shapes` in a row, wrapping like text. `end` is added only if the last row has room."""
    rows = [Block()]
    for n, shape in enumerate(shapes):
        # Leave room for the wire to turn down after this shape.
        room = width - (GAP if n < len(shapes) - 1 else 0)
        block = shape(room - (GAP if n else 0))
        if n == 0:
            rows[0].exit = rows[0].put(block, 0, 0)
            continue
        if rows[-1].width + GAP + block.width > room:
            rows.append(Block())
        # A rail brings wire of its own, which a bare arrowhead does not.
        _append(rows[-1], block, 1 if block.starts_with_wire and rows[-1].width else GAP)
    if end and (spare := width - rows[-1].width - end.width) > 0:
        _append(rows[-1], end, min(spare, GAP))
    whole, row_width = rows[0], rows[0].width
    for row in rows[1:]:
        turn, back = row_width + 1, whole.bottom + 1
        y = back + 1 - row.top
        whole.stroke(WIRE, whole.exit, (turn, whole.exit[1]), (turn, back), (0, back), (0, y))
        whole.exit, row_width = whole.put(row, 0, y), row.width
    return whole


def beneath(first: Block, second: Block, x: int) -> Block:
    """Draw `second` below `first`, joined by a wire that leaves `first` in column `x`."""
    block = Block()
    block.put(first, 0, 0)
    y = first.bottom + 1 - second.top
    block.exit = block.put(second, x + GAP, y)
    block.stroke(WIRE, (x, first.bottom), (x, y), (x + GAP, y))
    return block


def loop(body: Block, label: Line) -> Block:
    """Draw `body` with a line below it that returns from its end to its start."""
    block, right = _between_rails(body, cells(label))
    bottom = max(block.bottom + 1, 2)
    block.stroke(WIRE, block.exit, (right, bottom), (0, bottom), (0, 0))
    block.write(0, 1, [("▲", QUIET)])
    _caption(block, label, 0, right, bottom)
    return block


def repeated(body: Block, label: Line, *, low: bool) -> Block:
    """Draw one branch between dashed lines that stand for the others.

    `low` omits the lower line.
    """
    block, right = _between_rails(body, cells(label) + 2 * GAP)
    top, bottom = block.top - 1, block.bottom + 1
    for y in (top,) if low else (top, bottom):
        block.stroke(WIRE, (0, 0), (0, y))
        block.stroke(WIRE, block.exit, (right, y))
        block.stroke(DASHED_WIRE, (0, y), (right, y))
        block.write(GAP, y, [("▷", QUIET)])
    _caption(block, label, 0, right, top)
    return block


def parallel(branches: Sequence[Block], label: Line) -> Block:
    """Draw `branches` above one another, between a fork and a join."""
    block = Block()
    right = max(cells(label), *(branch.width for branch in branches)) + GAP + 1
    for branch, y in zip(branches, _stacked(branches), strict=True):
        exit = block.put(branch, GAP, y)
        block.stroke(WIRE, (0, 0), (0, y), (GAP, y))
        block.stroke(WIRE, exit, (right, exit[1]), (right, 0))
    block.write(GAP + 1, block.top - 1, label)
    block.exit = right, 0
    return block


def helpers_beside(parent: Block, helpers: Sequence[Block]) -> Block:
    """Draw `helpers` to the right of `parent`, as in `parent ◀─▶ helper`."""
    block = Block(exit=parent.exit)
    block.put(parent, 0, 0)
    x = block.width
    rail = x + 2 if helpers[1:] else x
    for helper, y in zip(helpers, _stacked(helpers), strict=True):
        block.put(helper, rail + GAP, y)
        block.stroke(WIRE, (x, 0), (rail, 0), (rail, y), (rail + GAP, y))
    block.write(x, 0, [("◀", QUIET)])
    return block


def helpers_below(parent: Block, helpers: Sequence[Block]) -> Block:
    """Draw `helpers` below `parent`, which leaves its right side free for the next step."""
    block = Block(exit=parent.exit)
    block.put(parent, 0, 0)
    x, start = 3, block.bottom + 1
    for helper in helpers:
        y = max(block.bottom + 1 - helper.top, start + 1)
        block.put(helper, x + GAP, y)
        block.stroke(WIRE, (x, start), (x, y), (x + GAP, y))
    block.write(x, start, [("▲", QUIET)])
    return block


def _append(row: Block, block: Block, gap: int) -> None:
    entry = row.width + gap, row.exit[1]
    start, row.exit = row.exit, row.put(block, *entry)
    row.stroke(WIRE, start, entry)


def _between_rails(body: Block, caption_width: int) -> tuple[Block, int]:
    block = Block()
    exit = block.put(body, GAP, 0)
    right = max(block.width + 1, caption_width + 5)
    block.exit = right, exit[1]
    block.stroke(WIRE, (0, 0), (GAP, 0))
    block.stroke(WIRE, exit, block.exit)
    return block, right


def _stacked(blocks: Sequence[Block]) -> list[int]:
    """Return the row of each block's entry, when the blocks are stacked and centred on row 0."""
    rows = [0]
    for above, block in pairwise(blocks):
        rows.append(rows[-1] + above.bottom + 1 - block.top)
    middle = (rows[(len(rows) - 1) // 2] + rows[len(rows) // 2]) // 2
    return [row - middle for row in rows]


def _caption(block: Block, line: Line, left: int, right: int, y: int) -> None:
    """Set text into the middle of a horizontal line."""
    if size := cells(line):
        block.write(left + (right - left - 1 - size) // 2, y, [(" ", ""), *line, (" ", "")])


def _shortened(title: Line, room: int) -> Line:
    """Shorten `title` to `room` by cutting the name, never the marks around it."""
    name = max(range(len(title)), key=lambda n: cells([title[n]]))
    marks = cells(title) - cells([title[name]])
    return [*title[:name], *cut([title[name]], room - marks), *title[name + 1 :]]


def _rows(details: Sequence[str], models: Sequence[str], room: int) -> list[str]:
    """Return the lines inside a box, and last the line for its lower edge.

    The lower edge takes as many of the first details as fit there.
    """
    taken = 1
    for n in range(1, len(details) + 1):
        if cell_len(" · ".join(details[:n])) <= min(room, _WIDEST_FOOT):
            taken = n
    return [fit(each, room) for each in (*models, *details[taken:], " · ".join(details[:taken]))]
