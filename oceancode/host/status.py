"""Announces what a status bar shows, whenever that changes."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from oceancode.diagram.catalog import ModeCatalog
from oceancode.engine.run.queue import RunQueue
from oceancode.engine.services.choices import Choices
from oceancode.engine.services.command_access import CommandAccess
from oceancode.engine.services.keep_warm import KeepWarm
from oceancode.engine.services.models import Models
from oceancode.engine.services.survey import branch_of
from oceancode.errors import CannotRun
from oceancode.protocol.events import LEAD
from oceancode.protocol.live import Event, Status
from oceancode.session import tideline
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.workflow.compiling import badge
from oceancode.workspace.sandbox.support import known_support, support

_CHANGES_STATUS = {"chosen", "run_started", "routed", "response", "result", "cut", "titled"}
_BRANCH_SECONDS = 2


class StatusFeed:
    def __init__(
        self,
        session: Session,
        project: Project,
        choices: Choices,
        models: Models,
        modes: ModeCatalog,
        runs: RunQueue,
        keep_warm: KeepWarm,
        commands: CommandAccess,
    ) -> None:
        self._commands = commands
        self._session, self._project, self._choices = session, project, choices
        self._models, self._modes, self._runs, self._keep_warm = models, modes, runs, keep_warm
        self._branch = branch_of(project.root)
        self._next_look: asyncio.TimerHandle | None = None
        session.listeners.append(self._follow)
        keep_warm.listeners.append(self.announce)

    def announce(self) -> None:
        self._session.emit(self.now())

    def follow_the_branch(self) -> None:
        """A branch may be checked out at any time, also from another terminal."""
        self._next_look = asyncio.get_running_loop().call_later(
            _BRANCH_SECONDS, self.follow_the_branch
        )
        if (branch := branch_of(self._project.root)) != self._branch:
            self._branch = branch
            self.announce()

    async def close(self) -> None:
        if self._next_look:
            self._next_look.cancel()

    def try_the_sandbox(self) -> None:
        """Find out beside the start whether the sandbox works, so that the bar is soon right."""

        def tried(_: object) -> None:
            if self._commands.shown() != assumed:
                self.announce()

        assumed = self._commands.shown()
        if not known_support():
            asyncio.get_running_loop().run_in_executor(None, support).add_done_callback(tried)

    def _follow(self, event: Event) -> None:
        if event["type"] in _CHANGES_STATUS or event.get("source") == "keep-warm":
            self.announce()

    def now(self) -> Status:
        state, choices, bounds = self._session.state, self._choices, self._project.settings.bounds
        running, lead = self._runs.current is not None, self._runs.lead_profile
        model, window, shown_badge = None, 0, None
        with suppress(CannotRun):
            model = self._models.name_for(lead)
            window = self._models.info_for(lead).context
        with suppress(CannotRun):
            shown_badge = state.run.badge if running else badge(self._modes.get(choices.mode))
        access, access_note = self._commands.shown()
        return {
            "type": "status",
            "session": self._session.id,
            "title": state.title,
            "branch": self._branch,
            "running": running,
            "agent": choices.agent,
            "model": model,
            "effort": choices.effort,
            "mode": choices.mode,
            "badge": shown_badge,
            "context": state.agents[LEAD].reckoned,
            "tideline": tideline.mark(self._project.settings.tideline.tokens, window),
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
            "warm": self._keep_warm.active,
            "access": access,
            "access_note": access_note,
        }
