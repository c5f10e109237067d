"""Tells which folders of installed dependencies have been changed."""

import asyncio
from pathlib import Path

from oceancode.workspace.local.copies.ignored_work import has_changed
from oceancode.workspace.local.copies.preparing import dependency_folders
from oceancode.workspace.local.git import disk_errors
from oceancode.workspace.local.snapshots import Snapshots


async def changed_dependencies(snapshots: Snapshots, moment: int) -> list[str]:
    """Name the folders that changed after `moment`, which is in nanoseconds.

    Each path is from the tree's top, and ends in a slash.
    """
    root, ignored = snapshots.root, (await snapshots.baseline()).unseen

    def find() -> list[Path]:
        return [each for each in dependency_folders(root, ignored) if has_changed(each, moment)]

    with disk_errors():
        return [f"{each.relative_to(root)}/" for each in await asyncio.to_thread(find)]
