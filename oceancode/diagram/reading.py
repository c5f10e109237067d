"""Turns plain data, from a file or the `workflow` tool, into a diagram that may run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from oceancode import jsonc
from oceancode.diagram import rules
from oceancode.diagram.facts import Checks, widest
from oceancode.diagram.tree import (
    KINDS,
    MAX_NESTING,
    MAX_STEPS,
    Branches,
    CheckStep,
    Diagram,
    DiagramLimits,
    Loop,
    Times,
    file_keys,
)
from oceancode.errors import CannotRun, nearest

_Path = tuple[str | int, ...]
_CHECK_KEYS = ("check", "id", "from")
_KIND_NAMES = '"run", "check", "times", "branches" or "loop"'
_WIDEST = -1
"""Stands for a script's `at_once` until `check_rules`, since the value depends on its checks."""


def diagram_from(data: dict[str, Any], source: str, checks: Checks, *, id: str = "") -> Diagram:
    """Build and check a diagram. `id` is used if the data has none.

    Raises `CannotRun` with `source`, the path to the faulty value and the cause.
    """
    return check_rules(parse_structure(data, source, id), source, checks)


def parse_structure(data: dict[str, Any], source: str, id: str) -> Diagram:
    """Validate the data's structure. This is slow, but needs only the data, so it can be cached."""
    data = {"id": id, **{key: value for key, value in data.items() if key != "$schema"}}
    diagram = jsonc.validate(Diagram, _StepClassifier(source).diagram(data), source)
    diagram.name = diagram.name or diagram.id.replace("-", " ").replace("_", " ").capitalize()
    for name, agent in diagram.agents.items():
        if "role" not in data["agents"][name]:
            leads = name == "lead" and diagram.flow == "lead"
            agent.role = "lead" if leads else "code" if agent.write else "research"
    if diagram.flow == "script" and "at_once" not in data.get("limits", {}):
        diagram.limits.at_once = _WIDEST
    return diagram


def check_rules(diagram: Diagram, source: str, checks: Checks) -> Diagram:
    """Enforce the rules. This is quick, and depends on the checks that are installed now."""
    limits = diagram.limits
    derived = limits.at_once == _WIDEST
    if derived:
        diagram.limits = DiagramLimits(per_turn=limits.per_turn, depth=limits.depth)
    try:
        rules.enforce(diagram, checks)
    except rules.Fault as fault:
        raise CannotRun(f"{source}: {jsonc.dotted(fault.path)}: {fault}") from None
    if derived:
        diagram.limits.at_once = max(widest(diagram.steps, checks), 1)
    return diagram


def json_schema(checks: Checks) -> dict[str, Any]:
    """Return the JSON Schema of a mode file, with the options of `checks`, for editors to use."""
    from pydantic import TypeAdapter

    schema = TypeAdapter(Diagram).json_schema()
    schema["properties"]["$schema"] = {"type": "string", "description": "This schema's address."}
    check = schema["$defs"]["CheckStep"]
    del check["properties"]["options"], check["additionalProperties"]
    check["properties"]["check"]["examples"] = list(checks)
    options = [
        {
            "if": {"properties": {"check": {"const": id}}},
            "then": _with_step_keys(spec.options, spec.summary),
        }
        for id, spec in checks.items()
        if spec.options is not None
    ]
    if options:
        check["allOf"] = options
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _with_step_keys(options: Mapping[str, Any], summary: str) -> dict[str, Any]:
    own = {"check": {"description": summary}, "id": {}, "from": {}}
    properties = {**options.get("properties", {}), **own}
    return {"additionalProperties": False, **options, "properties": properties}


class _StepClassifier:
    """Finds each step's kind before pydantic runs, and reports faults that it words poorly."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._count = 0

    def diagram(self, data: dict[str, Any]) -> dict[str, Any]:
        self._known_keys(data, file_keys(Diagram), ())
        if "flow" not in data:
            self._refuse(("flow",), 'missing; add "flow": "lead", "script" or "auto"')
        agents = data.get("agents")
        for name, agent in agents.items() if isinstance(agents, dict) else ():
            asks = agent.get("asks", []) if isinstance(agent, dict) else []
            if asks != "*" and not isinstance(asks, list):
                self._refuse(("agents", name[:60], "asks"), 'should be "*" or a list of agents')
        return {**data, "steps": self._steps(data.get("steps", []), ("steps",), 0)}

    def _steps(self, steps: Any, path: _Path, depth: int) -> list[dict[str, Any]]:
        if not isinstance(steps, list) or (depth and not steps):
            example = '{"check": "…"}' if path[-1] == "until" else '{"run": "…"}'
            self._refuse(path, f"should be a list of one or more steps, such as [{example}]")
        if depth > MAX_NESTING:
            self._refuse(path, f"loops and fan-outs are nested more than {MAX_NESTING} deep")
        return [self._step(step, (*path, n), depth) for n, step in enumerate(steps)]

    def _step(self, step: Any, path: _Path, depth: int) -> dict[str, Any]:
        self._count += 1
        if self._count > MAX_STEPS:
            self._refuse(path, f"a diagram has at most {MAX_STEPS} steps")
        kind = self._kind(step, path)
        if kind is CheckStep:
            options = {key: value for key, value in step.items() if key not in _CHECK_KEYS}
            return {**{key: step[key] for key in _CHECK_KEYS if key in step}, "options": options}
        self._known_keys(step, file_keys(kind), path)
        if kind is Loop and step.get("max") is None:
            self._refuse(path, 'every loop has a limit; add "max", the most passes')
        if kind is Loop and "until" not in step:
            self._refuse(path, 'a loop needs "until", the checks that end it')
        if kind is Times and "steps" not in step:
            self._refuse(path, '"times" needs "steps", the list of what each branch does')
        if kind is Branches and not (isinstance(step["branches"], list) and step["branches"]):
            self._refuse((*path, "branches"), "should be a list of branches, each a list of steps")
        return self._with_inner_steps(dict(step), path, depth)

    def _with_inner_steps(self, step: dict[str, Any], path: _Path, depth: int) -> dict[str, Any]:
        for key in ("steps", "loop", "until"):
            if key in step:
                step[key] = self._steps(step[key], (*path, key), depth + 1)
        if "branches" in step:
            step["branches"] = [
                self._steps(branch, (*path, "branches", n), depth + 1)
                for n, branch in enumerate(step["branches"])
            ]
        return step

    def _kind(self, step: Any, path: _Path) -> type:
        if not isinstance(step, dict):
            self._refuse(path, f"a step is an object with one of {_KIND_NAMES}")
        keys = [key for key in KINDS if key in step]
        if path[-2] == "until" and "check" not in keys:
            self._refuse(path, '"until" takes only checks, such as {"check": "…"}')
        if not keys:
            for key in step:
                if guess := nearest(key, KINDS, cutoff=0.65):
                    self._refuse((*path, key[:60]), f'unknown key; did you mean "{guess}"?')
            self._refuse(path, f"a step needs one of {_KIND_NAMES}")
        if len(keys) > 1 and (keys[0] != "check" or "run" in keys):
            self._refuse(path, f'"{keys[0]}" and "{keys[1]}" are two kinds; make them two steps')
        return KINDS[keys[0]]

    def _known_keys(self, step: dict[str, Any], known: Sequence[str], path: _Path) -> None:
        for key in step:
            if key not in known:
                guess = nearest(key, known, cutoff=0.6)
                hint = (
                    f'did you mean "{guess}"?' if guess else f"the keys here are {', '.join(known)}"
                )
                self._refuse((*path, key[:60]), f"unknown key; {hint}")

    def _refuse(self, path: _Path, cause: str) -> NoReturn:
        raise CannotRun(f"{self._source}: {jsonc.dotted(path)}: {cause}")
