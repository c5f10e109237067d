"""`oceancode ps`: the live sessions of every project, and the cards that they wait on."""

from __future__ import annotations

from pathlib import Path

import click

from oceancode.cli.shared import dollars, json_flag, print_json, print_table, say
from oceancode.host.live_sessions import WaitingCard, live_sessions
from oceancode.protocol.cards import answer_command
from oceancode.text import headline

_BODY_LINES = 20


@click.command()
@json_flag
def ps(as_json: bool) -> None:
    """List the live sessions of every project, with their spending and their open cards."""
    found = live_sessions()
    if as_json:
        print_json(found)
        return
    if not found:
        say("No session is live.")
        return
    rows = (
        (s["id"], s["state"], dollars(s["cost"]), Path(s["project"]).name, headline(s["title"], 60))
        for s in found
    )
    print_table(rows, ("Session", "State", "Cost", "Project", "First prompt"))
    for session in found:
        for card in session["cards"]:
            say(f"\n{card_text(session['id'], card)}")


def card_text(session: str, card: WaitingCard) -> str:
    """Word a card. The bar keeps its body from passing for an option or a command of ours."""
    body, asked = card["body"].strip().splitlines(), " ".join(card["title"].split())
    lines = [f"? {asked}", *(f"  │ {line}" for line in body[:_BODY_LINES])]
    if more := len(body[_BODY_LINES:]):
        lines.append(f"  … and {more:,} more lines, which `oceancode attach {session}` shows")
    lines += [f"  {n}. {headline(label, 200)}" for n, label in enumerate(card["options"], 1)]
    taken = {"NUMBER": card["options"], "--text WORDS": card["free_text"]}
    ways = filter(taken.get, taken)
    return "\n".join([*lines, *(f"  {answer_command(session, card['id'], way)}" for way in ways)])
