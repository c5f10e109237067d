"""An open session, as its front ends see it: commands and queries go in, and events come out."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Any, assert_never

from oceancode.engine.run.queue import RunQueue
from oceancode.engine.services.cards import Cards
from oceancode.errors import CannotRun
from oceancode.host.run_commands import RunCommands
from oceancode.host.setup import Setup
from oceancode.host.side_commands import SideCommands
from oceancode.host.slash import SlashCommands
from oceancode.host.subscribers import Subscribers
from oceancode.protocol.commands import Command
from oceancode.protocol.live import Event
from oceancode.protocol.shapes import require_command
from oceancode.session.session import Session


class Host:
    """Checks each command and hands it to its handler. It also closes the session."""

    def __init__(
        self,
        session: Session,
        setup: Setup,
        opened_at: int,
        subscribers: Subscribers,
        runs: RunQueue,
        cards: Cards,
        run_commands: RunCommands,
        side_commands: SideCommands,
        slash_commands: SlashCommands,
        answer_query: Callable[[str, Mapping[str, Any]], Awaitable[Any]],
        close_parts: Callable[[], Awaitable[None]],
    ) -> None:
        self.session_id, self.setup, self.subscribers = session.id, setup, subscribers
        self.opened_at = opened_at
        """The offset in the log at which this opening of the session began."""
        self.slash_commands, self.answer_query = slash_commands, answer_query
        self._session, self._runs, self._cards = session, runs, cards
        self._run_commands, self._side_commands = run_commands, side_commands
        self._close_parts = close_parts
        self._closing = False

    @property
    def running(self) -> bool:
        return self._runs.current is not None

    def send(self, command: Command) -> None:  # noqa: C901
        """Carry out a command. One that cannot be raises `CannotRun`, and changes nothing."""
        require_command(command)
        if self._closing and command["type"] not in ("interrupt", "answer"):
            raise CannotRun("the session is closed; open it again")
        runs, side = self._run_commands, self._side_commands
        match command["type"]:
            case "prompt":
                runs.prompt(command)
            case "resume":
                runs.resume()
            case "interrupt":
                runs.interrupt()
            case "abandon":
                runs.abandon()
            case "show_preflight":
                runs.show_preflight()
            case "choose":
                runs.choose(command["choices"])
            case "review_plan":
                runs.review_plan(command)
            case "answer":
                self._cards.answer(command["id"], command.get("choice"), command.get("text", ""))
            case "stop":
                side.stop_row(command["id"])
            case "tell":
                side.write_to_agent(command["agent"], command["text"])
            case "call":
                side.call_tool(command["tool"], command["arguments"])
            case "shell":
                side.run_shell(command["command"].strip())
            case "cut":
                side.cut()
            case other:
                assert_never(other)

    def history(self, before: int, start: int | None, agent: str | None) -> Iterator[Event]:
        """Read the log forward from `start`, if that is given, and else back from `before`."""
        log = self._session.log
        if start is not None:
            return log.forward(max(0, start), agent)
        return log.backward(min(before, log.end), agent)

    async def close(self) -> None:
        if self._closing:
            return
        self._closing = True
        try:
            await self._runs.close()
            await self._close_parts()
        finally:
            self._session.close()
            self.subscribers.close()
