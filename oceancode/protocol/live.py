"""The events that only describe the moment, and are not stored.

An `Event` is one of these, or a stored event.
"""

from typing import Literal, TypedDict

from oceancode.protocol.events import OfAgent, Stamped, StoredEvent, WorkState

RUN_STOPPED = "Run stopped"
"""The text of the notice that follows the result of a run which fell short."""


class DockRow(TypedDict):
    id: str
    kind: str
    """The kind is `agent`, `workflow`, `queued`, or a job's, such as `command` or `monitor`."""
    title: str
    state: WorkState
    activity: str
    """What the row's work is doing, or waiting for."""
    tools: int
    tokens: int
    started: float
    heard: float
    """When the work last showed a sign of life."""
    ended: float | None
    parent: str


class Delta(OfAgent):
    """A piece of an answer arrived. A `response` replaces the pieces; `retrying` withdraws them."""

    type: Literal["delta"]
    kind: Literal["text", "thinking"]
    text: str


class TurnStarted(OfAgent):
    """The lead began a turn."""

    type: Literal["turn_started"]


class CallStarted(OfAgent):
    """A tool call began. A `tool_result` with the same id ends it."""

    type: Literal["tool_started"]
    id: str
    name: str
    title: str


class CallPrinted(OfAgent):
    """A running call has printed more. Each event replaces the one before it."""

    type: Literal["tool_output"]
    id: str
    """The id of the call, or of the job of a command that the user ran."""
    text: str
    """The last lines of the output so far."""


class Retrying(OfAgent):
    """A request failed, and will be sent again after this many seconds."""

    type: Literal["retrying"]
    seconds: float
    line: str


class RowChanged(Stamped):
    """A row of the dock appeared, changed or ended."""

    type: Literal["row"]
    row: DockRow


class WorkflowMoved(Stamped):
    """A running workflow moved. Its picture has the live blocks lit and the passes counted."""

    type: Literal["workflow_picture"]
    id: str
    picture: list[list[tuple[str, str]]]
    """The picture's lines, as pieces that each have a text and a Rich style."""


class Status(Stamped):
    """Something that a status bar shows has changed."""

    type: Literal["status"]
    session: str
    title: str
    branch: str | None
    """The git branch that is checked out, or the start of the commit's id if there is none."""
    running: bool
    agent: str
    model: str | None
    effort: str | None
    mode: str
    badge: str | None
    context: int
    """The tokens in the lead's context, as they count against the tideline."""
    tideline: int
    """The size of the context at which older history is folded or summarised."""
    window: int
    cost: float | None
    """The cost of the whole session."""
    run_cost: float | None
    run_steps: int
    run_started: float | None
    bounds: dict[str, float | None]
    """The bounds in force: `max_cost`, `max_seconds` and `max_steps`."""
    warm: bool
    """The cache is being kept warm."""
    access: Literal["sandbox", "ask", "yes"]
    """What is in force: commands run unasked in the sandbox, or ask, or `--yes` allows all."""
    access_note: str
    """Why commands ask although the sandbox was chosen, and how to mend that; or else empty."""


class WantsMoney(Stamped):
    """With `Launch.asks_for_money`: a request waits for a `bound`, even an unchanged one."""

    type: Literal["wants_money"]
    least: float
    """The lowest `max_cost` under which the request can be sent."""
    enough: float
    """The one that leaves fair room for its answer."""
    most: float
    """The one under which its answer may have its full length."""


class Progressed(Stamped):
    """A slow preparation, such as a download, has got further. `total` is 0 if unknown."""

    type: Literal["progress"]
    label: str
    done: int
    total: int


class Notice(Stamped):
    """The host has a passing remark for the user, fit for a toast."""

    type: Literal["notice"]
    text: str
    level: Literal["info", "error"]


class PageShown(Stamped):
    """A slash command has something for the user to read that is too long for a notice."""

    type: Literal["page"]
    title: str
    markdown: str


class CommandsChanged(Stamped):
    """A tool source offers other slash commands than before. `Client.commands` has them."""

    type: Literal["commands"]


Event = (
    StoredEvent
    | Delta
    | TurnStarted
    | CallStarted
    | CallPrinted
    | Retrying
    | RowChanged
    | WorkflowMoved
    | Status
    | WantsMoney
    | Progressed
    | Notice
    | PageShown
    | CommandsChanged
)
