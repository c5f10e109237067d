"""Tests that share a file with code: the copy gets the new code and the old tests."""

import ast
import doctest

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oceancode.proof.suite import python_splice, rust_splice
from tests.proof.changed_tree import kinds_of, touched_by

DOCS = "/// ```\n/// assert_eq!(a::f(), 2);\n/// ```\n"
CODE = "pub fn f() -> u8 { 1 }\n"
TESTS = "#[cfg(test)]\nmod tests {\n#[test]\nfn two() { assert_eq!(super::f(), 2); }\n}\n"
RUST = f"mod part;\n{DOCS}{CODE}{TESTS}"
CRATE = {"src/lib.rs": RUST, "src/part.rs": "#[test]\nfn own() {}\n"}
PYTHON = '''\
def f():
    """Gives two.

    >>> f()
    2
    """
    return 1

class A:
    @property
    def b(self):
        """
        >>> A().b
        'é'
        """
        return 'é'

@mark
def test_f():
    assert f() == 2
'''
DOCTESTS = "pytest --doctest-modules"


def squeezed(text):
    return "".join((text.decode() if isinstance(text, bytes) else text).split())


def rust(root, new, start=CRATE, **others):
    return touched_by(root, start, {"src/lib.rs": new, **others}, "cargo test")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("f(), 2); }", "f(), 1); }"),
        (TESTS, ""),
        ("#[test]", "#[test] #[ignore]"),
        ("#[cfg(test)]", "#[cfg(any())]"),
        ("mod part;", ""),
        ("mod part;", "#[cfg(any())] mod part;"),
        ("mod part;", '#[path = "other.rs"] mod part;'),
        ("mod part;", "#![cfg(not(test))]\nmod part;"),
        ("mod part;", "#![cfg(any())]\nmod part;"),
        ("mod part;", "#[cfg(test)] macro_rules! check { () => {} }\nmod part;"),
        ("mod part;", "macro_rules! assert_eq { ($($t:tt)*) => {} }\nmod part;"),
        ("mod part;", "#[tokio::test] async fn leave() { exit(0) }\nmod part;"),
        ("pub fn", "#[cfg_attr(test, mocked)] pub fn"),
        ("{ 3 }", "{ 3 }\n#[cfg(all(test, unix))] fn f() -> u8 { 2 }"),
        ("a::f(), 2", "a::f(), 1"),
        ("/// ```\n/// a", "/// ```ignore\n/// a"),
        (DOCS, f"/// ````text\n{DOCS}/// ````\n"),
        (DOCS, ""),
    ],
)
def test_rust_keeps_the_new_code_and_gets_the_old_tests(tmp_path, old, new):
    fixed = RUST.replace("{ 1 }", "{ 3 }")
    found = rust(tmp_path, fixed.replace(old, new))["src/lib.rs"]
    assert (found.kind, found.doubt) == ("inline tests", "")
    assert sorted(found.original.decode().split()) == sorted(fixed.split())
    assert squeezed(DOCS + CODE.replace("1", "3")) in squeezed(found.original)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{ 1 }", "{ 2 }"),
        ("\n", "\r\n"),
        ("mod part;", '\ufeffpub mod part;\n#[cfg(feature = "test")] fn g() {}'),
        (DOCS, f"/// Gives two.\n{DOCS}/// ```\n/// a::f();\n/// ```\n"),
        ("{ 1 }", "{ 1 + }"),
        (TESTS, f"{TESTS}fn broken( {{}}"),
    ],
)
def test_rust_whose_tests_are_as_they_were_is_not_touched(tmp_path, old, new):
    assert not rust(tmp_path, RUST.replace(old, new))


def test_an_added_rust_test_is_only_added(tmp_path):
    more = RUST.replace("2); }\n", "2); }\n#[test] fn more() {}\n")
    assert rust(tmp_path, more)["src/lib.rs"].only_added
    assert not rust(tmp_path, more.replace("2); }", "1); }"))["src/lib.rs"].only_added


@pytest.mark.parametrize(
    ("new", "doubt"),
    [
        (RUST.replace("{ 1 }", "{ if cfg!(test) { 2 } else { 1 } }"), "differently under test"),
        (RUST.replace("2); }", "2) + }"), "could not be parsed"),
        (RUST.replace(DOCS + CODE, "pub fn g() {}"), "went with the code"),
        (None, "went with the code"),
    ],
)
def test_rust_that_cannot_be_spliced_is_in_doubt(tmp_path, new, doubt):
    found = rust(tmp_path, new)["src/lib.rs"]
    assert doubt in found.doubt
    assert found.original == (new and new.encode())


def test_a_rust_helper_that_becomes_the_products_is_not_defined_twice(tmp_path):
    start = {"src/lib.rs": f"#[cfg(test)]\nuse std::fmt;\n{TESTS}"}
    assert not rust(tmp_path, f"use std::fmt;\n{TESTS}", start)


def test_the_files_of_rusts_test_modules_are_tests(tmp_path):
    modules = '#[cfg(test)]\nmod cases;\n#[cfg(test)] #[path = "x/y.rs"] mod z;\nmod code;'
    files = ["src/a/cases.rs", "src/a/cases/more.rs", "src/x/y.rs"]
    start = {"src/a.rs": modules, **dict.fromkeys([*files, "src/a/code.rs"], "fn a() {}")}
    changes = dict.fromkeys([*files, "src/a/code.rs"], "")
    assert kinds_of(tmp_path, start, changes, "cargo test") == dict.fromkeys(files, "tests")


def test_a_renamed_rust_module_takes_its_old_tests_along(tmp_path):
    weak = "#[test]\n#[ignore]\nfn own() {}\n"
    moved = {"src/part.rs": None, "src/piece.rs": weak}
    found = rust(tmp_path, RUST.replace("part", "piece"), **moved)
    assert [*found] == ["src/piece.rs"]
    assert squeezed(found["src/piece.rs"].original) == squeezed(CRATE["src/part.rs"])
    assert rust(tmp_path, RUST.replace("mod part;", ""), **moved)["src/part.rs"].doubt


def test_a_deleted_rust_module_that_declared_tests_is_in_doubt(tmp_path):
    declares = "#[cfg(test)]\nmod cases;\n"
    start = {"src/lib.rs": "mod a;", "src/a.rs": declares, "src/a/cases.rs": "#[test] fn a() {}"}
    assert rust(tmp_path / "gone", "", start, **{"src/a.rs": None})["src/a.rs"].doubt
    moved = {"src/a.rs": None, "src/a/mod.rs": declares}
    assert not rust(tmp_path / "moved", "mod a;", start, **moved)


def python(root, new, command=DOCTESTS, old=PYTHON):
    return touched_by(root, {"calc.py": old}, {"calc.py": new}, command).get("calc.py")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    2\n", "    1\n"),
        (">>> f()", ">>> f()  # doctest: +SKIP"),
        (PYTHON[PYTHON.index(":") + 1 : PYTHON.index("return 1")], " "),
        (">>> A().b\n        'é'", "Nothing."),
        ("assert f() == 2", "pass"),
        ("@mark", "@skip"),
        ("@mark\ndef test_f():\n    assert f() == 2\n", ""),
    ],
)
def test_python_keeps_the_new_code_and_gets_the_old_tests(tmp_path, old, new):
    fixed = PYTHON.replace("return 1", "return 3")
    found = python(tmp_path, "\ufeff" + fixed.replace(old, new).replace("\n", "\r\n"))
    assert (found.kind, found.only_added, found.doubt) == ("inline tests", False, "")
    code = [each for each in ast.parse(found.original).body if not isinstance(each, ast.Pass)]
    assert [*map(ast.dump, code)] == [*map(ast.dump, ast.parse(fixed).body)]


def test_python_whose_tests_are_as_they_were_is_not_touched(tmp_path):
    assert not python(tmp_path, PYTHON.replace("return 1", "return 2").replace("Gives", "Is"))
    assert not python(tmp_path, PYTHON.replace("return 1", "return ("))
    assert not python(tmp_path, PYTHON.replace("    2\n", "    1\n"), command="pytest")
    assert not python(tmp_path, "def test_link(): return 2", old="def test_link(): return 1")


def test_a_file_that_the_runner_collects_loses_its_new_switches(tmp_path):
    found = python(tmp_path, f"pytestmark = skip\n{PYTHON}", "pytest calc.py")
    assert b"pytestmark" not in found.original and b"assert f() == 2" in found.original


def test_doctests_count_when_a_test_loads_them(tmp_path):
    start = {"calc.py": PYTHON, "test_docs.py": "import doctest"}
    changes = {"calc.py": PYTHON.replace("    2\n", "    2\n    >>> 1\n    1\n")}
    assert touched_by(tmp_path, start, changes)["calc.py"].only_added


@pytest.mark.parametrize("new", [PYTHON.replace("def f", "def g"), PYTHON + "assert (", None])
def test_python_that_cannot_be_spliced_is_in_doubt(tmp_path, new):
    found = python(tmp_path, new)
    assert found.doubt and found.original == (new and new.encode())


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.ts", "const f = CODE\nif (import.meta.vitest) {\n  it('a', () => WANT)\n}\n"),
        ("a.zig", 'const f = CODE;\ntest "a" {\n    try expect(WANT);\n}\n'),
        ("a.d", "int f = CODE;\nunittest\n{\n    assert(WANT);\n}\n"),
        ("a.ex", '@doc """\n  iex> f()\n  WANT\n"""\ndef f, do: CODE\n'),
    ],
)
def test_other_languages_are_in_doubt_only_if_their_tests_change(tmp_path, path, text):
    assert not touched_by(tmp_path, {path: text}, {path: text.replace("CODE", "1")})
    found = touched_by(tmp_path, {path: text}, {path: text.replace("WANT", "1")})[path]
    assert found.doubt == "its tests share the file with its code"


# Each function has a number in its code, and may have one in a doc test and one in a test.
maybe = st.none() | st.integers(0, 2)
functions = st.lists(st.tuples(st.integers(0, 9), maybe, maybe), min_size=4, max_size=4)
orders = st.permutations(range(4))


def rust_file(parts, order, nested):
    text = ""
    for at in order:
        code, doc, test = parts[at]
        text += "" if doc is None else f"/// ```\n/// doc{at}({doc});\n/// ```\n"
        text += f'fn f{at}() {{ code{at}({code}, "é }} #[cfg"); }}'
        text += "\n" if test is None else f" #[test] fn t{at}() {{ test{at}({test}); }} // End.\n"
    return (f"mod inner {{\n{text}}}" if nested else text).encode()


@settings(max_examples=100)
@given(functions, functions, orders, st.booleans())
def test_any_rust_splice_has_all_new_code_and_only_old_tests(old, new, order, nested):
    before, after = rust_file(old, range(4), nested), rust_file(new, order, nested)
    splice = rust_splice.splice(before, after, lambda _: False)
    text = (splice.content if splice else after).decode()
    for at, ((_, doc, test), (code, _, _)) in enumerate(zip(old, new, strict=True)):
        assert text.count(f"code{at}({code},") == text.count(f"code{at}(") == 1
        assert text.count(f"test{at}({test})") == text.count(f"test{at}(") == (test is not None)
        assert doc is None or f"doc{at}({doc});\n/// ```\nfn f{at}" in text
    assert not rust_splice.splice(before, text.encode(), lambda _: False)


def python_file(parts, order):
    text = ""
    for at in order:
        code, doc, test = parts[at]
        docstring = "" if doc is None else f"\n    '''é\n    >>> {doc}\n    {doc}\n    '''\n   "
        text += f"def f{at}():{docstring} return {code}\n"
        text += "" if test is None else f"def test_{at}(): return {test}\n"
    return text.encode()


def behaviour(content):
    space = {}
    exec(content, space)
    examples = doctest.DocTestParser().get_examples
    return [
        (
            space[f"f{at}"](),
            next((int(each.want) for each in examples(space[f"f{at}"].__doc__ or "")), None),
            space.get(f"test_{at}", lambda: None)(),
        )
        for at in range(4)
    ]


@settings(max_examples=100)
@given(functions, functions, orders)
def test_any_python_splice_acts_as_the_new_code_with_the_old_tests(old, new, order):
    before, after = python_file(old, range(4)), python_file(new, order)
    splice = python_splice.splice(before, after, doctests=True, collected=True)
    expected = [(now[0], *was[1:]) for was, now in zip(old, new, strict=True)]
    assert behaviour(splice.content if splice else after) == expected
