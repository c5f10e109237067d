"""What a check is, and what it is given for one run."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from oceancode.diagram.tree import CheckStep
from oceancode.engine.services.access import CallAccess
from oceancode.engine.services.cards import Cards
from oceancode.engine.services.gate import EngineActor, Gate
from oceancode.errors import Stop, ToolError
from oceancode.model.messages import Json
from oceancode.protocol.cards import Answer, CardFormat, Option
from oceancode.text import headline
from oceancode.workflow.check_results import Attempt, CheckResult
from oceancode.workflow.context import WorkflowContext
from oceancode.workflow.scope import Handoff, Scope, StepFailed, joined
from oceancode.workspace.backend import Fate
from oceancode.workspace.workspace import Workspace


class Check(Protocol):
    """The class that a `CheckSpec` names. It is made with no arguments, anew for each run."""

    @abstractmethod
    async def run(self, ctx: CheckContext) -> CheckResult:
        """Judge the work. If this raises, nothing is decided, and the workflow stops."""


class AgentReply(NamedTuple):
    text: str
    conclusion: Json | None = None
    """What the agent passed to `ToolContext.conclude`, if it did."""
    failure: str = ""


class CheckContext:
    """One run of one check. Whatever is refused raises `ToolError`, which a check lets pass."""

    def __init__(
        self,
        gate: Gate,
        cards: Cards,
        context: WorkflowContext,
        step: CheckStep,
        scope: Scope,
        key: str,
        handed: Sequence[Handoff],
    ) -> None:
        self._cards, self._context, self._step = cards, context, step
        self._scope, self._key = scope, key
        self._actor = EngineActor(f"the {step.check} check", scope.backend, context.caller.run)
        self._access = CallAccess(gate, self._actor)
        self._agents_started = count(1)
        self._lost_an_agent = False
        self.workspace: Workspace = self._access.workspace()
        """The copy that is being checked. Read, search and run commands through this."""
        self.root: Path = self.workspace.root
        self.task: str = context.journal.task
        self.options: Mapping[str, Any] = step.options
        """The step's other keys."""
        self.test_command: str | None = context.journal.facts["test_command"]
        """The `test_command` setting, as it stood when the workflow began."""
        self.previous: str = joined(each for each in handed if each.kind == "report")
        """What the agents of the step before said."""
        self.evidence: str = "\n\n".join(str(each) for each in handed if each.kind == "evidence")
        """What the engine and other checks have seen since, under headings."""
        self.results: Mapping[str, str] = {id: joined(scope.recalled([id])) for id in step.from_}
        """The results that the step names in `from`."""
        self.attempts: Sequence[Attempt] = scope.attempts
        """The copies of an earlier fan-out, while they wait for one to be selected."""

    async def run(self, command: str, *, timeout: float | None = None) -> tuple[int, str]:
        """Run a permitted command, and return its exit code and output. A timeout gives 124."""
        self._context.display.say(f"Running: {headline(command)}")
        return await self.workspace.run(command, timeout=timeout)

    async def run_agent(
        self, instructions: str, *, abilities: Sequence[str] = (), reminder: str = ""
    ) -> AgentReply:
        """Start the agent that the `agent` option names. Several calls may run at once.

        The agent is told the task and the `from` results before `instructions`. It is offered the
        tools that need one of `abilities`, and hears `reminder` once if it ends without concluding.
        """
        if self._step.agent is None:
            raise ToolError(f'the {self._step.check} check has no "agent" option')
        key = f"{self._key}/agent{next(self._agents_started)}"
        handed = self._scope.recalled(self._step.from_)
        try:
            work = await self._context.agents.work(
                self._step.agent, key, self._scope, handed, instructions, abilities, reminder
            )
        except StepFailed as stop:
            self._lost_an_agent = True
            return AgentReply("", failure=stop.detail)
        return AgentReply(work.answer, work.conclusion)

    async def ask(
        self,
        title: str,
        options: Sequence[Option],
        *,
        body: str = "",
        format: CardFormat = "markdown",
        free_text: bool = False,
    ) -> Answer:
        """Show the user a card. If they cancel it the run stops, and a resume checks again."""
        if not self._cards.interactive:
            raise ToolError("nobody is here to ask")
        self._context.display.say("waiting for your answer", "waiting")
        answer = await self._cards.ask(
            self._step.check,
            self._actor,
            title,
            options,
            body=body,
            format=format,
            free_text=free_text,
        )
        if answer["choice"] is None and not (free_text and answer["text"]):
            raise Stop("interrupted", f"{self._step.check} was cancelled; resume to see it again")
        return answer

    async def changes(self) -> dict[str, Fate]:
        """Name the files that differ from when the workflow, or this copy, began."""
        return await self.workspace.changes(self._base())

    async def diff(self) -> str:
        """Return the changes since the workflow, or this copy, began, as a unified diff."""
        return await self.workspace.diff(self._base())

    async def original(self, path: str) -> bytes | None:
        """Read a file as it was when the workflow, or this copy, began. None means it is new."""
        return await self.workspace.read_snapshot(self._base(), path)

    def _base(self) -> str:
        if self._scope.base is None:
            raise ToolError("no snapshot could be taken when the work began")
        return self._scope.base
