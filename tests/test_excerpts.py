"""A long text keeps its failures when it is cut."""

import random
import re

import pytest

from oceancode.excerpts import Excerpt, excerpt

MARK = r"\[… ([\d,]+) characters left out …\].*\n"


def amid(middle, noise="PASS tests/test_{}.py\n", count=900):
    lines = [noise.format(n) for n in range(2 * count)]
    return "".join([*lines[:count], middle, *lines[count:]])


@pytest.mark.parametrize("limit", [800, 20_000])
@pytest.mark.parametrize(
    "failure",
    [
        "FAIL tests/test_sum.py",
        "tests/test_a.py::test_sum FAILED [ 50%]",
        "--- FAIL: TestSum (0.00s)",
        "not ok 901 - adds",
        "  ✕ adds (3 ms)",
        "src/a.c:3:1: error: expected ';'",
        "error[E0308]: mismatched types",
        "a.ts(3,1): error TS2304: Cannot find name 'x'.",
        "thread 'main' panicked at src/main.rs:2:5:",
        "ValueError: no good",
        "npm ERR! code 1",
        "make: *** [all] Error 2",
        "the upload failed",
    ],
)
def test_one_failure_amid_passes_is_kept(failure, limit):
    shown = excerpt(amid(f"{failure}\n"), limit)
    assert f"\n{failure}\n" in shown
    assert shown.startswith("PASS tests/test_0.py\n")
    assert shown.endswith("\nPASS tests/test_1799.py\n")


@pytest.mark.parametrize(
    "noise",
    [
        "PASS reports an error: case {}\n",
        "test_{0}.py::test_FAIL_{0} PASSED\n",
        "suite {}: 0 failed, 0 errors\n",
        "ERROR retrying request {}\n",
        "FAIL flaky_{}\n",
    ],
)
def test_lines_that_look_alike_do_not_crowd_out_the_one_that_differs(noise):
    assert "\nFAIL test_sum\n" in excerpt(amid("FAIL test_sum\n", noise, 5000), 2000)


def test_a_failure_comes_with_its_context():
    frames = "".join(f'  File "a.py", line {n}\n    call()\n' for n in range(10))
    trace = f"loading the shop\nTraceback (most recent call last):\n{frames}KeyError: 'id'\n"
    assert trace in excerpt(amid(trace), 4000)


def test_failures_that_do_not_fit_are_counted():
    shown = excerpt(amid("", "FAIL test_{}\n"), 2000)
    unshown = re.search(r"At least ([\d,]+) more failure lines", shown)[1]
    assert int(unshown.replace(",", "")) + shown.count("FAIL") == 1800


def test_a_failure_within_one_long_line_is_kept():
    assert "fatal: no disk" in excerpt(
        "word " * 50_000 + "fatal: no disk " + "word " * 50_000, 2000
    )


def test_a_second_cut_keeps_the_failure_and_the_remark_of_the_first():
    first = Excerpt(20_000).text(amid("FAIL test_sum\n"), "[The rest is in out.log]")
    second = excerpt(first, 1000)
    assert "FAIL test_sum" in second
    assert "[The rest is in out.log]" in second


@pytest.mark.parametrize("seed", range(60))
def test_an_excerpt_fits_and_accounts_for_every_character(seed):
    pick = random.Random(seed)
    words = ["ok ", "\n", "\n", "  ", "é", "x" * 700, "İ", "12"] * pick.choice([1, 50])
    words += ["FAIL ", "error: ", "failed "]
    text = "".join(pick.choices(words, k=pick.choice([3, 100, 3000])))
    limit = pick.choice([0, 60, 200, 1000, 20_000])
    shown = excerpt(text, limit)
    assert len(shown) <= max(limit, 50)
    at = 0
    for number, part in enumerate(re.split(MARK, shown)):
        if number % 2:
            at += int(part.replace(",", ""))
        else:
            part = part if text.startswith(part, at) else part.removesuffix("\n")
            assert text.startswith(part, at)
            at += len(part)
    assert at == len(text)


def test_a_text_that_comes_in_pieces_gives_the_same_excerpt():
    text, growing = amid("FAIL test_sum\n    expected 3\n", count=20_000), Excerpt(2000)
    for at in range(0, len(text), 7001):
        growing.add(text[at : at + 7001])
    assert growing.text() == excerpt(text, 2000)
    assert "FAIL test_sum\n    expected 3\n" in growing.text()
