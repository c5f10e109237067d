import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from textual.app import App

from oceancode import terminal_notice
from oceancode_pager import themes
from oceancode_pager.drawing import diff
from oceancode_pager.pastes import WholePastes
from oceancode_pager.transcript.blocks import prose
from oceancode_pager.transcript.entries import entries

FRAGMENTS = st.sampled_from(
    [
        *("```", "```py\n", "~~~", "\n", "\n\n", "- ", "1. ", "> ", "# ", "|a|b|\n|-|-|\n", "    "),
        *(
            "**",
            "`",
            "[x](y)",
            "<i>",
            "宽",
            "👩‍🔬",
            "\t",
            "\r",
            "\x1b[1m",
            "\x1b",
            "\ud800",
            "word ",
        ),
        *("@@ -1,2 +1,2 @@\n", "+", "-", "--- a/f\n", "+++ b/f.py\n", "diff --git a/f b/f\n"),
    ]
)


@pytest.fixture(autouse=True)
def dark():
    themes.apply(App(), "dark")


def markdown(text, width):
    return [line for block in prose(text) for line in block.draw(width, False)]


def texts(lines):
    return [line.text.rstrip() for line in lines]


@settings(max_examples=150)
@given(st.lists(FRAGMENTS, max_size=25).map("".join), st.integers(12, 60))
def test_any_text_is_drawn_harmlessly_within_the_width(text, width):
    for line in (*markdown(text, width), *diff.draw(diff.parse(text), width)):
        assert line.cell_length <= width
        assert not set(line.text) & set("\x1b\r\n\t\ud800")


@pytest.mark.parametrize(
    "text",
    [
        "pkg/__init__.py and _private_",
        "src/**/*.py, then *.md and test_*",
        "a*b*c and handlers[name](event)",
        r"C:\_build matches \.py &amp; more",
        "a heading?\n=====",
    ],
)
def test_names_and_code_lose_no_character(text):
    assert texts(markdown(f"**Bold** *x* `y` {text}", 80)) == f"Bold x y {text}".split("\n")


def test_a_workflows_gaps_and_files_are_not_markdown():
    text = "Stopped (paused): gaps:\n- > assert *a*\n\nI **tried**.\n\nFiles changed: *b*, ~~c~~"
    answer = {"type": "response", "model": "", "parts": [{"kind": "text", "text": text}]}
    drawn = [line for block in entries(answer, "lead") for line in block.draw(80, False)]
    assert [line.strip() for line in texts(drawn)] == [
        *("Stopped (paused): gaps:", "• > assert *a*", "I tried.", "Files changed: *b*, ~~c~~")
    ]


@pytest.mark.parametrize(
    ("reason", "tests", "last_line", "colours"),
    [
        ("done", "passed", "✓ Done · tests passed · 1 step · 2s", {"green"}),
        ("done", "failed", "! Done · tests failed · 1 step · 2s", {"yellow"}),
        ("done", "not-run", "○ Done · nothing was changed or run · 1 step · 2s", set()),
        ("done", None, "○ Done · 1 step · 2s", set()),
        ("step-limit", "passed", "  tests passed · 1 step · 2s · /continue", set()),
        ("failed", "failed", "  tests failed · 1 step · 2s · /continue", {"yellow"}),
        ("failed", None, "  1 step · 2s · /continue", set()),
    ],
)
def test_the_closing_line_is_green_only_for_a_pass(reason, tests, last_line, colours):
    result = {"type": "result", "reason": reason, "detail": "", "text": "", "cost": 0}
    result |= {"files": [], "checks": [], "steps": 1, "seconds": 2}
    if tests:
        result["proof"] = {"tests": tests, "original_tests": "not-run", "commands": 0}
    line = entries(result, "lead")[-1].draw(80, False)[-1]
    used = {part.style.color.name for part in line if part.style and part.style.color}
    assert (line.text, used & {"green", "yellow"}) == (last_line, colours)


def test_a_blank_line_splits_neither_code_nor_a_lists_numbering():
    text = "1. one\n\n   ```\n   a\n\n   b\n   ```\n\n2. two\n\n````\n```\n\nc\n````\nend"
    assert [line.strip() for line in texts(markdown(text, 40)) if line] == [
        *("1. one", "a", "b", "2. two", "```", "c", "end")
    ]


@pytest.mark.parametrize("width", [80, 30])
def test_a_diagram_is_turned_to_fit(width):
    source = "flowchart LR\n A[read the file] --> B[parse the file] --> C[keep the result]"
    drawn = "\n".join(texts(markdown(f"```mermaid\n{source}\n```", width)))
    assert "│ keep the result │" in drawn
    assert "-->" not in drawn


@pytest.mark.parametrize("source", ["no diagram at all", "graph TD\n" + "A --> B\n" * 200])
def test_a_diagram_that_cannot_be_drawn_is_shown_as_source(source):
    assert texts(markdown(f"```mermaid\n{source}\n```", 60))[0].strip() == source.split("\n")[0]


def test_a_removed_line_that_looks_like_a_header_is_a_line():
    rows = diff.parse("--- a/q.sql\n+++ b/q.sql\n@@ -7,2 +7,2 @@\n--- note\n+++ n\n same\n")
    assert [(row.kind, row.number, row.text) for row in rows] == [
        ("file", 0, "q.sql"),
        ("-", 7, "-- note"),
        ("+", 7, "++ n"),
        (" ", 8, "same"),
    ]


def test_a_notification_passes_through_tmux(monkeypatch):
    monkeypatch.setenv("TMUX", "on")
    monkeypatch.setenv("KITTY_WINDOW_ID", "1")
    assert terminal_notice("a\x1b\\b") == ("\x1bPtmux;\x1b\x1b]99;;a�\\b\a\x1b\\\a")


@settings(max_examples=60)
@given(st.lists(FRAGMENTS).map("".join), st.integers(1, 20))
def test_a_paste_comes_whole_however_it_is_read(text, size):
    rest, parser = f"{text}\x1b[201~z", WholePastes()
    reads = ["a\x1b[200~", *(rest[start : start + size] for start in range(0, len(rest), size))]
    before, paste, after = (event for read in reads for event in parser.feed(read))
    assert (before.key, paste.text, after.key) == ("a", text, "z")
