"""Where a worktree and the facts about it are kept."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from oceancode.paths import MAIN_TREE_FILE, data_dir, project_data_dir, replace_file, resolved
from oceancode.records import record
from oceancode.workspace.local.copies.copy import digest, slug
from oceancode.workspace.local.snapshots import MOST_NEW_BYTES, Snapshots

_SHARED = ("allowed.json", "preflight.json", "prompts.json")


@record
class Start:
    """How a worktree began. This is stored before git is told of it."""

    branch: str
    folder: str
    """Its name is never used again, so a later worktree inherits no history for undo."""
    commit: str
    shared_commit: str
    """The last commit that it had in common with the project, if there was one."""
    owns_branch: bool
    follows: str = ""
    """The remote branch from which the branch was made, if any."""

    @property
    def carries(self) -> bool:
        """Whether it began with the project's uncommitted changes, as a new branch does."""
        return self.owns_branch and not self.follows


@record
class Worktree:
    main: Path
    """The root of the project."""
    start: Start

    @classmethod
    def named(cls, main: Path, branch: str) -> Worktree | None:
        return cls._load(main, facts_folder(main, branch))

    @classmethod
    def all_of(cls, main: Path) -> list[Worktree]:
        found = (cls._load(main, each) for each in project_data_dir(main).glob("worktrees/*/"))
        return sorted(filter(None, found), key=lambda each: each.name)

    @classmethod
    def at(cls, main: Path, root: Path) -> Worktree | None:
        return next((each for each in cls.all_of(main) if each.root == root), None)

    @classmethod
    def _load(cls, main: Path, facts: Path) -> Worktree | None:
        with suppress(OSError, ValueError, TypeError):
            found = cls(main, Start(**json.loads((facts / "start.json").read_bytes())))
            return found if found.facts == facts else None
        return None

    @property
    def name(self) -> str:
        return self.start.branch

    @property
    def root(self) -> Path:
        # Tools such as Docker Compose name things after the project's folder.
        own_name = self.main.name.replace(os.pathsep, "-") or "project"
        return resolved(data_dir() / "worktrees") / self.start.folder / own_name

    @property
    def facts(self) -> Path:
        return facts_folder(self.main, self.name)

    @property
    def is_whole(self) -> bool:
        return (self.facts / "whole.json").exists() and self.root.is_dir()

    def store(self) -> None:
        """Note the worktree, and have it share what the user has told the project."""
        replace_file(self.facts / "start.json", json.dumps(asdict(self.start)).encode())
        own, shared = project_data_dir(self.root), project_data_dir(self.main)
        replace_file(own / MAIN_TREE_FILE, os.fsencode(self.main))
        for name in _SHARED:
            (own / name).symlink_to(Path("..", shared.name, name))

    def snapshots(self, root: Path) -> Snapshots:
        """Return the snapshots of the project or of the worktree. Each can read the other's."""
        folders = {self.main: self.facts / "project", self.root: self.facts / "own"}
        others = [folder / "objects" for tree, folder in folders.items() if tree != root]
        return Snapshots(root, folders[root], alternates=others, largest_file=MOST_NEW_BYTES)


def label(branch: str) -> str:
    return slug(branch) or "branch"


def facts_folder(main: Path, branch: str) -> Path:
    name = f"{label(branch)}-{digest(os.fsencode(branch))[:8]}"
    return project_data_dir(main) / "worktrees" / name
