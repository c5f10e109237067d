"""The `job` tool, and the message with which other tools announce a new job."""

import oceancode
from oceancode import Json, Tool, ToolContext, ToolError


class Job(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> str:
        listing = "\n".join(map(_line, ctx.jobs)) or "There are no jobs."
        if arguments["action"] == "list":
            return listing
        wanted = arguments.get("id", "").strip()
        job = next((each for each in ctx.jobs if each.id == wanted), None)
        if job is None:
            fault = f"there is no job {wanted[:40]!r}" if wanted else "`id` is required"
            raise ToolError(f"{fault}.\n{listing}")
        if arguments["action"] == "output":
            return f"{_line(job)}\n{await job.shown_output() or '[No output]'}"
        if job.state != "running":
            return f"Job {job.id} had ended already ({job.state})."
        if arguments["action"] == "wait":
            job.keep_waiting()
            return f"Job {job.id} will report when it ends. End your turn to wait for it."
        job.kill()
        return f"Killed job {job.id}."


def started(job: oceancode.Job) -> str:
    """Announce a new job to the model. After `/loop`, the user reads this message too."""
    if job.ends_with_run:
        return (
            f"Started {job.kind} {job.id}, but it ends with this run, which will not wait for it."
        )
    return f"Started {job.kind} {job.id}. It reports by itself, with no need to wait or poll."


def _line(job: oceancode.Job) -> str:
    return f"{job.id} {job.kind}, {job.state}: {job.title}"
