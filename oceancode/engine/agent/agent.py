"""One agent, the lead or any other: who it is, where it works, and what it has said so far."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import field
from pathlib import Path
from typing import Any, Protocol

from oceancode.engine.agent.guards import DoomLoopGuard
from oceancode.engine.services.control import RunControl
from oceancode.engine.services.gate import Approver
from oceancode.engine.services.profiles import Profile, Team
from oceancode.model.messages import Json
from oceancode.records import record
from oceancode.session.records import AgentState
from oceancode.workspace.backend import Backend


@record
class Memory:
    """What is kept for an agent from run to run, while the session is open."""

    for_tools: dict[str, Any] = field(default_factory=dict)
    cache: dict[str, Any] = field(default_factory=dict)
    loadable_tools: dict[str, str] = field(default_factory=dict)
    """The description of each tool that this agent may have on demand, by its name."""
    cut_wanted: bool = False
    """The user asked for the tideline to be moved before the next request."""
    largest_answered: int = 0
    """The most tokens that a request with the present prefix has had and been answered."""
    overflowed_at: dict[str, int] = field(default_factory=dict)
    """For each model that refused a prompt as too long, the size in tokens to stay under."""
    was_cut_on_a_guess: bool = False
    """A request that was refused for no stated cause has been taken once it was shorter."""


@record
class Delegation:
    """What the `agent` tool asks for."""

    task: str
    type: str | None = None
    background: bool = False
    resume: str | None = None
    call: str | None = None
    """The id of the tool call, for a card that it may cause."""


class Spawner(Protocol):
    """All that an agent knows of the tree that it is in."""

    @property
    def agent_types(self) -> Team:
        """The plugins' types of sub-agent."""

    def has_room_below(self, agent: Agent) -> bool:
        """Whether the limits let this agent start others."""

    def awaited(self, agent: Agent) -> list[str]:
        """Name the background work that this agent waits for."""

    async def hold_slot(self, agent: Agent) -> None:
        """Wait until the limit on agents at once lets this agent work."""

    async def delegate(self, parent: Agent, wanted: Delegation) -> str:
        """Start or resume a sub-agent. Return its report or, in the background, its id."""

    async def run_workflow(self, caller: Agent, task: str, agents: Json, steps: list[Json]) -> str:
        """Check and run a diagram that the agent wrote, and return its result."""


@record(eq=False)
class Agent:
    state: AgentState
    """What the log says of this agent."""
    memory: Memory
    profile: Profile
    team: Team
    backend: Backend
    run: RunControl
    spawner: Spawner
    parent: Agent | None = None
    one_writer: bool = False
    """This agent and all below it keep to one writer per copy."""
    answer: str = ""
    conclusion: Json | None = None
    """What a tool passed to `ToolContext.conclude`, which ends the turn."""
    guard: DoomLoopGuard = field(default_factory=DoomLoopGuard)
    visited: list[Path] = field(default_factory=list)
    """Where the agent has worked since its last request."""

    @property
    def id(self) -> str:
        return self.state.id

    @property
    def label(self) -> str:
        return self.state.label

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    @property
    def helpers(self) -> list[Profile]:
        """The profiles that this agent may start, within the limits and the run's ceiling."""
        if not self.spawner.has_room_below(self):
            return []
        members = {name: self.team[name] for name in self.profile.asks}
        for name, added in self.spawner.agent_types.items() if self.profile.asks_anyone else ():
            if name not in members or not members[name].group:  # A diagram's own agent stays.
                members[name] = added
        return [each for each in members.values() if self.run.may_write or not each.write]

    def abilities(self, *, workflows_enabled: bool) -> set[str]:
        """Return the words that each tool's `needs` is matched with."""
        abilities = {"jobs", *self.profile.abilities}
        if self.helpers:
            abilities.add("agents")
        if self.parent is None:
            abilities |= {"lead", "todo"}
        if self.backend.place.original is None:  # Only a copy has an original.
            abilities.add("original")
        if not (workflows_enabled and self.spawner.has_room_below(self)):
            abilities.discard("workflows")
        return abilities

    def write_refusal(self) -> str | None:
        """Say why this agent may not write just now, if it may not."""
        if not (self.profile.write and self.run.may_write):
            return "you are read-only"
        if self.run.ended:  # A job can outlive its run, whose undo record is then closed.
            return "the run that started this work has ended"
        holder = self.run.writers.holder(self.backend.place.root)
        if holder is not None and holder is not self:
            return f"{holder.label} is writing in this copy; wait for it to finish"
        return None


@record
class ToolUse:
    """One use of a tool by an agent."""

    agent: Agent
    tool: str
    arguments: Json
    call: str | None = None
    """The id of the model's call, or None if the user is using the tool directly."""
    approver: Approver | None = None
    vet: Callable[[str, bool], Awaitable[str]] | None = None
    """This puts what the call's job prints later to the hooks."""
