"""Tells whether a change broke a file's syntax. Nothing of the project is run or imported.

A file is held only to a parser that accepted it before, so one that was broken already, or that is
in a dialect, raises no alarm.
"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePath

from oceancode_tools import lines
from oceancode_tools.syntax import brackets, data, grammars, python
from oceancode_tools.syntax.fault import Fault, Parser

LARGEST = 500_000
"""A larger file is not parsed, so that an edit stays quick."""

_PLACEHOLDER = re.compile(
    r"(?<![$=])\{\{[-~ ]*[\w.$#/][^{}\n]{0,200}\}\}|\{%[- ]|<%[-=_ ]|(?<![\w@])@[A-Z_]+@"
)
_BLOCK_TAG = re.compile(r"(?m)^[ \t]*(?:\{%[- ]|<%[-_ ]|\{\{[-~ ]*(?:#|(?:if|range|with|end)\b))")
_VARIABLE = re.compile(r"[:=] *\$\{\w")


def new_fault(path: PurePath, before: bytes | None, after: bytes) -> Fault | None:
    """Return the first fault in `after`, unless `before` had one. None stands for a new file."""
    if max(len(before or b""), len(after)) > LARGEST or lines.is_binary(after):
        return None
    was, text = _text(before or b""), _text(after)
    for parser in _parsers(path, text, is_new=not was.strip()) if text.strip() else ():
        if not (fault := parser(text)) or _is_template(path, text, fault):
            return None
        if not (was.strip() and parser(was)):
            return fault
    return None


def describe(fault: Fault, content: bytes) -> str:
    """Say where the fault is, and show the lines around it as `read` would."""
    rows = _text(content).removesuffix("\n").split("\n")
    line = min(fault.line, len(rows))
    column = f", column {fault.column}" if fault.column and line == fault.line else ""
    shown = (
        f"{number}\t{rows[number - 1]}"
        for number in range(max(1, line - 2), min(len(rows), line + 1) + 1)
        if len(rows[number - 1]) <= 300
    )
    return "\n".join([f"line {line}{column}: {fault.cause[:200]}", *shown])


def _parsers(path: PurePath, text: str, *, is_new: bool) -> Iterator[Parser]:
    """Yield the parsers for a file, from the strictest to the most lenient."""
    suffix = path.suffix.lower()
    if shebang := re.match(r"#!.{0,80}?\b(python|bash|sh|zsh|ksh|node|ruby)[\d.]*\b", text):
        by_program = {"python": ".py", "bash": ".sh", "sh": ".sh", "node": ".js", "ruby": ".rb"}
        suffix = by_program.get(shebang[1], "") if suffix in ("", ".sh") else suffix
    if suffix in (".py", ".pyi", ".pyw"):
        yield python.fault
    yield from data.parsers(path)
    if grammars.is_reliable(suffix, text, is_new=is_new):
        yield partial(grammars.fault, suffix)
    if suffix in brackets.LEXERS:
        yield partial(_unpaired_bracket, suffix)


def _unpaired_bracket(suffix: str, text: str) -> Fault | None:
    """A lexer can misread a nested string, so a grammar that accepts the file has the last word."""
    if suffix in grammars.BY_SUFFIX and not grammars.fault(suffix, text):
        return None
    return brackets.fault(brackets.LEXERS[suffix], text)


def _is_template(path: PurePath, text: str, fault: Fault) -> bool:
    near = "\n".join(text.split("\n")[max(0, fault.line - 2) : fault.line])
    if path.suffix.lower() in data.SUFFIXES and _VARIABLE.search(near):
        return True
    return bool(_PLACEHOLDER.search(near) or _BLOCK_TAG.search(text) or "{{" in str(path))


def _text(content: bytes) -> str:
    # A byte of another encoding is most likely a letter.
    text = lines.STRAY_BYTE.sub("x", lines.decode(content))
    return text.removeprefix(lines.BOM).replace("\r\n", "\n")
