"""A process that has done the slow imports once, and forks a worker for each job."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from oceancode_batch.line import Line

_CAN_FORK = sys.platform == "linux"
"""The system libraries of macOS do not survive a fork, so there each worker starts afresh."""


def _command(call: str) -> list[str]:
    found = f"import sys, oceancode; sys.path.append({str(Path(__file__).parents[1])!r})"
    return [sys.executable, "-P", "-c", f"{found}; from oceancode_batch import nursery; {call}"]


class Nursery:
    """It ends when its maker does. It never sees a task, so no worker inherits another's."""

    def __init__(self) -> None:
        self._start()

    async def new_worker(self) -> Line:
        if self._process.poll() is not None:
            self._requests.close()
            self._start()
        ours, theirs = socket.socketpair()
        with theirs, suppress(ConnectionError):  # The line then tells that the worker is lost.
            socket.send_fds(self._requests, [b"!"], [theirs.fileno()])
        return await Line.over(ours)

    def close(self) -> None:
        self._requests.close()
        self._process.kill()
        self._process.wait()

    def _start(self) -> None:
        self._requests, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                _command("nursery.serve()"),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=None if os.environ.get("OCEANCODE_DEBUG") else subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,  # Ctrl+C is for the driver, which then tells each worker.
            )


def serve() -> None:
    import gc

    from oceancode_batch import worker  # noqa: F401
    from oceancode_batch.warm_up import warm_up

    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    while descriptors := socket.recv_fds(requests, 1, 1)[1]:
        gc.freeze()  # A collection in a worker would copy every page that it looked at.
        if not os.fork():
            try:
                requests.close()
                _become_a_worker(descriptors[0])
            finally:
                os._exit(0)
        os.close(descriptors[0])
        if _CAN_FORK:
            warm_up()  # The first job is only a trial, and does not wait for this.


def work(descriptor: int) -> None:
    from oceancode_batch.worker import do_one_job

    os.set_inheritable(descriptor, False)
    asyncio.run(do_one_job(socket.socket(fileno=descriptor)))


def _become_a_worker(descriptor: int) -> None:
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if not _CAN_FORK:
        os.set_inheritable(descriptor, True)
        os.execv(sys.executable, _command(f"nursery.work({descriptor})"))
    work(descriptor)
