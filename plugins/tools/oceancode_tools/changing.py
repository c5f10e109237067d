"""What `write` and `edit` share: checking the model's text, and reporting the change."""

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


def report(ctx: ToolContext, name: str, done: FileChange, words: str) -> ToolOutput:
    """Tell the model of a change that was saved, and note that it has seen the new content."""
    seen = Seen(ctx)
    if done.before is not None and seen.has_changed(done.path, done.before):
        words += " The file has other changes that you have not read."
    else:
        seen.remember(done.path, done.after)
    if done.after == done.before:
        return ToolOutput(f"{name} has that content already.")
    return ToolOutput(words, diff=done.diff, files=[done.path])
