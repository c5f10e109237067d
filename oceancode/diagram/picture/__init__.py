"""Draws a diagram in terminal cells, from left to right, wrapping when the width runs out."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from types import MappingProxyType

from oceancode.diagram.facts import Checks
from oceancode.diagram.picture.canvas import Line, cut, fit
from oceancode.diagram.picture.labels import Labels, RunsOn, as_written
from oceancode.diagram.picture.outline import outline
from oceancode.diagram.picture.scene import Scene
from oceancode.diagram.tree import Diagram


def draw(
    diagram: Diagram,
    checks: Checks,
    *,
    width: int = 80,
    live: Collection[str] = (),
    passes: Mapping[str, int] = MappingProxyType({}),
    runs_on: RunsOn = as_written,
) -> list[Line]:
    """Return the picture as lines of (text, Rich style) pieces, none wider than `width`.

    `live` holds the positions of the steps to highlight, or the names of the helpers at work.
    `passes` gives the current pass of a loop by its position. Without `runs_on`, an agent shows
    only the model and the effort that the file gives it.
    """
    if diagram.picture:
        lines = (line for text in diagram.picture for line in text.splitlines() or [""])
        return [[(fit(line.expandtabs(), width), "")] for line in lines]
    labels = Labels(diagram, checks, live, passes, runs_on)
    scene = Scene(labels).whole(width)
    if scene.width <= width:
        return scene.lines()
    return [cut(line, width) for line in outline(labels)]
