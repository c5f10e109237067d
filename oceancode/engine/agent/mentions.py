"""Attaches the files that the user names with `@`.

Each agent reads them with its own tool in its own tree, so every rule for reading holds.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path

from oceancode.engine.agent.agent import Agent, ToolUse
from oceancode.engine.agent.calls import ToolCalls
from oceancode.engine.agent.turn import Turn
from oceancode.engine.services.toolbox import Toolbox, ToolOutput
from oceancode.errors import ToolError
from oceancode.protocol.events import MailDelivered
from oceancode.session.context import stored_image
from oceancode.session.session import Session
from oceancode.text import clip, headline, name_files

MOST_FILES = 20
_MOST_LOOKED_UP = 200
_SHARE = 0.45
"""The files may take this share of the room for history, as one step's results may."""
_LEAST_SHOWN = 1500
_FENCED = re.compile(r"^```.*?(?:^```|\Z)", re.M | re.S)
_MENTION = re.compile(r'(?<![^\s(\[])@(?:"([^"\n]{1,1000})"|((?:\\ |[^\s"]){1,1000}))')
_AFTER_THE_NAME = re.compile(r"(?:(?::|#L)\d[\d:L-]*|['’]s)?[.,;:!?)\]]*\Z")


class Mentions:
    def __init__(self, session: Session, toolbox: Toolbox, calls: ToolCalls) -> None:
        self._session, self._toolbox, self._calls = session, toolbox, calls

    async def attach(self, turn: Turn) -> None:
        """Attach what has been named since the agent's last answer. Call this between steps."""
        agent, state = turn.agent, turn.agent.state
        if not (unseen := [*takewhile(lambda at: at > state.answered_at, reversed(state.words))]):
            return
        messages = self._session.log.messages(unseen[::-1])
        if not (names := await self._existing(agent, messages)):
            return
        tool = next((name for name in turn.tools if self._toolbox.specs[name].attaches), None)
        room, has_images = int(turn.room * _SHARE), any("images" in each for each in messages)
        for _ in range(MOST_FILES):
            if not (names and tool and room >= _LEAST_SHOWN):
                break
            name, key = names.pop(0), turn.tools[tool]["parameters"]["required"][0]
            output = await self._calls.use(ToolUse(agent, tool, {key: name}), turn.tools)
            if output.is_error:
                self._session.warn(f"@{name} was not attached: {headline(output.text, 300)}")
            elif not (output.images and has_images):  # A front end may have attached it already.
                self._deliver(agent, name, output, room)
                room -= len(output.text)
        if names:
            why = "there is no room for more" if tool else "no tool reads files"
            self._session.warn(f"not attached, since {why}: {name_files(names, 5)}")

    async def _existing(self, agent: Agent, messages: list[MailDelivered]) -> list[str]:
        """A word such as `@override` names no file, and is passed over in silence."""
        found: dict[Path, str] = {}
        for spellings in (each for message in messages for each in self._named(agent, message)):
            for name in spellings:
                with suppress(ToolError, OSError, ValueError, RuntimeError):
                    path = agent.backend.resolve(agent.backend.place.cwd / Path(name).expanduser())
                    if (await agent.backend.stat(path)).kind in ("file", "folder"):
                        found.setdefault(path, name)
                        break
        return list(found.values())

    def _named(self, agent: Agent, message: MailDelivered) -> Iterator[tuple[str, str]]:
        """A workflow's task quotes reports and diffs too, whose `@` is not the user's."""
        named = _mentions_in(message["text"])
        if message["sender"] == "user":
            yield from named
        elif workflow := self._session.state.workflows.get(agent.state.group):
            yield from filter(set(_mentions_in(workflow.task)).__contains__, named)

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


def _mentions_in(text: str) -> list[tuple[str, str]]:
    """Return each name as it is written, and without a line number or a full stop at its end."""
    matches = _MENTION.finditer(_FENCED.sub("", text)) if "@" in text else ()
    names = dict.fromkeys(each[1] or each[2].replace("\\ ", " ") for each in matches)
    wordy = (name for name in names if re.search(r"\w", name))
    return [(name, _AFTER_THE_NAME.sub("", name)) for name in islice(wordy, _MOST_LOOKED_UP)]
