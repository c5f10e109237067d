"""The copies of one fan-out, from their making to their way back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from oceancode.errors import Stop, ToolError
from oceancode.session import checkpoint
from oceancode.session.log import Log
from oceancode.text import clip, headline, name_files
from oceancode.workflow.checks import Attempt
from oceancode.workflow.scope import Broken, Final, Scope
from oceancode.workflow.stage import Stage
from oceancode.workspace.local.copies import Conflict, Copies, Copy, Patch, clear_stale_copies
from oceancode.workspace.place import Place

if TYPE_CHECKING:
    from oceancode.engine.engine import Engine


class CopySet:
    def __init__(self, stage: Stage, origin: Place, key: str) -> None:
        self.attempts: list[Attempt] = []
        self._stage, self._engine, self._journal = stage, stage.engine, stage.journal
        self._origin, self._key = origin, key
        owner = f"{self._engine.session.id} {self._journal.id} {key}"
        self._copies = Copies(origin, owner, self._engine.settings.copies.include)
        self._open: dict[int, Copy] = {}

    async def enter(self, number: int, scope: Scope) -> Scope:
        """The branch's scope inside its copy. If an earlier copy was lost, so are its steps."""
        self._stage.display.say("Making copies")
        copy = await self._copy(number)
        noted = self._journal.get(scope.key) or {"copies": 0}
        if copy.fresh or not noted["copies"]:
            noted = self._journal.note(scope.key, copies=noted["copies"] + 1)
        return replace(scope, key=f"{scope.key}/copy{noted['copies']}", place=copy.place)

    async def set_up(self, scope: Scope) -> None:
        command, gate = self._engine.settings.copies.setup, self._engine.gate
        if not command or self._journal.get(f"{scope.key}/setup"):
            return
        self._stage.display.say(f"Running: {headline(command)}")
        try:
            code, output = await gate.run(gate.errand("a copy's set-up", scope.place), command)
        except ToolError as error:
            raise Broken("failed", f"copies.setup was not run: {error}") from None
        if code:
            raise Broken("failed", f"copies.setup exited {code}:\n{clip(output.strip(), 2000)}")
        self._journal.note(f"{scope.key}/setup", command=command)

    async def patch(self, number: int) -> Patch:
        return await self._open[number].patch()

    async def bring_back(self, attempts: Sequence[Attempt], words: str) -> str:
        """All or nothing. Returns `words` with the files that changed."""
        key = f"{self._key}/landed"
        if not (noted := self._journal.get(key)):
            files = await self._land(attempts)
            line = f"{words}: {name_files(files) or 'no file changed'}"
            noted = self._journal.note(key, line, remark=line)
        return str(noted["remark"])

    def where_kept(self) -> str:
        patches = [each.patch for each in self.attempts if each.files]
        return f" (the copies' work is kept in {', '.join(patches)})" if patches else ""

    async def remove(self) -> None:
        self.release()
        await self._copies.remove()

    def release(self) -> None:
        """Leave the copies on disk, for a resume."""
        for copy in self._open.values():
            self._engine.copy_snapshots.pop(copy.place.root, None)
        self._open.clear()
        self._copies.release()

    async def _copy(self, number: int) -> Copy:
        if number not in self._open:
            copy = self._open[number] = await self._copies.open(str(number))
            self._engine.copy_snapshots[copy.place.root] = copy.snapshots
        return self._open[number]

    async def _land(self, attempts: Sequence[Attempt]) -> list[str]:
        engine, copies = self._engine, []
        for attempt in attempts:
            copies.append(await self._copy(attempt.number))
            if attempt.files and not (await copies[-1].patch()).files:
                raise Final("failed", f"copy {attempt.number} has been removed, so nothing changed")
        if not engine.runs.may_write and any(each.files for each in attempts):
            raise Stop("cannot-run", "bringing a copy back needs the build agent")
        async with engine.writers.holding(self._stage.caller, self._origin):
            landed = False
            try:
                if not self._origin.original:
                    await engine.runs.changes.before_command(lambda: landed)
                return await self._copies.bring_back(copies, engine.session.warn)
            except Conflict as conflict:
                self.attempts = []  # the message has the paths that matter
                raise Final("failed", str(conflict)) from None
            finally:
                landed = True
                await engine.runs.settle()


async def clear_leftovers(engine: Engine) -> None:
    """Remove the copies of every workflow of this project that can no longer be resumed."""

    def resumable(owner: str) -> bool:
        session, _, rest = owner.partition(" ")
        state = engine.state
        if session != engine.session.id:
            try:
                state = checkpoint.load(Log(engine.session.folder.with_name(session)))
            except Stop:
                return True  # a newer version's session
        return rest.partition(" ")[0] in state.workflows

    await clear_stale_copies(engine.project.root, resumable)
