"""The step loop, which is the same for the lead and for every other agent."""

from __future__ import annotations

from oceancode.engine.agent.agent import Agent
from oceancode.engine.agent.calls import ToolCalls
from oceancode.engine.agent.guards import DoomLoopGuard
from oceancode.engine.agent.requester import Requester
from oceancode.engine.agent.turn import Turn
from oceancode.engine.services.dock import Dock
from oceancode.engine.services.mail import Mail
from oceancode.session.session import Session
from oceancode.settings.project import Project

_MOST_CONTINUATIONS = 3
_GO_ON = "Your answer was cut off before its end. Go on from where it stopped, and keep it short."


class StepLoop:
    def __init__(
        self,
        session: Session,
        project: Project,
        mail: Mail,
        dock: Dock,
        requester: Requester,
        calls: ToolCalls,
    ) -> None:
        self._session, self._project, self._mail, self._dock = session, project, mail, dock
        self._requester, self._calls = requester, calls

    async def take_turn(self, agent: Agent) -> bool:
        """Take steps until the model settles. Return False if the step cap came first."""
        turn = await self._requester.begin_turn(agent, await self._calls.offered_to(agent))
        with self._session.following(agent.id, turn.follow):
            return await self._take_steps(agent, turn)

    async def _take_steps(self, agent: Agent, turn: Turn) -> bool:
        agent.conclusion, reminder = None, agent.profile.reminder
        guard, continuations = DoomLoopGuard(), 0
        for _ in range(self._project.settings.bounds.step_cap):
            await agent.spawner.hold_slot(agent)
            self._dock.agent(agent.id, "Thinking")
            self._mail.deliver_waiting(agent.id)
            response = await self._requester.respond(turn)
            if continuations:
                agent.answer += response.text
            elif response.text:
                agent.answer = response.text
            if response.calls:
                continuations = 0
                await self._calls.run(turn, response.calls, guard)
                if agent.conclusion is not None:
                    return True
            elif response.unfinished and continuations < _MOST_CONTINUATIONS:
                continuations += 1
                self._mail.deliver(agent.id, "engine", _GO_ON)
            elif reminder and not agent.spawner.awaited(agent):
                self._mail.deliver(agent.id, "engine", reminder)
                reminder = ""
            else:
                self._warn_of_a_poor_answer(agent, cut_off=response.unfinished)
                return True
        return False

    def _warn_of_a_poor_answer(self, agent: Agent, *, cut_off: bool) -> None:
        if cut_off or not agent.answer:
            fault = "was cut off by the output limit" if cut_off else "is empty"
            self._session.warn(f"the answer of {agent.label} {fault}")
