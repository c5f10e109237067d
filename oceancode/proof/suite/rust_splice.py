"""Puts a Rust source file's old tests into its new code."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from oceancode.proof.suite.rust_items import Body, Item, Key, Note, Unparsed, parse
from oceancode.proof.suite.splices import GONE, UNPARSED, Edit, Splice, edited
from oceancode.proof.suite.tree import as_text

_BRANCH = re.compile(rb"\bcfg(?:_attr)?\s*!?\s*\([^;{}\]\"]{0,200}?\b(?:doc)?test\b")
_MARK = re.compile(r"#\s*!?\[[^\]\n]{0,200}\btest\b|\bcfg!\s*\([^;\n]{0,200}\btest\b")
_MAY_TURN_OFF = re.compile(r"\bmod \w+;|#!\[cfg|/\*|macro_rules! assert")
_DOC_LINE = re.compile(r"^[ \t]*(?://[/!]|/\*[*!]|\*(?!/)) ?", re.M)
_SWITCH = re.compile(rb"#!?\[(?:cfg\(|path=|cfg_attr\(.*\b(?:cfg\(|path=))")
_BOM = b"\xef\xbb\xbf"


class _Doubt(Exception):
    pass


def doc_tests(docs: str) -> list[str]:
    """The blocks of code in some Markdown, less those that name another language."""
    blocks: list[list[str]] = []
    fence, blank = "", True
    for line in docs.split("\n"):
        if fence:
            blocks[-1].append(line.strip())
            fence = "" if line.strip().startswith(fence) else fence
        elif opening := re.match(r" {0,3}(`{3,}|~{3,})", line):
            fence = opening[1]
            blocks.append([line.strip().lstrip("`~")])
        elif (blank and line.startswith("    ") and line.strip()) or "include_str!" in line:
            blocks.append(["", line.strip()])
            continue
        blank = not line.strip()
    rust = re.compile(r"$|rust|should_panic|no_run|compile_fail|edition")
    return ["\n".join(each) for each in blocks if rust.match(each[0])]


def holds_tests(content: bytes) -> bool:
    text = as_text(content)
    return bool(re.search(r"#\[(?:\w+::)*test[\](]", text) or doc_tests(_doc_lines(text)))


def splice(old: bytes, new: bytes | None, has_tests: Callable[[str], bool]) -> Splice | None:
    """Return the new code with the old tests, or None if the tests are as they were.

    `has_tests` says whether the file of a module, by its name, had tests and is still there.
    """
    before, after = (each.removeprefix(_BOM).replace(b"\r\n", b"\n") for each in (old, new or b""))
    if new is None:
        return Splice(None, doubt=GONE) if holds_tests(old) else None
    splicer = _Splicer(has_tests)
    try:
        was, now = parse(before), parse(after)
        if was.is_test:
            return Splice(old, after.startswith(before)) if before != after else None
        splicer.body(was, now)
        spliced = edited(after, splicer.edits)
        parse(spliced)
    except (Unparsed, RecursionError):
        same = _rough_tests(as_text(old)) == _rough_tests(as_text(new))
        has_any = holds_tests(old) or b"mod " in old or _MARK.search(as_text(new))
        return None if same or not has_any else Splice(new, doubt=UNPARSED)
    except _Doubt as doubt:
        return Splice(new, doubt=str(doubt))
    return Splice(spliced, splicer.only_added) if splicer.edits else None


class _Splicer:
    def __init__(self, has_tests: Callable[[str], bool]) -> None:
        self._has_tests = has_tests
        self.edits: list[Edit] = []
        self.only_added = True

    def body(self, old: Body, new: Body) -> None:
        self._notes(old.notes, new.notes, new.start, guarded=self._any_tests(old))
        olds, news = {each.key: each for each in old.items}, {each.key: each for each in new.items}
        # A helper that has become the product's would otherwise be defined twice.
        promoted = {key for key in olds.keys() & news.keys() if _promoted(olds[key], news[key])}
        was = [
            each
            for each in old.items
            if each.key not in promoted
            if each.is_test or (each.key not in news and self._declares_tests(each))
        ]
        taken = {each.key for each in was}
        now = [each for each in new.items if each.is_test or each.key in taken]
        dropped = {each.key for each in now}
        code = {key: each for key, each in news.items() if key not in dropped}
        if Counter(each.text for each in was) != Counter(each.text for each in now):
            self._swap(old, was, now, code, new.end)
        for key, item in code.items():
            self._product_item(None if key in promoted else olds.get(key), item)
        for key, item in olds.items():
            if key not in code and key not in taken and holds_tests(item.text):
                raise _Doubt(GONE)

    def _swap(
        self, old: Body, was: list[Item], now: list[Item], code: dict[Key, Item], end: int
    ) -> None:
        """Each old test goes before the code that followed it, since a macro's place matters."""
        self.edits += [(each.start, each.end, b"") for each in now]
        tests, waiting = set(was), b""
        for item in old.items:
            if item in tests:
                waiting += item.text + b"\n"
            elif waiting and (follower := code.get(item.key)):
                self.edits.append((follower.start, follower.start, waiting))
                waiting = b""
        self.edits.append((end, end, b"\n" + waiting))
        self.only_added &= Counter(_leaves(was)) <= Counter(_leaves(now))

    def _product_item(self, old: Item | None, new: Item) -> None:
        guarded = bool(old and (self._declares_tests(old) or holds_tests(old.text)))
        self._notes(old.notes if old else [], new.notes, new.start, guarded=guarded)
        if new.body:
            if old and not old.body and self._declares_tests(old):
                raise _Doubt(GONE)
            self.body((old and old.body) or Body(0, 0, [], []), new.body)
            return
        before = old.code if old else b""
        if len(_BRANCH.findall(new.code)) > len(_BRANCH.findall(before)):
            raise _Doubt("its code now acts differently under test")
        if old and old.body and holds_tests(before):
            raise _Doubt(GONE)
        # Tests inside a function, a macro or a struct's fields are out of the splice's reach.
        if holds_tests(before) and _rough_tests(as_text(before)) != _rough_tests(as_text(new.code)):
            raise _Doubt("its tests lie inside its code")

    def _notes(self, old: list[Note], new: list[Note], at: int, *, guarded: bool) -> None:
        """`guarded` says that they stand over tests, which any `cfg` could turn off."""

        def matters(note: Note) -> bool:
            return note.speaks_of_tests or (guarded and bool(_SWITCH.match(note.bare)))

        was, now = list(filter(matters, old)), list(filter(matters, new))
        if [each.bare for each in was] != [each.bare for each in now]:
            self._replace(was, now, at)
        was, now = ([each for each in notes if each.is_doc] for notes in (old, new))
        # A new doc test has a process of its own, so it can harm no other.
        if not Counter(_tests_in(was)) <= Counter(_tests_in(now)):
            self._replace(was, now, at)

    def _replace(self, old: list[Note], new: list[Note], at: int) -> None:
        self.edits.append((at, at, b"".join(each.text.rstrip() + b"\n" for each in old)))
        self.edits += [(each.start, each.end, b"") for each in new]
        self.only_added = False

    def _declares_tests(self, item: Item) -> bool:
        return item.key[0] == "mod_item" and not item.body and self._has_tests(item.name)

    def _any_tests(self, body: Body) -> bool:
        return any(
            each.is_test or self._declares_tests(each) or holds_tests(each.text)
            for each in body.items
        )


def _promoted(old: Item, new: Item) -> bool:
    def bare(item: Item) -> bytes:
        return re.sub(rb"^pub(?:\([\w ]+\))? ", b"", item.code)

    is_helper = old.is_test and old.key[0] != "mod_item" and not holds_tests(old.text)
    return is_helper and not new.is_test and bare(old) == bare(new)


def _leaves(items: list[Item]) -> Iterator[bytes]:
    for item in items:
        if item.body:
            yield b"".join([item.key[1], *(each.bare for each in item.notes + item.body.notes)])
            yield from _leaves(item.body.items)
        else:
            yield item.text


def _tests_in(docs: list[Note]) -> list[str]:
    lines = (as_text(each.text).rstrip("\n").removesuffix("*/") for each in docs)
    return doc_tests(_DOC_LINE.sub("", "\n".join(lines)))


def _doc_lines(text: str) -> str:
    lines = text.split("\n")
    return "\n".join(
        _DOC_LINE.sub("", each) if each.lstrip().startswith(("///", "//!")) else ""
        for each in lines
    )


def _rough_tests(text: str) -> list[str]:
    """The doc tests, the marked items and what could turn them off, for text that has no tree."""
    found = doc_tests(_doc_lines(text))
    depth: int | None = None
    for line in filter(str.strip, text.split("\n")):
        indent = len(line) - len(line.lstrip())
        if depth is None and _MARK.search(line):
            depth = indent
        if depth is not None or _MAY_TURN_OFF.search(line):
            found.append(line.strip())
        if depth is not None and indent <= depth and line.rstrip().endswith(("}", ";")):
            depth = None
    return found
