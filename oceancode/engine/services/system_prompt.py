"""An agent's system prompt. Nothing in it changes from step to step, so that caches hold."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from oceancode.engine.services.profiles import Profile, prompt_text
from oceancode.errors import CannotRun
from oceancode.settings.project import Project
from oceancode.workspace.place import Place

MAX_INSTRUCTIONS = 64_000
"""The most characters that are read from one `AGENTS.md`."""


class SystemPrompts:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._shared: list[str] = []
        """The base prompt and the project's instructions, once they have been read."""

    def reload(self) -> None:
        self._shared = []

    def of(self, profile: Profile, place: Place, helpers: Sequence[Profile]) -> str:
        if not self._shared:
            instructions = map(_instructions, _instruction_files(self._project))
            self._shared = [prompt_text("base"), *instructions]
        facts = [f"Working folder: {place.cwd} ({sys.platform})."]
        if place.original:
            facts.append("It is your own copy of the project; the original is out of bounds.")
        if not profile.write:
            facts.append("You are read-only: commands can write to $TMPDIR alone.")
        if command := self._project.settings.test_command:
            where = "" if place.cwd == place.root else f" in {place.root}"
            facts.append(f"The tests run with `{command}`{where}.")
        types = "".join(
            f"\n- {each.name} ({'may write' if each.write else 'read-only'}): "
            + (each.summary or each.role)
            for each in helpers
        )
        own = [profile.prompt, " ".join(facts), types and f"Agent types:{types}"]
        return "\n\n".join(filter(None, [self._shared[0], *own, *self._shared[1:]]))


def _instruction_files(project: Project) -> Iterator[Path]:
    yield from _agents_file(project.config_dir)
    for folder in (*reversed(project.cwd.parents), project.cwd):
        if folder.is_relative_to(project.root):
            # A link in a stranger's repository must not send the user's other files to a model.
            yield from (p for p in _agents_file(folder) if p.resolve().is_relative_to(project.root))


def _agents_file(folder: Path) -> list[Path]:
    for pattern in ("[Aa][Gg][Ee][Nn][Tt][Ss].[Mm][Dd]", "[Cc][Ll][Aa][Uu][Dd][Ee].[Mm][Dd]"):
        if found := sorted(filter(Path.is_file, folder.glob(pattern))):
            return found[:1]
    return []


def _instructions(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_INSTRUCTIONS).strip()
            cut = "\n[The rest is left out; read the file for it.]" if file.read(1) else ""
    except OSError as error:
        raise CannotRun(f"{path}: {error.strerror}") from None
    return text and f"Instructions from {path}:\n{text}{cut}"
