"""Prepares what a copy needs besides its files: permissions, dependencies and variables."""

import asyncio
import os
import re
import shlex
import shutil
import stat
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from oceancode.paths import replace_file
from oceancode.workspace.generated import has_generated_marker
from oceancode.workspace.local.copies import copy_startup
from oceancode.workspace.local.copies.launchers import EDITABLE_INSTALLS, with_launchers
from oceancode.workspace.local.git import GitError
from oceancode.workspace.local.reflinks import reflink
from oceancode.workspace.local.secret_files.names import kind_of
from oceancode.workspace.local.small_ignored import small_ignored
from oceancode.workspace.local.snapshots import Baseline
from oceancode.workspace.local.snapshots.store import folders_above
from oceancode.workspace.place import Place
from oceancode.workspace.sensitive import is_named_like_a_key

_PATH_LISTS = ("PATH", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")
_FILES_WITH_PROJECT_PATHS = (
    "bin/*",
    *EDITABLE_INSTALLS,
    "lib/*/site-packages/*.dist-info/direct_url.json",
)
_LARGEST_SCRIPT = 1 << 20


def included(root: Path, patterns: Sequence[str]) -> list[Path]:
    """Return the paths that the `copies.include` patterns match.

    A pattern may match nothing, but one that reaches outside the project is an error.
    """
    found = []
    for pattern in patterns:
        path = Path(pattern)
        path = path.relative_to(root) if path.is_relative_to(root) else path
        refusal = GitError(
            f'copies.include has "{pattern}"; list only files and folders inside the project'
        )
        if path.is_absolute() or not path.parts or {"..", ".git"} & {*path.parts}:
            raise refusal
        try:
            matches = [root / path] if os.path.lexists(root / path) else [*root.glob(str(path))]
        except ValueError:
            raise refusal from None
        for match in matches:
            real = match.parent.resolve() / match.name
            if not real.is_relative_to(root):
                raise refusal
            if ".git" not in real.relative_to(root).parts:
                found.append(real)
    return found


def travelling(root: Path, ignored: Iterable[str]) -> list[Path]:
    """Return the small ignored files, but none that is known to hold secrets.

    A link that leaves the project stays behind too, or every attempt would write through it.
    """
    files = (root / path for path in small_ignored(root, ignored))
    return [
        file
        for file in files
        if kind_of(file.name) in (None, "sample") and not is_named_like_a_key(file.name)
        if Path(os.path.realpath(file)).is_relative_to(root)
    ]


def dependency_folders(root: Path, ignored: Iterable[str]) -> list[Path]:
    """Return the virtual environments and `node_modules` folders among the ignored paths."""
    paths = {root / path for path in ignored}
    paths |= {path.parent for path in paths if path.name == "pyvenv.cfg"} - {root}
    return sorted(p for p in paths if p.name == "node_modules" or (p / "pyvenv.cfg").is_file())


class FileCopier:
    """Copies ignored files into a copy, and rewrites their paths to the origin to lead there."""

    def __init__(
        self, origin: Path, root: Path, leave_out: Callable[[Path], bool] = lambda _: False
    ) -> None:
        self._origin = origin
        self._leave_out = leave_out
        self._root = root
        self._cancelled = threading.Event()

    async def copy_all(self, sources: Sequence[Path]) -> None:
        def work() -> None:
            for source in sources:
                target = self._root / source.relative_to(self._origin)
                if not target.parent.resolve().is_relative_to(self._root):
                    continue
                target.parent.mkdir(parents=True, exist_ok=True)
                self._copy(source, target, is_top=True)

        worker = asyncio.create_task(asyncio.to_thread(work))
        try:
            await asyncio.shield(worker)
        finally:
            self._cancelled.set()
            await asyncio.wait([worker])

    def _copy(self, source: Path, target: Path, *, is_top: bool = False) -> None:
        if self._cancelled.is_set() or target.is_symlink() or target.is_file():
            return
        # A linked `node_modules` is copied, or installs would write to the original's folder.
        if source.is_symlink() and not (
            source.name == "node_modules" and is_top and source.is_dir()
        ):
            if not target.exists():
                target.symlink_to(self._link_target(source))
        elif source.is_dir():
            is_new = not target.exists()
            target.mkdir(exist_ok=True)
            for child in source.iterdir():
                if child.name != ".git" and not self._leave_out(child):
                    self._copy(child, target / child.name)
            if is_new and (target / "pyvenv.cfg").is_file():
                self._relocate(target, _FILES_WITH_PROJECT_PATHS)
            elif is_new and target.name == ".bin":
                self._relocate(target, ["*"])
        elif source.is_file() and os.access(source, os.R_OK):
            # A hard link is never used, because an edit would reach the original through it.
            if not reflink(source, target):
                shutil.copyfile(source, target)
            shutil.copystat(source, target)

    def match_origin(self, files: Collection[str], base: Baseline) -> dict[str, str]:
        """Give the copy what git does not store: file permissions and empty folders.

        Symlinks that would lead into the origin, or nowhere, are redirected. Returns the new target
        of each of those links.
        """
        relinked = self._match_files(files)
        self._make_empty_folders(folders_above(files), base)
        return relinked

    def _match_files(self, files: Iterable[str]) -> dict[str, str]:
        relinked, modes_git_gives = {}, set()
        for path in files:
            try:
                # This runs for every file of the project, and a Path would triple the time.
                if (theirs := os.lstat(f"{self._origin}/{path}").st_mode) in modes_git_gives:
                    continue
                ours = os.lstat(f"{self._root}/{path}").st_mode
                if stat.S_ISLNK(theirs) and stat.S_ISLNK(ours):
                    source, target = self._origin / path, self._root / path
                    if (leads_to := self._link_target(source)) != source.readlink():
                        target.unlink()
                        target.symlink_to(leads_to)
                        relinked[path] = str(leads_to)
                elif theirs == ours:
                    modes_git_gives.add(ours)
                elif not (theirs ^ ours) & ~0o7677:
                    (self._root / path).chmod(stat.S_IMODE(theirs))
            except (FileNotFoundError, NotADirectoryError):
                continue  # The origin's file has gone since the base snapshot.
        return relinked

    def _make_empty_folders(self, with_files: set[str], base: Baseline) -> None:
        for top, inner, _ in os.walk(self._origin):
            paths = {name: os.path.relpath(f"{top}/{name}", self._origin) for name in inner}
            inner[:] = [
                n
                for n in inner
                if n != ".git"
                and not (base.hides(f"{paths[n]}/") or has_generated_marker(Path(top, n)))
            ]
            for path in {paths[name] for name in inner} - with_files:
                if not ((self._origin / path).is_symlink() or os.path.lexists(self._root / path)):
                    with suppress(OSError):
                        (self._root / path).mkdir()

    def _link_target(self, link: Path) -> Path:
        written = link.readlink()
        meant = Path(os.path.normpath(link.parent / written))
        if not meant.is_relative_to(self._origin):
            # The link may reach the project through another symlink.
            real = Path(os.path.realpath(meant))
            is_inside = real.is_relative_to(self._origin)
            return self._root / real.relative_to(self._origin) if is_inside else meant
        return self._root / meant.relative_to(self._origin) if written.is_absolute() else written

    def _relocate(self, folder: Path, patterns: Iterable[str]) -> None:
        origin = re.escape(os.fsencode(self._origin)) + rb"(?![\w.-])"
        root = os.fsencode(self._root)

        def quoted(word: re.Match[bytes]) -> bytes:
            return os.fsencode(shlex.quote(os.fsdecode(root + word[1])))

        for file in (file for pattern in patterns for file in folder.glob(pattern)):
            if (
                file.resolve() != file
                or not file.is_file()
                or file.stat().st_size > _LARGEST_SCRIPT
            ):
                continue
            text = file.read_bytes()
            if b"\0" in text or not re.search(origin, text):
                continue
            # A path that needed no shell quotes may need them now, because our data directory on
            # macOS has a space in it.
            is_shell = file.name.startswith("activate") or text.startswith(b"#!/bin/sh")
            bare = rb"(?<=[= ])" + origin + rb"([\w@%+=:,./-]*)"
            pattern = bare + b"|" + origin if is_shell else origin
            moved = re.sub(pattern, lambda found: quoted(found) if found.lastindex else root, text)
            mode = file.stat().st_mode
            file.chmod(mode | stat.S_IWUSR)
            file.write_bytes(_portable_shebang(moved, root))
            file.chmod(mode)


def _portable_shebang(script: bytes, root: bytes) -> bytes:
    """Replace the `#!` line of a Python script in the copy with a shell launcher.

    `#!` allows neither a long path nor a space, and the data directory on macOS has a space.
    """
    first, _, rest = script.partition(b"\n")
    if not first.startswith(b"#!" + root):
        return script
    program, _, flags = first.removeprefix(b"#!" + root).partition(b" ")
    if b"python" not in program:
        return script
    launcher = b"#!/bin/sh\n'''exec' \"%b\" %b \"$0\" \"$@\"\n' '''\n"
    return launcher % (root + program, flags) + rest


def environment(origin: Place, root: Path, startup: Path) -> dict[str, str]:
    """Return the variables that make a command in the copy at `root` use the copy's code."""
    env = dict(origin.env)
    for name in _PATH_LISTS:
        if value := env.get(name, os.environ.get(name)):
            entries = (_path_in_copy(entry, origin.root, root) for entry in value.split(os.pathsep))
            if (moved := os.pathsep.join(entries)) != value:
                env[name] = moved

    trees = (origin.root, origin.original, origin.main)
    originals = [str(path.resolve()) for path in trees if path]
    source = Path(copy_startup.__file__).read_text()
    source = source.replace("list[str] = []", f"list[str] = {originals!a}", 1)
    source = source.replace('COPY = ""', f"COPY = {str(root)!a}", 1)
    replace_file(startup / "sitecustomize.py", source.encode())
    inherited = env.get("PYTHONPATH", os.environ.get("PYTHONPATH"))
    env["PYTHONPATH"] = f"{startup}{os.pathsep}{inherited}" if inherited else str(startup)
    path = env.get("PATH", os.environ.get("PATH", ""))
    if (longer := with_launchers(path, originals, root, startup)) != path:
        env["PATH"] = longer
    return env


def _path_in_copy(entry: str, origin: Path, root: Path) -> str:
    if not Path(entry).is_relative_to(origin):
        return entry
    in_copy = root / Path(entry).relative_to(origin)
    return str(in_copy) if in_copy.exists() else entry
