"""The events that are stored. They are the session: context, plan and totals derive from them.

Events are plain JSON data, told apart by `type`. Each has `t`, its time, and a stored one `at`, its
offset in the log. Later versions may add types and keys, so readers pass over unknown ones.
"""

from typing import Any, Literal, NotRequired, TypedDict

from oceancode.errors import Reason
from oceancode.protocol.cards import Answer, CardFormat, Option

FORMAT_VERSION = 1
QUIT = "the engine quit"
"""The `detail` of a run that was cut off by the end of its process."""
LEAD = "lead"
"""The id of the agent that the user talks to. Sub-agents are `a1`, `a2`, and so on."""

RowStatus = Literal["open", "active", "done", "blocked", "dropped"]
WorkState = Literal["waiting", "running", "completed", "stopped", "failed"]
Sender = Literal["user", "parent", "engine", "report"]
Keep = Literal["instructions", "report", "date"]
Suite = Literal["tests", "original_tests"]
Outcome = Literal["passed", "failed", "not-run"]


class PlanRow(TypedDict):
    id: str
    text: str
    status: RowStatus
    owner: NotRequired[str]
    """The id of the workflow's writer who keeps this row. The lead's rows have none."""


class ImageData(TypedDict):
    media_type: str
    data: str


class Tokens(TypedDict):
    input: int
    cached: int
    output: int


class Quote(TypedDict):
    at: int
    shown: NotRequired[int]
    """The model gets only this many characters of the entry at that offset."""
    files: NotRequired[list[str]]
    """The files in which the model can read all of it."""


class CheckOutcome(TypedDict):
    name: str
    passed: bool


class Proof(TypedDict):
    """What the engine saw, about the files as the run left them."""

    tests: Outcome
    original_tests: Outcome
    """The tests and their settings as they stood at the start, on the new code."""
    commands: int
    """How many commands the run's agents and checks started."""
    unproven: NotRequired[bool]
    """This is there only if tests were changed, and the original ones could not be run."""
    unrecorded: NotRequired[bool]
    """This is there only if undo was off, so that `files` may lack what commands changed."""


class Stamped(TypedDict, total=False):
    t: float
    at: int
    key_hidden: bool
    """The event held a key, for which a stand-in was stored."""


class OfAgent(Stamped):
    agent: str


class SessionStarted(Stamped):
    """The session was created. This is the first event of every log."""

    type: Literal["session"]
    version: int
    id: str
    root: str


class InheritedRun(TypedDict):
    id: str
    failure: str
    """Why undo could not follow the run, or else empty."""
    files: list[str]


class Forked(Stamped):
    """All before this event is a copy of another session's log. Here this session's own begins."""

    type: Literal["forked"]
    id: str
    root: str
    parent: str
    """The folder of that session, whose name is its id. One that has left a worktree keeps it."""
    bounds: dict[str, Any]
    """The bounds that were last in force there, which going back must not lift."""
    runs: list[InheritedRun]
    """The parent's later runs whose changes stayed in the files, so that undo reaches them."""
    spent_since: float
    """The dollars that the parent spent after the copied part. They stay in the session's total."""


class Titled(Stamped):
    """The user named the session. An empty title goes back to the first prompt."""

    type: Literal["titled"]
    title: str


class Chosen(Stamped):
    """The user changed something for this session. Null goes back to the default."""

    type: Literal["chosen"]
    choices: dict[str, str | None]
    """The keys are any of `model`, `effort`, `mode` and `agent`."""


class BoundsGiven(Stamped):
    """The user set bounds for this session. They win over the settings; null lifts one."""

    type: Literal["bounds"]
    bounds: dict[str, Any]


class WholePrompt(TypedDict):
    text: str
    images: list[ImageData]
    mode: str | None
    """The mode that was named for this prompt alone."""
    queued: str | None


class Detached(Stamped):
    """The user has let the work go on without them or, if `on` is false, that has ended."""

    type: Literal["detached"]
    on: bool


class RunStarted(Stamped):
    """A run began."""

    type: Literal["run_started"]
    prompt: str
    """The first line of the prompt."""
    mode: str
    agent: str
    """The main agent: `build`, `ask` or `plan`."""
    continues: bool
    """The last run goes on, woken by a job or resumed, and its totals carry on."""
    resumed: NotRequired[bool]
    """The run was resumed, and the time for which it lay stopped does not count."""
    bounds: NotRequired[dict[str, Any]]
    """The bounds in force."""
    carried: NotRequired[float]
    """The dollars that an earlier run spent before it was cut short. They count against the cap."""
    cwd: NotRequired[str]
    """The working folder."""
    test_command: NotRequired[str]
    """What `--test-command` named, unless that holds a secret."""
    output_schema: NotRequired[str]
    """The JSON Schema that the answer must fit, as JSON text."""
    whole: NotRequired[WholePrompt]
    """In an interactive session, so that a kill before the prompt is delivered cannot lose it."""


class Recording(Stamped):
    """The run is about to write, and undo follows it under this id."""

    type: Literal["recording"]
    id: str
    failure: NotRequired[str]
    """Why undo cannot follow the run after all."""


class Undone(Stamped):
    """In this session the user has undone these runs or, if `on` is false, redone them."""

    type: Literal["undone"]
    runs: list[str]
    on: bool


class Routed(Stamped):
    """The run's mode is settled, and its needs are met."""

    type: Literal["routed"]
    mode: str
    badge: str | None
    model: str


class Surveyed(Stamped):
    """The facts of one working tree were taken, for the system prompt of each agent in it."""

    type: Literal["surveyed"]
    root: str
    text: str
    now: str
    """The date and the branch, in the words in which a change of either is told."""


class MailDelivered(OfAgent):
    """Words entered an agent's context."""

    type: Literal["message"]
    sender: Sender
    text: str
    images: NotRequired[list[ImageData]]
    queued: NotRequired[str]
    """The id of the `queued` event under which the words waited."""
    attached: NotRequired[str]
    """The text is the content of this file, which the user named with `@`."""
    instructions: NotRequired[str]
    """The text is the instructions in this file, which hold for a part of the project."""
    keep: NotRequired[Keep]
    """The text outlives a cut, as one of this kind."""


class MailSent(OfAgent):
    """Mail waits for an agent's next step or, if it names a `mode`, for a run of its own."""

    type: Literal["queued"]
    id: str
    sender: Sender
    text: str
    images: NotRequired[list[ImageData]]
    mode: NotRequired[str]
    quiet: NotRequired[bool]
    """This mail starts no turn by itself."""
    card: NotRequired[str]
    """The id of the card whose answer this mail brings."""
    keep: NotRequired[Keep]
    """The text outlives a cut, as one of this kind."""


class MailWithdrawn(Stamped):
    """Waiting mail was taken back before an agent read it."""

    type: Literal["unqueued"]
    id: str


class Responded(OfAgent):
    """A model or a workflow gave its whole answer. The calls start only once this is stored."""

    type: Literal["response"]
    model: str
    """The model's name, which is empty if a workflow gave the answer."""
    parts: list[dict[str, Any]]
    """Parts of `kind` `text` or `thinking` have `text`; a `call` has `id`, `name`, `arguments`."""
    context: int
    """The number of tokens in the request and this answer."""
    reckoned: NotRequired[int]
    """The engine's own estimate of that, if it is higher. The tideline goes by the higher one."""


class CallEnded(OfAgent):
    """A tool call ended. Every call gets exactly one result."""

    type: Literal["tool_result"]
    id: str
    name: str
    title: str
    text: str
    is_error: bool
    seconds: float
    """The call's own time, without any wait for the user."""
    images: NotRequired[list[ImageData]]
    diff: NotRequired[str]
    """A unified diff of what the call changed, in one file or in several."""
    files: NotRequired[list[str]]
    shown: NotRequired[int]
    """The model got only this many characters of `text`."""
    keep: NotRequired[Keep]
    """The text outlives a cut, as one of this kind."""


class CallAmended(OfAgent):
    """A hook changed a call's arguments. The call is judged, and made, with these."""

    type: Literal["amended"]
    id: str | None
    """The id of the call, or null if no model made it."""
    hook: str
    arguments: dict[str, Any]


class Consent(TypedDict):
    action: str
    subject: str
    patterns: list[str]
    """What a yes for the session, or for always, allows."""
    midway: NotRequired[bool]
    """A command that is already running asks."""


class Card(OfAgent):
    """A card waits for the user. The `answer` command with this id settles it."""

    type: Literal["ask"]
    id: str
    kind: str
    """The kind is `permission`, `question`, `limit`, `preflight`, `follow-up`, or a check's id."""
    call: str | None
    """The id of the agent's tool call that waits for the answer, or null if no call does."""
    who: str
    title: str
    body: str
    """What the card is about. A body that is a diff is shown, but is empty in the log."""
    format: CardFormat
    options: list[Option]
    free_text: bool
    """Words alone, with no option chosen, are an answer too."""
    file: NotRequired[str]
    """The path of a file that holds the body, which the user may edit before they answer."""
    key: NotRequired[str]
    """Tells this very question from others. If it comes up again, the card's answer holds."""
    parks: NotRequired[bool]
    """If the answer is long in coming, the agent goes on without it."""
    consent: NotRequired[Consent]
    """What a permission card asks for."""


class CardParked(Stamped):
    """A card has waited for long, so its agent goes on without the answer. The card stays open."""

    type: Literal["ask_parked"]
    id: str


class CardClosed(Stamped):
    """A card was answered, or whoever asked has stopped."""

    type: Literal["ask_closed"]
    id: str
    answer: NotRequired[Answer]


class AnswerUsed(Stamped):
    """The answer under this key has had its effect. The same question would get a new card."""

    type: Literal["answer_used"]
    key: str


class Paused(Stamped):
    """A quota is spent. No agent sends a request before `until`, a Unix time."""

    type: Literal["paused"]
    until: float
    line: str
    """The words for the user."""


class Unpaused(Stamped):
    """The pause is over. A run's result ends one too."""

    type: Literal["unpaused"]


class FellSilent(OfAgent):
    """A job for which the run waits has shown no sign of life for long. Its agent is told too."""

    type: Literal["silent"]
    id: str
    line: str
    """The words for the user."""


class TurnEnded(OfAgent):
    """One of the lead's turns ended."""

    type: Literal["turn_ended"]
    state: Literal["settled", "waiting", "continuing", "stopped"]
    line: str
    """The words for the user, such as `Worked for 6m38s · waiting for …`."""


class OutputWanted(Stamped):
    """The work is done, and only an answer that fits the output schema is still missing."""

    type: Literal["output_wanted"]


class Spent(OfAgent):
    """A request was paid for. `cost` is null if the model has no known price."""

    type: Literal["spend"]
    source: str
    model: str
    tokens: Tokens
    cost: float | None
    reservation: NotRequired[str]
    """The id of the reservation that this payment settles."""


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
    """Rows of the plan were added or changed."""

    type: Literal["plan"]
    rows: list[PlanRow]
    """The rows that changed, to be merged by id."""
    replace: NotRequired[bool]
    """All other rows are forgotten."""
    untouched: NotRequired[bool]
    """The engine only tidied the plan, which is no reason to work its open rows off."""


class PlanProposed(Stamped):
    """The plan agent saved a plan file, which waits for the `review_plan` command."""

    type: Literal["plan_proposed"]
    path: str


class PlanReviewed(Stamped):
    """The user decided on the proposed plan."""

    type: Literal["plan_reviewed"]
    decision: Literal["approve", "revise", "abandon"]


class PrefixChanged(OfAgent):
    """The model, system prompt or tools changed, so earlier reasoning is no longer sent back."""

    type: Literal["prefix"]
    key: str
    drop_images: NotRequired[bool]
    sizes: NotRequired[dict[str, dict[str, int]]]
    """The bytes of each item of the `system` prompt, the `instructions` and the `tools`."""


class ToolsLoaded(OfAgent):
    """From now on the agent's requests have these tools, which are sent on demand."""

    type: Literal["tools_loaded"]
    names: list[str]


class Cut(OfAgent):
    """The tideline moved. Both numbers are offsets in the log."""

    type: Literal["cut"]
    fold_before: int
    keep_from: int
    summary: str
    carried: str
    """What the engine itself carries over the line."""
    quotes: NotRequired[list[Quote]]
    """The entries that are neither folded nor lost, and the messages that went to a file."""
    warnings: NotRequired[list[str]]
    """What the user is told of those messages."""


class Withheld(OfAgent):
    """A server refused these entries, given as offsets in the log. Notes take their place."""

    type: Literal["withheld"]
    entries: list[int]


class WorkaroundsFound(Stamped):
    """A model's server needs these changes to every request, each a `kind` and a `value`."""

    type: Literal["workarounds"]
    model: str
    changes: list[dict[str, str]]


class AgentStarted(OfAgent):
    """A sub-agent began, or was resumed."""

    type: Literal["agent_started"]
    parent: str
    name: str
    title: str
    background: bool
    group: NotRequired[str]
    """The mode or workflow that defines the agent."""


class AgentEnded(OfAgent):
    """A sub-agent stopped working."""

    type: Literal["agent_ended"]
    state: WorkState


class JobStarted(OfAgent):
    """A background job began."""

    type: Literal["job_started"]
    id: str
    kind: str
    title: str
    lifetime: NotRequired[str]
    """This is `task`, `service` or `watch`."""


class JobEnded(Stamped):
    """A background job ended."""

    type: Literal["job_ended"]
    id: str
    state: WorkState


class ShellEnded(Stamped):
    """The user's own command ended."""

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
    """The script's mode, which is empty if the `workflow` tool started the workflow."""
    data: dict[str, Any]
    """What the runner needs in order to resume the workflow."""


class WorkflowNoted(Stamped):
    """A workflow noted a fact that a resume must know, such as a finished step's result."""

    type: Literal["workflow_step"]
    id: str
    position: str
    data: dict[str, Any]
    line: NotRequired[str]
    """The words for the user, if the fact is news to them, such as `Pass 2 of 10`."""


class WorkflowEnded(Stamped):
    """A workflow ended or stopped."""

    type: Literal["workflow_ended"]
    id: str
    reason: Reason
    resumable: bool


class Checked(Stamped):
    """A check gave its verdict."""

    type: Literal["check"]
    name: str
    passed: bool
    gaps: list[str]
    evidence: str
    summary: NotRequired[str]
    workflow: NotRequired[str]
    branch: NotRequired[str]
    """The number of the check's branch, inside a fan-out."""
    attempt: NotRequired[str]
    """The letter by which the user knows that branch, if only one branch comes back."""


class CommandRan(Stamped):
    """An agent or a check started a command."""

    type: Literal["ran"]


class Tested(Stamped):
    """The engine saw the project's tests, or the original ones, pass or fail."""

    type: Literal["tested"]
    suite: Suite
    passed: bool | None
    """This is null if they could not be run, or if an earlier outcome no longer holds."""
    files: str
    """A digest of the files on which they ran."""
    toolchain: NotRequired[str]
    """Whose tests ran, if no command is set. A pass counts only while no other's are failing."""
    ignored: NotRequired[str]
    """In the project itself: a digest of its ignored programs and settings, `@`, and the time."""
    workflow: NotRequired[str]


class Warned(Stamped):
    """Something is amiss. The run's result lists the warning too."""

    type: Literal["warning"]
    text: str


class Refusal(TypedDict):
    """Something that a rule denied, that the user declined, or that nobody was there to allow."""

    action: str
    subject: str


class Refused(Stamped, Refusal):
    """An action was not permitted. The run's result lists it too."""

    type: Literal["refused"]


class Result(Stamped):
    """A run ended. This is also what `--output json` prints."""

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
    refused: NotRequired[list[Refusal]]
    proof: NotRequired[Proof]
    """Only a result that an earlier version stored lacks this, or `refused`."""
    resumable: NotRequired[bool]
    """This is there only if it is false: a script has ended, and only a new prompt can follow."""
    output: NotRequired[Any]
    """Under an output schema: the answer, which fits it. It is null unless the run is `done`."""


StoredEvent = (
    SessionStarted
    | Forked
    | Titled
    | Chosen
    | BoundsGiven
    | Detached
    | RunStarted
    | Recording
    | Undone
    | Routed
    | Surveyed
    | MailDelivered
    | MailSent
    | MailWithdrawn
    | Responded
    | CallEnded
    | CallAmended
    | ToolsLoaded
    | Card
    | CardParked
    | CardClosed
    | AnswerUsed
    | Paused
    | Unpaused
    | FellSilent
    | TurnEnded
    | OutputWanted
    | Spent
    | Reserved
    | Released
    | PlanChanged
    | PlanProposed
    | PlanReviewed
    | PrefixChanged
    | Cut
    | Withheld
    | WorkaroundsFound
    | AgentStarted
    | AgentEnded
    | JobStarted
    | JobEnded
    | ShellEnded
    | WorkflowStarted
    | WorkflowNoted
    | WorkflowEnded
    | Checked
    | CommandRan
    | Tested
    | Warned
    | Refused
    | Result
)
