"""Tells talk about a script's outcome from a new task, so that a thank-you buys no second run."""

from __future__ import annotations

from oceancode.diagram.facts import makes_copies
from oceancode.diagram.tree import Diagram
from oceancode.engine.services.cards import Cards
from oceancode.errors import Stop
from oceancode.protocol.cards import Option
from oceancode.protocol.events import LEAD
from oceancode.session.session import Session
from oceancode.text import is_question


async def is_only_talk(session: Session, cards: Cards, diagram: Diagram, prompt: str) -> bool:
    """Whether the lead should simply answer a prompt that would start this script once more."""
    if session.state.last_script != diagram.id:
        return False
    question = is_question(prompt)
    if not cards.interactive:
        if question:
            session.warn(f"a question starts no new {diagram.name}; word a task as an instruction")
        return question
    if not (question or makes_copies(diagram)):
        return False
    options: list[Option] = [
        {"label": "Just answer", "preferred": question},
        {"label": f"Start another {diagram.name}", "preferred": not question},
    ]
    lead, title = session.state.agents[LEAD], f"Is this a new {diagram.name}?"
    answer = await cards.ask(
        "follow-up", lead, title, options, identity=prompt, replays=True, body=prompt
    )
    if answer["choice"] is None:
        raise Stop("interrupted", "stopped by the user")
    return answer["choice"] == 0
