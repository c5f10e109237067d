"""A queued prompt waits in the session's log, which alone has its images and its mode."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from oceancode import Client
from oceancode_pager.draft import StoredImage


@dataclass
class WholePrompt:
    text: str
    images: Sequence[StoredImage]
    mode: str | None
    """This mode was named for this prompt alone."""

    def as_typed(self, client: Client) -> str:
        """Return the words that would send this prompt again, in its mode."""
        if not self.mode:
            return self.text
        command = client.commands.get(self.mode)
        takes_task = command and command.usage.startswith("<")
        return f"/{self.mode} {self.text}" if takes_task else f"/mode {self.mode} {self.text}"


def for_the_lead(client: Client, ids: set[str]) -> dict[str, WholePrompt]:
    """Return those of the prompts with these ids that wait for the lead, oldest first."""
    found, missing = {}, set(ids)
    for event in client.history(sys.maxsize) if missing else ():
        if event["type"] == "queued" and event["id"] in missing:
            if event["agent"] == "lead":
                images = event.get("images", ())
                found[event["id"]] = WholePrompt(event["text"], images, event.get("mode"))
            missing.remove(event["id"])
            if not missing:
                break
    return dict(reversed(found.items()))
