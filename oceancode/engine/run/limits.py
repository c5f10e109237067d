"""The three limits on sub-agents: at once, per turn and depth."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from oceancode.engine.services.policy import Limits
from oceancode.errors import ToolError

if TYPE_CHECKING:
    from oceancode.engine.agent.agent import Agent
    from oceancode.engine.engine import Engine

MAX_LIVE = 1000
"""Whatever the limits say: no machine is helped by more, working and waiting together."""
DEFAULT_DEPTH = 4


class SpawnLimits:
    def __init__(self, engine: Engine) -> None:
        self.in_force = Limits()
        self._engine = engine
        self._one_card = asyncio.Lock()
        self.new_turn()

    def set(self, mode: Limits) -> None:
        """The user's limits win over the mode's. An untrusted project's can only lower them."""
        user, ceiling = self._engine.settings.subagent, self._engine.project._subagent_ceiling
        depth = DEFAULT_DEPTH if mode.depth is None else mode.depth
        self.in_force = Limits(
            self._limit("max_at_once", user.max_at_once, mode.at_once, ceiling.max_at_once),
            self._limit("max_per_turn", user.max_per_turn, mode.per_turn, ceiling.max_per_turn),
            self._limit("max_depth", user.max_depth, depth, ceiling.max_depth),
        )
        self._engine.slots.limit = self.in_force.at_once
        self.new_turn()

    def new_turn(self) -> None:
        self._started, self._allowed, self._declined = 0, self.in_force.per_turn, False

    def allows_below(self, agent: Agent) -> bool:
        depth = self.in_force.depth
        return self.in_force.at_once != 0 and (depth is None or agent.depth < depth)

    async def admit(self, parent: Agent, *, is_new: bool, live: int) -> None:
        if not self.allows_below(parent):
            raise ToolError("Refused: the limits (depth, at once) allow no sub-agent here.")
        if live >= MAX_LIVE:
            raise ToolError(f"Refused: {MAX_LIVE} sub-agents are live, which is the most.")
        if not is_new:
            return
        async with self._one_card:
            if self._allowed is not None and self._started >= self._allowed:
                if not await self._user_allows_more(parent):
                    raise ToolError(
                        f"Refused: sub-agents this turn reached {self._started}, the limit. "
                        "Do the rest yourself, or resume an earlier agent."
                    )
                self._allowed += self.in_force.per_turn or 1
            self._started += 1

    async def _user_allows_more(self, parent: Agent) -> bool:
        if self._engine.interactive and not self._declined:
            title = f"Sub-agents this turn reached {self._started}. Continue?"
            answer = await self._engine.asks.ask(
                "limit", parent, title, [{"label": "Yes"}, {"label": "No"}]
            )
            self._declined = answer["choice"] != 0
            return not self._declined
        return False

    def _limit(
        self, key: str, user: int | None, mode: int | None, ceiling: int | None
    ) -> int | None:
        limit = mode if user is None else user
        if limit is not None and ceiling is not None and ceiling > limit:
            self._engine.session.warn(
                f"ignoring the project's higher subagent.{key} until you run `oceancode trust`"
            )
        return min((each for each in (limit, ceiling) if each is not None), default=None)
