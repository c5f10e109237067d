"""Outlives the far side's server, however that ends, and leaves no process and no file behind."""

import asyncio
import os
import signal
import traceback
from contextlib import suppress
from pathlib import Path

from oceancode.workspace.local.copies.copy import discard
from oceancode.workspace.remote.far.server import serve
from oceancode.workspace.sandbox.runner import kernel, orphans


def keep(name: str) -> None:
    folder = Path(name)
    try:
        kernel.become_runner()
        server = _start_server(folder)
        for each in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(each, lambda *_: kernel.kill(server))
        while os.wait()[0] != server:
            pass
        for each in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(each, signal.SIG_IGN)
        orphans.end_all(_reap)
    finally:
        discard(folder)


def _start_server(folder: Path) -> int:
    # The line gets descriptors of its own, so that no stray print can damage it.
    incoming, outgoing = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if server := os.fork():
        os.close(incoming)
        os.close(outgoing)
        return server
    try:
        asyncio.run(serve(folder, incoming, outgoing))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _reap() -> bool:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        return True
    return False
