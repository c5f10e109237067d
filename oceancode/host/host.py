"""An open session, as its front ends see it: commands and queries go in, and events come out."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any, assert_never

from oceancode.engine.run.queue import RunQueue
from oceancode.engine.services.cards import Cards
from oceancode.errors import CannotRun
from oceancode.host.attendance import Attendance
from oceancode.host.reloading import SettingsReloader
from oceancode.host.run_commands import RunCommands
from oceancode.host.setup import Setup
from oceancode.host.side_commands import SideCommands
from oceancode.host.slash import SlashCommands
from oceancode.host.subscribers import EventQueue, Subscribers
from oceancode.plugin.specs import CommandSpec
from oceancode.protocol.commands import Command
from oceancode.protocol.live import Event
from oceancode.protocol.shapes import require_command
from oceancode.session.session import Session
from oceancode.session.store import not_open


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
        attendance: Attendance,
        settings: SettingsReloader,
        answer_query: Callable[[str, Mapping[str, Any]], Awaitable[Any]],
        close_parts: Callable[[], Awaitable[None]],
    ) -> None:
        self.session_id, self.folder = session.id, session.folder
        self.project, self.registry, self.attendance = setup.project, setup.registry, attendance
        self.opened_at = opened_at
        """The offset in the log at which this opening of the session began."""
        self._session, self._subscribers = session, subscribers
        self._runs, self._cards, self._settings = runs, cards, settings
        self._run_commands, self._side_commands = run_commands, side_commands
        self._slash_commands, self._answer_query = slash_commands, answer_query
        self._close_parts = close_parts
        self._closing = False

    @property
    def running(self) -> bool:
        return self._runs.current is not None

    @property
    def log_end(self) -> int:
        return self._session.log.end

    @property
    def settings_revision(self) -> int:
        return self._settings.revision + self._slash_commands.revision

    @property
    def commands(self) -> Mapping[str, CommandSpec]:
        if not self._closing:
            self._slash_commands.look_for_more()
        return self._slash_commands.specs

    def send(self, command: Command) -> None:  # noqa: C901
        """Carry out a command. One that cannot be raises `CannotRun`, and changes nothing."""
        require_command(command)
        if self._closing and command["type"] not in ("interrupt", "halt"):
            raise CannotRun("the session is closed; open it again")
        runs, side = self._run_commands, self._side_commands
        match command["type"]:
            case "prompt":
                self._settings.before_a_run()
                runs.prompt(command)
            case "resume":
                self._settings.before_a_run()
                runs.resume()
            case "interrupt":
                runs.interrupt()
            case "halt":
                runs.interrupt()
                side.stop_jobs()
                self._cards.withdraw_unattended()
                self.attendance.halt()
            case "detach":
                self.attendance.detach()
            case "bound":
                self._settings.give_bounds({k: v for k, v in command.items() if k != "type"})
            case "abandon":
                runs.abandon()
            case "show_preflight":
                runs.show_preflight()
            case "choose":
                runs.choose(command["choices"])
            case "rename":
                self._session.rename(command["title"])
            case "review_plan":
                runs.review_plan(command)
            case "answer":
                runs.answer(command["id"], command.get("choice"), command.get("text", ""))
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

    async def submit(self, text: str, images: Sequence[str]) -> None:
        """Take what the user typed: one of the plugins' slash commands, or else a prompt."""

        def send(command: Command) -> None:
            if images and command["type"] == "prompt":
                command = {**command, "images": [*command.get("images", ()), *images]}
            self.send(command)

        if not await self._slash_commands.run(text, send):
            send({"type": "prompt", "text": text})

    async def query(self, name: str, arguments: Mapping[str, Any]) -> Any:
        return await self._answer_query(name, arguments)

    def subscribe(self, since: int | None = None) -> EventQueue:
        return self._subscribers.subscribe(since)

    def history(self, before: int, start: int | None, agent: str | None) -> Iterator[Event]:
        return self._session.log.history(before, start, agent)

    def require_open_card(self, card_id: str) -> None:
        if card_id not in self._session.state.cards:
            raise not_open(card_id, self._session.state)

    async def close(self) -> None:
        if self._closing:
            return
        self._closing = True
        self._cards.leave_open()
        try:
            await self._runs.close()
            await self._close_parts()
        finally:
            self._session.close()
            self._subscribers.close()
