"""Follows how far a run is, and tells when that is worth a post."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from oceancode import DockRow, PlanRow, SessionContext, parse_duration


@dataclass
class Standing:
    """How far a run is. Two are equal if no work was done between them."""

    steps: int
    plan: list[PlanRow]
    passes: list[str]
    cards: list[str]
    paused_until: float | None
    started: float = field(compare=False)
    cost: float | None = field(compare=False)
    """Renewing the cache costs money even while a run only waits."""
    max_cost: float | None = field(compare=False)
    max_seconds: float | None = field(compare=False)


class Progress:
    def __init__(self, ctx: SessionContext) -> None:
        self._ctx = ctx
        self.status: Mapping[str, Any] = {}
        """The run's latest `status` event, whose totals include those from before a resume."""
        self._passes: dict[str, str] = {}

    def follow(self, row: DockRow) -> None:
        """Note a workflow's pass from its row, which unlike the log repeats it after a resume."""
        if row["kind"] == "workflow":
            if found := re.match(r"pass \d+ of \d+", row["activity"]):
                self._passes[row["id"]] = found[0]
            else:
                self._passes.pop(row["id"], None)

    async def news(self, not_before: float) -> AsyncIterator[Standing]:
        """Look at each `away.progress_every`, and yield the standing if it has changed."""
        ctx, last = self._ctx, None
        while every := ctx.project.settings.away.progress_every:
            # A test's clock may skip a `sleep`, but never this wait.
            await ctx.clock.finishes(asyncio.Future(), parse_duration(every))
            is_due = ctx.project.settings.away.progress_every and ctx.clock.now() >= not_before
            if is_due and ctx.running and (standing := self._standing()) != last:
                last = standing
                yield standing

    def _standing(self) -> Standing:
        ctx, status = self._ctx, self.status
        return Standing(
            status["run_steps"],
            ctx.plan,
            list(self._passes.values()),
            [card["id"] for card in ctx.cards],
            ctx.pause["until"] if ctx.pause else None,
            status["run_started"],
            status["run_cost"],
            status["bounds"]["max_cost"],
            status["bounds"]["max_seconds"],
        )
