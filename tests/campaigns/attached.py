"""A front end to be killed: `attached.py MODE SEED`. It joins the project's session, or starts it.

It prints each event and each answer that the host has taken, and ends with the run.
"""

import asyncio
import json
import random
import sys

from oceancode import CannotRun, Launch, StoredSession, attach


def say(event):
    print(json.dumps(event), flush=True)


async def answer(client, card, delay):
    await asyncio.sleep(delay)
    text = card["title"].replace("question", "answer") if card["kind"] == "question" else ""
    given = {"id": card["id"], "choice": None if text else 0, "text": text}
    client.send({"type": "answer", **given})
    say({"type": "taken", **given})


async def main(mode, seed):
    chance, answering = random.Random(seed), []
    try:
        stored = StoredSession("last")
    except CannotRun:
        stored = None
    launch = Launch(choices={"mode": mode}, resume=stored and stored.id, preflight_card=True)
    async with attach(launch) as client:
        if not stored:
            client.send({"type": "prompt", "text": "Do the work"})
        elif not (client.running or StoredSession("last").cards):
            if StoredSession("last").outcome == "done":
                return
            client.send({"type": "resume"})
        async for event in client.events():
            say(event)
            if event["type"] == "ask":  # The longer wait has the card parked.
                answering.append(
                    asyncio.create_task(answer(client, event, chance.choice([0, 0.2])))
                )
            elif event["type"] == "result":
                return


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
