"""Work that goes on between steps: background commands, monitors, loops and schedules."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Literal

from oceancode.engine.tasks import cancel
from oceancode.errors import ToolError, describe
from oceancode.protocol.events import LEAD, WorkState
from oceancode.text import clip, headline

if TYPE_CHECKING:
    from oceancode.engine.agent.agent import Agent
    from oceancode.engine.engine import Engine
    from oceancode.workspace.local.processes import Process

Lifetime = Literal["task", "service", "watch"]

MAX_LIVE = 64
REPORT_GAP_SECONDS = 5
_KEPT_ENDED = 32
_NEWS_LINES = 40
_NEWS_LINE_LENGTH = 4000


class Job:
    """`id`, `kind`, `title` and `state` describe it."""

    def __init__(
        self,
        owner: Agent,
        kind: str,
        title: str,
        lifetime: Lifetime,
        process: Process | None,
        quiet: bool,
    ) -> None:
        self._owner, self._engine = owner, owner.engine
        self._lifetime, self._process, self._quiet = lifetime, process, quiet
        self.id = self._engine.session.next_id("j", "job_started")
        self.kind, self.title = kind, headline(title)
        self.state: WorkState = "running"
        self._started = self._engine.clock.now()
        self._news: deque[str] = deque(maxlen=_NEWS_LINES)
        self._reported: deque[str] = deque(maxlen=_NEWS_LINES)
        self._skipped = 0
        self._reporter: asyncio.Task[None] | None = None
        self._task: asyncio.Task[str] | None = None

    @property
    def ends_with_run(self) -> bool:
        """Nothing will wait for it, and nobody is there to keep the session open."""
        if self._lifetime == "task":
            return False
        if self._owner.id != LEAD:
            return True
        timed = self._lifetime == "watch" and self._engine.settings.bounds.max_time
        return not (self._engine.interactive or timed)

    def report(self, text: str) -> None:
        """Tell the agent, starting a turn if need be. Reports that come quickly are merged."""
        if self._news and self._news[-1] == text:  # a loop's prompt need not pile up
            return
        self._skipped += len(self._news) == _NEWS_LINES
        self._news.append(clip(text, _NEWS_LINE_LENGTH))
        if self._reporter is None or self._reporter.done():
            self._reporter = asyncio.create_task(self._keep_reporting())

    def output(self) -> str:
        """The command's output so far, or else its latest reports."""
        return self._process.output() if self._process else "\n".join(self._reported)

    def kill(self) -> None:
        if self.state == "running":
            self._end("stopped")

    def _begin(self, work: Awaitable[str]) -> None:
        self._engine.session.record(
            {
                "type": "job_started",
                "agent": self._owner.id,
                "id": self.id,
                "kind": self.kind,
                "title": self.title,
            }
        )
        self._task = asyncio.ensure_future(work)
        self._task.add_done_callback(self._on_done)
        self._show()

    def _on_done(self, task: asyncio.Future[str]) -> None:
        error = None if task.cancelled() else task.exception()
        if self.state != "running" or task.cancelled():
            return
        ending = f"It failed: {describe(error)}" if error else task.result()
        self._post("\n".join(filter(None, [self._take_news(), ending])), "ended")
        exited = self._process.exited if self._process else None
        self._end(
            "failed" if error or (exited and exited.done() and exited.result()) else "completed"
        )

    def _end(self, state: WorkState) -> None:
        self.state = state
        for task in filter(None, (self._task, self._reporter)):
            task.cancel()
        if self._process and state == "stopped":
            self._process.kill()
        self._engine.session.record({"type": "job_ended", "id": self.id, "state": state})
        self._show()
        self._owner.wake()

    async def _keep_reporting(self) -> None:
        """One report waits at a time, so that a busy or stopped agent finds no flood."""
        waiting = ""
        while self._news or waiting in self._engine.state.queued:
            if waiting not in self._engine.state.queued:
                waiting = self._post(self._take_news(), "reports")
                self._show()
            await self._engine.clock.sleep(REPORT_GAP_SECONDS)

    def _take_news(self) -> str:
        skipped = [f"[{self._skipped:,} earlier lines left out]"] if self._skipped else []
        news = "\n".join([*skipped, *self._news])
        self._reported.extend(self._news)
        self._news.clear()
        self._skipped = 0
        return clip(news, 8000)

    def _post(self, text: str, verb: str) -> str:
        head = f'{self.kind} {self.id} "{self.title}" {verb}'
        return self._owner.post("report", f"{head}:\n{text}", quiet=self._quiet)

    def _show(self) -> None:
        activity = headline(self._reported[-1]) if self._reported else ""
        self._engine.dock.show(
            self.id, self.kind, self.title, self.state, self._started, activity, self._owner.id
        )


class Jobs:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._jobs: dict[str, Job] = {}

    def start(
        self,
        owner: Agent,
        kind: str,
        title: str,
        work: Callable[[Job], Awaitable[str]],
        lifetime: Lifetime,
        process: Process | None,
        *,
        quiet: bool = False,
    ) -> Job:
        """The reports of a `quiet` job start no turn."""
        if len(self._engine.state.jobs) >= MAX_LIVE:
            if process:
                process.kill()
            raise ToolError(f"{MAX_LIVE} jobs are running, which is the limit; kill one first")
        ended = [job.id for job in self._jobs.values() if job.state != "running"]
        for old in ended[:-_KEPT_ENDED]:
            del self._jobs[old]
        job = Job(owner, kind, title, lifetime, process, quiet)
        self._jobs[job.id] = job
        job._begin(work(job))
        return job

    def visible_to(self, agent: Agent) -> list[Job]:
        return [job for job in self._jobs.values() if agent.id in (LEAD, job._owner.id)]

    def live(self, owner: Agent | None = None) -> list[Job]:
        jobs = (job for job in self._jobs.values() if job.state == "running")
        return [job for job in jobs if owner in (None, job._owner)]

    def awaited(self, owner: Agent, *, watches: bool) -> list[Job]:
        """The jobs for which the owner's turn waits."""
        lifetimes = ("task", "watch") if watches else ("task",)
        return [j for j in self.live(owner) if j._lifetime in lifetimes and not j.ends_with_run]

    def stop_for_user(self, job_id: str) -> bool:
        job = self._jobs.get(job_id)
        if job and job.state == "running":
            job._owner.post("report", f"The user stopped {job.kind} {job.id}.", quiet=True)
            job.kill()
        return job is not None

    async def close(self) -> None:
        await cancel(task for job in self.live() for task in (job._task, job._reporter))
