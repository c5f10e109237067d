"""The commands that act beside the lead: on sub-agents, jobs and tools, and in the user's shell."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from oceancode.engine.agent.agent import Memory, ToolUse
from oceancode.engine.agent.calls import ToolCalls
from oceancode.engine.agent.live_output import LiveOutput
from oceancode.engine.run.policy import RunRequest, SideWork
from oceancode.engine.run.queue import RunQueue
from oceancode.engine.run.tree import AgentTree
from oceancode.engine.services.jobs import Job, JobRequest, Jobs
from oceancode.engine.services.mail import Mail
from oceancode.errors import CannotRun, ToolError
from oceancode.host.vetting import Vetting
from oceancode.model.messages import Json
from oceancode.protocol.events import LEAD
from oceancode.session.session import Session
from oceancode.workspace.backend import Process

if TYPE_CHECKING:
    from oceancode.workflow.workflows import Workflows

_INTERRUPTED = 130
"""A shell gives this exit code after Ctrl+C."""


class SideCommands:
    def __init__(
        self,
        session: Session,
        mail: Mail,
        jobs: Jobs,
        calls: ToolCalls,
        runs: RunQueue,
        workflows: Callable[[], Workflows],
        vetting: Vetting,
        lead_memory: Memory,
        spawn_for_user: Callable[[str], Process],
    ) -> None:
        self._session, self._mail, self._jobs, self._calls = session, mail, jobs, calls
        self._runs, self._workflows, self._vetting = runs, workflows, vetting
        self._lead_memory, self._spawn_for_user = lead_memory, spawn_for_user

    def stop_row(self, row: str) -> None:
        """Stop what a dock row shows: a queued prompt, a sub-agent, a job or a workflow."""
        tree = self._runs.current and self._runs.current.tree
        if row in self._session.state.mail:
            self._session.record({"type": "unqueued", "id": row})
        elif re.fullmatch(r"q\d+", row):  # Whoever takes a prompt back may send it once more.
            raise CannotRun("that prompt no longer waits: it was sent, or taken back")
        elif not ((tree and tree.stop_for_user(row)) or self._jobs.stop_for_user(row)):
            self._workflows().stop_for_user(row)

    def stop_jobs(self) -> None:
        for job in self._jobs.live():
            self._jobs.stop_for_user(job.id)

    def write_to_agent(self, agent_id: str, text: str) -> None:
        async def resume(tree: AgentTree) -> None:
            try:
                await tree.resume_for_user(agent_id, text)
            except ToolError as error:
                self._session.notify(str(error), error=True)

        def send() -> None:
            if known[agent_id].state == "running":
                self._mail.send(agent_id, "user", text)
            else:
                self._in_a_run(resume)

        known = self._session.state.agents
        if not text.strip() or agent_id == LEAD or agent_id not in known:
            raise CannotRun("a message needs some text, and a sub-agent to go to")
        if self._vetting:
            self._vetting.then(text, send)
        else:
            send()

    def call_tool(self, tool: str, arguments: Json) -> None:
        async def call(tree: AgentTree) -> None:
            output = await self._calls.use_for_the_user(ToolUse(tree.lead, tool, arguments))
            self._session.notify(output.text, error=output.is_error)

        self._in_a_run(call)

    def run_shell(self, line: str) -> None:
        async def work(job: Job) -> str:
            await self._session.secrets.source.prepare(line)
            live = LiveOutput(self._session, LEAD, job.id)
            live.follow(process.output)
            try:
                return ended(await process.wait())
            except asyncio.CancelledError:
                if job.state == "stopped":  # Otherwise the session is closing.
                    job._send(ended(_INTERRUPTED), "ended")
                raise
            finally:
                live.close()

        def ended(code: int) -> str:
            output = process.output().rstrip()
            self._session.record({"type": "shell", "command": line, "output": output, "code": code})
            return f"The user ran this:\n$ {line}\n{output}\n[Exit code {code}]"

        if not line:
            raise CannotRun("the command is empty; say what to run")
        try:
            process = self._spawn_for_user(line)
            self._jobs.start(JobRequest(LEAD, "shell", line, work, "service", process, quiet=True))
        except ToolError as error:
            raise CannotRun(str(error)) from None

    def cut(self) -> None:
        self._lead_memory.cut_wanted = True

    def _in_a_run(self, work: SideWork) -> None:
        """Whatever spends money belongs to a run: the one under way, or else one of its own."""
        if run := self._runs.current:
            run.add(work)
        else:
            self._runs.start(RunRequest(side_work=work))
