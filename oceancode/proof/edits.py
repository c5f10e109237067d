"""Notices the edits that spoil a run of the tests, and that a digest of the files would miss."""

from __future__ import annotations

import re
import time

from oceancode.proof.suite.conventions import is_source
from oceancode.records import record
from oceancode.workspace.backend import Backend

_SETTINGS = re.compile(r"(?i)(?:.*/)?(?:\.env[^/]*|[^/]*\.(?:env|cfg|conf|ini|json|toml|ya?ml))")


async def code_edited_since(backend: Backend, snapshot: str) -> list[str]:
    """Name the programs that were changed or deleted. Tests may well make other files."""
    changes = await backend.changes(snapshot, await backend.snapshot())
    return [path for path, fate in changes.items() if fate != "added" and is_source(path)]


@record
class IgnoredFiles:
    """The ignored programs and settings at one moment. Logs and databases change by themselves."""

    stamps: dict[str, int]
    moment: int

    @classmethod
    async def now(cls, backend: Backend) -> IgnoredFiles:
        moment, stamps = time.time_ns(), await backend.ignored_stamps()
        wanted = (path for path in stamps if is_source(path) or _SETTINGS.fullmatch(path))
        return cls({path: stamps[path] for path in wanted}, moment)

    async def have_changed(self, backend: Backend, *, or_dependencies: bool) -> bool:
        if self.stamps != (await self.now(backend)).stamps:
            return True
        return or_dependencies and bool(await backend.changed_dependencies(self.moment))
