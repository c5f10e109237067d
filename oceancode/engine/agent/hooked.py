"""Describes an agent to the plugins' hooks."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Literal

from oceancode.engine.agent.agent import Agent
from oceancode.engine.services.hook_types import HookedAgent
from oceancode.engine.services.mail import Mail
from oceancode.session.state import State


def hooked(agent: Agent, state: State, mail: Mail) -> HookedAgent:
    def tell(text: str, wakes: bool) -> None:
        hearer = agent
        while hearer.parent and hearer.state.state != "running":
            hearer = hearer.parent
        mail.send(hearer.id, "engine", text, quiet=not wakes)

    place = agent.backend.place
    return HookedAgent(
        agent.id,
        agent.profile.name,
        _kind_of(agent, state),
        agent.profile.write and agent.run.may_write,
        place.root,
        place.cwd,
        agent.answer,
        agent.spawner.awaited(agent),
        partial(_changing_files, agent),
        tell,
        place,
    )


def _kind_of(agent: Agent, state: State) -> Literal["lead", "step", "sub-agent"]:
    if agent.parent is None:
        return "lead"
    workflow = state.workflows.get(agent.state.group)
    return "step" if workflow and workflow.mode and agent.parent.parent is None else "sub-agent"


@asynccontextmanager
async def _changing_files(agent: Agent) -> AsyncIterator[None]:
    run, place, is_over = agent.run, agent.backend.place, False
    try:
        if not run.ended:
            await run.witness.before_write(place.root)
        if not (run.ended or place.original):
            await run.undo.recorder.before_command(lambda: is_over)
        yield
    finally:
        is_over = True
    await run.undo.settle()
