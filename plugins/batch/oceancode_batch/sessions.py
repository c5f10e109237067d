"""Opens a job's sessions, within its share, and passes on what happens in them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, cast

from oceancode import CannotRun, Client, Event, Json, Launch, ToolContext
from oceancode_batch.fences import merged
from oceancode_batch.lease import Lease
from oceancode_batch.step import TOOL, Step
from oceancode_batch.tab import Tab

_UNWANTED = ["neighbours", "notify"]
"""A clone has no neighbour, and nobody wants a message for each of a thousand attempts."""


class Sessions:
    def __init__(self, job: Json, lease: Lease) -> None:
        self._job, self._lease = job, lease
        self._running: Client | None = None
        self._is_paid_for = False
        """A model has worked, and that is worth the moment that it takes to bring it back."""
        self.was_cut_off = False
        self._tab = Tab(lease.tell)
        self.model: str | None = None

    @property
    def bill(self) -> Json:
        return {"bill": self._tab.spent, "priced": self._tab.is_priced}

    def interrupt(self) -> bool:
        """Stop the run, so that its bill is whole. Return False if the job is to be cancelled."""
        if self._running:
            self._running.send({"type": "interrupt"})
        return self._running is not None or self._is_paid_for

    @asynccontextmanager
    async def open(
        self,
        root: Path,
        settings: Json,
        *,
        choices: Json | None = None,
        plugins: Sequence[object] = (),
        test_command: str | None = None,
        is_bounded: bool = True,
    ) -> AsyncIterator[Client]:
        job = self._job
        own = {"plugins": {"disabled": _UNWANTED}}
        launch = Launch(
            choices=job["choices"] | (choices or {}),
            bounds={
                "max_cost": job.get("share") if is_bounded else None,
                "max_time": None,
                "max_steps": job["max_steps"],
            },
            interactive=False,
            assume_yes=job["yes"],
            cwd=root,
            plugins={f"batch-job-{number}": each for number, each in enumerate(plugins)},
            allow=[(action, pattern) for action, pattern in job["allow"]],
            test_command=test_command,
            sections=merged(merged(job["settings"], own), settings),
            asks_for_money=True,
        )
        client = Client(launch)
        try:
            async with client:
                yield client
        finally:
            async for event in client.events():  # Closing may still settle a request.
                self._note(event, is_shown=False)

    async def run(self, client: Client, prompt: str) -> Json:
        """Return the result of the prompt."""
        await client.submit(prompt)
        return await self._follow(client, is_shown=True)

    async def within(
        self,
        root: Path,
        settings: Json,
        step: Callable[[ToolContext], Awaitable[Json]],
        **options: Any,
    ) -> Json:
        """Do `step` as a tool call that no model asked for, under a session's rules and sandbox."""
        options["plugins"] = [*options.get("plugins", ()), own := Step(step)]
        alone = {"plugins": {"disabled": ["mcp", "awake"]}, "auto": {"pickers": []}}
        async with self.open(root, merged(alone, settings), **options) as client:
            return await self.take(client, own)

    async def take(self, client: Client, step: Step, choices: Json | None = None) -> Json:
        """Do a step in a session that has it as a plugin. The `choices` hold for it alone."""
        if choices:
            client.send({"type": "choose", "choices": choices})
        client.send({"type": "call", "tool": TOOL, "arguments": {}})
        result = await self._follow(client, is_shown=False)
        if choices:
            usual = {key: self._job["choices"].get(key) for key in choices}
            client.send({"type": "choose", "choices": usual})
        if not step.done.done():
            raise CannotRun(result["detail"] or "a hook refused the batch's own step")
        return step.done.result()

    async def _follow(self, client: Client, *, is_shown: bool) -> Json:
        if not client.running:
            raise CannotRun("the prompt is a slash command that starts no run; reword it")

        def set_the_cap(share: float) -> None:
            with suppress(CannotRun):
                client.send({"type": "bound", "max_cost": share})

        self._running, self._lease.on_share = client, set_the_cap
        try:
            async for event in client.events():
                self._note(event, is_shown=is_shown)
                if event["type"] == "result":
                    break
        finally:
            self._running = None
        result: Json = {key: value for key, value in event.items() if key not in ("t", "at")}
        self._is_paid_for = is_shown
        self.was_cut_off = bool(self._lease.stopped) and result["reason"] != "done"
        if self._lease.stopped and not self._is_paid_for:
            raise asyncio.CancelledError
        return result

    def _note(self, event: Event, *, is_shown: bool) -> None:
        tell = self._lease.tell
        self._tab.note(event)
        if event["type"] == "routed":
            self.model = self.model or event["model"]
        elif event["type"] == "tool_started" and is_shown:
            tell({"doing": f"{event['name']} {event['title']}"[:200]})
        elif event["type"] == "retrying":
            tell({"doing": event["line"][:200], "waits": event["seconds"]})
        if is_shown and "at" in event and event["type"] not in ("bounds", "reserved", "released"):
            tell({"event": cast(Json, event)})
