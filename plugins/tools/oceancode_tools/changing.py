"""What `write` and `edit` share: checking the model's text, and reporting the change."""

import asyncio
import re
from collections import Counter
from pathlib import Path

from oceancode import FileChange, Json, ToolContext, ToolError, ToolOutput
from oceancode_tools import lines
from oceancode_tools.lines import LONGEST_LINE
from oceancode_tools.seen import Seen


def check_text(arguments: Json, *names: str) -> None:
    for name in names:
        try:
            arguments[name].encode()
        except UnicodeEncodeError:
            raise ToolError(f"`{name}` holds half of a surrogate pair, which is not text") from None


def real_text(ctx: ToolContext, text: str, current: str) -> str:
    """Return the model's text for a file that holds `current`, without any stand-in marks."""
    shown = lines.as_shown(current)
    if "…" in text:
        cut = (line[:LONGEST_LINE] for line in shown.split("\n") if len(line) > LONGEST_LINE)
        for end in (f"{line[-40:]}…" for line in cut):
            if end in text and end not in shown:
                raise ToolError(
                    f"Refused: the line that ends `{end}` was cut when you read it, and writing "
                    "that would destroy its rest. Make smaller edits that leave its end alone."
                )
    return ctx.real_text(text, shown)


def check_encoding(name: str, was: str, text: str) -> None:
    """Refuse to add UTF-8 to a file in another encoding, which would then hold two."""
    if _is_other_encoding(was) and (added := _letters(text) - _letters(was)):
        raise ToolError(
            f"Refused: {name} is not UTF-8 (it may be cp1252 or Latin-1), and adding "
            f"`{next(iter(added))}` as UTF-8 would mix two encodings in it. Keep to ASCII, with an "
            "escape if the format has one, or make the change by a command that keeps the encoding."
        )


def is_converted(before: bytes, after: bytes) -> bool:
    was, text = lines.decode(before), lines.decode(after)
    if text.isascii() or lines.is_binary(before) or lines.STRAY_BYTE.search(text):
        return False
    return _is_other_encoding(was)


def _is_other_encoding(text: str) -> bool:
    """A UTF-8 file may have a damaged byte, and in another encoding some pass for UTF-8."""
    if text.startswith(lines.BOM) or not lines.STRAY_BYTE.search(text):
        return False
    return len(lines.STRAY_BYTE.findall(text)) > _letters(text).total()


def _letters(text: str) -> Counter[str]:
    """Count the characters that take more than a byte in UTF-8."""
    return Counter(re.findall("[^\x00-\x7f\udc80-\udcff]", text))


async def report(ctx: ToolContext, name: str, done: FileChange, words: str) -> ToolOutput:
    """Tell the model of a change that was saved, and note that it has seen the new content."""
    seen = Seen(ctx)
    if done.before is not None and seen.has_changed(done.path, done.before):
        words += " The file has other changes that you have not read."
    elif not seen.is_unread(done.path, done.before or b""):
        seen.remember(done.path, done.after)
    if done.after == done.before:
        return ToolOutput(f"{name} has that content already.")
    words += await _syntax_note(ctx, done)
    return ToolOutput(words, diff=done.diff, files=[done.path])


async def _syntax_note(ctx: ToolContext, done: FileChange) -> str:
    from oceancode_tools import syntax

    # A file that this agent broke is compared with its last sound content until it is mended.
    sound: dict[Path, bytes | None] = ctx.cache.setdefault("tools.sound", {})
    again = done.path in sound
    before = sound.pop(done.path, done.before)
    if not (fault := await asyncio.to_thread(syntax.new_fault, done.path, before, done.after)):
        return ""
    sound[done.path] = before
    place = syntax.describe(fault, done.after)
    if not ctx.workspace.may_read(done.path):
        place = f"line {fault.line}."
    return f"\nIt is saved, but {'still' if again else 'now'} has a syntax error at {place}"
