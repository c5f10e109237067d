"""`bash`: a command, which goes on as a job if it takes long."""

import re

from oceancode import Job, Json, Process, Tool, ToolContext, ToolError, ToolOutput, excerpt
from oceancode_tools import services
from oceancode_tools.seen import Seen

DEFAULT_TIMEOUT = 120
FLOOD = 100_000_000
"""Once a job has printed this many bytes, its agent is told."""

_SILENT = 1800
"""Whatever its timeout, a command that prints nothing for this many seconds becomes a job."""
_SHOWN_AT_START = 2000
_MAY_HAVE_SHORTCUT = re.compile(r"\s*(cat|head|tail|sed|grep) ")


class Bash(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> str | ToolOutput:
        typed = command = arguments["command"]
        if not typed.strip():
            raise ToolError("`command` is empty")
        service = arguments.get("service", False)
        background = service or arguments.get("background", False)
        outside = arguments.get("outside", "").strip()
        if not (background or outside) and _MAY_HAVE_SHORTCUT.match(typed):
            from oceancode_tools import shortcuts

            if (shown := await shortcuts.answer_by_reading(ctx, typed)) is not None:
                return shown
            command = await shortcuts.as_ripgrep(typed, ctx.workspace) or typed

        seen = Seen(ctx)
        targets = [] if background else await seen.targets(typed)
        process = await ctx.workspace.spawn(command, judged_as=typed, outside=outside)
        if background and not service:
            return f"Started {_carry_on(ctx, typed, process, service=False)}"
        ctx.show_output(process.output)
        try:
            if service:
                return await _start_service(ctx, typed, process)
            result = await _finish(ctx, typed, process, arguments.get("timeout") or DEFAULT_TIMEOUT)
        except BaseException:
            process.kill()
            raise
        await seen.made(targets)
        return result


async def _finish(
    ctx: ToolContext, command: str, process: Process, timeout: float
) -> str | ToolOutput:
    timeout, waited, printed = min(timeout, 10**9), 0.0, ""
    while not await ctx.clock.finishes(process.exited, nap := min(timeout - waited, _SILENT)):
        waited, before, printed = waited + nap, printed, process.output()
        if waited >= timeout or printed == before:
            job = _carry_on(ctx, command, process, service=False)
            return _with_note(process, f"Still running after {waited:g} s; it goes on as {job}")
    if code := process.exited.result():
        return ToolOutput(_with_note(process, f"Exit code {code}"), is_error=True)
    return process.output() or "[No output]"


async def _start_service(ctx: ToolContext, command: str, process: Process) -> str | ToolOutput:
    ports = await services.wait_for_start(ctx, process)
    if process.exited.done():
        code = process.exited.result()
        note = f"Exit code {code}. It ended at once, so there is no job."
        return ToolOutput(_with_note(process, note), is_error=bool(code))
    words = f"Started {_carry_on(ctx, command, process, service=True)}"
    if ports:
        words += f" It listens on port {', '.join(map(str, ports[:10]))}."
    if output := excerpt(process.output().rstrip(), _SHOWN_AT_START):
        words += f" So far it printed:\n{output}"
    return words


def _carry_on(ctx: ToolContext, command: str, process: Process, service: bool) -> str:
    """Make the command a job, and tell the model what to expect of that job."""
    printed = 0

    async def work(_: Job) -> str:
        return _with_note(process, f"Exit code {await process.wait()}")

    def count(chunk: bytes) -> None:
        nonlocal printed
        printed += len(chunk)
        if printed > FLOOD and job.state == "running":
            process.on_output = None
            job.report(f"It has printed over {FLOOD // 10**6} MB. If it will not end, kill it.")

    job = ctx.start_job(
        "command", command, work, lifetime="service" if service else "task", process=process
    )
    process.on_output = count
    if job.ends_with_run:
        return f"job {job.id}. It will be stopped when your work ends."
    if service:
        return f"job {job.id}. It runs until it is killed, and you will be told if it exits."
    return f"job {job.id}. Its result will come as a message; if it never ends, kill it."


def _with_note(process: Process, note: str) -> str:
    output = process.output().removesuffix("\n")
    return f"{output}\n[{note}]" if output else f"[{note}]"
