"""Makes the tests in a program's own clone work, and see the clone's code, as they do in a copy."""

import asyncio
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from shlex import quote

from oceancode.errors import CannotRun
from oceancode.host.setup import load_project
from oceancode.workspace.local.copies import preparing
from oceancode.workspace.local.git import GitError, Repository, git, split
from oceancode.workspace.local.secret_files import secrets_of_project
from oceancode.workspace.place import Place

_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--directory", "--exclude-standard")


async def prepare_clone(
    root: Path, origin: Path, *, leave_out: Callable[[Path], bool] = lambda _: False
) -> dict[str, str]:
    """Bring the ignored files that a copy would get from `origin` to the repository at `root`.

    Return the variables to set before a session opens there. With them, a project that is
    installed editable is imported from the clone.
    """
    try:
        ignored = await _ignored(root, origin)
        carried = preparing.dependency_folders(origin, ignored)
        carried += preparing.included(origin, load_project(origin).settings.copies.include)
        carried += small_ignored_files(origin, ignored)
        carried = [path for path in carried if not leave_out(path)]
        await preparing.FileCopier(origin, root, leave_out).copy_all(carried)
    except GitError as error:
        raise CannotRun(f"{origin}: {error}") from None
    return await asyncio.to_thread(_write_start_up, root, origin, carried)


def small_ignored_files(root: Path, ignored: Iterable[str]) -> list[Path]:
    """Return those of the `ignored` paths that a copy gets: the small ones, and no secret."""
    return preparing.travelling(root, ignored)


def redactor_for(root: Path) -> Callable[[str], str]:
    """Return a function that hides in a text the secrets that the project's files now hold."""
    return secrets_of_project(root).redact


async def _ignored(root: Path, origin: Path) -> list[str]:
    """The clone's index is used, since it also covers submodules and a folder with no `.git`."""
    own = Repository.at(origin)
    lists = [own.common / "info/exclude"] if own else []
    more = [f"--exclude-from={each}" for each in lists if each.is_file()]
    seen_from_the_clone = Repository(origin, root / ".git", root / ".git")
    ignored = split(await seen_from_the_clone.git(*_IGNORED, *more, user_settings=True))
    if not own:
        with suppress(GitError):  # The folder may lie inside a repository, whose rules count.
            ignored += split(await git(*_IGNORED, cwd=origin, user_settings=True))
    return sorted({*ignored} - {"./"})


def _write_start_up(root: Path, origin: Path, carried: list[Path]) -> dict[str, str]:
    """Only bash reads this, so our own helpers never take code from a folder that agents write."""
    (root / ".git/info").mkdir(exist_ok=True)
    with (root / ".git/info/exclude").open("a", errors="surrogateescape") as file:
        names = (re.sub(r"[\\*?[ ]", r"\\\g<0>", str(each.relative_to(origin))) for each in carried)
        file.writelines("/" + name.replace("\n", "?") + "\n" for name in names)
    folder = root / ".git/oceancode"
    moved = preparing.environment(Place(origin, origin), root, folder)
    own = os.environ.get("BASH_ENV")
    lines = [
        f"export BASH_ENV={quote(own)}; . {quote(own)}" if own else "unset BASH_ENV",
        f"case $PWD/ in {quote(str(root))}/*)",
        *(f"export {name}={quote(value)}" for name, value in moved.items()),
        # In a copy of the clone, this leads to the clone, and the copy's own leads on from there.
        f";; *) export PYTHONPATH={quote(str(folder))}${{PYTHONPATH:+:$PYTHONPATH}} ;; esac",
    ]
    (script := folder / "variables.sh").write_bytes(os.fsencode("\n".join(lines) + "\n"))
    return {"BASH_ENV": str(script)}
