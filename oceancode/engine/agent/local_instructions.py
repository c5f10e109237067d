"""Gives an agent the instructions for a part of the project, when it first works there.

They go into its history, which only grows, so that the provider's cache holds.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from oceancode.engine.agent.turn import Turn
from oceancode.engine.services.instructions import REST_LEFT_OUT, InstructionSources, fitted
from oceancode.paths import resolved
from oceancode.protocol.events import MailDelivered
from oceancode.session.records import AgentState
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.text import name_files

if TYPE_CHECKING:
    from oceancode.workspace.workspace import Workspace

_SHARE = 0.35
"""One step's instructions may take this share of the room for history."""
_MOST_WORDS = 200
_WORD = r""""([^"]{1,2000})"|'([^']{1,2000})'|([^\s"';&|<>()=]{1,300})"""
_SAME = "They are the same as those from "


class LocalInstructions:
    def __init__(self, session: Session, project: Project, sources: InstructionSources) -> None:
        self._session, self._project, self._sources = session, project, sources
        self._texts: dict[int, str] = {}
        """The text that each message of instructions stands for, by the message's offset."""
        self._only_named: set[tuple[str, str]] = set()
        """Each agent, with a file for which it had no room. It is not told of that file again."""

    def give(self, turn: Turn) -> None:
        """Call this between the agent's steps."""
        agent, state, root = turn.agent, turn.agent.state, self._project.root
        visited, agent.visited = agent.visited, []
        prompts = [each["text"] for each in self._session.log.messages(state.new_words)]
        own = agent.backend.place.root
        # A path may be spelt by way of a link to the project.
        visited = [each if each.is_relative_to(own) else resolved(each) for each in visited]
        paths = {root / each.relative_to(own): 0 for each in visited if each.is_relative_to(own)}
        if not (found := self._sources.more(paths, prompts)):
            return
        held = self._mostly_kept(turn) | state.instructed
        new = {path: text for path, text in found.items() if self._lacks(state, held, path, text)}
        if new:
            self._deliver(state, new, int(turn.room * _SHARE))

    def _mostly_kept(self, turn: Turn) -> dict[str, int]:
        """Find the long files that a cut has shortened a little, by name, with their offsets.

        Giving such a file again would soon bring on the next cut, which would shorten it again.
        """
        shown = {at: each["shown"] for at, each in turn.context.quotes.items() if "shown" in each}
        return {
            each["instructions"]: each["at"]
            for each in self._session.log.messages(sorted(shown))
            if "instructions" in each and shown[each["at"]] >= len(each["text"]) / 2
        }

    def _lacks(self, agent: AgentState, held: dict[str, int], path: Path, text: str) -> bool:
        name = self._name(path)
        if (at := held.get(name)) is None:
            return (agent.id, name) not in self._only_named
        if at not in self._texts:  # The session was resumed, and the file may have changed since.
            given = "".join(each["text"] for each in self._session.log.messages([at]))
            given, now = given.partition("\n")[2], self._session.secrets.redact(text)
            start = given.removesuffix(REST_LEFT_OUT)
            is_same = given == now or (start != given and now.startswith(start))
            self._texts[at] = text if is_same or given.startswith(_SAME) else given
        if self._texts[at] == text and name not in agent.instructed:
            self._session.warn(f"{name} is too long to outlive a cut whole; shorten it")
        return self._texts[at] != text

    def _deliver(self, agent: AgentState, new: dict[Path, str], room: int) -> None:
        held = {self._texts[at]: name for name, at in agent.instructed.items() if at in self._texts}
        texts = {}
        for path, text in new.items():
            first = held.setdefault(text, self._name(path))
            texts[path] = text if first == self._name(path) else f"{_SAME}{first}."
        shown = fitted(texts, room)
        for path, text in shown.items():
            name = self._name(path)
            event: MailDelivered = {
                "type": "message",
                "agent": agent.id,
                "sender": "engine",
                "text": f"Instructions from {name}, which apply to your present work:\n{text}",
                "instructions": name,
            }
            if texts[path] == new[path]:  # A pointer must not outlive what it points to.
                event["keep"] = "instructions"
            self._session.record(event)
            self._texts[agent.instructed[name]] = new[path]
        if short := [self._name(path) for path in texts if shown.get(path) != texts[path]]:
            self._session.warn(
                f"the context has no room for all of {name_files(short, 5)}, so the model is told "
                "to read the rest; shorten the instructions, or move parts into skills"
            )
        if names := [self._name(path) for path in texts if path not in shown]:
            self._only_named.update((agent.id, name) for name in names)
            text = f"These instructions apply too; read those you need: {name_files(names, 150)}"
            self._session.record(
                {"type": "message", "agent": agent.id, "sender": "engine", "text": text}
            )

    def _name(self, path: Path) -> str:
        root = self._project.root
        name = os.fsencode(path.relative_to(root) if path.is_relative_to(root) else path)
        return self._session.secrets.redact(" ".join(name.decode(errors="replace").splitlines()))


def visited_through(workspace: Workspace) -> Iterator[Path]:
    """Yield the paths that a call read or changed, and those that its commands name."""
    yield from (Path(os.path.normpath(path)) for path in workspace._paths)
    for command in workspace._commands:
        yield from _named_in(command, workspace.cwd)


def _named_in(command: str, cwd: Path) -> Iterator[Path]:
    """Guess from the words alone. One place too many costs less than rules that go unheard."""
    folder, program, before = cwd, "", ""
    for match in islice(re.finditer(_WORD, command), _MOST_WORDS):
        word = match[match.lastindex or 0].partition("::")[0]
        if match.lastindex != 3 and program.endswith("sh") and before in ("-c", "-lc"):
            yield from _named_in(word, folder)
        # A subshell or `cd -` may have led back to where the command began.
        elif path := _place(folder, word) or (folder != cwd and _place(cwd, word)):
            folder = path if program in ("cd", "pushd") else folder
            yield path
        program, before = program if word.startswith("-") else word, word


def _place(folder: Path, word: str) -> Path | None:
    """Return the path that a word names, or else the nearest folder on the way to it."""
    path = os.path.normpath(os.path.join(folder, word.removeprefix("$PWD/")))  # noqa: PTH118
    if os.path.exists(path):  # noqa: PTH110 (This one never raises.)
        return Path(path)
    if not (depth := word.rstrip("/").count("/")):
        return None
    above = islice(Path(path).parents, min(depth, 20))
    return next(filter(os.path.isdir, above), None)
