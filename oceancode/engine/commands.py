"""Carries out a front end's commands. One that cannot be raises `CannotRun` and changes nothing."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from oceancode.engine.agent.calls import use_tool
from oceancode.engine.run.run import Start
from oceancode.engine.services.policy import Profile
from oceancode.errors import CannotRun, Stop, ToolError
from oceancode.protocol import commands
from oceancode.protocol.events import LEAD, ImageData
from oceancode.session.context import stored_image

if TYPE_CHECKING:
    from oceancode.engine.engine import Engine

MAX_PROMPT = 4_000_000


def carry_out(engine: Engine, command: commands.Command) -> None:
    match command["type"]:
        case "prompt":
            _prompt(engine, command)
        case "resume":
            _resume(engine)
        case "interrupt":
            engine.runs.stop(Stop("interrupted", "stopped by the user"))
        case "answer":
            engine.asks.answer(command["id"], command)
        case "choose":
            engine.choices.choose(command["choices"])
        case "stop":
            _stop(engine, command["id"])
        case "tell":
            _tell(engine, command["agent"], command["text"])
        case "review_plan":
            _review_plan(engine, command)
        case "call":
            _beside_lead(engine, lambda: _call(engine, command))
        case "shell":
            _shell(engine, command["command"].strip())
        case "cut":
            engine.lead.requester.cut_wanted = True
        case other:
            raise CannotRun(f'"{other}" is not a command')


def _prompt(engine: Engine, command: commands.Prompt) -> None:
    text, mode = command["text"].strip(), command.get("mode")
    if not (text or command.get("images")):
        raise CannotRun("the prompt is empty; say what to do")
    if len(text) > MAX_PROMPT:
        raise CannotRun(f"the prompt is over {MAX_PROMPT:,} characters; put it in a file instead")
    images = [_image(engine, path) for path in command.get("images", ())]
    runs = engine.runs
    if not runs.running:
        runs.start(Start(text, images, mode))
        return
    # A task for a workflow waits for the copy, and one for another main agent for its ceiling.
    chosen = engine.choices.mode
    if mode or engine.director.is_script(chosen) or engine.choices.agent != runs.agent:
        engine.post(LEAD, "user", text, images, mode=mode or chosen)
    else:
        engine.lead.post("user", text, images)


def _resume(engine: Engine) -> None:
    _require_idle(engine)
    if not engine.lead.record.entries:
        raise CannotRun("there is nothing to resume; give a prompt")
    start = Start(mode=engine.state.run.mode, badge=engine.state.run.badge, resumes=True)
    # A script that was stopped before its workflow had begun starts again from its prompt.
    if not any(each.mode for each in engine.state.workflows.values()):
        for last in engine.session.log.messages(engine.lead.record.entries[-1:]):
            if last["sender"] == "user" and start.mode and engine.director.is_script(start.mode):
                start.text, start.images = last["text"], last.get("images", ())
    engine.runs.start(start)


def _image(engine: Engine, path: str) -> ImageData:
    from oceancode.model.images import fit_image, read_image

    try:
        data = read_image(engine.project.cwd / Path(path).expanduser())
        return stored_image(fit_image(data, engine.lead.model_info))
    except (ValueError, RuntimeError) as error:
        raise CannotRun(f"cannot attach {path}: {error}") from None


def _stop(engine: Engine, row: str) -> None:
    """A dock row is a queued prompt, a sub-agent, a job or a workflow."""
    if row in engine.state.queued:
        engine.session.record({"type": "unqueued", "id": row})
    elif not (engine.tree.stop_for_user(row) or engine.jobs.stop_for_user(row)):
        engine.director.stop_workflow(row)


def _tell(engine: Engine, agent_id: str, text: str) -> None:
    if not text.strip() or agent_id == LEAD or agent_id not in engine.state.agents:
        raise CannotRun("a message needs some text, and a sub-agent to go to")
    if agent := engine.tree.find(agent_id):
        agent.post("user", text)
        return

    async def revive() -> None:
        lead, record = engine.lead, engine.state.agents[agent_id]
        # A workflow's agent, whose copy may be gone, can still answer questions.
        own = record.name in lead.profile.asks and lead.team[record.name] in lead.helpers
        profile = lead.team[record.name] if own else Profile(record.name, "research")
        try:
            await engine.tree.start(
                lead,
                profile,
                text,
                resume=agent_id,
                background=True,
                sole_writer=engine.runs.one_writer,
                sender="user",
            )
        except ToolError as error:
            engine.session.notify(str(error), error=True)

    _beside_lead(engine, revive)


async def _call(engine: Engine, command: commands.CallTool) -> None:
    if not engine.lead.requester.tools:
        await engine.lead.requester.prepare()
    output = await use_tool(engine.lead, command["tool"], command["arguments"])
    engine.session.notify(output.text, error=output.is_error)


def _shell(engine: Engine, line: str) -> None:
    async def work(_: object) -> str:
        code, output = await process.wait(), process.output().rstrip()
        engine.session.record({"type": "shell", "command": line, "output": output, "code": code})
        return f"The user ran this:\n$ {line}\n{output}\n[Exit code {code}]"

    if not line:
        raise CannotRun("the command is empty; say what to run")
    try:
        process = engine.processes.spawn(line, engine.home)
        engine.jobs.start(engine.lead, "shell", line, work, "service", process, quiet=True)
    except ToolError as error:
        raise CannotRun(str(error)) from None


def _beside_lead(engine: Engine, work: Callable[[], Awaitable[object]]) -> None:
    """Whatever spends money belongs to a run: the one under way, or else one of its own."""
    if engine.runs.running:
        engine.runs.add(work)
    else:
        engine.runs.start(Start(background=work))


def _review_plan(engine: Engine, command: commands.ReviewPlan) -> None:
    from oceancode.engine.services import plan_file

    decision, path = command["decision"], engine.state.proposed_plan
    if path is None:
        raise CannotRun("no plan is waiting for review")
    if decision != "abandon":
        _require_idle(engine)
    rows = plan_file.read_to_dos(Path(path)) if decision == "approve" else []
    engine.session.record({"type": "plan_reviewed", "decision": decision})
    if decision == "approve":
        engine.choices.choose({"agent": "build"})
        engine.session.record({"type": "plan", "rows": rows, "replace": True})
        engine.runs.start(Start(plan_file.BUILD_PROMPT.format(path=path)))
    elif decision == "revise":
        engine.choices.choose({"agent": "plan"})
        notes = command.get("notes") or "(none; ask what they want changed)"
        engine.runs.start(Start(plan_file.REVISE_PROMPT.format(path=path, notes=notes)))


def _require_idle(engine: Engine) -> None:
    if engine.runs.running:
        raise CannotRun("a run is under way; wait for it or interrupt it first")
