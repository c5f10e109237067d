"""These general dialogs let the user read a page, choose from a list, or type a line."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input

from oceancode_pager.drawing import lines
from oceancode_pager.transcript.blocks import Block, Document
from oceancode_pager.widgets.line_input import LineInput
from oceancode_pager.widgets.menu import Item, Menu
from oceancode_pager.widgets.panel import Hints, Paragraph
from oceancode_pager.widgets.reader import Reader

Outcome = TypeVar("Outcome")


class Dialog(ModalScreen[Outcome | None], inherit_bindings=False):
    """A dialog is a titled frame with a line of keys at its foot. Its result is None if left."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "leave")]

    def __init__(self, heading: str, *keys: tuple[str, str]) -> None:
        super().__init__()
        self.heading, self.hints = heading, Hints(*keys)

    def parts(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        frame = Vertical(*self.parts(), self.hints, classes="dialog")
        frame.border_title = lines.styled(self.heading)
        yield frame

    def action_leave(self) -> None:
        self.finish(None)

    def finish(self, outcome: Outcome | None) -> None:
        # A second key may arrive after the first has already closed the dialog.
        if self.is_active:
            self.dismiss(outcome)


class Scrolling(Dialog[Outcome]):
    """This kind of dialog has a reader, and the keys that scroll it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "leave"),
        Binding("up,k", "lines(-1)"),
        Binding("down,j", "lines(1)"),
        Binding("pageup,b", "page(-1)"),
        Binding("pagedown,space", "page(1)"),
        Binding("home,g", "start"),
        Binding("end,G", "end"),
    ]

    def __init__(
        self, heading: str, blocks: Iterable[Block], *keys: tuple[str, str], follows: bool = False
    ) -> None:
        super().__init__(heading, *keys)
        self.reader = Reader(Document(blocks), follows=follows)

    def parts(self) -> Iterable[Widget]:
        return [self.reader]

    def action_lines(self, count: int) -> None:
        self.reader.scroll_lines(count)

    def action_page(self, pages: int) -> None:
        self.reader.action_page(pages)

    def action_start(self) -> None:
        self.reader.to_start()

    def action_end(self) -> None:
        self.reader.to_end()


class Viewer(Scrolling[str]):
    def __init__(self, heading: str, blocks: Iterable[Block], *, follows: bool = False) -> None:
        keys = ("↑↓ PgUp PgDn", "scroll"), ("Esc", "close")
        super().__init__(heading, blocks, *keys, follows=follows)


class Chooser(Dialog[Any]):
    """A chooser shows a list, which the user narrows by typing."""

    PLACEHOLDER = "Type to search"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
    ]

    def __init__(
        self,
        heading: str,
        items: Sequence[Item],
        current: Any = None,
        *,
        explanation: str = "",
        other: str = "",
        typed: str = "",
    ) -> None:
        """If `other` is given, it labels an extra item whose value is the typed text."""
        super().__init__(heading, ("↑↓", "move"), ("Enter", "choose"), ("Esc", "leave"))
        self._items, self._explanation, self._other = items, explanation, other
        self._input, self._emptiness = LineInput(self.PLACEHOLDER, typed), Paragraph("", "quiet")
        self._input.select_on_focus = False
        self.menu = Menu()
        self.menu.items = items
        self.menu.index = next((n for n, item in enumerate(items) if item.value == current), 0)

    @property
    def typed(self) -> str:
        return self._input.value.strip()

    def parts(self) -> Iterable[Widget]:
        return [Paragraph(self._explanation), self._input, self.menu, self._emptiness]

    def on_resize(self) -> None:
        self.menu.max_lines = max(
            1, min(16, self.app.size.height - 9 - 3 * bool(self._explanation))
        )
        self.menu.redraw()

    def on_input_changed(self) -> None:
        self.narrow(self.typed)

    def narrow(self, typed: str) -> None:
        items = [
            item
            for item in self._items
            if all(word in self.searchable_text(item).lower() for word in typed.lower().split())
        ]
        other = [Item([typed], typed, self._other)] if typed and self._other else []
        self.menu.show([*items, *other])
        self.explain_emptiness("Nothing matches.")

    def searchable_text(self, item: Item) -> str:
        return " ".join([*(p if isinstance(p, str) else p[0] for p in item.label), item.note])

    def explain_emptiness(self, words: str) -> None:
        self._emptiness.show("" if self.menu.items else words)

    def on_input_submitted(self) -> None:
        self.choose()

    def choose(self) -> None:
        if self.menu.items:
            self.finish(self.menu.value)

    def on_menu_clicked(self) -> None:
        self.finish(self.menu.value)

    def action_move(self, step: int) -> None:
        self.menu.move(step)

    def action_page(self, pages: int) -> None:
        self.menu.page(pages)


class TextDialog(Dialog[str]):
    def __init__(
        self, heading: str, explanation: str, value: str = "", *, secret: bool = False
    ) -> None:
        super().__init__(heading, ("Enter", "accept"), ("Esc", "leave"))
        self._explanation, self.input = explanation, LineInput(value=value, secret=secret)

    def parts(self) -> Iterable[Widget]:
        return [Paragraph(self._explanation), self.input]

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.finish(event.value.strip())
