"""Decides which events are worth a notification."""

import asyncio
from contextlib import suppress

from oceancode import Event, SessionContext, Watcher
from oceancode_notify import channels, notification
from oceancode_notify.settings import NotifySettings


class Notifier(Watcher):
    def __init__(self, ctx: SessionContext) -> None:
        self._ctx = ctx
        self._settings: NotifySettings = ctx.project.sections.get("notify") or NotifySettings()
        self._urls = channels.usable_urls(ctx, self._settings.urls)
        self._run_started = 0.0
        self._open_cards: dict[str, tuple[asyncio.Event, asyncio.Task[None]]] = {}
        """For each open card, an event that is set when it closes, and the task to announce it."""

    async def notice(self, event: Event) -> None:
        quiet, root = self._settings.quiet_seconds, self._ctx.project.root
        match event["type"]:
            case "run_started" if not event["continues"]:
                self._run_started = event["t"]
            case "ask":  # The wait is a task, since the card's closing must be heard meanwhile.
                closed, delay = asyncio.Event(), self._run_started + quiet - event["t"]
                announcing = self._send_unless(closed, delay, notification.of_card(event, root))
                self._open_cards[event["id"]] = closed, asyncio.create_task(announcing)
            case "ask_closed" if event["id"] in self._open_cards:
                closed, task = self._open_cards.pop(event["id"])
                closed.set()
                await task
            case "result" if event["seconds"] >= quiet:
                by_hand = event["reason"] == "interrupted" and "the user" in event["detail"]
                # A user who has just stopped the run is not away.
                if not (by_hand and self._ctx.interactive):
                    await self._send(notification.of_result(event, root))

    async def _send_unless(
        self, closed: asyncio.Event, seconds: float, item: notification.Notification
    ) -> None:
        """Send a notification after this many seconds, unless its card has closed by then."""
        with suppress(TimeoutError):
            await asyncio.wait_for(closed.wait(), seconds)
        if seconds <= 0 or not closed.is_set():
            await self._send(item)

    async def _send(self, item: notification.Notification) -> None:
        ctx, settings = self._ctx, self._settings
        if item.event not in settings.on:
            return
        # In an interactive session, the front end owns the terminal.
        if settings.terminal and not ctx.interactive:
            channels.to_terminal(item)
        await asyncio.gather(
            channels.to_command(ctx, settings.command, item),
            channels.to_urls(ctx, self._urls, item),
        )
