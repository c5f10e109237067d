"""Finds the real paths nearest to one that the model made up."""

import asyncio
import heapq
import json
from contextlib import suppress
from pathlib import Path

from oceancode import FileInfo, ToolError, Workspace

_MOST_COMPARED = 50_000
_SECONDS = 2


async def meant(workspace: Workspace, name: str) -> str:
    """Return `name`, or if that is missing, the one real name that looks the same."""
    try:
        if (await workspace.stat(name)).kind != "missing":
            return name
    except ToolError:  # The caller meets this error again, once the rules have been asked.
        return name
    alike = await workspace.lookalikes(name)
    if len(alike) > 1 and all(map(workspace.may_read, alike)):
        names = " and ".join(map(json.dumps, alike[:5]))
        raise ToolError(f"{name} does not exist, and {names} look the same; name one exactly")
    if not alike and (await workspace.stat(folder := Path(name).parent)).kind == "missing":
        # A file that is yet to be made belongs in the folder that is meant.
        alike = [f"{each}/{Path(name).name}" for each in await workspace.lookalikes(folder)]
    return alike[0] if len(alike) == 1 else name


def real_name_note(typed: str, name: str) -> str:
    """Spell out a name that was mended, since a command would not find it as it was typed."""
    return f"\n[The real name is {json.dumps(name)}.]" if name != typed else ""


async def require_existing(workspace: Workspace, name: str) -> FileInfo:
    """Get permission to read a path. If nothing is there, raise an error that names near paths."""
    file = await workspace.permit_reading(name)
    if file.kind != "missing":
        return file
    known = await _neighbours(workspace, file.path.parent)
    if workspace.may_read(root := workspace.root):
        with suppress(ToolError):
            names = (await workspace.list_files(root, _SECONDS)).names
            known += (f"{root}/{each}" for each in names[:_MOST_COMPARED])
    if nearest := await asyncio.to_thread(_nearest, str(file.path), set(known)):
        hint = f"did you mean {' or '.join(workspace.relative(Path(each)) for each in nearest)}?"
    else:
        hint = f"the working folder is {workspace.cwd}, and glob finds files by name"
    raise ToolError(f"{name} does not exist; {hint}")


async def _neighbours(workspace: Workspace, folder: Path) -> list[str]:
    """List a folder, which unlike ripgrep shows folders, ignored files and what is outside."""
    with suppress(ToolError):
        if workspace.may_read(folder):
            names = await workspace.entries(folder, limit=_MOST_COMPARED)
            return [str(folder / name) for name in names]
    return []


def _nearest(wanted: str, known: set[str]) -> list[str]:
    from difflib import SequenceMatcher, get_close_matches

    by_name: dict[str, list[str]] = {}
    for path in sorted(known):
        by_name.setdefault(_name(path), []).append(path)
    name = _name(wanted)
    names = [name] if name in by_name else get_close_matches(name, by_name, cutoff=0.7)
    paths = [path for each in names for path in by_name[each][:500]]
    return heapq.nlargest(3, paths, lambda path: SequenceMatcher(None, path, wanted).ratio())


def _name(path: str) -> str:
    return path.rpartition("/")[2].lower()
