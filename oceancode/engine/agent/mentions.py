"""Attaches the files that a prompt names with `@`.

Each agent reads them with its own tool, in its own tree. A prompt may hold a stranger's text, piped
or pasted. So it gets only what the rules let a model read unasked, even under `--yes`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from oceancode.engine.agent.agent import Agent, ToolUse
from oceancode.engine.agent.calls import ToolCalls
from oceancode.engine.agent.turn import Turn
from oceancode.engine.services.gate import Gate
from oceancode.engine.services.toolbox import Toolbox, ToolOutput
from oceancode.errors import ToolError
from oceancode.model.messages import Json
from oceancode.protocol.events import MailDelivered
from oceancode.session.context import stored_image
from oceancode.session.session import Session
from oceancode.text import clip, headline, name_files

MOST_FILES = 20
_MOST_LOOKED_UP = 200
_SHARE = 0.45
"""The files may take this share of the room for history, as one step's results may."""
_LEAST_SHOWN = 1500
_LINES_BEFORE = 200
_FENCED = re.compile(r"^(`{3,}+).*?(?:^\1|\Z)", re.M | re.S)
_MENTION = re.compile(r"""(?<![^\s(\[,'*])@(?:"([^"\n]{1,1000})"|((?:\\ |(?!,@)[^\s"]){1,1000}))""")
_AFTER_THE_NAME = re.compile(r"(?:(?::|#L)(\d{1,9})(?:-L?(\d{1,9})|:\d+)?|['’]s)?[.,;:!?)\]'*]*\Z")


class _Named(NamedTuple):
    name: str
    offset: int = 1
    limit: int | None = None

    def arguments(self, parameters: Json) -> Json:
        lines = {"offset": self.offset, "limit": self.limit}
        known = {
            key: each for key, each in lines.items() if each and key in parameters["properties"]
        }
        return {parameters["required"][0]: self.name, **known}


class Mentions:
    def __init__(self, session: Session, gate: Gate, toolbox: Toolbox, calls: ToolCalls) -> None:
        self._session, self._gate, self._toolbox, self._calls = session, gate, toolbox, calls

    async def attach(self, turn: Turn) -> None:
        """Attach what has been named since the agent's last answer. Call this between steps."""
        agent = turn.agent
        messages = self._session.log.messages(agent.state.new_words)
        if not (messages and (files := await self._readable(agent, messages))):
            return
        tool = next((name for name in turn.tools if self._toolbox.specs[name].attaches), None)
        room, has_images = int(turn.room * _SHARE), any("images" in each for each in messages)
        for _ in range(MOST_FILES):
            if not (files and tool and room >= _LEAST_SHOWN):
                break
            file = files.pop(0)
            use = ToolUse(agent, tool, file.arguments(turn.tools[tool]["parameters"]))
            if (output := await self._calls.use(use, turn.tools)).is_error:
                self._leave_out(file, headline(output.text, 300))
            elif not (output.images and has_images):  # A front end may have attached it already.
                self._deliver(agent, file.name, output, room)
                room -= len(output.text)
        if files:
            why = "there is no room for more" if tool else "no tool reads files"
            self._session.warn(
                f"not attached, since {why}: {name_files([f.name for f in files], 5)}"
            )

    async def _readable(self, agent: Agent, messages: list[MailDelivered]) -> list[_Named]:
        """A word such as `@override` names no file, and is passed over in silence."""
        found: dict[_Named, _Named] = {}
        for word in (each for message in messages for each in self._words(agent, message)):
            for file in _readings(word):
                if path := await _existing(agent, file.name):
                    found.setdefault(file._replace(name=str(path)), file)
                    break
        for real in list(found):
            if (level := self._gate.judge_for(agent, "read", real.name).level) != "allow":
                asks = "it is not read unasked; the model can ask for it"
                self._leave_out(found.pop(real), "a rule denies it" if level == "deny" else asks)
        return list(found.values())

    def _words(self, agent: Agent, message: MailDelivered) -> Iterator[str]:
        """A workflow's task quotes reports and diffs too, whose `@` is not the user's."""
        named = _mentions_in(message["text"])
        if message["sender"] == "user":
            yield from named
        elif workflow := self._session.state.workflows.get(agent.state.group):
            yield from filter(set(_mentions_in(workflow.task)).__contains__, named)

    def _leave_out(self, file: _Named, why: str) -> None:
        self._session.warn(f"@{file.name} was not attached: {why}")

    def _deliver(self, agent: Agent, name: str, output: ToolOutput, room: int) -> None:
        event: MailDelivered = {
            "type": "message",
            "agent": agent.id,
            "sender": "engine",
            "text": f"The user attached {name}, which reads:\n{clip(output.text, room)}",
            "attached": name,
        }
        if output.images:
            event["images"] = [*map(stored_image, output.images)]
        self._session.record(event)


def _mentions_in(text: str) -> list[str]:
    matches = _MENTION.finditer(_FENCED.sub("", text)) if "@" in text else ()
    words = dict.fromkeys(each[1] or each[2].replace("\\ ", " ") for each in matches)
    return list(islice((word for word in words if re.search(r"\w", word)), _MOST_LOOKED_UP))


def _readings(word: str) -> Iterator[_Named]:
    """Take a word as it is written, and then without the lines or the full stop at its end."""
    yield _Named(word)
    if (end := _AFTER_THE_NAME.search(word)) and 0 < end.start() < len(word):
        name, first, last = word[: end.start()], int(end[1] or 0), int(end[2] or 0)
        if 0 < first <= last:
            yield _Named(name, first, last - first + 1)
        else:
            yield _Named(name, max(1, first - _LINES_BEFORE))


async def _existing(agent: Agent, name: str) -> Path | None:
    backend = agent.backend
    with suppress(ToolError, OSError, ValueError, RuntimeError):
        path = backend.resolve(backend.place.cwd / Path(name).expanduser())
        return path if (await backend.stat(path)).kind in ("file", "folder") else None
    return None
