"""The agent tree. `start` is the one way in which any sub-agent, step or model check begins."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from oceancode.engine.agent.agent import Agent
from oceancode.engine.run.limits import SpawnLimits
from oceancode.engine.run.reports import Attachments, Report
from oceancode.engine.services.policy import Profile, Team
from oceancode.engine.tasks import cancel
from oceancode.errors import Stop, ToolError, describe, unknown
from oceancode.protocol.events import LEAD, ImageData, Sender
from oceancode.records import record
from oceancode.text import headline
from oceancode.workspace.place import Place

if TYPE_CHECKING:
    from oceancode.engine.engine import Engine

STEP_CAP_NOTE = "stopped at the step cap; resume to continue"
_ENDS_THE_RUN = ("budget-exceeded", "time-exceeded", "step-limit", "cannot-run", "interrupted")


@record
class Child:
    agent: Agent
    background: bool
    task: asyncio.Task[Report]
    stopped_by_user: bool = False


class Tree:
    def __init__(self, engine: Engine) -> None:
        self.limits = SpawnLimits(engine)
        self._engine = engine
        self._live: dict[str, Child] = {}

    def has_room_below(self, agent: Agent) -> bool:
        return self.limits.allows_below(agent)

    def find(self, agent_id: str) -> Agent | None:
        if agent_id == LEAD:
            return self._engine.lead
        return self._live[agent_id].agent if agent_id in self._live else None

    def instance_of(self, profile: Profile) -> str | None:
        """The id of the one agent of a profile that keeps its context, once it has been started."""
        records = self._engine.state.agents.values() if profile.resume else ()
        same = (r.id for r in records if (r.group, r.name) == (profile.group, profile.name))
        return next(same, None)

    def children(self, parent: Agent) -> list[Agent]:
        return [child.agent for child in self._live.values() if child.agent.parent is parent]

    def awaited(self, agent: Agent, *, watches: bool = True) -> list[str]:
        """The background work for which a turn waits, in words."""
        children = (
            c.agent for c in self._live.values() if c.background and c.agent.parent is agent
        )
        jobs = self._engine.jobs.awaited(agent, watches=watches)
        return [
            *(f'sub-agent "{child.record.title}"' for child in children),
            *(f'{job.kind} "{job.title}"' for job in jobs),
        ]

    async def wait_for_mail(self, agent: Agent, *, watches: bool = True) -> bool:
        """Wait while background work is live. False if it ended with nothing to say."""
        while not agent.has_mail and (work := self.awaited(agent, watches=watches)):
            self._step_aside(agent, work[0])
            await agent.woken()
        return agent.has_mail

    async def start(
        self,
        parent: Agent,
        profile: Profile,
        task: str,
        *,
        team: Team | None = None,
        place: Place | None = None,
        resume: str | None = None,
        background: bool = False,
        sole_writer: bool = False,
        title: str = "",
        sender: Sender = "parent",
        images: Sequence[ImageData] = (),
    ) -> Child:
        """Begin, or resume, an agent. Raises `ToolError` if a limit or the ceiling refuses it."""
        engine = self._engine
        if profile.write and not engine.runs.may_write:
            raise ToolError(f"Refused: {profile.name} may write, which needs the build agent.")
        await self.limits.admit(parent, is_new=resume is None, live=len(self._live))
        if resume in self._live:
            raise ToolError(f"Agent {resume} is still working.")
        agent_id = resume or f"a{len(engine.state.agents)}"
        engine.session.record(
            {
                "type": "agent_started",
                "agent": agent_id,
                "parent": parent.id,
                "name": profile.name,
                "title": title or (engine.state.agents[resume].title if resume else headline(task)),
                "background": background,
                "group": profile.group,
            }
        )
        team = parent.team if team is None else team
        agent = Agent(engine, agent_id, profile, team, place or parent.place, parent)
        agent.takes_turns = sole_writer
        agent.tell(sender, task, images)
        work = asyncio.create_task(self._work(agent, sole_writer and profile.write))
        child = self._live[agent_id] = Child(agent, background, work)
        work.add_done_callback(lambda _: self._land(child))
        return child

    async def report(self, child: Child) -> Report:
        """Wait for an agent in the foreground. If the waiter is cancelled, so is the agent."""
        assert child.agent.parent is not None
        self._step_aside(child.agent.parent, f'sub-agent "{child.agent.record.title}"')
        try:
            await asyncio.wait([child.task])
        finally:
            await cancel([child.task])
        return self._outcome(child)

    async def idle(self, agent_id: str | None) -> None:
        """Wait until this agent is not at work."""
        while agent_id in self._live:
            await asyncio.wait([self._live[agent_id].task])

    async def delegate(
        self, parent: Agent, task: str, name: str | None, background: bool, resume: str | None
    ) -> str:
        """The `agent` tool."""
        records = self._engine.state.agents
        own = (
            {each.id: each for each in records.values() if each.parent == parent.id}
            if resume
            else {}
        )
        if resume and resume not in own:
            raise ToolError(unknown("agent id", resume, list(own)[-20:]))
        profile = self._helper(parent, own[resume].name if resume else name)
        resume = resume or self.instance_of(profile)
        if resume in self._live:
            self._live[resume].agent.post("parent", task)
            return f"Agent {resume} is still working, and will get this at its next step."
        sole_writer = self._engine.runs.one_writer or parent.takes_turns
        child = await self.start(
            parent, profile, task, resume=resume, background=background, sole_writer=sole_writer
        )
        if background:
            return f"Agent {child.agent.id} is working in the background; its report will follow."
        report = await self.report(child)
        if report.state == "failed":
            raise ToolError(str(report))
        return str(report)

    def stop_for_user(self, agent_id: str) -> bool:
        if child := self._live.get(agent_id):
            child.stopped_by_user = True
            child.task.cancel()
        return child is not None

    async def stop_below(self, parent: Agent) -> None:
        await cancel(child.task for child in self._live.values() if child.agent.parent is parent)

    def _step_aside(self, agent: Agent, awaited: str) -> None:
        self._engine.slots.release(agent)
        self._engine.dock.agent(agent.id, f"waiting for {awaited}", "waiting")

    def _helper(self, parent: Agent, name: str | None) -> Profile:
        helpers = {each.name: each for each in parent.helpers}
        if name is None and helpers:
            return next(iter(helpers.values()))
        if name in helpers:
            return helpers[name]
        if name in parent.profile.asks and helpers:
            raise ToolError(f"Refused: {name} may write, which needs the build agent.")
        raise ToolError(unknown("agent type", name or "", helpers))

    async def _work(self, agent: Agent, sole_writer: bool) -> Report:
        try:
            async with self._engine.writers.holding(agent) if sole_writer else nullcontext():
                try:
                    return await self._turns(agent)
                finally:  # before the copy is given up, so that nothing goes on writing in it
                    for job in self._engine.jobs.live(agent):
                        job.kill()
                    await self.stop_below(agent)
        except Stop as stop:
            if stop.reason in _ENDS_THE_RUN:
                self._engine.runs.stop(stop)
                raise asyncio.CancelledError from None
            return Report(agent.id, "failed", agent.answer, f"failed: {stop}", stop=stop)
        except Exception as error:
            fault = Stop("failed", describe(error))
            return Report(agent.id, "failed", agent.answer, f"failed: {fault}", stop=fault)

    async def _turns(self, agent: Agent) -> Report:
        attachments = await Attachments.begin(agent)
        while (settled := await agent.turn()) and agent.conclusion is None:
            if not await self.wait_for_mail(agent):
                break
        text = "\n\n".join(filter(None, [agent.answer, await attachments.text()]))
        note = "finished" if settled else STEP_CAP_NOTE
        return Report(agent.id, "completed", text, note, agent.conclusion, capped=not settled)

    def _outcome(self, child: Child) -> Report:
        if not child.task.cancelled():
            return child.task.result()
        note = "was stopped by the user" if child.stopped_by_user else "was stopped with the run"
        return Report(child.agent.id, "stopped", child.agent.answer, note)

    def _land(self, child: Child) -> None:
        """The report is stored before the ending, so that no kill can come between and lose it."""
        agent, report = child.agent, self._outcome(child)
        assert agent.parent is not None
        del self._live[agent.id]
        self._engine.slots.leave(agent)
        if self._engine.closing and child.task.cancelled():
            return  # left as running in the log, so that the next opening finds it lost
        if child.background:
            agent.parent.post("report", str(report), quiet=report.state == "stopped")
        self._engine.session.record(
            {"type": "agent_ended", "agent": agent.id, "state": report.state}
        )
