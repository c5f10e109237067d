"""Chooses the entries that outlive a cut: what the user said, instructions and reports.

Words of the user's that cannot stay go to a file that the model may read, and the user is told.
"""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Mapping

from oceancode.engine.agent.turn import Turn
from oceancode.model.messages import Text
from oceancode.paths import replace_file
from oceancode.protocol.events import MailDelivered, Quote, StoredEvent
from oceancode.records import record
from oceancode.session import tideline
from oceancode.session.quotes import quoted, source_of, text_of
from oceancode.session.session import Session
from oceancode.session.tideline import Entry
from oceancode.text import clip, headline

_WORDS_SHARE = 0.2
_ENDS_SHARE = 0.05
"""The two ends of a message that is set aside get this share of the room."""
_LEAST_ENDS, _MOST_ENDS = 300, 8000
_INSTRUCTIONS_SHARE = 0.85
"""Instructions come first, but leave the rest of the budget to reports."""
_LEAST_QUOTED = 1000
_MOST_NAMED = 5


@record
class Quoted:
    quotes: list[Quote]
    size: int
    """The bytes that the quotes take, apart from long messages that stay whole."""
    note: str = ""
    """What the model is told of the entries that found no room."""


class Quoter:
    """Makes the choices for one cut."""

    def __init__(
        self, session: Session, turn: Turn, most: float, *, keeps_long_words: bool
    ) -> None:
        """The cut is made for the turn's room, or for `most` bytes if that is less."""
        self._session, self._agent, self._context = session, turn.state, turn.context
        self.warnings: dict[str, None] = {}
        self._whole: dict[int, int] = {}
        """The size of each long message that stays whole, by its offset."""
        self._aside = {at: each for at, each in turn.context.quotes.items() if "files" in each}
        """The quote that stands for each long message that has been moved to a file."""
        room = min(most, turn.up_to_the_mark)
        for at, size in sorted(turn.context.words.items(), reverse=True):
            if size <= room * tideline.LONG_SHARE:
                continue
            # Only what the present run is about may take room from the rest of its history.
            limit = turn.most_long_words if at > session.state.run.first_at else turn.spare_room
            if keeps_long_words and sum(self._whole.values()) + size <= limit:
                self._whole[at] = size
            else:
                for message in session.log.messages([at]):
                    self._aside[at] = self._set_aside(message, room * _ENDS_SHARE / size)
        self.room = min(most, turn.room_beside(sum(self._whole.values())))

    def entry(self, event: StoredEvent) -> Entry:
        """Return an entry with the parts that will count towards the mark after this cut."""
        if quote := self._aside.get(event["at"]):
            return Entry(event, [Text(quoted(event, quote))])
        return Entry(event, [] if event["at"] in self._whole else self._context.parts(event))

    def words(self, keep_from: int) -> Quoted:
        """Quote the first message, and then the newest others for as long as there is room."""
        said = self._session.log.messages([at for at in self._agent.words if at < keep_from])
        chosen = Quoted([each for at, each in self._aside.items() if at >= keep_from], 0)
        left_out = 0
        for message in [*said[:1], *reversed(said[1:])]:
            at = message["at"]
            quote = self._aside.get(at, {"at": at})
            size = 0 if at in self._whole else _size(message, quote)
            if chosen.size + size <= self.room * _WORDS_SHARE:
                chosen.quotes.append(quote)
                chosen.size += size
            else:
                left_out += 1
        if left_out:
            chosen.note = f"[{left_out} messages left out] They still hold; {self._save_all(said)}."
        return chosen

    def kept(self, before: int, budget: float) -> Quoted:
        """Quote the last word on the date, then instructions, then reports, the newest first."""
        offsets, log = self._agent.kept, self._session.log
        chosen, texts, missing = Quoted([], 0), set(), []
        for newest_first, share in (
            (offsets.get("date", [])[-1:], 1),
            (offsets.get("instructions", [])[::-1], _INSTRUCTIONS_SHARE),
            (offsets.get("report", [])[::-1], 1),
        ):
            for event in log.read(newest_first):
                is_repeat = (text := text_of(event)) in texts
                texts.add(text)
                if is_repeat or event["at"] >= before or event["at"] in self._agent.withheld:
                    continue
                if quote := _within(event, budget * share - chosen.size):
                    chosen.quotes.append(quote)
                    chosen.size += _size(event, quote)
                else:
                    missing.append(f"{source_of(event)} ({headline(text, 40)})")
        if missing:
            more = "; and older ones" * (len(missing) > _MOST_NAMED)
            chosen.note = f"No room was left for: {'; '.join(missing[:_MOST_NAMED])}{more}."
        return chosen

    def _set_aside(self, message: MailDelivered, share: float) -> Quote:
        """Move a message to a file, but for this share of its text."""
        length, files = len(message["text"]), self._save(_contents(message))
        what = f"a message of {length:,} characters" + " with images" * ("images" in message)
        self._warn(
            f"{what} is too long to keep in the context, so the model is shown its two ends"
            + (f" and pointed to {files[0]}" if files else "")
        )
        shown = min(_MOST_ENDS, max(_LEAST_ENDS, int(length * share)))
        return {"at": message["at"], "shown": shown, "files": files}

    def _save_all(self, messages: list[MailDelivered]) -> str:
        """Save the messages in one file, and say where. Bulky ones get files of their own."""
        sections = []
        for message in messages:
            text = message["text"]
            if len(text) > _MOST_ENDS or "images" in message:
                own = " ".join(self._save(_contents(message)))
                text = f"{clip(text, _LEAST_QUOTED)}\n[All of it is in: {own}]"
            sections.append(f"<said>\n{text}\n</said>\n")
        files = self._save({f"said-to-{self._agent.id}.txt": _encoded("".join(sections))})
        self._warn(
            "not all earlier messages fit in the context any more, so the model is "
            + (f"pointed to {files[0]}" if files else "told to search for them")
        )
        return f"read them in {files[0]}" if files else "`recall` searches them"

    def _save(self, contents: Mapping[str, bytes]) -> list[str]:
        """Save files where any agent may read unasked. Return their paths, or none if it fails."""
        folder = self._session.output_folder
        try:
            for name, content in contents.items():
                replace_file(folder / name, content)
        except OSError as error:
            self._warn(f"a message cannot be saved in {folder}: {error.strerror}")
            return []
        return [str(folder / name) for name in contents]

    def _warn(self, text: str) -> None:
        self.warnings[text] = None


def _within(event: StoredEvent, room: float) -> Quote | None:
    whole: Quote = {"at": event["at"]}
    if (size := _size(event, whole)) <= room:
        return whole
    shown = int(len(text_of(event)) * room / size * 0.9)
    return {"at": event["at"], "shown": shown} if shown >= _LEAST_QUOTED else None


def _size(event: StoredEvent, quote: Quote) -> int:
    images = event.get("images", ()) if event["type"] == "message" and "shown" not in quote else ()
    return tideline.size([Text(quoted(event, quote))]) + tideline.IMAGE_SIZE * len(images)


def _contents(message: MailDelivered) -> dict[str, bytes]:
    """Return a message as files: its text, then its images. They are named by what they hold."""
    parts = [(_encoded(message["text"]), "txt")]
    for image in message.get("images", ()):
        parts.append((base64.b64decode(image["data"]), image["media_type"].rpartition("/")[2]))
    return {f"message-{hashlib.sha256(data).hexdigest()[:10]}.{kind}": data for data, kind in parts}


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
