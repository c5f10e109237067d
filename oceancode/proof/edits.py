"""Notices the edits that spoil a run of the tests, and that a digest of the files would miss."""

from __future__ import annotations

import hashlib
import re

from oceancode.proof.suite.conventions import is_source
from oceancode.workspace.backend import Backend

_SETTINGS = re.compile(r"(?i)(?:.*/)?(?:\.env[^/]*|[^/]*\.(?:env|cfg|conf|ini|json|toml|ya?ml))")


async def code_edited_since(backend: Backend, snapshot: str) -> list[str]:
    """Name the programs that were changed or deleted. Tests may well make other files."""
    changes = await backend.changes(snapshot, await backend.snapshot())
    return [path for path, fate in changes.items() if fate != "added" and is_source(path)]


async def ignored_digest(backend: Backend) -> str:
    """Digest the ignored programs and settings. Logs and databases change by themselves."""
    stamps = sorted((await backend.ignored_stamps()).items())
    wanted = [each for each in stamps if is_source(each[0]) or _SETTINGS.fullmatch(each[0])]
    return hashlib.sha256(ascii(wanted).encode()).hexdigest()[:20]
