"""The diagram format as plain dataclasses, and the one way to walk them.

The docstrings become the descriptions in the JSON Schema. pydantic validates these classes but is
not needed to use them, so pydantic is never imported when the mode comes from the cache.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import MISSING, field, fields, is_dataclass
from typing import Annotated, Any, Literal, NamedTuple

from oceancode.records import record
from oceancode.settings.schema import Effort, Role, Section, at_least

MAX_AGENTS = 32
MAX_STEPS = 200
MAX_NESTING = 6
MAX_WIDTH = 32
MAX_PASSES = 100
MAX_STEPS_RUN = 2000


class _JoinedLines:
    """Makes pydantic accept a list of lines as a text, since JSON has no multi-line strings."""

    def __get_pydantic_core_schema__(self, _source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(
            lambda text: text if isinstance(text, str) else "\n".join(text),
            handler.generate_schema(str | list[str]),
        )


class _ByKind:
    """Makes pydantic try only the kind that a step's keys name, so errors are about that kind."""

    def __get_pydantic_core_schema__(self, _source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.tagged_union_schema(
            {kind.__name__: handler.generate_schema(kind) for kind in KINDS.values()},
            lambda step: next(kind.__name__ for key, kind in KINDS.items() if key in step),
        )


Text = Annotated[str, _JoinedLines()]


@record(kw_only=True)
class DiagramLimits(Section):
    """Limits on sub-agents, where null is none. The user's `subagent` settings override them."""

    at_once: int | None = at_least(0)
    """The most sub-agents at work at one time. A script's default is its widest fan-out."""
    per_turn: int | None = at_least(0)
    """The most sub-agents started in one turn, before the user is asked whether to go on."""
    depth: int | None = at_least(0, 4)
    """The most levels of sub-agents below the lead."""


@record(kw_only=True)
class DiagramAgent(Section):
    """Someone who works: a model, a prompt and what it may do."""

    role: Role = "research"
    """The role selects the user's `roles` setting. It defaults to `code` for a writer, and else
    to `research`. In a lead flow, the agent with the role `lead` takes the user's prompt."""
    description: Text = ""
    """What the agent is for, as told to the agents that may start it."""
    prompt: Text = ""
    """Text that is added to the agent's system prompt."""
    model: str | None = None
    """The model is PROVIDER/ID or `other-family`. By default it is the role's or the session's."""
    effort: Effort | None = None
    """How hard the agent thinks. By default the role's effort, then the session's."""
    write: bool = False
    """The agent may change files. Without this it is read-only."""
    resume: bool = False
    """There is one instance of the agent, which keeps its context from one task to the next."""
    asks: Literal["*"] | list[str] = field(default_factory=list)
    """The agents of this diagram that this agent may start, or `*` for any sub-agent type."""
    workflows: bool = False
    """The agent is offered the `workflow` tool."""
    attach: list[Literal["diff", "tests"]] = field(default_factory=list)
    """What the engine adds to the agent's report: its changes, and `test_command`'s output."""


@record(kw_only=True)
class _Step(Section):
    # pydantic does not find the docstrings of inherited fields.
    id: str | None = field(
        default=None, metadata={"description": "The name by which `from` asks for its result."}
    )
    from_: list[str] = field(
        default_factory=list,
        metadata={
            "alias": "from",
            "description": "Earlier steps whose results it is handed, besides the previous one's.",
        },
    )


@record(kw_only=True)
class RunStep(_Step):
    """One agent works, and hands its result to the next step."""

    run: str
    """An agent of this diagram."""
    prompt: Text = ""
    """What the agent is to do in this step. It also gets the task and the previous result."""


@record(kw_only=True)
class CheckStep(_Step):
    """A check passes, fails or aborts. Any other key is an option of the check."""

    check: str
    """The id of an installed check."""
    options: dict[str, Any] = field(default_factory=dict)
    """In a file, the options stand beside `check`."""

    @property
    def agent(self) -> str | None:
        name = self.options.get("agent")
        return name if isinstance(name, str) else None


@record(kw_only=True)
class _FanOut(_Step):
    copy: bool = field(
        default=False,
        metadata={
            "description": "Each branch works in its own copy of the project. A later check picks "
            "the copy that comes back; without one, all are merged."
        },
    )


@record(kw_only=True)
class Times(_FanOut):
    """The same steps several times at once, with the results gathered."""

    times: int = field(metadata={"ge": 1, "le": MAX_WIDTH})
    """How many branches run at once."""
    steps: list[Step] = field(metadata={"min_length": 1})
    """What each branch does."""
    models: list[str] = field(default_factory=list)
    """A model for each branch in turn, starting over if there are fewer than `times`."""

    @property
    def branches(self) -> list[list[Step]]:
        return [self.steps] * self.times


@record(kw_only=True)
class Branches(_FanOut):
    """Different steps at once, with the results gathered."""

    branches: list[list[Step]] = field(metadata={"min_length": 1, "max_length": MAX_WIDTH})
    """A list of steps for each branch."""


@record(kw_only=True)
class Loop(_Step):
    """A loop repeats its steps, each time with the open gaps, until its checks pass."""

    loop: list[Step] = field(metadata={"min_length": 1})
    """The steps of one pass."""
    until: list[CheckStep] = field(metadata={"min_length": 1})
    """Checks that run in order after each pass. All must pass."""
    max: int = field(metadata={"ge": 1, "le": MAX_PASSES})
    """The most passes."""
    on_limit: Literal["stop", "continue"] = "stop"
    """After a last pass that fails: end the workflow, or go on and report the open gaps."""
    pause_on_repeat: bool = False
    """Pause for guidance when a pass ends with the gaps of the one before, or changes no file."""

    @property
    def one_pass(self) -> list[Step]:
        return [*self.loop, *self.until]


FanOut = Times | Branches
Step = Annotated[RunStep | CheckStep | Times | Branches | Loop, _ByKind()]
KINDS: dict[str, type[_Step]] = {
    # `check` comes first, since a check's options may be named like the keys below.
    "check": CheckStep,
    "run": RunStep,
    "times": Times,
    "branches": Branches,
    "loop": Loop,
}


@record(kw_only=True)
class Diagram(Section):
    """A work mode for Ocean Code: who works, in what order, and what decides that it is done."""

    id: str = ""
    """What `--mode` and `/mode` call this mode. By default, the file's name."""
    name: str = ""
    """The mode's title in the mode picker. By default, the id with a capital."""
    summary: str = ""
    """A few words for lists."""
    description: Text = ""
    """What happens in this mode."""
    pick_for: str = ""
    """The tasks that this mode suits. Auto's pickers read this."""
    cost: str = ""
    """A rough guide to the mode's cost against one agent working alone, such as `2–3×`."""
    order: int | None = None
    """The mode's position in lists, lowest first. Modes without one follow, by id."""
    flow: Literal["lead", "script", "auto"]
    """`lead`: one agent takes the prompt and decides whom to ask. `script`: the engine runs the
    steps. `auto`: the pickers choose another mode for each prompt."""
    plain: bool = False
    """The mode shows no badge and adds no prompt."""
    hidden: bool = False
    """No list offers the mode and Auto never picks it, as suits one that a command starts."""
    limits: DiagramLimits = field(default_factory=DiagramLimits)
    """How many sub-agents there may be."""
    agents: dict[str, DiagramAgent] = field(
        default_factory=dict, metadata={"max_length": MAX_AGENTS}
    )
    """The agents, by the name that steps and `asks` use."""
    steps: list[Step] = field(default_factory=list)
    """Each step hands off to the next. In a lead flow, the steps are only shown to the lead."""
    picture: list[str] = field(default_factory=list, metadata={"max_length": 60})
    """Lines of text that replace the drawn picture."""

    @property
    def lead(self) -> tuple[str, DiagramAgent]:
        """The name and the agent that take the prompt in a lead flow.

        If the file names no lead, the default one may do anything.
        """
        leads = ((name, agent) for name, agent in self.agents.items() if agent.role == "lead")
        return next(
            leads, ("lead", DiagramAgent(role="lead", write=True, asks="*", workflows=True))
        )

    def asked_by(self, agent: DiagramAgent) -> list[str]:
        """Return the agents of this diagram that `agent` may start."""
        if agent.asks == "*":
            return [name for name, other in self.agents.items() if other.role != "lead"]
        return list(dict.fromkeys(agent.asks))

    def to_data(self) -> dict[str, Any]:
        """Return the diagram as a file would hold it. Reading that data gives an equal diagram."""
        return {**_plain(self), "limits": dict(vars(self.limits))}


class Placed(NamedTuple):
    step: Step
    position: str
    """The step's indexes from the top, such as `1.0.2`.

    A fan-out adds two: the branch, and the step within it. A loop adds one, which counts through
    its steps and on through its checks.
    """
    path: tuple[str | int, ...]
    """The keys and indexes that lead to the step in the file."""


def placed(
    steps: Sequence[Step], under: str = "", path: tuple[str | int, ...] = ("steps",)
) -> list[Placed]:
    """Give each step in one list, such as a diagram's own, its position and its path."""
    prefix = f"{under}." if under else ""
    return [Placed(step, f"{prefix}{n}", (*path, n)) for n, step in enumerate(steps)]


def lanes(parent: Placed) -> list[list[Placed]]:
    """Return the lists of steps inside a step.

    A fan-out has one for each branch. A loop has one, for a single pass with its checks last.
    """
    step, position, path = parent
    if isinstance(step, Loop):
        paths = [(*path, "loop", n) for n in range(len(step.loop))]
        paths += [(*path, "until", n) for n in range(len(step.until))]
        one_pass = zip(placed(step.one_pass, position), paths, strict=True)
        return [[each._replace(path=step_path) for each, step_path in one_pass]]
    if isinstance(step, Times):
        return [placed(step.steps, f"{position}.{n}", (*path, "steps")) for n in range(step.times)]
    if isinstance(step, Branches):
        branches = enumerate(step.branches)
        return [placed(each, f"{position}.{n}", (*path, "branches", n)) for n, each in branches]
    return []


def written_lanes(parent: Placed) -> list[list[Placed]]:
    """Return the `lanes` as the file has them: the first branch of a `times` stands for all."""
    return lanes(parent)[: 1 if isinstance(parent.step, Times) else None]


def walk(lane: Sequence[Placed]) -> Iterator[Placed]:
    """Yield every step once, in the file's order, each parent before the steps inside it."""
    for each in lane:
        yield each
        for inner in written_lanes(each):
            yield from walk(inner)


def file_keys(kind: type) -> list[str]:
    return [each.metadata.get("alias", each.name) for each in fields(kind)]


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if not is_dataclass(value):
        return value
    data = {}
    for each, key in zip(fields(value), file_keys(type(value)), strict=True):
        default = each.default if each.default_factory is MISSING else each.default_factory()
        # `role` is always written, because its default varies.
        if key == "role" or getattr(value, each.name) != default:
            data[key] = _plain(getattr(value, each.name))
    options = data.pop("options", {})
    return {**data, **options}
