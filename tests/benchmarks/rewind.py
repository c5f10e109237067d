"""How long does it take to fork or rewind a session of 10,000 steps?

    python tests/benchmarks/rewind.py

The session is made by the real engine: 100 prompts of 100 steps, each of which edits two files.
Each time runs from the query until the new session's own process has taken its first client.
"""

import asyncio
import os
import tempfile
import time
from pathlib import Path
from statistics import median

from growth import report

from oceancode import Launch, attach
from oceancode.testing import ScriptedModel, TempProject, call
from oceancode.testing.server import ScriptedServer

PROMPTS, STEPS, ROUNDS = 100, 100, 5


def work():
    for prompt in range(PROMPTS):
        yield call("bash", command=f"echo {prompt} >> notes.txt")
        yield call("write", path=f"src/new{prompt}.py", content=f"number = {prompt}\n")
        for step in range(STEPS - 3):
            yield call("read", path="long.txt", offset=1 + prompt + step * 30, limit=30)
        yield "Done."


async def make_session(project):
    project.write("long.txt", "".join(f"line {n} of a file that is read\n" for n in range(4000)))
    project.commit()
    lines = work()
    model = ScriptedModel(lambda seen: next(lines) if seen.tools else "A summary.", keep=False)
    async with project.open(model, yes=True) as user:
        for number in range(PROMPTS):
            user.prompt(f"Task {number}")
            assert (await user.finish()).result["reason"] == "done"
            user.events.clear()
        assert (await user.client.query("spend"))["session"]["steps"] == PROMPTS * STEPS
        return user.client.session_id


async def measure(project, session, model):
    def launch(name):
        return Launch(resume=name, cwd=project.root, choices={"model": model})

    async with attach(launch(session)) as client:
        points = [each["at"] for each in (await client.query("timeline"))["prompts"]]

        async def rewind(number):
            return (await client.query("rewind", at=points[number]))["session"]

        cases = {
            "A fork": lambda: client.query("fork"),
            "A rewind of conversation and files, by 1 prompt": lambda: rewind(-1),
            "The same, by 50 prompts": lambda: rewind(PROMPTS // 2),
            "The same, by 99 prompts": lambda: rewind(1),
        }
        for name, branch in cases.items():
            stored, opened = [], []
            for _ in range(ROUNDS):
                began = time.perf_counter()
                fork = await branch()
                stored.append(time.perf_counter() - began)
                async with attach(launch(fork)):
                    opened.append(time.perf_counter() - began)
                if name != "A fork":
                    await client.query("redo")
                await asyncio.sleep(0.5)
            report(name, f"{median(opened):.2f} s, of which {median(stored):.2f} s to store", "1 s")


def main():
    with tempfile.TemporaryDirectory() as folder, ScriptedServer([]) as server:
        for name in [each for each in os.environ if each.startswith("XDG_")]:
            del os.environ[name]
        os.environ.update(server.env("anthropic"), HOME=folder)
        project = TempProject(Path(folder, "project"))
        session = asyncio.run(make_session(project))
        asyncio.run(measure(project, session, server.model("anthropic")))
        time.sleep(0.5)  # The last host is still closing.


if __name__ == "__main__":
    main()
