"""Decides, with the user if they are there, what becomes of a worktree when its session is left."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from oceancode.cli.worktrees import asking, settling
from oceancode.cli.worktrees.asking import tell
from oceancode.errors import Stop
from oceancode.host.live_sessions import live_sessions
from oceancode.host.worktrees import keeping
from oceancode.host.worktrees.sessions import conversations
from oceancode.workspace.local.worktrees.work import Work
from oceancode.workspace.local.worktrees.worktree import Worktree

_SECONDS_TO_CLOSE = 3
_BRING, _KEEP, _DROP = ("b", "bring", "bring back"), (None, "", "k", "keep"), ("d", "drop")


def end(tree: Worktree, *, asks: bool) -> None:
    """This never fails the command: whatever goes wrong, the worktree is kept."""
    try:
        with keeping.as_refusals():
            asking.run(_end(tree, asks and asking.is_someone_there()))
    except KeyboardInterrupt:
        tell("")
    except Stop as error:
        tell(f"oceancode: {error.detail}")
    if tree.is_whole:
        tell(settling.where_it_is(tree))


async def _end(tree: Worktree, asks: bool) -> None:
    if not (await _is_left(tree) and tree.is_whole):
        return
    with keeping.holding(tree.main, tree.name):
        work = await Work.of(tree)
        if not (work.is_unmerged or conversations(tree.root)):
            await settling.remove(tree, lambda _: None)
            tell(f"Removed worktree {tree.name}, in which nothing was done.")
            return
        tell(settling.described(work))
        if asks:
            await _offer(work)


async def _is_left(tree: Worktree) -> bool:
    """Whether no session is live in it, once an idle one has had time to close."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_CLOSE):
            while live := live_sessions(root=tree.root):
                if any(each["state"] != "idle" for each in live):
                    return False
                await asyncio.sleep(0.05)
            return True
    return False


async def _offer(work: Work) -> None:
    while True:
        can_come_back = work.files or work.commits
        offer = (
            "[b]ring it back, [k]eep it or [d]rop it" if can_come_back else "[k]eep or [d]rop it"
        )
        if (answer := await asking.ask(f"{offer}? [k]")) in _KEEP:
            return None
        if answer not in (*_DROP, *(_BRING if can_come_back else ())):
            continue
        # The question may have waited for hours, while files changed or a session began.
        keeping.require_unused(work.tree)
        work = await Work.of(work.tree)
        if answer in _BRING:
            return await settling.bring_back(work, tell)
        if not work.is_unmerged or await settling.agrees_to_drop(work):
            keeping.require_unused(work.tree)
            return await settling.drop(await Work.of(work.tree), tell)
