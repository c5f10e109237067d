"""What a plugin's hooks are told, and what they can answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Literal, Protocol, runtime_checkable

from oceancode.engine.services.session_context import SessionContext
from oceancode.engine.services.toolbox import ToolOutput
from oceancode.model.messages import Json
from oceancode.records import record
from oceancode.workspace.place import Place


@record(kw_only=True)
class Ruling:
    """A hook's answer. Each method of a hook says which fields it takes."""

    veto: str = ""
    """Why it must not happen."""
    ask: str = ""
    """Why the user must be asked about the call."""
    allow: bool = False
    """The call needs no card. This lifts no rule that denies."""
    arguments: Json | None = None
    """The arguments with which the call is made instead."""
    text: str | None = None
    """What the model is shown in place of the result's text."""
    context: str = ""
    """More words for the model."""
    stop: str = ""
    """Why the whole run must stop, which it does as `paused`."""


@record
class HookedAgent:
    """An agent, as a hook sees it."""

    id: str
    type: str
    """The main agent's name for the lead, and otherwise the agent's type or name in its diagram."""
    kind: Literal["lead", "step", "sub-agent"]
    """A `step` works in a script mode, where it does the user's task in the lead's place."""
    writes: bool
    root: Path
    """The top of its working tree, which may be a copy of the project."""
    cwd: Path
    answer: str
    """The last thing that it said."""
    background: Sequence[str]
    """The names of the work that it waits for."""
    changing_files: Callable[[], AbstractAsyncContextManager[None]]
    """Enter this around work that may change the agent's files, so that undo follows it."""
    tell: Callable[[str, bool], None]
    """This leaves words for the agent's next step. If the flag is true, they also wake it."""
    _place: Place | None = None


@record
class HookedCall:
    """A tool call, as a hook sees it."""

    agent: HookedAgent
    id: str
    """The id of the model's call, or empty if the user named a file or used the tool directly."""
    tool: str
    arguments: Json


@runtime_checkable
class ToolHook(Protocol):
    """The class that a `ToolHookSpec` names. Subclass it, and override what you need."""

    def __init__(self, ctx: SessionContext) -> None:
        """Override this to keep what the class needs of `ctx`."""
        super().__init__()

    def offers(self, tool: str) -> bool:
        """Whether agents may be offered the tool at all."""
        return True

    async def before_call(self, call: HookedCall) -> Ruling | None:
        """Rule with `veto`, `ask`, `allow`, `arguments`, `context` or `stop`.

        New arguments are logged, and judged afresh: by the schema, the other hooks and the rules.
        `allow` waives no rule that asks, and no guarded path. If this raises, the call is refused.
        """
        return None

    async def before_card(self, call: HookedCall) -> Ruling | None:
        """The call needs consent. Rule with `veto`, `stop` or, but for a guarded path, `allow`."""
        return None

    async def after_call(
        self, call: HookedCall, output: ToolOutput, seconds: float
    ) -> Ruling | None:
        """Rule with `text`, `context` or `stop`. A call that was not permitted never comes here."""
        return None

    async def close(self) -> None:
        """The session is closing, or its settings have changed."""
        return


@runtime_checkable
class RunHook(Protocol):
    """The class that a `RunHookSpec` names. Subclass it, and override what you need."""

    def __init__(self, ctx: SessionContext) -> None:
        """Override this to keep what the class needs of `ctx`."""
        super().__init__()

    async def session_starts(
        self, source: Literal["startup", "resume", "fork", "cut"], model: str
    ) -> Ruling | None:
        """Rule with `context`. It comes before the first run, and after the lead's cuts."""
        return None

    async def before_prompt(self, text: str) -> Ruling | None:
        """Rule with `context` or `veto`. After a veto, or a fault, no model or picker sees it."""
        return None

    async def agent_starts(self, agent: HookedAgent) -> Ruling | None:
        """Rule with `context` for an agent other than the lead, which is given a task."""
        return None

    async def before_stop(self, agent: HookedAgent, times: int) -> Ruling | None:
        """A `veto` sends the agent back to work, at most 8 times. `times` counts those so far."""
        return None

    async def before_cut(self, agent: HookedAgent, asked: bool) -> Ruling | None:
        """The tideline is to move. A `veto` holds only if the user `asked` for that."""
        return None

    async def close(self, *, session_ends: bool) -> None:
        """The session is closing, or else its settings have changed."""
        return
