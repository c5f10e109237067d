"""Work that goes on between steps: background commands, monitors, loops and schedules."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Literal

from oceancode.clock import Clock
from oceancode.engine.services.dock import Dock
from oceancode.engine.services.mail import Mail
from oceancode.engine.tasks import cancel, plugin_code
from oceancode.errors import ToolError, describe_fault
from oceancode.excerpts import excerpt
from oceancode.failure_lines import is_failure
from oceancode.protocol.events import LEAD, WorkState
from oceancode.records import record
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.text import headline
from oceancode.workspace.backend import Process

Lifetime = Literal["task", "service", "watch"]

MAX_LIVE = 64
REPORT_GAP_SECONDS = 5
_KEPT_ENDED = 32
_NEWS_LINES = 40
_NEWS_LINE_LENGTH = 4000
_DOUBT = (
    "If it will end and you need its result, call `job` with `wait`. If it is stuck, kill it. "
    "Otherwise nothing waits for it any more, so end with your whole answer."
)


@record
class JobRequest:
    owner: str
    """The id of the agent that gets the job's reports."""
    kind: str
    title: str
    work: Callable[[Job], Awaitable[str]]
    lifetime: Lifetime
    process: Process | None = None
    quiet: bool = False
    """The job's reports start no turn."""
    vet: Callable[[str, bool], Awaitable[str]] | None = None
    """This puts the job's output to the hooks, and is told whether the job has failed."""


class Job:
    """A piece of background work, which its `id`, `kind`, `title` and `state` describe.

    Once its run has ended, a job is read-only and can start no agent.
    """

    def __init__(
        self,
        request: JobRequest,
        session: Session,
        clock: Clock,
        mail: Mail,
        dock: Dock,
        *,
        ends_with_run: bool,
    ) -> None:
        self.id = session.next_id("j", "job_started")
        self.kind, self.title = request.kind, headline(request.title)
        self.state: WorkState = "running"
        self.ends_with_run = ends_with_run
        """Nothing will wait for this job, and nobody is there to keep the session open."""
        self.times_doubted = 0
        self._doubt: str | None = None
        """The id of the mail that asks the agent whether the job is worth waiting for."""
        self._owner, self._lifetime = request.owner, request.lifetime
        self._process, self._quiet, self._vet = request.process, request.quiet, request.vet
        self._session, self._clock, self._mail, self._dock = session, clock, mail, dock
        self._started = clock.now()
        self._news: list[str] = []
        self._reported: deque[str] = deque(maxlen=_NEWS_LINES)
        self._skipped = 0
        self._one_report = asyncio.Lock()
        self._reporter: asyncio.Task[None] | None = None
        session.record(
            {
                "type": "job_started",
                "agent": self._owner,
                "id": self.id,
                "kind": self.kind,
                "title": self.title,
                "lifetime": self._lifetime,
            }
        )
        self._task = asyncio.create_task(self._do(request.work))
        self._task.add_done_callback(self._on_done)
        self._show()

    def report(self, text: str) -> None:
        """Tell the agent, starting a turn if need be. Reports that come quickly are merged."""
        if self._news and self._news[-1] == text:  # A loop's prompt need not pile up.
            return
        if len(self._news) == _NEWS_LINES:
            # The oldest line makes room, but failures stay while they fill under half the news.
            older = enumerate(self._news[: _NEWS_LINES // 2 + 1])
            del self._news[next((at for at, old in older if not is_failure(old)), _NEWS_LINES // 2)]
            self._skipped += 1
        self._news.append(excerpt(text, _NEWS_LINE_LENGTH))
        if self._reporter is None or self._reporter.done():
            self._reporter = asyncio.create_task(self._keep_reporting())

    def output(self) -> str:
        """Return the command's output so far, or else the job's latest reports."""
        return self._process.output() if self._process else "\n".join(self._reported)

    async def shown_output(self) -> str:
        """Return `output()` as a model may see it, which is after the hooks of the job's call."""
        return await self._vetted(self.output())

    def kill(self) -> None:
        if self.state == "running":
            self._end("stopped")

    async def _vetted(self, text: str) -> str:
        return await self._vet(text, self._has_failed) if self._vet and text else text

    @property
    def _has_failed(self) -> bool:
        exited = self._process.exited if self._process else None
        return bool(exited and exited.done() and exited.result())

    def keep_waiting(self) -> None:
        """The agent was asked whether this job will ever end, and says that it will."""
        self._doubt = None

    def doubt(self, finding: str) -> None:
        """Ask the agent about this job. Unless it chooses to wait, the job is no longer awaited."""
        if self._doubt is None:
            self.times_doubted += 1
            self._doubt = self._send(_DOUBT, finding)

    @property
    def is_given_up(self) -> bool:
        return self._doubt is not None and self._doubt not in self._session.state.mail

    async def ports(self) -> list[int]:
        return await self._process.ports() if self._process else []

    async def _do(self, work: Callable[[Job], Awaitable[str]]) -> str:
        with plugin_code():
            ending = await work(self)
        async with self._one_report:
            return await self._vetted("\n".join(filter(None, [self._take_news(), ending])))

    def _on_done(self, task: asyncio.Future[str]) -> None:
        error = None if task.cancelled() else task.exception()
        if self.state != "running" or task.cancelled():
            return
        news = "" if self._vet else self._take_news()
        ending = f"{news}\nIt failed: {describe_fault(error)}".lstrip() if error else task.result()
        self._send(ending, "ended")
        self._end("failed" if error or self._has_failed else "completed")

    def _end(self, state: WorkState) -> None:
        self.state = state
        for task in filter(None, (self._task, self._reporter)):
            task.cancel()
        if self._process and state == "stopped":
            self._process.kill()
        self._session.record({"type": "job_ended", "id": self.id, "state": state})
        self._show()
        self._mail.wake(self._owner)

    async def _keep_reporting(self) -> None:
        """One report waits at a time, so that a busy or stopped agent finds no flood."""
        waiting = ""
        while self._news or waiting in self._session.state.mail:
            if self._news and waiting not in self._session.state.mail:
                async with self._one_report:
                    waiting = self._send(await self._vetted(self._take_news()), "reports")
                self._show()
            await self._clock.sleep(REPORT_GAP_SECONDS)

    def _take_news(self) -> str:
        skipped = [f"[{self._skipped:,} earlier lines left out]"] if self._skipped else []
        news = "\n".join([*skipped, *self._news])
        self._reported.extend(self._news)
        self._news.clear()
        self._skipped = 0
        return excerpt(news, 8000)

    def _send(self, text: str, verb: str) -> str:
        head = f'{self.kind} {self.id} "{self.title}" {verb}'
        return self._mail.send(self._owner, "report", f"{head}:\n{text}", quiet=self._quiet)

    def _show(self) -> None:
        activity = headline(self._reported[-1]) if self._reported else ""
        self._dock.show(
            self.id, self.kind, self.title, self.state, self._started, activity, self._owner
        )


class Jobs:
    def __init__(
        self,
        session: Session,
        project: Project,
        clock: Clock,
        mail: Mail,
        dock: Dock,
        *,
        interactive: bool,
    ) -> None:
        self._session, self._project, self._clock = session, project, clock
        self._mail, self._dock, self._interactive = mail, dock, interactive
        self._jobs: dict[str, Job] = {}

    def start(self, request: JobRequest) -> Job:
        if len(self._session.state.jobs) >= MAX_LIVE:
            if request.process:
                request.process.kill()
            raise ToolError(f"{MAX_LIVE} jobs are running, which is the limit; kill one first")
        ended = [job.id for job in self._jobs.values() if job.state != "running"]
        for old in ended[:-_KEPT_ENDED]:
            del self._jobs[old]
        ends = self._ends_with_run(request)
        job = Job(request, self._session, self._clock, self._mail, self._dock, ends_with_run=ends)
        self._jobs[job.id] = job
        return job

    def visible_to(self, agent: str) -> list[Job]:
        return [job for job in self._jobs.values() if agent in (LEAD, job._owner)]

    def live(self, owner: str | None = None) -> list[Job]:
        jobs = (job for job in self._jobs.values() if job.state == "running")
        return [job for job in jobs if owner in (None, job._owner)]

    def awaited(self, owner: str, *, watches: bool) -> list[Job]:
        """List the jobs for which the owner's turn waits."""
        lifetimes = ("task", "watch") if watches else ("task",)
        jobs = (job for job in self.live(owner) if job._lifetime in lifetimes)
        return [job for job in jobs if not (job.ends_with_run or job.is_given_up)]

    def watches(self) -> list[Job]:
        """List the loops, schedules and monitors, which can start turns for ever."""
        return [job for job in self.live() if job._lifetime == "watch"]

    def stop_watches(self, reason: str, *, monitors_too: bool) -> None:
        for job in self.watches():
            if monitors_too or not job._process:
                news = f'{job.kind} {job.id} "{job.title}" was stopped: {reason}'
                self._session.warn(news)
                self._mail.send(job._owner, "report", news, quiet=True)
                job.kill()

    def stop_for_user(self, job_id: str) -> bool:
        """Stop a job, and return False if no job has this id."""
        job = self._jobs.get(job_id)
        if job and job.state == "running":
            news = f"The user stopped {job.kind} {job.id}."
            self._mail.send(job._owner, "report", news, quiet=True)
            job.kill()
        return job is not None

    async def close(self) -> None:
        await cancel(task for job in self.live() for task in (job._task, job._reporter))

    def _ends_with_run(self, request: JobRequest) -> bool:
        if request.lifetime == "task":
            return False
        if request.owner != LEAD:
            return True
        timed = request.lifetime == "watch" and self._project.settings.bounds.max_time
        return not (self._interactive or timed)
