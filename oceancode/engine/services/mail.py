"""Words for an agent. Mail is sent, waits in the log, and is delivered between steps."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from itertools import takewhile

from oceancode.protocol.events import ImageData, Keep, MailDelivered, MailSent, Sender
from oceancode.session.session import Session


class Mail:
    def __init__(self, session: Session) -> None:
        self.listeners: list[Callable[[], None]] = []
        """These are called when mail is sent that should start a turn."""
        self._session = session
        self._sleepers: dict[str, asyncio.Event] = {}

    def send(
        self,
        agent: str,
        sender: Sender,
        text: str,
        images: Sequence[ImageData] = (),
        *,
        quiet: bool = False,
        mode: str | None = None,
        keep: Keep | None = None,
        card: str | None = None,
    ) -> str:
        """Leave words for an agent's next step, and return their id.

        Quiet mail starts no turn. Mail with a `mode` is a prompt that waits for a run of its own.
        """
        mail_id = self._session.next_id("q", "queued")
        mail: MailSent = {
            "type": "queued",
            "id": mail_id,
            "agent": agent,
            "sender": sender,
            "text": text,
        }
        if images:
            mail["images"] = list(images)
        if quiet:
            mail["quiet"] = True
        if mode:
            mail["mode"] = mode
        if keep:
            mail["keep"] = keep
        if card:
            mail["card"] = card
        self._session.record(mail)
        for listener in () if quiet else self.listeners:
            listener()
        self.wake(agent)
        return mail_id

    def deliver(
        self,
        agent: str,
        sender: Sender,
        text: str,
        images: Sequence[ImageData] = (),
        mail_id: str | None = None,
        keep: Keep | None = None,
    ) -> None:
        """Put words into an agent's context at once. This is only safe between its steps."""
        event: MailDelivered = {"type": "message", "agent": agent, "sender": sender, "text": text}
        if images:
            event["images"] = list(images)
        if mail_id:  # The same event ends the wait, so that no kill can lose the words.
            event["queued"] = mail_id
        if keep:
            event["keep"] = keep
        self._session.record(event)

    def deliver_waiting(self, agent: str, before: str | None = None) -> None:
        """With the id of some mail in `before`, deliver only what has waited for longer."""
        mail = self._session.state.mail
        older = set(takewhile(lambda each: each != before, mail))
        for each in self._waiting(agent):
            if each["id"] in older:
                images, keep = each.get("images", ()), each.get("keep")
                self.deliver(agent, each["sender"], each["text"], images, each["id"], keep)

    def has_news(self, agent: str) -> bool:
        """Whether mail waits that should start a turn."""
        return any(not each.get("quiet") for each in self._waiting(agent))

    async def sleep(self, agent: str) -> None:
        """Wait until the agent gets mail, or is woken."""
        await self._sleepers.setdefault(agent, asyncio.Event()).wait()

    def is_asleep(self, agent: str) -> bool:
        return agent in self._sleepers

    def wake(self, agent: str) -> None:
        """Tell a sleeping agent that something it may be waiting for has changed."""
        if sleeper := self._sleepers.pop(agent, None):
            sleeper.set()

    def _waiting(self, agent: str) -> list[MailSent]:
        every = self._session.state.mail.values()
        return [each for each in every if each["agent"] == agent and "mode" not in each]
