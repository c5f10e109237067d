"""One turn of one agent: the model, prompt and tools, which stay, and the context, which grows."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace

from oceancode.engine.agent.agent import Agent
from oceancode.engine.services.ledger import PromptSize
from oceancode.model.catalog import Model
from oceancode.model.messages import Json
from oceancode.protocol.events import Cut, PrefixChanged, StoredEvent, Withheld
from oceancode.session import tideline
from oceancode.session.context import Context
from oceancode.session.log import Log
from oceancode.session.roster import Roster
from oceancode.session.state import State
from oceancode.settings.project import Project

_LEAST_HISTORY_SHARE = 0.3
"""History gets this share of the mark, however much the system prompt and the tools take."""
_FULLEST = 0.85
"""Long messages may take a request past the mark, up to this share of the model's window."""
_MOST_LONG_SHARE = 0.82
"""They leave the rest of that for work, which makes their limit 70 % of the window."""

HistoryChange = Cut | PrefixChanged | Withheld


class Turn:
    def __init__(
        self,
        agent: Agent,
        model: Model,
        system: str,
        tools: dict[str, Json],
        log: Log,
        project: Project,
    ) -> None:
        self.agent, self.model, self.system = agent, model, system
        self.prefix = ""
        """All that comes before the history. A provider's cache lasts while this stays the same."""
        self.take_tools(tools)
        self.revision: object = None
        """This tells whether the tools are still those that the agent should have."""
        self.needs_room_to_think = False
        """The model has spent a whole output limit on thinking."""
        self._log, self._project = log, project
        self._context: Context | None = None
        self.state = agent.state
        """What the log says of the agent, or would say with the changes that are tried out."""
        self.on_trial: Sequence[HistoryChange] = ()
        self._most_tokens = math.inf

    def take_tools(self, tools: dict[str, Json]) -> None:
        model, self.tools = self.model, tools
        self.prefix = json.dumps([model.name, model.endpoint.base_url, self.system, tools])

    @property
    def context(self) -> Context:
        if self._context is None:
            cuts = [each for each in self.on_trial if each["type"] == "cut"]
            sees_images = bool(self.model.info.image_edge)
            self._context = Context(
                self._log, self.state, sees_images=sees_images, cut=cuts[-1] if cuts else None
            )
        return self._context

    @property
    def up_to_the_mark(self) -> float:
        """The bytes of history at which a request reaches the mark."""
        setting = self._project.settings.tideline.tokens
        return self._history_within(tideline.mark(setting, self.model.info.context))

    @property
    def long_words(self) -> dict[int, int]:
        """The size of each long message that is shown whole. The mark does not count these."""
        least = self.up_to_the_mark * tideline.LONG_SHARE
        return {at: size for at, size in self.context.words.items() if size > least}

    @property
    def room(self) -> float:
        """The bytes of history, apart from long messages, at which a cut is due."""
        return self.room_beside(sum(self.long_words.values()))

    def room_beside(self, long_words: int) -> float:
        return min(self.up_to_the_mark, self._fullest - long_words)

    @property
    def spare_room(self) -> float:
        """The bytes of long messages that take no room from the rest of the history."""
        return self._fullest - self.up_to_the_mark

    @property
    def most_long_words(self) -> float:
        return self._fullest * _MOST_LONG_SHARE

    @property
    def tokens(self) -> float:
        """The larger of two estimates, since some servers report too few tokens, or none."""
        state, context = self.state, self.context
        by_report = state.tokens + context.unmeasured / tideline.BYTES_PER_TOKEN
        return max(self.tokens_by_size, by_report if state.measured else 0)

    @property
    def tokens_by_size(self) -> float:
        return (len(self.prefix) + self.context.size) / tideline.BYTES_PER_TOKEN

    @property
    def needs_cut(self) -> bool:
        long_words = sum(self.long_words.values())
        is_full = self.context.size - long_words >= self.room_beside(long_words)
        return long_words > self.most_long_words or (is_full and len(self.context.messages) > 1)

    def prompt_size(self) -> PromptSize:
        """Size the next request. Text that the provider has not counted may be a token a byte."""
        state, context, likely = self.state, self.context, int(self.tokens)
        if state.measured:
            return PromptSize(likely, state.tokens + context.unmeasured, min(likely, state.tokens))
        return PromptSize(likely, len(self.prefix) // 2 + context.size)

    def try_out(self, changes: Sequence[HistoryChange]) -> None:
        """Show the model its history as it would be if just these changes were logged."""
        state = self.agent.state
        self.state, self._context = replace(state) if changes else state, None
        self.on_trial = changes
        for change in map(copy, changes):
            change["at"] = self._log.end
            State(agents=Roster(self.state)).apply(change)

    @contextmanager
    def staying_under(self, tokens: int) -> Iterator[None]:
        """Measure the room as if no request could have more than this many tokens."""
        self._most_tokens = tokens
        try:
            yield
        finally:
            self._most_tokens = math.inf

    def follow(self, event: StoredEvent) -> None:
        """Keep the context in step with the agent's part of the log."""
        if event["type"] in ("prefix", "cut", "withheld"):
            self.try_out([])
        elif self._context and event["type"] in ("message", "response", "tool_result"):
            self._context.add(event)

    @property
    def _fullest(self) -> float:
        return self._history_within(self.model.info.context * _FULLEST)

    def _history_within(self, tokens: float) -> float:
        """Return the bytes of history with which a request has this many tokens."""
        overflowed_at = self.agent.memory.overflowed_at.get(self.model.name, tokens)
        tokens = min(tokens, overflowed_at, self._most_tokens)
        whole = tokens * (len(self.prefix) + self.context.size) / self.tokens
        return max(whole - len(self.prefix), whole * _LEAST_HISTORY_SHARE)
