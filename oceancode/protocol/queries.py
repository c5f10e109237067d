"""What a front end can look up, or have done outside a run. Every answer is plain JSON data."""

from typing import Any, Literal, Protocol, TypedDict, overload

from oceancode.protocol.events import ImageData, PlanRow, Tokens, WorkState

Scope = Literal["run", "session", "tree"]


class Overview(TypedDict):
    choices: dict[str, str]
    bounds: dict[str, Any]
    plan: list[PlanRow]
    proposed_plan: str | None
    """The path of the plan file that waits for review."""
    queued: dict[str, str]
    """The whole text of each of the user's waiting prompts, by id."""
    parked: list[str]
    """The ids of the open cards that are parked."""
    paused_until: float | None
    is_waiting: bool
    """The lead's turn has ended, and it waits for background work or an answer."""
    can_detach: bool
    """Something would go on if the user left after a `detach`."""


class AgentSummary(TypedDict):
    id: str
    parent: str
    name: str
    title: str
    state: WorkState
    tools: int
    tokens: int
    cost: float
    start: int
    """The offset in the log at which this agent's history begins."""


class Spending(TypedDict):
    steps: int
    cost: float | None
    tokens: Tokens
    sources: dict[str, float]


class ModeSummary(TypedDict):
    id: str
    custom: bool
    path: str
    error: str | None
    name: str
    summary: str
    description: str
    pick_for: str
    cost: str
    unmet: list[str]
    """The reasons why the mode cannot run here."""
    picture: list[list[tuple[str, str]]]
    """The drawn diagram, as lines of pieces that each have a text and a Rich style."""


class ModelSummary(TypedDict):
    id: str
    price: dict[str, float] | None
    """US dollars for a million tokens of `input` and of `output`."""
    context: int
    efforts: list[str]
    note: str


class ProviderSummary(TypedDict):
    id: str
    hint: str
    set_up: bool
    default_model: str | None
    key_variable: str | None
    installed: bool
    needs: Literal["key", "address"] | None


class SessionSummary(TypedDict):
    id: str
    title: str
    created: float
    updated: float
    steps: int
    cost: float | None
    reason: str | None
    """How the session's last run ended, or null if it is still running or was killed."""
    forked_from: str | None
    found: str
    """In a search: the line of the conversation that matched, unless the title did."""


class UndoOutcome(TypedDict):
    """What an undo or a redo does."""

    prompt: str
    """The first line of the run's prompt."""
    runs: list[str]
    """The ids of the runs."""
    files: dict[str, str]
    """What happens to each path: `change`, `restore` or `remove`. A folder's ends in a slash."""
    notes: list[str]
    """What is left as it is, and why."""
    complete: bool
    """This is false if the run destroyed something that cannot be restored."""


class FileDiff(TypedDict):
    path: str
    """The path from the project's root."""
    was: str | None
    """The earlier path of a file that was renamed."""
    action: Literal["change", "add", "remove", "rename"]
    added: int
    removed: int
    diff: str
    """The file's unified diff, from its first hunk on. It is empty if there is a `note`."""
    note: str
    """Why there are no lines to show, such as `binary` or `too large to show`."""


class EarlierPrompt(TypedDict):
    at: int
    """The offset in the log at which the prompt's run began."""
    t: float
    prompt: str
    """The first line of the prompt."""
    files: list[str]
    """What the work on this prompt changed."""


class Branch(TypedDict):
    """A session that shares its beginning with this one."""

    session: str
    is_parent: bool
    """This session descends from that one, by one or more rewinds or forks."""
    prompts: list[str]
    """The first lines of the prompts that only that session has."""
    updated: float


class Timeline(TypedDict):
    prompts: list[EarlierPrompt]
    """The prompts that began a run, oldest first."""
    branches: list[Branch]


class Rewound(TypedDict):
    session: str | None
    """The new session to open, or null if only the files went back."""
    files: list[str]
    text: str
    """The whole prompt, for the draft."""
    images: list[ImageData]
    mode: str | None
    """The mode that was named for this prompt alone."""


class ContextPart(TypedDict):
    name: str
    tokens: int
    """An estimate from the part's size, scaled so that the parts add up to the total."""
    largest: list[tuple[str, int]]
    """The part's largest items, each with its tokens."""


class ContextUse(TypedDict):
    """What fills the lead's context. There are no parts before the first request."""

    tokens: int
    tideline: int
    """The size at which older history is folded or summarised."""
    window: int
    cuts: int
    """How often that has happened."""
    parts: list[ContextPart]


class Facts(TypedDict):
    """What a session works with, beyond what the `status` event says."""

    version: str
    pid: int
    log: str
    root: str
    cwd: str
    created: float
    forked_from: str | None
    trusted: bool
    settings_files: list[str]
    instruction_files: list[str]
    test_command: str | None
    allowed: list[str]
    """What `--allow` gave, each as `action:pattern`."""
    plugins: list[str]
    """The plugins that are not bundled."""


class Query(Protocol):
    """The type of `Client.query`. Each overload is one query, with its arguments and answer."""

    @overload
    async def __call__(self, name: Literal["overview"]) -> Overview:
        """Tell what an earlier opening of the session left, which no new event will tell."""

    @overload
    async def __call__(self, name: Literal["agents"]) -> list[AgentSummary]:
        """List every sub-agent, oldest first."""

    @overload
    async def __call__(self, name: Literal["spend"]) -> dict[str, Spending]:
        """Give what the last `run` and the whole `session` have spent."""

    @overload
    async def __call__(self, name: Literal["context"]) -> ContextUse:
        """Tell what fills the lead's context, and how far the tideline is."""

    @overload
    async def __call__(self, name: Literal["facts"]) -> Facts:
        """Tell where the session works, and which files and plugins shape it."""

    @overload
    async def __call__(self, name: Literal["job_output"], *, id: str) -> str:
        """Give the output of a job so far."""

    @overload
    async def __call__(self, name: Literal["modes"], *, width: int = ...) -> list[ModeSummary]:
        """Read all the modes again, and draw each at this width."""

    @overload
    async def __call__(self, name: Literal["copy_mode"], *, id: str) -> str:
        """Make an editable copy of a mode in the project, and give its path."""

    @overload
    async def __call__(self, name: Literal["models"]) -> list[ModelSummary]:
        """List the models that are set up, and the models that the settings name."""

    @overload
    async def __call__(self, name: Literal["providers"]) -> list[ProviderSummary]:
        """List each way to get a model, and what the user must supply for it."""

    @overload
    async def __call__(
        self, name: Literal["sessions"], *, search: str = ...
    ) -> list[SessionSummary]:
        """List this project's sessions, newest first. Each word of `search` must have been said."""

    @overload
    async def __call__(self, name: Literal["settings"]) -> dict[str, Any]:
        """Give the settings in force, shaped as in a settings file."""

    @overload
    async def __call__(
        self, name: Literal["save_setting"], *, key: str, value: object, in_project: bool = ...
    ) -> str:
        """Change one dotted key in the user's settings or the project's; give the file's path."""

    @overload
    async def __call__(self, name: Literal["use_key"], *, variable: str, key: str) -> None:
        """Set a provider's key until this process ends. The key is hidden like any other."""

    @overload
    async def __call__(self, name: Literal["withheld"]) -> list[str]:
        """List what trusting the project would accept, if anything is being ignored."""

    @overload
    async def __call__(self, name: Literal["trust"]) -> None:
        """Trust what `withheld` showed. Files that have changed since are not trusted."""

    @overload
    async def __call__(self, name: Literal["files"]) -> list[str]:
        """List the project's files that are not ignored, as paths from the working folder."""

    @overload
    async def __call__(self, name: Literal["diff"]) -> str:
        """Give the diff of what this session's last run changed, or has changed so far."""

    @overload
    async def __call__(self, name: Literal["changes"], *, scope: Scope = ...) -> list[FileDiff]:
        """List what the last `run` or the `session` changed, or all that the working `tree` has
        not committed."""

    @overload
    async def __call__(self, name: Literal["preview_undo"], *, force: bool = ...) -> UndoOutcome:
        """Tell what `undo` would do."""

    @overload
    async def __call__(
        self, name: Literal["undo"], *, force: bool = ..., shown: UndoOutcome | None = ...
    ) -> list[str]:
        """Take back this session's last run, tell the lead, and give the files."""

    @overload
    async def __call__(self, name: Literal["skip_run"]) -> None:
        """Leave the last run's changes, so that `undo` reaches the run before it."""

    @overload
    async def __call__(self, name: Literal["preview_redo"], *, force: bool = ...) -> UndoOutcome:
        """Tell what `redo` would do."""

    @overload
    async def __call__(
        self, name: Literal["redo"], *, force: bool = ..., shown: UndoOutcome | None = ...
    ) -> list[str]:
        """Take back this session's last undo, tell the lead, and give the files."""

    @overload
    async def __call__(self, name: Literal["timeline"]) -> Timeline:
        """List the prompts that `rewind` can go back to, and the branches for `go_to_branch`."""

    @overload
    async def __call__(
        self, name: Literal["preview_rewind"], *, at: int, force: bool = ...
    ) -> UndoOutcome:
        """Tell what `rewind` would do to the files."""

    @overload
    async def __call__(
        self,
        name: Literal["rewind"],
        *,
        at: int,
        conversation: bool = ...,
        files: bool = ...,
        force: bool = ...,
        shown: UndoOutcome | None = ...,
    ) -> Rewound:
        """Go back to before a prompt, by default with both the conversation and the files. The
        conversation goes back in a fork, so that this session stays whole."""

    @overload
    async def __call__(
        self, name: Literal["preview_branch"], *, session: str, force: bool = ...
    ) -> UndoOutcome:
        """Tell what `go_to_branch` would do."""

    @overload
    async def __call__(
        self,
        name: Literal["go_to_branch"],
        *,
        session: str,
        force: bool = ...,
        shown: UndoOutcome | None = ...,
    ) -> list[str]:
        """Make the files as that branch left them, and give those that changed. Then open it."""

    @overload
    async def __call__(self, name: Literal["fork"]) -> str:
        """Store a new session that begins as a copy of this one, and give its id."""

    @overload
    async def __call__(self, name: Literal["prompts"]) -> list[str]:
        """List what the user has typed in this project, oldest first."""

    @overload
    async def __call__(self, name: Literal["keep_prompt"], *, text: str) -> None:
        """Add a text to the list that `prompts` gives."""
