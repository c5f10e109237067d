"""Keeps the cards of a killed engine open, and settles the calls that they held up."""

from __future__ import annotations

from collections.abc import Callable
from itertools import dropwhile

from oceancode.engine.services import parking
from oceancode.engine.services.mail import Mail
from oceancode.protocol.events import Card
from oceancode.session.context import failed_call
from oceancode.session.session import Session


def park_what_was_open(session: Session, mail: Mail, is_serial: Callable[[str], bool]) -> None:
    """`is_serial` tells whether a tool is known to run alone, so that later calls wait for it."""
    state = session.state
    for kept in list(state.answers.values()):
        was_cut_off = kept.card["call"] in state.agents[kept.card["agent"]].unanswered
        if (kept.is_late or was_cut_off) and not kept.is_told:
            parking.tell_answer(state, mail, kept.card, kept.answer, late=kept.is_late)
    for card in list(state.cards.values()):
        if card.get("parks") and card["id"] not in state.parked:
            session.record({"type": "ask_parked", "id": card["id"]})
            if not parking.is_midway(card):
                _settle_calls(session, card, is_serial)
        elif "key" not in card:  # Nobody could tell that an answer was meant for them.
            session.record({"type": "ask_closed", "id": card["id"]})


def _settle_calls(session: Session, card: Card, is_serial: Callable[[str], bool]) -> None:
    agent = session.state.agents[card["agent"]]
    unanswered = agent.unanswered.items()
    from_here = list(dropwhile(lambda call: call[0] != card["call"], unanswered))
    # Calls that run side by side may have begun. From the first that runs alone, none has.
    not_run = dict([*from_here[:1], *dropwhile(lambda call: not is_serial(call[1]), from_here)])
    for call, tool in not_run.items():
        words = str(parking.Parked(card)) if call == card["call"] else parking.HELD_BACK
        session.record(failed_call(agent.id, call, tool, words))
