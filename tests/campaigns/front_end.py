"""The least interactive front end: `front_end.py MODEL MODE [--yes] PROMPT`.

PROMPT may be `--continue`. It prints each event, takes the first option of each card, and ends
with the run.
"""

import asyncio
import json
import sys

from oceancode import Client, Launch


async def main(model, mode, *words):
    prompt, yes = words[-1], "--yes" in words
    resume = "last" if prompt == "--continue" else None
    launch = Launch(choices={"model": model, "mode": mode}, resume=resume, assume_yes=yes)
    async with Client(launch) as client:
        if not client.running:  # lost work is taken up without being asked for
            client.send({"type": "resume"} if resume else {"type": "prompt", "text": prompt})
        async for event in client.events():
            print(json.dumps(event), flush=True)
            if event["type"] == "ask":
                client.send({"type": "answer", "id": event["id"], "choice": 0, "text": ""})
            elif event["type"] == "result":
                return


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
