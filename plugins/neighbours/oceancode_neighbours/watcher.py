"""Looks for other writers each time that a run begins to write."""

from oceancode import Event, SessionContext, Watcher, live_sessions


class Neighbours(Watcher):
    def __init__(self, ctx: SessionContext) -> None:
        self._ctx = ctx
        self._named: set[str] = set()

    async def notice(self, event: Event) -> None:
        # Nothing is awaited, so that even the shortest run has the warning in its result.
        for other in live_sessions(self._ctx.session_id, self._ctx.project.root):
            if other["writes"] and other["id"] not in self._named:
                self._named.add(other["id"])
                self._ctx.warn(
                    f"Session {other['id']} writes in this tree too, so the two may overwrite "
                    "each other's work. `oceancode --worktree NAME` gives a task its own tree."
                )
