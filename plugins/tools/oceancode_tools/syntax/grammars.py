"""The languages for which a tree-sitter grammar is installed with us."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from oceancode_tools.syntax.fault import Fault

if TYPE_CHECKING:
    from tree_sitter import Node

BY_SUFFIX = {
    # JavaScript with Flow's types mostly reads as TypeScript.
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("javascript", "tsx")),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("typescript",)),
    **dict.fromkeys((".sh", ".bash"), ("bash",)),
    ".tsx": ("tsx",),
    ".go": ("go",),
    ".rs": ("rust",),
    ".java": ("java",),
    ".rb": ("ruby",),
}
_TYPESCRIPT_GAPS = r"(?:^|[<,]) *(?:in|out) [A-Z]|export type \*|import defer|^ *<(?:$|[A-Z].*>\()"
_GAPS = {
    "typescript": _TYPESCRIPT_GAPS,
    "tsx": _TYPESCRIPT_GAPS,
    "rust": r"~const |impl const |\(box |^ *(?:pub )?macro \w|unsafe extern \S+ \{",
    "bash": r"[?*+@!]\(.*\||\)\);|<<.*[;)]|\[ [\"']?\$\w+[\"']? [\"']?\$",
}
"""These grammars reject some sound code: they judge no new file, nor one with a known gap."""


def is_reliable(suffix: str, text: str, *, is_new: bool) -> bool:
    """Whether there is a grammar that would accept this file if it were sound."""
    if suffix not in BY_SUFFIX:
        return False
    gaps = _GAPS.get(BY_SUFFIX[suffix][0])
    return not gaps or not (is_new or re.search(gaps, text, re.MULTILINE))


def fault(suffix: str, text: str) -> Fault | None:
    """Return what the suffix's first grammar finds, unless any of its grammars accepts the text."""
    from tree_sitter import Language, Parser

    source, roots = f"{text}\n".encode(), []
    for name in BY_SUFFIX[suffix]:
        try:
            parser = Parser(Language(_grammar(name)))
        except (ImportError, ValueError):  # The file is saved by now, so the edit must not fail.
            return None
        roots.append(parser.parse(source).root_node)
        if not roots[-1].has_error:
            return None
    return _first_fault(roots[0], source)


def _first_fault(node: Node, source: bytes) -> Fault:
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    if node.is_missing and node.parent and not source[node.start_byte :].strip():
        # The end of the file is no help in finding a block that was left open.
        opened = source.count(b"\n", 0, node.parent.start_byte) + 1
        return Fault(opened, 0, f"what starts here lacks its `{node.type}`")
    line, last = (source.count(b"\n", 0, at) + 1 for at in (node.start_byte, node.end_byte))
    before = source[source.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte]
    if node.is_missing:
        cause = f"`{node.type}` is missing"
    elif last > line:
        cause = f"cannot parse from here to line {last}"
    else:
        piece = source[node.start_byte : node.end_byte].decode(errors="replace")
        cause = f"cannot parse `{piece[:60]}` here" if piece else "something is missing"
    return Fault(line, len(before.decode(errors="replace")) + 1, cause)


def _grammar(name: str) -> object:
    match name:
        case "javascript":
            from tree_sitter_javascript import language
        case "typescript":
            from tree_sitter_typescript import language_typescript as language
        case "tsx":
            from tree_sitter_typescript import language_tsx as language
        case "go":
            from tree_sitter_go import language
        case "rust":
            from tree_sitter_rust import language
        case "java":
            from tree_sitter_java import language
        case "ruby":
            from tree_sitter_ruby import language
        case _:
            from tree_sitter_bash import language
    return language()
