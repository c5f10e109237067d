"""What an agent is told of a card that waits while it goes on, and of the later answer."""

from __future__ import annotations

from oceancode.engine.services.mail import Mail
from oceancode.errors import ToolError
from oceancode.protocol.cards import Answer
from oceancode.protocol.events import LEAD, Card
from oceancode.session.state import State
from oceancode.text import clip

MOST_PARKED = 20
"""With this many parked, the next card just waits. Nobody wants a hundred in the morning."""
HELD_BACK = (
    "This call was not run: an earlier one waits for the user. Send it again if it need not."
)
_GO_ON = (
    "Their answer will come as a message. Do not ask again, answer for them or find a way round. "
    "Go on with what does not depend on it, and end your turn when nothing else is left."
)


class Parked(ToolError):
    def __init__(self, card: Card) -> None:
        if card["kind"] == "question":
            state = "The user has not answered yet."
        elif is_midway(card):
            state = "The connection was not made: it needs permission, and the user is away."
        else:
            state = "This call was not run: it needs permission, and the user is away."
        super().__init__(f"Parked. {state} {_GO_ON} This is card {card['id']}.")


def is_midway(card: Card) -> bool:
    return "consent" in card and bool(card["consent"].get("midway"))


def listener(state: State, card: Card) -> str:
    """Name the agent that hears the answer. One that has ended is stood in for by its parent."""
    agent = state.agents[card["agent"]]
    while agent.id != LEAD and agent.state != "running" and agent.group not in state.workflows:
        agent = state.agents[agent.parent]
    return agent.id


def tell_answer(state: State, mail: Mail, card: Card, answer: Answer, *, late: bool = True) -> None:
    """Unless the answer is `late`, it came in time, but the process died before it was used."""
    option = None if answer["choice"] is None else card["options"][answer["choice"]]
    if card["kind"] == "question":
        said = "\n".join(filter(None, [option and option["label"], answer["text"]]))
        words = f"The user has answered {_named(card)}: {said}"
        words = words if said else f"The user has dismissed {_named(card)}, with no answer."
    elif option and option.get("kind") != "reject":
        words = f"The user has allowed {_named(card)}."
        if late:
            words += " If it is still needed, and you have not done so since, make that call again."
    else:
        words = f"The user said no to {_named(card)}. {answer['text']}".strip()
    if (hearer := listener(state, card)) != card["agent"]:
        mail.send(card["agent"], "engine", words, quiet=True, keep="report")
        words = f"For agent {card['agent']}, which has stopped and can be resumed: {words}"
    mail.send(hearer, "engine", words, keep="report", card=card["id"])


def tell_withdrawn(mail: Mail, card: Card) -> None:
    words = f"The run ended with no answer to {_named(card)}. None will come; ask again if need be."
    mail.send(card["agent"], "engine", words, quiet=True)


def _named(card: Card) -> str:
    if consent := card.get("consent"):
        return f"card {card['id']}, {consent['action']} `{clip(consent['subject'], 600)}`"
    return f'card {card["id"]}, "{clip(card["title"], 600)}"'
