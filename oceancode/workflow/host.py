"""A session's workflows: how a script mode or the `workflow` tool starts one, and what resumes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from oceancode.diagram.facts import needs
from oceancode.diagram.reading import diagram_from
from oceancode.diagram.tree import Diagram, Times, placed, walk
from oceancode.engine.agent.agent import Agent
from oceancode.engine.engine import Engine
from oceancode.engine.services.policy import Profile, is_go_on
from oceancode.errors import CannotRun, Stop, ToolError
from oceancode.model.messages import Json
from oceancode.protocol.events import LEAD
from oceancode.session.state import WorkflowRecord
from oceancode.workflow.conduct import Workflow
from oceancode.workflow.copying import clear_leftovers
from oceancode.workflow.gist import gist
from oceancode.workflow.journal import Journal, Outset
from oceancode.workflow.needs import unmet_needs
from oceancode.workflow.policy import team

Script = Callable[[], Awaitable[str]]

_HOW_TO_GO_ON = "Your next prompt is taken as guidance, and resumes it."
_CALL_AGAIN = "Call `workflow` again with the same arguments to go on from its last finished step."


class Host:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._session = engine, engine.session
        self._running: dict[str, Workflow] = {}

    def script(self, diagram: Diagram, prompt: str) -> Script:
        """Raises `CannotRun`. Call it before the prompt enters the lead's context."""
        self._require_models(diagram)
        before = gist(self._session)

        def begin() -> Awaitable[str]:
            if not prompt:
                raise CannotRun(f"{diagram.id} has no workflow to resume; give it a task in words")
            engine = self._engine
            told = self._session.log.messages(engine.lead.record.words[-1:])[0]
            outset = self._outset(diagram, engine.lead)
            outset["gist"] = before
            outset["prompt_at"] = told["at"] if told.get("images") else None
            journal = Journal.begin(self._session, prompt, diagram.id, outset)
            return self._as_script(diagram, journal)

        return begin

    def resumption(self, words: str) -> tuple[Diagram, str | None, Script] | None:
        """The stopped script that these words, or none, carry on, with its badge."""
        record = next((each for each in reversed(self._stopped()) if each.mode), None)
        if record is None:
            return None
        journal, engine = Journal(self._session, record), self._engine
        guidance = "" if is_go_on(words) else words
        same_mode = engine.choices.mode in (record.mode, journal.outset["chosen_mode"])
        if guidance and not (record.stopped == "paused" and same_mode):
            return None
        diagram = diagram_from(journal.outset["diagram"], record.mode, engine.registry.checks)
        if engine.choices.agent != "build" and "build" in needs(diagram, engine.registry.checks):
            return None  # a question on the side
        if unmet := unmet_needs(engine, diagram, journal.outset["test_command"]):
            raise CannotRun("\n".join(unmet))
        self._require_models(diagram)

        def resume() -> Awaitable[str]:
            journal.reopen()
            if guidance:
                journal.guide(guidance)
            return self._as_script(diagram, journal)

        return diagram, journal.outset["badge"], resume

    async def move_on(self) -> None:
        """There is a new task. Only the lead's own stopped workflow may still be wanted."""
        for record in self._stopped():
            if record.mode or record.data["caller"] != LEAD:
                self._forget(record)
        await clear_leftovers(self._engine)

    async def for_tool(self, caller: Agent, task: str, agents: Json, steps: list[Json]) -> str:
        engine = self._engine
        data = {"flow": "script", "agents": agents, "steps": steps}
        try:
            diagram = diagram_from(
                data, "The workflow is invalid", engine.registry.checks, id="workflow"
            )
            if unmet := unmet_needs(engine, diagram, engine.settings.test_command):
                raise CannotRun("This " + "; this ".join(unmet))
            self._require_models(diagram)
        except CannotRun as error:
            raise ToolError(f"{error.detail.rstrip('.')}. Nothing was run.") from None
        journal = self._journal_for(caller, task, diagram)
        try:
            return await self._conduct(caller, diagram, journal)
        except Stop as stop:
            if stop.reason == "interrupted":
                return f"The user stopped the workflow ({stop.detail}). Do not start it again."
            advice = _CALL_AGAIN if journal.id in engine.state.workflows else ""
            raise ToolError(
                f"The workflow ended ({stop.reason}): {stop}\n{advice}".strip()
            ) from None

    def stop_for_user(self, id: str) -> bool:
        if workflow := self._running.get(id):
            workflow.stop_for_user()
        return workflow is not None

    async def _as_script(self, diagram: Diagram, journal: Journal) -> str:
        try:
            return await self._conduct(self._engine.lead, diagram, journal)
        except Stop as stop:
            if stop.reason == "paused":
                raise Stop("paused", f"{stop.detail}\n\n{_HOW_TO_GO_ON}") from None
            raise

    async def _conduct(self, caller: Agent, diagram: Diagram, journal: Journal) -> str:
        workflow = self._running[journal.id] = Workflow(caller, diagram, journal)
        try:
            return await workflow.run()
        finally:
            del self._running[journal.id]

    def _journal_for(self, caller: Agent, task: str, diagram: Diagram) -> Journal:
        """The same call again resumes a workflow that was stopped; any other replaces it."""
        for record in self._stopped():
            if record.mode or record.data["caller"] != caller.id:
                continue
            if (record.task, record.data["diagram"]) == (task, diagram.to_data()):
                (journal := Journal(self._session, record)).reopen()
                return journal
            self._forget(record)
        return Journal.begin(self._session, task, "", self._outset(diagram, caller))

    def _outset(self, diagram: Diagram, caller: Agent) -> Outset:
        engine = self._engine
        return {
            "diagram": diagram.to_data(),
            "caller": caller.id,
            "test_command": engine.settings.test_command,
            "gist": "",
            "prompt_at": None,
            "badge": engine.state.run.badge,
            "chosen_mode": engine.choices.mode,
        }

    def _require_models(self, diagram: Diagram) -> None:
        steps = (each.step for each in walk(placed(diagram.steps)))
        models = [model for step in steps if isinstance(step, Times) for model in step.models]
        branches = [Profile("a branch", "code", model=model) for model in models]
        for profile in (*team(diagram).values(), *branches):
            self._engine.require_model(self._engine.choices.model_for(profile))

    def _stopped(self) -> list[WorkflowRecord]:
        every = self._engine.state.workflows.values()
        return [each for each in every if each.id not in self._running]

    def _forget(self, record: WorkflowRecord) -> None:
        Journal(self._session, record).end("interrupted", resumable=False)
