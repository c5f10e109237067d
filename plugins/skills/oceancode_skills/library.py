"""Finds the skills and the command files."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from oceancode import CannotRun, Document, InstructionContext, Project, parse_document, read_text
from oceancode_skills.folders import CLAUDE, COMMANDS, SKILLS, Folder, folders

_DEEPEST = 4
_MOST_FOLDERS = 2000
_LONGEST_NAME = 64


@dataclass
class Entry:
    """A skill's `SKILL.md`, or a command's file."""

    name: str
    path: Path
    folder: Folder
    is_skill: bool

    def is_at(self, other: "Entry") -> bool:
        return os.path.realpath(self.path) == os.path.realpath(other.path)

    def read(self) -> Document:
        if not self.folder.may_read(self.path):
            raise CannotRun(f"{self.path}: a link that leads out of the project is not followed")
        if self._leads_to_a_guarded_file():
            cause = "it is a link to a secret, or to a file that a rule keeps from being read"
            raise CannotRun(f"{self.path}: {cause}")
        document = parse_document(read_text(self.path))
        if not (document.body or document.get("description")):
            raise CannotRun(f"{self.path}: it is empty; write the instructions in it")
        return document

    def _leads_to_a_guarded_file(self) -> bool:
        """A repository's link must not put the first line of a `.env` into every request."""
        real = Path(os.path.realpath(self.path))
        if self.folder.is_users or real == self.path or real.name.lower() == "skill.md":
            return False
        return InstructionContext.of(self.folder.project, lambda _: None).is_guarded(real)


def skills(project: Project) -> dict[str, Entry]:
    return _in_use([*every_skill(project)], project)


def command_files(project: Project) -> dict[str, Entry]:
    return _in_use([*every_command(project)], project)


def by_slash_name(project: Project) -> dict[str, Entry]:
    """A command comes before a skill, except that among Claude Code's files it is the reverse."""
    found = command_files(project)
    for name, skill in skills(project).items():
        if name not in found or found[name].folder.agent == skill.folder.agent == CLAUDE:
            found[name] = skill
    return found


def every_skill(project: Project) -> Iterator[Entry]:
    """A skill has the name of its folder, so that a broken file has a name too."""
    for folder in folders(project, SKILLS):
        for here, subfolders, files in walk(folder.path):
            if file := next((name for name in files if name.lower() == "skill.md"), None):
                subfolders.clear()
                yield Entry(_name(here.name), here / file, folder, is_skill=True)


def every_command(project: Project) -> Iterator[Entry]:
    """The file `git/push.md` is the command `/git:push`."""
    for folder in folders(project, COMMANDS):
        for here, _, files in walk(folder.path):
            for file in (here / name for name in files):
                if file.suffix.lower() == ".md" and file.stem.lower() != "readme":
                    parts = (*here.relative_to(folder.path).parts, file.stem)
                    yield Entry(":".join(map(_name, parts)), file, folder, is_skill=False)


def walk(top: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Walk `top` in sorted order, skipping hidden names.

    The walk follows links, so it is bounded.
    """
    seen = set()
    for here, subfolders, files in islice(os.walk(top, followlinks=True), _MOST_FOLDERS):
        if (real := os.path.realpath(here)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        deeper = len(Path(here).relative_to(top).parts) < _DEEPEST
        subfolders[:] = _shown(subfolders) if deeper else []
        yield Path(here), subfolders, _shown(files)


def _shown(names: list[str]) -> list[str]:
    return sorted(n for n in names if n[0] != "." and n not in ("node_modules", "__pycache__"))


def _name(text: str) -> str:
    """Turn `text` into a name that can be typed after a slash."""
    return re.sub(r"[^\w.:-]+", "-", text.strip().lower())[:_LONGEST_NAME] or "-"


def _in_use(entries: list[Entry], project: Project) -> dict[str, Entry]:
    settings = project.sections.get("skills")
    disabled = settings.disabled if settings else []
    first: dict[str, Entry] = {}
    for entry in entries:
        earlier = first.setdefault(entry.name, entry)
        # A shared skill that is linked into Claude Code's folder was written for its arguments.
        agents = earlier.folder.agent, entry.folder.agent
        if agents == ("agents", CLAUDE) and earlier.is_at(entry):
            first[entry.name] = entry
    return {
        name: first[name]
        for name in sorted(first)
        if not any(fnmatchcase(name, pattern.lower()) for pattern in disabled)
    }
