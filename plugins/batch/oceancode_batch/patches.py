"""Takes the patch from a clone, and applies it to another."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from oceancode import Json, remove_tree, small_ignored_files
from oceancode_batch.clones import NO_SETTINGS, init
from oceancode_batch.git import GitError, git, git_word
from oceancode_batch.ignored import LISTING
from oceancode_batch.scratch import scratch_folder

LARGEST_PATCH = 50_000_000
_MOST_IGNORED_BYTES = 5_000_000
_MARKS = (b"/pyvenv.cfg", b"/CACHEDIR.TAG", b"/CMakeCache.txt")
"""A folder that holds one of these files is generated, whatever it is called."""
_DIFF = "diff-index", "--cached", "--binary", "--full-index", "--no-textconv"


class Before:
    """What a clone had before the work, noted where no agent can change it."""

    def __init__(self, root: Path) -> None:
        self.excluded = (root / ".git/info/exclude").read_bytes()
        self.made_by_setup: set[bytes] = set()
        self.moment = time.time_ns()

    async def note_setup(self, root: Path) -> None:
        self.made_by_setup = {*await _small_ignored(root, NO_SETTINGS)}
        self.moment = time.time_ns()


class Work(NamedTuple):
    patch: bytes
    left_out: list[str]
    """The small ignored files that the work has changed, but that the patch cannot hold."""
    patch_of_those: bytes
    """This makes those files in an empty folder."""


async def take_work(root: Path, base: Json, before: Before) -> Work:
    """Compare the files with the base, in a new repository: the agent could rewrite the clone's."""
    if root.is_symlink():
        raise GitError("the clone was replaced by a link")
    with scratch_folder("private") as ours:
        await init(ours, base, bare=True)
        (ours / "info/exclude").write_bytes(before.excluded)
        (ours / "objects/pack").rmdir()
        (ours / "objects/pack").symlink_to(base["pack"])
        env = {**NO_SETTINGS, "GIT_DIR": str(ours), "GIT_WORK_TREE": str(root)}
        await git(root, "read-tree", base["checked_out"], env=env)
        await git(root, "add", "-u", env=env)
        new = await _new_files(root, env)
        small = await _small_ignored(root, env)
        ignored = {*await _forced_in(root, env), *_new_ignored(root, base, before, small)}
        taken = sorted(name for name in ignored if not _user_has(base, name))
        await _add(root, new + taken, env)
        if base["patched"] != base["checked_out"]:
            await _move_changes(root, base["checked_out"], base["patched"], env)
        patch, rest = await git(root, *_DIFF, base["patched"], env=env), b""
        if left_out := sorted(_changed_since(root, {*small} - {*taken}, before.moment)):
            await git(root, "read-tree", "--empty", env=env)
            empty = await git_word(root, "write-tree", env=env)
            await _add(root, left_out, env)
            rest = await git(root, *_DIFF, empty, env=env)
    if len(patch) > LARGEST_PATCH:
        raise GitError(f"the patch is over {LARGEST_PATCH // 10**6} MB")
    return Work(patch, [name.decode(errors="replace") for name in left_out], rest)


async def apply_patch(root: Path, base: Json, patch: bytes) -> None:
    """The changes are left unstaged, as `git apply` leaves them."""
    if not patch:
        return
    env = {**NO_SETTINGS, "GIT_INDEX_FILE": str(root / ".git/patched")}
    await git(root, "read-tree", base["patched"], env=env)
    await git(root, "apply", "--cached", "--whitespace=nowarn", env=env, stdin=patch)
    if base["patched"] != base["checked_out"]:
        await _move_changes(root, base["patched"], base["checked_out"], env)
    tree = await git_word(root, "write-tree", env=env)
    await git(root, "read-tree", "--reset", "-u", tree, env=NO_SETTINGS)
    await git(root, "reset", "-q", env=NO_SETTINGS)


async def _add(root: Path, names: list[bytes], env: dict[str, str]) -> None:
    if names:
        words = "update-index", "--add", "--remove", "--replace", "-z", "--stdin"
        await git(root, *words, env=env, stdin=b"\0".join(names))


def _changed_since(root: Path, names: set[bytes], moment: int) -> list[bytes]:
    files = {name: root / os.fsdecode(name) for name in names if not name.endswith(b".log")}
    return [name for name, file in files.items() if file.lstat().st_ctime_ns > moment]


async def _move_changes(root: Path, old: str, new: str, env: dict[str, str]) -> None:
    """The index holds changes to the tree `old`. Have it hold the same changes to `new`."""
    fields = (await git(root, "diff-index", "--cached", "-z", old, env=env)).split(b"\0")
    changes = zip(map(bytes.split, fields[::2]), fields[1::2], strict=False)
    lines = b"".join(b"%b %b\t%b\0" % (mode, id, path) for (_, mode, _, id, _), path in changes)
    await git(root, "read-tree", new, env=env)
    await git(root, "update-index", "-z", "--index-info", env=env, stdin=lines)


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


def _new_ignored(root: Path, base: Json, before: Before, small: list[bytes]) -> list[bytes]:
    """List the ignored files that the work has made, since the tests may need them."""
    if base["original"] and not base["files"]:
        return []  # A Ray node cannot tell whether the user has such a file already.
    names = {*small} - before.made_by_setup
    sizes = {n: (root / os.fsdecode(n)).lstat().st_size for n in names if not _user_has(base, n)}
    taken, room = [], _MOST_IGNORED_BYTES
    for name in sorted(sizes, key=lambda name: (sizes[name], name)):
        if (room := room - sizes[name]) >= 0 and not name.endswith(b".log"):
            taken.append(name)
    return taken


async def _small_ignored(root: Path, env: dict[str, str]) -> list[bytes]:
    ignored = os.fsdecode(await git(root, *LISTING, env=env)).split("\0")[:-1]
    return [os.fsencode(each.relative_to(root)) for each in small_ignored_files(root, ignored)]


def _user_has(base: Json, name: bytes) -> bool:
    """`git apply` refuses a whole patch that would overwrite an ignored file."""
    return bool(base["files"]) and os.path.lexists(Path(base["files"], os.fsdecode(name)))
