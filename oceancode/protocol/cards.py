"""The parts of a card. The card itself is the `ask` event, and the `answer` command settles it."""

from typing import Literal, NotRequired, TypedDict

CardFormat = Literal["text", "markdown", "command", "diff"]
OptionKind = Literal["allow_once", "allow_session", "allow_always", "reject", "choice"]


class Option(TypedDict):
    """One answer that a card offers."""

    label: str
    kind: NotRequired[OptionKind]
    """What choosing the option means. Every option of a card has a kind, by default `choice`."""
    detail: NotRequired[str]
    """Markdown that is shown while the option is highlighted."""
    diff: NotRequired[str]
    takes_text: NotRequired[bool]
    """The user may add words to this option, such as a reason or notes."""
    preferred: NotRequired[bool]
    """The cursor starts on this option, and not on the first."""


class Answer(TypedDict):
    """What the user answered. With neither a choice nor text, the user cancelled."""

    choice: int | None
    """The index of the chosen option, from 0."""
    text: str


def answer_command(session: str, card: str, choice: int | str = "NUMBER") -> str:
    """Return the shell line that answers this card and no other, from any folder."""
    return f"oceancode sessions answer {session} {choice} --card {card}"
