"""The events that only describe the moment, and are not stored. `Event` is one of either kind."""

from typing import Literal, NotRequired, TypedDict

from oceancode.protocol.events import OfAgent, Stamped, StoredEvent, WorkState

RUN_STOPPED = "Run stopped"
"""The notice that follows the result of a run which fell short."""


class Option(TypedDict):
    """One answer on a card."""

    label: str
    detail: NotRequired[str]
    """Markdown, shown while the option is highlighted."""
    diff: NotRequired[str]
    takes_text: NotRequired[bool]
    """The user may add words to it, such as a reason or notes."""


class Answer(TypedDict):
    """The option chosen, from 0, and any words typed. With neither, the user cancelled."""

    choice: int | None
    text: str


class DockRow(TypedDict):
    id: str
    kind: str
    """`agent`, `workflow`, `queued`, or a job's: `command`, `monitor`, `loop`, `schedule`."""
    title: str
    state: WorkState
    activity: str
    """What it is doing, or waiting for."""
    tools: int
    tokens: int
    started: float
    heard: float
    """When it last showed a sign of life."""
    ended: float | None
    parent: str


class Delta(OfAgent):
    """Part of an answer on its way. A `response` replaces it, and `retrying` withdraws it."""

    type: Literal["delta"]
    kind: Literal["text", "thinking"]
    text: str


class TurnStarted(OfAgent):
    type: Literal["turn_started"]


class CallStarted(OfAgent):
    type: Literal["tool_started"]
    id: str
    name: str
    title: str


class Retrying(OfAgent):
    type: Literal["retrying"]
    seconds: float
    line: str


class Card(OfAgent):
    """A card. The `answer` command with this id settles it."""

    type: Literal["ask"]
    id: str
    kind: str
    """`permission`, `question`, `limit`, or a check's id."""
    who: str
    title: str
    body: str
    format: Literal["text", "markdown", "command", "diff"]
    options: list[Option]
    free_text: bool
    """Words alone are an answer too."""


class CardClosed(Stamped):
    type: Literal["ask_closed"]
    id: str


class RowChanged(Stamped):
    type: Literal["row"]
    row: DockRow


class WorkflowMoved(Stamped):
    """The running diagram, with its live blocks lit and its passes counted."""

    type: Literal["workflow_picture"]
    id: str
    picture: list[list[tuple[str, str]]]
    """Lines of (text, Rich style) pieces."""


class Status(Stamped):
    type: Literal["status"]
    session: str
    running: bool
    agent: str
    model: str | None
    effort: str | None
    mode: str
    badge: str | None
    context: int
    window: int
    cost: float | None
    """Of the whole session."""
    run_cost: float | None
    run_steps: int
    run_started: float | None
    bounds: dict[str, float | None]
    """`max_cost`, `max_seconds` and `max_steps`."""
    warm: bool
    """The cache is being kept warm."""


class Progressed(Stamped):
    """Slow preparation, such as a download. `total` is 0 if unknown."""

    type: Literal["progress"]
    label: str
    done: int
    total: int


class Notice(Stamped):
    """A passing remark, for a toast."""

    type: Literal["notice"]
    text: str
    level: Literal["info", "error"]


Event = (
    StoredEvent
    | Delta
    | TurnStarted
    | CallStarted
    | Retrying
    | Card
    | CardClosed
    | RowChanged
    | WorkflowMoved
    | Status
    | Progressed
    | Notice
)
