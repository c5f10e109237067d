"""Says where Ocean Code keeps its files, and makes temporaries that no kill leaves for good."""

import fcntl
import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from oceancode.errors import CannotRun

SETTINGS_FILE = "oceancode.json"
PROJECT_FOLDER = ".oceancode"
MAIN_TREE_FILE = "main-tree"
_TOKEN = 12
"""A temporary's name has this many random letters at its end, before any suffix."""


def config_dir() -> Path:
    """Return `~/.config/oceancode`, even on macOS, since people keep their other dotfiles there."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "oceancode"


def data_dir() -> Path:
    return platformdirs.user_data_path("oceancode")


def cache_dir() -> Path:
    return platformdirs.user_cache_path("oceancode")


def project_data_dir(root: Path) -> Path:
    """Return the folder for one project's sessions, snapshots, copies and trust."""
    digest = hashlib.sha256(os.fsencode(root)).hexdigest()[:12]
    return data_dir() / "projects" / f"{root.name[:40]}-{digest}"


def main_tree(root: Path) -> Path | None:
    """If `root` is a worktree that Ocean Code made, return the root of its project.

    Only our own note counts, since any folder can claim a repository with a `.git` file.
    """
    if root.parent.parent.name != "worktrees":
        return None
    try:
        return Path(os.fsdecode((project_data_dir(root) / MAIN_TREE_FILE).read_bytes()))
    except OSError:
        return None


def sandbox_cache_dir(root: Path) -> Path:
    """Return the folder in which one project's sandboxed commands keep their caches."""
    return cache_dir() / "sandbox" / project_data_dir(main_tree(root) or root).name


def resolved(path: Path | str) -> Path:
    """Resolve the links in `path`. Unlike `Path.resolve`, this does not raise on a loop."""
    return Path(os.path.realpath(path))


def working_folder(given: Path | None = None) -> Path:
    try:
        return (given or Path.cwd()).resolve()
    except FileNotFoundError:
        raise CannotRun("the working folder no longer exists; change to another") from None


def find_root(cwd: Path) -> Path:
    """Return the root of the repository that holds `cwd`, or else `cwd` itself.

    A repository at or above the home folder keeps the user's dotfiles, and is not the project.
    """
    home = Path.home().resolve()
    candidates = (folder for folder in (cwd, *cwd.parents) if not home.is_relative_to(folder))
    return next((folder for folder in candidates if (folder / ".git").exists()), cwd)


def private_dir(path: Path) -> Path:
    """Create `path` and any missing folder above it, accessible to their owner alone."""
    if not path.is_dir():
        private_dir(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def remove_tree(folder: Path) -> None:
    """Remove a folder if it is there, even if a tool such as Go has made parts of it read-only."""
    import shutil

    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        with suppress(OSError):
            folder.chmod(stat.S_IRWXU)
        for top, names, _ in os.walk(folder):
            for inner in (Path(top, name) for name in names):
                with suppress(OSError):
                    if not inner.is_symlink():
                        inner.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)


def replace_file(path: Path, content: bytes) -> None:
    """Write the file atomically. A link is followed, a mode is kept, and a new file is private."""
    path = path.resolve()
    with temporary(private_dir(path.parent), ".oceancode-", ".tmp") as draft:
        draft.touch(mode=0o600)
        draft.write_bytes(content)
        if path.exists():
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        draft.replace(path)


@contextmanager
def temporary(folder: Path, prefix: str = "", suffix: str = "") -> Iterator[Path]:
    """Yield a new name in `folder`. Whatever has that name is removed when the block ends.

    Meanwhile a locked note names it, so that `clear_leftovers` can do that after a kill.
    """
    token = os.urandom(_TOKEN // 2).hex()
    path, note = folder.absolute() / f"{prefix}{token}{suffix}", _notes() / token
    with ExitStack() as afterwards:
        with suppress(OSError):  # The work matters more than the note.
            descriptor = _new_note(note)
            afterwards.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            os.write(descriptor, os.fsencode(path))
        afterwards.callback(_remove_temporary, path, note)
        yield path


@contextmanager
def temporary_folder(parent: Path | None = None, prefix: str = "oceancode-") -> Iterator[Path]:
    """Yield a private folder that goes when the block ends, or after a kill with the next session.

    By default it lies in the system's temp folder.
    """
    with temporary(parent or system_temp_dir(), prefix) as folder:
        folder.mkdir(mode=0o700)
        yield folder


def system_temp_dir() -> Path:
    """`tempfile` is the last resort, since it tests a folder with a file that a kill can leave."""
    import tempfile

    for name in (tempfile.tempdir, *map(os.environ.get, ("TMPDIR", "TEMP", "TMP")), "/tmp"):
        if name and Path(name).is_dir() and os.access(name, os.W_OK | os.X_OK):
            return resolved(name)
    return resolved(tempfile.gettempdir())


@contextmanager
def holding(path: Path) -> Iterator[list[int]]:
    """Yield the descriptors with which a child keeps a `temporary`, even after we have died."""
    with ExitStack() as afterwards:
        held = []
        with suppress(OSError):
            note = afterwards.enter_context((_notes() / path.stem[-_TOKEN:]).open("rb"))
            fcntl.flock(note, fcntl.LOCK_SH)
            held.append(note.fileno())
        yield held


def clear_leftovers() -> None:
    """Remove the temporaries of the processes that were killed."""
    with suppress(OSError):
        for note in _notes().iterdir():
            with suppress(OSError, ValueError), note.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path = Path(os.fsdecode(file.read()))
                if len(note.name) == _TOKEN and path.stem.endswith(note.name):
                    _remove_temporary(path, note)
                else:  # It was cut short, and may name a folder above the temporary.
                    note.unlink()


def _notes() -> Path:
    return data_dir() / "temporaries"


def _new_note(note: Path) -> int:
    flags = os.O_RDWR | os.O_CREAT | os.O_EXCL
    try:
        return os.open(note, flags, 0o600)
    except FileNotFoundError:
        note.parent.mkdir(mode=0o700, exist_ok=True)  # A remote machine gets no data folder.
        return os.open(note, flags, 0o600)


def _remove_temporary(path: Path, note: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError:
        remove_tree(path)
    if not os.path.lexists(path):  # Otherwise a later process tries again.
        with suppress(OSError):
            note.unlink()
