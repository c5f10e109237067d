"""Is the pager quick to start, quick under load, and still when idle?

    python tests/benchmarks/pager.py

It runs the `oceancode` on PATH in a terminal of 160×50, with default settings, and reads what
that draws. On a busy machine, go by the CPU times. Those and the memory count the session's process
too.
"""

import fcntl
import json
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import threading
import time
from contextlib import contextmanager, suppress
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles

import psutil

from oceancode import live_sessions
from oceancode.clock import Clock
from oceancode.session.session import Session
from oceancode.session.store import SessionStore

STEPS, AGENTS, STARTS, KEYS = 10_000, 8, 5, 200
DELTAS_A_SECOND = 50
ANSWER = """The **loader** reads `settings.py` twice, which is why a cold start is slow.

- It parses the file once for the plugins
- and once more for the session.

```python
def load(path: Path) -> Settings:
    return Settings(**parse(path.read_text()))  # once
```

"""
DIFF = "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n def f(a, b):\n-  return 0\n+  return a + b\n"


class Handler(BaseHTTPRequestHandler):
    """The lead starts the agents. Then all of them, the lead too, stream until they are cut off."""

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        if "fan out" in json.dumps(messages[-1]):
            start = {"name": "agent", "arguments": '{"task": "Look around", "background": true}'}
            calls = [{"index": n, "id": f"fan{n}", "function": start} for n in range(AGENTS)]
            self.send_delta({"tool_calls": calls}, "tool_calls")
            self.wfile.write(b"data: [DONE]\n\n")
            return
        self.server.streams += 1
        with suppress(OSError):
            for word in cycle(ANSWER.split(" ")):
                self.send_delta({"content": f"{word} "})
                time.sleep(1 / DELTAS_A_SECOND)

    def send_delta(self, delta, finish=None):
        chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128
    streams = 0


class Terminal:
    def __init__(self, process, descriptor):
        self.process, self.descriptor = psutil.Process(process.pid), descriptor

    def type(self, text):
        os.write(self.descriptor, text.encode())

    def wait_for(self, text):
        seen, deadline = b"", time.monotonic() + 60
        while text.encode() not in seen:
            if not select.select([self.descriptor], [], [], deadline - time.monotonic())[0]:
                sys.exit(f"never drawn: {text}")
            seen = seen[-100:] + os.read(self.descriptor, 65536)

    def rest(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if select.select([self.descriptor], [], [], left)[0]:
                os.read(self.descriptor, 65536)

    @cached_property
    def processes(self):
        return [self.process, *(psutil.Process(each["pid"]) for each in live_sessions())]

    def cpu(self):
        return sum(sum(each.cpu_times()[:2]) for each in self.processes)

    def megabytes(self):
        return " + ".join(f"{each.memory_info().rss / 1e6:.0f}" for each in self.processes)


def end_sessions():
    """End what is live in the benchmark's own home folder. A run would outlive its pager."""
    while live := live_sessions():
        for each in live:
            with suppress(ProcessLookupError):
                os.kill(each["pid"], signal.SIGTERM)
        time.sleep(0.1)


@contextmanager
def pager(root, *flags, ends_session=True):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 160, 0, 0))
    process = subprocess.Popen(
        ["oceancode", *flags], cwd=root, stdin=theirs, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    terminal = Terminal(process, ours)
    try:
        yield terminal
    finally:
        process.terminate()
        # Reading fails once the process has gone.
        with suppress(OSError):
            terminal.rest(10)
        process.kill()
        process.wait()
        os.close(ours)
        if ends_session:
            end_sessions()


def write_history(root):
    """Store the events of a long run, as the engine would."""
    session, lead = Session(SessionStore(root).new(), root, Clock()), {"agent": "lead"}
    session.record({"type": "message", **lead, "sender": "user", "text": "Do the work"})
    for step in range(STEPS):
        call = {"id": f"c{step}", "name": "edit" if step % 3 else "bash"}
        parts = [{"kind": "text", "text": ANSWER}, {"kind": "call", **call, "arguments": "{}"}]
        tokens = {"input": 9000, "cached": 8000, "output": 90}
        outcome = {"text": "a line of output\n" * 100, **({"diff": DIFF} if step % 3 else {})}
        at = session.log.end
        session.record({"type": "response", **lead, "model": "m", "parts": parts, "context": 9000})
        session.record(
            {"type": "spend", **lead, "source": "lead", "model": "m", "tokens": tokens, "cost": 0}
        )
        ending = {"title": f"step{step + 1}", "is_error": False, "seconds": 0}
        session.record({"type": "tool_result", **lead, **call, **outcome, **ending})
        if step % 100 == 50:
            places = {"fold_before": at, "keep_from": at}
            session.record({"type": "cut", **lead, **places, "summary": "Work.", "carried": ""})
    session.close()


def start(root, *flags, shows, ends_session=True):
    """Return the wall and CPU seconds until `shows`, and a key typed after it, are drawn."""
    began = time.monotonic()
    with pager(root, *flags, ends_session=ends_session) as terminal:
        terminal.wait_for(shows)
        terminal.type("ж")
        terminal.wait_for("ж")
        return time.monotonic() - began, terminal.cpu()


def key_presses(terminal):
    """Return the milliseconds from each key to its drawing, on the clock and in CPU time."""
    times = []
    for letter in islice(cycle("αβγδεζηθικλμνξπρστυφχψω"), KEYS):
        used, began = terminal.cpu(), time.monotonic()
        terminal.type(letter)
        terminal.wait_for(letter)
        times.append(((time.monotonic() - began) * 1000, (terminal.cpu() - used) * 1000))
        terminal.type("\x7f")
        terminal.rest(0.1)
    return zip(*times, strict=True)


def spread(times):
    return f"median {median(times):.0f} ms, 95 % within {quantiles(times, n=20)[-1]:.0f} ms"


def cpu_share(terminal, seconds):
    before = terminal.cpu()
    terminal.rest(seconds)
    return (terminal.cpu() - before) / seconds


def measure(root, server):
    write_history(root)
    old = {"shows": f"step{STEPS}"}
    # The first start fills the caches, as it does for any user.
    start(root, "--continue", **old)
    pairs = [
        (start(root, shows="build or"), start(root, "--continue", **old)) for _ in range(STARTS)
    ]
    (wall, cpu), (old_wall, old_cpu) = (map(median, zip(*each)) for each in zip(*pairs))  # noqa: B905
    yield "The prompt takes input", f"{wall:.2f} s ({cpu:.2f} s of CPU)", "1 s"
    more = f"{old_wall - wall:.2f} s more ({old_cpu - cpu:.2f} s of CPU)"
    yield f"The last screen of {STEPS:,} steps", more, "0.5 s more"

    with pager(root, "--continue") as terminal:
        terminal.wait_for(old["shows"])
        terminal.rest(2)
        joins = [start(root, "attach", **old, ends_session=False)[0] for _ in range(STARTS)]
        yield "The same, attaching to it live", f"{median(joins):.2f} s in all", "1 s"
        terminal.rest(2)
        yield "CPU when idle", f"{cpu_share(terminal, 20):.2%}", "1 %"
        for _ in range(300):
            terminal.type("\x1b[5~")
            terminal.rest(0.05)
        terminal.type("fan out\r")
        while server.streams <= AGENTS:
            terminal.rest(0.2)
        terminal.rest(2)
        on_the_clock, of_cpu = key_presses(terminal)
        yield f"A key press, {AGENTS} agents and the lead streaming", spread(on_the_clock), "50 ms"
        yield (
            "  of which CPU, in ticks of 10 ms",
            f"{spread(of_cpu)}, most {max(of_cpu):.0f}",
            "none",
        )
        yield "CPU meanwhile", f"{cpu_share(terminal, 5):.0%}", "none"
        yield "Memory after that and 300 pages back", f"{terminal.megabytes()} MB", "150 MB"
        joins = [start(root, "attach", shows="Working", ends_session=False) for _ in range(STARTS)]
        yield "Attaching meanwhile", f"{median(wall for wall, _ in joins):.2f} s in all", "none"


def main():
    with tempfile.TemporaryDirectory() as folder, Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        home = Path(folder).resolve()
        root = home / "project"
        subprocess.run(["git", "init", "-q", root], check=True)
        for name in list(os.environ):
            if name.startswith(("OCEANCODE_", "XDG_", "TMUX", "PYTHONDONTWRITE", "NO_COLOR")):
                del os.environ[name]
        os.environ |= {
            "HOME": str(home),
            "TERM": "xterm-256color",
            # An install would have compiled the bytecode, so it is cached here too.
            "PYTHONPYCACHEPREFIX": str(home / "bytecode"),
            "OCEANCODE_MODEL": "openai-compatible/m",
            "OPENAI_COMPATIBLE_BASE_URL": f"http://127.0.0.1:{server.server_address[1]}",
        }
        for name, figure, target in measure(root, server):
            print(f"{name:48}{figure:44}target: {target}", flush=True)


if __name__ == "__main__":
    main()
