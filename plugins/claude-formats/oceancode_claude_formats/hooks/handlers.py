"""What is kept of a hook once it has been read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from oceancode import HookedCall, Rule
from oceancode_claude_formats.hooks.events import Event
from oceancode_claude_formats.hooks.matchers import Matcher
from oceancode_claude_formats.rules.meaning import CallRule, is_about


def usual_shell() -> str:
    """Many hooks were written on macOS, whose `sh` is bash, and so use `[[` and the like."""
    return "/bin/bash" if Path("/bin/bash").exists() else "sh"


@dataclass(frozen=True)
class Command:
    line: str
    args: tuple[str, ...] | None = None
    """With these, `line` is a program's name, and no shell is used."""
    shell: str = ""
    sandbox: bool | None = None
    """Whether it runs in the sandbox. By default it does if it may run the project's code."""

    def argv(self, project_dir: Path) -> list[str]:
        if self.args is None:
            return [
                self.shell or usual_shell(),
                "-Command" if self.shell == "pwsh" else "-c",
                self.line,
            ]
        words = (self.line, *self.args)
        for spelling in ("${CLAUDE_PROJECT_DIR}", "$CLAUDE_PROJECT_DIR"):
            words = tuple(word.replace(spelling, str(project_dir)) for word in words)
        return list(words)


@dataclass(frozen=True)
class Post:
    url: str
    headers: tuple[tuple[str, str], ...] = ()
    variables: tuple[str, ...] = ()
    """The variables that a header may name."""


@dataclass(frozen=True)
class Condition:
    """A handler's `if`."""

    tools: CallRule
    meaning: Sequence[Rule | CallRule]

    def holds(self, call: HookedCall) -> bool:
        return self.tools.names(call.tool) and is_about(list(self.meaning), call)


@dataclass(frozen=True)
class Handler:
    event: Event
    matcher: Matcher
    action: Command | Post | None
    """None stands in for a guard that cannot run here."""
    label: str
    """What it is and where it is written, for warnings."""
    top: Path
    """The folder that `CLAUDE_PROJECT_DIR` names."""
    timeout: float
    condition: Condition | None = None
    may_allow: bool = True
    """False if it runs for more calls than its author meant, so that it must waive no card."""
    timing: Literal["waited", "async", "rewake"] = "waited"
    status: str = ""
    agent: str = ""
    """The one type of sub-agent for which it runs, if an agent's file has it."""
    scripts: Mapping[str, str] = field(default_factory=dict)
    """The project's files that it runs, from the root, and their digests if trust covers those."""

    @property
    def identity(self) -> object:
        return self.action, self.top, self.timing


@dataclass(frozen=True)
class Section:
    """What is in force of one settings file."""

    handlers: Sequence[Handler] = ()
