"""What a front end tells the host. Commands are plain JSON data, told apart by `type`."""

from typing import Any, Literal, NotRequired, TypedDict

MAX_PROMPT = 4_000_000
"""The most characters that a prompt may have."""


class Prompt(TypedDict):
    """Start a run. During a run, the text goes to the lead and to any workflow's agents."""

    type: Literal["prompt"]
    text: str
    images: NotRequired[list[str]]
    """The paths of image files to attach."""
    mode: NotRequired[str | None]
    """The mode for this prompt alone."""


class Resume(TypedDict):
    """Go on with the run that was stopped, without new words."""

    type: Literal["resume"]


class Interrupt(TypedDict):
    """Stop the run that is under way."""

    type: Literal["interrupt"]


class Halt(TypedDict):
    """Stop the run and every job, and withdraw the cards."""

    type: Literal["halt"]


class Detach(TypedDict):
    """Let loops, schedules and cache renewals go on when nobody is attached, until a `halt`."""

    type: Literal["detach"]


class Bound(TypedDict):
    """Set this session's bounds, also for the run under way. Null lifts one."""

    type: Literal["bound"]
    max_cost: NotRequired[float | None]
    max_time: NotRequired[str | None]
    max_steps: NotRequired[int | None]


class Abandon(TypedDict):
    """Give up the script that was stopped, so that the next prompt is not taken as guidance."""

    type: Literal["abandon"]


class ShowPreflight(TypedDict):
    """Have each script mode show its card again at its next start."""

    type: Literal["show_preflight"]


class AnswerCard(TypedDict):
    """Answer a card. The first answer wins. With neither a choice nor text, it is cancelled."""

    type: Literal["answer"]
    id: str
    choice: NotRequired[int | None]
    """The index of the chosen option, from 0."""
    text: NotRequired[str]


class Choose(TypedDict):
    """Set this session's `model`, `effort`, `mode`, `agent` or `access`. Null is the default."""

    type: Literal["choose"]
    choices: dict[str, str | None]


class Rename(TypedDict):
    """Give the session a title. An empty one goes back to the first line of its first prompt."""

    type: Literal["rename"]
    title: str


class StopRow(TypedDict):
    """Stop the sub-agent, job or workflow in a dock row, or take back the row's queued prompt."""

    type: Literal["stop"]
    id: str


class WriteToAgent(TypedDict):
    """Write to a sub-agent. A sub-agent that has finished is resumed."""

    type: Literal["tell"]
    agent: str
    text: str


class ReviewPlan(TypedDict):
    """Decide on the plan that the plan agent has proposed."""

    type: Literal["review_plan"]
    decision: Literal["approve", "revise", "abandon"]
    notes: NotRequired[str]


class CallTool(TypedDict):
    """Use one of the lead's tools directly. The result comes as a `notice` event."""

    type: Literal["call"]
    tool: str
    arguments: dict[str, Any]


class RunShell(TypedDict):
    """Run the user's own command as a job, outside the permission rules. It starts no turn: its
    output comes as a `shell` event, and the lead reads it at its next step."""

    type: Literal["shell"]
    command: str


class CutNow(TypedDict):
    """Move the lead's tideline before its next request."""

    type: Literal["cut"]


Command = (
    Prompt
    | Resume
    | Interrupt
    | Halt
    | Detach
    | Bound
    | Abandon
    | ShowPreflight
    | AnswerCard
    | Choose
    | Rename
    | StopRow
    | WriteToAgent
    | ReviewPlan
    | CallTool
    | RunShell
    | CutNow
)
