"""Reads Rust into items, each with the attributes and doc comments that stand before it."""

import re
import time
from collections import Counter
from functools import cache
from typing import NamedTuple

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

from oceancode.proof.suite.conventions import has_test_name, in_test_folder
from oceancode.records import record

_MOST_SECONDS = 5.0
_CONTAINERS = {"mod_item", "impl_item", "trait_item"}
_TEST_ATTRIBUTE = re.compile(
    rb"#!?\[(?:(?:\w+::)*(?:\w+_)?(?:test|rstest|test_case|quickcheck|proptest|bench)[\](]"
    rb"|cfg\((?:doc)?test\)|cfg\(all\((?:[^()]*,)?test[,)])"
)
_MARKED_TEST = re.compile(rb"#\s*\[\s*(?:\w+::)*test\s*[\](]")
_JUDGING_MACRO = re.compile(rb"(?:debug_)?assert(?:_eq|_ne|_matches)?|panic|matches")
_STRING = re.compile(rb'"[^"]*"')

Key = tuple[str, bytes, int]
"""An item's kind, its name and its number among its namesakes."""


class Unparsed(Exception):
    pass


class Note(NamedTuple):
    """An attribute or a doc comment."""

    start: int
    end: int
    text: bytes

    @property
    def is_doc(self) -> bool:
        return self.text.startswith(b"/") or bool(re.match(rb"#!?\[doc=", self.bare))

    @property
    def bare(self) -> bytes:
        return b"".join(self.text.split())

    @property
    def speaks_of_tests(self) -> bool:
        pattern = rb"#!?\[(?:(?:cfg|cfg_attr|doc)\(.*\b(?:doc)?test\b|.*test_(?:runner|frameworks))"
        return bool(re.match(pattern, _STRING.sub(b"", self.bare)))


@record(eq=False)
class Item:
    key: Key
    start: int
    end: int
    text: bytes
    """All of it, with its notes."""
    code: bytes
    notes: list[Note]
    is_test: bool
    body: "Body | None"

    @property
    def name(self) -> str:
        return self.key[1].decode(errors="replace")


@record(eq=False)
class Body:
    """What a file, a module, an `impl` or a trait holds."""

    start: int
    end: int
    notes: list[Note]
    items: list[Item]

    @property
    def is_test(self) -> bool:
        return any(_TEST_ATTRIBUTE.match(each.bare) for each in self.notes)


@cache
def _language() -> Language:
    return Language(tree_sitter_rust.language())


def parse(source: bytes) -> Body:
    deadline = time.thread_time() + _MOST_SECONDS

    def read(offset: int, _: object) -> bytes:
        # tree-sitter takes quadratic time on some broken text. Ending its input early stops it.
        return source[offset : offset + 4096] if time.thread_time() < deadline else b""

    root = Parser(_language()).parse(read).root_node
    if root.has_error or time.thread_time() >= deadline:
        raise Unparsed
    return _body(source, root, 0, len(source), set())


def _body(source: bytes, parent: Node, start: int, end: int, test_macros: set[bytes]) -> Body:
    body = Body(start, end, [], [])
    notes: list[Note] = []
    namesakes: Counter[tuple[str, bytes]] = Counter()
    for node in parent.named_children:
        note = Note(node.start_byte, node.end_byte, source[node.start_byte : node.end_byte])
        if node.type == "inner_attribute_item" or node.child_by_field_name("inner"):
            body.notes.append(note)
        elif node.type == "attribute_item" or node.child_by_field_name("outer"):
            notes.append(note)
        elif not node.type.endswith(("comment", "shebang", "empty_statement")):
            name = _name(source, node)
            block = node.child_by_field_name("body") if node.type in _CONTAINERS else None
            inner = block and _body(
                source, block, block.start_byte + 1, block.end_byte - 1, test_macros
            )
            is_test = (
                any(_TEST_ATTRIBUTE.match(each.bare) for each in notes)
                or bool(inner and inner.is_test)
                or _is_test_by_nature(node.type, name, note.text, test_macros)
            )
            first = notes[0].start if notes else note.start
            key = (node.type, name, namesakes[node.type, name])
            namesakes[node.type, name] += 1
            text = source[first : note.end]
            body.items.append(Item(key, first, note.end, text, note.text, notes, is_test, inner))
            notes = []
    return body


def _is_test_by_nature(kind: str, name: bytes, code: bytes, test_macros: set[bytes]) -> bool:
    if kind == "mod_item":
        file = name.decode(errors="replace")
        return has_test_name(f"{file}.rs") or in_test_folder(f"{file}/mod.rs")
    if kind == "macro_definition":
        if _MARKED_TEST.search(code):
            test_macros.add(name)
        return bool(_JUDGING_MACRO.fullmatch(name))
    if kind in ("macro_invocation", "expression_statement"):
        return bool(_MARKED_TEST.search(code)) or code.partition(b"!")[0] in test_macros
    if kind == "use_declaration":
        return bool(re.search(rb"\bas\s+(?:debug_)?assert(?:_eq|_ne)?\b", code))
    return False


def _name(source: bytes, node: Node) -> bytes:
    def text(field: str) -> bytes:
        child = node.child_by_field_name(field)
        return b"".join(source[child.start_byte : child.end_byte].split()) if child else b""

    if node.type == "impl_item":
        # Generics are left out, so that the block is still known when they change.
        return b" for ".join(text(each).partition(b"<")[0] for each in ("trait", "type"))
    return (
        text("name")
        or text("argument")
        or b"".join(source[node.start_byte : node.end_byte].split())
    )
