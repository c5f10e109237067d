"""Tries a script's test command before any money is spent."""

from __future__ import annotations

import time
from dataclasses import field

from oceancode.engine.agent.agent import Agent
from oceancode.engine.services.access import CallAccess
from oceancode.engine.services.gate import EngineActor, Gate
from oceancode.engine.services.trials import Trials
from oceancode.errors import ToolError
from oceancode.proof.runners import could_not_start, found_no_test
from oceancode.records import record
from oceancode.text import format_duration, headline
from oceancode.workspace.places import Places
from oceancode.workspace.workspace import FLOODED, TIMED_OUT

_LINES_SHOWN = 5


@record
class Trial:
    outcome: str
    """Such as `fails (exit 1, 3s)`."""
    last_lines: list[str]
    is_amiss: bool = False
    """The command did not get as far as a verdict on the code."""
    failed: bool = False
    ended: int = field(default_factory=time.time_ns)


async def try_tests(
    gate: Gate, trials: Trials, caller: Agent, command: str, seconds: float, places: Places | None
) -> Trial:
    """With `places`, the command is tried in a copy."""
    began, where = time.monotonic(), " in a copy" if places else ""
    if places and (name := places.name_for(1, caller.backend.place)):
        where += f" on {name}"
    try:
        if places:
            code, output = await trials.as_an_attempt(
                caller.run, caller.backend, command, seconds, places
            )
        else:
            actor = EngineActor("the tests", caller.backend, caller.run)
            code, output = await CallAccess(gate, actor).workspace().run(command, timeout=seconds)
    except ToolError as error:
        return Trial(f"could not be tried{where}", _last_lines(str(error)), is_amiss=True)
    took, lines = format_duration(time.monotonic() - began), _last_lines(output)
    if not code and found_no_test(output):
        return Trial(f"finds no test{where}", [], is_amiss=True)
    if not code:
        return Trial(f"passes{where} ({took})", [])
    if code == TIMED_OUT:
        return Trial(f"was still running{where} after {format_duration(seconds)}", [], True)
    if code == FLOODED:
        return Trial(f"floods its output{where}", lines[-1:], is_amiss=True)
    if could_not_start(code, output):
        return Trial(f"cannot start{where} (exit {code})", lines, is_amiss=True)
    return Trial(f"fails{where} (exit {code}, {took})", lines, failed=True)


def _last_lines(output: str) -> list[str]:
    lines = [line for line in output.splitlines() if line.strip("=-_ ")][-_LINES_SHOWN:]
    return [headline(line.strip("= "), 200) for line in lines]
