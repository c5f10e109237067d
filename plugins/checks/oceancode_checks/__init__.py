"""The built-in checks for diagrams, and the `verdict` tool with which models answer them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from oceancode import CheckSpec, ToolSpec, hookimpl

_TEXT = {"type": "string"}
_FLAG = {"type": "boolean"}
_COUNT = {"type": "integer", "minimum": 1}


def panel(options: Mapping[str, Any]) -> tuple[int, int]:
    """How many sceptics there are, and how many of them must pass the work."""
    count = options.get("count", 3)
    quorum = options.get("quorum", count // 2 + 1)
    if quorum > count:
        raise ValueError(f"a quorum of {quorum} needs a count of at least {quorum}")
    return count, quorum


def _find_test_command(root: Path, cwd: Path) -> str | None:
    from oceancode_checks.finding import nearest_test_command

    return nearest_test_command(root, cwd)


@hookimpl
def oceancode_checks() -> list[CheckSpec]:
    return [
        CheckSpec(
            "tests",
            f"{__name__}.tests:Tests",
            needs=["test_command"],
            summary="Passes if a command exits with 0, also with the tests as they were",
            decided_by="command",
            options=_object(command=_TEXT, optional=_FLAG, timeout=_COUNT, audit_tests=_FLAG),
            find_command=_find_test_command,
        ),
        CheckSpec(
            "judge",
            f"{__name__}.judge:Judge",
            summary="One model reviews the work, or ranks the attempts",
            decided_by="models",
            options=_object("agent", agent=_TEXT, rank=_FLAG),
            ranks=lambda options: options.get("rank"),
        ),
        CheckSpec(
            "sceptics",
            f"{__name__}.sceptics:Sceptics",
            summary="Several models look for gaps, and a majority must find none",
            decided_by="models",
            options=_object("agent", agent=_TEXT, count=_COUNT, quorum=_COUNT, audit_tests=_FLAG),
            agents_started=lambda options: panel(options)[0],
        ),
        CheckSpec(
            "approval",
            f"{__name__}.approval:Approval",
            needs=["interactive"],
            summary="You approve or edit the last result, send it back with notes, or say no",
            decided_by="user",
            options=_object(),
        ),
        CheckSpec(
            "pick",
            f"{__name__}.pick:Pick",
            needs=["interactive"],
            summary="You choose the copy that comes back, or none",
            decided_by="user",
            selects_branch=True,
            options=_object(),
        ),
    ]


@hookimpl
def oceancode_tools() -> list[ToolSpec]:
    texts = {"type": "array", "items": _TEXT}
    parameters = _object(
        "passed",
        passed=_FLAG,
        gaps=texts,
        accepts={"type": "array", "items": _object("files", "reason", files=texts, reason=_TEXT)},
        ranking={"type": "array", "items": _COUNT},
        reasons={"type": ["array", "string"], "items": _TEXT},
    )
    description = Path(__file__).parent / "prompts" / "verdict.md"
    target = f"{__name__}.verdict:VerdictTool"
    return [ToolSpec("verdict", target, description, parameters, needs="verdict")]


def _object(*required: str, **properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(required)}
