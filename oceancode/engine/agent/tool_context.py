"""What a tool is, and what it is given for one call."""

from __future__ import annotations

import asyncio
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from oceancode.clock import Clock
from oceancode.engine.agent.agent import Delegation, ToolUse
from oceancode.engine.agent.live_output import LiveOutput
from oceancode.engine.agent.web_search import WEB_SEARCH, SearchResult, WebSearch
from oceancode.engine.services import plan
from oceancode.engine.services.access import CallAccess
from oceancode.engine.services.cards import Cards
from oceancode.engine.services.gate import Gate
from oceancode.engine.services.jobs import Job, JobRequest, Jobs, Lifetime
from oceancode.engine.services.models import Models
from oceancode.engine.services.stand_ins import StandIns
from oceancode.engine.services.toolbox import ToolOutput
from oceancode.errors import Stop, ToolError
from oceancode.model.messages import Image, Json
from oceancode.portable_schemas import portable_name
from oceancode.protocol.events import LEAD
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.workspace.backend import Process
from oceancode.workspace.workspace import Workspace

if TYPE_CHECKING:
    from oceancode.workspace.permissions import Action


class Tool(Protocol):
    """The class that a `ToolSpec` names. It is made with no arguments, once for a session."""

    @abstractmethod
    async def run(self, ctx: ToolContext, arguments: Json) -> str | ToolOutput:
        """Do one call, whose arguments fit the schema. Raise `ToolError` to tell the model no."""


class ToolContext:
    """One call by one agent. Whatever is refused raises `ToolError`, which a tool lets pass."""

    def __init__(
        self,
        session: Session,
        project: Project,
        clock: Clock,
        gate: Gate,
        cards: Cards,
        jobs: Jobs,
        models: Models,
        search: WebSearch,
        use: ToolUse,
    ) -> None:
        self._session, self._cards, self._jobs, self._models = session, cards, jobs, models
        self._search, self._use, self._agent = search, use, use.agent
        self._stand_ins = StandIns(session, use.arguments)
        self._access = CallAccess(gate, use.agent, use.call, self._stand_ins, approver=use.approver)
        self._output = LiveOutput(session, use.agent.id, use.call)
        self._delegations = 0
        self.workspace: Workspace = self._access.workspace()
        """The agent's copy of the project. Read, write, search and run commands through this."""
        self.root: Path = self.workspace.root
        self.cwd: Path = self.workspace.cwd
        self.project: Project = project
        self.clock: Clock = clock
        """Use its `now()`, `sleep(seconds)` and `finishes(future, seconds)`, so that tests can."""
        self.memory: dict[str, Any] = use.agent.memory.for_tools
        """This is kept for the agent while the session is open, and shared by its tools."""
        self.cache: dict[str, Any] = use.agent.memory.cache
        """This is like `memory`, but is dropped for a sub-agent that ended long ago."""

    # Permissions, files and commands

    def resolve(self, path: str) -> Path:
        """Make a path absolute, with links followed."""
        return self.workspace.resolve(path)

    def allows(self, action: Action, subject: str) -> bool:
        """Whether this needs no card, counting what the user last allowed in this call."""
        return self._access.allows(action, subject)

    async def permit(self, action: Action, subject: str, detail: str = "") -> None:
        """Call this before an act that the workspace does not do for you, such as a fetch.

        The user may be asked, and is then shown `detail`.
        """
        await self._access.permit(action, subject, detail)

    async def spawn(self, command: str, *, judged_as: str | None = None) -> Process:
        """Start a shell command, as `Workspace.spawn` does."""
        return await self.workspace.spawn(command, judged_as=judged_as)

    def show_output(self, so_far: Callable[[], str]) -> None:
        """Show the user the last lines of `so_far()`, such as `process.output`, as the call runs.

        It is called a few times a second. If the call is interrupted, the model gets its text.
        """
        self._output.follow(so_far)

    def real_text(self, text: str, current: str) -> str:
        """Put the keys that the model was not shown into its text for a file that holds `current`.

        Any other mark that stood in for something is refused, unless the file has it already.
        A call whose arguments have such a mark cannot change a file without this.
        """
        return self._stand_ins.real_text(text, current)

    async def fit_image(self, data: bytes) -> Image:
        """Scale an image file's bytes to what this agent's model reads."""
        from oceancode.model.images import fit_image

        info = self._models.info_for(self._agent.profile)
        try:
            return await asyncio.to_thread(fit_image, data, info)
        except ValueError as error:
            raise ToolError(f"cannot read the image: {error}") from None

    async def search_web(self, query: str, instructions: str) -> SearchResult:
        """Have this agent's model search the web in a side request, as `instructions` tell it.

        The `fetch` rules and the money cap apply. A tool that calls this `needs` `search`.
        """
        await self.permit("fetch", WEB_SEARCH, query)
        return await self._search.search(self._agent, query, instructions)

    @property
    def effort(self) -> str | None:
        """The effort that is chosen for this agent, if any is."""
        return self._models.effort_for(self._agent.profile)

    @property
    def loadable_tools(self) -> dict[str, str]:
        """The description of each tool that this agent may have on demand, by its name."""
        return dict(self._agent.memory.loadable_tools)

    def load_tools(self, names: Iterable[str]) -> None:
        """From this agent's next step on, send it these tools, which are `on_demand`."""
        self._session.load_tools(self._agent.id, map(portable_name, names))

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
        vet = self._use.vet if process else None
        request = JobRequest(self._agent.id, kind, title, work, lifetime, process, vet=vet)
        return self._jobs.start(request)

    @property
    def jobs(self) -> list[Job]:
        """This agent's jobs, live and recently ended. The lead sees everyone's."""
        return self._jobs.visible_to(self._agent.id)

    # The user, the plan and the past

    async def ask(self, question: str, options: Sequence[str] = ()) -> str | None:
        """Return the user's answer, or None if no user is there. If they cancel, the turn ends.

        If they take long, the card is parked, which raises `ToolError`.
        """
        if not self._cards.interactive:
            return None
        with self._cards.holding_up(self._agent, call := self._use.call):
            answer = await self._cards.ask(
                "question",
                self._agent,
                question,
                [{"label": option} for option in options],
                identity=question,
                call=call,
                parks=bool(call),
                free_text=True,
            )
        if answer["choice"] is None and not answer["text"]:
            raise Stop("interrupted", "the user cancelled a question")
        chosen = "" if answer["choice"] is None else options[answer["choice"]]
        return "\n".join(filter(None, [chosen, answer["text"]]))

    def update_plan(self, rows: Sequence[Json]) -> str:
        """Merge `{id, text?, status?}` rows into the plan, and say where the plan stands."""
        agent = self._agent
        return plan.update(
            self._session, agent.id if "todo" in agent.profile.abilities else LEAD, rows
        )

    def propose_plan(self, topic: str, markdown: str) -> Path:
        """Save a plan file and put it before the user."""
        from oceancode.engine.services import plan_file

        self._stand_ins.refuse_any()
        return plan_file.propose(
            self._session, self.project.root, self.clock.now(), topic, markdown
        )

    async def recall(self, query: str) -> str:
        """Search this agent's whole past, below the tideline too."""
        from oceancode.session.recall import recall

        log, tool = self._session.log, self._use.tool
        return await asyncio.to_thread(recall, log, self._agent.id, query, by_tool=tool)

    async def has_seen(self, text: str) -> bool:
        """Whether this agent has been shown all of a text, or wrote it, at any time in its past."""
        from oceancode.session.seen import has_seen

        shown = self._session.secrets.redact(text)
        return await asyncio.to_thread(has_seen, self._session.log, self._agent.id, shown)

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
        """Give a sub-agent a task. Return its report or, in the background, its id."""
        wanted = Delegation(task, type, background, resume, self._use.call)
        return await self._delegated(self._agent.spawner.delegate(self._agent, wanted))

    async def run_workflow(self, task: str, agents: Json, steps: list[Json]) -> str:
        """Check and run a diagram, and return its result."""
        agent = self._agent
        return await self._delegated(agent.spawner.run_workflow(agent, task, agents, steps))

    async def _delegated(self, work: Awaitable[str]) -> str:
        self._delegations += 1
        try:
            return await work
        finally:
            self._delegations -= 1

    def _sign_of_life(self) -> object:
        """Return what changes as the call gets on, or None while something else bounds its wait."""
        state = self._session.state
        has_timeout = self._use.tool.startswith("mcp__") or self.workspace._timed_waits
        asks = state.cards.keys() - state.parked  # It may be waiting for its turn at the cards.
        if self._delegations or has_timeout or asks or state.pause:
            return None
        return self._output.so_far(), [each.output() for each in self._access.processes]
