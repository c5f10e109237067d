"""Reaches a session's process. Textual is not imported here, so that both can load at once."""

from collections.abc import Awaitable

from oceancode import Client, Launch, attach


def connect(launch: Launch) -> Awaitable[Client]:
    """Start the session's process at once, or join the one that is live."""
    # A test's plugins and clock are objects, which cannot go to another process.
    return _in_process(launch) if launch.plugins or launch.clock else attach(launch)


async def _in_process(launch: Launch) -> Client:
    return Client(launch)
