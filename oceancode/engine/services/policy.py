"""What agents are and may do. The engine enforces a policy; a director derives it from a mode."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from oceancode.model.messages import Json
from oceancode.records import record

if TYPE_CHECKING:
    from oceancode.engine.agent.agent import Agent


@record
class Profile:
    name: str
    role: str = "lead"
    prompt: str = ""
    summary: str = ""
    """What it is for, told to those who may ask it."""
    write: bool = False
    model: str | None = None
    effort: str | None = None
    asks: tuple[str, ...] = ()
    """The members of its team that it may start. The first is the default."""
    resume: bool = False
    """There is one instance, whose context lasts from task to task."""
    attach: tuple[str, ...] = ()
    """What the engine adds to its report: `diff`, `tests`."""
    abilities: frozenset[str] = frozenset()
    """Matched with each tool's `needs`."""
    reminder: str = ""
    """Said once if it settles without calling a tool that concludes."""
    group: str = ""
    """The mode or workflow within which `resume` means one instance."""
    unlike: Profile | None = None
    """Whose model `other-family` differs from. By default the session's."""


Team = Mapping[str, Profile]


@record
class Limits:
    at_once: int | None = None
    per_turn: int | None = None
    depth: int | None = None


@record
class Policy:
    mode: str
    badge: str | None
    lead: Profile
    team: Team = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    one_writer: bool = False
    """The lead's writing sub-agents take turns at the copy. Those of a workflow always do."""
    script: Callable[[], Awaitable[str]] | None = None
    """Takes the prompt in the lead's place. Returns the final answer, or raises `Stop`."""


class Director(Protocol):
    async def route(self, prompt: str, mode: str, main: Profile) -> Policy:
        """The policy for a run. An empty prompt means "go on". Raises `CannotRun`."""

    def resume(self, words: str, main: Profile) -> Policy | None:
        """That of the stopped workflow which these words, or none, carry on. As `route`."""

    def is_script(self, mode: str) -> bool:
        """Whether a prompt in this mode needs a run of its own. Raises `CannotRun` if unknown."""

    def badge(self, mode: str) -> str | None:
        """What the status bar calls this mode between runs."""

    async def run_workflow(self, caller: Agent, task: str, agents: Json, steps: list[Json]) -> str:
        """For the `workflow` tool. Raises `ToolError`."""

    def stop_workflow(self, workflow: str) -> bool:
        """The user stopped this dock row. False if it is not a running workflow."""


def prompt_text(name: str) -> str:
    return (Path(__file__).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


def main_agent(name: str, *, interactive: bool) -> Profile:
    """Its `write` is the ceiling for every agent below it."""
    if name == "plan":
        reminder = "" if interactive else "Nobody is here to answer. Save the plan with `plan`."
        return Profile(
            name, prompt=prompt_text(name), abilities=frozenset({name}), reminder=reminder
        )
    return Profile(name, prompt=prompt_text(name), write=name == "build")


def sub_agent_types() -> dict[str, Profile]:
    general = Profile(
        "general",
        "code",
        prompt_text("general"),
        "does a self-contained task",
        write=True,
        asks=("general", "explore"),
    )
    explore = Profile(
        "explore", "research", prompt_text("explore"), "searches the code", asks=("explore",)
    )
    return {"general": general, "explore": explore}


def is_go_on(prompt: str) -> bool:
    """Whether it asks for nothing but that the stopped work be resumed."""
    words = r"(?i)(please )?(continue|resume|proceed|go on|carry on|keep going)\W*"
    return bool(re.fullmatch(words, prompt))
