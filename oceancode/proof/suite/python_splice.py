"""Puts a Python source file's old doctests and test functions into its new code."""

import ast
import io
import re
import tokenize
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from oceancode.proof.suite.splices import GONE, UNPARSED, Edit, Splice, edited
from oceancode.proof.suite.tree import as_text

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_Holder = ast.Module | _Definition
_EXAMPLE = re.compile(r"""^[ \t]*>>>.*(?:\n[ \t]*(?!"{3}|'{3})\S.*)*""", re.M)
_TEST = re.compile(r"^(?:async def |def |class )(?:test|Test|\w+\(.*TestCase)", re.M)
_HOOKS = re.compile(r"(?:setup|teardown)_(?:module|function)|setUpModule|load_tests|pytest_\w+")
_UNREADABLE = (SyntaxError, ValueError, LookupError, RecursionError, MemoryError)
_SWITCHES = {"pytestmark", "__test__", "pytest_plugins", "__doctest_skip__"}


def examples_in(text: str) -> list[str]:
    """The doctests in `text`, with their expected output and without their indentation."""
    return ["\n".join(line.strip() for line in each.split("\n")) for each in _EXAMPLE.findall(text)]


def holds_tests(content: bytes, *, doctests: bool, collected: bool) -> bool:
    try:
        source = _Source(content)
    except _UNREADABLE:
        return False
    return bool(source.tests(collected) or (doctests and examples_in(as_text(content))))


def splice(old: bytes, new: bytes | None, *, doctests: bool, collected: bool) -> Splice | None:
    """Return the new code with the old tests, or None if the tests are as they were.

    `collected` says that the runner looks into this file.
    """
    if not (collected or _TEST.search(as_text(old)) or (doctests and b">>>" in old + (new or b""))):
        return None
    try:
        before, after = _Source(old), _Source(new or b"")
        return _splice(before, after, new, doctests=doctests, collected=collected)
    except _UNREADABLE:
        was, now = (_rough_tests(as_text(each), doctests) for each in (old, new))
        return Splice(new, doubt=UNPARSED) if any(was) and was != now else None


def _splice(
    old: "_Source", new: "_Source", content: bytes | None, *, doctests: bool, collected: bool
) -> Splice | None:
    was = old.tests(collected)
    names = {_name(each) for each in was} - {""}
    # A test stays one when it loses the assertion by which it was known.
    now = [each for each in new.module.body if _name(each) in names or _is_test(each, collected)]
    if was and content is None:
        return Splice(None, doubt=GONE)
    edits: list[Edit] = []
    dumps = [Counter(map(ast.dump, each)) for each in (was, now)]
    only_added, moved = dumps[0] <= dumps[1], dumps[0] != dumps[1] and bool(was or collected)
    if moved:
        edits += [(*new.span(each), b"pass") for each in now]
        kept = b"".join(b"\n\n" + old.data[slice(*old.span(each))] for each in was)
        edits.append((len(new.data), len(new.data), kept + b"\n"))
    if doctests:
        old_docs = dict(old.holders(was if moved else []))
        new_docs = dict(new.holders(now if moved else []))
        for name in {**old_docs, **new_docs}:
            old_doc, new_doc = _docstring(old_docs.get(name)), _docstring(new_docs.get(name))
            before, after = examples_in(old_doc), examples_in(new_doc)
            if before == after:
                continue
            if name not in new_docs:
                return Splice(content, doubt=GONE)
            only_added = only_added and "\n".join([*after, ""]).startswith("\n".join([*before, ""]))
            edits.append(new.with_docstring(new_docs[name], old_doc))
    if not edits:
        return None
    spliced = edited(new.data, edits).decode().encode(new.encoding)
    _Source(spliced)  # A fault in the splice must be a doubt, and not a failing test.
    return Splice(spliced, only_added)


class _Source:
    def __init__(self, content: bytes) -> None:
        self.encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
        text = re.sub(r"\r\n?", "\n", content.decode(self.encoding))
        with warnings.catch_warnings(action="ignore"):
            self.module = ast.parse(text)
        self.data = text.encode()  # The tree counts columns in bytes of UTF-8.
        self._starts = [0, 0, *accumulate(len(each) + 1 for each in self.data.split(b"\n"))]

    def span(self, node: ast.stmt) -> tuple[int, int]:
        start = self._starts[node.lineno] + node.col_offset
        if decorators := getattr(node, "decorator_list", None):
            first = self._starts[decorators[0].lineno] + decorators[0].col_offset
            start = self.data.rindex(b"@", 0, first)
        return start, self._starts[node.end_lineno or 0] + (node.end_col_offset or 0)

    def tests(self, collected: bool) -> list[ast.stmt]:
        return [each for each in self.module.body if _is_test(each, collected)]

    def holders(self, skipped: list[ast.stmt]) -> Iterator[tuple[str, _Holder]]:
        """All that doctest looks into, by qualified name. Of two with one name the last counts."""
        yield "", self.module
        left_out = set(skipped)
        yield from _definitions([each for each in self.module.body if each not in left_out], "")

    def with_docstring(self, holder: _Holder, docstring: str) -> Edit:
        literal = ascii(docstring).encode()
        if ast.get_docstring(holder, clean=False) is not None:
            return *self.span(holder.body[0]), literal
        start = self.span(holder.body[0])[0] if holder.body else len(self.data)
        lead = self.data[self.data.rfind(b"\n", 0, start) + 1 : start]
        if not holder.body:
            return start, start, b"\n" + literal + b"\n"
        return start, start, literal + (b"; " if lead.strip() else b"\n" + lead)


def _definitions(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, _Holder]]:
    for node in body:
        if not isinstance(node, _Definition):
            for part in (node, *getattr(node, "handlers", ())):
                for field in ("body", "orelse", "finalbody"):
                    yield from _definitions(getattr(part, field, []), prefix)
        elif not any(
            getattr(each, "attr", "") in ("setter", "deleter") for each in node.decorator_list
        ):
            yield prefix + node.name, node
            if isinstance(node, ast.ClassDef):
                yield from _definitions(node.body, f"{prefix}{node.name}.")


def _docstring(holder: _Holder | None) -> str:
    return (holder and ast.get_docstring(holder, clean=False)) or ""


def _name(node: ast.stmt) -> str:
    if isinstance(node, ast.If) and "'__main__'" in ast.dump(node.test):
        return "__main__"
    if isinstance(node, ast.Assign):
        return str(getattr(node.targets[0], "id", ""))
    return node.name if isinstance(node, _Definition) else ""


def _is_test(node: ast.stmt, collected: bool) -> bool:
    name = _name(node)
    if isinstance(node, ast.ClassDef) and any("TestCase" in ast.dump(each) for each in node.bases):
        return True
    if isinstance(node, _Definition) and name.startswith(("test", "Test")):
        # The product may well have a `test_connection`, but seldom one that asserts.
        return collected or any(isinstance(each, ast.Assert) for each in ast.walk(node))
    if not collected:
        return False
    if isinstance(node, _Definition):
        fixture = any("'fixture'" in ast.dump(each) for each in node.decorator_list)
        return fixture or bool(_HOOKS.fullmatch(name))
    if name == "__main__":
        return bool(re.search(r"Assert\(|'test|'(?:doc|unit|py)test'", ast.dump(node)))
    return isinstance(node, ast.Assert) or name in _SWITCHES or "'pytest'" in ast.dump(node)


def _rough_tests(text: str, doctests: bool) -> tuple[list[str], str]:
    first = _TEST.search(text)
    rest = text[first.start() :] if first else ""
    return examples_in(text) if doctests else [], rest if "assert" in rest else ""
