"""The specs that hooks return. Each is light, and names a class that is imported on first use."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from oceancode.records import record
from oceancode.targets import Target, load

if TYPE_CHECKING:
    import click

Decider = Literal["command", "models", "user", "plugin"]


def load_command(target: Target) -> click.Command:
    import click

    if not isinstance(command := load(target), click.Command):
        raise TypeError("it is not a click command; decorate it with @click.command()")
    if command.callback and inspect.iscoroutinefunction(inspect.unwrap(command.callback)):
        raise TypeError("click cannot run an `async def`; call asyncio.run from a plain function")
    return command


@record(eq=False)
class ToolSpec:
    """A tool for models. The class is a `Tool`."""

    name: str
    target: Target
    description: str | Path = ""
    """The text for the model, or the path of a file that holds it."""
    parameters: Mapping[str, Any] = field(
        default_factory=lambda: {"type": "object", "properties": {}}
    )
    """The JSON Schema that each call must fit. A key that `properties` lacks is refused unless the
    schema allows others, and an optional null is dropped unless it allows that. The first required
    string titles the call on screen."""
    writes: bool = False
    """Whether the tool changes the project. A read-only agent is never offered such a tool."""
    parallel: bool = False
    """Whether a call may run at the same time as other parallel calls of the same response."""
    needs: str | None = None
    """The ability that an agent must have to be offered the tool: `lead`, `agents`, `workflows`,
    `jobs`, `plan`, `todo` (the agent keeps a plan), `original` (it is not in a copy), `search` (its
    model can search the web), `user` (it is the lead, and someone can answer it), or one
    that a check grants."""
    attaches: bool = False
    """Whether this tool reads the files that the user names with `@`. It gets the path as its first
    required argument, and lines as `offset` and `limit` if it has those."""
    on_demand: bool = False
    """Whether requests leave the tool out until the agent calls it, or a tool has it loaded."""
    loads_tools: bool = False
    """Whether this tool loads those that are `on_demand`. It goes to just the agents that may have
    some, and their names are added to its description."""


@record(eq=False)
class ToolSourceSpec:
    """Tools that must be looked up first, such as a server's. The class is a `ToolSource`."""

    id: str
    target: Target


@record(eq=False)
class CheckSpec:
    """A check for diagrams. The class is a `Check`."""

    id: str
    target: Target
    needs: Sequence[str] = ()
    """What the check needs in order to run: any of `interactive`, `git` and `test_command`. A step
    meets the last need with its own `command` option, and waives it with `optional`."""
    summary: str = ""
    decided_by: Decider = "plugin"
    selects_branch: bool = False
    """Whether the check chooses which copy of the preceding fan-out is brought back."""
    options: Mapping[str, Any] | None = None
    """The JSON Schema of the step's other keys, or None to accept any. An `agent` option must name
    an agent of the diagram, and a `command` option must pass the permission rules."""
    agents_started: Callable[[Mapping[str, Any]], int] | None = None
    """A function from the step's options to the number of agents that the check runs at once."""
    ranks: Callable[[Mapping[str, Any]], object] | None = None
    """A function from the step's options to whether the check ranks the copies of a fan-out. If no
    check selects among them, the best that passed its own checks comes back."""
    find_command: Callable[[Path, Path], str | None] | None = None
    """A function from a project's root and the working folder to the likely test command, which
    runs at the root. It is asked if the check needs `test_command` and none is set."""


@record(eq=False)
class PickerSpec:
    """A picker of modes for Auto. The class is a `Picker`."""

    id: str
    target: Target
    key_variables: Sequence[str] = ()
    """The variables that hold the picker's keys. No command ever sees them."""
    timeout: float = 2
    """The seconds that the picker has to answer before the next one is asked."""


@record(eq=False)
class DockRendererSpec:
    """A `DockRenderer` for the rows of one `kind`. The kind `*` gets those that no other takes.

    The built-in kinds are `agent`, `workflow`, `queued`, `command`, `monitor`, `loop` and
    `schedule`. Your own jobs may have others.
    """

    kind: str
    target: Target


@record(eq=False)
class CommandSpec:
    """A slash command. The class is a `SlashCommand`."""

    name: str
    target: Target
    summary: str = ""
    usage: str = ""
    """The arguments, as help shows them: `<objective>`."""


@record(eq=False)
class SubcommandSpec:
    """A command of the command line, such as `oceancode review`. The target is a click command.

    The command is a plain function, so it starts async work with `asyncio.run`. An integer that it
    returns is the exit code, and `CannotRun` prints its message and exits with 2. It is started
    even if the settings are broken.
    """

    name: str
    """One word for a top-level command, or two for one in a built-in group: `sessions report`."""
    target: Target
    summary: str = ""
    """The line that help and completion show, so that they need not import the target."""


@record(eq=False)
class SettingsSpec:
    """A top-level section of `oceancode.json`. The target is a type that pydantic can validate."""

    key: str
    target: Target
    needs_trust: bool = True
    """Whether a project's section is ignored until the user trusts it. Each of its entries then
    replaces the user's entry whole, so the user's token never goes to the project's address."""
    adds_up: bool = False
    """Whether each entry is a list, to which a trusted project adds instead of replacing it."""


@record(eq=False)
class SetupReaderSpec:
    """Reads more files. The target is a function from a `Project` to `SetupFile`s."""

    id: str
    target: Target
    files: Sequence[Path] = ()
    """The reader runs with the settings if one of these exists, and again when one changes.
    Otherwise it runs only for `oceancode doctor` and `oceancode trust`."""
    asks_for_trust: bool = False
    """Whether it must also run, in a thread, when a front end asks what waits for trust."""


@record(eq=False)
class InstructionsSpec:
    """A source of standing instructions for models. The class is an `InstructionSource`."""

    id: str
    target: Target


@record(eq=False)
class AgentTypeSpec:
    """A type of sub-agent, which any agent may start that may start `general`."""

    name: str
    summary: str
    """When to delegate to it."""
    prompt: str
    write: bool = True
    """Whether it may change the project. If not, it is read-only as `explore` is."""
    tools: Sequence[str] = ("*",)
    """The patterns of the tools that it may be offered."""
    without_tools: Sequence[str] = ()
    """The patterns of the tools that it is not offered, whatever `tools` says."""
    models: Sequence[str] = ()
    """Patterns of PROVIDER/ID. It runs on the first that is set up, or else as `general` does."""
    effort: str | None = None
    max_steps: int | None = None
    """After this many steps it reports back, as at the step cap."""
    background: bool = False
    """Whether it always works in the background."""


@record(eq=False)
class ToolHookSpec:
    """A `ToolHook`, which can veto or amend each tool call and its result."""

    id: str
    target: Target


@record(eq=False)
class RunHookSpec:
    """A `RunHook`, which can drop a prompt, add context, or send an agent back to work."""

    id: str
    target: Target


@record(eq=False)
class WorkspaceSpec:
    """Another machine, or a container, in which a copy's commands can run.

    The target is a function of the `Project`, the id, and arguments for Python. It returns the
    words of a command that runs Python 3.11 or newer there with them, and passes stdin and stdout
    through. That command is run once for each copy, without the user's keys. If it exits, the last
    lines of its stderr are shown as the cause.
    """

    id: str
    target: Target


@record(eq=False)
class WatcherSpec:
    """A `Watcher` of the events of these `types`. It can neither delay nor fail a run."""

    id: str
    target: Target
    types: Sequence[str] = ("result",)


@record(eq=False)
class FrontEndSpec:
    """An interactive interface. The class is a `FrontEnd`."""

    id: str
    target: Target
