"""The events that are stored. They are the session: context, plan and totals derive from them.

Events are plain JSON data, told apart by `type`. Each has `t`, its time, and a stored one `at`, its
place in the log. Later versions may add types and keys, so readers pass over unknown ones.
"""

from typing import Any, Literal, NotRequired, TypedDict

from oceancode.errors import Reason

FORMAT_VERSION = 1
LEAD = "lead"
"""The id of the agent that the user talks to. Sub-agents are `a1`, `a2`, and so on."""

RowStatus = Literal["open", "active", "done", "blocked", "dropped"]
WorkState = Literal["waiting", "running", "completed", "stopped", "failed"]
Sender = Literal["user", "parent", "engine", "report"]


class PlanRow(TypedDict):
    id: str
    text: str
    status: RowStatus


class ImageData(TypedDict):
    media_type: str
    data: str


class Tokens(TypedDict):
    input: int
    cached: int
    output: int


class CheckOutcome(TypedDict):
    name: str
    passed: bool


class Stamped(TypedDict, total=False):
    t: float
    at: int
    key_hidden: bool
    """It held a key, for which a stand-in was stored."""


class OfAgent(Stamped):
    agent: str


class SessionStarted(Stamped):
    type: Literal["session"]
    version: int
    id: str
    root: str


class Chosen(Stamped):
    """The user changed something for this session. None goes back to the default."""

    type: Literal["chosen"]
    choices: dict[str, str | None]
    """Any of `model`, `effort`, `mode` and `agent`."""


class BoundsGiven(Stamped):
    """The user set bounds for this session. They win over the settings; None lifts one."""

    type: Literal["bounds"]
    bounds: dict[str, Any]


class RunStarted(Stamped):
    type: Literal["run_started"]
    prompt: str
    """Its first line."""
    mode: str
    agent: str
    """The main agent: `build`, `ask` or `plan`."""
    continues: bool
    """The last run was woken by a job, or is resumed. Its totals carry on."""
    resumed: NotRequired[bool]
    """The time for which it lay stopped does not count."""
    bounds: NotRequired[dict[str, Any]]
    """Those in force."""
    carried: NotRequired[float]
    """Dollars that count against its cap, spent by a run that was cut short before it."""


class Recording(Stamped):
    """The run is about to write, and undo follows it under this id."""

    type: Literal["recording"]
    id: str
    failure: NotRequired[str]
    """Why undo does not, after all."""


class Routed(Stamped):
    """The run's mode is settled, and its needs are met."""

    type: Literal["routed"]
    mode: str
    badge: str | None
    model: str


class MailDelivered(OfAgent):
    """Words that entered an agent's context."""

    type: Literal["message"]
    sender: Sender
    text: str
    images: NotRequired[list[ImageData]]
    queued: NotRequired[str]
    """The id that it had while it waited."""


class MailSent(OfAgent):
    """Words that will reach an agent at its next step or, with `mode`, start a run of their own."""

    type: Literal["queued"]
    id: str
    sender: Sender
    text: str
    images: NotRequired[list[ImageData]]
    mode: NotRequired[str]
    quiet: NotRequired[bool]
    """It starts no turn by itself."""


class MailWithdrawn(Stamped):
    type: Literal["unqueued"]
    id: str


class Responded(OfAgent):
    """A model's whole answer, or a workflow's. Its calls start only once this is stored."""

    type: Literal["response"]
    model: str
    """Empty for a workflow's."""
    parts: list[dict[str, Any]]
    """By `kind`: `text` and `thinking` have `text`; `call` has `id`, `name` and `arguments`."""
    context: int
    """Tokens in the request and this answer."""


class CallEnded(OfAgent):
    type: Literal["tool_result"]
    id: str
    name: str
    title: str
    text: str
    is_error: bool
    seconds: float
    images: NotRequired[list[ImageData]]
    diff: NotRequired[str]
    files: NotRequired[list[str]]
    shown: NotRequired[int]
    """The model got only this many characters of `text`."""


class TurnEnded(OfAgent):
    """One of the lead's turns."""

    type: Literal["turn_ended"]
    state: Literal["settled", "waiting", "continuing", "stopped"]
    line: str
    """`Worked for 6m38s · waiting for …`"""


class Spent(OfAgent):
    type: Literal["spend"]
    source: str
    model: str
    tokens: Tokens
    cost: float | None
    reservation: NotRequired[str]
    """The one that this settles."""


class Reserved(OfAgent):
    """A request is about to be sent. This is booked if what it really cost is never learnt."""

    type: Literal["reserved"]
    id: str
    source: str
    model: str
    tokens: Tokens
    cost: float


class Released(Stamped):
    """The request was turned away, and cost nothing."""

    type: Literal["released"]
    id: str


class PlanChanged(Stamped):
    type: Literal["plan"]
    rows: list[PlanRow]
    """The rows that changed, to be merged by id."""
    replace: NotRequired[bool]
    """Forget the other rows."""


class PlanProposed(Stamped):
    type: Literal["plan_proposed"]
    path: str


class PlanReviewed(Stamped):
    type: Literal["plan_reviewed"]
    decision: Literal["approve", "revise", "abandon"]


class PrefixChanged(OfAgent):
    """The model, system prompt or tools changed, so earlier reasoning is no longer sent back."""

    type: Literal["prefix"]
    key: str
    drop_images: NotRequired[bool]


class Cut(OfAgent):
    """The tideline moved. Both numbers are places in the log."""

    type: Literal["cut"]
    fold_before: int
    keep_from: int
    summary: str
    carried: str
    """What the engine itself carries over the line."""


class AgentStarted(OfAgent):
    """A sub-agent began, or was resumed."""

    type: Literal["agent_started"]
    parent: str
    name: str
    title: str
    background: bool
    group: NotRequired[str]
    """The mode or workflow that defines it."""


class AgentEnded(OfAgent):
    type: Literal["agent_ended"]
    state: WorkState


class JobStarted(OfAgent):
    type: Literal["job_started"]
    id: str
    kind: str
    title: str


class JobEnded(Stamped):
    type: Literal["job_ended"]
    id: str
    state: WorkState


class ShellEnded(Stamped):
    """A command that the user ran."""

    type: Literal["shell"]
    command: str
    output: str
    code: int


class WorkflowStarted(Stamped):
    """A workflow began, or was resumed."""

    type: Literal["workflow_started"]
    id: str
    task: str
    mode: str
    """Empty for one that the `workflow` tool started."""
    data: dict[str, Any]
    """What the runner needs in order to resume it."""


class WorkflowNoted(Stamped):
    """A fact that a resume must know, such as a finished step's result, by position in the tree."""

    type: Literal["workflow_step"]
    id: str
    position: str
    data: dict[str, Any]
    line: NotRequired[str]
    """Words for the user, if it is news to them: `Pass 2 of 10`."""


class WorkflowEnded(Stamped):
    type: Literal["workflow_ended"]
    id: str
    reason: Reason
    resumable: bool


class Checked(Stamped):
    type: Literal["check"]
    name: str
    passed: bool
    gaps: list[str]
    evidence: str
    summary: NotRequired[str]
    workflow: NotRequired[str]
    branch: NotRequired[str]
    """Inside a fan-out, the number of its branch."""


class Warned(Stamped):
    type: Literal["warning"]
    text: str


class Result(Stamped):
    """How a run ended. This is also what `--output json` prints."""

    type: Literal["result"]
    version: int
    session: str | None
    reason: Reason
    detail: str
    text: str
    mode: str | None
    badge: str | None
    steps: int
    seconds: float
    cost: float | None
    tokens: Tokens
    spend: dict[str, float]
    plan: dict[str, int]
    files: list[str]
    checks: list[CheckOutcome]
    warnings: list[str]


StoredEvent = (
    SessionStarted
    | Chosen
    | BoundsGiven
    | RunStarted
    | Recording
    | Routed
    | MailDelivered
    | MailSent
    | MailWithdrawn
    | Responded
    | CallEnded
    | TurnEnded
    | Spent
    | Reserved
    | Released
    | PlanChanged
    | PlanProposed
    | PlanReviewed
    | PrefixChanged
    | Cut
    | AgentStarted
    | AgentEnded
    | JobStarted
    | JobEnded
    | ShellEnded
    | WorkflowStarted
    | WorkflowNoted
    | WorkflowEnded
    | Checked
    | Warned
    | Result
)
