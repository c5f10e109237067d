"""Where the permission rules, read-only and undo meet every read, write and command."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Protocol

from oceancode import jsonc
from oceancode.errors import ToolError
from oceancode.paths import replace_file
from oceancode.protocol.events import LEAD
from oceancode.protocol.live import Option
from oceancode.records import record
from oceancode.text import headline
from oceancode.workspace.place import Place
from oceancode.workspace.sandbox import sandbox_level

if TYPE_CHECKING:
    from oceancode.engine.engine import Engine
    from oceancode.workspace.local.processes import Process
    from oceancode.workspace.permissions import Action, Permissions, Verdict

    Consent = tuple[Action, Sequence[str]]

_VERBS = {"read": "read", "edit": "change", "bash": "run", "fetch": "fetch", "mcp": "call"}
_ONCE, _SESSION, _ALWAYS = range(3)
"""The ways to say yes, in their order on the card."""
_NO_SANDBOX = "no sandbox works here, so read-only agents may run only commands known to read"


class Actor(Protocol):
    """Whoever wants to act: an agent, or an `Errand`."""

    @property
    def id(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def place(self) -> Place: ...
    def write_refusal(self) -> str | None: ...


@record
class Errand:
    """The engine itself, running a command from the project's files: the tests, a set-up."""

    label: str
    place: Place
    id: str = LEAD
    refusal: str | None = None

    def write_refusal(self) -> str | None:
        return self.refusal


class Gate:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._always_file = engine.project.data_dir / "allowed.json"
        self._granted: list[Consent] = []
        self.for_this_run: set[str] = set()
        """Command lines that the user allowed ahead of their use."""
        self._one_card = asyncio.Lock()

    @cached_property
    def _permissions(self) -> Permissions:
        return self.permissions_with([])

    def reload(self) -> None:
        vars(self).pop("_permissions", None)

    def permissions_with(self, consents: Sequence[Consent]) -> Permissions:
        # Slow to import, and the first request does not need it.
        from oceancode.workspace.permissions import Permissions

        permissions = Permissions(self._engine.settings.permissions, [self._engine.output_dir])
        for action, patterns in (*self._always().items(), *self._granted, *consents):
            permissions.grant(action, patterns)
        return permissions

    def errand(self, label: str, place: Place) -> Errand:
        """It works at the top of the copy, and under the main agent's ceiling."""
        refusal = None if self._engine.runs.may_write else "only the build agent may write"
        return Errand(label, replace(place, cwd=place.root), refusal=refusal)

    def level(self, action: Action, subject: str, place: Place) -> str:
        """`allow`, `ask` or `deny`, by the rules alone."""
        return self._permissions.judge(action, subject, place).level

    def allows(
        self, action: Action, subject: str, place: Place, under: Permissions | None = None
    ) -> bool:
        level = (under or self._permissions).judge(action, subject, place).level
        return level == "allow" or (level == "ask" and self._engine.assume_yes)

    async def permit(
        self, actor: Actor, action: Action, subject: str, detail: str, is_over: Callable[[], bool]
    ) -> Verdict:
        """Raises `ToolError` unless the rules or the user allow it. Undo follows it to its end."""
        self._require_writer(actor, action)
        verdict = await self._consent(actor, action, subject, detail)
        runs = self._engine.runs
        if action == "edit" and not actor.place.original:
            await runs.changes.before_edit((actor.place.cwd / subject).resolve(), is_over)
            runs.check()
        elif action == "mcp" and not (actor.place.original or actor.write_refusal()):
            await runs.changes.before_command(is_over)  # a server may change any file
            runs.check()
        self._require_writer(actor, action)  # another may have taken the copy meanwhile
        return verdict

    async def ask_ahead(self, actor: Actor, command: str) -> None:
        """For a command that runs when the user may be away. Raises `ToolError` at a no."""
        if self._engine.interactive and self.level("bash", command, actor.place) == "ask":
            await self._consent(actor, "bash", command, "", once="for this run")
            self.for_this_run.add(command)

    async def spawn(self, actor: Actor, command: str, judged_as: str) -> Process:
        read_only = self._hold_to_reading(actor, judged_as)
        verdict = await self._consent(actor, "bash", judged_as, "")
        runs, processes = self._engine.runs, self._engine.processes
        process: Process | None = None
        starting = True

        def is_over() -> bool:
            return not starting and (process is None or processes.is_over(process))

        try:
            if not (read_only or verdict.reads_only or actor.place.original):
                await runs.changes.before_command(is_over)
                runs.check()
            # Another may have taken the copy meanwhile.
            read_only = read_only or self._hold_to_reading(actor, judged_as)
            process = processes.spawn(command, actor.place, read_only=read_only)
            return process
        finally:
            starting = False

    def only_reads(self, actor: Actor, command: str) -> bool:
        read_only = bool(actor.write_refusal())
        return read_only or self._permissions.judge("bash", command, actor.place).reads_only

    async def run(self, actor: Actor, command: str) -> tuple[int, str]:
        """A command's exit code and output."""
        process = await self.spawn(actor, command, command)
        try:
            code = await process.wait()
            await self._engine.runs.settle()
            return code, process.output()
        except asyncio.CancelledError:
            process.kill()
            raise

    def _hold_to_reading(self, actor: Actor, command: str) -> bool:
        """Whether it must only read. With no sandbox, a command that might write is refused."""
        if (refusal := actor.write_refusal()) and sandbox_level() == "rules":
            self._engine.session.warn(_NO_SANDBOX)
            if not self._permissions.judge("bash", command, actor.place).reads_only:
                raise ToolError(f"Refused: {refusal}, and {_NO_SANDBOX}.")
        return bool(refusal)

    def _require_writer(self, actor: Actor, action: Action) -> None:
        if action == "edit" and (refusal := actor.write_refusal()):
            raise ToolError(f"Refused: {refusal}.")

    async def _consent(
        self, actor: Actor, action: Action, subject: str, detail: str, once: str = "once"
    ) -> Verdict:
        verdict = self._permissions.judge(action, subject, actor.place)
        if verdict.level == "deny":
            raise ToolError(f"Permission denied: {verdict.reason}.")
        asked_ahead = action == "bash" and subject in self.for_this_run
        if verdict.level == "allow" or self._engine.assume_yes or asked_ahead:
            return verdict
        if not self._engine.interactive:
            self._engine.session.warn(
                f"needed permission to {_VERBS[action]} `{headline(subject, 200)}`; "
                f"pass --yes, or allow it under permissions.{action}"
            )
            raise ToolError(f"This needs permission ({verdict.reason}), and nobody is here to ask.")
        async with self._one_card:  # the answer to an earlier card may cover this too
            if self._permissions.judge(action, subject, actor.place).level != "allow":
                await self._ask(actor, action, subject, detail, verdict, once)
        return verdict

    async def _ask(
        self, actor: Actor, action: Action, subject: str, detail: str, verdict: Verdict, once: str
    ) -> None:
        scope = headline(", ".join(verdict.patterns), 60)
        options: list[Option] = [
            {"label": f"Yes, {once}"},
            {"label": f"Yes, for this session: {scope}"},
            {"label": f"Yes, always in this project: {scope}"},
            {"label": "No", "takes_text": True},
        ]
        shapes: dict[Action, Literal["command", "diff"]] = {"bash": "command", "edit": "diff"}
        what = "a command" if action == "bash" else subject
        answer = await self._engine.asks.ask(
            "permission",
            actor,
            f"Allow {actor.label} to {_VERBS[action]} {what}?",
            options,
            body=subject if action == "bash" else detail,
            format=shapes.get(action, "text"),
        )
        choice = answer["choice"]
        if choice not in (_ONCE, _SESSION, _ALWAYS):
            raise ToolError(f"The user said no. {answer['text']}".strip())
        if choice != _ONCE:
            self._granted.append((action, verdict.patterns))
            self._permissions.grant(action, verdict.patterns)
        if choice == _ALWAYS:
            always = self._always()
            always[action] = [*always.get(action, ()), *verdict.patterns]
            try:
                replace_file(self._always_file, json.dumps(always, indent=2).encode())
            except OSError as error:
                self._engine.session.warn(f"{self._always_file}: not saved: {error.strerror}")

    def _always(self) -> dict[Action, list[str]]:
        from oceancode.workspace.permissions import Action

        path, kind = self._always_file, dict[Action, list[str]]
        if not path.exists():
            return {}
        text = jsonc.read_text(path)
        return jsonc.remembered(
            [kind, text], lambda: jsonc.validate(kind, jsonc.parse(text, path), path)
        )
