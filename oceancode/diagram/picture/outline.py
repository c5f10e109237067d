"""Shows a diagram as an indented list, for a width at which its boxes do not fit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from oceancode.diagram.picture.canvas import Line
from oceancode.diagram.picture.labels import PICKED, PICKERS, QUIET, YOU, Label, Labels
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


def outline(labels: Labels) -> Iterator[Line]:
    diagram = labels.diagram
    yield _line("", YOU)
    if diagram.flow == "auto":
        yield from (_line("▶ ", label) for label in (PICKERS, PICKED))
    elif diagram.flow == "lead":
        yield _line("▶ ", labels.agent(*diagram.lead))
        yield from _helpers(labels, diagram.lead[1], "")
        if diagram.steps:
            yield [("in this shape:", QUIET)]
    yield from _lane(labels, placed(diagram.steps), "", ())


def _lane(
    labels: Labels, lane: Sequence[Placed], indent: str, models: Sequence[str]
) -> Iterator[Line]:
    for each in lane:
        step, position, _ = each
        if isinstance(step, RunStep):
            agent = labels.diagram.agents[step.run]
            yield _line(f"{indent}▶ ", labels.agent(step.run, agent, position, models))
            yield from _helpers(labels, agent, indent)
        elif isinstance(step, CheckStep):
            yield _line(f"{indent}▶ ", labels.check(step, position, models))
        else:
            title = labels.loop(step, position) if isinstance(step, Loop) else labels.fan_out(step)
            own = step.models[: step.times] if isinstance(step, Times) and step.models else models
            for n, inner in enumerate(written_lanes(each)):
                yield [(f"{indent}├╌", QUIET)] if n else [(f"{indent}╭ ", QUIET), *title]
                yield from _lane(labels, inner, f"{indent}│", own)
            yield [(f"{indent}╰", QUIET)]


def _helpers(labels: Labels, agent: DiagramAgent, indent: str) -> Iterator[Line]:
    for label in (*map(labels.helper, labels.named_helpers(agent)), *labels.open_helpers(agent)):
        yield _line(f"{indent}  ◀─▶ ", label)


def _line(prefix: str, label: Label) -> Line:
    details = "".join(f" · {each}" for each in (*label.details, *label.models))
    return [(prefix, QUIET), *label.title, (details, QUIET)]
