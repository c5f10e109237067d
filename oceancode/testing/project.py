"""A temporary project, and ways to run the real engine or the real command in it."""

from __future__ import annotations

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oceancode.client.client import Client
from oceancode.clock import Clock
from oceancode.host.launch import Launch
from oceancode.paths import config_dir
from oceancode.protocol.commands import Command
from oceancode.settings.allow import allowed
from oceancode.testing.model import ScriptedModel
from oceancode.testing.script import Script, Seen

PATIENCE = 60
"""The seconds to wait for an event. Only a hung test waits this long."""
AnyEvent = dict[str, Any]


@dataclass
class Run:
    """A finished run: the `result` that `--output json` prints, and what led to it."""

    result: AnyEvent
    events: list[AnyEvent]
    requests: list[Seen]

    def of(self, kind: str) -> list[AnyEvent]:
        return [event for event in self.events if event["type"] == kind]


class Driver:
    """Stands in for the user of an open session."""

    def __init__(self, client: Client, model: ScriptedModel | None) -> None:
        self.client, self.model = client, model
        self.events: list[AnyEvent] = []
        """The events that have been read so far."""
        self._stream = client.events()

    @property
    def requests(self) -> list[Seen]:
        return self.model.requests if self.model else []

    def send(self, command: Command) -> None:
        self.client.send(command)

    def prompt(self, text: str) -> None:
        self.send({"type": "prompt", "text": text})

    async def until(self, kind: str, where: Callable[[AnyEvent], object] | None = None) -> AnyEvent:
        """Read events up to the next one of this `kind` that `where` accepts, and return it."""
        async with asyncio.timeout(PATIENCE):
            async for each in self._stream:
                self.events.append(event := dict(each))
                if event["type"] == kind and (where is None or where(event)):
                    return event
        raise AssertionError(f"the session closed before any {kind} event")

    async def answer(self, choice: int | None = 0, text: str = "") -> AnyEvent:
        """Wait for the next card, answer it, and return it."""
        card = await self.until("ask")
        self.send({"type": "answer", "id": card["id"], "choice": choice, "text": text})
        return card

    async def finish(self) -> Run:
        return Run(await self.until("result"), self.events, self.requests)


class TempProject:
    """A temporary git repository. The `project` fixture also gives it its own home folder."""

    def __init__(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self.root = root.resolve()
        self.git("init", "-q", "-b", "main")

    def write(self, path: str, content: str | bytes) -> Path:
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def read(self, path: str) -> str:
        return (self.root / path).read_bytes().decode()

    def git(self, *arguments: str) -> str:
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *who, *arguments], cwd=self.root, text=True)

    def commit(self) -> None:
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Test")

    def configure(self, **settings: Any) -> None:
        """Set top-level keys in the user's settings, which need no trust."""
        file = config_dir() / "oceancode.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(
            json.dumps((json.loads(file.read_text()) if file.exists() else {}) | settings)
        )

    @asynccontextmanager
    async def open(
        self,
        script: Script | ScriptedModel | None = None,
        *,
        interactive: bool = True,
        yes: bool = False,
        allow: Sequence[str] = (),
        resume: str | None = None,
        clock: Clock | None = None,
        plugins: Mapping[str, object] | None = None,
        test_command: str | None = None,
        preflight_card: bool = False,
        fork: str | None = None,
        output_schema: dict[str, Any] | None = None,
        **flags: Any,
    ) -> AsyncIterator[Driver]:
        """Open a session. `flags` are those of the command line: `mode="pair"`, `max_cost=1`.

        With no script, the model is whichever the environment and the settings give.
        """
        model = (
            script if script is None or isinstance(script, ScriptedModel) else ScriptedModel(script)
        )
        chosen = ("model", "effort", "mode", "agent", "access")
        choices: dict[str, str | None] = {key: flags.pop(key) for key in chosen if key in flags}
        launch = Launch("", (), choices, flags, resume, interactive, yes, self.root, clock)
        launch.allow = allowed(allow, self.root)
        launch.test_command, launch.preflight_card = test_command, preflight_card
        launch.fork, launch.output_schema = fork, output_schema
        launch.plugins = dict(plugins or {})
        if model:
            launch.plugins["provider-scripted"] = model
            choices.setdefault("model", "scripted/model")
        try:
            async with Client(launch) as client:
                yield Driver(client, model)
        finally:
            if model and model.mistakes:
                raise model.mistakes[0]

    async def run(
        self, prompt: str, script: Script | ScriptedModel | None = None, **options: Any
    ) -> Run:
        """Run `prompt` headless, in this process. The `options` are those of `open`."""
        async with self.open(script, **{"interactive": False, **options}) as driver:
            if prompt:
                await driver.client.submit(prompt)
            else:
                driver.send({"type": "resume"})
            run = await driver.finish()
        # A watcher of the result can fail only after it, and the test should see that too.
        run.events += [dict(e) async for e in driver.client.events() if e["type"] == "warning"]
        return run

    def cli(
        self, *arguments: str, env: Mapping[str, str] | None = None, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        """Run the real command to its end."""
        with self.start(*arguments, env=env) as process:
            try:
                out, err = process.communicate(stdin, timeout=PATIENCE * 2)
            finally:
                process.kill()
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def start(self, *arguments: str, env: Mapping[str, str] | None = None) -> subprocess.Popen[str]:
        """Start the real command, with pipes for its three streams."""
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "oceancode", *arguments],
            cwd=self.root,
            env={**os.environ, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
