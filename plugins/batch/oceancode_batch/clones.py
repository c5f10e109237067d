"""Makes a task's clone from its pack, and takes the patch from it."""

import asyncio
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oceancode import Json, furnish_clone, throwaway_project
from oceancode_batch.files import remove_tree
from oceancode_batch.git import GitError, git
from oceancode_batch.scratch import Area, scratch_folder

LARGEST_PATCH = 50_000_000
_CACHES = (
    "__pycache__/ *.pyc .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .tox/ .nox/ "
    "*.egg-info/ .coverage node_modules/ .eslintcache *.tsbuildinfo .gradle/ .DS_Store"
)
_MARKS = (b"/pyvenv.cfg", b"/CACHEDIR.TAG", b"/CMakeCache.txt")
"""A folder that holds one of these files is generated, whatever it is called."""
_AS_STORED = "* -text -filter -ident -working-tree-encoding\n"
_NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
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


async def check_out(root: Path, base: Json, patch: bytes = b"") -> bytes:
    """Fill the clone, and return git's patterns for what is no part of the work.

    The clone has no remote, and shares no file with anything, so nothing leads back.
    """
    await _init(root / ".git", base, bare=False)
    packs = root / ".git/objects/pack"
    await asyncio.to_thread(shutil.copytree, base["pack"], packs, dirs_exist_ok=True)
    if (shallow := packs / "shallow").exists():
        shallow.replace(root / ".git/shallow")
    with (root / ".git/config").open("a") as config:
        config.write(_SETTINGS)
    await git(root, "reset", "-q", "--hard", base["commit"], env=_NO_SETTINGS)
    if base["files"]:  # A worker does one job, so its variables are that job's.
        os.environ.update(await furnish_clone(root, Path(base["files"])))
    if patch:
        await git(root, "apply", "--whitespace=nowarn", env=_NO_SETTINGS, stdin=patch)
    return (root / ".git/info/exclude").read_bytes()


async def take_patch(root: Path, base: Json, excluded: bytes) -> bytes:
    """Compare the files with the base, in a new repository: the agent could rewrite the clone's."""
    if root.is_symlink():
        raise GitError("the clone was replaced by a link")
    with scratch_folder("private") as ours:
        await _init(ours, base, bare=True)
        (ours / "info/exclude").write_bytes(excluded)
        (ours / "objects/pack").rmdir()
        (ours / "objects/pack").symlink_to(base["pack"])
        env = {**_NO_SETTINGS, "GIT_DIR": str(ours), "GIT_WORK_TREE": str(root)}
        await git(root, "read-tree", base["commit"], env=env)
        await git(root, "add", "-u", env=env)
        if new := [*await _new_files(root, env), *await _forced_in(root, env)]:
            words = "update-index", "--add", "--remove", "--replace", "-z", "--stdin"
            await git(root, *words, env=env, stdin=b"\0".join(new))
        flags = "--cached", "--binary", "--full-index", "--no-textconv"
        patch = await git(root, "diff-index", *flags, base["commit"], env=env)
    if len(patch) > LARGEST_PATCH:
        raise GitError(f"it is over {LARGEST_PATCH // 10**6} MB")
    return patch


async def _init(git_dir: Path, base: Json, *, bare: bool) -> None:
    hashing = "sha256" if len(base["commit"]) == 64 else "sha1"
    words = "init", "-q", "--template=", "-bmain", f"--object-format={hashing}"
    await git(git_dir if bare else git_dir.parent, *words, *["--bare"] * bare, env=_NO_SETTINGS)
    (git_dir / "info").mkdir()
    (git_dir / "info/attributes").write_text(_AS_STORED)
    (git_dir / "info/exclude").write_text("\n".join(_CACHES.split()) + "\n")


async def _new_files(root: Path, env: dict[str, str]) -> list[bytes]:
    while True:
        names = (await git(root, "ls-files", "-oz", "--exclude-standard", env=env)).split(b"\0")
        # Git would store only a pointer to a repository that the agent has made in the clone.
        nested = [root / os.fsdecode(name) / ".git" for name in names if name.endswith(b"/")]
        for each in nested:
            remove_tree(each) if each.is_dir() and not each.is_symlink() else each.unlink()
            if each.exists():
                raise GitError(f"{each.parent.name} holds a repository that cannot be removed")
        if not nested:
            break
    marked = tuple(name.rpartition(b"/")[0] + b"/" for name in names if name.endswith(_MARKS))
    return [name for name in names if name and not name.startswith(marked)]


async def _forced_in(root: Path, env: dict[str, str]) -> list[bytes]:
    """List the ignored files that the agent has added all the same, unless they are caches."""
    theirs = {**env, "GIT_INDEX_FILE": str(root / ".git/index")}
    try:
        ignored = await git(root, "ls-files", "-ciz", "--exclude-standard", env=theirs)
        only_caches = f"--exclude-from={env['GIT_DIR']}/info/exclude"
        caches = ignored and await git(root, "ls-files", "-ciz", only_caches, env=theirs)
    except GitError:
        return []
    names = {*ignored.split(b"\0")} - {b"", *caches.split(b"\0")}
    return [name for name in sorted(names) if (root / os.fsdecode(name)).is_file()]
