"""What a check is, and what it is given for one run."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from oceancode.diagram.tree import CheckStep
from oceancode.engine.services.access import CallAccess
from oceancode.engine.services.cards import Cards
from oceancode.engine.services.gate import EngineActor, Gate
from oceancode.engine.services.trials import Trials
from oceancode.errors import Stop, ToolError
from oceancode.model.messages import Json
from oceancode.paths import replace_file
from oceancode.proof.originals import OriginalRun, Originals, SuiteChange
from oceancode.proof.runners import found_no_test, runs_the_tests
from oceancode.protocol.cards import Answer, CardFormat, Option
from oceancode.protocol.events import Suite
from oceancode.records import record
from oceancode.text import headline
from oceancode.workflow.check_results import Attempt, CheckResult
from oceancode.workflow.context import WorkflowContext
from oceancode.workflow.scope import Handoff, Scope, StepFailed, joined
from oceancode.workflow.titles import Titles
from oceancode.workspace.backend import Fate
from oceancode.workspace.workspace import Workspace


class Check(Protocol):
    """The class that a `CheckSpec` names. It is made with no arguments, anew for each run."""

    @abstractmethod
    async def run(self, ctx: CheckContext) -> CheckResult:
        """Judge the work. If this raises, nothing is decided, and the workflow stops."""


class AgentReply(NamedTuple):
    """What an agent that a check started has said. `failure` is why it did not finish."""

    text: str
    conclusion: Json | None = None
    """What the agent passed to `ToolContext.conclude`, if it did."""
    failure: str = ""


@record
class CheckCall:
    """A check at the place to which the walk has come."""

    step: CheckStep
    position: str
    scope: Scope
    key: str
    handed: Sequence[Handoff]
    before: Sequence[CheckStep]
    """The checks that ran in a row just before this one. `after` has those that follow it."""
    after: Sequence[CheckStep]
    titles: Titles

    @property
    def gaps_key(self) -> str:
        """The key of the note that has this check's gaps, whatever the pass."""
        return f"gaps/{self.position}@{self.scope.branch}"


@record
class CheckServices:
    gate: Gate
    cards: Cards
    trials: Trials
    folder: Path
    """The session's folder for files that any agent may read."""


class CheckContext:
    """One run of one check. Whatever is refused raises `ToolError`, which a check lets pass."""

    def __init__(
        self, services: CheckServices, context: WorkflowContext, call: CheckCall, of_tests: bool
    ) -> None:
        step, scope, handed, journal = call.step, call.scope, call.handed, context.journal
        self._services, self._context, self._step = services, context, step
        self._scope, self._key, self._of_tests = scope, call.key, of_tests
        self._actor = EngineActor(f"the {step.check} check", scope.backend, context.caller.run)
        self._access = CallAccess(services.gate, self._actor, witnessed=False)
        self._agents_started, self._cards_shown = count(1), count(1)
        self._titles, self._lost_an_agent = call.titles, False
        self._originals: dict[str, Originals] = {}
        self._passed: dict[str, bool] = {}
        self.workspace: Workspace = self._access.workspace()
        """The copy that is being checked. Read, search and run commands through this."""
        self.root: Path = self.workspace.root
        self.task: str = journal.task
        self.options: Mapping[str, Any] = step.options
        """The step's other keys."""
        self.test_command: str | None = journal.test_command
        """The test command that was set, or found, when the workflow began."""
        self.previous: str = joined(each for each in handed if each.kind == "report")
        """What the agents of the step before said."""
        self.evidence: str = "\n\n".join(str(each) for each in handed if each.kind == "evidence")
        """What the engine and other checks have seen since, under headings."""
        self.results: Mapping[str, str] = {id: joined(scope.recalled([id])) for id in step.from_}
        """The results that the step names in `from`."""
        self.attempts: Sequence[Attempt] = scope.attempts
        """The copies of an earlier fan-out, while they wait for one to be selected."""
        self.earlier_gaps: Sequence[str] = (journal.get(call.gaps_key) or {}).get("all", [])
        """The gaps that this check found in earlier passes."""
        self.checks_before: Sequence[tuple[str, Mapping[str, Any]]] = _described(call.before)
        """The id and options of each check that has just passed, in a row before this one."""
        self.checks_after: Sequence[tuple[str, Mapping[str, Any]]] = _described(call.after)
        """The same for those that come straight after it, if it passes."""

    async def run(self, command: str, *, timeout: float | None = None) -> tuple[int, str]:
        """Run a permitted command, as `Workspace.run` does. A run of the tests counts as proof."""
        self._context.display.say(f"Running: {headline(command)}")
        witness, backend = self._context.caller.run.witness, self._actor.backend
        for _ in range(2):  # The tests run again if the user edited code while they ran.
            mark = await witness.before_tests(backend) if self._is_the_tests(command) else ""
            code, output = await self.workspace.run(command, timeout=timeout)
            if not (is_stale := not code and await witness.edited_since(backend, mark)):
                break
        is_void = is_stale or (not code and found_no_test(output))
        self._originals, self._passed = {}, {} if is_void else {command: not code}
        await self._note("tests", command, None if is_void else not code)
        return code, output

    async def run_agent(
        self, instructions: str, *, abilities: Sequence[str] = (), reminder: str = ""
    ) -> AgentReply:
        """Start the agent that the `agent` option names. Several calls may run at once.

        The agent is told the task and the `from` results before `instructions`. It is offered the
        tools that need one of `abilities`, and hears `reminder` once if it ends without concluding.
        """
        if self._step.agent is None:
            raise ToolError(f'the {self._step.check} check has no "agent" option')
        seat = next(self._agents_started)
        key, title = f"{self._key}/agent{seat}", self._titles.of(seat)
        recalled = self._scope.recalled(self._step.from_)
        handed = [each for each in recalled if f"\n{each.text}\n" not in f"\n{instructions}\n"]
        try:
            work = await self._context.agents.work(
                self._step.agent, title, key, self._scope, handed, instructions, abilities, reminder
            )
        except StepFailed as stop:
            self._lost_an_agent = True
            return AgentReply("", failure=stop.detail)
        return AgentReply(work.answer, work.conclusion)

    # The user

    async def ask(
        self,
        title: str,
        options: Sequence[Option],
        *,
        body: str = "",
        format: CardFormat = "markdown",
        free_text: bool = False,
        file: Path | None = None,
    ) -> Answer:
        """Show the user a card. If they cancel it the run stops, and a resume checks again.

        `file` is a `draft` that holds the body. The card offers to edit it.
        """
        cards, display = self._services.cards, self._context.display
        if not cards.interactive:
            raise ToolError("nobody is here to ask")
        display.say("waiting for your answer", "waiting")
        place = self._context.journal.id, self._key, next(self._cards_shown)
        answer = await cards.ask(
            self._step.check,
            self._actor,
            title,
            options,
            replays=True,
            identity=[*place, title, file or body],
            body=body,
            format=format,
            free_text=free_text,
            file=file,
        )
        display.say(self._step.check)
        if answer["choice"] is None and not (free_text and answer["text"]):
            raise Stop("interrupted", f"{self._step.check} was cancelled; resume to see it again")
        return answer

    def draft(self, text: str) -> Path:
        """Save a text outside the project, for the user to edit. A resume finds their edits."""
        journal, key = self._context.journal, f"{self._key}/draft"
        name = f"draft-{journal.id}-{len(journal.keyed('draft')) + 1}.md"
        file = self._services.folder / str((journal.get(key) or {"draft": name})["draft"])
        if not (journal.get(key) and file.exists()):
            try:
                replace_file(file, f"{text}\n".encode(errors="replace"))
            except OSError as error:
                raise ToolError(f"cannot write {file}: {error.strerror}") from None
            journal.note(key, draft=file.name)
        return file

    # What has changed

    async def changes(self) -> dict[str, Fate]:
        """Name the files that differ from when the workflow, or this copy, began."""
        return await self.workspace.changes(self._base())

    async def diff(self) -> str:
        """Return the changes since the workflow, or this copy, began, as a unified diff."""
        return await self.workspace.diff(self._base())

    async def original(self, path: str) -> bytes | None:
        """Read a file as it was when the workflow, or this copy, began. None means it is new."""
        return await self.workspace.read_snapshot(self._base(), path)

    async def suite_changes(self, command: str) -> list[SuiteChange]:
        """List the changes to the tests that `command` runs, their data and their settings."""
        changes = (await self._originals_of(command)).changes
        if not changes and command in self._passed:  # What has just run were the original tests.
            await self._note("original_tests", command, self._passed.pop(command))
        return changes

    async def run_original_tests(
        self, command: str, *, keeping: Collection[str] = (), timeout: float | None = None
    ) -> OriginalRun:
        """Run `command` in a copy in which those changes are taken back, except for `keeping`.

        Call this once the tests as they are now have passed.
        """
        originals, run = await self._originals_of(command), self._context.caller.run
        self._context.display.say("Running the original tests")
        in_a_copy = self._services.trials.in_a_copy
        found = await originals.run(
            partial(in_a_copy, run, self._actor.backend, command, timeout), keeping
        )
        if originals.changes and originals.had_tests and not keeping:
            await self._note("original_tests", command, found.passed)
        return found

    async def _originals_of(self, command: str) -> Originals:
        if command not in self._originals:
            backend, whole = self._actor.backend, self._scope.base.with_ignored
            base, now = whole or self._base(), await backend.snapshot(ignored=bool(whole))
            before, names = await backend.as_they_were(base, now), await backend.names(now)
            moment = self._context.journal.tests_failed_at
            is_as_tried = command == self.test_command and not backend.place.original
            installed = await backend.changed_dependencies(moment) if moment and is_as_tried else []
            found = await Originals.find(backend, before, names, command, installed)
            self._originals[command] = found
        return self._originals[command]

    async def _note(self, suite: Suite, command: str, passed: bool | None) -> None:
        if self._is_the_tests(command):
            witness, workflow = self._context.caller.run.witness, self._context.journal.id
            await witness.note(self._actor.backend, suite, passed, workflow)

    def _is_the_tests(self, command: str) -> bool:
        """With no test command, what a check of tests runs by its own `command` is the tests."""
        before = (options.get("command") for _, options in self.checks_before)
        own = command in before or (self._of_tests and command == self.options.get("command"))
        is_known = runs_the_tests(command, self.test_command, self.root, self.root)
        return is_known or (own and not self.test_command)

    def _base(self) -> str:
        if self._scope.base.tree is None:
            raise ToolError("no snapshot could be taken when the work began")
        return self._scope.base.tree


def _described(steps: Sequence[CheckStep]) -> list[tuple[str, Mapping[str, Any]]]:
    return [(step.check, step.options) for step in steps]
