"""Wraps each agent's turn: it tells the date and the branch, and warns of images unseen."""

from __future__ import annotations

from oceancode.engine.agent.agent import Agent
from oceancode.engine.agent.steps import StepLoop
from oceancode.engine.services.models import Models
from oceancode.engine.services.surveyor import Surveyor
from oceancode.model.catalog import Model
from oceancode.session.session import Session


class BriefedSteps:
    def __init__(
        self, session: Session, models: Models, surveyor: Surveyor, steps: StepLoop
    ) -> None:
        self._session, self._models, self._surveyor, self._steps = session, models, surveyor, steps

    async def take_turn(self, agent: Agent) -> bool:
        """Take steps until the model settles. Return False if the step cap came first."""
        model = await self._models.ready(self._models.name_for(agent.profile))
        await self._surveyor.give(agent.state, agent.backend.place)
        self._warn_of_unseen_images(agent, model)
        try:
            return await self._steps.take_turn(agent)
        finally:  # The user may have sent one during the turn.
            self._warn_of_unseen_images(agent, model)

    def _warn_of_unseen_images(self, agent: Agent, model: Model) -> None:
        if agent.state.last_image_at > self._session.state.run.at and not model.info.image_edge:
            self._session.warn(
                f"{model.name} cannot see images, so it is only told that you sent one; "
                "choose a model that can, or describe the image"
            )
