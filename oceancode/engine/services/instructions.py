"""Collects the standing instructions that plugins find, for every agent or for one place."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from oceancode.errors import PLUGIN_FAULTS, describe_fault
from oceancode.paths import resolved
from oceancode.plugin.registry import Registry
from oceancode.records import record
from oceancode.session.tideline import BYTES_PER_TOKEN
from oceancode.settings.project import Project
from oceancode.settings.schema import PermissionSettings
from oceancode.targets import load
from oceancode.text import name_files
from oceancode.workspace.place import Place

if TYPE_CHECKING:
    from oceancode.workspace.permissions import Verdict

MOST_AT_START = 400_000
"""The most bytes of instructions in a system prompt."""
_WINDOW_SHARE = 1 / 3
_LEAST_SHOWN = 1500
REST_LEFT_OUT = "\n[The rest is left out; read the file for it.]"


@record
class Instructions:
    """One text for agents. It is sent again if a cut has dropped it, or if it has changed."""

    path: Path
    """The file that the text is from. An agent is given each file once."""
    text: str


@record
class InstructionContext:
    """What an `InstructionSource` is made with."""

    project: Project
    warn: Callable[[str], None]
    is_denied: Callable[[Path], bool]
    """This says whether a `read` rule denies a path, which must then be left out."""
    is_guarded: Callable[[Path], bool]
    """This says whether a rule, or the kind of file, as `.env`, keeps it from being read unasked.
    Lying outside the project does not count."""

    @classmethod
    def of(cls, project: Project, warn: Callable[[str], None]) -> InstructionContext:
        """Make one with no session, as a set-up reader must."""

        def is_denied(path: Path) -> bool:
            return project._denies_some_read and _judge(project, path).level == "deny"

        def is_guarded(path: Path) -> bool:
            verdict = _judge(project, path)
            # A rule that lets an agent read a secret does not put it into every request.
            return verdict.level == "deny" or verdict.insists or _is_secret(project, path)

        return cls(project, warn, is_denied, is_guarded)


class InstructionSource(Protocol):
    """The class that an `InstructionsSpec` names. It is made anew when the settings change."""

    def __init__(self, ctx: InstructionContext) -> None:
        """Override this to keep what the class needs of `ctx`."""
        super().__init__()

    def at_start(self) -> Iterable[Instructions]:
        """Return what goes into every agent's system prompt."""
        return ()

    def for_path(self, path: Path) -> Iterable[Instructions]:
        """Return what holds for a file or folder of the project, in which an agent has worked.

        This is called for every such step, so keep what it has read.
        """
        return ()

    def for_prompt(self, text: str) -> Iterable[Instructions]:
        """Return what a prompt or a task asks for by name."""
        return ()


class InstructionSources:
    def __init__(self, registry: Registry, ctx: InstructionContext) -> None:
        self._registry, self._ctx = registry, ctx
        self._sources: dict[str, InstructionSource] = {}
        self._at_start: dict[Path, str] | None = None

    def reload(self) -> None:
        self._at_start = None

    @property
    def at_start(self) -> dict[Path, str]:
        """What every agent is told, by file, if its model has room."""
        return self.for_window(MOST_AT_START)

    @property
    def _whole(self) -> dict[Path, str]:
        if self._at_start is None:
            self._sources = {}
            for spec in self._registry.instructions(self._ctx.project).values():
                try:
                    self._sources[spec.id] = load(spec.target)(self._ctx)
                except PLUGIN_FAULTS as error:
                    self._warn(spec.id, error)
            first_with: dict[str, Path] = {}
            for path, text in self._collect(methodcaller("at_start")).items():
                first_with.setdefault(text, path)
            self._at_start = {path: text for text, path in first_with.items()}
        return self._at_start

    def for_window(self, tokens: int) -> dict[Path, str]:
        """Return the sections of a system prompt, for a model with a window of this size."""
        room = min(MOST_AT_START, int(tokens * BYTES_PER_TOKEN * _WINDOW_SHARE))
        whole = self._whole
        shown = fitted(whole, room)
        if short := [str(path) for path in whole if shown.get(path) != whole[path]]:
            limit = "limit" if room == MOST_AT_START else "third of the model's window"
            self._ctx.warn(
                f"the instructions take more than the {limit} ({room // 1000} kB), so the model "
                f"does not get all of {name_files(short, 5)}; shorten them, or move parts into "
                "skills or subfolders"
            )
        return {path: f"Instructions from {path}:\n{text}" for path, text in shown.items()}

    def more(self, paths: Iterable[Path], prompts: Iterable[str]) -> dict[Path, str]:
        """Return what holds for these paths and prompts, beyond what every agent is told."""
        known, found = self._whole, dict[Path, str]()
        for method, subjects in ("for_prompt", prompts), ("for_path", paths):
            for subject in subjects:
                found |= self._collect(methodcaller(method, subject))
        return {
            path: text
            for path, text in found.items()
            if path not in known and text not in known.values()
        }

    def _collect(
        self, ask: Callable[[InstructionSource], Iterable[Instructions]]
    ) -> dict[Path, str]:
        found: dict[Path, str] = {}
        for id, source in self._sources.items():
            try:
                for each in ask(source):
                    if text := each.text.strip():
                        found.setdefault(Path(each.path), text)
            except PLUGIN_FAULTS as error:
                self._warn(id, error)
        return found

    def _warn(self, id: str, error: BaseException) -> None:
        self._ctx.warn(f"instructions from {id} are left out: {describe_fault(error)}")


def fitted(texts: Mapping[Path, str], room: int) -> dict[Path, str]:
    """Fit texts into `room` bytes. The longest lose their ends first, and then the last ones go."""
    sizes = {path: len(text.encode(errors="replace")) for path, text in texts.items()}
    room = longest = left = max(room, _LEAST_SHOWN)
    for number, size in enumerate(sorted(sizes.values())):
        if size > (even_share := left // (len(sizes) - number)):
            longest = max(even_share, _LEAST_SHOWN)
            break
        left -= size
    shown = {}
    for path, text in texts.items():
        if (size := min(sizes[path], longest)) <= room:
            room -= size
            if size < sizes[path]:
                text = text.encode(errors="replace")[:size].decode(errors="ignore") + REST_LEFT_OUT
            shown[path] = text
    return shown


def _judge(project: Project, path: Path) -> Verdict:
    from oceancode.workspace.permissions import Permissions

    settings = project.settings
    rules = Permissions(settings.permissions, hidden=settings.sandbox.hidden, others=project._rules)
    return rules.judge("read", str(path), Place(project.root, project.cwd))


def _is_secret(project: Project, path: Path) -> bool:
    from oceancode.workspace.permissions import Permissions

    # Our own folder is guarded for its settings, but it is also where the user's notes belong.
    if path.suffix.lower() == ".md" and path.is_relative_to(project.config_dir):
        path = resolved(path)
    real = resolved(path)
    if real.suffix.lower() == ".md" and real.is_relative_to(resolved(project.config_dir)):
        return False
    place = Place(project.root, project.cwd)
    return Permissions(PermissionSettings()).judge("read", str(path), place).guarded
