"""A card asks the user something. It takes the prompt's place until it is answered."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.timer import Timer
from textual.widgets import Input

from oceancode_pager.drawing import lines
from oceancode_pager.transcript.blocks import Document
from oceancode_pager.widgets import card_body, card_labels
from oceancode_pager.widgets.answer_line import AnswerLine
from oceancode_pager.widgets.card_queue import Card, CardQueue
from oceancode_pager.widgets.line_input import in_one_line
from oceancode_pager.widgets.menu import Item, Menu
from oceancode_pager.widgets.panel import Hints
from oceancode_pager.widgets.reader import Reader

KEY_GUARD_SECONDS = 0.5
"""A key that comes this soon after a card was not meant for the card."""
FILE_POLL_SECONDS = 0.5
_SMALL_WINDOW = 24
"""In a window of at most this height, a card may take all of the transcript's room."""
_EXTRA_LINES = 6
"""The border, the keys, the status bar and the gaps take this many lines."""
_FRAME_COLUMNS = 4
"""The border and its padding take this many columns."""


class CardPane(Vertical, can_focus=True):
    """This pane shows the first of the cards that are waiting for an answer."""

    @dataclass
    class Typed(Message):
        """This text belongs in the prompt's draft."""

        text: str

    def __init__(self, changed: Callable[[], None], draft_lines: Callable[[], int]) -> None:
        """`changed` is called at once when a card comes or goes, or gains or loses the keys.

        `draft_lines` returns the height of the prompt with its draft, or 0 if there is no draft.
        """
        super().__init__()
        self._changed, self._draft_lines = changed, draft_lines
        self.queue = CardQueue()
        self.has_keys = False
        """This is false while the user goes on with a draft in the prompt, beside the card."""
        self.body, self._options, self._hints = Reader(), Menu(wraps=True), Hints()
        self._input = AnswerLine()
        self.overflows, self.rows, self._tallest = False, 0, 0
        self._guarded_until = 0.0
        self._file_version: tuple[int, ...] = ()
        self._file_watch: Timer | None = None
        self.display = False

    def compose(self) -> ComposeResult:
        yield from (self.body, self._options, self._input, self._hints)

    @property
    def file(self) -> Path | None:
        """Return the file that the user may edit, if the card that has the keys shows one."""
        path = self._card.content.get("file") if self.has_keys else None
        return Path(path) if path else None

    @property
    def words(self) -> str:
        """Return what the user has typed for the card, and not yet sent."""
        return self._input.value

    @property
    def waiting(self) -> list[Card]:
        return self.queue.waiting

    def put(self, card: Card, *, first: bool = False) -> None:
        """A card that goes `first` is one that the user called for, so it takes the keys."""
        self.queue.put(card, first=first)
        if self.queue.first is card:
            self.has_keys = first or not self._draft_lines()
            self._show_first()
        self._update_labels()

    def withdraw(self, card_id: str) -> None:
        shown = self.queue.first
        self.queue.withdraw(card_id)
        self._changed() if self.queue.first is shown else self._show_first()
        self._update_labels()

    def park(self, card_ids: Collection[str]) -> None:
        self.queue.park(card_ids)
        self._update_labels()
        self.fit()

    def put_aside(self) -> None:
        self.queue.put_aside()
        self._show_first()
        self._update_labels()

    def bring_back(self) -> None:
        was_empty = not self.waiting
        self.queue.bring_back()
        self.has_keys = bool(self.waiting)
        self._show_first() if was_empty else self._changed()
        self._update_labels()
        self.fit()

    def guard_keys(self) -> None:
        self._guarded_until = monotonic() + KEY_GUARD_SECONDS

    def set_keys(self, has_keys: bool) -> None:
        if self.waiting and has_keys != self.has_keys:
            self.has_keys = has_keys
            self.fit()
            self._changed()

    def take_focus(self) -> None:
        self.screen.set_focus(self._input if self._input.display else self)

    def fit(self) -> None:
        if not self.waiting:
            return
        width, height = self.app.size
        self._options.max_lines = max(2, height // 3)
        is_whole_answer = self._input.display and self._input.option is None
        in_own_words = is_whole_answer and self._typed_number() is None
        self._options.has_cursor = self.has_keys and not in_own_words
        self._options.redraw()
        around = len(self._options.lines) + self._input.display + _EXTRA_LINES
        around += 0 if self.has_keys else self._draft_lines()
        max_height = max(2, height - around - max(0, height - _SMALL_WINDOW) // 4)
        needed = self.body.measure(width - _FRAME_COLUMNS, max_height + 1)
        self.overflows = needed > max_height
        # The body never shrinks while a card is up, or it would jump as options are compared.
        self._tallest = min(max_height, max(needed, self._tallest))
        self.body.styles.height = self._tallest
        self.rows = self._tallest + around
        self.set_class(not self.has_keys, "aside")
        self._show_hints()

    def reread_file(self) -> bool:
        """Show the present text of the card's file, and return whether it had changed."""
        if not self.waiting or card_body.file_version(self._card.content) == self._file_version:
            return False
        self._show_body(in_place=True)
        return True

    def on_key(self, event: events.Key) -> None:
        if not self.has_keys:
            return
        if event.time < self._guarded_until and not self._input.display:
            self._pass_to_prompt(event.character if event.is_printable else None)
        elif event.key == "escape":
            self._escape()
        elif event.key in ("left", "right") and self.queue.can_turn and not self._input.display:
            self._turn(1 if event.key == "right" else -1)
        elif event.key == "enter" and self._input.display:
            # The input's own message would come after the next keys of a burst.
            self._submit_words()
        elif event.key == "ctrl+y" and self.file:
            self.app.copy_to_clipboard(str(self.file))
        elif event.key in ("up", "down") and not self._holds_words:
            self._hide_input()
            if self._card.options:
                self._options.move(1 if event.key == "down" else -1)
        elif self._input.display or not self._press(event):
            return
        event.stop()
        event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        if not (self._is_listening and self._begin_words(in_one_line(event.text))):
            self._pass_to_prompt(event.text)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        if self.waiting and (index := self._typed_number()) is not None:
            self._highlight(index)
        self.fit()

    def on_menu_moved(self, event: Menu.Moved) -> None:
        event.stop()
        if self.waiting and any(map(card_body.details, self._card.options)):
            self._show_body()

    def on_menu_clicked(self, event: Menu.Clicked) -> None:
        event.stop()
        self.set_keys(True)
        index = self._options.index
        # The first click on an option with details only shows them.
        is_meant = event.again or not card_body.is_compared(self._card.options[index])
        if self._is_listening and is_meant:
            self._choose(index)

    @property
    def _card(self) -> Card:
        return self.waiting[0]

    @property
    def _is_listening(self) -> bool:
        return self.has_keys and monotonic() >= self._guarded_until

    @property
    def _holds_words(self) -> bool:
        """Return whether the input line has more in it than an option's number."""
        return bool(self._input.value) and self._typed_number() is None

    def _turn(self, step: int) -> None:
        self.queue.turn(step)
        self._show_first()
        self._update_labels()
        # The user asked for this card, so their next key is meant for it.
        self._guarded_until = 0

    def _escape(self) -> None:
        if self._input.display:
            self._hide_input()
        elif self.queue.shows_parked:
            self.put_aside()
        else:
            self._answer(None)

    def _typed_number(self) -> int | None:
        return self._input.numbered_option(self._card)

    def _pass_to_prompt(self, text: str | None) -> None:
        """The prompt keeps the keys from here on, so no pause lets a later one answer the card."""
        if text:
            self.set_keys(False)
            self.post_message(self.Typed(text))

    def _press(self, event: events.Key) -> bool:
        numbered = self._card.option_numbered(event.key)
        if numbered is not None and not self._card.content["free_text"]:
            self._choose(numbered)
        elif numbered is not None:
            # The digit may be the start of a sentence, so it chooses only with Enter.
            self._show_input(event.key)
        elif event.key == "enter" and self._card.options:
            self._choose(self._options.index)
        elif event.key == "tab":
            self._begin_words_on_tab()
        elif not event.is_printable:
            return False
        elif not self._begin_words(event.character or ""):
            self._pass_to_prompt(event.character)
        return True

    def _begin_words(self, text: str) -> bool:
        """Begin an answer with this text, and return whether the card takes one just now."""
        index = self._options.index
        if self._card.content["free_text"]:
            self._show_input(text)
        elif self._card.options and self._card.options[index].get("takes_text"):
            self._show_input(text, index)
        return self._input.display

    def _submit_words(self) -> None:
        if (index := self._typed_number()) is not None:
            self._choose(index)
        elif self._input.value.strip() or self._input.option is not None:
            self._answer(self._input.option, self._input.value)

    def _choose(self, index: int) -> None:
        # The last option refuses, and its text is optional. Any other that takes text needs it.
        if self._card.options[index].get("takes_text") and index < len(self._card.options) - 1:
            self._show_input("", index)
        else:
            self._answer(index)

    def _begin_words_on_tab(self) -> None:
        taking = [n for n, each in enumerate(self._card.options) if each.get("takes_text")]
        if taking:
            self._show_input(
                "", self._options.index if self._options.index in taking else taking[0]
            )
        elif self._card.content["free_text"]:
            self._show_input("")

    def _answer(self, choice: int | None, text: str = "") -> None:
        if (choice is not None or text) and self.reread_file():
            self.app.notify("The file has just changed. Read it, and answer again")
            return
        card, self._input.value = self._card, ""
        self.withdraw(card.id)
        card.answer({"choice": choice, "text": text})

    def _show_first(self) -> None:
        # Words for a card that went away unanswered are kept, in the draft.
        if unsent := self._input.value:
            self.post_message(self.Typed(unsent))
        self.display = bool(self.waiting)
        self.has_keys &= self.display and not unsent
        self._input.close()
        if self._file_watch:
            self._file_watch.stop()
            self._file_watch = None
        if self.waiting:
            self.guard_keys()
            self._tallest = 0
            options = self._card.options
            labels = (lines.with_visible_escapes(option["label"]) for option in options)
            self._options.show(
                [Item([(f"{n + 1}. ", "sky"), label], n) for n, label in enumerate(labels)],
                next((n for n, each in enumerate(options) if each.get("preferred")), 0),
            )
            self._show_body()
            if "file" in self._card.content:
                self._file_watch = self.set_interval(FILE_POLL_SECONDS, self.reread_file)
        self._changed()

    def _update_labels(self) -> None:
        if self.waiting:
            self.border_title = lines.styled(card_labels.title(self.queue))
            self._show_hints()

    def _show_hints(self) -> None:
        state = {"has_keys": self.has_keys, "overflows": self.overflows}
        self._hints.show(*card_labels.hints(self.queue, self._input, self._options.index, **state))

    def _highlight(self, index: int) -> None:
        self._options.show(self._options.items, index)
        if any(map(card_body.details, self._card.options)):
            self._show_body()

    def _show_input(self, text: str, option: int | None = None) -> None:
        self._input.open(self._card, text, option)
        if option is not None:
            self._highlight(option)
        self.take_focus()
        self.fit()

    def _hide_input(self) -> None:
        self._input.close()
        self.take_focus()
        self.fit()

    def _show_body(self, *, in_place: bool = False) -> None:
        self._file_version = card_body.file_version(self._card.content)
        option = self._card.options[self._options.index] if self._card.options else None
        details = card_body.details(option) if option else []
        document = Document([*card_body.head_and_text(self._card.content), *details])
        self.body.replace(document) if in_place else self.body.load(document)
        # These details say what to type, so they must not be out of sight.
        if details and option and option.get("takes_text"):
            self.body.to_end()
        self.fit()
