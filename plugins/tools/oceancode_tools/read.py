"""`read`: numbered lines of a file of any size, an image, or a folder's entries."""

from __future__ import annotations

from dataclasses import replace

from oceancode import Json, Tool, ToolContext, ToolError, ToolOutput, Workspace
from oceancode_tools import lines
from oceancode_tools.lines import LONGEST_LINE
from oceancode_tools.missing import meant, real_name_note, require_existing
from oceancode_tools.seen import LARGEST_HELD, Seen

MOST_LINES = 2000
MOST_CHARACTERS = 50_000
MOST_ENTRIES = 200
FURTHEST = 2**30
"""This many bytes are passed over in search of a line, and no more."""

_CHUNK = 2**22
_LARGEST_IMAGE = 64_000_000
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
_IMAGE_STARTS = (b"\x89PNG\r\n", b"\xff\xd8\xff")


class Read(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> str | ToolOutput:
        return await show(
            ctx, arguments["path"], arguments.get("offset", 1), arguments.get("limit")
        )


async def show(ctx: ToolContext, name: str, first: int, limit: int | None) -> str | ToolOutput:
    """Show `limit` lines from line `first`, which counts from the end if it is negative."""
    real = await meant(ctx.workspace, name)
    shown, note = await _show(ctx, real, first, limit), real_name_note(name, real)
    return shown + note if isinstance(shown, str) else replace(shown, text=shown.text + note)


async def _show(ctx: ToolContext, name: str, first: int, limit: int | None) -> str | ToolOutput:
    workspace = ctx.workspace
    file = await require_existing(workspace, name)
    if file.kind == "folder":
        return await _entries(workspace, name)
    is_whole = file.size <= LARGEST_HELD
    start = await workspace.read(name, limit=LARGEST_HELD if is_whole else _CHUNK)
    Seen(ctx).remember(file.path, start if is_whole else None)
    binary = lines.is_binary(start)
    if start.startswith(_IMAGE_STARTS) or (binary and file.path.suffix.lower() in _IMAGES):
        image = start if is_whole else await workspace.read(name, limit=_LARGEST_IMAGE)
        return ToolOutput(f"[The image {name}]", images=[await ctx.fit_image(image)])
    if binary:
        raise ToolError(
            f"{name} is not UTF-8 text ({file.size:,} bytes, with NULs); "
            "look at it with a command such as file, xxd or iconv"
        )
    if not start:
        return "[The file is empty.]"
    total = start.count(b"\n") + (not start.endswith(b"\n")) if is_whole else None
    if first < 0:
        first = max(1, (total or 0) + first + 1)
    return await _page(_LineReader(workspace, name, start, is_whole), first, limit, total)


class _LineReader:
    """Reads a file line by line, and holds only a part of it at a time."""

    def __init__(self, workspace: Workspace, name: str, start: bytes, is_whole: bool) -> None:
        self._workspace, self._name = workspace, name
        self._held, self._position = start, 0
        self._fetched, self._has_all = len(start), is_whole

    async def peek(self, most: int) -> bytes:
        """Return the next line, with its end, or only its first `most` bytes."""
        while len(self._held) - self._position < most and await self._fetch():
            pass
        end = self._held.find(b"\n", self._position, self._position + most) + 1
        return self._held[self._position : end or self._position + most]

    async def skip(self, count: int) -> bool:
        """Move past this many line ends. Return False if that would go too far into the file."""
        while count:
            stop = min(len(self._held), self._position + 2**14)
            if (found := self._held.count(b"\n", self._position, stop)) >= count:
                for _ in range(count):
                    self._position = self._held.index(b"\n", self._position) + 1
                break
            count, self._position = count - found, stop
            if stop == len(self._held) and self._fetched > FURTHEST:
                return False
            if stop == len(self._held) and not await self._fetch():
                break
        return True

    async def _fetch(self) -> bool:
        if self._has_all:
            return False
        chunk = await self._workspace.read(self._name, start=self._fetched, limit=_CHUNK)
        self._held, self._position = self._held[self._position :] + chunk, 0
        self._fetched, self._has_all = self._fetched + len(chunk), not chunk
        return bool(chunk)


async def _page(reader: _LineReader, first: int, limit: int | None, total: int | None) -> str:
    if not await reader.skip(first - 1):
        raise ToolError("that line lies over 1 GiB into the file; reach it with tail -c")
    shown: list[str] = []
    cut: list[int] = []
    room, can_go_on = MOST_CHARACTERS, True
    for number in range(first, first + min(limit or MOST_LINES, MOST_LINES)):
        if not (can_go_on and (raw := await reader.peek(4 * LONGEST_LINE + 8))):
            break
        text = lines.as_shown(lines.decode(raw)).removesuffix("\n")
        text = text.removeprefix(lines.BOM) if number == 1 else text
        line = f"{number}\t{text[:LONGEST_LINE]}"
        if (room := room - len(line) - 1) < 0:
            break
        if len(text) > LONGEST_LINE:
            cut.append(number)
            line += "…"
        shown.append(line)
        can_go_on = await reader.skip(1)
    if not shown:
        length = f": the file has {total:,}" if total else ""
        return f"[There is no line {first}{length}.]"
    last = first + len(shown) - 1
    if cut:
        shown.append(
            f"[Cut at {LONGEST_LINE} characters: line {', '.join(map(str, cut))}. "
            "See the rest with cut -c or grep -o.]"
        )
    if can_go_on and await reader.peek(1):
        whole = f" of {total}" if total else ""
        shown.append(f"[Lines {first}-{last}{whole}. Go on with offset={last + 1}.]")
    return "\n".join(shown)


async def _entries(workspace: Workspace, name: str) -> str:
    first = await workspace.entries(name, limit=MOST_ENTRIES + 1)
    note = "" if first else " It is empty."
    if len(first) > MOST_ENTRIES:
        note = f" These are its first {MOST_ENTRIES} entries; find others with glob."
    return lines.as_shown("\n".join([*first[:MOST_ENTRIES], f"[{name} is a folder.{note}]"]))
