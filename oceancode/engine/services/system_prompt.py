"""An agent's system prompt. Nothing in it changes from step to step, so that caches hold."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

from oceancode.engine.services.instructions import InstructionSources
from oceancode.engine.services.profiles import Profile, prompt_text
from oceancode.engine.services.surveyor import Surveyor
from oceancode.workspace.place import Place


class SystemPrompts:
    def __init__(
        self, surveyor: Surveyor, instructions: InstructionSources, *, assume_yes: bool
    ) -> None:
        self._assume_yes = assume_yes
        self._surveyor, self._instructions = surveyor, instructions

    def instructions(self, window: int) -> dict[Path, str]:
        return self._instructions.for_window(window)

    def of(
        self,
        profile: Profile,
        place: Place,
        helpers: Sequence[Profile],
        test_command: str | None,
        window: int,
    ) -> str:
        facts = [f"Working folder: {place.cwd} ({'linux' if place.elsewhere else sys.platform})."]
        if not self._assume_yes:
            facts.append(prompt_text("sandbox"))
        if place.original:
            facts.append("It is your own copy of the project; the original is out of bounds.")
        if place.elsewhere:
            facts.append(prompt_text("elsewhere"))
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
        survey = stored["text"] if (stored := self._surveyor.stored(place.root)) else ""
        parts = [prompt_text("base"), *own, *self.instructions(window).values(), survey]
        return "\n\n".join(filter(None, parts))
