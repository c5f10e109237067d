"""Checks only that brackets pair up, which holds whatever the macros, version or dialect."""

import re

from oceancode_tools.syntax.fault import Fault, fault_at

LARGEST = 150_000
LONGEST_LINE = 2000
"""Past these sizes the lexers are too slow."""

LEXERS = {
    **dict.fromkeys((".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".cu"), "cpp"),
    **dict.fromkeys((".kt", ".kts"), "kotlin"),
    **dict.fromkeys((".css", ".scss", ".less"), "css"),
    **{f".{name}": name for name in ("php", "swift", "scala", "dart", "lua", "zig")},
    ".cs": "csharp",
    ".rs": "rust",
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
}
_CLOSING = {"(": ")", "[": "]", "{": "}"}


def fault(lexer: str, text: str) -> Fault | None:
    if len(text) > LARGEST or max(map(len, text.split("\n"))) > LONGEST_LINE:
        return None
    if lexer in ("cpp", "csharp", "swift") and re.search(r"(?m)^[ \t]*# *el(?:se|if)", text):
        text = _first_branches(text)
    opened: list[tuple[int, str]] = []
    for at, bracket in _brackets(lexer, text):
        if bracket in _CLOSING:
            opened.append((at, bracket))
        elif not opened:
            return fault_at(text, at, f"`{bracket}` closes nothing")
        elif _CLOSING[(last := opened.pop())[1]] != bracket:
            line = fault_at(text, last[0], "").line
            return fault_at(text, at, f"`{bracket}` does not match the `{last[1]}` of line {line}")
    return fault_at(text, opened[-1][0], f"`{opened[-1][1]}` is never closed") if opened else None


def _brackets(lexer: str, text: str) -> list[tuple[int, str]]:
    """Return the brackets outside strings and comments, or none if the lexer loses its way."""
    from pygments.lexers import get_lexer_by_name

    if lexer == "css":  # Its lexer takes nested rules and functions for errors.
        code = (
            r"""(?s)/\*.*?(?:\*/|\Z)|url\([^"'()]*\)|//[^\n]*|\\.|"[^"\n]*"|'[^'\n]*'|([][(){}])"""
        )
        return [(found.start(), found[1]) for found in re.finditer(code, text) if found[1]]
    found: list[tuple[int, str]] = []
    at = 0
    for kind, piece in get_lexer_by_name(lexer, stripnl=False).get_tokens(text):
        if kind[:1] == ("Error",):
            return []
        is_attribute = lexer == "rust" and kind == ("Comment", "Preproc")
        if is_attribute or not {"Comment", "Literal", "Other"}.intersection(kind[:1]):
            found += ((at + each.start(), each[0]) for each in re.finditer(r"[][(){}]", piece))
        at += len(piece)
    return found


def _first_branches(text: str) -> str:
    """Blank every `#else` branch, since both branches may open the same block."""
    rows, skipping = [], [False]
    for row in text.split("\n"):
        directive = re.match(r"\s*# *(if|el|endif)", row)
        if directive and directive[1] == "if":
            skipping.append(False)
        elif directive and len(skipping) > 1:
            skipping[-1:] = [True] if directive[1] == "el" else []
        rows.append("" if any(skipping) and not directive else row)
    return "\n".join(rows)
