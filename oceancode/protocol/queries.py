"""What a front end can look up, or have done outside a run. Every answer is plain JSON data."""

from typing import Any, Literal, Protocol, TypedDict, overload

from oceancode.protocol.events import PlanRow, Tokens, WorkState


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


class UndoOutcome(TypedDict):
    """What an undo or a redo does."""

    prompt: str
    """The first line of the run's prompt."""
    files: dict[str, str]
    """What happens to each path: `change`, `restore` or `remove`. A folder's ends in a slash."""
    notes: list[str]
    """What is left as it is, and why."""
    complete: bool
    """This is false if the run destroyed something that cannot be restored."""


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
    async def __call__(self, name: Literal["sessions"]) -> list[SessionSummary]:
        """List this project's sessions, newest first."""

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
    async def __call__(self, name: Literal["prompts"]) -> list[str]:
        """List what the user has typed in this project, oldest first."""

    @overload
    async def __call__(self, name: Literal["keep_prompt"], *, text: str) -> None:
        """Add a text to the list that `prompts` gives."""
