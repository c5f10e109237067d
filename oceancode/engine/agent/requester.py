"""Gets an agent's next answer: builds the request, keeps it under the mark, and repairs it."""

from __future__ import annotations

import hashlib

from oceancode.clock import Clock
from oceancode.engine.agent.agent import Agent
from oceancode.engine.agent.cutting import Cutter
from oceancode.engine.agent.exchange import Exchange
from oceancode.engine.agent.turn import Turn
from oceancode.engine.services.keep_warm import KeepWarm
from oceancode.engine.services.models import Models
from oceancode.engine.services.system_prompt import SystemPrompts
from oceancode.errors import Reason, Stop
from oceancode.model.info import nearest_effort
from oceancode.model.messages import Json
from oceancode.model.provider import ProviderError, Request
from oceancode.model.response import Response
from oceancode.session.context import stored_parts
from oceancode.session.session import Session
from oceancode.settings.project import Project

MAX_OUTPUT = 32_000
_MOST_REPAIRS = 4
_OVERFLOW_HINT = ". Cutting the history did not help; use a model with a larger window"


class Requester:
    def __init__(
        self,
        session: Session,
        project: Project,
        clock: Clock,
        models: Models,
        prompts: SystemPrompts,
        exchange: Exchange,
        cutter: Cutter,
        keep_warm: KeepWarm,
    ) -> None:
        self._session, self._project, self._clock = session, project, clock
        self._models, self._prompts, self._exchange = models, prompts, exchange
        self._cutter, self._keep_warm = cutter, keep_warm

    async def begin_turn(self, agent: Agent, tools: dict[str, Json]) -> Turn:
        """Settle the model and the system prompt for a turn with these tools."""
        model = await self._models.ready(self._models.name_for(agent.profile))
        system = self._prompts.of(agent.profile, agent.backend.place, agent.helpers)
        turn = Turn(agent, model, system, tools, self._session.log, self._project)
        key = hashlib.sha256(turn.prefix.encode()).hexdigest()[:16]
        if key != agent.state.prefix:
            agent.memory.largest_answered = 0
            self._session.record({"type": "prefix", "agent": agent.id, "key": key})
        return turn

    async def respond(self, turn: Turn) -> Response:
        memory = turn.agent.memory
        await turn.agent.run.undo.before_request()
        if memory.cut_wanted or turn.needs_cut:
            memory.cut_wanted = False
            await self._cutter.cut(turn, summarise=True)
        repairs = 0
        while True:
            try:
                return await self._request(turn)
            except ProviderError as error:
                repairs += 1
                if repairs > _MOST_REPAIRS or not await self._repair(turn, error):
                    hint = _OVERFLOW_HINT if error.kind == "overflow" else ""
                    reason: Reason = "refused" if error.kind == "refused" else "failed"
                    raise Stop(reason, f"{turn.model.name}: {error}{hint}") from error

    async def _request(self, turn: Turn) -> Response:
        agent, model, size = turn.agent, turn.model, turn.prompt_size()
        effort = self._models.effort_for(agent.profile)
        # Some servers refuse a limit that does not fit the window beside the prompt.
        fits_window = max(256, int((model.info.context - size.likely) * 0.9))
        request = Request(
            model.id,
            model.info,
            model.endpoint,
            turn.system,
            tuple(turn.context.messages),
            tuple(turn.tools.values()),
            max_output=min(model.info.max_output, MAX_OUTPUT, fits_window),
            effort=nearest_effort(model.info, effort),
            cache_key=f"{self._session.id}-{agent.id}",
            long_cache=agent.parent is None and self._keep_warm.is_wanted(model),
        )
        started = self._clock.now()
        response = await self._exchange.send(agent, model, request, size)
        assert response.usage is not None
        # What a borrowed wire can send is known only once it has been used.
        if effort not in (None, "none") and nearest_effort(model.info, effort) is None:
            self._session.warn(
                f'{model.name} takes no effort level, so "{effort}" was not sent. If it does take '
                f'them, list its levels under models."{model.name}".efforts'
            )
        agent.memory.largest_answered = max(agent.memory.largest_answered, size.likely)
        response.make_calls_portable(turn.context.call_ids)
        self._session.record(
            {
                "type": "response",
                "agent": agent.id,
                "model": model.name,
                "parts": stored_parts(response.parts),
                "context": response.usage.input + response.usage.output,
            }
        )
        if agent.parent is None:
            self._keep_warm.keep(model, request, response.usage, started)
        return response

    async def _repair(self, turn: Turn, error: ProviderError) -> bool:
        """Change the history so that the provider may accept it. Return False if none can help."""
        agent, session = turn.agent, self._session
        if error.kind == "overflow":
            # Well below a size that the model has taken before, this is a passing fault.
            if turn.tokens > agent.memory.largest_answered * 0.9:
                agent.memory.overflowed_at[turn.model.name] = int(turn.tokens * 0.8)
            await self._cutter.cut(turn, summarise=False)
        elif error.kind in ("echo", "image"):
            images, key = error.kind == "image", agent.state.prefix
            session.record({"type": "prefix", "agent": agent.id, "key": key, "drop_images": images})
            if images:
                session.warn(f"{turn.model.name} rejected an image, so notes stand in for them")
        return error.kind in ("overflow", "echo", "image")
