"""Runs, one at a time: how each begins, what bounds it, and the result that it ends with."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from oceancode.engine.run import bounds
from oceancode.engine.run.results import result
from oceancode.engine.run.work_off import WorkOff
from oceancode.engine.services import plan
from oceancode.engine.services.policy import Policy, is_go_on, main_agent
from oceancode.engine.tasks import cancel
from oceancode.errors import Stop, describe
from oceancode.protocol.events import LEAD, ImageData, Recording, RunStarted
from oceancode.protocol.live import RUN_STOPPED
from oceancode.records import record
from oceancode.session.session import log_failure
from oceancode.text import format_duration, headline

if TYPE_CHECKING:
    from oceancode.engine.engine import Engine
    from oceancode.workspace.local.undo.recorder import Recorder

_REQUEST_HEAD_START = 0.25
_GO_ON = "The run was stopped, and is now resumed. Go on from where you were."


@record
class Start:
    text: str = ""
    """With none, the last run is resumed."""
    images: Sequence[ImageData] = ()
    mode: str | None = None
    badge: str | None = None
    """The resumed run's badge, which may say how its mode was picked."""
    queued: str | None = None
    """The id under which the prompt waited in the queue."""
    woken: bool = False
    """A job reported after the last run ended. That run's policy, totals and bounds carry on."""
    resumes: bool = False
    """The user asked to go on, even if `text` has the stopped run's prompt once more."""
    background: Callable[[], Awaitable[object]] | None = None
    """Starts background work, which the run waits for before the lead's first turn."""


class Runs:
    def __init__(self, engine: Engine) -> None:
        self.policy: Policy | None = None
        self.agent = ""
        """The main agent of this run, or of the last."""
        self.may_write = False
        """The main agent's ceiling."""
        self._engine = engine
        self._inventory_timer: asyncio.TimerHandle | None = None
        self._task: asyncio.Task[None] | None = None
        self._work: asyncio.Task[None] | None = None
        self._stop: Stop | None = None
        self._recorder: Recorder | None = None
        self._prompt = ""
        self._added: set[asyncio.Future[object]] = set()

    @property
    def running(self) -> bool:
        return self._task is not None

    @property
    def stopped(self) -> Stop | None:
        """Why the run is ending, or has ended."""
        return self._stop

    @property
    def one_writer(self) -> bool:
        return bool(self.policy and self.policy.one_writer)

    @property
    def changes(self) -> Recorder:
        # Slow to import, and the first request does not need it.
        from oceancode.workspace.local.undo.recorder import Owner, Recorder

        if not self._recorder:
            engine, session = self._engine, self._engine.session
            owner = Owner(session.id, engine.processes.lifeline, self._log_recording, session.warn)
            continues = engine.state.run.recording
            self._recorder = Recorder(engine.project.root, owner, self._prompt, continues)
        return self._recorder

    async def settle(self) -> None:
        """Have the edits and commands that are over recorded, before anyone hears of them."""
        if self._recorder:
            await self._recorder.settle()

    async def before_request(self) -> None:
        if self._recorder:
            await self._recorder.before_request()

    async def catch_up(self) -> None:
        if self._recorder:
            await self._recorder.catch_up()

    def _log_recording(self, run_id: str, failure: str) -> None:
        event: Recording = {"type": "recording", "id": run_id}
        self._engine.session.record(event | {"failure": failure} if failure else event)

    def start(self, start: Start) -> None:
        assert not self.running
        engine, self._stop = self._engine, None
        mode = start.mode or engine.choices.mode
        # A job's news goes to the lead as it was, unless the user has since changed the ceiling.
        if self.agent != engine.choices.agent or not start.woken:
            self.policy = None
        self.agent = engine.choices.agent
        self._task = asyncio.create_task(self._run(start, mode))
        self._prompt = engine.session.secrets.redact(headline(start.text, 200))
        event: RunStarted = {
            "type": "run_started",
            "prompt": headline(start.text, 200),
            "mode": mode,
            "agent": self.agent,
            "continues": start.woken,
            "bounds": bounds.in_force(engine.settings),
        }
        last = engine.state.run
        if last.cut_short and not start.woken:
            if start.resumes or is_go_on(start.text):
                event["continues"] = event["resumed"] = True
            elif "max_cost" in last.bounds:  # Whatever the words, a stop must not renew the cap.
                event["carried"] = last.against_the_cap
        engine.session.record(event)

    def start_next(self) -> None:
        """Take up whatever waits, unless the last run was stopped: then only the user may."""
        engine = self._engine
        if self.running or engine.closing or engine.state.run.reason != "done":
            return
        mail = [each for each in engine.state.queued.values() if each["agent"] == LEAD]
        if own := next((each for each in mail if each["sender"] == "user"), None):
            self.start(Start(own["text"], own.get("images", ()), own.get("mode"), queued=own["id"]))
        elif engine.interactive and engine.lead.has_mail:
            self.start(Start(woken=True))

    def add(self, work: Callable[[], Awaitable[object]]) -> None:
        """Do something beside the lead, as a part of the run under way."""
        task = asyncio.ensure_future(work())
        self._added.add(task)
        task.add_done_callback(self._added.discard)

    def stop(self, stop: Stop) -> None:
        """The first reason is the one that stays."""
        if self.running and self._stop is None:
            self._stop = stop
            if self._work:
                self._work.cancel()

    def check(self) -> None:
        """Before a request or a call. None starts once the run is stopped or the log has failed."""
        if error := self._engine.session.log.error:
            self.stop(log_failure(error))
        if self._stop:
            raise asyncio.CancelledError

    def request_sent(self) -> None:
        """The inventory for undo is taken while the model thinks, once it takes its time."""
        if self.may_write:
            if self._inventory_timer:
                self._inventory_timer.cancel()
            later = asyncio.get_running_loop().call_later
            self._inventory_timer = later(_REQUEST_HEAD_START, lambda: self.changes.begin())

    async def ended(self) -> None:
        if self._task:
            await asyncio.wait([self._task])

    async def _run(self, start: Start, mode: str) -> None:
        engine = self._engine
        engine.lead.answer = ""
        if not start.woken:
            engine.gate.for_this_run.clear()
        timer = asyncio.create_task(self._keep_time())
        self._work = asyncio.create_task(self._do(start, mode))
        if self._stop:  # let the work take its first step, which stores the prompt
            asyncio.get_running_loop().call_soon(self._work.cancel)
        await asyncio.wait([self._work])
        stop = self._stop = self._stop or _outcome(self._work)
        await cancel([timer, *self._added])
        await self._end_what_is_left(stop)
        files = await self._recorder.finish() if self._recorder else []
        self._recorder = None
        if engine.toolbox.outdated:
            await engine.toolbox.close()
        self._warn_of_the_log(stop)
        self._task = self._work = self._inventory_timer = None
        engine.session.record(
            result(engine.session, stop, engine.lead.answer, files, engine.clock.now())
        )
        if stop.reason not in ("done", "interrupted", "cannot-run"):
            engine.session.notify(RUN_STOPPED)
        self.start_next()

    async def _end_what_is_left(self, stop: Stop) -> None:
        engine = self._engine
        await engine.tree.stop_below(engine.lead)
        abandoned = not engine.interactive and stop.reason != "done"
        for job in engine.jobs.live():
            if job.ends_with_run or (abandoned and not engine.closing):
                job.kill()
        if engine.closing:
            await engine.jobs.close()
        if engine.closing or abandoned:  # They end now, so that undo sees all that they did.
            await engine.processes.end_all()
        if self._inventory_timer:
            self._inventory_timer.cancel()

    def _warn_of_the_log(self, stop: Stop) -> None:
        session = self._engine.session
        if session.log.damaged:
            session.warn(f"damaged records in {session.folder} were passed over")
        if (error := session.log.error) and stop.reason != "failed":
            session.warn(f"the end of this run cannot be stored ({error.strerror}); make room")

    async def _do(self, start: Start, mode: str) -> None:
        engine, lead = self._engine, self._engine.lead
        resumed = not (start.text or start.images or start.woken or start.background)
        try:
            policy = self.policy or await self._route(start, mode)
        except Exception:
            if start.queued:  # or it would fail again after every run
                engine.session.record({"type": "unqueued", "id": start.queued})
            raise
        script = None if start.woken or start.background else policy.script
        if start.text or start.images:
            lead.read_mail(but=start.queued)
            lead.tell("user", start.text, start.images, queued=start.queued)
        if script:
            await WorkOff(engine).beside(script())
            if not (lead.has_mail or engine.tree.awaited(lead, watches=False)):
                return
        elif resumed:
            lead.tell("engine", _GO_ON)
            engine.session.record({"type": "plan", "rows": []})
        elif start.background:
            await start.background()
        elif start.text and engine.state.open_rows and not engine.state.plan_touched:
            lead.tell("engine", plan.left_over_prompt(engine.state))
        await WorkOff(engine).run(wait_first=bool(start.background or script))

    async def _route(self, start: Start, mode: str) -> Policy:
        engine = self._engine
        main = main_agent(self.agent, interactive=engine.interactive)
        self.may_write = main.write
        model = engine.choices.announce_model()
        await engine.learn_prices()
        own_task = start.woken or start.background or start.images or (start.text and start.mode)
        policy = None if own_task else engine.director.resume(start.text, main)
        if policy is None:
            with engine.choices.naming_the_setting(mode):
                engine.director.is_script(mode)
            policy = await engine.director.route(start.text, mode, main)
        for profile in (policy.lead, *policy.team.values()):
            engine.require_model(engine.choices.model_for(profile))
        if start.badge and policy.mode == start.mode:
            policy.badge = start.badge
        self.policy = policy
        engine.lead.profile, engine.lead.team = policy.lead, policy.team
        engine.tree.limits.set(policy.limits)
        engine.session.record(
            {"type": "routed", "mode": policy.mode, "badge": policy.badge, "model": model}
        )
        return policy

    async def _keep_time(self) -> None:
        engine = self._engine
        if (seconds := engine.settings.bounds.max_seconds) is not None:
            # In short naps, because a sleeping laptop stops the timer but not the clock.
            while (left := engine.state.run.started + seconds - engine.clock.now()) > 0:
                await engine.clock.sleep(min(left, 60))
            self.stop(
                Stop("time-exceeded", f"the time bound of {format_duration(seconds)} was reached")
            )


def _outcome(work: asyncio.Task[None]) -> Stop:
    if work.cancelled():
        return Stop("interrupted")
    error = work.exception()
    if error is None:
        return Stop("done")
    if isinstance(error, Stop):
        return error
    return Stop("failed", f"internal error: {describe(error)}")
