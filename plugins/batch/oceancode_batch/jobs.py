"""What a worker can be given to do: an attempt, a judgement, `verify`, or a trial of the set-up."""

import re
import shlex
import shutil
from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import partial
from pathlib import Path

from oceancode import (
    CannotRun,
    Json,
    ToolContext,
    ToolError,
    excerpt,
    load_project,
    redactor_for,
    remove_tree,
)
from oceancode_batch import judging
from oceancode_batch.clones import check_out, empty_project
from oceancode_batch.fences import confinement_of, fence, merged
from oceancode_batch.git import git
from oceancode_batch.patches import Before, apply_patch, take_work
from oceancode_batch.scratch import area
from oceancode_batch.sessions import Sessions
from oceancode_batch.step import Step

SCRIPT = ".oceancode-verify"
_FOR_COMMANDS = {"mode": "model", "agent": "build", "access": "sandbox"}
_FOR_A_JUDGE = {"mode": judging.MODE, "agent": "build"}
_MOST_NAMED = 10
_LEAST_ROOM = 100_000_000
_DISK_FULL = "(No space left on device|Disk quota exceeded)"
_BASH_SAYS = rf"(?m)^(?:{re.escape(SCRIPT)}: line \d+|bash): "
_NEVER_RAN = {
    1: r"(?m)^\S*python[\d.]*: (No module named pytest)$",
    2: _BASH_SAYS + r"((?:syntax error|unexpected EOF).*)",
    127: _BASH_SAYS + r"(.*: command not found|/.*: No such file or directory)$",
}
"""By exit code, the words that put the fault with the line or the machine, and not the patch."""


async def attempt(job: Json, sessions: Sessions) -> Json:
    base = job["base"]
    with empty_project("clones", base, trusted=True) as root:
        await check_out(root, base, job["hidden"])
        settings, command, before = _for_an_agent(job, root), job["test_command"], Before(root)
        has_setup = bool(load_project(root).settings.copies.setup)
        steps = [Step(partial(_set_up, seconds=job["seconds"]))] * has_setup
        # They share a session, so that a database which the set-up starts is there for the agent.
        async with sessions.open(root, settings, test_command=command, plugins=steps) as client:
            for step in steps:
                if (ran := await sessions.take(client, step, _FOR_COMMANDS))["code"]:
                    raise CannotRun(ran["output"].replace(f"{root}/", ""))
                await before.note_setup(root)
            result = await sessions.run(client, job["prompt"])
        work = await take_work(root, base, before)
    # The clone has gone, so a path in it would lead the user nowhere.
    result["detail"] = result["detail"].replace(f"{root}/", "")
    result["warnings"] = [each.replace(f"{root}/", "") for each in result["warnings"]]
    result["warnings"] += base["warnings"]
    return {
        "result": result,
        "patch": b64encode(work.patch).decode(),
        "ignored": [work.left_out[:_MOST_NAMED], b64encode(work.patch_of_those).decode()],
        "model": sessions.model,
        "base": base["commit"],
        "test_command": client.project.settings.test_command,
        "confinement": confinement_of(client.project),
    }


async def judge(job: Json, sessions: Sessions) -> Json:
    plugin = judging.JudgePlugin(job["diffs"])
    with empty_project("clones", job["base"], trusted=True) as root:
        await check_out(root, job["base"], job["hidden"])
        settings = merged(_for_an_agent(job, root), judging.SETTINGS)
        async with sessions.open(root, settings, choices=_FOR_A_JUDGE, plugins=[plugin]) as client:
            result = await sessions.run(client, f"The task was:\n\n{job['prompt']}")
    return {"best": plugin.best, "result": result}


async def command(job: Json, sessions: Sessions) -> Json:
    """Run `verify`, or the tests, on the base and the patch."""
    with empty_project("private", job["base"]) as root:
        # The session opens on an empty folder, so nothing that the agent wrote can configure it.
        async def step(ctx: ToolContext) -> Json:
            await check_out(root, job["base"], job["hidden"])
            await apply_patch(root, job["base"], b64decode(job["patch"]))
            redact = redactor_for(root)  # The session looked for secrets before there were files.
            if (ran := await _set_up(ctx, job["seconds"], redact))["code"]:
                return ran | {"in_setup": True}
            return await _run(ctx, job["command"], job["seconds"], redact)

        settings = merged(job["confinement"], fence(root, job["hidden"], job["base"]["original"]))
        return await sessions.within(root, settings, step, choices=_FOR_COMMANDS, is_bounded=False)


async def trial(job: Json, sessions: Sessions) -> Json:
    """Refuse a model, a mode or a missing key as a run would, but send no request."""

    async def nothing(_: ToolContext) -> Json:
        return {}

    with empty_project("clones", job["base"], trusted=True) as root:
        if job["base"]:
            await check_out(root, job["base"], job["hidden"])
        else:
            await git(root, "init", "-q", "--template=")
        await sessions.within(root, {}, nothing, test_command="true")
        if job["judges"]:
            plugin = judging.JudgePlugin([])
            await sessions.within(
                root, judging.SETTINGS, nothing, choices=_FOR_A_JUDGE, plugins=[plugin]
            )
        if job["verifies"]:
            await sessions.within(root, {}, lambda ctx: _run(ctx, "", 60), choices=_FOR_COMMANDS)
    return {"model": sessions.model}


KINDS = {each.__name__: each for each in (attempt, judge, command, trial)}


async def _set_up(ctx: ToolContext, seconds: float, redact: Callable[[str], str] = str) -> Json:
    if not (line := ctx.project.settings.copies.setup):
        return {"code": 0}
    try:
        code, output = await ctx.workspace.run(line, timeout=seconds, keep_background=True)
    except ToolError as error:
        raise CannotRun(f"copies.setup was not run: {error}") from None
    shown = excerpt(redact(output).strip(), 2000)
    return {"code": code, "output": f"copies.setup exited {code}:\n{shown}"}


async def _run(
    ctx: ToolContext, line: str, seconds: float, redact: Callable[[str], str] = str
) -> Json:
    """The line goes by a file, since any agent can list the arguments of every process."""
    remove_tree(script := ctx.root / SCRIPT)
    script.unlink(missing_ok=True)
    script.write_text(f"rm -f -- {shlex.quote(str(script))}; {line}\n", encoding="utf-8")
    try:
        code, output = await ctx.workspace.run(f"bash {SCRIPT}", timeout=seconds)
    except ToolError as error:
        raise CannotRun(
            f"`verify` and the tests cannot run here. {error} To run them outside the sandbox, "
            f"pass --yes or --allow 'bash:bash {SCRIPT}'"
        ) from None
    output = redact(output)
    found = re.search(_NEVER_RAN[code], output) if code in _NEVER_RAN else None
    if code and shutil.disk_usage(ctx.root).free < _LEAST_ROOM:  # A neighbour may have filled it.
        found = found or re.search(_DISK_FULL, output)
    obstacle = found[1] if found and str(ctx.root) not in found[1] else None
    return {"code": code, "output": excerpt(output, 20_000), "obstacle": obstacle}


def _for_an_agent(job: Json, root: Path) -> Json:
    hidden = [*job["hidden"], *job["base"]["hidden"], str(area("private"))]
    return dict(merged(job["base"]["restrictions"], fence(root, hidden, job["base"]["original"])))
