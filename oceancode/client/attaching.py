"""Gives a `Client` for a session in a process of its own, which is started if need be."""

from __future__ import annotations

import asyncio
import socket
import subprocess
import sys
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from oceancode.client.client import Client
from oceancode.client.connection import PATIENCE, Connection, Message
from oceancode.client.remote import RemoteHost, request, unanswering
from oceancode.errors import CannotRun
from oceancode.host.launch import Launch
from oceancode.host.serving import wire
from oceancode.paths import find_root, working_folder
from oceancode.protocol.commands import Bound
from oceancode.session import live
from oceancode.session.holder import holder, refusal
from oceancode.session.store import SessionStore, find_anywhere


def attach(session: str | Launch) -> Attachment:
    """Join a live session, named by its id or a unique part of that, in whichever project.

    Given a `Launch`, join the session that it resumes, or else start a process for it, with this
    one's environment. Await the result for a `Client`, or use it in `async with`.
    """
    return Attachment(session)


class Attachment:
    """What `attach` returns. Await it for a `Client`, or use it in `async with`.

    A process that is needed starts at once, so that the caller can get ready meanwhile. A launch's
    `plugins` and `clock` cannot go there. Once that process has gone, the client's calls raise
    `CannotRun`.
    """

    def __init__(self, session: str | Launch) -> None:
        self._launch = launch = session if isinstance(session, Launch) else None
        self._folder: Path | None = None
        if isinstance(session, str):
            self._folder = find_anywhere(session, find_root(working_folder()))
        elif session.plugins or session.clock:
            raise CannotRun("`plugins` and `clock` cannot go to another process; use `Client`")
        elif session.resume:
            self._folder = SessionStore(find_root(working_folder(session.cwd))).find(session.resume)
        is_held = self._folder and holder(self._folder)
        self._starting = _Starting(launch, self._folder) if launch and not is_held else None

    def __await__(self) -> Generator[Any, None, Client]:
        return self._connect().__await__()

    async def __aenter__(self) -> Client:
        self._client = await self
        return self._client

    async def __aexit__(self, *exception: object) -> None:
        await self._client.close()

    async def _connect(self) -> Client:
        folder, deadline = self._folder, time.monotonic() + PATIENCE
        while True:
            if starting := self._starting:
                self._starting = None
                try:
                    return await starting.finish()
                except CannotRun:
                    if not (folder and holder(folder)):  # Otherwise another caller was quicker.
                        raise
            assert folder
            if (held := holder(folder)) is None:
                if self._launch is None:
                    resume = f"`oceancode --resume {folder.name}`, in its project, opens it"
                    raise CannotRun(f"session {folder.name} is not live; {resume}")
                self._starting = _Starting(self._launch, folder)
            elif not held.serves:
                raise refusal(folder.name, held)
            elif time.monotonic() > deadline:
                raise unanswering(folder.name, held.pid)
            else:
                with suppress(OSError):  # The host is just starting, or just closing.
                    return await self._join(folder.name, held.pid)
                await asyncio.sleep(0.02)

    async def _join(self, session: str, pid: int) -> Client:
        connection = Connection.to(live.socket_path(session, pid), request("attach"))
        try:
            client = _client(
                connection, reply := await asyncio.wait_for(connection.read(), PATIENCE)
            )
            if self._launch:
                _give_flags(client, self._launch, reply["ok"])
        except BaseException:
            connection.close()
            raise
        return client


class _Starting:
    def __init__(self, launch: Launch, folder: Path | None) -> None:
        ours, theirs = socket.socketpair()
        self._connection = Connection(ours)
        with theirs:
            self._parent = subprocess.Popen(
                [sys.executable, "-P", "-m", "oceancode.host.serving"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        with suppress(OSError):
            self._connection.write(
                wire.line(wire.packed(launch) | {"resume": folder and folder.name})
            )

    async def finish(self) -> Client:
        try:
            return _client(self._connection, await self._connection.read())
        except BaseException as error:
            self._connection.close()
            if not isinstance(error, OSError):
                raise
            raise CannotRun(
                "the session's process died as it began; see `oceancode doctor`"
            ) from None
        finally:
            self._parent.wait()


def _client(connection: Connection, reply: Message) -> Client:
    if "error" in reply:
        raise CannotRun(reply["error"])
    host = RemoteHost(connection, reply)
    return Client._over(host, host.events)


def _give_flags(client: Client, launch: Launch, greeting: Message) -> None:
    """What a session is allowed is settled at its start. Its choices and bounds can change."""
    session = client.session_id
    differing = {
        "--yes": launch.assume_yes and not greeting["assume_yes"],
        "--allow": any(list(rule) not in greeting["allow"] for rule in launch.allow),
        "--test-command": launch.test_command not in (None, greeting["test_command"]),
        "--output-schema": launch.output_schema not in (None, greeting["output_schema"]),
    }
    if flag := next(filter(differing.get, differing), None):
        raise CannotRun(
            f"session {session} is live, and was started without this {flag}; leave the flag out, "
            f"or first use `oceancode sessions stop {session}`"
        )
    client.send({"type": "choose", "choices": launch.choices})
    if launch.bounds:
        client.send(cast(Bound, {"type": "bound", **launch.bounds}))
