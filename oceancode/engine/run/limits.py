"""The three limits on sub-agents: at once, per turn and depth."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from oceancode.engine.agent.agent import Agent
from oceancode.engine.services.cards import Cards
from oceancode.errors import ToolError
from oceancode.protocol.cards import Option
from oceancode.records import record
from oceancode.settings.project import Project

MAX_LIVE = 1000
"""Whatever the limits say, no more agents than this are live, working and waiting together."""
DEFAULT_DEPTH = 4

_YES_OR_NO: list[Option] = [
    {"label": "Yes", "kind": "allow_once"},
    {"label": "No", "kind": "reject"},
]


@record
class Limits:
    at_once: int | None = None
    per_turn: int | None = None
    depth: int | None = None


def limits_in_force(mode: Limits, project: Project, warn: Callable[[str], None]) -> Limits:
    """The user's limits win over the mode's. An untrusted project's can only lower them."""

    def lowest(key: str, of_mode: int | None) -> int | None:
        user: int | None = getattr(project.settings.subagent, key)
        ceiling: int | None = getattr(project._subagent_ceiling, key)
        limit = of_mode if user is None else user
        if limit is not None and ceiling is not None and ceiling > limit:
            warn(f"ignoring the project's higher subagent.{key} until you run `oceancode trust`")
        return min((each for each in (limit, ceiling) if each is not None), default=None)

    return Limits(
        lowest("max_at_once", mode.at_once),
        lowest("max_per_turn", mode.per_turn),
        lowest("max_depth", DEFAULT_DEPTH if mode.depth is None else mode.depth),
    )


class Admissions:
    """Lets sub-agents start while the limits allow, and asks the user at the limit for a turn."""

    def __init__(self, limits: Limits, cards: Cards) -> None:
        self._limits, self._cards = limits, cards
        self._one_card = asyncio.Lock()
        self.new_turn()

    def new_turn(self) -> None:
        self._started, self._allowed, self._declined = 0, self._limits.per_turn, False

    def allows_below(self, agent: Agent) -> bool:
        depth = self._limits.depth
        return self._limits.at_once != 0 and (depth is None or agent.depth < depth)

    async def admit(self, parent: Agent, *, is_new: bool, live: int, call: str | None) -> None:
        if not self.allows_below(parent):
            raise ToolError("Refused: the limits (depth, at once) allow no sub-agent here.")
        if live >= MAX_LIVE:
            raise ToolError(f"Refused: {MAX_LIVE} sub-agents are live, which is the most.")
        if not is_new:
            return
        async with self._one_card:
            if self._allowed is not None and self._started >= self._allowed:
                if not await self._user_allows_more(parent, call):
                    raise ToolError(
                        f"Refused: sub-agents this turn reached {self._started}, the limit. "
                        "Do the rest yourself, or resume an earlier agent."
                    )
                self._allowed += self._limits.per_turn or 1
            self._started += 1

    async def _user_allows_more(self, parent: Agent, call: str | None) -> bool:
        if self._cards.interactive and not self._declined:
            title = f"Sub-agents this turn reached {self._started}. Continue?"
            with self._cards.holding_up(parent, call):
                answer = await self._cards.ask(
                    "limit", parent, title, _YES_OR_NO, identity=None, call=call, parks=bool(call)
                )
            self._declined = answer["choice"] != 0
            return not self._declined
        return False
