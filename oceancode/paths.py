"""Says where Ocean Code keeps its files, and replaces a file without leaving it half written."""

import hashlib
import os
import stat
from contextlib import suppress
from pathlib import Path

import platformdirs

from oceancode.errors import CannotRun

SETTINGS_FILE = "oceancode.json"
PROJECT_FOLDER = ".oceancode"
MAIN_TREE_FILE = "main-tree"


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
        for top, names, _ in os.walk(folder):
            for inner in (Path(top, name) for name in names):
                with suppress(OSError):
                    if not inner.is_symlink():
                        inner.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)


def replace_file(path: Path, content: bytes) -> None:
    """Write the file atomically. A link is followed, a mode is kept, and a new file is private."""
    path = path.resolve()
    draft = private_dir(path.parent) / f".{path.name}.{os.getpid()}.tmp"
    try:
        draft.touch(mode=0o600)
        draft.write_bytes(content)
        if path.exists():
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
