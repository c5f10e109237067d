"""Holds the secrets that are known, and replaces them in a text."""

from __future__ import annotations

import json
import re
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar, cast
from urllib.parse import quote

from oceancode.redaction.judging import Secret
from oceancode.redaction.private_keys import key_lines
from oceancode.redaction.word_index import WordIndex

KEY_HIDDEN = "[key hidden]"
SHORTEST_KEY = 8
"""A shorter key is a placeholder, such as `none`, and hiding it would mangle ordinary text."""

Span = tuple[int, int]
_Data = TypeVar("_Data")

_AFTER_A_NAME = r"""(?:[ \t"'`\\\]=:>]{1,40}|["'], *["'])"""
_CUT = r"\n?\[… [^\n…]*…\](?: \[[^\n]*)?\n?|…| ?\[\.\.\. omitted end"
_SHORTEST_PIECE = 12
"""This much of a secret is hidden where the rest was cut off. Less may be only `https://`."""


class SecretSource:
    """Finds secrets that appear during a session. This one finds none."""

    def refresh(self, text: str = "") -> None:
        """Quickly learn what has changed, and what is in the files that `text` names."""

    async def prepare(self, act: str, root: Path | None = None, cwd: Path | None = None) -> None:
        """Learn all that an act with these arguments might print, in the project or in a copy."""

    def learn_from_files(self, paths: Iterable[str]) -> None:
        """Learn what is in those of these changed files of the project that hold secrets."""

    def before_words(self, text: str) -> None:
        """Learn all that the user's own words might hold, before they are stored."""

    def learn_from_command(self, command: str) -> None:
        """Learn what is in a command that the user gave, as if it stood in a settings file."""


class Secrets:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.source = SecretSource()
        self.placeholders: set[str] = set()
        """The values of sample files, which `learn` passes over."""
        self.count = 0
        """This grows with each secret that is learnt."""
        self.has_hidden = False
        self._index = WordIndex()
        self._everywhere: set[str] = set()
        self._names: dict[str, set[str]] = {}
        """The values that are also ordinary words, each with the names that give it away."""
        self._lock = threading.RLock()  # An edit is worked out in a thread.
        for secret in secrets:
            self.add(secret)

    def add(self, secret: str) -> None:
        """Hide this text from now on, wherever it stands."""
        with self._lock:
            for line in map(str.strip, secret.split("\n")):
                if len(line) >= SHORTEST_KEY and line not in self._everywhere:
                    self._everywhere.update(self._indexed(line))

    def learn(self, found: Iterable[Secret]) -> None:
        for value, name in found:
            if value in self.placeholders or KEY_HIDDEN in value:
                continue
            if name is None:
                self.add(value)
                continue
            with self._lock:
                if name not in self._names.get(value, ()):
                    for each in self._indexed(value):
                        self._names.setdefault(each, set()).add(name)

    def redact(self, text: str) -> str:
        return self.replace(text, self.spans(text))

    def redact_data(self, data: _Data) -> _Data:
        """Redact each text in JSON data. Data that holds no secret is returned as it is."""
        return cast(_Data, self._redacted(data)) if self.spans(all_text(data)) else data

    def spans(self, text: str) -> list[Span]:
        """Return where the secrets are, in order. Those that overlap make one span."""
        with self._lock:
            for line in key_lines(text):
                self.add(line)
            found = [span for word in self._index.within(text) for span in self._places(word, text)]
            if self._everywhere and ("…" in text or "[... omitted end" in text):
                found += self._cut_pieces(text)
        merged: list[Span] = []
        for start, end in sorted(found):
            if merged and start < merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    def replace(self, text: str, spans: Iterable[Span]) -> str:
        pieces, done = [], 0
        for start, end in spans:
            pieces.append(text[done:start])
            done, self.has_hidden = end, True
        return KEY_HIDDEN.join([*pieces, text[done:]])

    def begun(self, text: str) -> int:
        """Return how many characters at the end of `text` may be the start of a secret."""
        with self._lock:
            return self._index.begun(text)

    def _indexed(self, value: str) -> set[str]:
        """Index a value as it is, and as JSON, Python, a shell and a URL spell it."""
        spellings = {value}
        if not (value.isascii() and value.replace("-", "").replace("_", "").isalnum()):
            spellings |= {
                json.dumps(value)[1:-1],
                json.dumps(value, ensure_ascii=False)[1:-1],
                json.dumps(value)[1:-1].replace("/", "\\/"),
                repr(value)[1:-1],
                re.sub(r'([$`"\\])', r"\\\1", value),
                quote(value, safe="", errors="replace"),
            }
        for each in spellings:
            self._index.add(each)
        self.count += 1
        return spellings

    def _places(self, word: str, text: str) -> Iterator[Span]:
        if word in self._everywhere:
            at = -len(word)
            while (at := text.find(word, at + len(word))) >= 0:
                yield at, at + len(word)
            return
        value = re.escape(word)
        patterns = [rf"://[^\s/:@]*:({value})@"] if f":{word}@" in text else []
        for name in self._names[word]:
            for spelt in {name, name.lower(), name.upper()}:
                # In `db_password = secret` the word is code, unless it is in quotes.
                quoted = "(?<=[\"'])" if spelt != name and word.isalpha() else ""
                if spelt and spelt in text:
                    patterns.append(rf"{re.escape(spelt)}{_AFTER_A_NAME}{quoted}({value})(?!\w)")
        yield from (found.span(1) for each in patterns for found in re.finditer(each, text))

    def _cut_pieces(self, text: str) -> Iterator[Span]:
        """Find what is left of the secrets that were cut in two when a text was shortened."""
        size = _SHORTEST_PIECE
        for start, end in (mark.span() for mark in re.finditer(_CUT, text)):
            for head, _ in self._around(last := text[max(0, start - size) : start]):
                if text.endswith(head + last, 0, start):
                    yield start - size - len(head), start
            for _, rest in self._around(first := text[end : end + size]):
                if text.startswith(first + rest, end):
                    yield end, end + size + len(rest)

    def _around(self, piece: str) -> list[tuple[str, str]]:
        found = self._index.around(piece) if len(piece) == _SHORTEST_PIECE else ()
        return [(head, rest) for head, rest in found if head + piece + rest in self._everywhere]

    def _redacted(self, data: object) -> object:
        if isinstance(data, str):
            return self.redact(data)
        if isinstance(data, dict):
            return {self._redacted(key): self._redacted(value) for key, value in data.items()}
        return list(map(self._redacted, data)) if isinstance(data, list | tuple) else data


def all_text(data: object) -> str:
    """Join the texts in JSON data, so that one search covers them all."""
    values, texts = [data], []
    for each in values:
        if isinstance(each, str):
            texts.append(each)
        elif isinstance(each, dict):
            values += (*each, *each.values())
        elif isinstance(each, list | tuple):
            values += each
    return "\n".join(texts)
