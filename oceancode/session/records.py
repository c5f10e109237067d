"""The parts of a session's state: what is known of each agent, workflow, prompt and run."""

from __future__ import annotations

import re
from bisect import bisect
from collections import Counter
from dataclasses import field
from typing import Any

from oceancode.protocol import events
from oceancode.protocol.cards import Answer
from oceancode.protocol.events import LEAD, WorkState
from oceancode.records import record

_MOST_KEPT = 50
Seen = dict[tuple[events.Suite, str], bool | None]
"""Whether a suite passed, by the suite and the digest of the files on which it ran."""


@record
class AgentState:
    id: str
    parent: str = ""
    name: str = ""
    group: str = ""
    title: str = ""
    background: bool = False
    state: WorkState = "running"
    started: float = 0
    ended: float | None = None
    tools: int = 0
    cost: float = 0
    tokens: int = 0
    """The size of the agent's context at its last answer."""
    reckoned: int = 0
    """That size as it counts against the tideline, which goes by the higher of two estimates."""
    answered_at: int = 0
    """The offset of the last answer or attached file. Only later words can name new files."""
    measured: bool = False
    """`tokens` still describes the context, apart from what was added since."""
    entries: list[int] = field(default_factory=list)
    """The offsets in the log of all that is above the agent's tideline."""
    words: list[int] = field(default_factory=list)
    """The offsets of all that the user, or the agent's parent, said to the agent."""
    last_image_at: int = 0
    """The offset of the latest message with an image."""
    kept: dict[events.Keep, list[int]] = field(default_factory=dict)
    """The offsets of the latest entries of each kind that outlives a cut."""
    instructed: dict[str, int] = field(default_factory=dict)
    """The offset of the instructions from each file that the agent still has in full."""
    unanswered: dict[str, str] = field(default_factory=dict)
    """The tool of each call that has no result yet."""
    prefix: str = ""
    loaded_tools: list[str] = field(default_factory=list)
    """The tools, of those that are sent on demand, that the agent has asked for."""
    fresh_from: int = 0
    """Reasoning from before this offset is bound to an older prefix."""
    images_from: int = 0
    cut_at: int | None = None
    cuts: int = 0
    withheld: frozenset[int] = frozenset()
    """The offsets of the entries that a server refused."""

    def add_entry(self, at: int, keep: events.Keep | None) -> None:
        self.entries.append(at)
        if keep:
            self.kept[keep] = [*self.kept.get(keep, ()), at][-_MOST_KEPT:]

    @property
    def has_history(self) -> bool:
        """Whether anything was ever said to the agent. A cut may leave it no entry at all."""
        return bool(self.entries) or self.cut_at is not None

    @property
    def new_words(self) -> list[int]:
        """The offsets of what the user, or the agent's parent, has said since `answered_at`."""
        return self.words[bisect(self.words, self.answered_at) :]

    @property
    def label(self) -> str:
        """The words that name this agent to the user."""
        if self.id == LEAD:
            return "the lead"
        # A numbered title begins with the agent's name. Only what a model wrote is put in quotes.
        numbers = r"(?: (?:[\d.]+|[A-Z]{1,2})(?: of \d+)?)*(?: \((?:[a-z]+ [\d.]+(?:, )?)+\))?"
        found = re.fullmatch(rf"({re.escape(self.name)}{numbers})(?:: (.*))?", self.title)
        name, subject = found.groups() if found else (self.name, self.title)
        return f'{name} "{subject}"' if subject else name


@record
class WorkflowState:
    id: str
    task: str
    mode: str
    data: dict[str, Any]
    notes: dict[str, dict[str, Any]] = field(default_factory=dict)
    checks: dict[str, bool] = field(default_factory=dict)
    """Each check's latest outcome, which is carried into the run that resumes the workflow."""
    tested: Seen = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)
    stopped: str | None = None
    """Why the workflow stopped, or None while it runs or if the engine was killed."""


@record
class Answered:
    card: events.Card
    answer: Answer
    is_late: bool
    """The card had been parked."""
    t: float
    is_told: bool = False
    """Mail has brought it to an agent."""
    is_used: bool = False


@record
class Totals:
    steps: int = 0
    known_cost: float = 0
    unpriced: bool = False
    tokens: Counter[str] = field(default_factory=Counter)
    spend: dict[str, float] = field(default_factory=dict)
    files: dict[str, None] = field(default_factory=dict)

    @property
    def cost(self) -> float | None:
        return None if self.unpriced else round(self.known_cost, 8)

    @property
    def token_counts(self) -> events.Tokens:
        tokens = self.tokens
        return {"input": tokens["input"], "cached": tokens["cached"], "output": tokens["output"]}

    def add(self, spent: events.Spent) -> None:
        self.tokens.update(spent["tokens"])
        if spent["cost"] is None:
            self.unpriced = True
        else:
            self.add_dollars(spent["source"], spent["cost"])

    def add_dollars(self, source: str, cost: float) -> None:
        self.known_cost += cost
        self.spend[source] = self.spend.get(source, 0) + cost


@record
class PromptState:
    """A prompt that began a run, and so a point to which the session can be rewound."""

    at: int
    t: float
    headline: str
    mode: str | None
    """The mode that was named for this prompt alone."""
    earlier_recordings: int
    """How many of the session's recordings came before this prompt."""
    names_its_runs: bool = True
    """Version 0.1 did not log under which id undo followed a run."""
    message_at: int | None = None
    """The offset of the whole prompt, once it has been delivered."""
    files: dict[str, None] = field(default_factory=dict)


@record
class RunState:
    started: float = 0
    mode: str | None = None
    badge: str | None = None
    totals: Totals = field(default_factory=Totals)
    checks: dict[str, bool] = field(default_factory=dict)
    """Each check's latest outcome."""
    tested: Seen = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)
    failing: list[str] = field(default_factory=list)
    """The toolchains whose tests failed when they last ran."""
    commands: int = 0
    reason: str | None = "done"
    """How the run ended, or None while it runs or if the engine was killed."""
    prompt: events.WholePrompt | None = None
    """The prompt, until it has been delivered."""
    was_quit: bool = False
    is_waiting: bool = False
    """The lead waits for background work."""
    seconds: float = 0
    """How long the run had lasted when it ended."""
    bounds: dict[str, Any] = field(default_factory=dict)
    carried: float = 0
    output_schema: str | None = None
    recording: str | None = None
    wrote_as: str | None = None
    """The id of the run's latest recording, even if that failed."""
    unfinished: list[str] = field(default_factory=list)
    """The recordings of the runs just before this one that stopped before they were done."""
    at: int = 0
    """The offset in the log at which the run began, or last went on."""
    first_at: int = 0
    """The offset in the log at which the run first began."""

    @property
    def against_the_cap(self) -> float:
        return self.carried + self.totals.known_cost

    @property
    def cut_short(self) -> bool:
        """Whether the run neither came to an end of its own nor reached a bound."""
        return self.reason in (None, "interrupted", "failed", "cannot-run")
