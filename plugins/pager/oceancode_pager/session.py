"""The pager reaches the engine through one `Session`, which can switch to another conversation."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Self

from oceancode import CannotRun, Client, Event, Launch
from oceancode_pager.joining import Joined, join, loss
from oceancode_pager.settings import PagerSettings

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_SECONDS_TO_KEEP = 2
_SECONDS_TO_STOP = 10
_LOOK_SECONDS = 0.02


class Session:
    """This object holds the open session. `switch` replaces its `client` and `activity`."""

    def __init__(self, launch: Launch, joined: Joined) -> None:
        self.launch, self.client, self.activity = launch, joined.client, joined.activity
        self.is_open = True
        self.now: Callable[[], float] = launch.clock.now if launch.clock else time.time
        self.changing = asyncio.Lock()
        """What is submitted during a change of session waits for this, and goes to the next."""
        self.owes_asking = False
        """The user chose to be asked, and has since joined a session that has its own access."""
        self.left_running: list[str] = []
        """These are the ids of the sessions that were detached from for another."""
        self.unkept: list[str] = []
        """These prompts are not yet in the project's history."""
        self._submissions = 0
        self._is_stopping = False
        self._in_turn = asyncio.Lock()
        self._to_read: asyncio.Queue[Joined] = asyncio.Queue()
        self._to_read.put_nowait(joined)

    @classmethod
    async def open(cls, launch: Launch, coming: Awaitable[Client]) -> Self:
        # Textual starts tasks eagerly where Python can, and the engine is not written for that.
        asyncio.get_running_loop().set_task_factory(None)
        return cls(launch, await join(coming))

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
        """Return whether the events so far show work. This never asks the session's process."""
        rows = self.activity.live_rows
        return self.activity.running or any(row["kind"] != "queued" for row in rows)

    @property
    def may_be_running(self) -> bool:
        """Unlike the events, this knows of a run that was started an instant ago."""
        return self.activity.running or bool(self._submissions) or self.client.running

    async def submit(self, text: str, images: list[str]) -> None:
        self._submissions += 1
        try:
            await self.until_stopped()
            await self.client.submit(text, images)
        finally:
            self._submissions -= 1

    def interrupt(self) -> bool:
        """Stop the run, or else the user's latest shell command. Return whether one was running."""
        if self.may_be_running:
            self.client.send({"type": "interrupt"})
            self._is_stopping = self.client.running
        elif shells := [row for row in self.activity.live_rows if row["kind"] == "shell"]:
            self.client.send({"type": "stop", "id": shells[-1]["id"]})
        else:
            return False
        return True

    async def until_stopped(self) -> None:
        """Wait for a run that was just interrupted. It would queue a prompt, and never read it."""
        async with self._in_turn:
            await _while(lambda: self._is_stopping and self.client.running)
            self._is_stopping = False

    async def halt(self) -> None:
        """Stop all the work, and wait until it has stopped."""
        self.client.send({"type": "halt"})
        while self.client.running:
            await asyncio.sleep(_LOOK_SECONDS)

    async def until_jobs_end(self) -> None:
        """Wait for the jobs that were halted, since they may write as they end."""
        await _while(lambda: self.busy)

    async def keep_prompts(self) -> None:
        """Add `unkept` to the history. That is a convenience, so a failure is not reported."""
        with suppress(CannotRun):
            while self.unkept:
                await self.client.query("keep_prompt", text=(text := self.unkept[0]))
                self.unkept = [each for each in self.unkept if each != text]

    async def switch(self, joined: Joined) -> None:
        """Put another session in place of this one, which is only left."""
        left, self.client, self.activity = self.client, joined.client, joined.activity
        await left.close()
        self._to_read.put_nowait(joined)

    async def listen(self, listener: Callable[[Event], None]) -> CannotRun:
        """Pass each new event to `listener`, across every `switch`.

        If the open session is lost, return why. It is never opened again, since a kill is final.
        """
        while True:
            joined, event = await self._to_read.get(), None
            async for event in joined.events:
                if self._shows(joined):
                    self.owes_asking &= not (
                        event["type"] == "chosen" and "access" in event["choices"]
                    )
                    self._is_stopping &= event["type"] != "result"
                    self.activity.follow(event)
                    listener(event)
            if self._shows(joined):
                return await loss(joined.client, event)

    async def close(self) -> None:
        """Leave the session. Its process decides what goes on."""
        if self.is_open:
            self.is_open = False
            with suppress(TimeoutError):
                await asyncio.wait_for(self.keep_prompts(), _SECONDS_TO_KEEP)
            await self.client.close()

    def _shows(self, joined: Joined) -> bool:
        return self.is_open and joined.client is self.client


async def _while(is_ending: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while is_ending() and time.monotonic() < deadline:
        await asyncio.sleep(_LOOK_SECONDS)
