"""Applies the permission rules, read-only and undo to the workspace of one call or check."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from oceancode.engine.services.command_network import CommandNetwork
from oceancode.engine.services.gate import Actor, Approver, Gate
from oceancode.engine.services.stand_ins import StandIns
from oceancode.errors import ToolError
from oceancode.workspace.backend import Network, Process, Rights
from oceancode.workspace.sandbox.support import support_at
from oceancode.workspace.workspace import Workspace

if TYPE_CHECKING:
    from oceancode.engine.services.command_changes import CommandChanges
    from oceancode.workspace.permissions import Action, Permissions, Verdict

_NO_UNDO = "Commands ask while undo is off. Mend its cause, and the next run needs no cards."
_RULES_ALONE = (
    "this system cannot enforce denied paths, so a command is stopped only if it names one; "
    "see `oceancode doctor`"
)


class CallAccess:
    def __init__(
        self,
        gate: Gate,
        actor: Actor,
        call: str | None = None,
        stand_ins: StandIns | None = None,
        *,
        witnessed: bool = True,
        approver: Approver | None = None,
    ) -> None:
        """Unless `witnessed`, a run of the tests through this access proves nothing by itself."""
        self._witnessed = witnessed
        self._consent = partial(gate.consent, actor, call=call, approver=approver)
        self._gate, self._actor, self._call, self._stand_ins = gate, actor, call, stand_ins
        self._place, self._run = actor.backend.place, actor.run
        self._consented: Permissions | None = None
        self._is_over = False
        self.processes: list[Process] = []
        self._announced: dict[str, CommandChanges] = {}
        self._started: list[tuple[Process, CommandChanges]] = []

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
        verdict = await self._consent(action, subject, detail)
        if action in ("edit", "mcp") and not self._actor.write_refusal():
            await self._run.witness.before_write(self._place.root)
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
        usual = gate.judge("bash", command, place)
        may_write = not (read_only or usual.reads_only)
        if may_write and self._stand_ins:
            self._stand_ins.refuse_any()
        sandboxed = await self._enter_sandbox_or_ask(command, usual, outside)
        await self._run.witness.before_command(actor.backend, command)
        if may_write:
            await self._run.witness.before_write(place.root)
        if may_write and self._is_undoable():
            self._announced[command] = await self._run.undo.before_command(command, place, is_over)
            self._run.check()
            if sandboxed and self._run.undo.recorder.is_off:
                gate.warn(_NO_UNDO)
                sandboxed = False
                await self._consent("bash", command)
        # Another agent may have taken the copy meanwhile.
        read_only = read_only or gate.must_only_read(actor, command)
        rights = gate.commands.rights(
            place, sandboxed=sandboxed, read_only=read_only, leaving=bool(outside)
        )
        if (rights.unreadable or rights.unwritable) and not support_at(place).supervised:
            gate.warn(_RULES_ALONE)
        return rights, CommandNetwork(gate, actor, command, self._call, is_allowed=usual.by_other)

    def started(self, command: str, process: Process) -> None:
        witness, read_only = self._run.witness, bool(self._actor.write_refusal())
        witness.count_command()
        self.processes.append(process)
        if (changes := self._announced.pop(command, None)) and not self._is_over:
            self._started.append((process, changes))
        elif changes:
            changes.close()
        if self._witnessed:
            witness.watch(self._actor.backend, command, process, read_only=read_only)

    async def settle(self) -> None:
        await self._run.undo.settle()
        await self._run.witness.catch_up()

    async def diff_of_commands(self, *, interrupted: bool = False) -> str:
        """Show what the commands changed in the user's own tree, unless they go on as jobs."""
        ended = [each for process, each in self._started if interrupted or process.exited.done()]
        tests = self._run.witness.test_command
        return "".join([await each.diff(self._is_private, tests) for each in ended])

    def forget_commands(self) -> None:
        """No diff will be asked for any more, so the commands that go on as jobs need no trace."""
        for _, changes in self._started:
            changes.close()

    def close(self) -> None:
        """The call or check is over. From now on, changes to the files it edited are the user's."""
        self._is_over = True

    async def _enter_sandbox_or_ask(self, command: str, usual: Verdict, outside: str) -> bool:
        """Return True if the command goes into the sandbox. Otherwise get consent to it."""
        gate, commands = self._gate, self._gate.commands
        obstacle = commands.obstacle(self._place) if commands.wanted else ""
        has_sandbox = commands.wanted and not obstacle
        if obstacle and usual.level == "ask":
            gate.warn(f"Commands ask, because {obstacle}.")
        if has_sandbox and not outside:
            inside = commands.in_the_sandbox(command, self._place, usual)
            if inside and inside.level == "allow":
                return True
            # What the sandbox could not contain is refused with a remedy, and raises no card.
            if inside and inside.level == "deny" and usual.level == "ask":
                raise gate.refuse("bash", command, f"Refused: {inside.reason}.")
        leaving = has_sandbox and bool(outside)
        await self._consent("bash", command, outside, leaving=leaving)
        return False

    def _is_private(self, path: str) -> bool:
        """Not even `--yes` puts a file that the read rules guard into the log unasked."""
        return self._gate.judge("read", str(self._place.root / path), self._place).level != "allow"

    def _is_scratch(self, path: str) -> bool:
        return self._gate.rules.permissions.is_scratch(path, self._place)

    def _is_undoable(self) -> bool:
        """Whether the actor can now write in the user's own tree, as opposed to a copy."""
        return not (self._place.original or self._actor.write_refusal())

    def _require_writer(self, action: Action) -> None:
        if action == "edit" and (refusal := self._actor.write_refusal()):
            raise ToolError(f"Refused: {refusal}.")
