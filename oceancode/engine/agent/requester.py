"""Gets one agent's next answer: builds the request, keeps it under the mark, mends it."""

from __future__ import annotations

import hashlib
import json
from typing import TYPE_CHECKING

from oceancode.engine.agent import cutting
from oceancode.engine.agent.exchange import exchange
from oceancode.engine.services.ledger import PromptSize
from oceancode.errors import Reason, Stop
from oceancode.model.catalog import Model
from oceancode.model.info import nearest_effort
from oceancode.model.messages import Json
from oceancode.model.provider import ProviderError, Request
from oceancode.model.response import Response
from oceancode.protocol.events import StoredEvent
from oceancode.session import tideline
from oceancode.session.context import Context, stored_parts

if TYPE_CHECKING:
    from oceancode.engine.agent.agent import Agent

MAX_OUTPUT = 32_000
_MOST_REPAIRS = 4
_LEAST_HISTORY_SHARE = 0.3
"""Of the mark, however much of it the system prompt and the tools take."""
_OVERFLOW_HINT = ". Cutting the history did not help; use a model with a larger window"


class Requester:
    model: Model

    def __init__(self, agent: Agent) -> None:
        self.tools: dict[str, Json] = {}
        self.cut_wanted = False
        self._agent, self._engine = agent, agent.engine
        self._system = ""
        self._fixed_size = 0
        self._context: Context | None = None
        self._largest_answered = 0
        self._overflowed_at: dict[str, int] = {}

    async def prepare(self) -> None:
        """Settle the model, the system prompt and the tools for a turn."""
        agent, engine = self._agent, self._engine
        await engine.toolbox.open()
        self.model = await engine.ready_model(engine.choices.model_for(agent.profile))
        helpers = agent.helpers
        abilities = self._abilities(has_helpers=bool(helpers))
        self.tools = engine.toolbox.offered(writes=agent.profile.write, abilities=abilities)
        self._system = engine.system_prompts.of(agent.profile, agent.place, helpers)
        prefix = json.dumps(
            [self.model.name, self.model.endpoint.base_url, self._system, self.tools]
        )
        self._fixed_size = len(prefix)
        key = hashlib.sha256(prefix.encode()).hexdigest()[:16]
        if key != agent.record.prefix:
            self._largest_answered = 0
            engine.session.record({"type": "prefix", "agent": agent.id, "key": key})

    async def respond(self) -> Response:
        await self._engine.runs.before_request()
        if self.cut_wanted or self._over_the_mark():
            self.cut_wanted = False
            await self._cut(summarise=True)
        repairs = 0
        while True:
            try:
                return await self._ask()
            except ProviderError as error:
                repairs += 1
                if repairs > _MOST_REPAIRS or not await self._repair(error):
                    hint = _OVERFLOW_HINT if error.kind == "overflow" else ""
                    reason: Reason = "refused" if error.kind == "refused" else "failed"
                    raise Stop(reason, f"{self.model.name}: {error}{hint}") from error

    def follow(self, event: StoredEvent) -> None:
        """Keep the context in step with the agent's part of the log."""
        if event["type"] in ("prefix", "cut"):
            self._context = None
        elif self._context and event["type"] in ("message", "response", "tool_result"):
            self._context.add(event)

    @property
    def context(self) -> Context:
        if self._context is None:
            log, sees = self._engine.session.log, bool(self.model.info.image_edge)
            self._context = Context(log, self._agent.record, sees_images=sees)
        return self._context

    @property
    def room(self) -> float:
        """The bytes of history at which the context reaches the mark."""
        mark = tideline.mark(self._engine.settings.tideline.tokens, self.model.info.context)
        mark = min(mark, self._overflowed_at.get(self.model.name, mark))
        whole = mark * (self._fixed_size + self.context.size) / self._tokens()
        return max(whole - self._fixed_size, whole * _LEAST_HISTORY_SHARE)

    def _abilities(self, *, has_helpers: bool) -> set[str]:
        """What each tool's `needs` is matched with."""
        agent, engine = self._agent, self._engine
        abilities = {"jobs", *agent.profile.abilities}
        if has_helpers:
            abilities.add("agents")
        if agent.parent is None:
            abilities.add("lead")
        if agent.place.original is None:  # only a copy has an original
            abilities.add("original")
        if not (engine.settings.workflows.enabled and engine.tree.has_room_below(agent)):
            abilities.discard("workflows")
        return abilities

    def _tokens(self) -> float:
        """The larger of two estimates, since some servers report too few tokens, or none."""
        record, context = self._agent.record, self.context
        by_size = (self._fixed_size + context.size) / tideline.BYTES_PER_TOKEN
        by_report = record.tokens + context.unmeasured / tideline.BYTES_PER_TOKEN
        return max(by_size, by_report if record.measured else 0)

    def _most_tokens(self) -> int:
        """For the money cap. Text that the provider has not counted may be a token a byte."""
        record, context = self._agent.record, self.context
        if record.measured:
            return record.tokens + context.unmeasured
        return self._fixed_size // 2 + context.size

    def _over_the_mark(self) -> bool:
        # A first prompt is sent whole: it may well fit the window, and nothing else could be cut.
        return self.context.size >= self.room and len(self.context.messages) > 1

    async def _cut(self, *, summarise: bool) -> None:
        room = min(self.room, self.context.size)
        await cutting.cut(self._agent, room, summarise=summarise)

    async def _ask(self) -> Response:
        agent, engine, model = self._agent, self._engine, self.model
        tokens = int(self._tokens())
        # Some servers refuse a limit that does not fit the window beside the prompt.
        fits_window = max(256, int((model.info.context - tokens) * 0.9))
        request = Request(
            model.id,
            model.info,
            model.endpoint,
            self._system,
            tuple(self.context.messages),
            tuple(self.tools.values()),
            max_output=min(model.info.max_output, MAX_OUTPUT, fits_window),
            effort=nearest_effort(model.info, engine.choices.effort_for(agent.profile)),
            cache_key=f"{engine.session.id}-{agent.id}",
            long_cache=agent.parent is None and engine.warmth.is_wanted(model),
        )
        started = engine.clock.now()
        cached = min(tokens, agent.record.tokens) if agent.record.measured else 0
        size = PromptSize(tokens, self._most_tokens(), cached)
        response = await exchange(agent, model, request, size)
        assert response.usage is not None
        self._largest_answered = max(self._largest_answered, tokens)
        response.make_calls_portable(self.context.call_ids)
        engine.session.record(
            {
                "type": "response",
                "agent": agent.id,
                "model": model.name,
                "parts": stored_parts(response.parts),
                "context": response.usage.input + response.usage.output,
            }
        )
        if agent.parent is None:
            engine.warmth.keep(model, request, response.usage, started)
        return response

    async def _repair(self, error: ProviderError) -> bool:
        """Change the history so that the provider may accept it. False if that cannot help."""
        agent, session = self._agent, self._engine.session
        if error.kind == "overflow":
            # Well below a size that it has taken before, this is a passing fault and no limit.
            if (tokens := self._tokens()) > self._largest_answered * 0.9:
                self._overflowed_at[self.model.name] = int(tokens * 0.8)
            await self._cut(summarise=False)
        elif error.kind in ("echo", "image"):
            images = error.kind == "image"
            key = agent.record.prefix
            session.record({"type": "prefix", "agent": agent.id, "key": key, "drop_images": images})
            if images:
                session.warn(f"{self.model.name} rejected an image, so notes stand in for them")
        return error.kind in ("overflow", "echo", "image")
