"""A command's output reads as it would in a terminal."""

import random

import pytest

from oceancode import terminal_text
from oceancode.terminal import Screen

CASES = {
    "a\r\nb\r\r\n\n": "a\nb\n\n",
    "\x1b[1;31mred\x1b[0m\x1b(B \x1b[?25l\x07plain": "red plain",
    "\x1b]8;;http://localhost/\x1b\\link\x1b]8;;\x1b\\\x1b]0;title\x07": "link",
    " 10%\r 50%\r100%\ndone\n": "100%\ndone\n",
    "working\rOK": "OKrking",
    "working\r\x1b[KOK": "OK",
    "working\x1b[2K\x1b[1GOK": "OK",
    "abcdef\x1b[3D\x1b[1K": "    ef",
    "abcdef\r\x1b[2P": "cdef",
    "wait |\x08/\x08-\x08.": "wait .",
    "N\x08NA\x08A _\x08x": "NA x",
    "a\x1b[3Cb": "a   b",
    "a 1%\nb 1%\n\x1b[2Aa 9%\n\x1b[2Kb 7%\n": "a 9%\nb 7%\n",
    "one\ntwo\nthree\n\x1b[2F\x1b[Jend\n": "one\nend\n",
    "a\n\x1b71%\x1b82%": "a\n2%",
    "old\n\x1b[H\x1b[2J\x1b[3Jnew\x1b[2;3Hx": "old\nnew\n  x",
    "old\n\x1b[H\x1b[Jnew\n\x1bcnewer": "old\nnew\nnewer",
    "\r10%\r20%\nerror: no disk\n\r30%\r40%\n": "20%\nerror: no disk\n40%\n",
    "10%\rerror: no disk\r\x1b[K20%\rerror: no disk\r\x1b[K30%": "error: no disk\n30%",
    "FAIL a (1s)\n\x1b[A\x1b[2KFAIL a (2s)\n": "FAIL a (2s)\n",
    "a\tb\0c\x0c": "a\tb\0c\x0c",
    "cut \x1b[3": "cut ",
}


@pytest.mark.parametrize(("output", "shown"), CASES.items(), ids=map(ascii, CASES))
@pytest.mark.parametrize("before", ["", "x\n" * 1000], ids=["first", "late"])
def test_output_reads_as_on_a_terminal(output, shown, before):
    assert terminal_text(before + output) == before + shown


@pytest.mark.parametrize(
    "output", [each for each in CASES if "\x1b[H\x1b[J" not in each], ids=ascii
)
def test_it_makes_no_difference_where_the_output_is_split(output):
    screen = Screen()
    assert "".join(map(screen.write, output)) + screen.text() == CASES[output]


@pytest.mark.parametrize("seed", range(20))
def test_plain_text_is_unchanged_and_little_of_it_is_held(seed):
    pick, screen = random.Random(seed), Screen()
    words = ["\n", "\n" * 500, "word ", "x" * 9000, "line\n" * 150]
    pieces = ["".join(pick.choices(words, k=pick.randrange(4))) for _ in range(60)]
    assert "".join(map(screen.write, pieces)) + screen.text() == "".join(pieces)
    assert screen.text().count("\n") <= 200


@pytest.mark.parametrize("seed", range(100))
def test_no_mixture_of_codes_loses_what_follows_or_leaves_a_code(seed):
    pick = random.Random(seed)
    counts = ["", "0", "1", "2", "250", "999999999", "3;4", "?7", "9" * 5000]
    codes = [f"\x1b[{pick.choice(counts)}{action}" for action in "ABCDEFGHJKPdfmsu"]
    codes += [*"\r\n\x08\x1b", "\x1b7", "\x1b8", "\x1bM", "error: x", "y" * 9000, "\n" * 450]
    shown = terminal_text("".join(pick.choices(codes, k=200)) + "\r\nthe end")
    assert "the end" in shown
    assert not set(shown) & set("\r\x1b\x08")
