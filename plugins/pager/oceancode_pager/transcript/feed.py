"""A feed is one agent's transcript: a window onto the log, followed by the live step."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any

from textual.strip import Strip

from oceancode import Client, Event
from oceancode_pager.activity import Activity, LiveStep
from oceancode_pager.drawing import lines
from oceancode_pager.transcript import entries, tools
from oceancode_pager.transcript.blocks import Block, Document, Key

MAX_BLOCKS = 400
_PAGE = 40
_THOUGHT_LINES = 4
_EVENTS_NOT_SHOWN = ("status", "workflow_picture")


class Feed(Document):
    """A feed reads blocks from the log as the reader nears them, and drops the distant ones."""

    def __init__(self, client: Client, activity: Activity, agent: str, start: int = 0) -> None:
        """`start` is the offset in the log at which this agent's events begin."""
        super().__init__()
        self.agent = agent
        self._client, self._activity, self._start = client, activity, start
        self._has_start = self._has_end = False
        self._tail: tuple[float, Document] | None = None

    def follow(self, event: Event) -> bool:
        """Take in a new event, and return whether it may have changed this transcript."""
        if self._moves_live_step(event):
            self._tail = None
        elif event["type"] not in ("agent_started", "result", "silent"):
            return False
        if "at" in event and self._has_end and event["at"] > self._end:
            self._add(event)
        return True

    def _moves_live_step(self, event: Event) -> bool:
        if event["type"] == "row":
            return event["row"]["kind"] == "shell"
        if event["type"] == "ask_closed":  # It names no agent, and anyone's call may go on now.
            return True
        is_ours = event.get("agent", entries.LEAD) == self.agent
        return is_ours and event["type"] not in _EVENTS_NOT_SHOWN

    def _add(self, event: Event) -> None:
        if len(self.blocks) >= MAX_BLOCKS and not self.following:
            # The rest is read from the log when the user scrolls back down.
            self._has_end = False
            return
        self.blocks += self._blocks_of(event)
        self._drop_earliest()

    def first(self) -> Block | None:
        if not self._has_start:
            self.blocks, self._has_start, self._has_end = [], True, False
            self._read_later()
        return super().first() or self._live.first()

    def last(self) -> Block | None:
        if not self._has_end:
            self.blocks, self._has_start, self._has_end = [], False, True
            self._read_earlier()
        return self._live.last() or super().last()

    def at(self, key: Key) -> Block | None:
        return super().at(key) or self._live.at(key)

    def before(self, block: Block) -> Block | None:
        if not self._has_start and not super().before(block):
            self._read_earlier()
        return self._live.before(block) or super().before(block)

    def after(self, block: Block) -> Block | None:
        if not self._has_end and not super().after(block):
            self._read_later()
        return super().after(block) or (self._live.after(block) if self._has_end else None)

    @property
    def _end(self) -> float:
        return self.blocks[-1].key[0] if self.blocks else -1

    @property
    def _live(self) -> Document:
        """Return the blocks of the live step.

        Their keys lie just past the log's, so a reader's position in them carries over to the
        stored event that replaces them.
        """
        if self._tail is None or self._tail[0] != self._end:
            shells = self._activity.shells.values() if self.agent == entries.LEAD else ()
            step = _live_blocks(self._activity.live_steps.get(self.agent))
            running = (tools.running_shell(each.title, each.output) for each in shells)
            self._tail = self._end, Document([*step, *running])
            for index, block in enumerate(self._tail[1].blocks):
                block.key = self._end + 0.5, index
        return self._tail[1]

    def _read_earlier(self) -> None:
        before = int(self.blocks[0].key[0]) if self.blocks else sys.maxsize
        earlier = self._client.history(before, agent=self.agent)
        events = takewhile(lambda event: event["at"] >= self._start, earlier)
        page, self._has_start = self._page(events)
        self.blocks[:0] = [block for blocks in reversed(page) for block in blocks]
        while len(self.blocks) > MAX_BLOCKS:
            self._drop(self.blocks[-1])
            self._has_end = False

    def _read_later(self) -> None:
        after = self._end
        events = self._client.history(start=max(self._start, int(after)), agent=self.agent)
        page, self._has_end = self._page(each for each in events if each["at"] > after)
        self.blocks += [block for blocks in page for block in blocks]
        self._drop_earliest()

    def _drop_earliest(self) -> None:
        while len(self.blocks) > MAX_BLOCKS:
            self._drop(self.blocks[0])
            self._has_start = False

    def _drop(self, block: Block) -> None:
        """Drop every block of this block's event, since reading resumes at whole events."""
        self.blocks = [each for each in self.blocks if each.key[0] != block.key[0]]

    def _page(self, events: Iterable[Event]) -> tuple[list[list[Block]], bool]:
        """Return the blocks of the next few events, and whether those events were the last."""
        page = []
        for blocks in filter(None, map(self._blocks_of, events)):
            page.append(blocks)
            if sum(map(len, page)) >= _PAGE:
                return page, False
        return page, True

    def _blocks_of(self, event: Any) -> list[Block]:
        # An event that was damaged, by an edit or by the disk, is left out.
        with suppress(LookupError, TypeError, AttributeError):
            blocks = entries.entries(event, self.agent)
            for index, block in enumerate(blocks):
                block.key = event["at"], index
            return blocks
        return []


def _live_blocks(step: LiveStep | None) -> Iterator[Block]:
    if step is None:
        return
    if step.thinking.strip():
        yield _thinking(step.thinking)
    yield from entries.answer(step.text)
    # A sub-agent has a line of its own, and a row in the dock.
    yield from (tools.running(call) for call in step.calls.values() if call.name != "agent")
    if step.retrying:
        yield entries.marked_line(("↻", "yellow"), (step.retrying, "yellow"))


def _thinking(text: str) -> Block:
    def draw(width: int, unfolded: bool) -> list[Strip]:
        # The text is cut at whole thousands, or every new word would shift all the lines.
        latest = text[max(0, len(text) // 1000 - (8 if unfolded else 1)) * 1000 :].strip()
        drawn = lines.paragraph(latest, width - 2, "thought")
        return lines.hanging(
            lines.gutter(("∴ ", "sky")), drawn if unfolded else drawn[-_THOUGHT_LINES:]
        )

    return Block(draw, tight=True)
