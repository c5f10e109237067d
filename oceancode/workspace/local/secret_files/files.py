"""Reads the files that hold secrets, and reads each again when it changes."""

import os
import stat
from contextlib import suppress

from oceancode.redaction import Secrets
from oceancode.redaction.formats import Kind, decoded, placeholders_of, secrets_of
from oceancode.workspace.local.secret_files.rotation import Rotation
from oceancode.workspace.local.secret_files.stamps import Stamp, has_changed, stamp_of

_LARGEST = 1_000_000


class Files:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._known: dict[str, tuple[Kind, Stamp | None]] = {}
        self._rotation = Rotation()
        self._learnt: set[int] = set()

    def follow(self, path: str, kind: Kind) -> int:
        """Read a file unless it is as it was, and return the number of bytes read."""
        known = self._known.get(path)
        with suppress(OSError, ValueError):
            info = os.stat(path)  # noqa: PTH116 (A `Path` takes longer to make than this call.)
            if known and not has_changed(info, known[1]):
                return 0
            # A password manager may serve `.env` as a named pipe, which must not be opened.
            if stat.S_ISREG(info.st_mode) and info.st_size <= _LARGEST:
                self._known[path] = kind, stamp_of(info)
                if not known:
                    self._rotation.add(path)
                with open(path, "rb", opener=_without_waiting) as file:
                    self.learn(kind, path.rpartition("/")[2], decoded(file.read(_LARGEST)))
                return info.st_size
        return 0

    def check(self, *, everything: bool = False) -> None:
        for path in list(self._known) if everything else self._rotation.due():
            self.follow(path, self._known[path][0])

    def learn(self, kind: Kind, name: str, text: str) -> None:
        if (digest := hash((kind, name, text))) in self._learnt:
            return
        self._learnt.add(digest)
        if kind == "sample":
            self._secrets.placeholders.update(placeholders_of(text))
        else:
            self._secrets.learn(secrets_of(kind, name, text))


def _without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK)
