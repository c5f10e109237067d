"""Makes a task's clone from its pack."""

import asyncio
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from oceancode import Json, prepare_clone, throwaway_project
from oceancode_batch.folder import OWN
from oceancode_batch.git import CACHES, UNCONVERTED, git
from oceancode_batch.ignored import ARCHIVE, unpack_ignored
from oceancode_batch.scratch import Area, scratch_folder

NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_SETTINGS = "[user]\nname = Ocean Code\nemail = oceancode@localhost\n[commit]\ngpgSign = false\n"


@contextmanager
def empty_project(name: Area, base: Json | None, *, trusted: bool = False) -> Iterator[Path]:
    """Yield an empty folder. It goes afterwards, with all that its sessions have stored."""
    with scratch_folder(name) as folder:
        root = folder / (
            re.sub(r"[^\w.-]", "", base["name"] if base else "").strip(".")[:60] or "p"
        )
        (root / ".git").mkdir(parents=True)
        with throwaway_project(root, base["trust"] if base and trusted else None):
            yield root


async def check_out(root: Path, base: Json, hidden: list[str]) -> None:
    """The clone has no remote, and shares no file with anything, so nothing leads back."""
    await init(root / ".git", base, bare=False)
    packs = root / ".git/objects/pack"
    await asyncio.to_thread(shutil.copytree, base["pack"], packs, dirs_exist_ok=True)
    if (shallow := packs / "shallow").exists():
        shallow.replace(root / ".git/shallow")
    with (root / ".git/config").open("a") as config:
        config.write(_SETTINGS)
    await git(root, "reset", "-q", "--hard", base["checked_out"], env=NO_SETTINGS)
    if (packs / ARCHIVE).exists():
        unpack_ignored(packs / ARCHIVE, root)
    if base["files"]:  # A worker does one job, so its variables are that job's.
        leave_out = partial(is_private, hidden)
        os.environ.update(await prepare_clone(root, Path(base["files"]), leave_out=leave_out))


def is_private(hidden: list[str], path: Path) -> bool:
    return str(path) in hidden or _is_in_a_batch(path.parent)


@cache
def _is_in_a_batch(folder: Path) -> bool:
    """The results of an earlier batch are as telling as this one's."""
    return folder != folder.parent and (
        (folder / OWN / "lock").exists() or _is_in_a_batch(folder.parent)
    )


async def init(git_dir: Path, base: Json, *, bare: bool) -> None:
    hashing = "sha256" if len(base["commit"]) == 64 else "sha1"
    words = "init", "-q", "--template=", "-bmain", f"--object-format={hashing}"
    await git(git_dir if bare else git_dir.parent, *words, *["--bare"] * bare, env=NO_SETTINGS)
    (git_dir / "info").mkdir()
    (git_dir / "info/attributes").write_text(UNCONVERTED)
    (git_dir / "info/exclude").write_text(CACHES)
