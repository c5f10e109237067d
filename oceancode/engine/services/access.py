"""Applies the permission rules, read-only and undo to the workspace of one call or check."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from oceancode.engine.services.gate import Actor, Gate
from oceancode.engine.services.stand_ins import StandIns
from oceancode.errors import ToolError
from oceancode.workspace.workspace import Workspace

if TYPE_CHECKING:
    from oceancode.workspace.permissions import Action, Permissions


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
        permissions = self._consented or self._gate.permissions
        level = permissions.judge(action, subject, self._place).level
        return level == "allow" or (level == "ask" and self._gate.assume_yes)

    async def permit(self, action: Action, subject: str, detail: str = "") -> None:
        """Raise `ToolError` unless the action is allowed. Undo follows it until `close`."""
        if self._stand_ins and action in ("edit", "mcp"):
            self._stand_ins.refuse_any()
        self._require_writer(action)
        verdict = await self._gate.consent(self._actor, action, subject, detail, self._call)
        if action == "edit" and self._is_undoable():
            file = (self._place.cwd / subject).resolve()
            await self._run.undo.recorder.before_edit(file, lambda: self._is_over)
            self._run.check()
        elif action == "mcp" and self._is_undoable():  # A server may change any file.
            await self._run.undo.recorder.before_command(lambda: self._is_over)
            self._run.check()
        self._require_writer(action)  # Another agent may have taken the copy meanwhile.
        if verdict.level == "ask" and not self._gate.assume_yes:
            self._consented = self._gate.permissions_with([(action, verdict.patterns)])

    async def permit_command(self, command: str, is_over: Callable[[], bool]) -> bool:
        """Raise `ToolError` unless the command is allowed, and return whether it must only read."""
        gate, actor = self._gate, self._actor
        read_only = gate.must_only_read(actor, command)
        stand_ins = None if read_only else self._stand_ins
        if stand_ins and stand_ins.found and not self._only_reads(command):
            stand_ins.refuse_any()
        verdict = await gate.consent(actor, "bash", command, call=self._call)
        if not (read_only or verdict.reads_only) and self._is_undoable():
            await self._run.undo.recorder.before_command(is_over)
            self._run.check()
        # Another agent may have taken the copy meanwhile.
        return read_only or gate.must_only_read(actor, command)

    async def settle(self) -> None:
        await self._run.undo.settle()

    def close(self) -> None:
        """The call or check is over. From now on, changes to the files it edited are the user's."""
        self._is_over = True

    def _only_reads(self, command: str) -> bool:
        return self._gate.judge("bash", command, self._place).reads_only

    def _is_undoable(self) -> bool:
        """Whether the actor can now write in the user's own tree, as opposed to a copy."""
        return not (self._place.original or self._actor.write_refusal())

    def _require_writer(self, action: Action) -> None:
        if action == "edit" and (refusal := self._actor.write_refusal()):
            raise ToolError(f"Refused: {refusal}.")
