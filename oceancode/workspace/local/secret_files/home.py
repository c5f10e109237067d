"""Lists the text files in the home folder that hold credentials."""

import os
from collections.abc import Iterator
from itertools import islice

from oceancode.workspace.sensitive import CREDENTIALS, xdg_locations

_ALSO = (".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml", ".m2/settings.xml")
"""These are settings, but an index's password may stand in them."""
_NOT_TEXT = ("Library/", ".gnupg", ".password-store", ".mozilla", "chrom", "keyrings", "_history")
_BULK = {"bin", "buildx", "cli-plugins", "cliextensions", "desktop", "logs", "virtenv"}
_NO_SECRETS = (".pub", ".log", ".db", ".lock", "known_hosts", "known_hosts.old", "authorized_keys")
_DEPTH = 2
_MOST_FILES = 100


def credential_files() -> Iterator[tuple[str, int]]:
    """Yield the path and the size of each."""
    home = os.path.expanduser("~")  # noqa: PTH111 (This one never raises.)
    try:
        present = set(os.listdir(home))  # noqa: PTH208
    except OSError:
        return
    for name in (*CREDENTIALS, *_ALSO):
        if not any(word in name for word in _NOT_TEXT):
            at_home = [f"{home}/{name}"] if name.partition("/")[0] in present else []
            for path in (*at_home, *xdg_locations(name)):
                yield from islice(_files(path, _DEPTH), _MOST_FILES)


def _files(path: str, depth: int) -> Iterator[tuple[str, int]]:
    try:
        size = os.stat(path).st_size  # noqa: PTH116
        names = sorted(os.listdir(path))  # noqa: PTH208
    except NotADirectoryError:
        if os.path.isfile(path):  # noqa: PTH113
            yield path, size
        return
    except OSError:
        return
    for name in names[:_MOST_FILES] if depth >= 0 else ():
        is_bulk = name in _BULK or (path.endswith("/.kube") and "cache" in name)
        if not (is_bulk or name.endswith(_NO_SECRETS)):
            yield from _files(f"{path}/{name}", depth - 1)
