"""What comes before a workflow's first request, while the user is still there."""

from __future__ import annotations

import hashlib
import json
import re
from itertools import count

from oceancode.diagram import facts
from oceancode.engine.services.cards import Cards
from oceancode.engine.services.gate import EngineActor, Gate
from oceancode.engine.services.models import Models
from oceancode.engine.services.trials import Trials
from oceancode.errors import CannotRun, ToolError
from oceancode.proof.runners import without_last_filters
from oceancode.protocol.cards import Option
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.text import headline
from oceancode.workflow.context import WorkflowContext
from oceancode.workflow.journal import PREFLIGHT
from oceancode.workflow.needs import Needs
from oceancode.workflow.preflight_card import PreflightCard, Rows, body
from oceancode.workflow.preflight_memory import Agreed, PreflightMemory
from oceancode.workflow.scope import FinalStop
from oceancode.workflow.trial import Trial, try_tests
from oceancode.workspace.places import Places

TRIAL_SECONDS = 60
_NO_TESTS = "no test_command is set or was found, so no tests are run; name one with --test-command"
_START: Option = {"label": "Start", "kind": "allow_once"}
_OTHER_COMMAND: Option = {"label": "Use this test command", "takes_text": True}
_CANCEL: Option = {"label": "Do not start", "kind": "reject"}
_MODELS_SHOWN = 12


class Preflight:
    def __init__(
        self,
        session: Session,
        project: Project,
        models: Models,
        gate: Gate,
        cards: Cards,
        needs: Needs,
        trials: Trials,
        places: Places,
        checks: facts.Checks,
        context: WorkflowContext,
        *,
        shows_card: bool,
        is_command_given: bool,
    ) -> None:
        """`is_command_given` means by `--test-command`, which wins over all that is remembered."""
        self._is_command_given, self._places = is_command_given, places
        self._session, self._project, self._models, self._gate = session, project, models, gate
        self._cards, self._needs, self._trials, self._context = cards, needs, trials, context
        self._diagram, self._journal = context.diagram, context.journal
        # A card that outlasted a kill must still be answered, however the session was opened.
        self._shows_card = cards.interactive and (shows_card or cards.was_shown(PREFLIGHT))
        self._card = PreflightCard(project, models, gate, checks)
        self._memory = PreflightMemory(project.data_dir)
        self._testers = facts.users_of_test_command(self._diagram, checks)
        self._needs_tests = "test_command" in facts.needs(self._diagram, checks)
        self._declined: set[str] = set()
        asker = self._diagram.name if self._journal.mode else "a workflow"
        self._actor = EngineActor(asker, context.caller.backend, context.caller.run)

    async def make_ready(self) -> None:
        """Raises `Stop` if the workflow is not to start."""
        journal = self._journal
        has_begun = journal.get(PREFLIGHT) or journal.keyed("agent")
        own = without_last_filters(setting := self._project.settings.test_command)
        if typed := self._memory.recall(journal.mode).test_command:
            self._session.secrets.source.learn_from_command(typed)
        journal.recognise(own, typed)
        if self._testers and own and own != (setting or "").strip():
            self._session.warn(f"the tests run as `{own}`, since a pipe would hide their failure")
        if has_begun:
            self._follow_the_flag(own)
        elif journal.mode and facts.has_writer(self._diagram):
            await self._check_before_the_start()
        await self._get_permission(journal.test_command)
        if self._testers and not journal.test_command:
            self._session.warn(_NO_TESTS)
        for model in journal.race_models:
            self._models.require(model)
        if journal.mode:
            self._actor.run.witness.test_command = journal.test_command

    def _follow_the_flag(self, own: str | None) -> None:
        """A resume keeps its command, which no agent may change, unless the user names another."""
        journal = self._journal
        if not (self._testers and own) or own == journal.test_command:
            return
        if self._is_command_given:
            noted = {**(journal.get(PREFLIGHT) or {}), "test_command": own, "failed_at": None}
            journal.note(PREFLIGHT, f"The tests now run with `{headline(own)}`", **noted)
        elif self._session.secrets.redact(own) != journal.facts["test_command"]:
            self._session.warn(
                f"this work keeps the test command with which it began; to use `{headline(own)}`,"
                " resume it with --test-command"
            )

    async def _check_before_the_start(self) -> None:
        own = self._journal.test_command
        agreed = self._memory.recall(self._journal.mode) if self._shows_card else Agreed()
        if agreed.instead_of != own or self._is_command_given:
            agreed.instead_of, agreed.test_command = own, None
        if self._objection(agreed.models):
            agreed.models = []
        trial = await self._try(agreed.test_command or own)
        line = f"`{headline(agreed.test_command or own or '')}` {trial.outcome}" if trial else ""
        if self._shows_card and (agreed.digest != self._digest(agreed) or self._is_new(trial)):
            line, trial = "", await self._ask(agreed, trial)
        elif self._shows_card:
            line = " · ".join(filter(None, [line, "as you agreed before; /preflight asks again"]))
        if trial and trial.is_amiss:
            said = f": {trial.last_lines[-1]}" if trial.last_lines else ""
            command = headline(agreed.test_command or own or "", 200)
            self._session.warn(f"at the start, the test command `{command}` {trial.outcome}{said}")
        self._journal.note(
            PREFLIGHT,
            line,
            test_command=agreed.test_command,
            models=agreed.models,
            failed_at=trial.ended if trial and trial.failed else None,
        )

    def _is_new(self, trial: Trial | None) -> bool:
        """Whether the trial is worth a card. A suite that is merely slow was slow before, too."""
        return bool(trial and trial.is_amiss and trial.last_lines)

    async def _ask(self, agreed: Agreed, trial: Trial | None) -> Trial | None:
        """Show the card until the user starts, and keep in `agreed` what they change."""
        objection, rounds = "", count()
        while True:
            lacks_tests = self._needs_tests and not (agreed.test_command or agreed.instead_of)
            options = [_START] * (not lacks_tests) + [_OTHER_COMMAND] * bool(self._testers)
            options += [*self._races(), _CANCEL]
            objection = objection or f"{self._diagram.name} needs a test command." * lacks_tests
            is_own = agreed.test_command or self._project.settings.test_command
            words = body(
                self._rows(agreed),
                trial,
                was_found=bool(agreed.instead_of and not is_own),
                in_a_copy=facts.makes_copies(self._diagram),
            )
            self._context.display.say("waiting for your answer", "waiting")
            title, words = f"Start {self._diagram.name}?", f"{objection}\n\n{words}".lstrip()
            identity = [self._journal.id, next(rounds), self._digest(agreed)]
            answer = await self._cards.ask(
                PREFLIGHT, self._actor, title, options, identity=identity, replays=True, body=words
            )
            chosen = _CANCEL if answer["choice"] is None else options[answer["choice"]]
            if chosen is _CANCEL:
                raise FinalStop("interrupted", f"you did not start {self._diagram.name}")
            if chosen is _START:
                agreed.digest = self._digest(agreed)
                self._memory.keep(self._journal.mode, agreed)
                return trial
            if chosen is not _OTHER_COMMAND:
                models = re.findall(r"[^\s,]+", answer["text"])
                if not (objection := self._objection(models)):
                    agreed.models = models
            elif not (objection := "; ".join(self._needs.unmet(self._diagram, answer["text"]))):
                self._session.secrets.source.learn_from_command(answer["text"])
                agreed.test_command = without_last_filters(answer["text"])
                self._journal.recognise(agreed.test_command)
                trial = await self._try(agreed.test_command or agreed.instead_of)

    def _races(self) -> list[Option]:
        if not facts.race_in(self._diagram):
            return []
        known = ", ".join(f"`{each}`" for each in self._models.usable()[:_MODELS_SHOWN])
        detail = "Write `PROVIDER/ID` for each attempt, with commas between."
        detail += known and f" These are set up: {known}"
        return [{"label": "Race these models", "takes_text": True, "detail": detail}]

    def _objection(self, models: list[str]) -> str:
        """Say why these models cannot be raced, if they cannot."""
        race = facts.race_in(self._diagram)
        attempts = race.times if race else 0
        if len(models) > attempts:
            return f"That is {len(models)} models for {attempts} attempts."
        try:
            for model in models:
                self._models.require(model)
        except CannotRun as refusal:
            return refusal.detail
        return ""

    def _rows(self, agreed: Agreed) -> Rows:
        command = agreed.test_command or agreed.instead_of
        return self._card.rows(self._diagram, command, agreed.models)

    def _digest(self, agreed: Agreed) -> str:
        shown = json.dumps([self._rows(agreed), self._diagram.to_data()])
        return hashlib.sha256(shown.encode()).hexdigest()

    async def _try(self, command: str | None) -> Trial | None:
        await self._get_permission(command)
        if not (command and self._testers):
            return None
        self._actor.run.witness.test_command = command
        self._context.display.say(f"Trying: {headline(command)}")
        await self._session.secrets.source.prepare(command, self._project.root, self._project.root)
        whole_run = self._project.settings.bounds.max_seconds or float("inf")
        own = (step.options.get("timeout", TRIAL_SECONDS) for step in self._testers)
        seconds = min(TRIAL_SECONDS, max(1, whole_run / 10), *own)
        caller = self._context.caller
        places = self._places if facts.makes_copies(self._diagram) else None
        return await try_tests(self._gate, self._trials, caller, command, seconds, places)

    async def _get_permission(self, tests: str | None) -> None:
        """Ask about commands now, so as not to wait for an answer later."""
        diagram = self._diagram
        needed = self._needs.commands(diagram, tests)
        wished = [tests for agent in diagram.agents.values() if tests and "tests" in agent.attach]
        if tests and self._testers and (setup := self._project.settings.copies.setup):
            wished.append(setup)  # The original tests run in a copy.
        for command in dict.fromkeys([*needed, *wished]):
            if command in self._declined:
                continue
            try:
                await self._gate.permit_for_the_run(self._actor, command)
            except ToolError as error:
                self._declined.add(command)
                if command in needed:
                    shown = headline(command, 200)
                    raise CannotRun(f"{diagram.id} needs to run `{shown}`. {error}") from None
