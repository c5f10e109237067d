"""Puts a workflow's agents to work, and tells each only what it has not yet heard."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from oceancode.diagram.tree import Diagram
from oceancode.engine.agent.agent import Agent
from oceancode.engine.run.tree import STEP_CAP_NOTE, Child
from oceancode.engine.services.policy import Profile
from oceancode.errors import ToolError
from oceancode.model.messages import Json
from oceancode.protocol.events import ImageData
from oceancode.text import headline
from oceancode.workflow.display import Display
from oceancode.workflow.journal import Journal
from oceancode.workflow.policy import team
from oceancode.workflow.scope import Broken, Handoff, Scope

_INTERRUPTED = "You were interrupted. Go on from where you were, and end with your whole report."


class Work(NamedTuple):
    agent: str
    answer: str
    attached: str
    conclusion: Json | None


class Crew:
    def __init__(self, caller: Agent, diagram: Diagram, journal: Journal, display: Display) -> None:
        self._caller, self._engine = caller, caller.engine
        self._journal, self._display = journal, display
        self._team = {name: replace(each, group=journal.id) for name, each in team(diagram).items()}

    async def work(
        self,
        name: str,
        key: str,
        scope: Scope,
        handed: Sequence[Handoff],
        instructions: str,
        abilities: Sequence[str] = (),
        reminder: str = "",
    ) -> Work:
        """Raises `Broken` if the agent does not finish. Work that is in the log is not redone."""
        if done := self._journal.get(key):
            return Work(*done["work"])
        own = self._team[name]
        profile = replace(
            own,
            model=scope.model or own.model,
            abilities=own.abilities.union(abilities),
            reminder=reminder,
        )
        child = await self._start(profile, key, scope, handed, instructions)
        report = await self._engine.tree.report(child)
        self._engine.runs.check()
        if report.state == "stopped":
            raise Broken("interrupted", f"{name} {report.note}")
        if report.stop:
            raise Broken(report.stop.reason, f"{name}: {report.stop}")
        answer = child.agent.answer
        attached = report.text.removeprefix(answer).strip()
        if report.capped:
            answer = f"{answer}\n\n[{name} {STEP_CAP_NOTE}]".strip()
        warning = f"{name} reached the step cap, so its work may be unfinished"
        self._journal.warn(f"step cap/{scope.branch}/{name}", [warning] if report.capped else [])
        work = Work(report.agent, answer, attached, report.conclusion)
        self._journal.note(key, work=list(work))
        return work

    def cost(self, under: str) -> float | None:
        """Of the agents that worked under this key, and of those that they started."""
        if self._engine.state.run.totals.unpriced:
            return None
        records = self._engine.state.agents
        ids = set(self._journal.collect("agent", under))
        for record in records.values():  # a parent is always listed before its children
            if record.parent in ids:
                ids.add(record.id)
        return sum(records[id].cost for id in ids)

    async def _start(
        self, profile: Profile, key: str, scope: Scope, handed: Sequence[Handoff], instructions: str
    ) -> Child:
        journal, engine, name = self._journal, self._engine, profile.name
        interrupted = journal.get(f"{key}/started")
        resume = interrupted["agent"] if interrupted else engine.tree.instance_of(profile)
        await engine.tree.idle(resume)  # the user may have written to it between its steps
        words = self._unheard(resume, handed)
        if interrupted:
            words += [*self._new_to(resume, [instructions]), _INTERRUPTED]
        else:
            again = resume and f"The task is still: {headline(journal.task, 300)}"
            words = [again or "", *words, instructions]
        who = f"{name} {scope.branch}".strip()
        self._display.say(who)
        try:
            child = await engine.tree.start(
                self._caller,
                profile,
                "\n\n".join(filter(None, words)),
                images=() if resume else self._images(),
                team=self._team,
                place=scope.place,
                resume=resume,
                sole_writer=True,
                title=headline(f"{who}: {journal.task}"),
            )
        except ToolError as error:
            raise Broken("failed", f"{name} could not start. {error}") from None
        model = engine.choices.model_for(profile)
        journal.note(f"{key}/started", agent=child.agent.id, model=model)
        return child

    def _unheard(self, agent: str | None, handed: Sequence[Handoff]) -> list[str]:
        journal = self._journal
        gist = journal.outset["gist"]
        background = [
            journal.task,
            gist and f"## The conversation before this task\n{gist}",
            *(f"## Guidance from the user\n{each}" for each in journal.collect("guidance")),
        ]
        results = (str(each) for each in handed if each.author != agent)
        return self._new_to(agent, list(dict.fromkeys([*background, *results])))

    def _new_to(self, agent: str | None, texts: Sequence[str]) -> list[str]:
        engine = self._engine
        heard = engine.session.log.messages(engine.state.agents[agent].words) if agent else []
        return [text for text in texts if not any(text in each["text"] for each in heard)]

    def _images(self) -> Sequence[ImageData]:
        at = self._journal.outset["prompt_at"]
        return () if at is None else self._engine.session.log.messages([at])[0]["images"]
