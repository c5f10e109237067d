"""The commands of `oceancode sessions` that act on a session from another terminal."""

from __future__ import annotations

import asyncio
import sys
import time
from typing import TYPE_CHECKING

import click

from oceancode.cli.named_session import NamedSession, id_argument
from oceancode.cli.options import one_of
from oceancode.cli.shared import say
from oceancode.errors import CannotRun
from oceancode.host.launch import Launch
from oceancode.protocol.events import LEAD, Card, Result
from oceancode.session.store import not_open
from oceancode.text import headline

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
    cards = session.state.cards
    if not (card_id := card_id or next(iter(cards), None)):
        raise CannotRun(f"no card of session {session.id} is open; another answer may have come")
    if card_id not in cards:
        raise not_open(card_id, session.state)
    choice = _choice(card := cards[card_id], number, text.strip())
    command: AnswerCard = {"type": "answer", "id": card_id, "choice": choice, "text": text}
    failure = asyncio.run(_deliver(session, command))
    said = text if choice is None else card["options"][choice]["label"]
    about = f" `{headline(card['body'])}`" if card["format"] == "command" else ""
    say(f"{headline(card['title'], 200)}{about} — {headline(said)}")
    if failure:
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
    if not (prompt := with_stdin(prompt, say) if prompt == "-" else prompt).strip():
        raise CannotRun("the prompt is empty; say what to do")
    launch = Launch(prompt, resume=session.id, cwd=session.cwd)
    if failure := asyncio.run(hand_over(launch, detaches=False))[1]:
        raise CannotRun(failure["detail"])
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


def _choice(card: Card, number: int | None, text: str) -> int | None:
    options = card["options"]
    listed = "; ".join(f"{n}. {headline(each['label'])}" for n, each in enumerate(options, 1))
    ways = " or ".join(filter(None, [listed, "--text WORDS" * card["free_text"]]))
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
    launch = None if session.holder else Launch(resume=session.id, cwd=session.cwd)
    async with attach(launch or session.id) as client:
        client.send(command)
        return None if was_at_work else await false_start(client)
