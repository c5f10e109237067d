"""A session's workflows: how a script mode or the `workflow` tool starts one, and what resumes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence

from oceancode.diagram import facts
from oceancode.diagram.reading import diagram_from
from oceancode.diagram.tree import Diagram
from oceancode.engine.agent.agent import Agent
from oceancode.engine.run.policy import Script, is_go_on
from oceancode.engine.run.tree import AgentTree
from oceancode.engine.services.choices import Choices
from oceancode.engine.services.models import Models
from oceancode.engine.services.profiles import Profile
from oceancode.errors import CannotRun, Stop, ToolError
from oceancode.model.messages import Json
from oceancode.plugin.registry import Registry
from oceancode.protocol.events import LEAD, ImageData
from oceancode.session.records import WorkflowState
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.workflow.account import progress
from oceancode.workflow.compiling import team
from oceancode.workflow.conversation import conversation_since, conversation_so_far
from oceancode.workflow.copying import clear_leftovers
from oceancode.workflow.journal import FixedFacts, Journal
from oceancode.workflow.needs import Needs
from oceancode.workflow.workflow import Workflow

HOW_TO_GO_ON = "Your next prompt is taken as guidance, and resumes it; /abandon gives it up."
_CALL_AGAIN = "Call `workflow` again with the same arguments to go on from its last finished step."


class Workflows:
    def __init__(
        self,
        session: Session,
        project: Project,
        registry: Registry,
        choices: Choices,
        models: Models,
        needs: Needs,
        make_workflow: Callable[[AgentTree, Agent, Diagram, Journal], Workflow],
    ) -> None:
        self._session, self._project, self._registry = session, project, registry
        self._choices, self._models, self._needs = choices, models, needs
        self._make_workflow = make_workflow
        self._running: dict[str, Workflow] = {}

    def script(self, diagram: Diagram, prompt: str) -> Script:
        """Make a script for a prompt that the lead has not yet heard. May raise `CannotRun`."""
        self._require_models(diagram)
        before = conversation_so_far(self._session)

        def begin(tree: AgentTree) -> Awaitable[str]:
            if not prompt:
                raise CannotRun(f"{diagram.id} has no workflow to resume; give it a task in words")
            prompted = self._session.log.messages(tree.lead.state.words[-1:])[0]
            fixed = self._fixed_facts(diagram, tree.lead)
            fixed["gist"] = before
            fixed["prompt_at"] = prompted["at"] if prompted.get("images") else None
            journal = Journal.begin(self._session, prompt, diagram.id, fixed)
            return self._as_script(tree, diagram, journal)

        return begin

    def resumption(self, words: str) -> tuple[Diagram, str | None, Script] | None:
        """Find the stopped script that these words carry on, and give its diagram and badge too."""
        guidance = "" if is_go_on(words) else words
        stopped = self._waiting_for_words() if guidance else self._last_script()
        if stopped is None:
            return None
        journal, checks = Journal(self._session, stopped), self._registry.checks
        diagram = diagram_from(journal.facts["diagram"], stopped.mode, checks)
        if self._choices.agent != "build" and "build" in facts.needs(diagram, checks):
            return None  # The user is asking a question on the side.
        if unmet := self._needs.unmet(diagram, journal.test_command, may_ask=True):
            raise CannotRun("\n".join(unmet))
        self._require_models(diagram)
        stopped_at = (journal.get("stopped") or {}).get("at")
        aside = conversation_since(self._session, stopped_at) if stopped_at else ""

        def resume(tree: AgentTree) -> Awaitable[str]:
            journal.reopen()
            if aside:  # The guidance may lean on it, as "fix those" does on a review.
                journal.note(f"aside{stopped_at}", aside=aside)
            if guidance:
                journal.guide(guidance)
            return self._as_script(tree, diagram, journal)

        return diagram, journal.facts["badge"], resume

    def steer(self, words: str, images: Sequence[ImageData]) -> list[str]:
        """Pass the user's words to each workflow at work, and return how far each is."""
        return [workflow.steer(words, images) for workflow in self._running.values()]

    def runs_as_chosen(self) -> bool:
        """Whether a script is at work, and the user has chosen no other mode since it began."""
        journals = (each.journal for each in self._running.values() if each.journal.mode)
        return any(self._choices.mode in (j.mode, j.facts["chosen_mode"]) for j in journals)

    def note_question(self, words: str) -> str | None:
        """If a stopped script waits for words, keep these for its resume, and say how far it is."""
        if not (stopped := self._waiting_for_words()):
            return None
        (journal := Journal(self._session, stopped)).guide(words)
        passes = [f" in pass {each}" for each in journal.collect("number")][-1:]
        now = f"it was {stopped.stopped}{''.join(passes)}. The user resumes it with any instruction"
        return progress(journal, self._session.state, now)

    def abandon(self) -> None:
        if not self._last_script():
            raise CannotRun("no script has stopped, so there is nothing to give up")
        while stopped := self._last_script():
            self._forget(stopped)

    async def discard_stopped(self) -> None:
        """Forget the stopped workflows, except those of the lead's own `workflow` tool."""
        for stopped in self._stopped():
            if stopped.mode or stopped.data["caller"] != LEAD:
                self._forget(stopped)
        await clear_leftovers(self._session, self._project.root, old_too=True)

    async def clear_dead_copies(self) -> None:
        """Remove the copies that a kill left. Those of a stopped workflow stay, however old."""
        await clear_leftovers(self._session, self._project.root, old_too=False)

    async def for_tool(
        self, tree: AgentTree, caller: Agent, task: str, agents: Json, steps: list[Json]
    ) -> str:
        data = {"flow": "script", "agents": agents, "steps": steps}
        try:
            diagram = diagram_from(
                data, "The workflow is invalid", self._registry.checks, id="workflow"
            )
            if unmet := self._needs.unmet(diagram):
                raise CannotRun("This " + "; this ".join(unmet))
            self._require_models(diagram)
        except CannotRun as error:
            raise ToolError(f"{error.detail.rstrip('.')}. Nothing was run.") from None
        journal = self._journal_for(caller, task, diagram)
        try:
            return await self._run(tree, caller, diagram, journal)
        except Stop as stop:
            if stop.reason == "interrupted":
                said = f"The user stopped the workflow ({stop.detail}). Do not start it again."
                return f"{said}\n\n{stop.account}".strip()
            advice = _CALL_AGAIN if journal.id in self._session.state.workflows else ""
            parts = [f"The workflow ended ({stop.reason}): {stop}", stop.account, advice]
            raise ToolError("\n\n".join(filter(None, parts))) from None

    def stop_for_user(self, id: str) -> bool:
        if workflow := self._running.get(id):
            workflow.stop_for_user()
        return workflow is not None

    async def _as_script(self, tree: AgentTree, diagram: Diagram, journal: Journal) -> str:
        try:
            return await self._run(tree, tree.lead, diagram, journal)
        except Stop as stop:
            if stop.reason == "paused":
                stop.detail += f"\n\n{HOW_TO_GO_ON}"
            raise
        finally:
            if journal.id in self._session.state.workflows:
                journal.note("stopped", at=self._session.log.end)
            stopped = self._waiting_for_words()
            if stopped and stopped.id == journal.id and stopped.stopped == "interrupted":
                self._session.notify(f"{diagram.name} is stopped. {HOW_TO_GO_ON}")

    async def _run(self, tree: AgentTree, caller: Agent, diagram: Diagram, journal: Journal) -> str:
        workflow = self._running[journal.id] = self._make_workflow(tree, caller, diagram, journal)
        try:
            return await workflow.run()
        finally:
            del self._running[journal.id]

    def _journal_for(self, caller: Agent, task: str, diagram: Diagram) -> Journal:
        """The same call again resumes a workflow that was stopped; any other replaces it."""
        for stopped in self._stopped():
            if stopped.mode or stopped.data["caller"] != caller.id:
                continue
            if (stopped.task, stopped.data["diagram"]) == (task, diagram.to_data()):
                (journal := Journal(self._session, stopped)).reopen()
                return journal
            self._forget(stopped)
        return Journal.begin(self._session, task, "", self._fixed_facts(diagram, caller))

    def _fixed_facts(self, diagram: Diagram, caller: Agent) -> FixedFacts:
        return {
            "diagram": diagram.to_data(),
            "caller": caller.id,
            "test_command": self._needs.test_command(diagram),
            "gist": "",
            "prompt_at": None,
            "began_at": self._session.log.end,
            "badge": self._session.state.run.badge,
            "chosen_mode": self._choices.mode,
        }

    def _require_models(self, diagram: Diagram) -> None:
        models = facts.branch_models(diagram)
        branches = [Profile("a branch", "code", model=model) for model in models]
        for profile in (*team(diagram).values(), *branches):
            self._models.require(self._models.name_for(profile))

    def _last_script(self) -> WorkflowState | None:
        return next((each for each in reversed(self._stopped()) if each.mode), None)

    def _waiting_for_words(self) -> WorkflowState | None:
        """Find the stopped script to which the user's next words belong."""
        last = self._last_script()
        if not last or self._choices.mode not in (last.mode, last.data["chosen_mode"]):
            return None
        # Words after a script that only reads, such as a review, are a task of their own.
        writes = any(each.get("write") for each in last.data["diagram"].get("agents", {}).values())
        return (
            last if last.stopped == "paused" or (last.stopped == "interrupted" and writes) else None
        )

    def _stopped(self) -> list[WorkflowState]:
        every = self._session.state.workflows.values()
        return [each for each in every if each.id not in self._running]

    def _forget(self, stopped: WorkflowState) -> None:
        Journal(self._session, stopped).end("interrupted", resumable=False)
