"""Puts a workflow's agents to work, and tells each only what it has not yet heard."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from oceancode.diagram.tree import Diagram
from oceancode.engine.agent.agent import Agent
from oceancode.engine.run.tree import STEP_CAP_NOTE, AgentTree, Child
from oceancode.engine.services import plan
from oceancode.engine.services.mail import Mail
from oceancode.engine.services.models import Models
from oceancode.engine.services.profiles import Profile
from oceancode.errors import ToolError
from oceancode.model.messages import Json
from oceancode.protocol.events import LEAD, ImageData
from oceancode.session.session import Session
from oceancode.session.state import OPEN
from oceancode.text import headline
from oceancode.workflow.compiling import team
from oceancode.workflow.display import Display
from oceancode.workflow.in_force import runs_on
from oceancode.workflow.journal import Journal
from oceancode.workflow.scope import Handoff, Scope, StepFailed

_INTERRUPTED = "You were interrupted. Go on from where you were, and end with your whole report."


class Work(NamedTuple):
    agent: str
    answer: str
    attached: str
    conclusion: Json | None


class StepAgents:
    def __init__(
        self,
        session: Session,
        models: Models,
        mail: Mail,
        tree: AgentTree,
        caller: Agent,
        diagram: Diagram,
        journal: Journal,
        display: Display,
    ) -> None:
        self._session, self._models, self._tree, self._caller = session, models, tree, caller
        self._mail, self._journal, self._display = mail, journal, display
        self.runs_on = partial(runs_on, models, diagram)
        """This names the model and the effort of one of the diagram's agents."""
        self._team = {name: replace(each, group=journal.id) for name, each in team(diagram).items()}

    async def work(
        self,
        name: str,
        title: str,
        key: str,
        scope: Scope,
        handed: Sequence[Handoff],
        instructions: str,
        abilities: Sequence[str] = (),
        reminder: str = "",
    ) -> Work:
        """Have an agent do a step, unless the journal has its work. May raise `StepFailed`."""
        if done := self._journal.get(key):
            return Work(*done["work"])
        own = self._team[name]
        keeps_a_plan = ["todo"] if own.write and self._journal.mode else []
        profile = replace(
            own,
            model=scope.model or own.model,
            abilities=own.abilities.union(abilities, keeps_a_plan),
            reminder=reminder,
        )
        told = len(self._journal.guidance)
        child = await self._start(profile, title, key, scope, handed, instructions)
        report = await self._tree.report(child)
        self._caller.run.check()
        if report.state == "stopped":
            raise StepFailed("interrupted", f"{name} {report.note}")
        if report.stop:
            raise StepFailed(report.stop.reason, f"{name}: {report.stop}")
        answer = child.agent.answer
        attached = report.text.removeprefix(answer).strip()
        if any(row["status"] in OPEN for row in self._session.state.rows_of(report.agent)):
            left = plan.listing(self._session.state, report.agent, 4000)
            attached = f"{attached}\n\n[It stopped with rows of its plan open]\n{left}".strip()
        if report.capped:
            answer = f"{answer}\n\n[{name} {STEP_CAP_NOTE}]".strip()
        warning = f"{name} reached the step cap, so its work may be unfinished"
        self._journal.warn(f"step cap/{name}", [warning] * report.capped, scope.branch)
        work = Work(report.agent, answer, attached, report.conclusion)
        said = [f"{name} {scope.branch}".strip(), answer, own.write]
        unheard = self._new_to(work.agent, self._guidance()[told:])
        heard = len(self._journal.guidance) - len(unheard)
        self._journal.note(key, work=list(work), heard=heard, **{} if abilities else {"said": said})
        return work

    def steer(self, text: str, images: Sequence[ImageData]) -> None:
        """Pass the user's words to the agents at work. The others get them when they start."""
        self._journal.guide(text)
        for each in list(self._session.state.agents.values()):
            if each.group == self._journal.id and each.state == "running":
                self._mail.send(each.id, "parent", self._guidance()[-1], images)

    def outdated(self, key: str) -> list[str]:
        """List the keys of the work, within this step, that was done before the latest guidance."""
        given = len(self._journal.guidance)
        return [each for each, heard in self._journal.keyed("heard", f"{key}/") if heard < given]

    def reopen_if_outdated(self, key: str) -> None:
        for each in self.outdated(key):
            self._journal.note(each)

    def cost(self, under: str) -> float | None:
        """Add up the cost of the agents that worked under this key, and of all below them."""
        if self._session.state.run.totals.unpriced:
            return None
        known = self._session.state.agents
        ids = set(self._journal.collect("agent", under))
        for each in known.values():  # A parent is always listed before its children.
            if each.parent in ids:
                ids.add(each.id)
        return sum(known[id].cost for id in ids)

    async def _start(
        self,
        profile: Profile,
        title: str,
        key: str,
        scope: Scope,
        handed: Sequence[Handoff],
        instructions: str,
    ) -> Child:
        journal, name = self._journal, profile.name
        interrupted = journal.get(f"{key}/started")
        resume = interrupted["agent"] if interrupted else self._tree.instance_of(profile)
        await self._tree.idle(resume)  # The user may have written to the agent between its steps.
        if resume:
            self._mail.deliver_waiting(resume)
        words = self._unheard(resume, handed)
        if interrupted:
            words += [*self._new_to(resume, [instructions]), _INTERRUPTED]
        else:
            again = resume and f"The task is still: {headline(journal.task, 300)}"
            words = [again or "", *words, instructions]
        self._display.say(name)
        try:
            child = await self._tree.start(
                self._caller,
                profile,
                "\n\n".join(filter(None, words)),
                images=self._unseen_images(resume),
                team=self._team,
                backend=scope.backend,
                resume=resume,
                one_writer=True,
                title=title,
            )
        except ToolError as error:
            raise StepFailed("failed", f"{name} could not start. {error}") from None
        model = self._models.name_for(profile)
        at_home = scope.backend.place == self._caller.backend.place
        writes = at_home and bool(profile.write or profile.asks)
        journal.note(f"{key}/started", agent=child.agent.id, model=model, writes_at_home=writes)
        for late in self._new_to(child.agent.id, self._guidance()):  # It may have had to wait.
            self._mail.send(child.agent.id, "parent", late)
        return child

    def _unheard(self, agent: str | None, handed: Sequence[Handoff]) -> list[str]:
        journal = self._journal
        before = journal.facts["gist"]
        background = [
            journal.task,
            before and f"## The conversation before this task\n{before}",
            *(f"## Said while this work was stopped\n{each}" for each in journal.collect("aside")),
            *self._guidance(),
        ]
        results = (str(each) for each in handed if each.author != agent)
        return self._new_to(agent, list(dict.fromkeys([*background, *results])))

    def _guidance(self) -> list[str]:
        """The numbers keep a second "yes" from passing for one that was already heard."""
        said = enumerate(self._journal.guidance, 1)
        return [f"## Guidance from the user, {number}\n{words}" for number, words in said]

    def _new_to(self, agent: str | None, texts: Sequence[str]) -> list[str]:
        heard = self._session.log.messages(self._session.state.agents[agent].words) if agent else []
        return [text for text in texts if not any(text in each["text"] for each in heard)]

    def _unseen_images(self, agent: str | None) -> list[ImageData]:
        """List the images of the task, and those sent since, that the agent has yet to see."""
        fixed, agents, log = self._journal.facts, self._session.state.agents, self._session.log
        since = fixed.get("began_at", log.end)
        offsets = [at for at in agents[LEAD].words if at >= since or at == fixed["prompt_at"]]
        images = [each for message in log.messages(offsets) for each in message.get("images", ())]
        heard = log.messages(agents[agent].words) if agent and images else []
        return [each for each in images if not any(each in m.get("images", ()) for m in heard)]
