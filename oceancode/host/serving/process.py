"""Opens a session, serves it for as long as it is needed, and leaves nothing behind."""

from __future__ import annotations

import asyncio
import json
import os
import signal
import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from oceancode.engine.tasks import cancel
from oceancode.errors import CannotRun, describe_fault
from oceancode.host import heap
from oceancode.host.serving import wire
from oceancode.host.serving.server import Server
from oceancode.host.wiring import open_session
from oceancode.session import live

_SECONDS_TO_CLOSE = 60


def main() -> None:
    starter = socket.socket(fileno=os.dup(0))
    with open(os.devnull) as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    asyncio.run(_serve(starter))


async def _serve(starter: socket.socket) -> None:
    told_to_end = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, told_to_end.set)
    reader, writer = await asyncio.open_unix_connection(sock=starter, limit=wire.LONGEST_REQUEST)
    with ExitStack() as clean_up:
        host = None
        try:
            launch = wire.unpacked(json.loads(await reader.readline()))
            host = open_session(launch, served=True)
            listener = clean_up.enter_context(_listening(host.session_id))
        except Exception as error:
            if host:
                await host.close()
            words = str(error) if isinstance(error, CannotRun) else describe_fault(error)
            writer.write(wire.line({"error": words}))
            return
        server = Server(host, launch)
        await server.welcome(reader, writer)
        door = await asyncio.start_unix_server(
            server.accept, sock=listener, limit=wire.LONGEST_REQUEST
        )
        trimming = asyncio.create_task(heap.keep_trim(lambda: host.log_end))
        endings = host.attendance.until_unneeded(), told_to_end.wait()
        await asyncio.wait(map(asyncio.create_task, endings), return_when=asyncio.FIRST_COMPLETED)
        signal.alarm(_SECONDS_TO_CLOSE)  # A plugin's thread must not make an orphan of this.
        trimming.cancel()
        door.close()
        await host.close()
        await server.finish()
        await cancel(asyncio.all_tasks() - {asyncio.current_task()})


@contextmanager
def _listening(session: str) -> Iterator[socket.socket]:
    """Make the socket, and a small shell that removes it even after a hard kill."""
    live.open_sessions()  # This clears away what a power cut left.
    path, link = live.socket_path(session, os.getpid()), live.link_path(session, os.getpid())
    script = 'read -r _; command -p rm -f -- "$@"'
    with (
        subprocess.Popen(
            ["/bin/sh", "-c", script, "oceancode-janitor", path, link],
            stdin=subprocess.PIPE,
            cwd="/",
            env={},
            start_new_session=True,
        ),
        socket.socket(socket.AF_UNIX) as listener,
    ):
        try:
            path.parent.chmod(0o700)
            with suppress(FileNotFoundError):
                path.unlink()
            with wire.address(path) as address:
                listener.bind(address)
            path.chmod(0o600)
            listener.listen()
        except OSError as error:
            raise CannotRun(
                f"cannot make the socket {path} ({error.strerror or error}); set XDG_DATA_HOME "
                "to a short path on a local disk, or use -p"
            ) from None
        yield listener
