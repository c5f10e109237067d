"""A tool call is shown as one line with a preview of its result, and unfolds to all of it."""

from typing import Any

from textual.strip import Strip

from oceancode import clip, format_duration
from oceancode_pager.drawing import figures, lines
from oceancode_pager.drawing.lines import Piece, fit, indented, line
from oceancode_pager.transcript.blocks import Block

MAX_KEPT = 60_000
_DIFF_ROWS = 14
_OUTPUT_LINES = 3
_SHELL_OUTPUT_LINES = 12
_PREVIEWED = ("bash", "question")
"""For these tools, a few lines of output tell the user more than its length does."""
_STOPPED_PREFIXES = {"Interrupted: ": "interrupted", "This call was not run": "not run"}
"""The engine starts a result with these words if the call was stopped, and did not fail."""
_MARGIN = ("  │ ", "rule")


def running(name: str, title: str) -> Block:
    return Block(lambda width, _: [_head(("⸬", "sky"), name, title, [], width)], tight=True)


def finished(event: Any) -> Block:
    name, title, failed = event["name"], event["title"], event["is_error"]
    text, patch = clip(event["text"], MAX_KEPT), event.get("diff")
    duration = [(f" {format_duration(event['seconds'])}", "quiet")] if event["seconds"] >= 2 else []
    # Green is kept for what is proven, and a call that returned proves nothing.
    mark = ("✗", "red") if failed else ("✓", "quiet")
    for prefix, outcome in _STOPPED_PREFIXES.items():
        if failed and text.startswith(prefix):
            mark, text, failed = ("■", "yellow"), outcome, False

    def draw_change(width: int, unfolded: bool) -> list[Strip]:
        from oceancode_pager.drawing import diff

        rows = diff.parse(patch)
        if sum(row.kind == "file" for row in rows) == 1:
            rows = [row for row in rows if row.kind != "file"]
        shown = rows if unfolded or len(rows) <= _DIFF_ROWS + 1 else rows[:_DIFF_ROWS]
        drawn = diff.draw(shown, width - 2)
        hidden = len(rows) - len(shown)
        if not unfolded and (hidden or len(drawn) > 2 * _DIFF_ROWS):
            drawn[2 * _DIFF_ROWS :] = []
            drawn.append(_more(hidden))
        return [_head(mark, name, title, [*diff.tally(rows), *duration], width), *indented(drawn)]

    def draw(width: int, unfolded: bool) -> list[Strip]:
        output_lines = lines.as_on_a_terminal(text).split("\n")
        previewed = failed or (name in _PREVIEWED and not event["is_error"])
        if unfolded:
            whole = lines.wrapped(lines.styled((name, "bold"), f" {title}"), width - 2)
            return lines.hanging(line(mark, " "), whole) + output(text, width)
        if not previewed and len(output_lines) > 1:
            size = (f"{figures.count(len(output_lines), 'line')} ▸", "quiet")
            return [_head(mark, name, title, [size, *duration], width)]
        if not previewed:
            return [_head(mark, name, title, [(output_lines[0][:200], "quiet"), *duration], width)]
        # A one-line error is wrapped and not cut, because its remedy comes at the end.
        if len(output_lines) == 1:
            output_lines = [
                each.text for each in lines.paragraph(output_lines[0][:2000], width - 4)
            ]
        hidden = max(0, len(output_lines) - _OUTPUT_LINES)
        # A command's output matters most at its end, and any other error at its start.
        shown = output_lines[hidden:] if name == "bash" else output_lines[:_OUTPUT_LINES]
        body = [fit(line((each[:width], "quiet")), width - 4) for each in shown]
        if hidden:
            body.insert(0 if name == "bash" else len(body), _more(hidden))
        return [_head(mark, name, title, [*duration], width), *indented(body, _MARGIN)]

    return Block(draw_change if patch else draw, tight=True)


def shell_command(event: Any) -> Block:
    """Return the block for a `!` command, which shows more output than a tool call does."""
    command, code = event["command"], event["code"]
    output_lines = lines.as_on_a_terminal(event["output"]).splitlines()

    def draw(width: int, unfolded: bool) -> list[Strip]:
        head = lines.styled(command, (f"  exit code {code}" if code else "", "red"))
        drawn = lines.hanging(line(("! ", "bold yellow")), lines.wrapped(head, width - 2))
        hidden = 0 if unfolded else max(0, len(output_lines) - _SHELL_OUTPUT_LINES)
        return [
            *(lines.tinted(each, "band", width) for each in drawn),
            *indented([_more(hidden)] if hidden else [], _MARGIN),
            *(output("\n".join(output_lines[hidden:]), width) if output_lines else []),
        ]

    return Block(draw)


def output(text: str, width: int) -> list[Strip]:
    return indented(lines.paragraph(lines.as_on_a_terminal(text), width - 4), _MARGIN)


def _head(mark: Piece, name: str, title: str, facts: list[Piece], width: int) -> Strip:
    head, after = line(mark, " ", (name, "bold"), title and f" {title}"), line(*facts)
    if facts:
        after = line(" " if after.text[:1] == " " else "  ") + after
    after = fit(after, max(width // 2, width - head.cell_length))
    return fit(head, width - after.cell_length) + after


def _more(number: int) -> Strip:
    return line((f"… {figures.count(number, 'more line') if number else 'more'} ▸", "quiet"))
