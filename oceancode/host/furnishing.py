"""Makes the tests in a program's own clone work, and see the clone's code, as they do in a copy."""

import asyncio
import glob
import os
from pathlib import Path
from shlex import quote

from oceancode.errors import CannotRun
from oceancode.host.setup import load_project
from oceancode.workspace.local.copies import preparing
from oceancode.workspace.local.git import GitError, Repository, split
from oceancode.workspace.place import Place

_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--directory", "--exclude-standard")


async def furnish_clone(root: Path, origin: Path) -> dict[str, str]:
    """Bring the virtual environments, `node_modules` and `copies.include` of `origin` to `root`.

    Return the variables to set before a session opens there. With them, a project that is
    installed editable is imported from the clone.
    """
    try:
        repository = Repository.at(origin)
        ignored = split(await repository.git(*_IGNORED)) if repository else []
        carried = preparing.dependency_folders(origin, ignored)
        carried += preparing.included(origin, load_project(origin).settings.copies.include)
        await preparing.FileCopier(origin, root).copy_all(carried)
    except GitError as error:
        raise CannotRun(f"{origin}: {error}") from None
    return await asyncio.to_thread(_write_start_up, root, origin, carried)


def _write_start_up(root: Path, origin: Path, carried: list[Path]) -> dict[str, str]:
    """Only bash reads this, so our own helpers never take code from a folder that agents write."""
    (root / ".git/info").mkdir(exist_ok=True)
    with (root / ".git/info/exclude").open("a", errors="surrogateescape") as file:
        file.writelines(f"/{glob.escape(str(each.relative_to(origin)))}\n" for each in carried)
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
