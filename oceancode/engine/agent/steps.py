"""The step loop, which is the same for the lead and for every other agent."""

from __future__ import annotations

from oceancode.engine.agent.agent import Agent
from oceancode.engine.agent.calls import ToolCalls
from oceancode.engine.agent.guards import DoomLoopGuard
from oceancode.engine.agent.local_instructions import LocalInstructions
from oceancode.engine.agent.mentions import Mentions
from oceancode.engine.agent.offering import Offering
from oceancode.engine.agent.poor_answers import poor_answer
from oceancode.engine.agent.requester import Requester
from oceancode.engine.agent.turn import Turn
from oceancode.engine.services.dock import Dock
from oceancode.engine.services.mail import Mail
from oceancode.engine.services.profiles import prompt_text
from oceancode.errors import Stop
from oceancode.model.response import Response
from oceancode.session.session import Session
from oceancode.settings.project import Project

_MOST_CONTINUATIONS = 3
_ENDLESS = (
    "{} times in a row, the answer of {} was cut off by the output limit; "
    "go on, raise max_output, or try another model"
)


class StepLoop:
    def __init__(
        self,
        session: Session,
        project: Project,
        mail: Mail,
        dock: Dock,
        requester: Requester,
        offering: Offering,
        calls: ToolCalls,
        mentions: Mentions,
        instructions: LocalInstructions,
    ) -> None:
        self._session, self._project, self._mail, self._dock = session, project, mail, dock
        self._requester, self._calls, self._mentions = requester, calls, mentions
        self._offering, self._instructions = offering, instructions

    async def take_turn(self, agent: Agent) -> bool:
        """Take steps until the model settles. Return False if the step cap came first."""
        model = await self._requester.model_for(agent)
        revision = self._offering.revision_for(agent)
        turn = self._requester.begin_turn(
            agent, model, await self._offering.tools_for(agent, model)
        )
        turn.revision = revision
        with self._session.following(agent.id, turn.follow):
            settled = await self._take_steps(agent, turn)
        if settled:  # A circle is still a circle in the fresh turn that follows the step cap.
            agent.guard = DoomLoopGuard()
        return settled

    async def _take_steps(self, agent: Agent, turn: Turn) -> bool:
        agent.conclusion, reminder, continuations = None, agent.profile.reminder, 0
        step_cap = self._project.settings.bounds.step_cap
        for _ in range(min(step_cap, agent.profile.max_steps or step_cap)):
            await agent.spawner.hold_slot(agent)
            self._dock.agent(agent.id, "Thinking")
            await self._bring_up_to_date(turn)
            response = await self._requester.respond(turn)
            if continuations:
                agent.answer += response.text
            elif response.text:
                agent.answer = response.text
            if response.calls:
                continuations = 0
                await self._calls.run(turn, response.calls, agent.guard)
                if agent.conclusion is not None:
                    return True
            elif note := self._objection(turn, response, is_continuation=continuations > 0):
                continuations = 0
                self._mail.deliver(agent.id, "engine", note)
            elif response.unfinished and continuations < _MOST_CONTINUATIONS:
                continuations += 1
                self._mail.deliver(agent.id, "engine", prompt_text("cut_off"))
            elif reminder and not agent.spawner.awaited(agent):
                self._mail.deliver(agent.id, "engine", reminder)
                reminder = ""
            elif response.unfinished:
                raise Stop("no-progress", _ENDLESS.format(continuations + 1, turn.model.name))
            else:
                return True
        return False

    async def _bring_up_to_date(self, turn: Turn) -> None:
        """Give the agent what has come since its last step: tools, mail, instructions and files."""
        agent = turn.agent
        if turn.revision != (revision := self._offering.revision_for(agent)):
            turn.revision = revision
            self._requester.change_tools(turn, await self._offering.tools_for(agent, turn.model))
        self._mail.deliver_waiting(agent.id)
        self._instructions.give(turn)
        await self._mentions.attach(turn)
        if agent.visited:  # An attached file counts as read.
            self._instructions.give(turn)

    def _objection(self, turn: Turn, response: Response, *, is_continuation: bool) -> str:
        """Return what to tell a model whose response is no answer. Raise `Stop` if it persists."""
        agent = turn.agent
        # One that waits for its helpers, or has nothing to add, has a right to be silent.
        is_silent = not (response.text or response.unfinished)
        if is_silent and (is_continuation or agent.spawner.awaited(agent)):
            return ""
        has_called = bool(turn.context.call_ids)
        if (poor := poor_answer(response, turn.tools.values(), has_called=has_called)) is None:
            return ""
        agent.answer = response.text  # An earlier remark must not pass for the answer.
        turn.needs_room_to_think |= response.unfinished and not response.text
        agent.guard.observe_poor_answer(f"{turn.model.name} {poor.fault}")
        return poor.note
