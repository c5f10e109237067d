"""Finds the modes: the project's files, then the user's, then those that plugins ship."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from oceancode import jsonc
from oceancode.diagram import reading
from oceancode.diagram.facts import Checks, is_no_dearer
from oceancode.diagram.tree import Diagram
from oceancode.errors import CannotRun, unknown
from oceancode.paths import PROJECT_FOLDER
from oceancode.records import record
from oceancode.settings.schema import Section, Settings

if TYPE_CHECKING:
    from oceancode.plugin.registry import Registry
    from oceancode.settings.project import Project

_SUFFIXES = (".jsonc", ".json")
_CUSTOM = ("project", "user")


@record
class ModeEntry:
    id: str
    source: str
    """Where the mode comes from: `project`, `user`, or the id of the plugin that ships it."""
    path: Path
    diagram: Diagram | None = None
    error: str | None = None
    """If the file is broken, this gives its name, the position of the fault and the cause."""

    @property
    def custom(self) -> bool:
        return self.source in _CUSTOM


class ModeCatalog:
    def __init__(self, registry: Registry, project: Project) -> None:
        self._registry = registry
        self._project = project
        self._warned: set[str] = set()
        self._parsed: dict[tuple[Path, str], Diagram] = {}
        """The diagram in each file, by the file's path and text."""

    def get(self, id: str) -> Diagram:
        """Return the mode with this id, as its file now stands. No other mode is parsed."""
        entry = self.entry(id)
        assert entry.diagram
        return entry.diagram

    def entry(self, id: str) -> ModeEntry:
        """Return the mode with this id, together with where it comes from."""
        found = self._find()
        errors = []
        for entry in (self._read(each) for each in found if each.id == id):
            if entry.error:
                errors.append(entry.error)
                continue
            for error in errors:
                self._warn(f"{error} (using the {id} of {entry.source} instead)")
            return entry
        if errors:
            raise CannotRun(errors[0])
        raise CannotRun(unknown("mode", id, {each.id for each in self.entries()}))

    def entries(self) -> list[ModeEntry]:
        """Reread and list the modes, even broken ones: the default, the installed, the custom.

        A hidden mode is left out, though it still runs by its id.
        """
        listed: list[ModeEntry] = []
        working: dict[str, ModeEntry] = {}
        for entry in map(self._read, self._find()):
            first = working.get(entry.id)
            if entry.error:
                listed.append(entry)
            elif first is None:
                listed.append(working.setdefault(entry.id, entry))
            elif first.source == entry.source or not first.custom:
                error = f'{entry.path}: id: "{entry.id}" is taken by {first.path}; give it another'
                listed.append(replace(entry, diagram=None, error=error))
        shown = (each for each in listed if not (each.diagram and each.diagram.hidden))
        return sorted(shown, key=_rank)

    def shipped(self) -> list[ModeEntry]:
        """Read the plugins' modes, including those that a custom mode overrides."""
        return [self._read(each) for each in self._shipped]

    def editable_copy(self, id: str) -> Path:
        """Copy a mode's file into the project under a new id, never over an existing file."""
        text = jsonc.read_text(self.entry(id).path)
        folder = self._project.root / PROJECT_FOLDER / "modes"
        taken = {each.id for each in self._find()}
        names = (f"{id}-copy" if n == 1 else f"{id}-copy-{n}" for n in count(1))
        try:
            folder.mkdir(parents=True, exist_ok=True)
            while True:
                name = next(each for each in names if each not in taken)
                path = folder / f"{name}.jsonc"
                with suppress(FileExistsError), path.open("x", encoding="utf-8") as file:
                    file.write(_with_id(text, name))
                    return path
        except OSError as error:
            raise CannotRun(f"cannot write to {folder}: {error.strerror}") from None

    def withholds(self) -> bool:
        """Return whether a mode file is being ignored because the project is not trusted."""
        used = {each.path for each in self._find()}
        own = _files(self._project.root / PROJECT_FOLDER / "modes", "project")
        return any(each.path not in used for each in own)

    def _find(self) -> list[ModeEntry]:
        """Return every usable mode file, unparsed, in order of precedence."""
        own = list(_files(self._project.config_dir / "modes", "user"))
        found = []
        for entry in _files(self._project.root / PROJECT_FOLDER / "modes", "project"):
            if not self._project.trusted and (protected := self._protected_mode(entry, own)):
                self._warn(
                    f'{entry.path} takes the id of {protected} "{entry.id}" and is ignored '
                    "until you run `oceancode trust`"
                )
            else:
                found.append(entry)
        return [*found, *own, *self._shipped]

    def _protected_mode(self, entry: ModeEntry, own: list[ModeEntry]) -> str | None:
        """Describe the mode, if any, that a project's file may not override until it is trusted."""
        if any(each.id == entry.id for each in self._shipped):
            return "the installed mode"
        for mine in (self._read(each).diagram for each in own if each.id == entry.id):
            if mine and not is_no_dearer(self._read(entry).diagram, mine.limits):
                return "your mode"
        return None

    @cached_property
    def _shipped(self) -> list[ModeEntry]:
        shipped = [
            ModeEntry(_id_of(path), owner, path) for owner, path in self._registry.mode_files
        ]
        firsts: dict[str, ModeEntry] = {}
        for each in shipped:
            if (first := firsts.setdefault(each.id, each)) is not each:
                fault = f'"{each.id}" is already among the modes of {first.source}'
                self._registry.blame(each.source, fault)
        return shipped

    def _read(self, entry: ModeEntry) -> ModeEntry:
        try:
            source = entry.path, jsonc.read_text(entry.path)
            if source not in self._parsed:
                self._parsed[source] = _parse(*source, self._registry.checks)
            return replace(entry, diagram=self._parsed[source])
        except CannotRun as error:
            return replace(entry, error=error.detail)

    def _warn(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            self._registry.warn(warning)


def read_file(path: Path, checks: Checks) -> Diagram:
    return _parse(path, jsonc.read_text(path), checks)


def _parse(path: Path, text: str, checks: Checks) -> Diagram:
    id = _id_in(text, path)

    def parse_structure() -> Diagram:
        diagram = reading.parse_structure(jsonc.parse(text, path), str(path), id)
        # Precedence and trust used the raw `id`, so an escape sequence must not change it.
        usable = re.fullmatch(r"[^/\\]{1,100}", id) and id.isprintable() and id != "default"
        if diagram.id != id or not usable:
            cause = f"{diagram.id[:100]!r} cannot name a mode; write a plain word, like my-mode"
            raise CannotRun(f"{path}: id: {cause}")
        return diagram

    code = [file for kind in (Diagram, Section) for file in jsonc.defining_files(kind)]
    diagram = jsonc.remembered(
        [text, id, *code, Path(reading.__file__), Path(__file__)], parse_structure
    )
    return reading.check_rules(diagram, str(path), checks)


def _rank(entry: ModeEntry) -> tuple[bool, bool, float, str]:
    order = entry.diagram.order if entry.diagram else None
    is_default = entry.id == Settings.mode and entry.diagram is not None
    return not is_default, entry.custom, float("inf") if order is None else order, entry.id


def _files(folder: Path, source: str) -> Iterator[ModeEntry]:
    with suppress(OSError):  # Most people have no such folder.
        paths = [each for each in folder.iterdir() if each.suffix.lower() in _SUFFIXES]
        found = [ModeEntry(_id_of(path), source, path) for path in paths if path.name[0] != "."]
        # If two files have the same id, the one that is named after the id comes first.
        yield from sorted(found, key=lambda each: (each.id != each.path.stem, each.path))


def _id_of(path: Path) -> str:
    try:
        return _id_in(jsonc.read_text(path), path)
    except CannotRun:
        return path.stem  # The error is reported when the file is read for use.


def _id_in(text: str, path: Path) -> str:
    token = _id_token(text)
    return token[0][1:-1] if token else path.stem


def _with_id(text: str, id: str) -> str:
    token = _id_token(text)
    if token is None:
        return text
    return text[: token.start()] + json.dumps(id, ensure_ascii=False) + text[token.end() :]


def _id_token(text: str) -> re.Match[str] | None:
    """Find the value of the top-level `id` without parsing, so that a broken file keeps its id."""
    depth, key, colon = 0, "", ""
    # Every start looks at every mode's file, and most files have no `id` at all.
    for token in jsonc.tokens(text) if re.search(r"\bid\b", text) else ():
        word = token[0]
        if (depth, key.strip("\"'"), colon) == (1, "id", ":") and word[0] in "\"'":
            return token
        depth += (word in ("{", "[")) - (word in ("}", "]"))
        key, colon = colon, word
    return None
