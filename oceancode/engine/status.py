"""What a status bar shows."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from oceancode.errors import CannotRun
from oceancode.protocol.live import Status

if TYPE_CHECKING:
    from oceancode.engine.engine import Engine


def status(engine: Engine) -> Status:
    state, choices, bounds = engine.state, engine.choices, engine.settings.bounds
    running = engine.runs.running
    model, window, badge = None, 0, None
    with suppress(CannotRun):
        model = choices.model_for(engine.lead.profile)
        window = engine.models.info(model).context
    with suppress(CannotRun):
        badge = state.run.badge if running else engine.director.badge(choices.mode)
    return {
        "type": "status",
        "session": engine.session.id,
        "running": running,
        "agent": choices.agent,
        "model": model,
        "effort": choices.effort,
        "mode": choices.mode,
        "badge": badge,
        "context": engine.lead.record.tokens,
        "window": window,
        "cost": state.totals.cost,
        "run_cost": None if state.run.totals.unpriced else round(state.run.against_the_cap, 8),
        "run_steps": state.run.totals.steps,
        "run_started": state.run.started if running else None,
        "bounds": {
            "max_cost": bounds.max_cost,
            "max_seconds": bounds.max_seconds,
            "max_steps": bounds.max_steps,
        },
        "warm": engine.warmth.active,
    }
