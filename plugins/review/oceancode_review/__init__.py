"""Adds `oceancode review` and `/review`, which aim the sceptics at the user's own change."""

from collections.abc import Generator
from pathlib import Path

from oceancode import CheckSpec, CommandSpec, SubcommandSpec, hookimpl

OCEANCODE_API = 2
SCEPTICS = 3


def slash_command(name: str) -> CommandSpec:
    summary = "Have sceptics look for faults in your own change"
    return CommandSpec(name, f"{__name__}.slash:ReviewCommand", summary, usage="[base]")


@hookimpl
def oceancode_modes() -> list[Path]:
    return [Path(__file__).with_name("review-changes.jsonc")]


@hookimpl
def oceancode_checks() -> list[CheckSpec]:
    options = {"agent": {"type": "string"}, "count": {"type": "integer", "minimum": 1}}
    return [
        CheckSpec(
            "review",
            f"{__name__}.check:Review",
            needs=["git"],
            summary="Several models look for faults in the uncommitted change, and none finds one",
            decided_by="models",
            options={"type": "object", "properties": options, "required": ["agent"]},
            agents_started=lambda options: options.get("count", SCEPTICS),
        )
    ]


@hookimpl(wrapper=True)
def oceancode_commands() -> Generator[None, list[list[CommandSpec]], list[list[CommandSpec]]]:
    """Many people have a `review.md` of their own, and it keeps its name."""
    lists = yield
    is_taken = any(spec.name == "review" for specs in lists for spec in specs)
    return [*lists, [slash_command("oceancode:review" if is_taken else "review")]]


@hookimpl
def oceancode_subcommands() -> list[SubcommandSpec]:
    summary = "Have sceptics look for faults in your own change."
    return [SubcommandSpec("review", f"{__name__}.command:review", summary)]
