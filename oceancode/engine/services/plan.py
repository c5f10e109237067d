"""The plan: a to-do list whose open rows keep a run alive."""

from __future__ import annotations

from collections.abc import Sequence
from typing import get_args

from oceancode.errors import ToolError
from oceancode.model.messages import Json
from oceancode.protocol.events import LEAD, PlanRow, RowStatus
from oceancode.session.session import Session
from oceancode.session.state import OPEN, State
from oceancode.text import count

MAX_ROWS = 2000
MAX_TEXT = 2000
_NAMED_NEXT = 5


def update(session: Session, agent: str, rows: Sequence[Json]) -> str:
    """Merge an agent's rows by id, all or none. A writer's ids are stored with its own in front."""
    state, prefix = session.state, _prefix(agent)
    changed: dict[str, PlanRow] = {}
    for row in rows:
        row_id = prefix + (given := str(row["id"]).strip())
        known = changed.get(row_id) or state.plan.get(row_id)
        text = row.get("text") or (known["text"] if known else "")
        status = row.get("status") or (known["status"] if known else "open")
        if not text or len(text) > MAX_TEXT:
            raise ToolError(f'Row "{given}" needs a text, of at most {MAX_TEXT} characters.')
        if status not in get_args(RowStatus):
            raise ToolError(f"A status is one of {', '.join(get_args(RowStatus))}.")
        changed[row_id] = {"id": row_id, "text": text, "status": status}
        if agent != LEAD:
            changed[row_id]["owner"] = agent
    if len(state.plan.keys() | changed.keys()) > MAX_ROWS:
        raise ToolError(f"A plan has at most {MAX_ROWS} rows.")
    if changed or agent == LEAD:
        session.record({"type": "plan", "rows": list(changed.values())})
    statuses = [row["status"] for row in state.rows_of(agent)]
    still_open = sum(each in OPEN for each in statuses)
    return f"{statuses.count('done')} done, {still_open} open." if rows else listing(state, agent)


def drop_writers_rows(session: Session) -> None:
    """Clear the plan of what the writers of earlier scripts kept there."""
    state = session.state
    if len(own := state.rows_of(LEAD)) < len(state.plan):
        session.record({"type": "plan", "rows": own, "replace": True, "untouched": True})


def listing(state: State, agent: str = LEAD, budget: int = 20_000) -> str:
    """List an agent's rows, open ones first, as far as `budget` characters go."""
    rows = sorted(state.rows_of(agent), key=lambda row: row["status"] not in OPEN)
    lines = [f"The plan, with {count(sum(row['status'] in OPEN for row in rows), 'row')} open:"]
    for shown, row in enumerate(rows):
        if (budget := budget - len(line := _line(row))) < 0:
            lines.append(f"… and {len(rows) - shown} more; `todo` with no rows lists them.")
            break
        lines.append(line)
    return "\n".join(lines)


def work_off_prompt(state: State) -> str:
    rows = state.open_rows
    return "\n".join(
        [
            f"The plan has {count(len(rows), 'row')} open. Next:",
            *map(_line, rows[:_NAMED_NEXT]),
            "Go on. Mark each row done as you finish it, or blocked or dropped, and say why.",
        ]
    )


def left_over_prompt(state: State) -> str:
    return (
        f"{listing(state, budget=4000)}\nThese are left from a run that stopped. If they belong "
        "to what the user asks now, update the plan and go on with them."
    )


def _line(row: PlanRow) -> str:
    own_id = row["id"].removeprefix(_prefix(row.get("owner", LEAD)))
    return f"- {own_id} [{row['status']}] {row['text']}"


def _prefix(agent: str) -> str:
    return "" if agent == LEAD else f"{agent}/"
