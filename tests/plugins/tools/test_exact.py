"""Edits and diffs as pure functions, over files with every kind of oddity."""

import subprocess

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from oceancode import ToolError
from oceancode.workspace.diffing import Alignment, unified
from oceancode_tools import exact, lines

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
BOM = b"\xef\xbb\xbf"
PIECES = [b"a", b"b", b" ", b"\n", b"\r\n", b"\r", b"\xe9", b"\xff", "é".encode(), b"\x0c", b"\0"]
odd_bytes = st.lists(st.sampled_from(PIECES), max_size=25).map(b"".join)
marks = st.sampled_from([b"", BOM])
plain_text = st.text("ab é\n", max_size=20)


def edit(data, old, new, everywhere=False):
    return lines.encode(exact.edited(lines.decode(data), old, new, everywhere=everywhere)[0])


def shown(data):
    return lines.as_shown(lines.decode(data))


@quick
@given(marks, odd_bytes, odd_bytes, odd_bytes, plain_text)
def test_bytes_around_an_edit_stay(mark, before, inside, after, new):
    assume(b"\r\r" not in inside)
    old = b"<" + inside + b">"
    result = edit(mark + before + old + after, shown(old), f"[{new}]")
    assert result.startswith(mark + before + b"[") and result.endswith(b"]" + after)
    assert shown(result) == shown(mark + before) + f"[{new}]" + shown(after)


@quick
@given(marks, odd_bytes, odd_bytes)
def test_context_that_an_edit_repeats_keeps_its_bytes(mark, before, after):
    assume(b"\r\r" not in before + after)
    old = shown(before + b"OLD" + after)
    result = edit(mark + before + b"OLD" + after, old, old.replace("OLD", "NEW"))
    assert result == mark + before + b"NEW" + after


@quick
@given(plain_text, plain_text.filter(bool), plain_text, plain_text, st.sampled_from(["\n", "\r\n"]))
def test_a_file_as_saved_on_windows_edits_like_a_clean_one(before, old, after, new, ending):
    clean = f"top\n{before}{old}{after}"
    result = edit(BOM + clean.replace("\n", ending).encode(), old, new, everywhere=True)
    assert result == BOM + clean.replace(old, new).replace("\n", ending).encode()


@quick
@given(marks, odd_bytes)
def test_writing_back_what_was_read_changes_nothing(mark, data):
    assume(b"\r\r" not in data)
    assert lines.encode(exact.overwritten(lines.decode(mark + data), shown(data))) == mark + data


@pytest.mark.parametrize(
    ("data", "old", "new", "result"),
    [
        (b"a\nb\r\nc\n", "b", "b\nb2", b"a\nb\r\nb2\r\nc\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "a\nx\nb\ny\nc", b"a\r\nx\r\nb\ny\nc\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "x\ny", b"x\r\ny\r\n"),
        (b"a\nb\n", "a", "x\r\ny", b"x\ny\nb\n"),
        (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n"),
        (BOM + b"a\n", "\ufeffa", "b", BOM + b"b\n"),
        (b"caf\xe9 = 1 # \xa3\n", "caf� = 1 # �", "caf� = 2 # �", b"caf\xe9 = 2 # \xa3\n"),
    ],
)
def test_edits(data, old, new, result):
    assert edit(data, old, new) == result


def test_stray_bytes_are_not_guessed_at():
    with pytest.raises(ToolError, match="not UTF-8"):
        edit(b"\xe9 and \xa3\n", "� and �", "only �")


SOURCE = b"import os\n\n\ndef total(prices):\n\tresult = sum(prices)\n\treturn result\n"


@pytest.mark.parametrize(
    ("old", "words"),
    [
        ("    result = sum(prices)\n    return result", "white space"),
        ("5\t\tresult = sum(prices)", "line numbers"),
        ("result = sum(price_list)", "nearest"),
        ("def total(prices):\n\tanswer = sum(prices)", "nearest"),
    ],
)
def test_no_match_shows_the_real_text(old, words):
    with pytest.raises(ToolError, match=words) as caught:
        edit(SOURCE, old, "pass")
    assert "5\t\tresult = sum(prices)" in str(caught.value)


def test_no_match_with_nothing_alike_or_made_already():
    with pytest.raises(ToolError, match="Nothing there is like it"):
        edit(SOURCE, "zzz qqq", "x")
    with pytest.raises(ToolError, match="at line 6: was this edit made already"):
        edit(SOURCE, "return answer", "return result")


def test_several_matches_show_where():
    with pytest.raises(ToolError, match=r"(?s)occurs 2 times.*4\tdef total.*5\t\tresult"):
        edit(SOURCE, "prices", "costs")
    with pytest.raises(ToolError, match="occurs 2 times"):
        edit(b"aaa", "aa", "b")


def test_errors_stay_short_on_a_big_repetitive_file():
    data = b"x = 1\n" * 100_000
    for old, everywhere in (("x = 1", False), ("x = 2\n" * 5000, False), ("x", True)):
        with pytest.raises(ToolError) as caught:
            edit(data, old, "y", everywhere)
        assert len(str(caught.value)) < 1000


versions = st.lists(st.integers(0, 150).map(str), max_size=30).map(lambda some: some * 5)


@quick
@given(versions, versions, st.lists(st.integers(200, 260).map(str), unique=True, max_size=20))
def test_an_alignment_rebuilds_the_new_version(old, new, unique):
    old, new = old + unique + new, new[::-1] + sorted(unique) + old
    rebuilt = []
    for kind, i, i_end, j, j_end in Alignment(old, new).get_opcodes():
        rebuilt += old[i:i_end] if kind == "equal" else new[j:j_end]
    assert rebuilt == new


def test_scattered_changes_in_a_big_file_are_told_apart():
    old = [f"line {n}" if n % 2 else "same" for n in range(20_000)]
    new = [line for n, each in enumerate(old) for line in [each, "added"][: 1 + (n % 100 == 0)]]
    changes = [kind for kind, *_ in Alignment(old, new).get_opcodes() if kind != "equal"]
    assert changes == ["insert"] * 200


@settings(quick, max_examples=80)
@given(*[st.text("ab\n\n", max_size=20)] * 4)
def test_a_diff_applies_at_the_lines_that_it_names(start, old, new, end):
    before, after = start + old + end, start + new + end
    rebuilt, source, done = [], lines.split(before), 0
    diff = unified("f", before.encode(), after.encode())
    for line in lines.split(diff.replace("\n\\ No newline at end of file\n", "$\n"))[2:]:
        if line.startswith("@@"):
            first, length = map(int, line.split()[1][1:].split(","))
            rebuilt, done = rebuilt + source[done : first - bool(length)], first - bool(length)
        else:
            rebuilt += [line[1:].removesuffix("$\n")] * (line[0] != "-")
            done += line[0] != "+"
    assert "".join(rebuilt + source[done:]) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, b"a\nb"),
        (b"", b"a\n"),
        (b"1\n2\n3\n4\n5\n6\n7\n8\n9\n0\n", b"1\n2\n3\n4\n5\n7\n8\n9\n0\n"),
        (b"a\nb", b"a\nb\n"),
        (b"a\r\nb\r\n", b"a\r\nc\r\n"),
        (b"a\n" + b"-\n" * 20 + b"z\n", b"b\n" + b"-\n" * 20),
    ],
)
def test_git_can_apply_the_diff(tmp_path, before, after):
    if before is not None:
        (tmp_path / "f").write_bytes(before)
    patch = unified("f", before, after).encode()
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=tmp_path, check=True)
    assert (tmp_path / "f").read_bytes() == after
