"""Holds the state of every agent that a session has had, in little room."""

import pickle
from collections.abc import Iterator, Mapping

from oceancode.protocol.events import LEAD
from oceancode.session.records import AgentState

_RECENT = 32
"""This many of the agents that have ended are kept at hand, since they may well be resumed."""


class Roster(Mapping[str, AgentState]):
    """The agents by id, oldest first.

    A long session starts thousands, and any of them can be resumed. One that ended long ago is
    packed into a fifth of the room, and looking it up gives a copy.
    """

    def __init__(self, first: AgentState | None = None) -> None:
        first = first or AgentState(LEAD)
        self._agents: dict[str, AgentState | bytes] = {first.id: first}
        self._recent: dict[str, AgentState] = {}

    def __getitem__(self, id: str) -> AgentState:
        held = self._agents[id]
        return AgentState(*pickle.loads(held)) if isinstance(held, bytes) else held

    def __iter__(self) -> Iterator[str]:
        return iter(self._agents)

    def __len__(self) -> int:
        return len(self._agents)

    def start(self, id: str) -> AgentState:
        self._recent.pop(id, None)
        self._agents[id] = self.get(id) or AgentState(id)
        return self[id]

    def end(self, id: str) -> AgentState:
        agent = self._agents[id] = self._recent[id] = self[id]
        if len(self._recent) > _RECENT:
            oldest = self._recent.pop(next(iter(self._recent)))
            self._agents[oldest.id] = pickle.dumps(tuple(vars(oldest).values()))
        return agent

    def is_packed(self, id: str) -> bool:
        return isinstance(self._agents.get(id), bytes)

    def unpack(self, id: str) -> None:
        """Call this before changing an agent, which a copy would not remember."""
        if self.is_packed(id):
            self.end(id)
