"""What helps to write a prompt: earlier ones, and the names of the project's files."""

import asyncio
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from oceancode.paths import replace_file
from oceancode.workspace.local.git import GitError, git, is_git_project

MOST_PROMPTS = 500
MOST_FILES = 100_000
_MOST_CHARACTERS = 1_000_000
_DEPENDENCIES = ("node_modules", "__pycache__", "venv", "target")


def earlier(data_dir: Path) -> list[str]:
    with suppress(OSError, ValueError, TypeError):
        kept = json.loads((data_dir / "prompts.json").read_bytes())
        return [each for each in kept if isinstance(each, str)]
    return []


def keep(data_dir: Path, text: str) -> None:
    """Remember a prompt. This is only a convenience, so a full disk does not stop the prompt."""
    kept = [*(each for each in earlier(data_dir) if each != text), text][-MOST_PROMPTS:]
    while len(kept) > 1 and sum(map(len, kept)) > _MOST_CHARACTERS:
        kept.remove(max(kept[:-1], key=len))
    with suppress(OSError):
        replace_file(data_dir / "prompts.json", json.dumps(kept).encode())


async def project_files(root: Path, folder: Path) -> list[str]:
    if is_git_project(root):  # Else git might answer for a repository in the home folder.
        with suppress(GitError):
            listed = await git(
                "ls-files", "-coz", "--exclude-standard", cwd=folder, user_settings=True
            )
            return [os.fsdecode(name) for name in listed.split(b"\0")[:MOST_FILES] if name]
    return await asyncio.to_thread(lambda: list(islice(_walk(folder), MOST_FILES)))


def _walk(top: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(top):
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _DEPENDENCIES)
        yield from (os.path.relpath(f"{parent}/{name}", top) for name in sorted(names))
