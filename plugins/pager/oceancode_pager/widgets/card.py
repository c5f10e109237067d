"""A card asks the user something. It takes the prompt's place until it is answered."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Input

from oceancode import Answer, Option
from oceancode_pager.drawing import lines
from oceancode_pager.transcript import blocks
from oceancode_pager.transcript.blocks import Block, Document
from oceancode_pager.widgets.line_input import LineInput
from oceancode_pager.widgets.menu import Item, Menu
from oceancode_pager.widgets.panel import Hints
from oceancode_pager.widgets.reader import Reader

KEY_GUARD_SECONDS = 0.5
"""A key that comes this soon after a card, or after other typing, was not meant for the card."""
_SMALL_WINDOW = 24
"""In a window of at most this height, a card may take all of the transcript's room."""
_EXTRA_LINES = 6
"""The border, the keys, the status bar and the gaps take this many lines."""
_FRAME_COLUMNS = 4
"""The border and its padding take this many columns."""


@dataclass
class Card:
    content: dict[str, Any]
    """The content has the shape of an `ask` event."""
    answer: Callable[[Answer], None]


class CardPane(Vertical, can_focus=True):
    """This pane shows the first of the cards that are waiting for an answer."""

    @dataclass
    class Typed(Message):
        """The user meant this text for the prompt. Empty text stands for a Backspace."""

        text: str

    def __init__(self, changed: Callable[[], None]) -> None:
        """`changed` is called as a card comes or goes, so no frame shows a prompt beside it."""
        super().__init__()
        self._changed = changed
        self.waiting: list[Card] = []
        self.body, self._options, self._hints = Reader(), Menu(wraps=True), Hints()
        self._input = LineInput()
        self._input.select_on_focus = False
        self.overflows, self.rows, self._tallest = False, 0, 0
        self._guarded_until, self._typing = 0.0, False
        self._input_option: int | None = None
        self.display = self._input.display = False

    def compose(self) -> ComposeResult:
        yield from (self.body, self._options, self._input, self._hints)

    @property
    def listening(self) -> bool:
        return bool(self.waiting) and monotonic() >= self._guarded_until

    def put(self, card: Card, *, first: bool = False) -> None:
        self.waiting.insert(0 if first else len(self.waiting), card)
        if self.waiting[0] is card:
            self._show_first()
        self._update_title()

    def withdraw(self, card_id: str) -> None:
        shown = self.waiting[:1]
        self.waiting = [each for each in self.waiting if each.content["id"] != card_id]
        if self.waiting[:1] != shown:
            self._show_first()
        self._update_title()

    def guard_keys(self) -> None:
        self._guarded_until = monotonic() + KEY_GUARD_SECONDS

    def take_focus(self) -> None:
        self.screen.set_focus(self._input if self._input.display else self)

    def fit(self) -> None:
        if not self.waiting:
            return
        width, height = self.app.size
        self._options.max_lines = max(2, height // 3)
        self._options.redraw()
        around = len(self._options.lines) + self._input.display + _EXTRA_LINES
        max_height = max(2, height - around - max(0, height - _SMALL_WINDOW) // 4)
        needed = self.body.measure(width - _FRAME_COLUMNS, max_height + 1)
        self.overflows = needed > max_height
        # The body never shrinks while a card is up, or it would jump as options are compared.
        self._tallest = min(max_height, max(needed, self._tallest))
        self.body.styles.height = self._tallest
        self.rows = self._tallest + around
        self._hints.show(*self._keys())

    def on_key(self, event: events.Key) -> None:
        if not self.waiting:
            return
        if event.time < self._guarded_until:
            self._pass_to_prompt(event)
        elif event.key == "escape":
            self._show_input(None) if self._input.display else self._answer(None)
        elif self._input.display or not self._press(event):
            return
        event.stop()
        event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        if self.listening and self._content["free_text"]:
            self._show_input(" ".join(lines.clean(event.text).split()))
        elif event.text:
            self.post_message(self.Typed(event.text))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        if self.waiting and (event.value.strip() or self._input_option is not None):
            self._answer(self._input_option, event.value)

    def on_menu_moved(self, event: Menu.Moved) -> None:
        event.stop()
        if self.waiting:
            self._show_body()

    def on_menu_clicked(self, event: Menu.Clicked) -> None:
        event.stop()
        if self.listening and (event.again or not self._details(self._options.index)):
            self._choose(self._options.index)

    @property
    def _content(self) -> dict[str, Any]:
        return self.waiting[0].content

    def _pass_to_prompt(self, event: events.Key) -> None:
        """Pass a key on to the prompt, for as long as the user goes on typing a sentence."""
        character = event.character if event.is_printable else None
        if self._typing and event.key == "backspace":
            character = ""
        if character is not None and (self._typing or not character.isdigit()):
            self._typing, self._guarded_until = True, event.time + KEY_GUARD_SECONDS
            self.post_message(self.Typed(character))

    def _press(self, event: events.Key) -> bool:
        options, index = self._content["options"], self._options.index
        if event.key in ("up", "down"):
            self._options.move(1 if event.key == "down" else -1)
        elif event.key in map(str, range(1, len(options) + 1)):
            self._choose(int(event.key) - 1)
        elif event.key == "enter" and options:
            self._choose(index)
        elif event.key == "tab":
            self._open_input()
        elif event.is_printable and self._content["free_text"]:
            self._show_input(event.character)
        elif event.is_printable:
            # The Enter that ends this sentence must not approve anything.
            self._pass_to_prompt(event)
        else:
            return False
        return True

    def _choose(self, index: int) -> None:
        options = self._content["options"]
        # The last option refuses, and its text is optional. Any other that takes text needs it.
        if options[index].get("takes_text") and index < len(options) - 1:
            self._show_input("", index)
        else:
            self._answer(index)

    def _open_input(self) -> None:
        taking = [n for n, each in enumerate(self._content["options"]) if each.get("takes_text")]
        if taking:
            self._show_input(
                "", self._options.index if self._options.index in taking else taking[0]
            )
        elif self._content["free_text"]:
            self._show_input("")

    def _answer(self, choice: int | None, text: str = "") -> None:
        card = self.waiting[0]
        self.withdraw(card.content["id"])
        card.answer({"choice": choice, "text": text})

    def _show_first(self) -> None:
        self.display, self._typing = bool(self.waiting), False
        if self.waiting:
            self.guard_keys()
            self._tallest = 0
            self.body.load(Document())
            labels = (
                lines.with_visible_escapes(option["label"]) for option in self._content["options"]
            )
            self._options.show(
                [Item([(f"{n + 1}. ", "sky"), label], n) for n, label in enumerate(labels)]
            )
            self._show_input(None)
            self._show_body()
        self._changed()

    def _update_title(self) -> None:
        if self.waiting:
            words = [self._content["kind"].capitalize()]
            words += [self._content["who"]] if self._content.get("agent", "lead") != "lead" else []
            words += [f"{len(self.waiting) - 1} more waiting"] if self.waiting[1:] else []
            self.border_title = lines.styled(" · ".join(words).replace("\n", " "))

    def _show_input(self, text: str | None, option: int | None = None) -> None:
        """Show the input line with this text in it, or hide the line if `text` is None."""
        self._input.display, self._input_option = text is not None, option
        self._input.value = text or ""
        self._input.placeholder = "Your answer" if option is None else "What the model should know"
        self._input.cursor_position = len(text or "")
        if option is not None:
            self._options.show(self._options.items, option)
        self.take_focus()
        self.fit()

    def _keys(self) -> list[tuple[str, str]]:
        if self._input.display:
            return [("Enter", "send"), ("Esc", "back")]
        options = self._content["options"]
        keys = [(f"1–{min(9, len(options))}", "answer")] if options else []
        keys += [("↑↓", "compare")] if any(map(self._details, range(len(options)))) else []
        if self._content["free_text"]:
            keys += [("type", "your own words" if options else "your answer")]
        elif any(option.get("takes_text") for option in options):
            keys += [("Tab", "give a reason")]
        keys += [("PgUp/PgDn", "scroll")] if self.overflows else []
        return [*keys, ("Esc", "cancel")]

    def _show_body(self) -> None:
        title = blocks.plain(lines.with_visible_escapes(self._content["title"]), "bold")
        body = _body(self._content["body"], self._content["format"])
        details = self._details(self._options.index) if self._content["options"] else []
        self.body.load(Document([title, *body, *details]))
        self.fit()

    def _details(self, index: int) -> list[Block]:
        option: Option = self._content["options"][index]
        return _body(option.get("detail", ""), "markdown") + _body(option.get("diff", ""), "diff")


def _body(text: str, format: str) -> list[Block]:
    if not text.strip():
        return []
    if format == "diff":
        return blocks.changes(text)
    if format == "markdown":
        return blocks.prose(text)
    return [
        blocks.command(text)
        if format == "command"
        else blocks.plain(lines.with_visible_escapes(text))
    ]
