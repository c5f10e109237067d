"""The status bar shows the agent, model, mode, branch and access, and how near each limit is."""

from typing import Any

from textual.strip import Strip

from oceancode import format_duration
from oceancode_pager.drawing import figures
from oceancode_pager.drawing.lines import Piece, fit, line, spread
from oceancode_pager.session import Session
from oceancode_pager.widgets.panel import Panel

_AGENT_STYLES = {"build": "bold", "plan": "bold yellow", "ask": "bold green"}
_ACCESS = {
    "sandbox": ("sandbox", "quiet"),
    "ask": ("asks first", "quiet"),
    "yes": (" --yes ", "bold reverse red"),
}
_FALLBACK = ("asks first: see /access", "yellow")
_WARNING_SHARE = 0.8
_BRANCH_CELLS, _SHORT_BRANCH_CELLS = 40, 16


class StatusBar(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session

    def draw(self, width: int) -> list[Strip]:
        if not (status := self._session.activity.status):
            return [line()]
        model = status["model"] or "no model: /setup"
        left: dict[str, Piece] = {
            "agent": (status["agent"].capitalize(), _AGENT_STYLES[status["agent"]]),
            "model": (model, "quiet" if status["model"] else "yellow"),
            "effort": (status["effort"] or "", "quiet"),
            "badge": (status["badge"] or "", "strong"),
            "branch": _branch(status, _BRANCH_CELLS),
        }
        access = _FALLBACK if status["access_note"] else _ACCESS[status["access"]]
        right = {"access": access, **_used(status, self._session.now())}
        # In a narrow window, the least important parts are dropped first.
        for least_needed in (
            "provider",
            "effort",
            "warm",
            "long branch",
            "hint",
            "session",
            "branch",
            "model",
            "tideline",
            "badge",
            "steps",
            *(["access"] if access[1] == "quiet" else []),
            "",
        ):
            if _joined(left).cell_length + _joined(right).cell_length + 2 <= width:
                break
            if least_needed == "provider":
                left["model"] = (model.rpartition("/")[2], left["model"][1])
            elif least_needed == "long branch":
                left["branch"] = _branch(status, _SHORT_BRANCH_CELLS)
            elif least_needed == "hint" and status["access_note"]:
                right["access"] = (_ACCESS["ask"][0], _FALLBACK[1])
            elif least_needed != "session" or "cost" in right:
                left.pop(least_needed, None)
                right.pop(least_needed, None)
        return [spread(_joined(left), _joined(right), width)]


def _branch(status: dict[str, Any], cells: int) -> Piece:
    return (f"⎇ {fit(line(status['branch']), cells).text}" if status["branch"] else ""), "quiet"


def _used(status: dict[str, Any], now: float) -> dict[str, Piece]:
    used: dict[str, Piece] = {"warm": ("cache warm" if status["warm"] else "", "quiet")}
    bounds = status["bounds"]
    if status["window"] and (tideline := status["tideline"]):
        room = tideline - status["context"]
        words = f"{figures.tokens(room)} to tideline" if room > 0 else "at the tideline"
        used["tideline"] = _gauge(words, status["context"] / tideline)
    used["session"] = (figures.dollars(status["cost"]), "quiet")
    if (bound := bounds["max_cost"]) is not None:
        spent = status["run_cost"] or 0
        text = f"run {figures.dollars(spent)}/{figures.dollars(bound).removesuffix('.00')}"
        used["cost"] = _gauge(text, spent / bound if bound else 1)
    if bound := bounds["max_seconds"]:
        spent = max(0, now - (status["run_started"] or now))
        used["time"] = _gauge(f"{format_duration(spent)}/{format_duration(bound)}", spent / bound)
    if bound := bounds["max_steps"]:
        used["steps"] = _gauge(f"step {status['run_steps']}/{bound}", status["run_steps"] / bound)
    return used


def _gauge(text: str, share: float) -> Piece:
    return text, "orange1" if share >= _WARNING_SHARE else "quiet"


def _joined(parts: dict[str, Piece]) -> Strip:
    pieces = [each for part in parts.values() if part[0] for each in ((" · ", "rule"), part)]
    return line(*pieces[1:])
