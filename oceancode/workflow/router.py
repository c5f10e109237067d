"""Routes each run: turns the mode in force into the policy that the engine is to enforce."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from oceancode.diagram.catalog import ModeCatalog
from oceancode.diagram.facts import has_writer, shown_only_warning
from oceancode.diagram.tree import Diagram
from oceancode.engine.run.limits import limits_in_force
from oceancode.engine.run.policy import Policy, RunRequest, is_go_on
from oceancode.engine.services import plan
from oceancode.engine.services.cards import Cards
from oceancode.engine.services.choices import Choices
from oceancode.engine.services.mail import Mail
from oceancode.engine.services.models import Models
from oceancode.engine.services.profiles import Profile
from oceancode.errors import CannotRun
from oceancode.protocol.events import LEAD
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.text import is_question
from oceancode.workflow.compiling import compile_policy, talk_policy
from oceancode.workflow.needs import Needs

if TYPE_CHECKING:
    from oceancode.workflow.picking import Pickers
    from oceancode.workflow.workflows import Workflows


class ModeRouter:
    """The engine's `Router`. Few runs need pickers or workflows, so it gets them on use."""

    def __init__(
        self,
        session: Session,
        project: Project,
        choices: Choices,
        models: Models,
        modes: ModeCatalog,
        needs: Needs,
        cards: Cards,
        mail: Mail,
        pickers: Callable[[], Pickers],
        workflows: Callable[[], Workflows],
    ) -> None:
        self._session, self._project, self._choices = session, project, choices
        self._models, self._modes, self._needs = models, modes, needs
        self._cards, self._mail, self._pickers, self._workflows = cards, mail, pickers, workflows

    async def policy_for(self, request: RunRequest, mode: str, main: Profile) -> Policy:
        """Settle a run's policy and log it. Raises `CannotRun` before any money is spent."""
        models = self._models
        models.warn_of_a_fallback()
        model = models.name_for(Profile("lead"))
        await models.learn_prices()
        is_new_task = (
            request.started_by_job
            or request.side_work
            or (request.images and is_go_on(request.text))
            or (request.text and request.mode)
        )
        may_ask = request.text and main.write and not (is_new_task or request.images)
        if may_ask and self._asks_of_a_stopped_script(request.text):
            policy: Policy | None = talk_policy(mode, main)
        else:
            policy = None if is_new_task else self._policy_to_resume(request.text, main)
        if policy is None:
            with self._choices.naming_the_setting(mode):
                diagram = self._modes.get(mode)
            if may_ask and diagram.flow == "script" and await self._is_talk(diagram, request.text):
                policy = talk_policy(mode, main)
            else:
                policy = await self._new_policy(diagram, request.text, main)
        if any(self._project.data_dir.glob("copies/*/")):
            await self._workflows().clear_dead_copies()
        lineup = policy.lineup
        for profile in (lineup.lead, *lineup.team.values()):
            models.require(models.name_for(profile))
        lineup.limits = limits_in_force(lineup.limits, self._project, self._session.warn)
        if request.badge and policy.mode == request.mode:
            policy.badge = request.badge
        self._session.record(
            {"type": "routed", "mode": policy.mode, "badge": policy.badge, "model": model}
        )
        return policy

    def _asks_of_a_stopped_script(self, prompt: str) -> bool:
        """Whether the prompt is such a question. If so, the lead is told how far the script is."""
        may_be = self._session.state.workflows and is_question(prompt) and not is_go_on(prompt)
        if progress := may_be and self._workflows().note_question(prompt):
            self._mail.send(LEAD, "engine", progress, quiet=True)
        return bool(progress)

    async def _is_talk(self, diagram: Diagram, prompt: str) -> bool:
        from oceancode.workflow.follow_ups import is_only_talk

        return await is_only_talk(self._session, self._cards, diagram, prompt)

    def _policy_to_resume(self, prompt: str, main: Profile) -> Policy | None:
        """Return a stopped script's policy, if `prompt` is empty, says to go on, or guides it."""
        if not (found := self._session.state.workflows and self._workflows().resumption(prompt)):
            return None
        diagram, badge, script = found
        return replace(compile_policy(diagram, main), badge=badge, script=script)

    async def _new_policy(self, diagram: Diagram, prompt: str, main: Profile) -> Policy:
        if diagram.flow == "auto":
            self._models.require(self._models.name_for(main))  # No picker may spend in vain.
            pick = await self._pickers().pick(prompt)
            policy = await self._new_policy(self._modes.get(pick.mode), prompt, main)
            return replace(policy, badge=f"{diagram.id} → {pick.mode} · {pick.label}")
        if unmet := self._needs.unmet(diagram, may_ask=True):
            raise CannotRun("\n".join(unmet))
        if warning := shown_only_warning(diagram):
            self._session.warn(warning)
        policy = compile_policy(diagram, main)
        if diagram.flow == "script":
            policy.script = self._workflows().script(diagram, prompt)
        left_over = self._session.state.workflows or any(self._project.data_dir.glob("copies/*/"))
        only_reads = diagram.flow == "script" and not has_writer(diagram)
        if prompt and main.write and not only_reads:
            plan.drop_writers_rows(self._session)
            if left_over:
                await self._workflows().discard_stopped()
        return policy
