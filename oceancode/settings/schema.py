"""The keys of `oceancode.json`. They are plain dataclasses, so reading them needs no pydantic.

The docstrings become the descriptions in the JSON Schema and the reference.
"""

from dataclasses import MISSING, field
from typing import Any, ClassVar, Literal

from oceancode.records import record
from oceancode.text import parse_duration, parse_size

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
OTHER_FAMILY = "other-family"
"""As a model's name, this word stands for any model that is set up and is by another maker."""
Role = Literal["lead", "research", "code", "review", "judge"]
MainAgent = Literal["build", "ask", "plan"]
AccessLevel = Literal["sandbox", "ask"]
Level = Literal["allow", "ask", "deny"]
Rules = Level | dict[str, Level]
Raw = dict[str, Any]
"""Settings as a file has them, before they become the records below."""
Keys = tuple[str, ...]
"""The path to one setting, such as `("bounds", "max_cost")`."""


class Section:
    __pydantic_config__: ClassVar = {
        "extra": "forbid",
        "use_attribute_docstrings": True,
        "allow_inf_nan": False,
    }


def at_least(minimum: float, default: Any = None) -> Any:
    """Makes a numeric field. Its upper limit is far above real use, and keeps sums finite."""
    return field(default=default, metadata={"ge": minimum, "le": 1_000_000_000})


def _require_duration(key: str, value: str | None) -> None:
    if value is not None:
        try:
            parse_duration(value)
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None


@record
class RoleSettings(Section):
    model: str | None = None
    """The model for agents of this role, where a diagram names none."""
    effort: Effort | None = None
    """The reasoning effort for agents of this role."""


@record
class AgentSettings(Section):
    mode: str | None = None
    """This main agent's default mode."""


@record
class Bounds(Section):
    max_cost: float | None = at_least(0)
    """The most US dollars that one run may spend, with all that it starts."""
    max_time: str | None = None
    """The longest that one run may take, such as 90s, 45m, 8h or 1h30m."""
    max_steps: int | None = at_least(1)
    """The most model steps in one run, over all its agents."""
    step_cap: int = at_least(1, 300)
    """The most steps in one turn. The lead then starts a new turn; a sub-agent reports back."""

    def __post_init__(self) -> None:
        _require_duration("max_time", self.max_time)

    @property
    def max_seconds(self) -> float | None:
        return None if self.max_time is None else parse_duration(self.max_time)


def amount(bound: float | str | None) -> float:
    """Returns a bound as a number, so that two can be compared. No bound is infinity."""
    if bound is None:
        return float("inf")
    return parse_duration(bound) if isinstance(bound, str) else bound


@record
class SubagentSettings(Section):
    max_at_once: int | None = at_least(0)
    """The most sub-agents working at one time, in the whole tree. It overrides the mode's limit."""
    max_per_turn: int | None = at_least(0)
    """The most sub-agents in one turn before the user is asked. It overrides the mode's limit."""
    max_depth: int | None = at_least(0)
    """The most levels of sub-agents below the lead. It overrides the mode's limit."""


@record
class WorkflowSettings(Section):
    enabled: bool = True
    """Whether script modes and the workflow tool may run."""


@record
class AutoSettings(Section):
    pickers: list[str] = field(default_factory=lambda: ["jev", "rules"])
    """The pickers that are asked for a mode, in order."""
    min_confidence: float = field(default=0.6, metadata={"ge": 0, "le": 1})
    """A pick that is less sure than this is passed over."""


@record
class PermissionSettings(Section):
    bash: Rules = field(default_factory=dict)
    """The rules for commands, by pattern."""
    read: Rules = field(default_factory=dict)
    """The rules for reading files, by path pattern."""
    edit: Rules = field(default_factory=dict)
    """The rules for changing files, by path pattern."""
    fetch: Rules = field(default_factory=dict)
    """The rules for web addresses, by pattern."""
    mcp: Rules = field(default_factory=dict)
    """The rules for MCP calls, by `server/tool` pattern."""


@record
class SandboxSettings(Section):
    writable: list[str] = field(default_factory=list)
    """More folders that commands in the sandbox may write, such as `~/.m2`."""
    hidden: list[str] = field(default_factory=list)
    """More paths or patterns that commands in the sandbox cannot read, such as `~/vault`."""
    max_memory: str | None = None
    """A command that outgrows this, such as 8GB, is ended. By default 3/4 of the machine's."""

    def __post_init__(self) -> None:
        if self.max_memory is not None:
            try:
                parse_size(self.max_memory)
            except ValueError as error:
                raise ValueError(f"max_memory: {error}") from None


@record
class PriceSettings(Section):
    input: float = at_least(0, MISSING)
    """The price in US dollars per million input tokens."""
    output: float = at_least(0, MISSING)
    """The price in US dollars per million output tokens."""
    cached: float | None = at_least(0)
    """The price in US dollars per million tokens read from the cache."""
    cache_write: float | None = at_least(0)
    """The price in US dollars per million tokens written to the cache."""
    cache_write_long: float | None = at_least(0)
    """The price in US dollars per million tokens written to the long-lived cache."""


@record
class ModelSettings(Section):
    context: int | None = at_least(1024)
    """The model's context window, in tokens."""
    max_output: int | None = at_least(1)
    """The most tokens in one answer."""
    image_edge: int | None = at_least(0)
    """The longest side of an image, in pixels; 0 if the model reads none."""
    efforts: list[Effort] | None = None
    """The effort levels that the model accepts."""
    price: PriceSettings | None = None
    """The model's prices, which a money cap needs."""


@record
class ProviderSettings(Section):
    base_url: str
    """The server's address."""
    key_variable: str | None = None
    """The environment variable that holds the server's key."""
    like: str = "openai-compatible"
    """The installed provider whose wire the server speaks, if the prefix is a new one."""


@record
class RetrySettings(Section):
    give_up_seconds: float = at_least(0, 3600)
    """How long an outage is waited out, within the run's bounds."""
    stall_seconds: float = at_least(0.1, 300)
    """A stream that is silent for this long is tried again."""


@record
class TidelineSettings(Section):
    tokens: int | None = at_least(1000)
    """The context size at which history is cut. By default 120,000; at most 70 % of the window."""


@record
class CacheSettings(Section):
    keep_warm: bool = True
    """Whether the provider's prompt cache is renewed while the session is idle or waiting."""


@record
class AwaySettings(Section):
    park_after: str | None = "10m"
    """How long a permission or a question holds up its agent, who then goes on with other work.
    Null waits for as long as it takes."""
    progress_every: str | None = "30m"
    """How often a long run posts its progress to the `notify` channels. Null is never."""
    keep_awake: bool = True
    """Whether the machine is kept from idle sleep during a run."""

    def __post_init__(self) -> None:
        for key in ("park_after", "progress_every"):
            _require_duration(key, getattr(self, key))


@record
class CopySettings(Section):
    include: list[str] = field(default_factory=list)
    """The ignored files and folders that a copy needs too."""
    setup: str | None = None
    """A command to run in each new copy."""
    on: list[str] = field(default_factory=list)
    """The `workspaces` in which a fan-out's copies are made, in turn. `here` is this machine."""

    @property
    def workspaces(self) -> list[str]:
        """The names in `on`, with none for this machine."""
        return ["" if name == "here" else name for name in self.on]


@record
class PluginSettings(Section):
    disabled: list[str] = field(default_factory=list)
    """The plugins to leave out, by the id that `oceancode plugins list` shows."""


@record
class Settings(Section):
    """Ocean Code's settings."""

    model: str | None = None
    """The model, as PROVIDER/ID. The default is that of the first provider that is set up."""
    effort: Effort | None = None
    """How hard the model thinks. The nearest level that it accepts is used."""
    mode: str = "model"
    """The work mode, for a main agent that has no default of its own."""
    front_end: str = "pager"
    """The interface that plain `oceancode` opens."""
    test_command: str | None = None
    """The command that runs the project's tests. Without it, a script mode looks for one."""
    roles: dict[Role, RoleSettings] = field(default_factory=dict)
    """A model and effort for each role that a diagram's agents may have."""
    agents: dict[MainAgent, AgentSettings] = field(default_factory=dict)
    """The defaults of each main agent."""
    bounds: Bounds = field(default_factory=Bounds)
    """Where a run stops cleanly. By default there is no bound on money, time or steps."""
    subagent: SubagentSettings = field(default_factory=SubagentSettings)
    """The limits on sub-agents."""
    workflows: WorkflowSettings = field(default_factory=WorkflowSettings)
    """The settings for script modes and the workflow tool."""
    auto: AutoSettings = field(default_factory=AutoSettings)
    """How Auto picks a mode."""
    access: AccessLevel = "sandbox"
    """What runs unasked: any command, inside the sandbox, or only commands known to read."""
    sandbox: SandboxSettings = field(default_factory=SandboxSettings)
    """What commands in the sandbox may reach, beyond the defaults."""
    permissions: PermissionSettings = field(default_factory=PermissionSettings)
    """What is allowed, asked or denied: one level, or a level for each pattern."""
    models: dict[str, ModelSettings] = field(default_factory=dict)
    """Facts about models, by PROVIDER/ID. They override those that are built in."""
    providers: dict[str, ProviderSettings] = field(default_factory=dict)
    """More endpoints, or another address for an installed provider, by prefix."""
    retry: RetrySettings = field(default_factory=RetrySettings)
    """How long a provider's faults are retried."""
    tideline: TidelineSettings = field(default_factory=TidelineSettings)
    """How large the context may grow."""
    cache: CacheSettings = field(default_factory=CacheSettings)
    """How the provider's prompt cache is used."""
    away: AwaySettings = field(default_factory=AwaySettings)
    """What a run does while nobody watches it."""
    copies: CopySettings = field(default_factory=CopySettings)
    """How copies of the project are prepared."""
    other_agents: bool = True
    """Whether what is set up for other agents is used, such as `.claude/` and `.mcp.json`."""
    plugins: PluginSettings = field(default_factory=PluginSettings)
    """Which plugins are used."""
