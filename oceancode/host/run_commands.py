"""The commands that start and stop runs, and choose how the next one works."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from oceancode.diagram.catalog import ModeCatalog
from oceancode.engine.run.policy import RunRequest
from oceancode.engine.run.queue import RunQueue
from oceancode.engine.services.cards import Cards
from oceancode.engine.services.choices import Choices
from oceancode.engine.services.mail import Mail
from oceancode.engine.services.models import Models
from oceancode.engine.services.profiles import prompt_text
from oceancode.errors import CannotRun, Stop, unknown
from oceancode.host.vetting import Vetting
from oceancode.model.catalog import ModelCatalog
from oceancode.model.info import EFFORTS
from oceancode.protocol import commands
from oceancode.protocol.commands import MAX_PROMPT
from oceancode.protocol.events import LEAD, ImageData
from oceancode.session.context import stored_image
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.settings.schema import AccessLevel, MainAgent

if TYPE_CHECKING:
    from oceancode.workflow.workflows import Workflows


class RunCommands:
    def __init__(
        self,
        session: Session,
        project: Project,
        choices: Choices,
        catalog: ModelCatalog,
        models: Models,
        modes: ModeCatalog,
        mail: Mail,
        cards: Cards,
        runs: RunQueue,
        workflows: Callable[[], Workflows],
        vetting: Vetting,
    ) -> None:
        self._session, self._project, self._choices = session, project, choices
        self._catalog, self._models, self._modes = catalog, models, modes
        self._mail, self._runs, self._workflows = mail, runs, workflows
        self._cards, self._vetting = cards, vetting

    def prompt(self, command: commands.Prompt) -> None:
        text, mode = command["text"].strip(), command.get("mode")
        if not (text or command.get("images")):
            raise CannotRun("the prompt is empty; say what to do")
        if len(text) > MAX_PROMPT:
            raise CannotRun(
                f"the prompt is over {MAX_PROMPT:,} characters; put it in a file instead"
            )
        self._session.secrets.source.before_words(text)
        images = [self._image(path) for path in command.get("images", ())]
        if (run := self._runs.current) is None:
            self._runs.start(RunRequest(text, images, mode))
            return
        # A prompt steers the work under way, unless it needs a workflow or main agent of its own.
        chosen, in_workflow = mode or self._choices.mode, self._session.state.workflows
        flow, in_script = self._modes.get(chosen).flow, run.policy and run.policy.script
        is_for_script = in_workflow and self._workflows().runs_as_chosen()
        waits = not is_for_script and (flow == "script" or (flow == "auto" and in_script))
        if mode or waits or self._choices.agent != run.main.name:
            self._mail.send(LEAD, "user", text, images, mode=chosen)
        elif self._vetting and text:
            waiting = self._mail.send(LEAD, "user", text, images, mode=chosen)
            self._vetting.then(text, partial(self._steer, text, images), waiting)
        else:
            self._steer(text, images)

    def _steer(self, text: str, images: list[ImageData]) -> None:
        if self._session.state.workflows:
            for progress in self._workflows().steer(text, images):
                self._mail.send(LEAD, "engine", progress, quiet=True)
        self._mail.send(LEAD, "user", text, images)

    def abandon(self) -> None:
        self._runs.require_idle()
        self._workflows().abandon()

    def show_preflight(self) -> None:
        from oceancode.workflow.preflight_memory import PreflightMemory

        PreflightMemory(self._project.data_dir).show_again()

    def resume(self) -> None:
        self._runs.require_idle()
        state = self._session.state
        if whole := state.run.prompt:
            text, images, queued = whole["text"], whole["images"], whole["queued"]
            self._runs.start(RunRequest(text, images, whole["mode"], mail_id=queued, resumes=True))
            return
        if not (lead := state.agents[LEAD]).has_history:
            raise CannotRun("there is nothing to resume; give a prompt")
        request = RunRequest(mode=state.run.mode, badge=state.run.badge, resumes=True)
        # A script that was stopped before its workflow had begun starts again from its prompt.
        if request.mode and not any(each.mode for each in state.workflows.values()):
            for last in self._session.log.messages(lead.entries[-1:]):
                if last["sender"] == "user" and self._modes.get(request.mode).flow == "script":
                    request.text, request.images = last["text"], last.get("images", ())
        self._runs.start(request)

    def answer(self, card_id: str, choice: int | None, text: str) -> None:
        """Answer a card. If it has outlasted its run, the answer also says to go on."""
        state = self._session.state
        goes_on = card_id in state.cards and state.run.cut_short and (choice is not None or text)
        self._cards.answer(card_id, choice, text)
        if goes_on and self._runs.current is None and not state.is_empty:
            self.resume()

    def interrupt(self) -> None:
        if run := self._runs.current:
            run.control.stop(Stop("interrupted", "stopped by the user"))

    def choose(self, choices: dict[str, str | None]) -> None:
        known = {"agent": get_args(MainAgent), "effort": EFFORTS, "access": get_args(AccessLevel)}
        for key, value in choices.items():
            if key not in ("model", "mode", *known):
                raise CannotRun(unknown("choice", key, ("model", "mode", *known)))
            if value is not None and key == "model":
                self._catalog.endpoint(value)
            elif value is not None and key == "mode":
                self._modes.get(value)
            elif value is not None and value not in known[key]:
                raise CannotRun(unknown(key, value, known[key]))
        if choices:
            self._session.record({"type": "chosen", "choices": dict(choices)})

    def review_plan(self, command: commands.ReviewPlan) -> None:
        from oceancode.engine.services import plan_file

        decision, path = command["decision"], self._session.state.proposed_plan
        if path is None:
            raise CannotRun("no plan is waiting for review")
        if decision != "abandon":
            self._runs.require_idle()
        rows = plan_file.read_to_dos(Path(path)) if decision == "approve" else []
        self._session.record({"type": "plan_reviewed", "decision": decision})
        if decision == "approve":
            self.choose({"agent": "build"})
            self._session.record({"type": "plan", "rows": rows, "replace": True})
            self._runs.start(RunRequest(prompt_text("plan_approved").format(path=path)))
        elif decision == "revise":
            self.choose({"agent": "plan"})
            notes = command.get("notes") or "(none; ask what they want changed)"
            self._runs.start(RunRequest(prompt_text("plan_revise").format(path=path, notes=notes)))

    def _image(self, path: str) -> ImageData:
        from oceancode.model.images import fit_image, read_image

        try:
            data = read_image(self._project.cwd / Path(path).expanduser())
            return stored_image(fit_image(data, self._models.info_for(self._runs.lead_profile)))
        except (ValueError, RuntimeError) as error:
            raise CannotRun(f"cannot attach {path}: {error}") from None
