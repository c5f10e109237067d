"""Writes down what one run changed, step by step, in a file that survives a kill."""

import json
import time
import zlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import field
from pathlib import Path
from typing import Any, Literal

from oceancode.paths import replace_file
from oceancode.records import record
from oceancode.workspace.local.git import GitError
from oceancode.workspace.local.snapshots.applying import Change, Version, changes_from

Changes = dict[str, Change]
Remark = Literal["lost", "unfollowed", "outside", "moved in", "committed", "outlived", "background"]
"""Something about a run that undo cannot reverse. `wording.py` explains each kind."""
Heads = dict[str, tuple[str, int]]
"""For each repository, what is checked out and the size of its `HEAD` log."""


@record
class Step:
    """The changes made by one edit, or during one period in which commands were running."""

    began: float
    ended: float
    changes: Changes
    exact: bool
    """True if the files were named beforehand, so that nobody else's change is among them."""


@record
class Checkout:
    """A command moved a repository to another branch, which undo never moves back."""

    repository: str
    was: str
    now: str
    """`was` and `now` are the values of `HEAD` before and after."""
    files: dict[str, str]
    """The files that the checkout changed, each with its blob on the old branch, if any."""


@record
class UndoJournal:
    file: Path
    session: str = ""
    prompt: str = ""
    updated: float = 0
    steps: list[Step] = field(default_factory=list)
    checkouts: list[Checkout] = field(default_factory=list)
    failure: str = ""
    """The reason why the journal cannot be relied on, or "" if it can."""

    # These fields say what a kill would leave unfinished.
    ran_commands: bool = False
    commands_since: float | None = None
    heads: Heads = field(default_factory=dict)
    editing: dict[str, Version | None] = field(default_factory=dict)
    seen: dict[str, Version | None] = field(default_factory=dict)
    """Each path that anyone has changed since the inventory was taken."""

    # These fields are known once the run has ended.
    ended: bool = False
    project: dict[str, int] = field(default_factory=dict)
    ignored: set[str] = field(default_factory=set)
    """Files that git ignores and only commands changed."""
    remarks: dict[Remark, set[str]] = field(default_factory=dict)
    """The paths that each kind of remark is about."""
    disputed: Changes = field(default_factory=dict)
    """Changes made after a killed run's last sign of life, which may be the user's."""

    @classmethod
    def load(cls, file: Path) -> "UndoJournal":
        journal = cls(file, updated=began(file.stem))
        try:
            # A last line with no newline was cut short by a kill, before its action took effect.
            for line in file.read_bytes().split(b"\n")[:-1]:
                if int(line[:8], 16) != zlib.crc32(line[9:]):
                    raise ValueError
                journal._apply(*json.loads(line[9:]))
        except FileNotFoundError:
            journal.failure = f"its record, {file}, is missing"
        except OSError as error:
            journal.failure = f"its record, {file}, cannot be read ({error.strerror})"
        except ValueError:
            journal.failure = f"its record, {file}, is damaged"
        return journal

    @property
    def id(self) -> str:
        return self.file.stem

    @property
    def receipt(self) -> Path:
        """The file that lists what an undo changed. It exists only while the run is undone."""
        return self.file.with_suffix(".undone")

    @property
    def lost(self) -> set[str]:
        """The changed paths whose earlier content could not be stored."""
        return self.remarks.get("lost", set())

    @property
    def changed_nothing(self) -> bool:
        """Whether the run surely changed nothing. Undo silently skips only such a run."""
        if not self.ended or self.failure or self.disputed or self.remarks.keys() - {"background"}:
            return False
        paths = (path for layer in layers(self.steps) for path in layer)
        return all(git_folder_of(path) not in (None, path) for path in paths)

    def remark(self, kind: Remark, paths: Collection[str] = ("",)) -> None:
        if not self.remarks.get(kind, set()).issuperset(paths):
            self.append("remark", [kind, sorted(paths)], when=self.updated)

    def changed_by_commands_alone(self) -> set[str]:
        by_name = {path for step in self.steps if step.exact for path in step.changes}
        return {path for step in self.steps for path in step.changes} - by_name

    def append(self, kind: str, value: Any = None, when: float | None = None) -> None:
        text = json.dumps([kind, when or time.time(), value], default=vars).encode()
        with self.file.open("ab") as file:
            file.write(b"%08x %b\n" % (zlib.crc32(text), text))
        self._apply(*json.loads(text))

    def drop_partial_line(self) -> None:
        """Drop a last line that was cut short, so that more lines can follow."""
        with self.file.open("r+b") as file:
            file.truncate(file.read().rfind(b"\n") + 1)

    def _apply(self, kind: str, when: float, value: Any) -> None:
        self.updated = max(self.updated, when)
        match kind:
            case "began":
                self.session, self.prompt = value["session"], self.prompt or value["prompt"]
                self.project = value.get("project", {})
                self.ended, self.ran_commands, self.seen = False, False, {}
            case "seen":
                self.seen |= _versions(value)
            case "commands":
                self.ran_commands, self.commands_since, self.heads = True, when, value
            case "editing":
                self.editing |= _versions(value)
            case "edited":
                self._add(Step(when, when, changes_from(value["changes"]), exact=True))
                self.editing = {p: v for p, v in self.editing.items() if p not in value["paths"]}
            case "swept":
                changes = changes_from(value["changes"])
                self._add(Step(self.commands_since or when, when, changes, exact=False))
                self.seen |= {path: change.new for path, change in changes.items()}
                self.checkouts += (Checkout(**each) for each in value["checkouts"])
                self.commands_since = when if value["goes_on"] else None
                self.heads = value["heads"]
            case "disputed":
                self.disputed |= changes_from(value)
            case "ended":
                self.ended, self.project, self.ignored = True, value["project"], {*value["ignored"]}
            case "remark":
                self.remarks.setdefault(value[0], set()).update(value[1])
            case "own steps":
                self.steps = [
                    Step(**each | {"changes": changes_from(each["changes"])}) for each in value
                ]
            case "failed":
                self.failure = value

    def _add(self, step: Step) -> None:
        if step.changes:
            self.steps.append(step)


@record
class Receipt:
    """What an undo changed."""

    time: float
    changes: Changes
    skipped: bool = False
    batch: str = ""
    """The runs that were undone in one go share this, and are redone in one go."""

    @classmethod
    def load(cls, file: Path) -> "Receipt":
        try:
            plain = json.loads(file.read_bytes())
            changes, batch = changes_from(plain["changes"]), plain.get("batch", "")
            return cls(float(plain["time"]), changes, plain["skipped"], batch)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise GitError(f"the record of an undo, {file}, is damaged") from None

    def save(self, file: Path) -> None:
        replace_file(file, json.dumps(vars(self)).encode())


def began(run_id: str) -> float:
    return int(run_id.partition("-")[0]) / 1e9


def layers(steps: Iterable[Step]) -> list[Changes]:
    """Merge consecutive steps into layers of changes.

    A new layer starts wherever someone else changed one of the layer's files between two steps.
    """
    joined: list[Changes] = [{}]
    for step in steps:
        top = joined[-1]
        if any(path in top and top[path].new != old for path, (old, _) in step.changes.items()):
            joined.append(top := {})
        for path, change in step.changes.items():
            top[path] = Change(top[path].old, change.new) if path in top else change
    return [
        {path: each for path, each in layer.items() if each.old != each.new} for layer in joined
    ]


def overall(stack: Iterable[Changes]) -> Changes:
    """Return the change from each path's first version in `stack` to its last."""
    net: Changes = {}
    for layer in stack:
        net |= {path: Change(net.get(path, each).old, each.new) for path, each in layer.items()}
    return net


def _versions(plain: Mapping[str, list[Any] | None]) -> dict[str, Version | None]:
    return {path: Version._make(each) if each else None for path, each in plain.items()}


def git_folder_of(path: str) -> str | None:
    """Return the `.git` of a nested repository that `path` is or lies in, if there is one."""
    at = f"{path}/".lower().find("/.git/")
    return path[: at + 5] if at >= 0 else None
