"""What a front end tells the engine. Commands are plain JSON data, told apart by `type`."""

from typing import Any, Literal, NotRequired, TypedDict

from oceancode.protocol.live import Answer


class Prompt(TypedDict):
    """Start a run or, during one, queue the text for the lead's next step."""

    type: Literal["prompt"]
    text: str
    images: NotRequired[list[str]]
    """Paths of image files."""
    mode: NotRequired[str]
    """The mode for this prompt alone."""


class Resume(TypedDict):
    """Go on with the run that was stopped, without new words."""

    type: Literal["resume"]


class Interrupt(TypedDict):
    type: Literal["interrupt"]


class AnswerCard(Answer):
    type: Literal["answer"]
    id: str


class Choose(TypedDict):
    """Set this session's `model`, `effort`, `mode` or `agent`. None goes back to the default."""

    type: Literal["choose"]
    choices: dict[str, str | None]


class StopOne(TypedDict):
    """Stop the sub-agent, job or workflow in a dock row, or take back its queued prompt."""

    type: Literal["stop"]
    id: str


class Tell(TypedDict):
    """Write to a sub-agent. A finished one is revived."""

    type: Literal["tell"]
    agent: str
    text: str


class ReviewPlan(TypedDict):
    type: Literal["review_plan"]
    decision: Literal["approve", "revise", "abandon"]
    notes: NotRequired[str]


class CallTool(TypedDict):
    """Use one of the lead's tools directly. The result comes as a `notice`."""

    type: Literal["call"]
    tool: str
    arguments: dict[str, Any]


class RunShell(TypedDict):
    """Run the user's own command as a job. No rule is asked, and it starts no turn: its output
    comes as a `shell` event, and the lead reads it with whatever it is told next."""

    type: Literal["shell"]
    command: str


class CutNow(TypedDict):
    """Move the lead's tideline before its next request."""

    type: Literal["cut"]


Command = (
    Prompt
    | Resume
    | Interrupt
    | AnswerCard
    | Choose
    | StopOne
    | Tell
    | ReviewPlan
    | CallTool
    | RunShell
    | CutNow
)
