"""Does Ocean Code stay as quick and as small when the work grows?

    python tests/benchmarks/growth.py

It runs the `oceancode` on PATH, with default settings, against a model that answers at once.
"""

import json
import os
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, pairwise
from pathlib import Path
from statistics import median
from typing import ClassVar

import psutil

WINDOW = 250
"""Steps on either side of the one that is measured."""


class Handler(BaseHTTPRequestHandler):
    """The Chat wire at its cheapest: the test kit's strict server would be most of the figures."""

    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_POST(self):
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        body = self.rfile.read(int(self.headers["content-length"]))
        arrived = time.monotonic()
        is_step = b'"tools":' in body
        calls = self.server.script(body) if is_step else []
        listed = [
            {"index": n, "function": {"name": name, "arguments": json.dumps(arguments)}}
            for n, (name, arguments) in enumerate(calls)
        ]
        delta = {"tool_calls": listed} if calls else {"content": "Done."}
        usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 20}
        chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}], "usage": usage}
        answer = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        head = f"content-type: text/event-stream\r\ncontent-length: {len(answer)}"
        if is_step:
            self.server.times.append((arrived, time.monotonic()))
        self.wfile.write(f"HTTP/1.1 200 OK\r\n{head}\r\n\r\n{answer}".encode())


class Server(ThreadingHTTPServer):
    request_queue_size = 128


class Bench:
    program = "oceancode"
    variables: ClassVar = {}

    def __init__(self, folder):
        self.home, self.repo, self.process = folder, folder / "repo", None
        self.repo.mkdir()
        self.git("init")
        self.run(lambda body: [])  # as for any user, the first start ever fills the caches

    def git(self, *arguments):
        who = ["-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "gc.auto=0"]
        subprocess.run(["git", *who, *arguments], cwd=self.repo, check=True, capture_output=True)

    def run(self, script, *flags):
        """Seconds to the first request, and from each answer to the next request."""
        with Server(("127.0.0.1", 0), Handler) as server:
            server.script, server.times = script, []
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            url = f"http://127.0.0.1:{server.server_port}"
            env = {"PATH": os.environ["PATH"], "HOME": self.home, "OPENAI_COMPATIBLE_BASE_URL": url}
            command = [self.program, "-p", "go", "--model", "openai-compatible/m", *flags]
            env |= self.variables
            quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
            began = time.monotonic()
            self.process = psutil.Popen(command, cwd=self.repo, env=env, **quiet)
            assert self.process.wait() == 0
            server.shutdown()
        self.times = times = server.times
        return times[0][0] - began, [b[0] - a[1] for a, b in pairwise(times)]

    def first_request(self, *flags):
        return median(self.run(lambda body: [], *flags)[0] for _ in range(7))


@contextmanager
def fresh():
    with tempfile.TemporaryDirectory() as folder:
        yield Bench(Path(folder))


def steps(total, make, each=lambda step: None):
    numbers = count()

    def script(body):
        each(step := next(numbers))
        return [make(step)] if step < total else []

    return script


def echo(step):
    return "bash", {"command": f"echo step-{step}"}


def long_session():
    with fresh() as bench:
        new, memory = bench.first_request(), {}

        def sample(step):
            if step in (500, 5000):
                memory[step] = bench.process.memory_info().rss / 1e6

        gaps = bench.run(steps(10_000, echo, sample))[1]
        early, late = (median(gaps[at - WINDOW : at + WINDOW]) * 1e3 for at in (500, 5000))
        report(
            "Time a step, at 500 and at 5,000",
            f"{early:.1f} and {late:.1f} ms: {late / early:.2f}×",
            "1.2×",
        )
        early, late = memory[500], memory[5000]
        report(
            "Memory, at 500 and at 5,000",
            f"{early:.0f} and {late:.0f} MB: {late / early:.2f}×",
            "1.2×",
        )
        extra = bench.first_request("--continue") - new
        report("Reopening 10,000 steps, over a new session", f"{extra:+.2f} s", "0.3 s")


def fan_out():
    def script(body):
        if b'"role":"tool"' in body:
            return []
        if b'"part ' in body:
            return time.sleep(1) or []
        return [("agent", {"task": f"part {n}"}) for n in range(64)]

    with fresh() as bench:
        spans = []
        for _ in range(3):
            bench.run(script)
            assert len(bench.times) == 66
            spans.append(bench.times[-1][0] - bench.times[0][1])
    report("64 sub-agents on a model that takes 1 s", f"{median(spans):.2f} s", "1.5 s")


def report(measure, figure, target):
    print(f"| {measure} | {figure} | {target} |", flush=True)


if __name__ == "__main__":
    print(f"Load average {os.getloadavg()[0]:.1f}\n\n| Measure | Figure | Target |\n|---|---|---|")
    fan_out()
    long_session()
