"""The user types an answer to a card, or the words that go with an option, in one line."""

from oceancode_pager.widgets.card_queue import Card
from oceancode_pager.widgets.line_input import LineInput


class AnswerLine(LineInput):
    def __init__(self) -> None:
        super().__init__()
        self.select_on_focus = self.display = False
        self.option: int | None = None
        """The words go with the option at this index. With None, they are the whole answer."""

    def open(self, card: Card, text: str, option: int | None) -> None:
        self.display, self.option, self.value = True, option, text
        self.placeholder, self.cursor_position = _placeholder(card, option), len(text)

    def close(self) -> None:
        self.display, self.option, self.value = False, None, ""

    def numbered_option(self, card: Card) -> int | None:
        """Return the index of the option whose number is the whole answer so far."""
        return card.option_numbered(self.value.strip()) if self.option is None else None


def _placeholder(card: Card, option: int | None) -> str:
    if option is None:
        return "Your answer"
    if card.content["kind"] == "preflight":
        return "Type it here, or leave it empty for the default"
    return "What the model should know"
