"""Reads and builds git's trees in an index of our own, so that the user's is left alone."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from oceancode import temporary_folder
from oceancode_batch.origins import Origin

SUBMODULE = b"160000"
Entries = dict[bytes, tuple[bytes, bytes]]
"""A mode and an object, by path."""


async def add_working_files(origin: Origin, env: dict[str, str]) -> None:
    index = await origin.word("rev-parse", "--path-format=absolute", "--git-path", "index")
    with suppress(FileNotFoundError):
        shutil.copy2(index, env["GIT_INDEX_FILE"])
    listed = await origin.git("ls-files", "-cozv", "--exclude-standard", stdin=b"", **env)
    # Git can be told to overlook a changed file, but a patch must fit it all the same.
    overlooked = re.findall(rb"(?:^|\0)[hsS] ([^\0]+)", listed)
    if there := [
        each for each in overlooked if Path(origin.files or "", os.fsdecode(each)).exists()
    ]:
        for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
            await origin.git("update-index", flag, "-z", "--stdin", stdin=b"\0".join(there), **env)
    # Git refuses to add an inner repository that has no commit, so each gets a stand-in first.
    if inner := re.findall(rb"(?:^|\0)\? ([^\0]+)/(?=\0)", listed):
        stand_in = (await origin.git("hash-object", "--stdin")).strip()
        await _put(origin, dict.fromkeys(inner, (SUBMODULE, stand_in)), env)
    await origin.word("-c", "core.safecrlf=false", "add", "-A", **env)


async def entries_of(origin: Origin, tree: str, prefix: bytes = b"") -> Entries:
    listed = await origin.git("ls-tree", "-rz", tree)
    found = re.findall(rb"(\d+) \w+ (\w+)\t([^\0]+)\0", listed)
    return {prefix + path: (mode, id) for mode, id, path in found}


async def tree_with(origin: Origin, tree: str, entries: Entries) -> str:
    if not entries:
        return tree
    with own_index(origin) as env:
        await origin.word("read-tree", tree, **env)
        await _put(origin, entries, env)
        return await origin.word("write-tree", **env)


async def _put(origin: Origin, entries: Entries, env: dict[str, str]) -> None:
    lines = b"".join(b"%b %b\t%b\0" % (*each, path) for path, each in entries.items())
    await origin.git("update-index", "-z", "--index-info", stdin=lines, **env)


@contextmanager
def own_index(origin: Origin) -> Iterator[dict[str, str]]:
    with temporary_folder(origin.objects) as folder:
        yield {"GIT_INDEX_FILE": f"{folder}/index"}
