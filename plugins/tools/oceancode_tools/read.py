"""`read`: numbered lines of a file of any size, an image, or a folder's entries."""

from __future__ import annotations

import asyncio
import heapq
import io
import os
from typing import BinaryIO

from oceancode import Json, ToolContext, ToolError, ToolOutput
from oceancode_tools import lines
from oceancode_tools.lines import LONGEST_LINE
from oceancode_tools.target import LARGEST_HELD, Target

MOST_LINES = 2000
MOST_CHARACTERS = 50_000
MOST_ENTRIES = 200
FURTHEST = 2**30
"""How many bytes are passed over in search of a line."""

_CHUNK = 2**20
_LARGEST_IMAGE = 64_000_000
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
_IMAGE_STARTS = (b"\x89PNG\r\n", b"\xff\xd8\xff")


class Read:
    async def run(self, ctx: ToolContext, arguments: Json) -> str | ToolOutput:
        target = Target(ctx, arguments["path"])
        await ctx.permit("read", target.name)
        return await show(ctx, target, arguments.get("offset", 1), arguments.get("limit"))


async def show(ctx: ToolContext, target: Target, first: int, limit: int | None) -> str | ToolOutput:
    """For a caller that has the permission. A negative `first` counts from the end."""
    with target.explaining("read"):
        try:
            found = await asyncio.to_thread(_look, target, first, limit)
        except (FileNotFoundError, NotADirectoryError):
            from oceancode_tools.missing import no_such_path

            raise await no_such_path(ctx, target) from None
    if isinstance(found, str):
        return found
    return ToolOutput(f"[The image {target.name}]", images=[await ctx.fit_image(found)])


def _look(target: Target, first: int, limit: int | None) -> str | bytes:
    """Text to show, or an image's bytes."""
    if target.path.is_dir():
        return _entries(target)
    with target.open() as file:
        size = os.fstat(file.fileno()).st_size
        held = (file.read(LARGEST_HELD) or b"") if size <= LARGEST_HELD else None
        source = file if held is None else io.BytesIO(held)
        start = source.read(8192)
        source.seek(0)
        target.remember(held)
        binary = lines.is_binary(start)
        if start.startswith(_IMAGE_STARTS) or (binary and target.path.suffix.lower() in _IMAGES):
            return source.read(_LARGEST_IMAGE)
        if binary:
            raise ToolError(
                f"{target.name} is not UTF-8 text ({size:,} bytes, with NULs); "
                "look at it with a command such as file, xxd or iconv"
            )
        if not start:
            return "[The file is empty.]"
        total = None if held is None else held.count(b"\n") + (not held.endswith(b"\n"))
        if first < 0:
            first = max(1, (total or 0) + first + 1)
        return _page(source, first, limit, total)


def _page(file: BinaryIO, first: int, limit: int | None, total: int | None) -> str:
    _pass_lines(file, first - 1)
    shown: list[str] = []
    cut: list[int] = []
    room, more = MOST_CHARACTERS, True
    for number in range(first, first + min(limit or MOST_LINES, MOST_LINES)):
        if not (raw := file.readline(4 * LONGEST_LINE + 8)):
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
        if not raw.endswith(b"\n") and not _pass_long_line(file):
            more = False
            break
    if not shown:
        length = f": the file has {total:,}" if total else ""
        return f"[There is no line {first}{length}.]"
    last = first + len(shown) - 1
    if cut:
        shown.append(
            f"[Cut at {LONGEST_LINE} characters: line {', '.join(map(str, cut))}. "
            "See the rest with cut -c or grep -o.]"
        )
    if more and (room < 0 or file.read(1)):
        whole = f" of {total}" if total else ""
        shown.append(f"[Lines {first}-{last}{whole}. Go on with offset={last + 1}.]")
    return "\n".join(shown)


def _pass_lines(file: BinaryIO, count: int) -> None:
    while count and (chunk := file.read(_CHUNK)):
        if (found := chunk.count(b"\n")) >= count:
            file.seek(-len(chunk.split(b"\n", count)[-1]), os.SEEK_CUR)
            return
        count -= found
        if file.tell() > FURTHEST:
            raise ToolError("that line lies over 1 GiB into the file; reach it with tail -c")


def _pass_long_line(file: BinaryIO) -> bool:
    """Whether its end was found."""
    while (piece := file.readline(_CHUNK)) and file.tell() <= FURTHEST:
        if piece.endswith(b"\n"):
            return True
    return False


def _entries(target: Target) -> str:
    with os.scandir(target.path) as entries:
        names = (each.name + "/" * each.is_dir(follow_symlinks=False) for each in entries)
        first = heapq.nsmallest(MOST_ENTRIES + 1, names)
    note = "" if first else " It is empty."
    if len(first) > MOST_ENTRIES:
        note = f" These are its first {MOST_ENTRIES} entries; find others with glob."
    return lines.as_shown("\n".join([*first[:MOST_ENTRIES], f"[{target.name} is a folder.{note}]"]))
