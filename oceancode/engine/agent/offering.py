"""Settles which tools an agent is offered, and whether a call fits one of them."""

from __future__ import annotations

import re
from dataclasses import replace

from oceancode.engine.agent.agent import Agent, ToolUse
from oceancode.engine.services import on_demand
from oceancode.engine.services.hooks import Hooks
from oceancode.engine.services.toolbox import Toolbox
from oceancode.errors import ToolError, unknown
from oceancode.model.catalog import Model
from oceancode.model.messages import Json
from oceancode.portable_schemas import portable_name
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.text import headline


class Offering:
    def __init__(
        self,
        session: Session,
        project: Project,
        toolbox: Toolbox,
        hooks: Hooks,
        *,
        interactive: bool,
    ) -> None:
        self._interactive = interactive
        self._session, self._project, self._toolbox, self._hooks = session, project, toolbox, hooks

    async def tools_for(self, agent: Agent, model: Model | None = None) -> dict[str, Json]:
        await self._toolbox.open()
        abilities = agent.abilities(workflows_enabled=self._project.settings.workflows.enabled)
        if model and model.info.searches:
            abilities.add("search")
        if self._interactive and "lead" in abilities:
            abilities.add("user")
        offered = self._toolbox.offered(writes=agent.profile.write, abilities=abilities)
        specs = self._toolbox.specs
        allowed = {
            name: tool
            for name, tool in offered.items()
            if (agent.profile.takes(self.plain_name(name)) or specs[name].loads_tools)
            and self._hooks.offers(self.plain_name(name))
        }
        agent.memory.loadable_tools = loadable = {
            name: tool["description"]
            for name, tool in allowed.items()
            if specs[name].on_demand and name not in agent.profile.tools
        }
        return on_demand.sent(allowed, specs, loadable, agent.state.loaded_tools)

    def plain_name(self, tool: str) -> str:
        """Return the name that people would write: the model's, but never cut or with a digest."""
        spec = self._toolbox.specs.get(tool)
        return re.sub(r"[^A-Za-z0-9_-]", "_", spec.name) if spec and spec.name != tool else tool

    def revision_for(self, agent: Agent) -> object:
        """Return something that changes whenever the agent's tools may have."""
        return self._toolbox.revision, len(agent.state.loaded_tools)

    async def as_meant(
        self, use: ToolUse, offered: dict[str, Json]
    ) -> tuple[ToolUse, dict[str, Json]]:
        """Many a model was trained on `Bash` and `Read`. A tool on demand is loaded by its use."""
        spellings = (portable_name(use.tool), use.tool.lower())
        if (spec := self._toolbox.specs.get(spellings[0])) and spec.on_demand:
            self._session.load_tools(use.agent.id, spellings[:1])
            offered = offered | await self.tools_for(use.agent)
        return replace(use, tool=next(filter(offered.__contains__, spellings), use.tool)), offered

    def checked_arguments(self, use: ToolUse, offered: dict[str, Json], written: str) -> Json:
        """Raise `ToolError` unless the agent may use this tool, with these arguments, just now."""
        if use.tool not in offered or use.tool not in self._toolbox.specs:
            raise ToolError(self._why_not_offered(use, offered))
        arguments = self.fitting(use.tool, use.arguments, written)
        if self._toolbox.specs[use.tool].writes and (refusal := use.agent.write_refusal()):
            raise ToolError(f"Refused: {refusal}.")
        return arguments

    def fitting(self, tool: str, arguments: Json, written: str = "") -> Json:
        def warn(cause: str) -> None:  # A server's odd schema should not make its tool unusable.
            self._session.warn(f"part of the schema of {tool} cannot be applied: {cause}")

        try:
            return self._toolbox.parameters[tool].take(arguments, written, warn)
        except ValueError as fault:
            raise ToolError(f"Invalid arguments for {tool}: {fault}") from None

    def _why_not_offered(self, use: ToolUse, offered: dict[str, Json]) -> str:
        agent, why = use.agent, "this mode does not give it to you"
        if (spec := self._toolbox.specs.get(use.tool)) is None:
            return unknown("tool", use.tool, offered)
        if spec.writes and not agent.profile.write:
            why = "you are read-only"
        elif spec.needs == "user" and not self._interactive:
            why = "no user is here, so decide for yourself and state the choice in your answer"
        elif not self._hooks.offers(self.plain_name(use.tool)):
            why = "the user has switched it off"
        elif not agent.profile.takes(self.plain_name(use.tool)):
            why = "agents of your type do not get it"
        elif spec.needs in ("agents", "workflows") and not agent.spawner.has_room_below(agent):
            why = "the limits on sub-agents (depth, at once) allow none below you"
        return f"The tool {use.tool} is not available: {why}."

    def title(self, name: str, arguments: Json) -> str:
        """Title a call with its first argument that is text, a required one if there is any."""
        parameters = self._toolbox.parameters.get(name)
        keys = [*(parameters.shown.get("required", ()) if parameters else ()), *arguments]
        texts = (value for key in keys if isinstance(value := arguments.get(key), str))
        return headline(next(texts, ""), 200)
