"""Walks a diagram's tree and gives each part its shape."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from oceancode.diagram.picture import shapes
from oceancode.diagram.picture.canvas import Block
from oceancode.diagram.picture.labels import PICKED, PICKERS, QUIET, YOU, Label, Labels
from oceancode.diagram.picture.shapes import DASHED_WIRE, GAP, WIRE, Shape, node
from oceancode.diagram.tree import (
    CheckStep,
    DiagramAgent,
    Loop,
    Placed,
    RunStep,
    Times,
    placed,
    written_lanes,
)

_RAILS = 2 * GAP
_INDENT = 5
_NARROW = 60
"""Below this width pictures grow tall, so each row counts."""
_MOST_LEVELS = 3
"""Only this many levels of helpers are drawn. A chain may include every agent, or be a circle."""


class Scene:
    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self._diagram = labels.diagram
        self._expanded: set[str] = set()

    def whole(self, width: int) -> Block:
        you: Shape = partial(node, YOU, head="")
        if self._diagram.flow == "auto":
            return shapes.chain([you, partial(node, PICKERS), _choice], width)
        if self._diagram.flow == "script":
            return self._script(you, width)
        block = self._lead(you, width)
        if self._diagram.steps:
            self._add_shown_steps(block, width)
        return block

    def _script(self, you: Shape, width: int) -> Block:
        done = Block()
        done.write(0, 0, [("▶ done", QUIET)])
        steps = placed(self._diagram.steps)
        you_box = you(width)
        # A first step that does not fit beside the "you" box hangs below it, which saves a turn.
        first = Scene(self._labels)._step(steps[0], (), width - GAP - 1)
        if you_box.width + GAP + first.width + (GAP if steps[1:] else 0) > width:
            rest = shapes.chain(self._shapes(steps, ()), width - GAP - 1, done)
            return shapes.beneath(you_box, rest, 1)
        return shapes.chain([you, *self._shapes(steps, ())], width, done)

    def _lead(self, you: Shape, width: int) -> Block:
        name, agent = self._diagram.lead
        label = self._labels.agent(name, agent)
        row = shapes.chain([you, partial(node, label)], width)
        helpers = self._helpers(agent, width - GAP - _INDENT, 1, not self._diagram.steps)
        if not helpers:
            return row
        beside = shapes.helpers_beside(row, helpers)
        if beside.width <= width and row.exit[1] == 0:
            return beside
        return shapes.chain([you, lambda w: shapes.helpers_below(node(label, w), helpers)], width)

    def _add_shown_steps(self, block: Block, width: int) -> None:
        """Draw a lead flow's steps.

        They are only shown, not run, so they hang from a dashed line.
        """
        steps = self._lane(placed(self._diagram.steps), (), width - GAP)
        top = block.bottom + 1
        y = top + 1 - steps.top
        block.put(steps, GAP, y)
        block.stroke(DASHED_WIRE, (GAP, top), (0, top), (0, y), (GAP, y))
        verb = "composes a workflow" if self._diagram.lead[1].workflows else "works"
        block.write(GAP, top, [(f" the lead {verb} in this shape"[: width - GAP], QUIET)])

    def _lane(self, lane: Sequence[Placed], models: Sequence[str], width: int) -> Block:
        return shapes.chain(self._shapes(lane, models), width)

    def _shapes(self, lane: Sequence[Placed], models: Sequence[str]) -> list[Shape]:
        return [partial(self._step, each, models) for each in lane]

    def _step(self, each: Placed, models: Sequence[str], width: int) -> Block:
        step, position, _ = each
        agents, labels = self._diagram.agents, self._labels
        if isinstance(step, RunStep):
            label = labels.agent(step.run, agents[step.run], position, models)
            return self._with_helpers(label, step.run, width, 1)
        if isinstance(step, CheckStep):
            return self._with_helpers(labels.check(step, position, models), step.agent, width, 1)
        if isinstance(step, Times) and step.models:
            models = step.models[: step.times]
        inner = [self._lane(lane, models, width - _RAILS) for lane in written_lanes(each)]
        if isinstance(step, Loop):
            return shapes.loop(inner[0], labels.loop(step, position))
        if isinstance(step, Times):
            low = step.times <= 2 and width < _NARROW
            return shapes.repeated(inner[0], labels.fan_out(step), low=low)
        return shapes.parallel(inner, labels.fan_out(step))

    def _with_helpers(self, label: Label, name: str | None, width: int, level: int) -> Block:
        """Draw an agent's box, with its helpers below if this is its first appearance."""
        box = node(label, width)
        if name is None or name in self._expanded or level > _MOST_LEVELS:
            return box
        agent = self._diagram.agents[name]
        if self._diagram.flow == "lead" and agent.role == "lead":
            return box
        self._expanded.add(name)
        helpers = self._helpers(agent, width - _INDENT, level)
        return shapes.helpers_below(box, helpers) if helpers else box

    def _helpers(
        self, agent: DiagramAgent, width: int, level: int, workflows: bool = True
    ) -> list[Block]:
        labels = self._labels
        named = labels.named_helpers(agent)
        return [
            *(self._with_helpers(labels.helper(name), name, width, level + 1) for name in named),
            *(node(label, width) for label in labels.open_helpers(agent, workflows=workflows)),
        ]


def _choice(width: int) -> Block:
    """Draw Auto's choice of one mode among several."""
    block = Block()
    block.exit = block.put(node(PICKED, width - GAP), GAP, 0)
    block.stroke(WIRE, (0, 0), (GAP, 0))
    for y in (-2, 2):
        block.stroke(DASHED_WIRE, (0, 0), (0, y), (GAP, y))
        block.write(GAP, y, [("▷  another mode", QUIET)])
    return block
