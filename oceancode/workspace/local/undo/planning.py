"""Decides, file by file, what an undo or a redo will do. Nothing in the project changes here."""

from collections.abc import Iterable, Sequence
from dataclasses import field
from pathlib import Path

from oceancode.records import record
from oceancode.workspace.generated import is_test_output
from oceancode.workspace.local.git import GitError
from oceancode.workspace.local.snapshots.applying import Change, Version, is_file, same_content
from oceancode.workspace.local.snapshots.write_back import Conflict
from oceancode.workspace.local.undo import wording
from oceancode.workspace.local.undo.checkouts import read_heads
from oceancode.workspace.local.undo.content_store import ContentStore, size_of
from oceancode.workspace.local.undo.journal import (
    Changes,
    UndoJournal,
    began,
    git_folder_of,
    overall,
)
from oceancode.workspace.local.undo.reversal import Reversal
from oceancode.workspace.local.undo.wording import named


@record
class Plan:
    changes: Changes = field(default_factory=dict)
    """The changes from the files as they are to the files as they will be."""
    copies: dict[Path, Version] = field(default_factory=dict)
    """The content that neither undo nor redo would bring back, by the file to save it in."""
    notes: list[str] = field(default_factory=list)


class Planner:
    """Plans how to reverse `layers`, which are the run's changes or, for a redo, its undo's."""

    def __init__(
        self,
        contents: ContentStore,
        run: UndoJournal,
        layers: Sequence[Changes],
        kept: Path,
        *,
        force: bool,
    ) -> None:
        self._contents, self._run, self._kept, self._force = contents, run, kept, force
        self._net = overall(layers)
        # Undo never moves a repository's refs. It only removes or restores a whole repository.
        whole = {path for path, change in self._net.items() if not all(change)}
        self._layers = list(layers)
        self._drop(p for p in self._net if (git := git_folder_of(p)) and git not in whole)
        self._plan = Plan()

    async def for_undo(self) -> Plan:
        run = self._run
        self._plan.notes += wording.remarks(run)
        self._drop(run.lost | self._moved_away(run.lost))
        self._leave_checkouts()
        if run.disputed:
            why = (
                "changed after the last sign of life of the run, which may or may not have done it"
            )
            self._leave({path: old for path, (old, _) in run.disputed.items()}, f"These {why}")
        return await self.plan()

    async def plan(self) -> Plan:
        """Plan the reversal. Redo calls this directly, since it has nothing to leave out first."""
        contents, layers = self._contents, self._layers
        blobs = (v for layer in layers for pair in layer.values() for v in pair if v and v.is_blob)
        await self._require(blobs)
        now = await contents.capture(self._net.keys() & overall(layers), self._versions)
        reversal = Reversal(contents, now, since=began(self._run.id))
        await reversal.take_back(layers)
        self._settle_conflicts(reversal)
        pairs = ((path, Change(now, reversal.wanted[path])) for path, now in reversal.now.items())
        self._plan.changes = {path: change for path, change in pairs if change.old != change.new}
        needed = (new for old, new in self._plan.changes.values() if not same_content(old, new))
        # Content that is on disk now is stored when it is overwritten.
        present = set(reversal.now.values())
        await self._require([*needed, *(v for v in self._plan.copies.values() if v not in present)])
        return self._plan

    def _versions(self, path: str) -> list[Version | None]:
        return [version for layer in self._layers for version in layer.get(path, ())]

    def _drop(self, paths: Iterable[str]) -> None:
        gone = set(paths)
        self._layers = [{p: c for p, c in each.items() if p not in gone} for each in self._layers]

    def _leave(self, earlier: dict[str, Version | None], why: str) -> None:
        self._plan.notes.append(f"{why}, so they stay as they are: {named(earlier)}.")
        self._save(earlier, "earlier", "Their earlier content")

    def _save(self, versions: dict[str, Version | None], name: str, what: str) -> None:
        folder = self._kept / name
        files = {p: v for p, v in versions.items() if v and is_file(v) and p not in self._run.lost}
        if files:
            self._plan.copies |= {folder / path: version for path, version in files.items()}
            self._plan.notes[-1] += f" {what} is kept in {folder}."

    def _moved_away(self, lost: set[str]) -> set[str]:
        """Return the new files that may be the lost ones renamed, and so their only copies."""
        olds = {self._net[path].old for path in lost & self._net.keys()}
        sizes = {size_of(old) for old in olds if old and old.is_bulky}
        found = {
            path
            for path, (_, new) in self._net.items()
            if new and (new in olds or (new.is_bulky and size_of(new) in sizes))
        }
        if found := found - lost:
            self._plan.notes.append(f"It may live on in {named(found)}, which is left as it is.")
        return found

    def _leave_checkouts(self) -> None:
        run = self._run
        for repository in dict.fromkeys(each.repository for each in run.checkouts):
            moves = [each for each in run.checkouts if each.repository == repository]
            first = moves[0]
            head = read_heads(self._contents.root, [repository]).get(repository)
            if not head or head[0] == first.was:
                continue
            paths = {path for each in moves for path in each.files} & self._net.keys()
            olds = {path: old for path in paths if (old := self._net[path].old)}
            files = [path for path in paths if any(map(is_file, self._net[path]))]
            self._plan.notes.append(wording.checkout_stays(first, moves[-1].now, files))
            uncommitted: dict[str, Version | None] = {
                path: old for path, old in olds.items() if old.content != first.files.get(path)
            }
            self._save(uncommitted, "earlier", "What was not committed of them")
            self._drop(paths)

    def _settle_conflicts(self, reversal: Reversal) -> None:
        conflicts = set(reversal.conflicts)
        earlier = {path: self._net[path].old if path in self._net else None for path in conflicts}
        for git in set(filter(None, map(git_folder_of, conflicts))):
            conflicts -= self._settle_repository(git, reversal)
        # An ignored log that has grown since the run must not block the whole undo.
        if unimportant := set() if self._force else conflicts & self._run.ignored:
            # A database's companion files, such as `app.db-wal`, must stay as long as it does.
            companions = tuple(f"{path}-" for path in unimportant)
            for path in (
                p for p in reversal.now.keys() & self._net.keys() if p.startswith(companions)
            ):
                reversal.wanted[path], earlier[path] = reversal.now[path], self._net[path].old
                unimportant.add(path)
            if reported := {
                path: earlier[path] for path in unimportant if not is_test_output(path)
            }:
                self._leave(reported, "These ignored files have changed since")
            conflicts -= unimportant
        if conflicts and not self._force:
            raise Conflict(sorted(conflicts))
        if conflicts:
            reversal.wanted |= {path: earlier[path] for path in conflicts if path in self._net}
            self._plan.notes.append(f"This overwrites later changes to {named(conflicts)}.")
            later = {path: reversal.now[path] for path in conflicts}
            self._save(
                later, f"overwritten-{len(list(self._kept.glob('*')))}", "What they hold now"
            )

    def _settle_repository(self, git: str, reversal: Reversal) -> set[str]:
        """Leave a nested repository untouched if it has been used since the run.

        Returns the paths that are no longer in conflict.
        """
        top, index = git.removesuffix(".git"), f"{git}/index"
        if {path for path in reversal.conflicts if git_folder_of(path) == git} == {index}:
            # Even `git status` rewrites the index, so that is no sign of use.
            reversal.wanted[index] = self._net[index].old
            return {index}
        inside = {path for path in reversal.now if f"{path}/".startswith(top)}
        reversal.wanted |= {path: reversal.now[path] for path in inside}
        self._plan.notes.append(f"The repository in {top} has been used since, and is left whole.")
        return inside

    async def _require(self, versions: Iterable[Version | None]) -> None:
        if missing := await self._contents.missing(versions):
            paths = [
                p for p in self._net if any(v and v.content in missing for v in self._versions(p))
            ]
            raise GitError(
                f"the store in {self._contents.folder} is damaged: "
                f"it lacks content of {named(paths)}"
            )
