"""The commands of `oceancode sessions` that act on a session from another terminal."""

from __future__ import annotations

import asyncio
import sys
import time
from typing import TYPE_CHECKING

import click

from oceancode.cli.named_session import NamedSession, id_argument
from oceancode.cli.options import one_of
from oceancode.cli.shared import say, warn
from oceancode.errors import CannotRun, Stop
from oceancode.protocol.events import LEAD, Card, Result
from oceancode.session.store import not_open
from oceancode.text import clip, headline

if TYPE_CHECKING:
    from oceancode.protocol.commands import AnswerCard

_POLL_SECONDS = 0.1


@click.command()
@id_argument
@click.argument("number", metavar="[CHOICE]", type=int, required=False)
@click.option("--text", metavar="WORDS", default="", help="Answer in words, or add them.")
@click.option("--card", "card_id", metavar="CARD", help="Answer this card, not the oldest.")
def answer(name: str, number: int | None, text: str, card_id: str | None) -> None:
    """Answer a waiting card. CHOICE is an option's number, from 1.

    A session that was killed is opened again, and its work goes on.
    """
    session = NamedSession(name)
    card = _card_meant(session, card_id)
    choice = _choice(card, number, text.strip())
    command: AnswerCard = {"type": "answer", "id": card["id"], "choice": choice, "text": text}
    failure = asyncio.run(_deliver(session, command))
    said = text if choice is None else card["options"][choice]["label"]
    about = f" `{clip(card['body'], 300)}`" if card["format"] == "command" else ""
    say(f"{card['id']}: {headline(card['title'], 200)}{about} — {headline(said)}")
    # Any other ending may be just what the answer asked for.
    if failure and failure["reason"] in ("cannot-run", "failed"):
        raise CannotRun(f"the answer is kept, but the work cannot go on: {failure['detail']}")


@click.command()
@id_argument
@click.argument("words", metavar="PROMPT", nargs=-1, required=True)
def send(name: str, words: tuple[str, ...]) -> None:
    """Give a session a prompt, and return at once; - reads stdin.

    It steers the run under way, or else starts one, which goes on without this terminal.
    """
    from oceancode.cli.detached import hand_over
    from oceancode.cli.stdin import with_stdin

    session, prompt = NamedSession(name), " ".join(words)
    if not (prompt := with_stdin(prompt, warn) if prompt == "-" else prompt).strip():
        raise CannotRun("the prompt is empty; say what to do")
    launch, was_detached = session.launch(prompt), session.state.is_detached
    if failure := asyncio.run(hand_over(launch, detaches=was_detached))[1]:
        raise Stop(failure["reason"], failure["detail"])
    say(f"Sent to session {session.id}.")


@click.command()
@id_argument
def stop(name: str) -> None:
    """Stop a session's run and its jobs. The work so far is kept, and can be resumed."""
    from oceancode.cli.stopping import stop_session

    session = NamedSession(name)
    was_live = stop_session(session)
    say(f"Stopped session {session.id}." if was_live else f"Session {session.id} is not live.")


@click.command()
@id_argument
@click.option("--output", type=one_of("text json"), default="text", help="What is printed.")
def wait(name: str, output: str) -> int:
    """Wait until a session's run has ended, then print its result and exit as -p would."""
    from oceancode.cli.headless import print_ending
    from oceancode.cli.progress import Progress
    from oceancode.cli.ps import card_text
    from oceancode.host.live_sessions import waiting_cards

    session, progress, told = NamedSession(name), Progress(sys.stderr), set[str]()
    while True:
        is_live = session.holder is not None  # Whatever a dead process wrote is read after this.
        for event in session.news():
            progress.show(event)
        if not (is_live and _is_at_work(session)):
            break
        if not told.issuperset(session.state.cards):
            for card in waiting_cards(session.folder, session.state):
                if card["id"] not in told:
                    progress.line("Waiting for an answer:", f"\n{card_text(session.id, card)}", "")
            told.update(session.state.cards)
        time.sleep(_POLL_SECONDS)
    if not (ending := session.ending()):
        raise CannotRun(f"session {session.id} has had no run; give it one with `sessions send`")
    return print_ending(ending, output)


def _is_at_work(session: NamedSession) -> bool:
    state = session.state
    is_next = ((mail["agent"], mail["sender"]) == (LEAD, "user") for mail in state.mail.values())
    return state.run.reason is None or (state.run.reason == "done" and any(is_next))


def _card_meant(session: NamedSession, card_id: str | None) -> Card:
    """With no card named, an answer that came first must not pass this one on to the next card."""
    state, began = session.state, time.time() - time.process_time()
    overtaken = (each.card["id"] for each in state.answers.values() if each.t > began)
    if card_id := card_id or next(overtaken, None) or next(iter(state.cards), None):
        if card_id in state.cards:
            return state.cards[card_id]
        raise not_open(card_id, state)
    if state.answers and state.run.reason in (None, "done"):
        raise not_open(max(state.answers.values(), key=lambda each: each.t).card["id"], state)
    ending = f"; its last run ended as {state.run.reason}" if state.run.reason else ""
    raise CannotRun(f"no card of session {session.id} is open{ending}")


def _choice(card: Card, number: int | None, text: str) -> int | None:
    options = card["options"]
    listed = "; ".join(f"{n}. {headline(each['label'])}" for n, each in enumerate(options, 1))
    ways = " or ".join(filter(None, [listed, "--text WORDS" if card["free_text"] else ""]))
    if number is None and text and card["free_text"]:
        return None
    if number is None or number - 1 not in range(len(options)):
        raise CannotRun(f'"{headline(card["title"])}" takes {ways}')
    if text and not (card["free_text"] or options[number - 1].get("takes_text")):
        raise CannotRun(f"option {number} takes no words; send those with `sessions send`")
    return number - 1


async def _deliver(session: NamedSession, command: AnswerCard) -> Result | None:
    from oceancode.cli.detached import false_start
    from oceancode.client.attaching import attach

    was_at_work = session.holder and session.state.run.reason is None
    async with attach(session.launch()) as client:
        if session.state.is_detached:
            client.send({"type": "detach"})
        client.send(command)
        return None if was_at_work else await false_start(client)
