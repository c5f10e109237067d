"""Runs the handlers that match an event, all at once, and reports those that fail."""

from __future__ import annotations

import asyncio
import json
import uuid
from collections.abc import Coroutine, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

from oceancode import HookedAgent, HookedCall, Json, SessionContext, clip, printable
from oceancode_claude_formats import places, tools
from oceancode_claude_formats.hooks import events, scripts
from oceancode_claude_formats.hooks.answers import Answer, answer_of
from oceancode_claude_formats.hooks.events import Event
from oceancode_claude_formats.hooks.exports import exported
from oceancode_claude_formats.hooks.handlers import Command, Handler, Post
from oceancode_claude_formats.hooks.programs import HookFailed, Output, Programs
from oceancode_claude_formats.hooks.project_code import project_code_in
from oceancode_claude_formats.hooks.sandboxed import Sandboxed

LONGEST_TEXT = 10_000
_PREVIEW = 2000
_MOST_WAKES = 8
_MOST_IN_BACKGROUND = 64
_STATUS_SECONDS = 0.3
"""A `statusMessage` is a line of the transcript, so a hook that is done at once goes without."""
_CLOSING_SECONDS = 1.5
_CONFINED = (
    "ran in the sandbox, since it may run code that an agent can change; "
    'to let it out, give it "sandbox": false.'
)


@dataclass
class Prompt:
    """The user's latest prompt, which all runners of a session share."""

    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    wakes: int = 0


_PROMPTS: WeakKeyDictionary[SessionContext, Prompt] = WeakKeyDictionary()


class Runner:
    def __init__(self, ctx: SessionContext) -> None:
        self._ctx, self._handlers = ctx, list[Handler](places.handlers(ctx.project))
        self._programs = Programs(ctx, self._start)
        self._background: set[asyncio.Task[None]] = set()
        self._one_export = asyncio.Lock()

    def begin_prompt(self) -> None:
        _PROMPTS[self._ctx] = Prompt()

    def matching(
        self,
        event: Event,
        names: Sequence[str] = (),
        agent: HookedAgent | None = None,
        call: HookedCall | None = None,
    ) -> list[Handler]:
        """Return the handlers for one occasion, identical ones once."""
        own = agent.type if agent and agent.kind == "sub-agent" else ""
        ours = call.tool if call else own
        found: dict[object, Handler] = {}
        for handler in self._handlers:
            if handler.event != event or handler.agent not in ("", own):
                continue
            try:
                if not handler.matcher.matches(names, ours):
                    continue
            except TimeoutError:
                self.report(handler, "has a matcher that is too slow, so it counts as a match")
                handler = replace(handler, may_allow=False)
            if not (call and handler.condition) or handler.condition.holds(call):
                found.setdefault(handler.identity, handler)
        return list(found.values())

    async def run(
        self, handlers: Sequence[Handler], fields: Json, agent: HookedAgent | None = None
    ) -> list[Answer]:
        """Return an answer for each handler. That of an `async` one is empty."""
        if not handlers:
            return []
        stdin = self._input(handlers[0].event, fields, agent)
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._begin(each, stdin, agent)) for each in handlers]
        return [task.result() for task in tasks]

    def joined(self, texts: Iterable[str]) -> str:
        """Join the hooks' texts for the model. What is too long is put in a file."""
        text = "\n".join(dict.fromkeys(filter(None, texts)))
        if len(text) <= LONGEST_TEXT:
            return text
        path, preview = self._ctx.save_text(text), self._ctx.without_secrets(text)[:_PREVIEW]
        return f"{preview}\n[This is the start of {len(text):,} characters. All are in {path}]"

    def report(self, handler: Handler, fault: str) -> None:
        words = " ".join(printable(self._ctx.without_secrets(fault)).split())
        self._ctx.warn(f"{printable(handler.label)} {clip(words, 600)}")

    async def idle(self) -> None:
        while self._background:
            await asyncio.wait(self._background)

    async def close(self) -> None:
        """What runs in the background gets a moment, since a headless run ends right after Stop."""
        try:
            if self._background:
                await asyncio.wait(self._background, timeout=_CLOSING_SECONDS)
        finally:
            for task in self._background:
                task.cancel()
            await self.idle()

    def _input(self, event: Event, fields: Json, agent: HookedAgent | None) -> bytes:
        ctx = self._ctx
        mode = "plan" if agent and (agent.kind, agent.type) == ("lead", "plan") else "default"
        common = {
            "session_id": ctx.session_id,
            "transcript_path": str(ctx.log_path),
            "cwd": str(agent.cwd if agent else ctx.project.cwd),
            "hook_event_name": event.name,
            "permission_mode": "bypassPermissions" if ctx.assume_yes else mode,
        }
        if prompt := _PROMPTS.get(ctx):
            common["prompt_id"] = prompt.id
        if agent and agent.kind != "lead":
            common |= {"agent_id": agent.id, "agent_type": tools.their_type(agent.type)}
        # Scripts that use `grep` expect it as JavaScript writes it, with no spaces.
        text = json.dumps(common | fields, ensure_ascii=False, separators=(",", ":"))
        return f"{text}\n".encode(errors="backslashreplace")

    async def _begin(self, handler: Handler, stdin: bytes, agent: HookedAgent | None) -> Answer:
        if handler.timing == "waited":
            return await self._answer(handler, stdin, agent)
        if len(self._background) < _MOST_IN_BACKGROUND:
            self._start(self._answer_later(handler, stdin, agent))
        else:
            self.report(handler, f"was not run: {_MOST_IN_BACKGROUND} hooks are still running")
        return Answer()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._background.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self._ctx.warn(f"a hook in the background failed: {error}")

        self._background.add(task := asyncio.create_task(work))
        task.add_done_callback(ended)

    async def _answer_later(
        self, handler: Handler, stdin: bytes, agent: HookedAgent | None
    ) -> None:
        async with agent.changing_files() if agent else nullcontext():
            answer = await self._answer(handler, stdin, agent)
        tell = agent.tell if agent else self._ctx.tell
        if answer.block and handler.timing == "rewake":
            prompt = _PROMPTS.setdefault(self._ctx, Prompt())
            prompt.wakes += 1  # A Stop hook that always objects would otherwise spend for ever.
            if prompt.wakes > _MOST_WAKES:
                self.report(handler, f"has woken the model {_MOST_WAKES} times, and does no more")
            tell(f"[From a hook] {self.joined([answer.block])}", prompt.wakes <= _MOST_WAKES)
        elif answer.block or answer.stop:
            self.report(handler, f"is async, and so blocks nothing: {answer.block or answer.stop}")
        if answer.context:
            tell(f"[From a hook] {self.joined([answer.context])}", False)

    async def _answer(self, handler: Handler, stdin: bytes, agent: HookedAgent | None) -> Answer:
        if handler.action is None:
            return Answer(ask=f"{handler.label} cannot run here")
        project = self._ctx.project
        tree = agent or project
        site = scripts.site_of(handler, project, tree.root, tree.cwd)
        if name := scripts.changed(handler, site, project):
            remedy = "run `oceancode trust`" if any(handler.scripts.values()) else "start again"
            self.report(handler, f"was not run: {name} is new or changed; look at it, and {remedy}")
            return Answer(doubt=f"a hook cannot check it, since {name} has changed")
        status = asyncio.get_running_loop().call_later(_STATUS_SECONDS, self._say, handler.status)
        try:
            output = await self._output(handler, site, stdin, agent)
        except HookFailed as failure:
            self.report(handler, str(failure))
            return Answer()
        finally:
            status.cancel()
        # Exit code 2 wakes the model whatever the event.
        event = replace(handler.event, blocks=True) if _wakes(handler, output) else handler.event
        answer = answer_of(event, output)
        for fault in answer.faults:
            self.report(handler, fault)
        self._say(self.joined([answer.message]))
        if output.stopped:
            self.report(handler, f"{_CONFINED} {output.stopped}")
            answer.doubt = "the sandbox has kept a hook from checking it" * bool(output.code)
        return replace(answer, allow=answer.allow and handler.may_allow)

    async def _output(
        self, handler: Handler, site: scripts.Site, stdin: bytes, agent: HookedAgent | None
    ) -> Output:
        if isinstance(handler.action, Post):
            from oceancode_claude_formats.hooks.posting import post

            return await post(self._ctx, handler.action, stdin, handler.timeout)
        assert isinstance(handler.action, Command)
        argv = handler.action.argv(site.project_dir)
        env = {"CLAUDE_PROJECT_DIR": str(site.project_dir), "PWD": str(site.cwd)}
        is_confined = self._needs_the_sandbox(handler, handler.action, site)
        programs = Sandboxed(self._ctx, agent) if is_confined else self._programs
        if handler.event != events.SESSION_START:
            return await programs.run(argv, env, site.cwd, stdin, handler.timeout)
        async with programs.folder() as folder:
            (file := folder / "env.sh").touch(exist_ok=False)
            env["CLAUDE_ENV_FILE"] = str(file)
            output = await programs.run(argv, env, site.cwd, stdin, handler.timeout)
            async with self._one_export:  # Two hooks that each add to PATH must both count.
                variables, complaint = await exported(programs, file, env, site.cwd)
                self._ctx.set_variables(variables)
        if complaint:
            self.report(handler, f"wrote a line to CLAUDE_ENV_FILE that failed: {complaint}")
        return output

    def _needs_the_sandbox(self, handler: Handler, command: Command, site: scripts.Site) -> bool:
        if self._ctx.assume_yes or command.sandbox is False:
            return False
        search_path = self._ctx.environment().get("PATH")
        wanted = command.sandbox or project_code_in(handler, site, search_path)
        return bool(wanted) and self._ctx.has_sandbox

    def _say(self, text: str) -> None:
        if text:
            self._ctx.say(printable(self._ctx.without_secrets(text)))


def _wakes(handler: Handler, output: Output) -> bool:
    return handler.timing == "rewake" and output.code == 2
