"""Tells agents the date, the branch, the uncommitted work and the project's top level.

Each working tree is surveyed once and the text is stored, so that the provider's cache holds, also
over a resume. A later change of date or branch is told in the history, which only grows.
"""

from __future__ import annotations

import asyncio
import time
from functools import partial
from pathlib import Path

from oceancode.clock import Clock
from oceancode.engine.services.gate import Gate
from oceancode.engine.services.keep_warm import KeepWarm
from oceancode.engine.services.mail import Mail
from oceancode.engine.services.survey import Survey, head_of, survey
from oceancode.protocol.events import Surveyed
from oceancode.session.records import AgentState
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.workspace.place import Place

_CACHE_SECONDS = 3600
"""After this long without a request, no cache is left that an outdated survey could save."""


class Surveyor:
    def __init__(
        self,
        session: Session,
        project: Project,
        clock: Clock,
        gate: Gate,
        mail: Mail,
        keep_warm: KeepWarm,
    ) -> None:
        self._session, self._project, self._clock = session, project, clock
        self._gate, self._mail, self._keep_warm = gate, mail, keep_warm
        self._outdated_before = 0
        self._begun: dict[Path, asyncio.Future[Survey]] = {}

    def stored(self, root: Path) -> Surveyed | None:
        found = self._session.state.surveys.get(self._session.secrets.redact(str(root)))
        return found if found and found["at"] >= self._outdated_before else None

    def begin_run(self) -> None:
        """Start a survey if one is due, so that git works while the first request is prepared."""
        idle = self._clock.now() - self._session.state.last_request
        if idle > _CACHE_SECONDS and not self._keep_warm.active:
            self._outdated_before = self._session.log.end
        self._begun.clear()
        self._begin(self._project.root)

    async def give(self, agent: AgentState, place: Place) -> None:
        """See to it that the agent's next request is up to date. Call this between its turns."""
        session, root = self._session, place.root
        self._begin(root)
        if begun := self._begun.get(root):
            found = await asyncio.shield(begun)  # Other agents may be waiting for it too.
            if self._begun.pop(root, None):
                self._store(found, place)
        told = stored["now"] if (stored := self.stored(root)) else ""
        for note in session.log.messages(agent.kept.get("date", [])[-1:]):
            told = note["text"]
        if (now := session.secrets.redact(self._now(head_of(root)))) != told:
            self._mail.deliver(agent.id, "engine", now, keep="date")

    def _begin(self, root: Path) -> None:
        if root not in self._begun and self.stored(root) is None:
            self._begun[root] = asyncio.get_running_loop().run_in_executor(None, survey, root)

    def _store(self, found: Survey, place: Place) -> None:
        heading = f"Date: {self._today()}. A snapshot of {found.root}, not updated as you work:"
        facts = found.text(partial(self.may_tell_of, place))
        self._session.record(
            {
                "type": "surveyed",
                "root": str(found.root),
                "text": f"{heading}\n{facts}",
                "now": self._now(found.head),
            }
        )

    def may_tell_of(self, place: Place, path: Path) -> bool:
        """Whether a model may hear of a path unasked, which it may unless `read` denies it."""
        if not self._project._denies_some_read:
            return True
        return self._gate.judge("read", str(path), place).level != "deny"

    def _now(self, head: str) -> str:
        return f"[It is now {self._today()}. {head}]"

    def _today(self) -> str:
        return time.strftime("%A %Y-%m-%d", time.localtime(self._clock.now()))
