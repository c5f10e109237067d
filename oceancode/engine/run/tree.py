"""The agents of one run. `start` is the one way in which any sub-agent, step or judge begins."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import field
from typing import Any

from oceancode.engine.agent.agent import Agent, Delegation, Memory
from oceancode.engine.agent.run_hooks import RunHooks
from oceancode.engine.run.briefing import BriefedSteps
from oceancode.engine.run.limits import Admissions, Limits
from oceancode.engine.run.reports import Attachments, Report
from oceancode.engine.services.agent_types import AgentTypes
from oceancode.engine.services.cards import Cards
from oceancode.engine.services.control import RunControl
from oceancode.engine.services.dock import Dock
from oceancode.engine.services.job_guard import JobGuard
from oceancode.engine.services.jobs import Jobs
from oceancode.engine.services.mail import Mail
from oceancode.engine.services.profiles import Profile, Team
from oceancode.engine.services.slots import Slots
from oceancode.engine.tasks import cancel
from oceancode.errors import Stop, ToolError, describe_fault, unknown
from oceancode.model.messages import Json
from oceancode.protocol.events import LEAD, ImageData, Sender
from oceancode.records import record
from oceancode.session.session import Session
from oceancode.text import headline
from oceancode.workspace.backend import Backend

STEP_CAP_NOTE = "stopped at the step cap; resume to continue"
_STUCK = (
    "Agent {} waits for the user, who is away; its report will follow. "
    "Go on with what does not depend on it."
)
_ENDS_THE_RUN = ("budget-exceeded", "time-exceeded", "step-limit", "cannot-run", "interrupted")

WorkflowTool = Callable[["AgentTree", Agent, str, Json, list[Json]], Awaitable[str]]
"""Runs a diagram for the `workflow` tool, given its caller, task, agents and steps."""


@record
class Lineup:
    """The agents that a run may have, and how many."""

    lead: Profile
    team: Team
    limits: Limits
    one_writer: bool
    """The lead's writing sub-agents take turns at the copy. A workflow's agents always do."""


@record
class Child:
    agent: Agent
    background: bool
    task: asyncio.Task[Report]
    stopped_by_user: bool = False
    stuck: asyncio.Future[None] = field(default_factory=asyncio.Future)
    """This is done once the agent has had nothing left but to wait for the user."""


class AgentTree:
    """The lead and the live sub-agents of one run. It is the `Spawner` that they see."""

    def __init__(
        self,
        session: Session,
        mail: Mail,
        dock: Dock,
        cards: Cards,
        jobs: Jobs,
        job_guard: JobGuard,
        steps: BriefedSteps,
        hooks: RunHooks,
        types: AgentTypes,
        attachments: Attachments,
        workflow_tool: WorkflowTool,
        memories: dict[str, Memory],
        home: Backend,
        run: RunControl,
        lineup: Lineup,
    ) -> None:
        self._session, self._mail, self._dock, self._jobs = session, mail, dock, jobs
        self._steps, self._attachments, self._workflow_tool = steps, attachments, workflow_tool
        self._memories, self._run, self._one_writer = memories, run, lineup.one_writer
        self._cards, self._job_guard, self._hooks = cards, job_guard, hooks
        self.agent_types = types.for_a_run(may_write=run.may_write)
        self._slots = Slots(dock, lineup.limits.at_once)
        self._live: dict[str, Child] = {}
        self.admissions = Admissions(lineup.limits, cards)
        state = session.state.agents[LEAD]
        self.lead = Agent(state, memories[LEAD], lineup.lead, lineup.team, home, run, self)

    # What an agent sees, as its `Spawner`

    def has_room_below(self, agent: Agent) -> bool:
        return self.admissions.allows_below(agent)

    def awaited(self, agent: Agent, *, watches: bool = True) -> list[str]:
        children = (child.agent for child in self._children(agent) if child.background)
        jobs = self._jobs.awaited(agent.id, watches=watches)
        return [
            *(f'sub-agent "{child.state.title}"' for child in children),
            *(f'{job.kind} "{job.title}"' for job in jobs),
            *(f'your answer to "{headline(c["title"])}"' for c in self._cards.parked_for(agent.id)),
        ]

    def awaits_only_the_user(self, agent: Agent) -> bool:
        below = [child for child in self._children(agent) if child.background]
        is_busy = self._jobs.awaited(agent.id, watches=False) or not all(
            self._mail.is_asleep(each.agent.id) and self.awaits_only_the_user(each.agent)
            for each in below
        )
        return bool(below or self._cards.parked_for(agent.id)) and not is_busy

    async def hold_slot(self, agent: Agent) -> None:
        await self._slots.hold(agent.id)

    async def delegate(self, parent: Agent, wanted: Delegation) -> str:
        name = self._name_of_child(parent, wanted.resume) if wanted.resume else wanted.type
        profile = _helper(parent, name)
        resume = wanted.resume or self.instance_of(profile)
        if resume and resume in self._live:
            self._mail.send(resume, "parent", wanted.task)
            return f"Agent {resume} is still working, and will get this at its next step."
        background = wanted.background or profile.background
        child = await self.start(
            parent,
            profile,
            wanted.task,
            resume=resume,
            background=background,
            one_writer=self._one_writer or parent.one_writer,
            title=self._title_of_task(profile, resume, wanted.task) if profile.resume else "",
            call=wanted.call,
        )
        if background:
            return f"Agent {child.agent.id} is working in the background; its report will follow."
        await self._wait_for(child, child.stuck)
        if child.background:
            return _STUCK.format(child.agent.id)
        if (report := _outcome(child)).state == "failed":
            raise ToolError(str(report))
        return str(report)

    async def run_workflow(self, caller: Agent, task: str, agents: Json, steps: list[Json]) -> str:
        self._require_a_live_run()
        return await self._workflow_tool(self, caller, task, agents, steps)

    # Starting agents, and waiting for them

    def instance_of(self, profile: Profile) -> str | None:
        """Find the one agent of a profile that keeps its context, if it has been started."""
        known = self._session.state.agents.values() if profile.resume else ()
        same = (
            each.id for each in known if (each.group, each.name) == (profile.group, profile.name)
        )
        return next(same, None)

    async def start(
        self,
        parent: Agent,
        profile: Profile,
        task: str,
        *,
        team: Team | None = None,
        backend: Backend | None = None,
        resume: str | None = None,
        background: bool = False,
        one_writer: bool = False,
        title: str = "",
        sender: Sender = "parent",
        images: Sequence[ImageData] = (),
        call: str | None = None,
    ) -> Child:
        """Begin or resume an agent. Raises `ToolError` if a limit or the ceiling refuses it."""
        self._require_a_live_run()
        if profile.write and not self._run.may_write:
            raise ToolError(f"Refused: {profile.name} may write, which needs the build agent.")
        await self.admissions.admit(parent, is_new=resume is None, live=len(self._live), call=call)
        if resume in self._live:
            raise ToolError(f"Agent {resume} is still working.")
        known = self._session.state.agents
        agent_id = resume or f"a{len(known)}"
        self._session.record(
            {
                "type": "agent_started",
                "agent": agent_id,
                "parent": parent.id,
                "name": profile.name,
                "title": title or (known[resume].title if resume else headline(task)),
                "background": background,
                "group": profile.group,
            }
        )
        agent = Agent(
            known[agent_id],
            self._memories[agent_id],
            profile,
            parent.team if team is None else team,
            backend or parent.backend,
            self._run,
            self,
            parent,
            one_writer=one_writer,
        )
        self._mail.deliver(agent_id, sender, task, images)
        work = asyncio.create_task(self._work(agent))
        child = self._live[agent_id] = Child(agent, background, work)
        work.add_done_callback(lambda _: self._on_ended(child))
        return child

    async def report(self, child: Child) -> Report:
        """Wait for an agent in the foreground. If the waiter is cancelled, so is the agent."""
        await self._wait_for(child)
        return _outcome(child)

    async def idle(self, agent_id: str | None) -> None:
        """Wait until this agent is not at work."""
        while agent_id in self._live:
            await asyncio.wait([self._live[agent_id].task])

    async def wait_for_mail(self, agent: Agent, *, watches: bool = True) -> bool:
        """Wait while background work is live. Return False if it ended with nothing to say."""
        async with self._job_guard.watching(agent.id):
            while not self._mail.has_news(agent.id):
                if not (work := self.awaited(agent, watches=watches)):
                    break
                self._step_aside(agent, work[0])
                child = self._live.get(agent.id)
                if child and not child.stuck.done() and self.awaits_only_the_user(agent):
                    child.stuck.set_result(None)
                await self._mail.sleep(agent.id)
        return self._mail.has_news(agent.id)

    async def stop_below(self, parent: Agent) -> None:
        await cancel(child.task for child in self._children(parent))

    # What the user can do to a sub-agent

    async def resume_for_user(self, agent_id: str, text: str) -> None:
        """Resume a finished agent below the lead, in the background, with the user's words."""
        lead, name = self.lead, self._session.state.agents[agent_id].name
        # A workflow's agent, whose copy may be gone, can still answer questions.
        own = (each for each in lead.helpers if each.name == name)
        await self.start(
            lead,
            next(own, Profile(name, "research")),
            text,
            resume=agent_id,
            background=True,
            one_writer=self._one_writer,
            sender="user",
        )

    def stop_for_user(self, agent_id: str) -> bool:
        """Stop a sub-agent, and return False if none with this id is at work."""
        if child := self._live.get(agent_id):
            child.stopped_by_user = True
            child.task.cancel()
        return child is not None

    # An agent's life

    async def _work(self, agent: Agent) -> Report:
        holding = self._run.writers.holding(agent, agent.backend.place.root)
        try:
            async with holding if agent.one_writer and agent.profile.write else nullcontext():
                try:
                    return await self._take_turns(agent)
                finally:  # This comes before the copy is given up, so that nothing writes on in it.
                    for job in self._jobs.live(agent.id):
                        job.kill()
                    await self.stop_below(agent)
        except Stop as stop:
            if stop.reason in _ENDS_THE_RUN:
                self._run.stop(stop)
                raise asyncio.CancelledError from None
            return Report(agent.id, "failed", agent.answer, f"failed: {stop}", stop=stop)
        except Exception as error:
            fault = Stop("failed", describe_fault(error))
            return Report(agent.id, "failed", agent.answer, f"failed: {fault}", stop=fault)

    async def _take_turns(self, agent: Agent) -> Report:
        baseline = await self._attachments.baseline(agent)
        await self._hooks.agent_starts(agent)
        sent_back = 0
        while (settled := await self._steps.take_turn(agent)) and agent.conclusion is None:
            if not await self.wait_for_mail(agent):
                if not await self._hooks.sends_back(agent, sent_back):
                    break
                sent_back += 1
        else:  # A verdict is final, and so is the step cap, but the hooks still hear of the end.
            await self._hooks.objection(agent, sent_back)
        attached = await self._attachments.text(agent, baseline)
        text = "\n\n".join(filter(None, [agent.answer, attached]))
        note = "finished" if settled else STEP_CAP_NOTE
        return Report(agent.id, "completed", text, note, agent.conclusion, capped=not settled)

    def _on_ended(self, child: Child) -> None:
        agent, report = child.agent, _outcome(child)
        assert agent.parent is not None
        del self._live[agent.id]
        self._slots.leave(agent.id)
        if self._run.quitting and child.task.cancelled():
            return  # The log leaves the agent running, so that the next opening finds it lost.
        # The report is stored before the ending, so that no kill can come between and lose it.
        if child.background:
            quiet = report.state == "stopped"
            self._mail.send(agent.parent.id, "report", str(report), quiet=quiet, keep="report")
        self._session.record({"type": "agent_ended", "agent": agent.id, "state": report.state})
        self._thin_out_memories()

    def _thin_out_memories(self) -> None:
        """Of an agent that ended long ago, only what tools were promised is kept."""
        for agent_id in list(filter(self._session.state.agents.is_packed, self._memories)):
            if for_tools := self._memories.pop(agent_id).for_tools:
                self._memories[agent_id] = Memory(for_tools)

    async def _wait_for(self, child: Child, *give_up: asyncio.Future[Any]) -> None:
        """If a future in `give_up` is done first, the agent goes on in the background."""
        assert child.agent.parent is not None
        self._step_aside(child.agent.parent, f'sub-agent "{child.agent.state.title}"')
        try:
            await asyncio.wait([child.task, *give_up], return_when=asyncio.FIRST_COMPLETED)
            child.background = not child.task.done()
        finally:
            await cancel([] if child.background else [child.task])

    def _children(self, parent: Agent) -> list[Child]:
        return [child for child in self._live.values() if child.agent.parent is parent]

    def _title_of_task(self, profile: Profile, agent_id: str | None, task: str) -> str:
        """An agent that is handed one task after another is known by its latest."""
        last = self._session.state.agents[agent_id].title if agent_id else ""
        counted = re.match(rf"{re.escape(profile.name)} \(task (\d+)\)", last)
        number = 1 + (int(counted[1]) if counted else bool(agent_id))
        return f"{profile.name} (task {number}): {headline(task, 60)}"

    def _name_of_child(self, parent: Agent, agent_id: str) -> str:
        known = self._session.state.agents.values()
        names = {each.id: each.name for each in known if each.parent == parent.id}
        if agent_id not in names:
            raise ToolError(unknown("agent id", agent_id, list(names)[-20:]))
        return names[agent_id]

    def _step_aside(self, agent: Agent, awaited: str) -> None:
        self._slots.release(agent.id)
        self._dock.agent(agent.id, f"waiting for {awaited}", "waiting")

    def _require_a_live_run(self) -> None:
        if self._run.ended:  # A job can outlive its run, but no bound would hold an agent then.
            raise ToolError("Refused: the run that started this work has ended.")


def _helper(parent: Agent, name: str | None) -> Profile:
    helpers = {each.name: each for each in parent.helpers}
    if name is None and helpers:
        return next(iter(helpers.values()))
    if name in helpers:
        return helpers[name]
    if name in parent.profile.asks and helpers:
        raise ToolError(f"Refused: {name} may write, which needs the build agent.")
    raise ToolError(unknown("agent type", name or "", helpers))


def _outcome(child: Child) -> Report:
    if not child.task.cancelled():
        return child.task.result()
    note = "was stopped by the user" if child.stopped_by_user else "was stopped with the run"
    return Report(child.agent.id, "stopped", child.agent.answer, note)
