"""The pager reaches the engine through one `Session`, which can switch to another conversation."""

import asyncio
import time
from collections.abc import Callable
from typing import Self

from oceancode import Client, Event, Launch
from oceancode_pager.activity import Activity
from oceancode_pager.settings import PagerSettings

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


class Session:
    """This object holds the open session. `switch` replaces its `client` and `activity`."""

    def __init__(self, launch: Launch, client: Client, activity: Activity) -> None:
        self.launch, self.client, self.activity = launch, client, activity
        self.is_open = True
        self.now: Callable[[], float] = launch.clock.now if launch.clock else time.time
        self.first_status = asyncio.Event()
        self._clients_to_read: asyncio.Queue[Client] = asyncio.Queue()
        self._clients_to_read.put_nowait(client)

    @classmethod
    async def open(cls, launch: Launch) -> Self:
        # Textual starts tasks eagerly where Python can, and the engine is not written for that.
        asyncio.get_running_loop().set_task_factory(None)
        client = Client(launch)
        return cls(launch, client, await _initial_activity(client))

    @property
    def settings(self) -> PagerSettings:
        section: PagerSettings | None = self.client.project.sections.get("pager")
        return section or PagerSettings()

    @property
    def notifies(self) -> bool:
        """Return the setting `notify.terminal`, which is on if its plugin's section is missing."""
        return bool(getattr(self.client.project.sections.get("notify"), "terminal", True))

    @property
    def busy(self) -> bool:
        rows = self.activity.live_rows
        return self.client.running or any(row["kind"] != "queued" for row in rows)

    def interrupt(self) -> bool:
        """Stop the run, or else the user's latest shell command. Return whether one was running."""
        if self.client.running:
            self.client.send({"type": "interrupt"})
        elif shells := [row for row in self.activity.live_rows if row["kind"] == "shell"]:
            self.client.send({"type": "stop", "id": shells[-1]["id"]})
        else:
            return False
        return True

    async def switch(self, launch: Launch) -> None:
        """Open another session in place of this one, which stays open if that fails."""
        client = Client(launch)
        await self.close()
        self.client, self.launch, self.is_open = client, launch, True
        self.first_status.clear()
        self.activity = await _initial_activity(client)
        self._clients_to_read.put_nowait(client)

    async def listen(self, listener: Callable[[Event], None]) -> None:
        """Pass each new event to `listener`, across every `switch`, until cancelled.

        Events from before a session was opened never come this way, so no old card is reopened.
        """
        while True:
            client = await self._clients_to_read.get()
            async for event in client.events():
                if self.is_open and client is self.client:
                    self.activity.follow(event)
                    listener(event)
                    if event["type"] == "status":
                        self.first_status.set()

    async def close(self) -> None:
        if self.is_open:
            self.is_open = False
            await self.client.close()


async def _initial_activity(client: Client) -> Activity:
    overview = await client.query("overview")
    plan = {row["id"]: row for row in overview["plan"]}
    activity = Activity(
        plan=plan, queued=overview["queued"], proposed_plan=overview["proposed_plan"]
    )
    if any("owner" in row for row in plan.values()):
        activity.script_can_resume = any(row["status"] != "done" for row in plan.values())
        for agent in await client.query("agents"):
            activity.name_agent(agent["id"], agent["name"], agent["title"])
    return activity
