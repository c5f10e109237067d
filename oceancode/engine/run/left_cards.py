"""Keeps the cards of a killed engine open, and settles the calls that they held up."""

from __future__ import annotations

from collections.abc import Callable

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
    agent, is_past, is_held = session.state.agents[card["agent"]], False, False
    for call, tool in list(agent.unanswered.items()):
        is_past |= call == card["call"]
        is_held |= is_past and is_serial(tool)
        if call == card["call"]:
            session.record(failed_call(agent.id, call, tool, str(parking.Parked(card))))
        elif is_held:
            session.record(failed_call(agent.id, call, tool, parking.HELD_BACK))
