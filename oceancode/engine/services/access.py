"""Applies the permission rules, read-only and undo to the workspace of one call or check."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from oceancode.engine.services.command_network import CommandNetwork
from oceancode.engine.services.gate import Actor, Gate
from oceancode.engine.services.stand_ins import StandIns
from oceancode.errors import ToolError
from oceancode.workspace.backend import Network, Rights
from oceancode.workspace.sandbox.support import support
from oceancode.workspace.workspace import Workspace

if TYPE_CHECKING:
    from oceancode.workspace.permissions import Action, Permissions

_NO_UNDO = "Commands ask while undo is off. Mend its cause, and the next run needs no cards."
_RULES_ALONE = (
    "this system cannot enforce denied paths, so a command is stopped only if it names one; "
    "see `oceancode doctor`"
)


class CallAccess:
    def __init__(
        self, gate: Gate, actor: Actor, call: str | None = None, stand_ins: StandIns | None = None
    ) -> None:
        self._gate, self._actor, self._call, self._stand_ins = gate, actor, call, stand_ins
        self._place, self._run = actor.backend.place, actor.run
        self._consented: Permissions | None = None
        self._is_over = False

    def workspace(self) -> Workspace:
        return Workspace(self._actor.backend, self)

    def allows(self, action: Action, subject: str) -> bool:
        """Whether this needs no card, counting what the user last allowed through this access."""
        level = self._gate.judge_for(self._actor, action, subject, self._consented).level
        return level == "allow" or (level == "ask" and self._gate.assume_yes)

    async def permit(self, action: Action, subject: str, detail: str = "") -> None:
        """Raise `ToolError` unless the action is allowed. Undo follows it until `close`."""
        if self._stand_ins and action in ("edit", "mcp"):
            self._stand_ins.refuse_any()
        self._require_writer(action)
        verdict = await self._gate.consent(self._actor, action, subject, detail, self._call)
        if action == "edit" and self._is_undoable() and not self._is_scratch(subject):
            file = (self._place.cwd / subject).resolve()
            await self._run.undo.recorder.before_edit(file, lambda: self._is_over)
            self._run.check()
        elif action == "mcp" and self._is_undoable():  # A server may change any file.
            await self._run.undo.recorder.before_command(lambda: self._is_over)
            self._run.check()
        self._require_writer(action)  # Another agent may have taken the copy meanwhile.
        if verdict.level == "ask" and not self._gate.assume_yes:
            self._consented = self._gate.rules.permissions_with([(action, verdict.patterns)])

    async def permit_command(
        self, command: str, is_over: Callable[[], bool], outside: str
    ) -> tuple[Rights, Network]:
        """Raise `ToolError` unless the command is allowed, and return what it is held to."""
        gate, actor, place = self._gate, self._actor, self._place
        read_only = gate.must_only_read(actor, command)
        may_write = not (read_only or gate.judge("bash", command, place).reads_only)
        if may_write and self._stand_ins:
            self._stand_ins.refuse_any()
        has_sandbox = gate.commands.wanted and not gate.commands.obstacle()
        sandboxed = has_sandbox and not outside and gate.commands.is_sandboxed(command, place)
        if not sandboxed:
            if has_sandbox and not outside:
                self._refuse_if_unfit_for_the_sandbox(command)
            await self._consent_to(command, outside, leaving=has_sandbox and bool(outside))
        if may_write and self._is_undoable():
            await self._run.undo.recorder.before_command(is_over)
            self._run.check()
            if sandboxed and self._run.undo.recorder.is_off:
                gate.warn(_NO_UNDO)
                sandboxed = False
                await gate.consent(actor, "bash", command, call=self._call)
        # Another agent may have taken the copy meanwhile.
        read_only = read_only or gate.must_only_read(actor, command)
        rights = gate.commands.rights(place, sandboxed=sandboxed, read_only=read_only)
        if (rights.unreadable or rights.unwritable) and not support().supervised:
            gate.warn(_RULES_ALONE)
        return rights, CommandNetwork(gate, actor, command, self._call)

    async def settle(self) -> None:
        await self._run.undo.settle()

    def close(self) -> None:
        """The call or check is over. From now on, changes to the files it edited are the user's."""
        self._is_over = True

    async def _consent_to(self, command: str, reason: str, *, leaving: bool) -> None:
        gate, commands = self._gate, self._gate.commands
        if commands.wanted and commands.obstacle() and gate.needs_consent(command, self._place):
            gate.warn(f"Commands ask, because {commands.obstacle()}.")
        await gate.consent(self._actor, "bash", command, reason, self._call, leaving=leaving)

    def _refuse_if_unfit_for_the_sandbox(self, command: str) -> None:
        """Refuse with a remedy, and no card, what would ask and the sandbox could not contain."""
        permissions = self._gate.rules.permissions
        if permissions.judge("bash", command, self._place).level == "ask":
            verdict = permissions.judge("bash", command, self._place, sandboxed=True)
            if verdict.level == "deny":
                raise self._gate.refuse("bash", command, f"Refused: {verdict.reason}.")

    def _is_scratch(self, path: str) -> bool:
        return self._gate.rules.permissions.is_scratch(self._place.cwd / path)

    def _is_undoable(self) -> bool:
        """Whether the actor can now write in the user's own tree, as opposed to a copy."""
        return not (self._place.original or self._actor.write_refusal())

    def _require_writer(self, action: Action) -> None:
        if action == "edit" and (refusal := self._actor.write_refusal()):
            raise ToolError(f"Refused: {refusal}.")
