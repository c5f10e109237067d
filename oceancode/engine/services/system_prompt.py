"""An agent's system prompt. Nothing in it changes from step to step, so that caches hold."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from oceancode.engine.services.bearings import Bearings
from oceancode.engine.services.instructions import read_instructions
from oceancode.engine.services.profiles import Profile, prompt_text
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.workspace.place import Place


class SystemPrompts:
    def __init__(self, session: Session, project: Project, bearings: Bearings) -> None:
        self._session, self._project, self._bearings = session, project, bearings
        self._instructions: dict[Path, str] | None = None

    def reload(self) -> None:
        self._instructions = None

    @property
    def instructions(self) -> dict[Path, str]:
        """What every agent is told from each `AGENTS.md`."""
        if self._instructions is None:
            project = self._project
            may_read = partial(self._bearings.may_tell_of, Place(project.root, project.cwd))
            self._instructions = read_instructions(project, self._session.warn, may_read)
        return self._instructions

    def of(
        self, profile: Profile, place: Place, helpers: Sequence[Profile], test_command: str | None
    ) -> str:
        facts = [f"Working folder: {place.cwd} ({sys.platform})."]
        if place.original:
            facts.append("It is your own copy of the project; the original is out of bounds.")
        if not profile.write:
            facts.append("You are read-only: commands can write to $TMPDIR alone.")
        if test_command:
            where = "" if place.cwd == place.root else f" in {place.root}"
            facts.append(f"The tests run with `{test_command}`{where}.")
        types = "".join(
            f"\n- {each.name} ({'may write' if each.write else 'read-only'}): "
            + (each.summary or each.role)
            for each in helpers
        )
        own = [profile.prompt, " ".join(facts), types and f"Agent types:{types}"]
        # The survey comes last, as all before it can be cached from one day to the next.
        survey = stored["text"] if (stored := self._bearings.stored(place.root)) else ""
        parts = [prompt_text("base"), *own, *self.instructions.values(), survey]
        return "\n\n".join(filter(None, parts))
