"""Writes a command's changes as a diff for the user: bounded, and without what may be a secret."""

import asyncio
import os
import re
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from oceancode.text import count, name_files
from oceancode.workspace.diffing import unified
from oceancode.workspace.local.git import small_blobs
from oceancode.workspace.local.secret_files.names import kind_of
from oceancode.workspace.local.snapshots.applying import Version, is_file
from oceancode.workspace.local.snapshots.store import SnapshotStore, git_mode
from oceancode.workspace.local.undo.identity import content_without_path
from oceancode.workspace.local.undo.journal import Changes

MOST_FILES = 40
MOST_LINES_A_FILE = 400
MOST_CHARACTERS = 50_000
LARGEST = 1 << 20
_LONGEST_FILE_DIFF = 20_000
_QUICK_BYTES = 20_000
_MOST_NAMED = 5
_PRIVATE = "[It may hold secrets, so its changes are not shown.]\n"
_TOO_LARGE = "[It is too large to show.]\n"


class _File(NamedTuple):
    old_path: str
    path: str
    old: Version | None
    new: Version | None


async def command_diff(
    store: SnapshotStore,
    layers: Sequence[Changes],
    ignored: Collection[str],
    is_private: Callable[[str], bool],
) -> str:
    """Return the diff of each layer's files. The `ignored` ones are left out without a word."""
    every = [file for layer in layers for file in _files(layer)]
    files = [each for each in every if each.path not in ignored or each.old_path not in ignored]

    def is_hidden(path: str) -> bool:
        kind = kind_of(path.rpartition("/")[2])
        return path in ignored or kind not in (None, "sample") or is_private(path)

    # Of a file that was moved, no content is shown, so the rules need not be asked.
    private = {
        each for each in files[:MOST_FILES] if each.path == each.old_path and is_hidden(each.path)
    }
    wanted = (each for each in files[:MOST_FILES] if each not in private and _is_rewritten(each))
    blobs = {v.content for each in wanted for v in (each.old, each.new) if v and v.is_blob}
    contents = await _read(store, blobs)

    def write() -> str:
        parts, room = [], MOST_CHARACTERS
        for each in files[:MOST_FILES]:
            part = _header(each) + (_PRIVATE if each in private else _body(each, contents))
            if (room := room - len(part)) < 0:
                break
            parts.append(part)
        if rest := [each.path for each in files[len(parts) :]]:
            parts.append(listing(f"{count(len(rest), 'more file')} changed", rest))
        return "".join(parts)

    is_quick = sum(map(len, contents.values())) <= _QUICK_BYTES
    return write() if is_quick else await asyncio.to_thread(write)


def listing(words: str, paths: Sequence[str]) -> str:
    """Return a line for the end of a diff, which names files that it does not show."""
    return f"[{words}: {_spelt(name_files(paths, _MOST_NAMED))}]\n"


def _files(layer: Changes) -> Iterator[_File]:
    """Yield the changed files in order. One that was only moved is one change, not two."""
    pairs = {
        path: (old if is_file(old) else None, new if is_file(new) else None)
        for path, (old, new) in sorted(layer.items())
    }
    gone: dict[str, list[str]] = {}
    for path, (old, new) in reversed(pairs.items()):
        if old and not new:
            gone.setdefault(content_without_path(old), []).append(path)
    origins = {
        path: sources.pop()
        for path, (old, new) in pairs.items()
        if new and not old and (sources := gone.get(content_without_path(new)))
    }
    moved = set(origins.values())
    for path, (old, new) in pairs.items():
        if path in origins:
            yield _File(origins[path], path, pairs[origins[path]][0], new)
        elif path not in moved and _as_git_sees(old) != _as_git_sees(new):
            yield _File(path, path, old, new)


def _as_git_sees(version: Version | None) -> tuple[str, str] | None:
    return (git_mode(version.mode), version.content) if version else None


def _is_rewritten(file: _File) -> bool:
    return not (
        file.old and file.new and content_without_path(file.old) == content_without_path(file.new)
    )


def _header(file: _File) -> str:
    old_name, name = _spelt(file.old_path), _spelt(file.path)
    lines = [f"diff --git a/{old_name} b/{name}"]
    if not file.old:
        lines += [f"new file mode {git_mode(file.new.mode)}"] if file.new else []
    elif not file.new:
        lines += [f"deleted file mode {git_mode(file.old.mode)}"]
    elif (was := git_mode(file.old.mode)) != (now := git_mode(file.new.mode)):
        lines += [f"old mode {was}", f"new mode {now}"]
    if old_name != name:
        lines += [f"rename from {old_name}", f"rename to {name}"]
    return "".join(f"{each}\n" for each in lines)


def _body(file: _File, contents: Mapping[str, bytes]) -> str:
    if not _is_rewritten(file):
        return ""
    if any(each and each.content not in contents for each in (file.old, file.new)):
        return _TOO_LARGE
    before = contents[file.old.content] if file.old else None
    after = contents[file.new.content] if file.new else b""
    if any(b"PRIVATE KEY-----" in each for each in (before or b"", after)):
        return _PRIVATE
    if not (before or after):
        return ""
    lines = re.findall(r".*\n", unified(_spelt(file.path), before, after))
    if not file.new and lines[1:]:
        lines[1] = "+++ /dev/null\n"
    # Only whole lines are kept, since a secret that is cut in two may not be recognised.
    kept, room = 0, _LONGEST_FILE_DIFF
    while kept < min(len(lines), MOST_LINES_A_FILE) and (room := room - len(lines[kept])) >= 0:
        kept += 1
    return "".join(lines[:kept]) + ("[The rest of its diff is left out.]\n" if lines[kept:] else "")


def _spelt(path: str) -> str:
    return os.fsencode(path).decode(errors="replace").replace("\n", "\\n")


async def _read(store: SnapshotStore, blobs: Collection[str]) -> dict[str, bytes]:
    """Read the blobs that are small enough. Most were just stored, and need no git process."""
    contents: dict[str, bytes] = {}
    elsewhere = set(blobs)
    for blob in blobs:
        with (
            suppress(OSError, zlib.error),
            (store.objects / blob[:2] / blob[2:]).open("rb") as file,
        ):
            inflater = zlib.decompressobj()
            size = min(os.fstat(file.fileno()).st_size, 2 * LARGEST)
            stored = inflater.decompress(file.read(size), LARGEST)
            elsewhere.remove(blob)
            if inflater.eof:
                contents[blob] = stored.partition(b"\0")[2]
    if elsewhere:
        contents |= await small_blobs(store.git, elsewhere, LARGEST)
    return contents
