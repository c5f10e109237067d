"""Stores the files that a checkout converts, such as those of LFS, as they are after that."""

import os
import re
from collections import defaultdict

from oceancode import temporary_folder
from oceancode_batch.indexes import Entries, own_index
from oceancode_batch.origins import Origin

_FILES = (b"100644", b"100755")


async def converted(
    origin: Origin, tree: str, entries: Entries, is_on_disk: bool
) -> tuple[Entries, Entries]:
    """Return the files to which a checkout only gives CRLF, and all that it converts or filters."""
    with own_index(origin) as env, temporary_folder(origin.objects) as empty:
        top = origin.files if is_on_disk and origin.files else empty
        env |= {"GIT_DIR": str(origin.git_dir), "GIT_WORK_TREE": str(top)}
        await origin.word("read-tree", tree, **env)
        files = b"\0".join(path for path, (mode, _) in entries.items() if mode in _FILES)
        paths, filtered = await _with_conversions(origin, files, env)
        if paths and top != origin.files:
            remote = ["-c", f"remote.origin.url={origin.url}"] * bool(origin.url)  # LFS needs it.
            await origin.git(
                *remote, "checkout-index", "-z", "--stdin", stdin=b"\0".join(paths), **env
            )
        if not (paths := [path for path in paths if (top / os.fsdecode(path)).is_file()]):
            return {}, {}
        lines = b"".join(b'"%b"\n' % re.sub(rb'["\\\n]', _octal, path) for path in paths)
        ids = await origin.git(
            "hash-object", "-w", "--no-filters", "--stdin-paths", stdin=lines, **env
        )
    every = {path: (entries[path][0], id) for path, id in zip(paths, ids.split(), strict=True)}
    return {path: each for path, each in every.items() if path not in filtered}, every


async def _with_conversions(
    origin: Origin, files: bytes, env: dict[str, str]
) -> tuple[list[bytes], set[bytes]]:
    """Return the files that differ in a checkout, and those of them that pass through a filter."""
    words = "check-attr", "--cached", "-z", "--stdin", "--all"
    fields = (await origin.git(*words, stdin=files, **env)).split(b"\0")
    stated = defaultdict[bytes, set[bytes]](set)
    for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        if value != b"unset":
            stated[value if name == b"eol" else name].add(path)
    encoded = stated[b"working-tree-encoding"]  # The clone's own git sees to these.
    filtered = (stated[b"filter"] | stated[b"ident"]) - encoded
    return sorted(filtered | (stated[b"crlf"] - encoded)), filtered


def _octal(found: re.Match[bytes]) -> bytes:
    return b"\\%03o" % found[0][0]
