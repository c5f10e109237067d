"""Tells a private key that git does not track from a certificate or a test's fixture."""

import functools
import os
import re
from contextlib import suppress
from pathlib import Path

from oceancode.workspace.local.git import Repository, split
from oceancode.workspace.sensitive import KEY_ENDINGS, KEY_STORES, is_named_like_a_key

KEY_WORD = rf"\.({'|'.join(KEY_ENDINGS)})|id_(rsa|dsa|ecdsa|ed25519)"
_MOST_READ = 1_000_000


def is_private_key(path: Path, root: Path) -> bool:
    name = path.name.lower()
    if not is_named_like_a_key(name) or not os.path.isfile(path):  # noqa: PTH113 (never raises)
        return False
    return _holds_a_key(path, name.rpartition(".")[2]) and not _is_tracked(path, root)


def _holds_a_key(path: Path, ending: str) -> bool:
    if ending in KEY_STORES:
        return True
    try:
        with path.open("rb") as file:
            text = file.read(_MOST_READ)
    except OSError:
        return False
    if b"PRIVATE KEY" in text:
        return True
    # A `.key` may hold a bare secret, as Rails' `master.key` does.
    return ending == "key" and not re.search(rb"-BEGIN [A-Z ]*(PUBLIC KEY|CERTIFICATE)", text)


def _is_tracked(path: Path, root: Path) -> bool:
    folders = (each for each in path.parents if each.is_relative_to(root))
    if repository := next(filter(None, map(Repository.at, folders)), None):
        with suppress(OSError):
            index = (repository.folder / "index").stat()
            tracked = _tracked_keys(repository, (index.st_ino, index.st_mtime_ns))
            return str(path.relative_to(repository.root)) in tracked
    return False


@functools.lru_cache(maxsize=16)
def _tracked_keys(repository: Repository, _version: tuple[int, int]) -> frozenset[str]:
    """A search may meet hundreds of fixtures, so git is asked once for each state of its index."""
    names = [*(f":(icase)*.{ending}" for ending in KEY_ENDINGS), ":(icase)*id_*"]
    return frozenset(split(repository.git_blocking("ls-files", "-z", "--", *names)))
