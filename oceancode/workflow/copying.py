"""The copies of one fan-out, from their making to their way back."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from oceancode.engine.services.access import CallAccess
from oceancode.engine.services.gate import EngineActor, Gate
from oceancode.errors import Stop, ToolError
from oceancode.excerpts import excerpt
from oceancode.session import checkpoint
from oceancode.session.log import Log
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.text import headline, name_files
from oceancode.workflow.check_results import Attempt
from oceancode.workflow.context import WorkflowContext
from oceancode.workflow.scope import CheckFailed, FinalStop, Scope, StepFailed
from oceancode.workspace.backend import Backend
from oceancode.workspace.local.copies import Conflict, Copies, Copy, Patch, clear_stale_copies
from oceancode.workspace.place import Place
from oceancode.workspace.places import Places, WorkspaceLost

T = TypeVar("T")


class CopySet:
    def __init__(
        self,
        session: Session,
        project: Project,
        gate: Gate,
        places: Places,
        context: WorkflowContext,
        origin: Place,
        key: str,
    ) -> None:
        self.attempts: list[Attempt] = []
        self._session, self._project, self._gate = session, project, gate
        self._places, self._context, self._journal = places, context, context.journal
        self._origin, self._key = origin, key
        owner = f"{session.id} {self._journal.id} {key}"
        self._copies = Copies(origin, owner, project.settings.copies.include)
        self._open: dict[int, Copy] = {}

    async def enter(self, number: int, scope: Scope) -> Scope:
        """Return a branch's scope in its copy. If an earlier copy was lost, so are its steps."""
        name = self._places.name_for(number, self._origin)
        self._context.display.say(f"Making copies{name and f' on {name}'}")
        copy = await self._copy(number)
        noted = self._journal.get(scope.key) or {"copies": 0}
        if copy.fresh or not noted["copies"]:
            noted = self._journal.note(scope.key, copies=noted["copies"] + 1)
        key = f"{scope.key}/copy{noted['copies']}"
        return replace(scope, key=key, backend=self._places.here(copy))

    async def work_in(self, number: int, scope: Scope, work: Callable[[Scope], Awaitable[T]]) -> T:
        """Set a branch's copy up where it is to be, and do the work there."""
        name, key = self._places.name_for(number, self._origin), f"{scope.key}/finished"
        if self._journal.get(key):  # Its steps are only read from the journal.
            return await work(scope)

        async def to_its_end(backend: Backend) -> T:
            try:
                results = await work(replace(scope, backend=backend))
            except CheckFailed:
                self._note_finished(key, name)
                raise
            self._note_finished(key, name)
            return results

        try:
            return await self._places.work_in(
                self._open[number],
                name,
                to_its_end,
                lambda backend: self._set_up(replace(scope, backend=backend)),
                was_set_up=bool(self._journal.get(f"{scope.key}/setup")),
            )
        except WorkspaceLost as lost:
            raise StepFailed("failed", str(lost)) from None

    def _note_finished(self, key: str, workspace: str) -> None:
        if workspace:
            self._journal.note(key, workspace=workspace)

    async def _set_up(self, scope: Scope) -> None:
        if not (command := self._project.settings.copies.setup):
            return
        self._context.display.say(f"Running: {headline(command)}")
        actor = EngineActor("a copy's set-up", scope.backend, self._context.caller.run)
        workspace = CallAccess(self._gate, actor).workspace()
        try:
            code, output = await workspace.run(command, keep_background=True)
        except ToolError as error:
            raise StepFailed("failed", f"copies.setup was not run: {error}") from None
        if code:
            raise StepFailed(
                "failed", f"copies.setup exited {code}:\n{excerpt(output.strip(), 2000)}"
            )
        self._journal.note(f"{scope.key}/setup", command=command)

    async def patch(self, number: int) -> Patch:
        """Return a copy's work. Its diff only names the files that may not be read."""
        copy = self._open[number]
        actor = EngineActor("a copy's diff", self._places.here(copy), self._context.caller.run)
        patch = await copy.patch()
        workspace = CallAccess(self._gate, actor).workspace()
        return replace(patch, diff=workspace._readable_part(patch.diff))

    async def bring_back(self, attempts: Sequence[Attempt], words: str) -> str:
        """Apply the attempts' work, all or nothing. Return `words` with the files that changed."""
        key = f"{self._key}/landed"
        if not (noted := self._journal.get(key)):
            self._context.display.say("Applying the work")
            files = await self._apply(attempts)
            line = f"{words}: {name_files(files) or 'no file changed'}"
            landed = [f"{self._key}/branch{each.number}/" for each in attempts]
            noted = self._journal.note(key, line, remark=line, landed=landed)
        return str(noted["remark"])

    def where_kept(self) -> str:
        patches = [each.patch for each in self.attempts if each.files]
        return f" (the copies' work is kept in {', '.join(patches)})" if patches else ""

    async def remove(self) -> None:
        self.release()
        await self._copies.remove()

    def release(self) -> None:
        """Leave the copies on disk, for a resume."""
        self._open.clear()
        self._copies.release()

    async def _copy(self, number: int) -> Copy:
        if number not in self._open:
            self._open[number] = await self._copies.open(str(number))
        return self._open[number]

    async def _apply(self, attempts: Sequence[Attempt]) -> list[str]:
        run, copies = self._context.caller.run, []
        for attempt in attempts:
            copies.append(copy := await self._copy(attempt.number))
            # A fork of the session has no copies of its own, and old ones are cleared away.
            is_lost = attempt.files and not (await copy.patch()).files
            if is_lost and not await copy.restore(Path(attempt.patch)):
                gone = f"copy {attempt.number} is gone, and its patch no longer fits"
                raise FinalStop("failed", f"{gone}, so nothing changed")
        if not run.may_write and any(each.files for each in attempts):
            raise Stop("cannot-run", "bringing a copy back needs the build agent")
        async with run.writers.holding(self._context.caller, self._origin.root):
            applied = False
            try:
                if not self._origin.original:
                    await run.undo.recorder.before_command(lambda: applied)
                files = await self._copies.bring_back(copies, self._session.warn)
                for copy in copies:
                    if not await copy.travels_whole():  # Its tests no longer speak for these files.
                        await run.witness.forget(self._places.here(copy), self._journal.id)
                return files
            except Conflict as conflict:
                self.attempts = []  # The message has the paths that matter.
                raise FinalStop("failed", str(conflict)) from None
            finally:
                applied = True
                await run.undo.settle()


async def clear_leftovers(session: Session, root: Path, *, old_too: bool) -> None:
    """Remove the copies of every workflow of this project that can no longer be resumed."""

    def resumable(owner: str) -> bool:
        session_id, _, rest = owner.partition(" ")
        state = session.state
        if session_id != session.id:
            try:
                state = checkpoint.load(Log(session.folder.with_name(session_id)))
            except Stop:
                return True  # A newer version wrote that session.
        return rest.partition(" ")[0] in state.workflows

    await clear_stale_copies(root, resumable, old_too=old_too)
