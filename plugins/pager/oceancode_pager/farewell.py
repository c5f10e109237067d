"""The pager's last lines say whether work goes on, and how to come back."""

import asyncio

from oceancode import CannotRun, Client, attach
from oceancode_pager import other_sessions
from oceancode_pager.session import Session

_SECONDS_TO_NOTICE = 0.1
"""A session's process gets this long to notice that the pager has left."""
_SECONDS_TO_END = 5


def lines(session: Session, *, is_lost: bool) -> list[str]:
    """Call this once the session has been left. A lost one's error has already its own words."""
    own = [] if is_lost else [asyncio.run(_about(session.client))]
    left = set(session.left_running) - {session.client.session_id}
    others = [each for each in other_sessions.at_work() if each["id"] in left] if left else []
    return [*map(other_sessions.described, others), *filter(None, own)]


async def _about(left: Client) -> str:
    """Ask the process, since what goes on depends on other front ends and on earlier detaches.

    This also waits for a process that is closing, so that the next command finds the session free.
    """
    session = left.session_id
    come_back = f"To come back: oceancode attach {session}"
    await asyncio.sleep(_SECONDS_TO_NOTICE)
    try:
        async with asyncio.timeout(_SECONDS_TO_END), attach(session) as client:
            if (await client.query("overview"))["can_detach"]:
                return f"The work goes on. {come_back}"
            return come_back if _has_history(left) else ""
    except TimeoutError:
        return f"The session's process has not ended.\nTo end it: oceancode sessions stop {session}"
    except CannotRun:
        if any(each["id"] == session for each in other_sessions.at_work()):
            return f"The work goes on. {come_back}"
        resume = f"The session is closed. To come back: oceancode --resume {session}"
        return resume if _has_history(left) else ""


def _has_history(client: Client) -> bool:
    return any(each["type"] == "message" for each in client.history(start=0))
