"""An agent's system prompt. Nothing in it changes from step to step, so that caches hold."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial

from oceancode.engine.services.bearings import Bearings
from oceancode.engine.services.instructions import read_instructions
from oceancode.engine.services.profiles import Profile, prompt_text
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.workspace.place import Place


class SystemPrompts:
    def __init__(self, session: Session, project: Project, bearings: Bearings) -> None:
        self._session, self._project, self._bearings = session, project, bearings
        self._shared: list[str] = []
        """The base prompt and the project's instructions, once they have been read."""

    def reload(self) -> None:
        self._shared = []

    def of(
        self, profile: Profile, place: Place, helpers: Sequence[Profile], test_command: str | None
    ) -> str:
        if not self._shared:
            project = self._project
            may_read = partial(self._bearings.may_tell_of, Place(project.root, project.cwd))
            instructions = read_instructions(project, self._session.warn, may_read)
            self._shared = [prompt_text("base"), *instructions]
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
        return "\n\n".join(filter(None, [self._shared[0], *own, *self._shared[1:], survey]))
