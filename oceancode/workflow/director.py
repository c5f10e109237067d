"""Turns the mode in force into what a run does."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from oceancode.diagram.catalog import Catalog
from oceancode.diagram.tree import Diagram
from oceancode.engine.agent.agent import Agent
from oceancode.engine.engine import Engine
from oceancode.engine.services.policy import Policy, Profile
from oceancode.errors import CannotRun
from oceancode.model.messages import Json
from oceancode.workflow.needs import unmet_needs
from oceancode.workflow.picking import route_by_pick
from oceancode.workflow.policy import badge, compile_policy

if TYPE_CHECKING:
    from oceancode.workflow.host import Host


class ModeDirector:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.catalog = Catalog(engine.registry, engine.project)

    async def route(self, prompt: str, mode: str, main: Profile) -> Policy:
        diagram = self.catalog.get(mode)
        if diagram.flow == "auto":
            return await route_by_pick(self._engine, self, diagram, prompt, main)
        return await self._policy(diagram, prompt, main)

    def resume(self, words: str, main: Profile) -> Policy | None:
        if not (found := self._engine.state.workflows and self._host.resumption(words)):
            return None
        diagram, shown, script = found
        return replace(compile_policy(diagram, main), badge=shown, script=script)

    def unmet_needs(self, diagram: Diagram) -> list[str]:
        """Why this mode cannot run here, a sentence for each reason. Empty if it can."""
        return unmet_needs(self._engine, diagram, self._engine.settings.test_command)

    def is_script(self, mode: str) -> bool:
        flow, policy = self.catalog.get(mode).flow, self._engine.runs.policy
        # Under Auto, a prompt steers a lead at work, but waits for a script and is picked for anew.
        return flow == "script" or (flow == "auto" and bool(policy and policy.script))

    def badge(self, mode: str) -> str | None:
        return badge(self.catalog.get(mode))

    async def run_workflow(self, caller: Agent, task: str, agents: Json, steps: list[Json]) -> str:
        return await self._host.for_tool(caller, task, agents, steps)

    def stop_workflow(self, workflow: str) -> bool:
        return self._host.stop_for_user(workflow)

    async def _policy(self, diagram: Diagram, prompt: str, main: Profile) -> Policy:
        engine = self._engine
        if unmet := self.unmet_needs(diagram):
            raise CannotRun("\n".join(unmet))
        policy = compile_policy(diagram, main)
        if diagram.flow == "script":
            policy.script = self._host.script(diagram, prompt)
        left_over = engine.state.workflows or any(engine.project.data_dir.glob("copies/*/"))
        if prompt and main.write and left_over:
            await self._host.move_on()
        return policy

    @cached_property
    def _host(self) -> Host:
        from oceancode.workflow.host import Host  # most runs have no workflow

        return Host(self._engine)
