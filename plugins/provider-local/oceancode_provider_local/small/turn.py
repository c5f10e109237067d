"""This module reads the turn so far from the history: its task, its files and its calls."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from oceancode import Json, Message, ToolResult
from oceancode_provider_local.small.names import language, named_files

MOST_CHARACTERS = 6000
"""A file may be this long, so that it fits the context when it is written out a second time."""

_NUMBERED = re.compile(r"\d+\t(.*)")
_EMPTY = "[The file is empty.]"
_MISSING = re.compile("does not exist|no such file", re.IGNORECASE)


@dataclass
class File:
    name: str
    text: str = ""
    missing: bool = False
    problem: str = ""
    """A problem says why `text` is not the whole file, which must then not be overwritten."""

    @property
    def fence(self) -> str:
        return "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", self.text))])

    @property
    def opening(self) -> str:
        return f"{self.fence}{language(self.name)}\n"

    @property
    def attachment(self) -> str:
        return f"{self.name}:\n{self.opening}{self.text}{self.fence}"


class Turn:
    def __init__(self, messages: Sequence[Message]) -> None:
        asked = [at for at, each in enumerate(messages) if each.role == "user" and each.text]
        start = asked.pop() if asked else len(messages) - 1
        self.prompt = self.task = messages[start].text
        self.names = named_files(self.prompt)
        # A follow-up that names no file is about those of the last prompt that did.
        while asked and not self.names:
            earlier = messages[asked.pop()].text
            if names := named_files(earlier):
                self.names, self.task = names, f"Earlier request: {earlier}\n\nNow: {self.prompt}"
        calls = {call.id: call for message in messages[start:] for call in message.calls}
        self._done = [
            (calls[result.call_id], result)
            for message in messages[start + 1 :]
            for result in message.results
        ]

    def results(self, tool: str) -> list[tuple[Json, ToolResult]]:
        """Return the arguments and the result of each call to `tool`."""
        return [
            (json.loads(call.arguments), result) for call, result in self._done if call.name == tool
        ]

    @property
    def files(self) -> list[File]:
        return [_file(asked.get("path", ""), result) for asked, result in self.results("read")]


def _file(name: str, result: ToolResult) -> File:
    if result.is_error:
        return File(name, missing=bool(_MISSING.search(result.text)), problem=result.text)
    if result.text == _EMPTY:
        return File(name)
    lines = [_NUMBERED.fullmatch(line) for line in result.text.split("\n")]
    text = "".join(f"{line[1]}\n" for line in lines if line)
    if len(text) > MOST_CHARACTERS or not all(lines):
        start = text[: text.rfind("\n", 0, MOST_CHARACTERS) + 1]
        return File(name, start, problem=f"{name} is too long for this small model to take whole")
    if "\ufffd" in text:
        return File(name, text, problem=f"{name} is not UTF-8, and rewriting it would damage it")
    return File(name, text)
