"""Writes a session's report as Markdown. No text from a model, file or command acts as markup."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from oceancode import (
    ChangeSummary,
    Option,
    PlanRow,
    answer_command,
    clip,
    format_duration,
    printable,
    proof_line,
)
from oceancode_report.facts import EventData, Facts, Spend
from oceancode_report.wording import count, dollars, first_line, local_time

_LONGEST_EVIDENCE = 4000
_LONGEST_CARD = 8000
_LONGEST_LIST = 200
_DEAREST_AGENTS = 10
# An underscore inside a word is no markup, and code is full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+]")
_OUTCOMES = {"passed": "passed", "failed": "**failed**", "not-run": "no run seen"}
_NO_RESULT = {
    "running": "the run is still going on",
    "killed": "the process ended before the run did",
}


def markdown(facts: Facts) -> str:
    blocks = [f"# {_text(first_line(facts.session.title, 100)) or 'Session'}"]
    for heading, section in (
        ("Waiting for you", _waiting),
        ("Outcome", _outcome),
        ("Plan", _plan),
        ("Changes", _changes),
        ("Checks", _checks),
        ("Warnings", _warnings),
        ("Spend", _spend),
        ("Runs", _runs),
    ):
        if body := list(section(facts)):
            blocks += [f"## {heading}", *body]
    return "\n\n".join(blocks)


def _waiting(facts: Facts) -> Iterator[str]:
    session = facts.session
    if session.cards and session.outcome == "killed":
        yield "The session's process has ended. Answering a card goes on with the work."
    for card in session.cards:
        yield f"### {_text(card['id'])}: {_text(clip(card['title'], 1000))}"
        asked = f"Asked by {_text(clip(card['who'], 200))} at {local_time(card['t'])}."
        parked = " Its agent was told to go on with other work meanwhile."
        yield asked + (parked if card["id"] in facts.parked else "")
        yield from _card_body(card, session.id)
        if labels := list(map(_option, card["options"])):
            yield "\n".join(f"{number}. {label}" for number, label in enumerate(labels, 1))
        for number, option in enumerate(card["options"], 1):
            if shown := [option[key] for key in ("detail", "diff") if option.get(key)]:
                yield f"Option {number}:"
                yield from (block for text in shown for block in _quoted(text, session.id))
        taken = {"NUMBER": labels, "--text 'WORDS'": card["free_text"]}
        ways = filter(taken.get, taken)
        yield "To answer:"
        yield _fenced("\n".join(answer_command(session.id, card["id"], way) for way in ways))


def _card_body(card: EventData, session: str) -> Iterator[str]:
    yield from _quoted(card["body"], session)
    if file := card.get("file"):
        yield f"You may edit {_code(file)} before you answer."


def _quoted(text: str, session: str) -> Iterator[str]:
    if text.strip():
        yield _fenced(clip(text, _LONGEST_CARD))
    if len(text) > _LONGEST_CARD:
        yield f"That is not the whole text, which {_code(f'oceancode attach {session}')} shows."


def _option(option: Option) -> str:
    words = " (you may add `--text 'WORDS'`)" if option.get("takes_text") else ""
    return _text(clip(option["label"], 1000)) + words


def _outcome(facts: Facts) -> Iterator[str]:
    session, last = facts.session, facts.runs[-1] if facts.runs else None
    result = last.result if last else None
    detail = result["detail"] if result else _NO_RESULT.get(session.outcome, "")
    if result and detail in result["text"]:  # A workflow's answer, which follows, has the rest.
        detail = detail.partition("\n")[0].removesuffix(":")
    ending = f"**{_text(session.outcome)}**" + (f": {_text(detail)}" if detail else "")
    if result and (seen := proof_line(result)).words:
        is_done = session.outcome == "done"
        yield f"{seen.mark} {ending} · {_text(seen.words)}" if is_done else ending
        yield from [] if is_done else [f"What was seen: {_text(seen.words)}."]
    else:
        yield ending
    if pause := session.pause:
        yield f"**Paused** until {local_time(pause['until'])}, when it goes on by itself."
        yield from filter(None, [_text(clip(pause["line"], 1000))])
    items = [*(_proof(result) if result else ()), f"Session: {_code(session.id)}"]
    if last:
        if len(facts.runs) > 1:
            items.append(f"Last of {len(facts.runs)} runs: {_text(last.prompt) or 'resumed'}")
        took = format_duration(last.ended - last.started)
        items += [
            f"Mode: {_text(last.mode or '')}",
            f"Started {local_time(last.started)}, and took {took}",
            f"{count(last.steps, 'step')}, cost {dollars(last.spend.cost)}",
        ]
    if session.outcome not in ("done", "running"):
        items.append(f"To go on: {_code(f'oceancode --resume {session.id}')}")
    yield _list(items)
    if last and (words := (result["text"].strip() if result else "") or last.last_words):
        yield "The answer:" if session.outcome == "done" else "Its last words:"
        yield _fenced(words)


def _proof(result: EventData) -> list[str]:
    if not (proof := result.get("proof")):
        return ["Tests: not recorded by the version that made this run"]
    changed = "not recorded" if proof.get("unrecorded") else len(result["files"]) or "none"
    return [
        f"Tests, on the files as they were left: {_OUTCOMES.get(proof['tests'], 'unknown')}",
        f"Original tests, on the new code: {_OUTCOMES.get(proof['original_tests'], 'unknown')}",
        f"Commands run: {proof['commands'] or 'none'}",
        f"Files changed: {changed}",
    ]


def _plan(facts: Facts) -> Iterator[str]:
    if rows := facts.session.plan:
        statuses = Counter(row["status"] for row in rows)
        rest = "".join(f", {n} {status}" for status, n in statuses.items() if status != "done")
        yield f"{statuses['done']} of {count(len(rows), 'row')} done{rest}."
        owners = dict.fromkeys(row.get("owner", "") for row in rows)
        for owner in owners:
            if len(owners) > 1:
                agent = facts.sub_agents.get(owner)
                yield f"### {_text(agent.title.partition(':')[0] if agent else owner or 'lead')}"
            own = (row for row in rows if row.get("owner", "") == owner)
            yield _list(map(_plan_row, sorted(own, key=lambda row: row["status"] == "done")))


def _plan_row(row: PlanRow) -> str:
    note = "" if row["status"] in ("done", "open") else f" (**{row['status']}**)"
    return f"[{'x' if row['status'] == 'done' else ' '}] {_text(row['text'])}{note}"


def _changes(facts: Facts) -> Iterator[str]:
    proofs = (run.result.get("proof", {}) for run in facts.runs if run.result)
    if any(each.get("unrecorded") for each in proofs):
        yield "Undo was off, so what commands changed may be missing here."
    elif not facts.changes:
        yield "No file was changed."
    if not facts.changes:
        return
    known = [change for change in facts.changes.values() if change]
    lines = f", +{sum(c.added for c in known):,} −{sum(c.removed for c in known):,}"
    yield f"{count(len(facts.changes), 'file')}{lines if known else ''}."
    yield _list(_code(path) + _lines(change) for path, change in sorted(facts.changes.items()))
    if len(known) < len(facts.changes):
        yield "Where no lines are counted, the file is ignored or the run undone or unrecorded."


def _lines(change: ChangeSummary | None) -> str:
    if not change:
        return ""
    counted = f" +{change.added} −{change.removed}" if change.added or change.removed else ""
    return counted + (f" ({change.note})" if change.note else "")


def _checks(facts: Facts) -> Iterator[str]:
    if not facts.checks:
        yield "No check was run."
    for name, check in facts.checks.items():
        yield f"### {_text(name)}: {'passed' if check.last['passed'] else 'failed'}"
        if summary := check.last.get("summary"):
            yield _text(summary)
        if check.run is not facts.runs[-1]:
            yield f"This is from an earlier run, at {local_time(check.last['t'])}."
        if len(check.outcomes) > 1:
            passed = sum(check.outcomes)
            yield f"The last of {len(check.outcomes)} times that it ran, of which {passed} passed."
        if check.last["gaps"]:
            yield _list(_text(clip(gap, 1000)) for gap in check.last["gaps"])
        if check.last["evidence"].strip():
            # A failed check that lists no gaps, such as a review, has its findings here.
            has_findings = not (check.last["passed"] or check.last["gaps"])
            evidence = check.last["evidence"]
            yield _fenced(evidence if has_findings else clip(evidence, _LONGEST_EVIDENCE))


def _warnings(facts: Facts) -> Iterator[str]:
    if facts.warnings:
        yield _list(_text(clip(warning, _LONGEST_EVIDENCE)) for warning in facts.warnings)


def _spend(facts: Facts) -> Iterator[str]:
    def figures(spend: Spend) -> list[str]:
        tokens = (f"{spend.tokens[kind]:,}" for kind in ("input", "cached", "output"))
        return [f"{spend.requests:,}", *tokens, dollars(spend.cost)]

    if not facts.spend:
        return
    dearest = sorted(facts.spend.items(), key=lambda item: -item[1].known_cost)
    rows = [[_text(source), _text(model), *figures(spend)] for (source, model), spend in dearest]
    rows.append(["**Total**", "", *figures(facts.total)])
    yield _table(["Agent", "Model"], ["Requests", "Input", "Cached", "Output", "Cost"], rows)
    if agents := sorted(facts.sub_agents.values(), key=lambda agent: -agent.spend.known_cost):
        if len(agents) > _DEAREST_AGENTS:
            yield f"The {_DEAREST_AGENTS} dearest of {len(agents)} sub-agents:"
        rows = [
            [
                _text(f"{agent.id} {agent.name}"),
                _text(first_line(agent.title.removeprefix(f"{agent.name}: "), 60)),
                agent.state,
                dollars(agent.spend.known_cost or (None if facts.total.unpriced else 0)),
            ]
            for agent in agents[:_DEAREST_AGENTS]
        ]
        yield _table(["Sub-agent", "Task", "State"], ["Cost"], rows)


def _runs(facts: Facts) -> Iterator[str]:
    if len(facts.runs) > 1:
        rows = [
            [
                local_time(each.started),
                _text(first_line(each.prompt, 60)) or "(resumed)",
                each.result["reason"] if each.result else "no result",
                _text(proof_line(each.result).words) if each.result else "",
                dollars(each.result["cost"]) if each.result else "",
            ]
            for each in facts.runs
        ]
        yield _table(["Started", "Prompt", "Outcome", "Seen"], ["Cost"], rows)


def _text(words: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(printable(words).split()))
    return re.sub(r"^(\d+)([.)](?: |$))", r"\1\\\2", escaped)  # Otherwise it would begin a list.


def _code(words: str) -> str:
    words = re.sub(r"\s", " ", printable(words))
    ticks, pad = _ticks(words, 1), " " if "`" in words else ""
    return f"{ticks}{pad}{words}{pad}{ticks}"


def _fenced(words: str) -> str:
    words = printable(words).strip("\n")
    return f"{_ticks(words, 3)}text\n{words}\n{_ticks(words, 3)}"


def _ticks(words: str, least: int) -> str:
    """Returns a run of backticks that is longer than any in `words`."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", words))])


def _list(items: Iterable[str]) -> str:
    listed = list(items)
    more = [f"and {len(listed) - _LONGEST_LIST:,} more"] if listed[_LONGEST_LIST:] else []
    return "\n".join(f"- {item}" for item in [*listed[:_LONGEST_LIST], *more])


def _table(words: Sequence[str], numbers: Sequence[str], rows: list[list[str]]) -> str:
    """Writes a table with padded cells, since a report is as often read raw as rendered."""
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
