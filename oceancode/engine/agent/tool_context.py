"""What a tool may do. Every way of touching the project leads through the permission rules."""

from __future__ import annotations

import asyncio
import os
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from oceancode.engine.services import plan, stand_ins
from oceancode.errors import Stop, ToolError
from oceancode.model.messages import Image, Json
from oceancode.workspace.local.spelling import Speller

if TYPE_CHECKING:
    from oceancode.clock import Clock
    from oceancode.engine.agent.agent import Agent
    from oceancode.engine.services.jobs import Job, Lifetime
    from oceancode.settings.project import Project
    from oceancode.workspace.local.processes import Process
    from oceancode.workspace.permissions import Permissions


class ToolContext:
    """One call by one agent. Whatever is refused raises `ToolError`, which a tool lets pass."""

    def __init__(self, agent: Agent, tool: str, arguments: Json) -> None:
        self._agent, self._engine, self._tool = agent, agent.engine, tool
        self._consented: Permissions | None = None
        self._is_over = False
        self._stand_ins = self._marks(arguments)
        """Those in the call's arguments that the tool has not dealt with."""
        self.project: Project = agent.engine.project
        self.clock: Clock = agent.engine.clock
        """Use its `now()`, `sleep(seconds)` and `finishes(future, seconds)`, so that tests can."""
        self.root: Path = agent.place.root
        """The top of the agent's copy of the project."""
        self.cwd: Path = agent.place.cwd
        self.memory: dict[str, Any] = agent.memory
        """Kept for this agent while the session is open, and shared by its tools."""

    # Files and commands

    def resolve(self, path: str) -> Path:
        """`path` made absolute, with links followed."""
        if not path or "\0" in path:
            raise ToolError(f"{path!r} is not a path")
        real = Path(os.path.realpath(self.cwd / os.path.expanduser(path)))  # noqa: PTH111
        if self.root not in real.parents:
            return real
        # Where case is ignored, a save under another spelling would rename the file.
        return self.root / Speller(self.root).spell(str(real.relative_to(self.root)))

    def allows(self, action: Literal["read", "edit", "bash", "fetch", "mcp"], subject: str) -> bool:
        """Whether this needs no question, counting what was last permitted in this call."""
        return self._engine.gate.allows(action, subject, self._agent.place, self._consented)

    async def permit(
        self,
        action: Literal["read", "edit", "bash", "fetch", "mcp"],
        subject: str,
        detail: str = "",
    ) -> None:
        """Call this before reading or changing a file, fetching a URL or calling a server's tool.

        It may ask the user, showing `detail`: for an edit, the diff.
        """
        if action in ("edit", "mcp"):
            self._refuse_stand_ins()
        verdict = await self._engine.gate.permit(
            self._agent, action, subject, detail, lambda: self._is_over
        )
        if verdict.level == "ask" and not self._engine.assume_yes:
            self._consented = self._engine.gate.permissions_with([(action, verdict.patterns)])

    async def spawn(self, command: str, *, judged_as: str | None = None) -> Process:
        """Start a shell command, if permitted; for a read-only agent, in the sandbox.

        `judged_as` is the line that the model wrote, if `command` is a faithful rewrite of it.
        The caller must wait for the process, kill it, or hand it to `start_job`.
        """
        if self._stand_ins and not self._engine.gate.only_reads(self._agent, judged_as or command):
            self._refuse_stand_ins()
        return await self._engine.gate.spawn(self._agent, command, judged_as or command)

    def real_text(self, text: str, current: str) -> str:
        """`text`, for a file that now holds `current`, with the keys that the model was not shown.

        Any other mark that stood in for something is refused, unless the file has it already.
        A call whose arguments have such a mark cannot `permit` an edit without this.
        """
        real = stand_ins.with_real_keys(text, current, self._engine.session.secrets.redact)
        if (marks := self._marks(real)) and (gained := marks - self._marks(current)):
            raise stand_ins.refusal(min(gained))
        self._stand_ins.clear()
        return real

    def _marks(self, value: object) -> Counter[str]:
        return stand_ins.marks(value, of_keys=self._engine.state.may_hold_stand_ins)

    def _refuse_stand_ins(self) -> None:
        if self._stand_ins:
            raise stand_ins.refusal(min(self._stand_ins))

    async def fit_image(self, data: bytes) -> Image:
        """An image file's bytes, scaled to what this agent's model reads."""
        from oceancode.model.images import fit_image

        try:
            return await asyncio.to_thread(fit_image, data, self._agent.model_info)
        except ValueError as error:
            raise ToolError(f"cannot read the image: {error}") from None

    # Jobs

    def start_job(
        self,
        kind: str,
        title: str,
        work: Callable[[Job], Awaitable[str]],
        *,
        lifetime: Lifetime = "task",
        process: Process | None = None,
    ) -> Job:
        """Run `work` in the background. What it returns is reported to this agent.

        A run waits for a `task`, but not for a `service`. A `watch` reports as it goes, and a
        headless run waits for it only under a time bound. Killing the job kills `process`.
        """
        return self._engine.jobs.start(self._agent, kind, title, work, lifetime, process)

    @property
    def jobs(self) -> list[Job]:
        """This agent's jobs, live and recently ended. The lead sees everyone's."""
        return self._engine.jobs.visible_to(self._agent)

    # The user, the plan and the past

    async def ask(self, question: str, options: Sequence[str] = ()) -> str | None:
        """The user's answer, or None if no user is there. If they cancel, the turn ends."""
        if not self._engine.interactive:
            return None
        answer = await self._engine.asks.ask(
            "question",
            self._agent,
            question,
            [{"label": option} for option in options],
            free_text=True,
        )
        if answer["choice"] is None and not answer["text"]:
            raise Stop("interrupted", "the user cancelled a question")
        chosen = "" if answer["choice"] is None else options[answer["choice"]]
        return "\n".join(filter(None, [chosen, answer["text"]]))

    def update_plan(self, rows: Sequence[Json]) -> str:
        """Merge `{id, text?, status?}` rows into the plan, and say where it stands."""
        return plan.update(self._engine.session, rows)

    def propose_plan(self, topic: str, markdown: str) -> Path:
        """Save a plan file and put it before the user."""
        from oceancode.engine.services import plan_file

        self._refuse_stand_ins()
        return plan_file.propose(self._engine, topic, markdown)

    async def recall(self, query: str) -> str:
        """Search this agent's whole past, below the tideline too."""
        from oceancode.session.recall import recall

        log = self._engine.session.log
        return await asyncio.to_thread(recall, log, self._agent.id, query, by_tool=self._tool)

    def conclude(self, value: Json, answer: str = "") -> None:
        """End the turn after this step. `value` goes to the check that started the agent."""
        self._agent.conclusion = value
        self._agent.answer = answer or self._agent.answer

    # Other agents

    async def start_agent(
        self,
        task: str,
        *,
        type: str | None = None,
        background: bool = False,
        resume: str | None = None,
    ) -> str:
        """Give a sub-agent a task. Returns its report or, in the background, its id."""
        return await self._engine.tree.delegate(self._agent, task, type, background, resume)

    async def run_workflow(self, task: str, agents: Json, steps: list[Json]) -> str:
        """Check and run a diagram, and return its result."""
        return await self._engine.director.run_workflow(self._agent, task, agents, steps)
