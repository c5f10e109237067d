"""The link to a session that is open in a host's process."""

from __future__ import annotations

import os
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from oceancode.client.connection import PATIENCE, Connection, Message
from oceancode.errors import CannotRun
from oceancode.host.serving import wire
from oceancode.host.setup import Setup, load_setup
from oceancode.host.subscription import Subscription
from oceancode.plugin.registry import Registry
from oceancode.plugin.specs import CommandSpec
from oceancode.protocol.commands import Command
from oceancode.protocol.live import Event
from oceancode.protocol.shapes import fits, require_command
from oceancode.session import live
from oceancode.session.holder import holder
from oceancode.session.log import Log
from oceancode.settings.project import Project
from oceancode.settings.trust import Withheld
from oceancode.version import __version__


def request(do: str, **keys: Any) -> bytes:
    try:
        return wire.line({"version": __version__, "do": do, **keys})
    except (TypeError, ValueError, RecursionError) as error:
        raise CannotRun(f"only plain JSON data can be sent to a session: {error}") from None


class _Lost(CannotRun):
    """The host cannot be reached any more."""


class RemoteEvents(Subscription):
    """A `Subscription` over a connection. If that breaks, a last notice says why."""

    def __init__(
        self,
        connection: Connection,
        offset: int,
        note: Callable[[Message], object],
        explain_loss: Callable[[], str],
    ) -> None:
        self.offset, self.connection = offset, connection
        self._note, self._explain_loss = note, explain_loss
        self._has_left = self._is_over = False
        weakref.finalize(self, connection.close)

    async def __anext__(self) -> Event:
        if not self._is_over:
            try:
                self._note(message := await self.connection.read())
            except OSError:
                message = {} if self._has_left else {"event": self._last_notice()}
                self._is_over = True
            if "event" in message:
                return cast(Event, message["event"])
        self._is_over = True
        raise StopAsyncIteration

    def close(self) -> None:
        self._has_left = True
        self.connection.hang_up()

    def _last_notice(self) -> Event:
        return {"type": "notice", "level": "error", "text": self._explain_loss(), "t": time.time()}


class RemoteHost:
    """History and settings are read from the disk, since both processes are the same user's."""

    def __init__(self, connection: Connection, reply: Message) -> None:
        greeting = _result(reply, wire.Greeting)
        self.session_id: str = greeting["session"]
        self.opened_at: int = greeting["offset"]
        self._folder, self._pid = Path(greeting["folder"]), greeting["pid"]
        self._root, self._cwd = Path(greeting["root"]), Path(greeting["cwd"])
        self._now = wire.Standing(*reply["now"])
        self._setup: tuple[int, Setup] | None = None
        self._commands: tuple[int, dict[str, CommandSpec]] | None = None
        self.events = RemoteEvents(connection, self.opened_at, self._note, self._explain_loss)
        self._readers = weakref.WeakSet([self.events])
        self._is_closed = False
        self._unanswered: Connection | None = None
        """A ping to a host that has kept us waiting. Until it is answered, we do not wait again."""

    @property
    def project(self) -> Project:
        return self._own_setup().project

    @property
    def registry(self) -> Registry:
        return self._own_setup().registry

    @property
    def running(self) -> bool:
        try:
            if self._is_closed or self.events.connection.has_unread:
                self._ask_now("ping")
        except CannotRun:
            return False
        return self._now.running

    @property
    def commands(self) -> Mapping[str, CommandSpec]:
        revision = self._now.settings_revision
        if not (self._commands and self._commands[0] == revision):
            with suppress(CannotRun):  # They run in the host, so a spec here has no target.
                found = self._ask_now("commands", dict[str, tuple[str, str]]).items()
                self._commands = revision, {n: CommandSpec(n, "", *words) for n, words in found}
        return self._commands[1] if self._commands else {}

    def send(self, command: Command) -> None:
        require_command(command)
        self._ask_now("send", command=command)

    async def submit(self, text: str, images: Sequence[str]) -> None:
        with self._asking("submit", text=text, images=images) as connection:
            self._outcome(await connection.read())

    async def query(self, name: str, arguments: Mapping[str, Any]) -> Any:
        try:
            with self._asking("query", name=name, arguments=arguments) as connection:
                answer = self._outcome(await connection.read())
        except _Lost:
            if name != "keep_prompt" or not isinstance(text := arguments.get("text"), str):
                raise
            return self._keep_prompt(text)
        if name == "use_key":  # The next session that this process starts needs the key too.
            os.environ[arguments["variable"]] = arguments["key"]
        return answer

    def subscribe(self) -> RemoteEvents:
        with self._explaining():
            connection = self._connect("subscribe")
            offset = self._outcome(connection.read_now(), wire.Greeting)["offset"]
        self._readers.add(
            events := RemoteEvents(connection, offset, self._note, self._explain_loss)
        )
        return events

    def history(self, before: int, start: int | None, agent: str | None) -> Iterator[Event]:
        return Log(self._folder).history(before, start, agent)

    async def close(self) -> None:
        self._is_closed = True
        self._stop_pinging()
        for events in self._readers:
            events.close()

    def _keep_prompt(self, text: str) -> None:
        """A draft is most worth keeping when its host has just died."""
        from oceancode.host import prompts
        from oceancode.workspace.local.secret_files import secrets_of_project

        setup, secrets = self._own_setup(), secrets_of_project(self._root)
        for variable in setup.key_variables:
            secrets.add(os.environ.get(variable, "").strip())
        prompts.keep(setup.project.data_dir, secrets.redact(text))

    def _own_setup(self) -> Setup:
        revision = self._now.settings_revision
        if not (self._setup and self._setup[0] == revision):
            try:
                setup = load_setup(self._cwd)
            except CannotRun:  # A file that is broken now must not lock the user out of their run.
                bare = Setup(Registry(), Project(self._root, self._cwd), Withheld(), set())
                setup = self._setup[1] if self._setup else bare
            self._setup = revision, setup
        return self._setup[1]

    def _ask_now(self, do: str, shape: Any = Any, **keys: Any) -> Any:
        """The caller's loop stands still meanwhile, so a stuck host must not cost each key 20 s."""
        if self._unanswered and not self._unanswered.has_unread:
            raise unanswering(self.session_id, self._pid)
        self._stop_pinging()
        with self._asking(do, **keys) as connection:
            try:
                return self._outcome(connection.read_now(), shape)
            except TimeoutError:
                self._unanswered = self._connect("ping")
                raise

    def _stop_pinging(self) -> None:
        if self._unanswered:
            self._unanswered.close()
        self._unanswered = None

    @contextmanager
    def _asking(self, do: str, **keys: Any) -> Iterator[Connection]:
        with self._explaining(), self._connect(do, **keys) as connection:
            yield connection

    def _connect(self, do: str, **keys: Any) -> Connection:
        if self._is_closed:
            raise CannotRun("the session is closed; open it again")
        return Connection.to(live.socket_path(self.session_id, self._pid), request(do, **keys))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise unanswering(self.session_id, self._pid) from None
        except OSError:
            raise _Lost(self._explain_loss()) from None

    def _outcome(self, reply: Message, shape: Any = Any) -> Any:
        self._note(reply)
        if "error" in reply:
            raise CannotRun(reply["error"])
        return _result(reply, shape)

    def _note(self, message: Message) -> None:
        self._now = max(self._now, wire.Standing(*message.get("now", self._now)))

    def _explain_loss(self) -> str:
        session = self.session_id
        time.sleep(0.05)  # The kernel may close a dying process's socket before its lock.
        if self._folder.exists() and (held := holder(self._folder)) and held.pid == self._pid:
            return (
                f"the connection to session {session} was lost, as happens to a front end that "
                f"stops reading; the work goes on, so use `oceancode attach {session}`"
            )
        if not self._folder.exists():  # Nothing was said in it.
            return f"the process of session {session} has ended; use `oceancode` for a new one"
        return f"the process of session {session} has ended; use `oceancode --resume {session}`"


def _result(reply: Message, shape: Any) -> Any:
    if not ("ok" in reply and fits(shape, reply["ok"])):
        raise ConnectionError("its answer makes no sense")
    return reply["ok"]


def unanswering(session: str, pid: int) -> CannotRun:
    return CannotRun(
        f"process {pid}, which holds session {session}, has not answered for {PATIENCE} s; "
        f"try again, or end it with `oceancode sessions stop {session}`"
    )
