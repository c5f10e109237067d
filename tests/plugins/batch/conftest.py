import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from oceancode import Usage
from oceancode.testing import Reply
from oceancode.testing.server import ScriptedServer

MODEL = "openai-compatible/m"
PRICE = {"price": {"input": 1, "output": 100}, "max_output": 1000}
STEP = 0.051
"""What each answer costs. A request's worst case is a little over twice that."""


class Batch:
    """Runs the real command against a server that bills for every request that it gets."""

    def __init__(self, project, stack):
        self.project, self._stack = project, stack
        self.out, self.file = project.root.parent / "out", project.root.parent / "tasks.jsonl"
        self.play, self.billed = None, []
        self.server = stack.enter_context(ScriptedServer(self._answer))
        self.env = self.server.env("openai-compatible")
        project.configure(model=MODEL, models={MODEL: PRICE})
        project.write("calc.py", "print(2 - 3)\n")
        project.commit()

    def _answer(self, seen):
        self.billed.append(STEP)
        reply = self.play(re.search(r"task:([\w.-]+)", seen.text)[1], seen)
        if not isinstance(reply, Reply):
            reply = Reply(reply) if isinstance(reply, str) else Reply(calls=[reply])
        reply.usage = Usage(1000, 500)
        return reply

    def tasks(self, *tasks):
        lines = ({"id": each} if isinstance(each, str) else each for each in tasks)
        self.file.write_text(
            "".join(json.dumps({"prompt": f"task:{each['id']}", **each}) + "\n" for each in lines)
        )

    def words(self, *flags):
        file, out = (os.path.relpath(each, self.project.root) for each in (self.file, self.out))
        return ["batch", file, "--out", out, *flags]

    def run(self, *flags, env=None):
        return self.project.cli(*self.words(*flags), env=self.env | (env or {}))

    def start(self, *flags, lease=60):
        code = (
            "import oceancode.cli; oceancode.list_plugins(); from oceancode_batch import dispatch;"
            f"dispatch.LEASE = {lease}; oceancode.cli.main()"
        )
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", code, *self.words(*flags)],
            cwd=self.project.root,
            env=os.environ | self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def results(self):
        lines = [json.loads(x) for x in (self.out / "results.jsonl").read_text().splitlines()]
        assert len({each["id"] for each in lines}) == len(lines)
        return {each["id"]: each for each in lines}

    def reasons(self):
        return {id: each["reason"] for id, each in self.results().items()}

    def report(self):
        return (self.out / "report.md").read_text()

    @staticmethod
    def wait_for(condition):
        deadline = time.monotonic() + 60
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return found


@pytest.fixture
def batch(project):
    with ExitStack() as stack:
        yield Batch(project, stack)
