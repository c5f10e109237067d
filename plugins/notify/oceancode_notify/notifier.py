"""Decides which events are worth a notification."""

import asyncio

from oceancode import Event, SessionContext, Watcher
from oceancode_notify import channels, notification
from oceancode_notify.notification import Notification
from oceancode_notify.progress import Progress
from oceancode_notify.settings import NotifySettings

_PAUSE = "pause"


class Notifier(Watcher):
    def __init__(self, ctx: SessionContext) -> None:
        self._ctx = ctx
        self._settings: NotifySettings = ctx.project.sections.get("notify") or NotifySettings()
        self._urls = channels.usable_urls(ctx, self._settings.urls)
        self._quiet_until = 0.0
        self._paused_until = 0.0
        self._hold_ups: dict[str, tuple[asyncio.Future[None], asyncio.Task[None]]] = {}
        """For each open card, pause and silent job: its end, and the task that announces it."""
        self._progress = Progress(ctx)
        self._posting: asyncio.Task[None] | None = None

    async def notice(self, event: Event) -> None:
        quiet, root = self._settings.quiet_seconds, self._ctx.project.root
        session = self._ctx.session_id
        match event["type"]:
            case "run_started" if not event["continues"]:
                self._quiet_until = event["t"] + quiet
            case "status" if event["running"]:
                self._progress.status = event
                self._start_posting()
            case "row":
                self._progress.follow(event["row"])
            case "ask":
                await self._announce(event["id"], notification.of_card(event, root, session))
            case "silent":
                await self._announce(event["id"], notification.of_silence(event, root, session))
            case "paused" if event["until"] != self._paused_until:
                self._paused_until = event["until"]
                await self._announce(_PAUSE, notification.of_pause(event, root, session))
            case "ask_closed" | "job_ended":
                await self._end(event["id"])
            case "unpaused":
                await self._end(_PAUSE)
            case "result":
                await self._wind_up()
                by_hand = event["reason"] == "interrupted" and "the user" in event["detail"]
                # A user who has just stopped the run is not away.
                if event["seconds"] >= quiet and not (by_hand and self._ctx.interactive):
                    await self._send(notification.of_result(event, root))

    async def _announce(self, subject: str, item: Notification) -> None:
        """Send once the quiet time is over, unless the subject has ended by then."""

        async def send_unless_ended() -> None:
            if delay <= 0 or not await self._ctx.clock.finishes(ended, delay):
                await self._send(item)

        await self._end(subject)
        ended, delay = asyncio.Future[None](), self._quiet_until - self._ctx.clock.now()
        # The wait is a task, since the subject's end must be heard meanwhile.
        self._hold_ups[subject] = ended, self._ctx.start_task(send_unless_ended())

    async def _end(self, subject: str) -> None:
        if subject in self._hold_ups:
            ended, task = self._hold_ups.pop(subject)
            ended.set_result(None)
            await asyncio.wait([task])

    def _start_posting(self) -> None:
        settings = self._settings
        is_wanted = "progress" in settings.on and (settings.command or self._urls)
        if is_wanted and (self._posting is None or self._posting.done()):
            self._posting = self._ctx.start_task(self._post_progress())

    async def _post_progress(self) -> None:
        ctx = self._ctx
        async for standing in self._progress.news(not_before=self._quiet_until):
            root, now = ctx.project.root, ctx.clock.now()
            await self._send(notification.of_progress(standing, now, root, ctx.session_id))

    async def _wind_up(self) -> None:
        """End the run's tasks, so that no word of it comes after its result."""
        self._paused_until = 0
        if self._posting and self._posting.cancel():
            await asyncio.wait([self._posting])
        for subject in list(self._hold_ups):
            await self._end(subject)

    async def _send(self, item: Notification) -> None:
        ctx, settings = self._ctx, self._settings
        if item.event not in settings.on:
            return
        # In an interactive session, the front end owns the terminal.
        if settings.terminal and not ctx.interactive and item.event != "progress":
            channels.to_terminal(item)
        await asyncio.gather(
            channels.to_command(ctx, settings.command, item),
            channels.to_urls(ctx, self._urls, item),
        )
