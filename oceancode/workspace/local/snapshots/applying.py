"""A program that makes all of a set of file changes or none: `python applying.py PLAN.json`.

The program runs in its own Unix session, so the death of Ocean Code cannot stop it half-way. Every
file is swapped by a rename, so even the program's own death leaves no file half written. It imports
only the standard library.
"""

import hashlib
import json
import os
import shutil
import signal
import stat
import sys
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

CONFLICT = 3
"""The exit code when files are not as the plan expects. Their names are printed as JSON."""
STAGE = ".oceancode-applying"
LINKED = ".link"
"""A source file with this suffix is hard-linked into the project instead of being copied."""


class Version(NamedTuple):
    """The file, link or folder at a path at one moment.

    None stands for a path with nothing at it.
    """

    mode: int
    """The type and permissions, as `lstat` gives them."""
    content: str = ""
    """A git blob's id.

    For a bulky file it is a name that starts `SIZE_MTIME_`; for a folder, "".
    """

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_bulky(self) -> bool:
        return "_" in self.content

    @property
    def is_blob(self) -> bool:
        return not (self.is_folder or self.is_bulky)


class Change(NamedTuple):
    old: Version | None
    new: Version | None


class Unexpected(Exception):
    """Some paths are not as the plan expects. The exception's arguments are those paths."""


def blob_id(content: bytes) -> str:
    digest = hashlib.sha1(b"blob %d\0" % len(content), usedforsecurity=False)
    digest.update(content)
    return digest.hexdigest()


def size_and_time(status: os.stat_result) -> str:
    return f"{status.st_size}_{status.st_mtime_ns}_"


def is_file(version: Version | None) -> bool:
    """Return whether `version` is a file or a symlink."""
    return version is not None and not version.is_folder


def same_content(one: Version | None, other: Version | None) -> bool:
    if one is None or other is None:
        return one is other
    return one.content == other.content and stat.S_IFMT(one.mode) == stat.S_IFMT(other.mode)


def changes_from(plain: Mapping[str, list[list[int | str] | None]]) -> dict[str, Change]:
    """Rebuild changes from their JSON form."""
    return {
        path: Change(*(Version._make(each) if each else None for each in pair))
        for path, pair in plain.items()
    }


def _status_if_holds(file: Path, version: Version) -> os.stat_result | None:
    if file.parent.resolve() != file.parent or not os.path.lexists(file):
        return None
    status = file.lstat()
    if stat.S_IFMT(status.st_mode) != stat.S_IFMT(version.mode):
        return None
    if not version.is_blob:
        holds = version.is_folder or version.content.startswith(size_and_time(status))
        return status if holds else None
    content = os.readlink(os.fsencode(file)) if file.is_symlink() else file.read_bytes()  # noqa: PTH115
    return status if blob_id(content) == version.content else None


def _keep_attributes(file: Path, draft: Path) -> None:
    """Extended attributes include access control lists and security labels."""
    if sys.platform == "linux":
        with suppress(OSError):
            for name in os.listxattr(file, follow_symlinks=False):
                with suppress(OSError):
                    os.setxattr(draft, name, os.getxattr(file, name), follow_symlinks=False)


def _draft(
    draft: Path, source: Path, version: Version, file: Path, replaced: os.stat_result | None
) -> None:
    if stat.S_ISLNK(version.mode):
        draft.symlink_to(os.fsdecode(source.read_bytes()))
        return
    if source.suffix == LINKED:
        with suppress(OSError):
            draft.hardlink_to(source)
    if not draft.exists():
        shutil.copyfile(source, draft)
    if replaced:
        with suppress(PermissionError):
            os.chown(draft, replaced.st_uid, replaced.st_gid)
        if stat.S_ISREG(replaced.st_mode):
            _keep_attributes(file, draft)
    if version.is_bulky:  # A bulky file is identified by its modification time.
        os.utime(draft, ns=(int(version.content.split("_")[1]),) * 2)
    draft.chmod(stat.S_IMODE(version.mode))


def _sameness(path: str, replaced: os.stat_result | None, new: Version) -> object:
    """Return a key that is equal for the names of one file which are to stay one file."""
    if not (replaced and replaced.st_nlink > 1 and stat.S_ISREG(new.mode)):
        return path
    content = new.content.rpartition("_")[0] or new.content  # A bulky name ends with its path's.
    return replaced.st_dev, replaced.st_ino, new.mode, content


class Transaction:
    def __init__(self, root: Path, seen: Mapping[str, os.stat_result]) -> None:
        self._root, self._seen = root, seen
        self._folders: set[Path] = set()
        """The folders that are known to exist."""
        self._rollback_steps: list[Callable[[], object]] = []

    def open_folders(self, paths: Iterable[str]) -> dict[str, int]:
        """Make the read-only folders among `paths` and their parents writable by their owner.

        Returns the modes that those folders had before.
        """
        opened = {}
        for path in sorted({each for one in paths for each in (one, one.rpartition("/")[0])}):
            folder = self._root / path
            if folder.is_dir() and not folder.is_symlink() and not os.access(folder, os.W_OK):
                opened[path] = folder.stat().st_mode
                self.set_mode(path, opened[path] | stat.S_IRWXU)
        return opened

    def remove(self, path: str) -> None:
        file = self._root / path
        backup = file.rename(self._backup_path())
        self._rollback_steps.append(lambda: backup.rename(file))
        self._require_as_seen(path, backup)

    def remove_if_empty(self, path: str) -> None:
        folder, mode = self._root / path, stat.S_IMODE(self._seen[path].st_mode)
        held = [each.name for each in folder.iterdir()]
        if held == ["__pycache__"]:  # The cache was made from the files that were just removed.
            self.remove(f"{path}/__pycache__")
            held.clear()
        if held or folder == Path.cwd():
            self.set_mode(path, mode)
        else:
            folder.rmdir()
            self._rollback_steps.append(folder.mkdir)

    def replace(self, path: str, draft: Path) -> None:
        file, backup = self._root / path, self._backup_path()
        try:
            os.link(file, backup, follow_symlinks=False)
        except OSError:
            shutil.copy2(file, backup, follow_symlinks=False)
        draft.replace(file)
        self._rollback_steps.append(lambda: backup.replace(file))
        self._require_as_seen(path, backup)

    def add(self, path: str, draft: Path) -> None:
        file = self._root / path
        self.make_folder(path.rpartition("/")[0], for_path=path)
        if file.is_dir() and not file.is_symlink() and _holds_only_folders(file):
            self.remove(path)
        if _is_taken(file):
            raise Unexpected(path)
        draft.rename(file)
        self._rollback_steps.append(file.unlink)

    def make_folder(self, path: str, for_path: str) -> None:
        folder = self._root
        for part in Path(path).parts:
            folder /= part
            if folder in self._folders:
                continue
            self._folders.add(folder)
            if not _is_taken(folder):
                folder.mkdir()
                self._rollback_steps.append(folder.rmdir)
            elif folder.is_symlink() or not folder.is_dir():
                raise Unexpected(for_path)

    def set_mode(self, path: str, mode: int) -> None:
        file = self._root / path
        if (before := stat.S_IMODE(file.lstat().st_mode)) != stat.S_IMODE(mode):
            file.chmod(stat.S_IMODE(mode))
            self._rollback_steps.append(lambda: file.chmod(before))

    def roll_back(self) -> None:
        for step in reversed(self._rollback_steps):
            step()

    def _backup_path(self) -> Path:
        return self._root / STAGE / f"old-{len(self._rollback_steps)}"

    def _require_as_seen(self, path: str, backup: Path) -> None:
        """Raise `Unexpected` if the file was saved after we checked it.

        No other copy of that save exists, so the transaction must roll back and restore it.
        """
        seen = self._seen.get(path)
        if (
            seen
            and stat.S_ISREG(seen.st_mode)
            and size_and_time(seen) != size_and_time(backup.stat())
        ):
            raise Unexpected(path)


def _is_taken(file: Path) -> bool:
    """Return whether the folder really has an entry with this name.

    A disk that ignores case may still resolve a name for a moment after its removal.
    """
    if not os.path.lexists(file):
        return False
    return any(_folded(each.name) == _folded(file.name) for each in file.parent.iterdir())


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def _holds_only_folders(folder: Path) -> bool:
    return all(each.is_dir() and not each.is_symlink() for each in folder.rglob("*"))


def apply(root: Path, sources: Mapping[str, str], changes: Mapping[str, Change]) -> None:
    """Make `changes` under `root`. If this raises, nothing has changed.

    `sources` maps each new content to a file that holds it.
    """
    found = {path: _status_if_holds(root / path, old) for path, (old, _) in changes.items() if old}
    seen = {path: status for path, status in found.items() if status}
    if found.keys() - seen.keys():
        raise Unexpected(*(found.keys() - seen.keys()))
    stage = root / STAGE
    stage.mkdir(mode=0o700)
    (stage / ".gitignore").write_text("*\n")
    drafts: dict[str, Path] = {}
    linked: dict[object, Path] = {}
    for number, (path, (old, new)) in enumerate(changes.items()):
        if new and is_file(new) and not same_content(old, new):
            draft = drafts[path] = stage / f"new-{number}"
            if (first := linked.setdefault(_sameness(path, seen.get(path), new), draft)) != draft:
                draft.hardlink_to(first)
            else:
                _draft(draft, Path(sources[new.content]), new, root / path, seen.get(path))
    transaction = Transaction(root, seen)
    try:
        _swap(transaction, sorted(changes.items()), drafts)
    except (OSError, Unexpected):
        transaction.roll_back()
        raise


def _swap(
    transaction: Transaction, changes: list[tuple[str, Change]], drafts: Mapping[str, Path]
) -> None:
    """Make the changes, removals first, as a new name may differ from an old only in case."""
    opened = transaction.open_folders(path for path, _ in changes)
    for path, (old, new) in reversed(changes):
        if is_file(old) and not is_file(new):
            transaction.remove(path)
        elif old and old.is_folder and not (new and new.is_folder):
            transaction.remove_if_empty(path)
    for path, (old, new) in changes:
        if path in drafts:
            (transaction.replace if is_file(old) else transaction.add)(path, drafts[path])
        elif new and new.is_folder:
            transaction.make_folder(path, for_path=path)
    for path, (_, new) in reversed(changes):
        if new and path not in drafts and not stat.S_ISLNK(new.mode):
            transaction.set_mode(path, new.mode)
    for path in sorted(opened.keys() - dict(changes).keys(), reverse=True):
        transaction.set_mode(path, opened[path])


def main(plan_file: str) -> int:
    for interruption in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(interruption, signal.SIG_IGN)
    plan = json.loads(Path(plan_file).read_bytes())
    root = Path(plan["root"]).resolve()
    shutil.rmtree(root / STAGE, ignore_errors=True)
    try:
        apply(root, plan["sources"], changes_from(plan["changes"]))
    except Unexpected as unexpected:
        print(json.dumps(sorted(unexpected.args)))
        return CONFLICT
    except OSError as error:
        print(f"{error.filename2 or error.filename or root}: {error.strerror}", file=sys.stderr)
        return 1
    finally:
        shutil.rmtree(root / STAGE, ignore_errors=True)
    for old, new in plan["then_rename"]:
        Path(old).replace(new)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
