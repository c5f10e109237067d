"""A card's frame has a title at its top, and the keys that work just now at its foot."""

from oceancode_pager.widgets import card_body
from oceancode_pager.widgets.answer_line import AnswerLine
from oceancode_pager.widgets.card_queue import Card, CardQueue

Hint = tuple[str, str]
"""A hint is a key, and what it does."""

_TITLES = {"preflight": "Pre-flight"}


def title(queue: CardQueue) -> str:
    card, *others = queue.waiting
    kind = card.content["kind"]
    words = [_TITLES.get(kind, kind.capitalize())]
    words += [card.content["who"]] if card.content.get("agent", "lead") != "lead" else []
    words += ["parked"] if card.is_parked else []
    words += [f"{len(others)} more waiting"] if others else []
    return " · ".join(words).replace("\n", " ")


def hints(
    queue: CardQueue, line: AnswerLine, highlighted: int, *, has_keys: bool, overflows: bool
) -> list[Hint]:
    card = queue.waiting[0]
    if not has_keys:
        later = [("Esc", "put it aside")] if card.is_parked else []
        return [("Tab", "answer this card; your draft is kept"), *later]
    if (index := line.numbered_option(card)) is not None:
        return [("Enter", f"choose {index + 1}"), ("type", "go on in words"), ("Esc", "back")]
    if line.display:
        return [("Enter", "send"), ("Esc", "back")]
    keys, has_file = _ways_to_answer(card, highlighted), "file" in card.content
    keys += [("↑↓", "compare")] if any(map(card_body.is_compared, card.options)) else []
    keys += [("Ctrl+X", "edit")] if has_file else []
    keys += [("PgUp/PgDn", "scroll")] if overflows else []
    keys += [("Ctrl+Y", "copy path")] if has_file else []
    keys += [("←→", "other cards")] if queue.can_turn else []
    # A narrow window drops the last hints, and this is the only way past a parked card.
    return [("Esc", "put aside"), *keys] if card.is_parked else [*keys, ("Esc", "cancel")]


def _ways_to_answer(card: Card, highlighted: int) -> list[Hint]:
    options, is_preflight = card.options, card.content["kind"] == "preflight"
    digits = f"1–{min(9, len(options))}"
    keys = [("Enter", "start")] if is_preflight and not highlighted else []
    if card.content["free_text"]:
        keys += [(f"{digits} Enter", "answer")] if options else []
        keys += [("type", "your own words" if options else "your answer")]
    elif options:
        keys += [(digits, "choose" if is_preflight else "answer")]
        keys += [("Tab", "give a reason")] if options[-1].get("takes_text") else []
    return keys
