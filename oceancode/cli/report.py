"""A session's report, as Markdown. No word of a model, file or command can act as markup in it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from oceancode.cli.shared import dollars, moment
from oceancode.cli.story import FileChange, Story
from oceancode.protocol.events import LEAD
from oceancode.session.state import Totals
from oceancode.text import clip, count, format_duration, headline, printable

_LONGEST_EVIDENCE = 4000
_LONGEST_LIST = 200
_DEAREST_AGENTS = 10
# An underscore inside a word is no markup, and code is full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+]")
_NO_RESULT = {
    "running": "the run is still going on",
    "killed": "the process ended before the run did",
}


def markdown(story: Story, reason: str) -> str:
    blocks = [f"# {_text(headline(story.state.title, 100)) or 'Session'}", *_outcome(story, reason)]
    for heading, section in (
        ("Plan", _plan),
        ("Changes", _changes),
        ("Checks", _checks),
        ("Warnings", _warnings),
        ("Spend", _spend),
        ("Runs", _runs),
    ):
        if body := list(section(story)):
            blocks += [f"## {heading}", *body]
    return "\n\n".join(blocks)


def _outcome(story: Story, reason: str) -> Iterator[str]:
    run, last = story.state.run, story.episodes[-1] if story.episodes else None
    result = last.result if last else None
    detail = result["detail"] if result else _NO_RESULT.get(reason, "")
    yield "## Outcome"
    yield f"**{_text(reason)}**" + (f": {_text(detail)}" if detail else "")
    facts = [f"Session: {_code(story.id)}"]
    if last:
        if len(story.episodes) > 1:
            facts.append(f"Last of {len(story.episodes)} runs: {_text(last.prompt) or 'resumed'}")
        took = format_duration(last.ended - last.started)
        facts += [
            f"Mode: {_text(run.badge or run.mode or '')}",
            f"Started {moment(last.started)}, and took {took}",
            f"{count(run.totals.steps, 'step')}, cost {dollars(run.totals.cost)}",
        ]
    if reason not in ("done", "running"):
        facts.append(f"To go on: {_code(f'oceancode --resume {story.id}')}")
    yield _list(facts)
    if words := (result["text"].strip() if result else "") or story.last_words:
        yield "The answer:" if reason == "done" else "Its last words:"
        yield _fenced(words)


def _plan(story: Story) -> Iterator[str]:
    if rows := list(story.state.plan.values()):
        statuses = Counter(row["status"] for row in rows)
        rest = "".join(f", {n} {status}" for status, n in statuses.items() if status != "done")
        yield f"{statuses['done']} of {count(len(rows), 'row')} done{rest}."
        yield _list(
            f"[{'x' if row['status'] == 'done' else ' '}] {_text(row['text'])}"
            + ("" if row["status"] in ("done", "open") else f" (**{row['status']}**)")
            for row in sorted(rows, key=lambda row: row["status"] == "done")
        )


def _changes(story: Story) -> Iterator[str]:
    if not story.changes:
        yield "No file was changed."
        return
    known = [change for change in story.changes.values() if change]
    lines = f", +{sum(c.added for c in known):,} −{sum(c.removed for c in known):,}"
    yield f"{count(len(story.changes), 'file')}{lines if known else ''}."
    yield _list(_code(path) + _lines(change) for path, change in sorted(story.changes.items()))
    if len(known) < len(story.changes):
        yield "Where no lines are counted, the file is ignored or the run undone or unrecorded."


def _lines(change: FileChange | None) -> str:
    if not change:
        return ""
    counted = f" +{change.added} −{change.removed}" if change.added or change.removed else ""
    return counted + (f" ({change.note})" if change.note else "")


def _checks(story: Story) -> Iterator[str]:
    if not story.checks:
        yield "No check was run."
    for name, check in story.checks.items():
        yield f"### {_text(name)}: {'passed' if check.last['passed'] else 'failed'}"
        if summary := check.last.get("summary"):
            yield _text(summary)
        if check.episode is not story.episodes[-1]:
            yield f"This is from an earlier run, at {moment(check.last['t'])}."
        if len(check.outcomes) > 1:
            passed = sum(check.outcomes)
            yield f"The last of {len(check.outcomes)} times that it ran, of which {passed} passed."
        if check.last["gaps"]:
            yield _list(_text(clip(gap, 1000)) for gap in check.last["gaps"])
        if check.last["evidence"].strip():
            yield _fenced(clip(check.last["evidence"], _LONGEST_EVIDENCE))


def _warnings(story: Story) -> Iterator[str]:
    if story.warnings:
        yield _list(_text(clip(warning, 1000)) for warning in story.warnings)


def _spend(story: Story) -> Iterator[str]:
    def figures(totals: Totals) -> list[str]:
        tokens = (f"{totals.tokens[kind]:,}" for kind in ("input", "cached", "output"))
        return [*tokens, dollars(totals.cost)]

    if not story.spend:
        return
    dearest = sorted(story.spend.items(), key=lambda item: -item[1].known_cost)
    rows = [[_text(who), _text(model), f"{t.steps:,}", *figures(t)] for (who, model), t in dearest]
    requests = sum(totals.steps for totals in story.spend.values())
    rows.append(["**Total**", "", f"{requests:,}", *figures(story.state.totals)])
    yield _table(["Agent", "Model"], ["Requests", "Input", "Cached", "Output", "Cost"], rows)
    if agents := [agent for agent in story.state.agents.values() if agent.id != LEAD]:
        agents.sort(key=lambda agent: -agent.cost)
        if len(agents) > _DEAREST_AGENTS:
            yield f"The {_DEAREST_AGENTS} dearest of {len(agents)} sub-agents:"
        priced = not story.state.totals.unpriced
        rows = [
            [
                _text(f"{agent.id} {agent.name}"),
                _text(headline(agent.title.removeprefix(f"{agent.name}: "), 60)),
                agent.state,
                dollars(agent.cost if agent.cost or priced else None),
            ]
            for agent in agents[:_DEAREST_AGENTS]
        ]
        yield _table(["Sub-agent", "Task", "State"], ["Cost"], rows)


def _runs(story: Story) -> Iterator[str]:
    if len(story.episodes) > 1:
        rows = [
            [
                moment(each.started),
                _text(headline(each.prompt, 60)) or "(resumed)",
                each.result["reason"] if each.result else "no result",
                dollars(each.result["cost"]) if each.result else "",
            ]
            for each in story.episodes
        ]
        yield _table(["Started", "Prompt", "Outcome"], ["Cost"], rows)


def _text(words: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(printable(words).split()))
    return re.sub(r"^(\d+)([.)](?: |$))", r"\1\\\2", escaped)  # or it would begin a list


def _code(words: str) -> str:
    words = re.sub(r"\s", " ", printable(words))
    ticks, pad = _ticks(words, 1), " " if "`" in words else ""
    return f"{ticks}{pad}{words}{pad}{ticks}"


def _fenced(words: str) -> str:
    words = printable(words).strip("\n")
    return f"{_ticks(words, 3)}text\n{words}\n{_ticks(words, 3)}"


def _ticks(words: str, least: int) -> str:
    """More of them than `words` has in a row."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", words))])


def _list(items: Iterable[str]) -> str:
    listed = list(items)
    more = [f"and {len(listed) - _LONGEST_LIST:,} more"] if listed[_LONGEST_LIST:] else []
    return "\n".join(f"- {item}" for item in [*listed[:_LONGEST_LIST], *more])


def _table(words: Sequence[str], numbers: Sequence[str], rows: list[list[str]]) -> str:
    """Padded, since it is as often read raw as rendered."""
    headings = [*words, *numbers]
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    rule = [
        "-" * width if n < len(words) else ":".rjust(width, "-") for n, width in enumerate(widths)
    ]

    def line(cells: Sequence[str]) -> str:
        padded = (
            cell.ljust(widths[n]) if n < len(words) else cell.rjust(widths[n])
            for n, cell in enumerate(cells)
        )
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, [headings, rule, *rows]))
