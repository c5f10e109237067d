"""What a check is given, and what it answers."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from oceancode.errors import Stop, ToolError
from oceancode.records import record
from oceancode.text import format_duration, headline
from oceancode.workflow.scope import Broken, Handoff, joined
from oceancode.workspace.local.git import GitError

if TYPE_CHECKING:
    from oceancode.diagram.tree import Check
    from oceancode.model.messages import Json
    from oceancode.protocol.live import Answer, Option
    from oceancode.workflow.scope import Scope
    from oceancode.workflow.stage import Stage

TIMED_OUT = 124


@record
class CheckResult:
    passed: bool
    gaps: Sequence[str] = ()
    """What is still wrong, a line each. A loop goes round with these."""
    evidence: str = ""
    """What was seen, such as a command's output. The next steps are handed it."""
    summary: str = ""
    """A few words for the line that reports the check."""
    warnings: Sequence[str] = ()
    """For the run's result. A later pass of the same check replaces them."""
    abort: bool = False
    """End the whole workflow, as when the user says no."""
    skipped: bool = False
    """There was nothing to check. The work goes on, and no result lists the check as passed."""
    ranking: Sequence[int] = ()
    """Numbers of `CheckContext.attempts`, best first."""
    reasons: Sequence[str] = ()
    """Why each of `ranking` has its place."""
    selected: int | None = None
    """For a check that selects a branch: the number of the attempt that comes back."""


@record
class Attempt:
    """What one branch of a fan-out made in its own copy."""

    number: int
    """From 1."""
    report: str
    diff: str
    files: list[str]
    patch: str
    """The path of a file for `git apply`, which outlives the copy."""
    models: list[str]
    cost: float | None
    checks: dict[str, bool] = field(default_factory=dict)
    evidence: str = ""
    """What its checks saw."""
    failure: str = ""
    """Why the branch did not get through its steps."""
    rank: int | None = None
    reasons: str = ""


class AgentReply(NamedTuple):
    text: str
    conclusion: Json | None = None
    """What it passed to `ToolContext.conclude`, if it did."""
    failure: str = ""


class CheckContext:
    """One run of one check. Whatever is refused raises `ToolError`; the check has then failed."""

    def __init__(
        self, stage: Stage, step: Check, scope: Scope, key: str, handed: Sequence[Handoff]
    ) -> None:
        self._stage, self._engine, self._step = stage, stage.engine, step
        self._scope, self._key = scope, key
        self._errand = stage.engine.gate.errand(f"the {step.check} check", scope.place)
        self._agents_started = count(1)
        self._lost_an_agent = False
        self.root: Path = scope.place.root
        """The top of the copy that is being checked."""
        self.task: str = stage.journal.task
        self.options: Mapping[str, Any] = step.options
        """The step's other keys."""
        self.test_command: str | None = stage.journal.outset["test_command"]
        """The setting, as it stood when the workflow began."""
        self.previous: str = joined(each for each in handed if each.kind == "report")
        """What the agents of the step before said."""
        self.evidence: str = "\n\n".join(str(each) for each in handed if each.kind == "evidence")
        """What the engine and other checks have seen since, under headings."""
        self.results: Mapping[str, str] = {id: joined(scope.recalled([id])) for id in step.from_}
        """The results that the step names in `from`."""
        self.attempts: Sequence[Attempt] = scope.attempts
        """The copies of an earlier fan-out, while they wait for one to be selected."""

    async def run(self, command: str, *, timeout: float | None = None) -> tuple[int, str]:
        """A permitted command's exit code and output. At `timeout` it is killed, with code 124."""
        process = await self._engine.gate.spawn(self._errand, command, command)
        self._stage.display.say(f"Running: {headline(command)}")
        try:
            async with asyncio.timeout(timeout):
                return await process.wait(), process.output()
        except TimeoutError:
            waited = format_duration(timeout or 0)
            return TIMED_OUT, f"{process.output()}\nError: timed out after {waited}".lstrip()
        finally:
            process.kill()
            await self._engine.runs.settle()

    async def run_agent(
        self, instructions: str, *, abilities: Sequence[str] = (), reminder: str = ""
    ) -> AgentReply:
        """Start the agent that the `agent` option names. Several calls may run at once.

        It is told the task and the `from` results before `instructions`, and is offered the tools
        that need one of `abilities`. If it settles without concluding, it hears `reminder` once.
        """
        if self._step.agent is None:
            raise ToolError(f'the {self._step.check} check has no "agent" option')
        key = f"{self._key}/agent{next(self._agents_started)}"
        handed = self._scope.recalled(self._step.from_)
        try:
            work = await self._stage.crew.work(
                self._step.agent, key, self._scope, handed, instructions, abilities, reminder
            )
        except Broken as stop:
            self._lost_an_agent = True
            return AgentReply("", failure=stop.detail)
        return AgentReply(work.answer, work.conclusion)

    async def ask(
        self,
        title: str,
        options: Sequence[Option],
        *,
        body: str = "",
        format: Literal["text", "markdown", "command", "diff"] = "markdown",
        free_text: bool = False,
    ) -> Answer:
        """Show the user a card. If they cancel it the run stops, and a resume checks again."""
        if not self._engine.interactive:
            raise ToolError("nobody is here to ask")
        self._stage.display.say("waiting for your answer", "waiting")
        answer = await self._engine.asks.ask(
            self._step.check,
            self._errand,
            title,
            list(options),
            body=body,
            format=format,
            free_text=free_text,
        )
        if answer["choice"] is None and not (free_text and answer["text"]):
            raise Stop("interrupted", f"{self._step.check} was cancelled; resume to see it again")
        return answer

    async def changes(self) -> dict[str, Literal["added", "changed", "deleted"]]:
        """The files that differ from when the workflow, or this copy, began."""
        snapshots = self._engine.snapshots(self._scope.place)
        try:
            return dict(await snapshots.changes(self._base(), await snapshots.take()))
        except GitError as error:
            raise ToolError(str(error)) from None

    async def diff(self) -> str:
        """Those changes as a unified diff."""
        snapshots = self._engine.snapshots(self._scope.place)
        try:
            return await snapshots.diff(self._base(), await snapshots.take())
        except GitError as error:
            raise ToolError(str(error)) from None

    async def original(self, path: str) -> bytes | None:
        """A file as it was before those changes; None if there was none."""
        try:
            return await self._engine.snapshots(self._scope.place).read(self._base(), path)
        except GitError as error:
            raise ToolError(str(error)) from None

    def _base(self) -> str:
        if self._scope.base is None:
            raise ToolError("no snapshot could be taken when the work began")
        return self._scope.base
