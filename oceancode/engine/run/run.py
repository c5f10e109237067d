"""One run, from its prompt to its result. All that lasts for a run, and no longer, lives here."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from oceancode.clock import Clock
from oceancode.engine.agent.agent import Agent
from oceancode.engine.agent.run_hooks import RunHooks
from oceancode.engine.run.lead_loop import LeadLoop
from oceancode.engine.run.policy import Policy, Router, RunRequest, SideWork
from oceancode.engine.run.results import result
from oceancode.engine.run.tree import AgentTree, Lineup
from oceancode.engine.services.cards import Cards
from oceancode.engine.services.control import RunControl
from oceancode.engine.services.dock import Dock
from oceancode.engine.services.jobs import Jobs
from oceancode.engine.services.profiles import main_agent
from oceancode.engine.services.surveyor import Surveyor
from oceancode.engine.services.undo import RunUndo
from oceancode.engine.services.witness import Witness
from oceancode.engine.services.writers import Writers
from oceancode.engine.tasks import cancel
from oceancode.errors import CannotRun, Stop, describe_fault
from oceancode.protocol.events import Card, Proof, Result
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.text import format_duration, headline
from oceancode.workspace.local.processes import Processes


class Run:
    """Gets a policy from the router, has the lead loop follow it, and keeps the time bound."""

    def __init__(
        self,
        session: Session,
        project: Project,
        clock: Clock,
        dock: Dock,
        cards: Cards,
        jobs: Jobs,
        processes: Processes,
        surveyor: Surveyor,
        hooks: RunHooks,
        router: Router,
        make_tree: Callable[[RunControl, Lineup], AgentTree],
        make_lead_loop: Callable[[AgentTree], LeadLoop],
        second_look: Callable[[Agent], Awaitable[None]],
        interactive: bool,
        request: RunRequest,
        mode: str,
        agent: str,
        carries_on: Run | None,
    ) -> None:
        """`carries_on` is the run whose policy and consents this one carries on, if any."""
        self._session, self._project, self._clock = session, project, clock
        self._jobs, self._processes, self._router = jobs, processes, router
        self._cards, self._surveyor, self._second_look = cards, surveyor, second_look
        self._hooks, self._make_tree, self._make_lead_loop = hooks, make_tree, make_lead_loop
        self._interactive, self._request, self._mode = interactive, request, mode
        self.main = main_agent(agent, interactive=interactive)
        self.control: RunControl = RunControl(
            session.log,
            RunUndo(session, project.root, processes, headline(request.text, 200)),
            Witness(session, project.settings.test_command),
            Writers(dock),
            self._cancel_work,
            self.main.write,
            carries_on.control.allowed_commands if carries_on else set(),
        )
        self.policy: Policy | None = carries_on.policy if carries_on else None
        """The run's policy, once it has been routed."""
        self.tree: AgentTree | None = None
        """The run's agents, once it has a policy."""
        self._has_tree = asyncio.Event()
        self._work: asyncio.Task[None] | None = None
        self._timer: asyncio.Task[None] | None = None
        self._side_work: set[asyncio.Task[None]] = set()
        self._files: list[str] = []
        self._proof: Proof | None = None
        self._output: object = None
        self._is_done = False

    async def perform(self) -> None:
        """Do the work until it ends or is stopped, and then end all that it left running."""
        control = self.control
        self.follow_the_bounds()
        self._work = asyncio.create_task(self._do_work())
        if control.stopped:  # The work still takes its first step, which stores the prompt.
            asyncio.get_running_loop().call_soon(self._work.cancel)
        await asyncio.wait([self._work])
        # A stop during the second look ends only that, since the work itself was done.
        done = self._is_done and not self._session.log.error
        stop = control.stopped = Stop("done") if done else control.stopped or _outcome(self._work)
        await cancel([self._timer, *self._side_work])
        with self._warning_of_faults("stopping what was left running"):
            await self._end_what_is_left(stop)
        control.ended = True
        with self._warning_of_faults("gathering the proof"):
            await control.witness.close()
            if self.tree:
                self._proof = await control.witness.proof(self.tree.lead.backend)
        with self._warning_of_faults("closing the record for undo"):
            self._files = await control.undo.finish()
        if self._proof and self._proof["commands"] and control.undo.was_off:
            self._proof["unrecorded"] = True
        self._warn_of_the_log(stop)

    def follow_the_bounds(self) -> None:
        """Keep to the time bound as it now is."""
        if self._timer:
            self._timer.cancel()
        if not self.control.stopped:
            self._timer = asyncio.create_task(self._keep_time())

    def result(self) -> Result:
        """Sum up the run, once `perform` has returned."""
        assert self.control.stopped
        answer = self.tree.lead.answer if self.tree else ""
        stop, now = self.control.stopped, self._clock.now()
        return result(self._session, stop, answer, self._files, now, self._proof, self._output)

    def add(self, work: SideWork) -> None:
        """Do something beside the lead, as a part of this run."""

        async def when_routed() -> None:
            await self._has_tree.wait()
            assert self.tree
            await work(self.tree)

        if self.control.stopped:
            raise CannotRun("the run is just ending; send that again when it has ended")
        task = asyncio.create_task(when_routed())
        self._side_work.add(task)
        task.add_done_callback(self._side_work.discard)

    async def _do_work(self) -> None:
        request = self._request
        self._surveyor.begin_run()
        try:
            await self._hooks.begin_run(request.text)
            self.policy = self.policy or await self._router.policy_for(
                request, self._mode, self.main
            )
        except Exception:
            if request.mail_id:  # The prompt would otherwise fail again after every run.
                self._session.record({"type": "unqueued", "id": request.mail_id})
            raise
        self._hooks.add_to_the_prompt()
        self.tree = self._make_tree(self.control, self.policy.lineup)
        self._has_tree.set()
        self._output = await self._make_lead_loop(self.tree).run(request, self.policy.script)
        self._is_done = not self.control.stopped
        if self._is_done and not self.policy.script:
            await self.control.witness.catch_up()
            if self._session.state.run.tested:
                await self._second_look(self.tree.lead)

    def _cancel_work(self) -> None:
        if self._work:
            self._work.cancel()

    async def _keep_time(self) -> None:
        if (seconds := self._project.settings.bounds.max_seconds) is not None:
            await self._clock.sleep_until(self._session.state.run.started + seconds, nap=60)
            reached = f"the time bound of {format_duration(seconds)} was reached"
            for card in list(self._session.state.cards.values())[:1]:
                reached += f" while a card waited for your answer: {_about(card)}"
            self.control.stop(Stop("time-exceeded", reached))

    async def _end_what_is_left(self, stop: Stop) -> None:
        if self.tree:
            await self.tree.stop_below(self.tree.lead)
        abandoned, quitting = not self._interactive and stop.reason != "done", self.control.quitting
        for job in self._jobs.live():
            if job.is_given_up:
                self._session.warn(f'the run did not wait for {job.kind} "{job.title}" to end')
            left_behind = not self._interactive and job.is_given_up
            if job.ends_with_run or left_behind or (abandoned and not quitting):
                job.kill()
        if quitting:
            await self._jobs.close()
        else:
            self._cards.end_run()
            if stop.reason not in ("failed", "cannot-run"):  # After a fault, the work is resumed.
                self._cards.withdraw_unattended()
        if quitting or abandoned:  # The processes end now, so that undo sees all that they did.
            await self._processes.end_all()

    @contextmanager
    def _warning_of_faults(self, doing: str) -> Iterator[None]:
        """Nothing may keep a run from its result, for which a front end would wait for ever."""
        try:
            yield
        except Exception as error:
            self._session.warn(f"internal error while {doing}: {describe_fault(error)}")

    def _warn_of_the_log(self, stop: Stop) -> None:
        session = self._session
        if session.log.damaged:
            session.warn(f"damaged records in {session.folder} were passed over")
        if (error := session.log.error) and stop.reason != "failed":
            session.warn(f"the end of this run cannot be stored ({error.strerror}); make room")


def _about(card: Card) -> str:
    command = f" `{headline(card['body'])}`" if card["format"] == "command" else ""
    return headline(card["title"], 200) + command


def _outcome(work: asyncio.Task[None]) -> Stop:
    if work.cancelled():
        return Stop("interrupted")
    error = work.exception()
    if error is None:
        return Stop("done")
    if isinstance(error, Stop):
        return error
    return Stop("failed", f"internal error: {describe_fault(error)}")
