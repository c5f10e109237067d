"""A tool call is shown as one line with a preview of its result, and unfolds to all of it."""

import time
from typing import Any

from textual.strip import Strip

from oceancode import clip, format_duration
from oceancode_pager.activity import LiveCall
from oceancode_pager.drawing import figures, lines
from oceancode_pager.drawing.lines import Piece, fit, gutter, indented, line
from oceancode_pager.transcript.blocks import Block

MAX_KEPT = 60_000
_OUTPUT_LINES = 3
_LIVE_LINES = 5
_SHELL_OUTPUT_LINES = 12
_PREVIEWED = ("bash", "question")
"""For these tools, a few lines of output tell the user more than its length does."""
_STOPPED_PREFIXES = {"Interrupted: ": "interrupted", "This call was not run": "not run"}
"""The engine starts a result with these words if the call was stopped, and did not fail."""
_NO_OUTPUT = "[No output]"
_MARGIN = ("  │ ", "rule")


def running(call: LiveCall) -> Block:
    def seconds() -> int:
        return int(call.seconds(time.time()))

    def draw(width: int, unfolded: bool) -> list[Strip]:
        mark, facts = ("⸬", "sky"), _duration(seconds())
        if call.asking:
            mark, facts = ("◌", "yellow"), [("waiting for your answer", "quiet")]
        head = _head(mark, call.name, call.title, facts, width)
        return [head, *_latest(call.output, _LIVE_LINES, width, unfolded)]

    return Block(draw, tight=True, ticks=None if call.asking else seconds)


def running_shell(command: str, printed: str) -> Block:
    def draw(width: int, unfolded: bool) -> list[Strip]:
        head = _shell_head(command, ("  running", "quiet"), width)
        return head + _latest(printed, _SHELL_OUTPUT_LINES, width, unfolded)

    return Block(draw)


def finished(event: Any) -> Block:
    name, title, failed = event["name"], event["title"], event["is_error"]
    text, patch = clip(event["text"], MAX_KEPT), event.get("diff", "")
    duration = _duration(event["seconds"])
    # An edit's result only says in words what its diff shows, but a command's says more.
    previewed = failed or name in _PREVIEWED or patch.startswith(("diff --git ", "["))
    # Green is kept for what is proven, and a call that returned proves nothing.
    mark = ("✗", "red") if failed else ("✓", "quiet")
    for prefix, outcome in _STOPPED_PREFIXES.items():
        if failed and text.startswith(prefix):
            mark, duration = ("■", "yellow"), [(outcome, "quiet"), *duration]
            text = text.partition("\n")[2]
    if patch and text == _NO_OUTPUT:
        text = ""

    def draw_change(width: int, unfolded: bool) -> list[Strip]:
        from oceancode_pager.drawing import diff
        from oceancode_pager.transcript import changes

        rows = diff.parse(patch)
        facts = [*changes.facts(rows), *duration]
        if previewed:
            drawn = with_output(facts, width, unfolded)
        else:
            drawn = [_head(mark, name, title, facts, width)]
        return drawn + changes.draw(rows, "" if previewed else title, width, unfolded)

    def with_output(facts: list[Piece], width: int, unfolded: bool) -> list[Strip]:
        head = [_head(mark, name, title, facts, width)]
        if unfolded:
            whole = lines.wrapped(lines.styled((name, "bold"), f" {title}"), width - 2)
            head = lines.hanging(gutter(mark, " "), whole)
        if not text:
            return head
        return head + (output(text, width) if unfolded else _preview(text, name, width))

    def draw(width: int, unfolded: bool) -> list[Strip]:
        if previewed or unfolded:
            return with_output(duration, width, unfolded)
        first, *others = lines.as_on_a_terminal(text).split("\n")
        summary = f"{figures.count(len(others) + 1, 'line')} ▸" if others else first[:200]
        return [_head(mark, name, title, [(summary, "quiet"), *duration], width)]

    return Block(draw_change if patch else draw, tight=True)


def shell_command(event: Any) -> Block:
    """Return the block for a `!` command, which shows more output than a tool call does."""
    command, code = event["command"], event["code"]
    output_lines = lines.as_on_a_terminal(event["output"]).splitlines()

    def draw(width: int, unfolded: bool) -> list[Strip]:
        hidden = 0 if unfolded else max(0, len(output_lines) - _SHELL_OUTPUT_LINES)
        return [
            *_shell_head(command, (f"  exit code {code}" if code else "", "red"), width),
            *indented([_more(hidden)] if hidden else [], _MARGIN),
            *(output("\n".join(output_lines[hidden:]), width) if output_lines else []),
        ]

    return Block(draw)


def output(text: str, width: int) -> list[Strip]:
    return indented(lines.paragraph(lines.as_on_a_terminal(text), width - 4), _MARGIN)


def _preview(text: str, name: str, width: int) -> list[Strip]:
    output_lines = lines.as_on_a_terminal(text).split("\n")
    # A one-line error is wrapped and not cut, because its remedy comes at the end.
    if len(output_lines) == 1:
        body = lines.paragraph(output_lines[0][:2000], width - 4, "quiet")
        hidden = max(0, len(body) - _OUTPUT_LINES)
    else:
        hidden = max(0, len(output_lines) - _OUTPUT_LINES)
        ends = output_lines[:_OUTPUT_LINES] + output_lines[_OUTPUT_LINES:][-_OUTPUT_LINES:]
        body = [_cut(each, width) for each in ends]
    more = [_more(hidden)] if hidden else []
    # A command's output matters most at its end, and any other error at its start.
    shown = more + body[-_OUTPUT_LINES:] if name == "bash" else body[:_OUTPUT_LINES] + more
    return indented(shown, _MARGIN)


def _latest(printed: str, most: int, width: int, unfolded: bool) -> list[Strip]:
    if unfolded and printed:
        return output(printed, width)
    return indented((_cut(each, width) for each in printed.splitlines()[-most:]), _MARGIN)


def _cut(text: str, width: int) -> Strip:
    return fit(line((text[:width], "quiet")), width - 4)


def _duration(seconds: float) -> list[Piece]:
    return [(f" {format_duration(seconds)}", "quiet")] if seconds >= 2 else []


def _shell_head(command: str, remark: Piece, width: int) -> list[Strip]:
    whole = lines.wrapped(lines.styled(command, remark), width - 2)
    drawn = lines.hanging(gutter(("! ", "bold yellow")), whole)
    return [lines.tinted(each, "band", width) for each in drawn]


def _head(mark: Piece, name: str, title: str, facts: list[Piece], width: int) -> Strip:
    head, after = gutter(mark, " ") + line((name, "bold"), title and f" {title}"), line(*facts)
    if facts:
        after = line(" " if after.text[:1] == " " else "  ") + after
    after = fit(after, max(width // 2, width - head.cell_length))
    return fit(head, width - after.cell_length) + after


def _more(number: int) -> Strip:
    return line((f"… {figures.count(number, 'more line') if number else 'more'} ▸", "quiet"))
