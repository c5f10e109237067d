"""How a run begins, and the policy that it follows. The engine knows policies, and no modes."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from oceancode.engine.run.tree import AgentTree, Lineup
from oceancode.engine.services.profiles import Profile
from oceancode.protocol.events import ImageData
from oceancode.records import record

Script = Callable[[AgentTree], Awaitable[str]]
"""Takes the prompt in the lead's place. It returns the final answer, or raises `Stop`."""
SideWork = Callable[[AgentTree], Awaitable[object]]
"""Something that the user has asked to be done beside the lead, such as a direct use of a tool."""


@record
class RunRequest:
    """What a run is started for."""

    text: str = ""
    """The prompt. With no prompt and no other cause, the last run is resumed."""
    images: Sequence[ImageData] = ()
    mode: str | None = None
    badge: str | None = None
    """The resumed run's badge, which may say how its mode was picked."""
    mail_id: str | None = None
    """The id of the mail as which the prompt waited."""
    started_by_job: bool = False
    """A job reported after the last run ended. That run's policy, totals and bounds carry on."""
    resumes: bool = False
    """The user asked to go on, even if `text` has the stopped run's prompt once more."""
    side_work: SideWork | None = None
    """The run is only for this work, and waits for what it starts before the lead's first turn."""


@record
class Policy:
    mode: str
    badge: str | None
    lineup: Lineup
    script: Script | None = None


class Router(Protocol):
    async def policy_for(self, request: RunRequest, mode: str, main: Profile) -> Policy:
        """Settle the policy for a run of this main agent, or raise `CannotRun`."""


def is_go_on(prompt: str) -> bool:
    """Whether the prompt asks for nothing but that the stopped work be resumed."""
    words = r"(?i)(please )?(continue|resume|proceed|go on|carry on|keep going)\W*"
    return bool(re.fullmatch(words, prompt))
