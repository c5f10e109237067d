"""Decides which events are worth a notification."""

import asyncio
from contextlib import suppress

from oceancode import Event, SessionContext
from oceancode_notify import channels, notification
from oceancode_notify.settings import NotifySettings


class Notifier:
    def __init__(self, ctx: SessionContext) -> None:
        self._ctx = ctx
        self._settings: NotifySettings = ctx.project.sections.get("notify") or NotifySettings()
        self._urls = channels.usable_urls(ctx, self._settings.urls)
        self._run_started = 0.0
        self._closed: dict[str, asyncio.Event] = {}
        """An event for each open card that is not yet announced. It is set when the card closes."""

    async def notice(self, event: Event) -> None:
        quiet, root = self._settings.quiet_seconds, self._ctx.project.root
        match event["type"]:
            case "run_started" if not event["continues"]:
                self._run_started = event["t"]
            case "ask" if await self._stays_open(
                event["id"], self._run_started + quiet - event["t"]
            ):
                await self._send(notification.of_card(event, root))
            case "ask_closed" if event["id"] in self._closed:
                self._closed[event["id"]].set()
            case "result" if event["seconds"] >= quiet:
                by_hand = event["reason"] == "interrupted" and "the user" in event["detail"]
                # A user who has just stopped the run is not away.
                if not (by_hand and self._ctx.interactive):
                    await self._send(notification.of_result(event, root))

    async def _stays_open(self, card: str, seconds: float) -> bool:
        if seconds <= 0:
            return True
        closed = self._closed[card] = asyncio.Event()
        with suppress(TimeoutError):
            await asyncio.wait_for(closed.wait(), seconds)
        del self._closed[card]
        return not closed.is_set()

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
