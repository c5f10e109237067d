"""Does the one run of `oceancode -p`. The answer goes to stdout, and progress to stderr."""

from __future__ import annotations

import asyncio
import json
import os
import sys
from contextlib import redirect_stdout, suppress
from dataclasses import replace

from oceancode.cli import signals
from oceancode.cli.exit_codes import exit_code
from oceancode.cli.progress import Progress
from oceancode.cli.stdin import with_stdin
from oceancode.client.client import Client
from oceancode.engine.run.results import result
from oceancode.errors import CannotRun, Stop
from oceancode.host import heap
from oceancode.host.launch import Launch
from oceancode.protocol.commands import Command
from oceancode.protocol.events import Result
from oceancode.protocol.live import Event
from oceancode.text import printable

_INTERRUPT: Command = {"type": "interrupt"}


def with_piped_input(launch: Launch) -> Launch:
    warnings: list[str] = []
    return replace(launch, prompt=with_stdin(launch.prompt, warnings.append), warnings=warnings)


def run_headless(launch: Launch, output: str = "text") -> int:
    """Do what `oceancode -p` does with `launch.prompt`, and return the exit code.

    `output` is `text`, `json` or `jsonl`. Nothing is read from stdin.
    """
    require_work(launch)
    progress = _progress_display()
    try:
        with redirect_stdout(sys.stderr):  # What a plugin prints is no part of the answer.
            ending = asyncio.run(_run(launch, progress, streams=output == "jsonl"))
    finally:
        progress.close()
    progress.summarise(ending, _flags_to_repeat(launch))
    return _print_answer(ending, output)


def require_work(launch: Launch) -> None:
    if not (launch.prompt.strip() or launch.images or launch.resume or launch.fork):
        raise CannotRun('-p needs a prompt, as in: oceancode -p "fix the bug in calc.py"')


def print_ending(ending: Result, output: str) -> int:
    """Print the result of a run in another process as `-p` would, and return the exit code."""
    Progress(sys.stderr).summarise(ending)
    return _print_answer(ending, output)


def _print_answer(ending: Result, output: str) -> int:
    if output != "text":
        _print_json({key: value for key, value in ending.items() if key not in ("t", "at")})
    elif "output" in ending:
        if ending["reason"] == "done":  # A program must get JSON that fits, or else nothing.
            _print_json(ending["output"])
    elif ending["text"]:
        _print(printable(ending["text"]).rstrip())
    return exit_code(ending["reason"])


def _flags_to_repeat(launch: Launch) -> list[str]:
    """A session keeps neither consent nor a test command, and a resumed run needs both."""
    rules = [word for rule in launch.allow for word in ("--allow", ":".join(rule))]
    tests = ["--test-command", launch.test_command] if launch.test_command else []
    return [*(["--yes"] if launch.assume_yes else rules), *tests]


def _progress_display() -> Progress:
    if sys.stderr.isatty():
        from oceancode.cli.live import LiveProgress

        return LiveProgress(sys.stderr)
    return Progress(sys.stderr)


async def _run(launch: Launch, progress: Progress, *, streams: bool) -> Result:
    client, loop = Client(launch), asyncio.get_running_loop()
    ending, shown = result(None, Stop("done")), 0
    trimming = asyncio.create_task(heap.keep_trim(lambda: shown))

    def show(event: Event) -> None:
        nonlocal shown
        shown += 1
        progress.show(event)
        if streams and not _print_json(event):
            client.send(_INTERRUPT)

    with signals.let_in(lambda each: loop.add_signal_handler(each, client.send, _INTERRUPT)):
        async with client:
            if launch.prompt.strip() or launch.images:
                await client.submit(launch.prompt, list(launch.images))
            else:
                client.send({"type": "resume"})
            if client.running:  # A slash command need not start a run.
                async for event in client.events():
                    if event["type"] == "result":
                        ending = event
                        break
                    show(event)
    trimming.cancel()
    async for event in client.events():
        show(event)
    if launch.output_schema is not None and "output" not in ending:
        return result(None, CannotRun("that starts no run, so there is no answer for the schema"))
    return ending


def _print_json(value: object) -> bool:
    return _print(json.dumps(value))


def _print(line: str) -> bool:
    """Prints a line to stdout. Returns False if the reader has gone, as `head` does."""
    with suppress(OSError):
        print(line, file=sys.__stdout__, flush=True)
        return True
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Otherwise the flush at exit would fail too.
    return False
