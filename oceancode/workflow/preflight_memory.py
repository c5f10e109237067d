"""Remembers, for each script mode of a project, the card on which the user last started it."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, field
from pathlib import Path

from oceancode.paths import replace_file
from oceancode.records import record


@record
class Agreed:
    digest: str = ""
    """This covers all that the card said, except how the tests fared."""
    instead_of: str | None = None
    test_command: str | None = None
    """What the user typed, to be used for as long as the project's own is `instead_of`."""
    models: list[str] = field(default_factory=list)


class PreflightMemory:
    """This only saves the user a card, so a damaged file or a full disk is no error."""

    def __init__(self, data_dir: Path) -> None:
        self._file = data_dir / "preflight.json"

    def recall(self, mode: str) -> Agreed:
        return self._read().get(mode, Agreed())

    def keep(self, mode: str, agreed: Agreed) -> None:
        self._write(self._read() | {mode: agreed})

    def show_again(self) -> None:
        for each in (every := self._read()).values():
            each.digest = ""
        self._write(every)

    def _read(self) -> dict[str, Agreed]:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            stored = json.loads(self._file.read_bytes())
            return {mode: Agreed(**each) for mode, each in stored.items()}
        return {}

    def _write(self, every: dict[str, Agreed]) -> None:
        with suppress(OSError):
            stored = {mode: asdict(each) for mode, each in every.items()}
            replace_file(self._file, json.dumps(stored).encode())
