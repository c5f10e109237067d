"""This module controls the child process that fetches and serves one model.

The order goes down its stdin, which then stays open: when we end, by whatever signal, the pipe
closes and the child exits. Reports come back on its stdout, one JSON object a line.
"""

import asyncio
import json
import os
import secrets
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import PIPE
from typing import IO

from oceancode import CannotRun, http_request

NO_KEEP_ALIVE = {"connection": "close"}
"""llama.cpp now and then drops a request that follows a stream on the same connection."""

_BOOT = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from oceancode_provider_local.child import main; main()"
)


@dataclass
class Address:
    url: str
    key: str = field(repr=False)
    context: int
    parameters: int
    takes_tools: bool


class Server:
    def __init__(self, source: str, context: int) -> None:
        self._source, self._context = source, context
        self._process: asyncio.subprocess.Process | None = None
        self._address: Address | None = None
        self._starting = asyncio.Lock()

    async def start(self, progress: Callable[[str, int, int], None]) -> Address:
        """Start the server unless it is running, and return its address once it listens."""
        async with self._starting:
            if not (self._address and self._process and self._process.returncode is None):
                try:
                    with tempfile.TemporaryFile() as log:
                        self._address = await self._launch(progress, log)
                except BaseException:
                    await self.stop()
                    raise
            return self._address

    async def stop(self) -> None:
        """Kill the server. That is safe, because its unfinished files are never used."""
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate(b"")

    async def _launch(self, progress: Callable[[str, int, int], None], log: IO[bytes]) -> Address:
        self._process = process = await asyncio.create_subprocess_exec(
            # -P keeps the project's own files from being imported.
            *(sys.executable, "-P", "-c", _BOOT, str(Path(__file__).parent.parent)),
            stdin=PIPE,
            stdout=PIPE,
            stderr=log,
            # Threads that spin while they wait for one another crawl on a busy machine.
            env={"OMP_WAIT_POLICY": "passive", **os.environ},
            # Ctrl+C is for us to interpret.
            start_new_session=True,
        )
        assert process.stdin and process.stdout
        key = secrets.token_urlsafe()
        order = {"source": self._source, "context": self._context, "key": key}
        process.stdin.write(f"{json.dumps(order)}\n".encode())
        async for line in process.stdout:
            match json.loads(line):
                case {"label": label, "done": done, "total": total}:
                    progress(label, done, total)
                case {"url": url}:
                    return await _inspect(url, key)
                case {"error": error}:
                    raise CannotRun(error)
        status = await process.wait()
        log.seek(0)
        last_words = "; ".join(log.read().decode(errors="replace").strip().splitlines()[-6:])
        raise CannotRun(
            f"llama.cpp could not serve {self._source} (exit status {status}); check that the file "
            f"is whole and fits in memory. It said: {last_words[-800:] or 'nothing'}"
        )


async def _inspect(url: str, key: str) -> Address:
    headers = {"authorization": f"Bearer {key}", **NO_KEEP_ALIVE}
    props = (await http_request("GET", f"{url}/props", headers=headers)).json()
    models = (await http_request("GET", f"{url}/v1/models", headers=headers)).json()
    return Address(
        url,
        key,
        context=props["default_generation_settings"]["n_ctx"],
        parameters=models["data"][0]["meta"]["n_params"],
        takes_tools=props["chat_template_caps"]["supports_tool_calls"],
    )
