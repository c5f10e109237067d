"""What a worker can be given to do: an attempt, a judgement, `verify`, or a trial of the set-up."""

import shlex
from base64 import b64decode, b64encode
from pathlib import Path

from oceancode import CannotRun, Json, ToolContext, ToolError, excerpt
from oceancode_batch import judging
from oceancode_batch.clones import check_out, empty_project, take_patch
from oceancode_batch.fences import confinement_of, fence, merged
from oceancode_batch.files import remove_tree
from oceancode_batch.git import git
from oceancode_batch.scratch import area
from oceancode_batch.sessions import Sessions

SCRIPT = ".oceancode-verify"
_PLAIN = {"mode": "model", "agent": "build"}


async def attempt(job: Json, sessions: Sessions) -> Json:
    base = job["base"]
    with empty_project("clones", base, trusted=True) as root:
        excluded = await check_out(root, base)
        settings, command = _for_an_agent(job, root), job["test_command"]
        async with sessions.open(root, settings, test_command=command) as client:
            result = await sessions.run(client, job["prompt"])
        patch = await take_patch(root, base, excluded)
    # The clone has gone, so a path in it would lead the user nowhere.
    result["detail"] = result["detail"].replace(f"{root}/", "")
    result["warnings"] = [each.replace(f"{root}/", "") for each in result["warnings"]]
    return {
        "result": result,
        "patch": b64encode(patch).decode(),
        "model": sessions.model,
        "base": base["commit"],
        "test_command": client.project.settings.test_command,
        "confinement": confinement_of(client.project),
    }


async def judge(job: Json, sessions: Sessions) -> Json:
    plugin = judging.JudgePlugin(job["diffs"])
    with empty_project("clones", job["base"], trusted=True) as root:
        await check_out(root, job["base"])
        settings = merged(_for_an_agent(job, root), judging.SETTINGS)
        choices = {"mode": judging.MODE, "agent": "build"}
        async with sessions.open(root, settings, choices=choices, plugins=[plugin]) as client:
            result = await sessions.run(client, f"The task was:\n\n{job['prompt']}")
    return {"best": plugin.best, "result": result}


async def command(job: Json, sessions: Sessions) -> Json:
    """Run `verify`, or the tests, on the base and the patch."""
    with empty_project("private", job["base"]) as root:
        # The session opens on an empty folder, so nothing that the agent wrote can configure it.
        async def step(ctx: ToolContext) -> Json:
            await check_out(root, job["base"], b64decode(job["patch"]))
            return await _run(ctx, job["command"], job["seconds"])

        settings = merged(job["confinement"], fence(root, job["hidden"], job["base"]["original"]))
        choices = {**_PLAIN, "access": "sandbox"}
        return await sessions.within(root, settings, step, choices=choices, is_bounded=False)


async def trial(job: Json, sessions: Sessions) -> Json:
    """Refuse a model, a mode or a missing key as a run would, but send no request."""

    async def nothing(_: ToolContext) -> Json:
        return {}

    with empty_project("clones", job["base"], trusted=True) as root:
        if job["base"]:
            await check_out(root, job["base"])
        else:
            await git(root, "init", "-q", "--template=")
        await sessions.within(root, {}, nothing, test_command="true")
        if job["judges"]:
            choices, plugin = {"mode": judging.MODE, "agent": "build"}, judging.JudgePlugin([])
            await sessions.within(
                root, judging.SETTINGS, nothing, choices=choices, plugins=[plugin]
            )
        if job["verifies"]:
            choices = {**_PLAIN, "access": "sandbox"}
            await sessions.within(root, {}, lambda ctx: _run(ctx, "", 60), choices=choices)
    return {"model": sessions.model}


KINDS = {each.__name__: each for each in (attempt, judge, command, trial)}


async def _run(ctx: ToolContext, line: str, seconds: float) -> Json:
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
    return {"code": code, "output": excerpt(output, 20_000)}


def _for_an_agent(job: Json, root: Path) -> Json:
    hidden = [*job["hidden"], *job["base"]["hidden"], str(area("private"))]
    return dict(merged(job["base"]["restrictions"], fence(root, hidden, job["base"]["original"])))
