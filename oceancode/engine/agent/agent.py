"""One agent, the lead or any other, and its step loop."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from oceancode.engine.agent.calls import run_calls
from oceancode.engine.agent.guards import DoomLoopGuard
from oceancode.engine.agent.requester import Requester
from oceancode.engine.services.policy import Profile, Team
from oceancode.model.info import ModelInfo
from oceancode.model.messages import Json
from oceancode.protocol.events import ImageData, MailDelivered, MailSent, Sender
from oceancode.session.state import AgentRecord
from oceancode.workspace.place import Place

if TYPE_CHECKING:
    from oceancode.engine.engine import Engine

_MOST_CONTINUATIONS = 3
_GO_ON = "Your answer was cut off before its end. Go on from where it stopped, and keep it short."


class Agent:
    def __init__(
        self,
        engine: Engine,
        agent_id: str,
        profile: Profile,
        team: Team,
        place: Place,
        parent: Agent | None = None,
    ) -> None:
        self.engine, self.id, self.profile, self.team = engine, agent_id, profile, team
        self.place, self.parent = place, parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.source = profile.name if parent else "lead"
        """What the ledger shows its spending under."""
        self.takes_turns = False
        """It and all below it keep to one writer per copy."""
        self.answer = ""
        self.conclusion: Json | None = None
        """What a tool passed to `ToolContext.conclude`, which ends the turn."""
        self.memory: dict[str, Any] = {}
        self.requester = Requester(self)
        self._woken = asyncio.Event()

    async def turn(self) -> bool:
        """Take steps until the model settles. False if the step cap came first."""
        await self.requester.prepare()
        self.conclusion, reminder = None, self.profile.reminder
        guard, continuations = DoomLoopGuard(), 0
        for _ in range(self.engine.settings.bounds.step_cap):
            await self.engine.slots.hold(self)
            self.engine.dock.agent(self.id, "Thinking")
            self.read_mail()
            response = await self.requester.respond()
            if continuations:
                self.answer += response.text
            elif response.text:
                self.answer = response.text
            if response.calls:
                continuations = 0
                await run_calls(self, response.calls, guard)
                if self.conclusion is not None:
                    return True
            elif response.unfinished and continuations < _MOST_CONTINUATIONS:
                continuations += 1
                self.tell("engine", _GO_ON)
            elif reminder and not self.engine.tree.awaited(self):
                self.tell("engine", reminder)
                reminder = ""
            else:
                self._warn_of_a_poor_answer(cut_off=response.unfinished)
                return True
        return False

    def _warn_of_a_poor_answer(self, *, cut_off: bool) -> None:
        if cut_off or not self.answer:
            fault = "was cut off by the output limit" if cut_off else "is empty"
            self.engine.session.warn(f"the answer of {self.label} {fault}")

    @property
    def record(self) -> AgentRecord:
        return self.engine.state.agents[self.id]

    @property
    def label(self) -> str:
        """Who it is, for the user."""
        name, title = self.profile.name, self.record.title
        if step := re.fullmatch(rf"({re.escape(name)}(?: [\d.]+)?): (.*)", title):
            name, title = step.groups()  # a workflow's titles begin with the agent's name
        return f'{name} "{title}"' if self.parent else "the lead"

    @property
    def model_info(self) -> ModelInfo:
        return self.engine.models.info(self.engine.choices.model_for(self.profile))

    @property
    def helpers(self) -> list[Profile]:
        """Those that it may start, within the limits and the main agent's ceiling."""
        if not self.engine.tree.has_room_below(self):
            return []
        members = (self.team[name] for name in self.profile.asks)
        return [each for each in members if self.engine.runs.may_write or not each.write]

    def write_refusal(self) -> str | None:
        """Why it may not write just now."""
        if not (self.profile.write and self.engine.runs.may_write):
            return "you are read-only"
        holder = self.engine.writers.holder(self.place)
        if holder not in (None, self):
            return f"{holder.label} is writing in this copy; wait for it to finish"
        return None

    # Mail

    def tell(
        self, sender: Sender, text: str, images: Sequence[ImageData] = (), queued: str | None = None
    ) -> None:
        """Add to its context. Only between steps: at other times, `post`."""
        told: MailDelivered = {"type": "message", "agent": self.id, "sender": sender, "text": text}
        if images:
            told["images"] = list(images)
        if queued:  # one record takes it off the queue too, so that no kill can lose it
            told["queued"] = queued
        self.engine.session.record(told)

    def post(
        self, sender: Sender, text: str, images: Sequence[ImageData] = (), *, quiet: bool = False
    ) -> str:
        """Leave words for its next step, and return their id. Unless quiet, they start a turn."""
        mail_id = self.engine.post(self.id, sender, text, images, quiet=quiet)
        self.wake()
        return mail_id

    @property
    def has_mail(self) -> bool:
        return any(not each.get("quiet") for each in self._mail())

    def wake(self) -> None:
        """Something that it may be waiting for has changed."""
        self._woken.set()

    async def woken(self) -> None:
        self._woken.clear()
        await self._woken.wait()

    def _mail(self) -> list[MailSent]:
        """Without the prompts that name a mode, each of which waits for a run of its own."""
        queued = self.engine.state.queued.values()
        return [each for each in queued if each["agent"] == self.id and "mode" not in each]

    def read_mail(self, but: str | None = None) -> None:
        for mail in self._mail():
            if mail["id"] != but:
                self.tell(mail["sender"], mail["text"], mail.get("images", ()), queued=mail["id"])
