"""Tells of a workflow from its journal: how far it is, or what it has done."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from oceancode.engine.services import plan
from oceancode.session.state import State
from oceancode.text import clip, headline, name_files
from oceancode.workflow.journal import Journal
from oceancode.workflow.scope import Handoff, bullets, joined

_PASS = re.compile(r"/pass\d+")
_COPY = re.compile(r"(.*?/branch\d+/)copy\d+/")


def account(journal: Journal, last_step: Sequence[Handoff], files: Sequence[str]) -> str:
    """Give each writer's latest report and the last step's, then what the engine itself knows."""
    last = [each for each in last_step if each.kind == "report"]
    others = _latest_reports(journal, final=not last)
    told = joined(last)
    reports = [*(each for each in others if each.text not in told), *last]
    facts = [*journal.collect("remark")]
    if unnamed := [path for path in files if not any(path in each for each in facts)]:
        facts.append(f"Files changed: {name_files(unnamed, 50)}")
    if checks := list(journal.collect("outcome")):
        facts.append(f"Checks: {' · '.join(checks)}")
    if journal.warnings:
        facts.append(f"Warnings:{bullets(journal.warnings)}")
    words = joined(reports) if last else "\n\n".join(map(str, reports))
    return "\n\n".join(filter(None, [words, *facts]))


def open_gaps(journal: Journal) -> list[str]:
    """List what each check found wrong the last time that it ran, even if it was cut short."""
    gaps = [f"{name}: {gap}" for name, some in journal.collect("open_gaps") for gap in some]
    for key, (_, _, _, verdict) in journal.keyed("work"):
        if verdict and not journal.get(key.rpartition("/agent")[0]):
            gaps += [f"an unfinished check: {gap}" for gap in verdict.get("gaps", ())]
    return list(dict.fromkeys(gaps))


def progress(journal: Journal, state: State, now: str) -> str:
    """Tell the lead how far a workflow is. `now` says what it is doing."""
    agents = [each for each in state.agents.values() if each.group == journal.id]
    planners = (each for each in agents if state.rows_of(each.id))
    gaps = open_gaps(journal)
    sections = [
        f'[The workflow for "{headline(journal.task, 200)}": {now}]',
        *(f"{each.label} keeps this. {plan.listing(state, each.id, 4000)}" for each in planners),
        f"Open gaps:{clip(bullets(gaps), 4000)}" if gaps else "No gap is open.",
        clip(account(journal, (), ()), 6000),
    ]
    return "\n\n".join(filter(None, sections))


def _latest_reports(journal: Journal, *, final: bool) -> Iterable[Handoff]:
    """Return the last report of each writer whose work is in the project.

    With `final`, the workflow's very last report counts too, even if its agent only reads.
    """
    landed = {branch for each in journal.collect("landed") for branch in each}
    said = journal.keyed("said")
    latest: dict[str, Handoff] = {}
    for key, (who, text, writes) in said:
        is_home = all(key[: copy.end(1)] in landed for copy in _COPY.finditer(key))
        if text and is_home and (writes or (final and key == said[-1][0])):
            latest[_PASS.sub("", key)] = Handoff("report", f"From {who}", text)
    return latest.values()
