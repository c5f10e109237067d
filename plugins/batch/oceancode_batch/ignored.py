"""Takes a project's small ignored files, such as a generated `_version.py`, to another machine."""

import os
import re
import tarfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from oceancode import small_ignored_files
from oceancode_batch.git import GitError, git

ARCHIVE = "ignored.tar"
LISTING = "ls-files", "-oiz", "--directory", "--exclude-standard"


async def pack_ignored(origin: Path, pack: Path, leave_out: Callable[[Path], bool]) -> None:
    """Add them to the pack, unless it has them. A folder outside any repository ignores none."""
    names: list[str] = []
    if not (pack / ARCHIVE).exists():
        with suppress(GitError):
            names = os.fsdecode(await git(origin, *LISTING)).split("\0")[:-1]
    # Another seat may have packed them meanwhile.
    with suppress(FileExistsError), tarfile.open(pack / ARCHIVE, "x", dereference=True) as archive:
        for file in small_ignored_files(origin, names):
            if file.is_file() and os.access(file, os.R_OK) and not leave_out(file):
                archive.add(file, str(file.relative_to(origin)))


def unpack_ignored(packed: Path, root: Path) -> None:
    """They are excluded by name, since the rule that ignores one may be the user's own."""
    with tarfile.open(packed) as archive, (root / ".git/info/exclude").open("ab") as excluded:
        for member in archive:
            file, content = root / member.name, archive.extractfile(member)
            if content and file.resolve() == root.resolve() / member.name and not file.exists():
                with suppress(FileExistsError, NotADirectoryError):
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(content.read())
                    file.chmod(member.mode & 0o777)
                    pattern = re.sub(rb"[\\*?[ ]", rb"\\\g<0>", os.fsencode(member.name))
                    excluded.write(b"/" + pattern.replace(b"\n", b"?") + b"\n")
    packed.unlink()
