"""The main screen stacks the transcript, diagram, plan, dock, prompt or card, and status bar."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from time import monotonic, thread_time
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.screen import Screen
from textual.timer import Timer
from textual.widgets import Static

from oceancode import Answer, CannotRun
from oceancode_pager.draft import is_shell
from oceancode_pager.drawing.lines import Piece, styled
from oceancode_pager.session import Session
from oceancode_pager.tasks import attempt, toast_on_failure
from oceancode_pager.transcript.blocks import Block
from oceancode_pager.transcript.entries import LEAD, agent_label
from oceancode_pager.transcript.feed import Feed
from oceancode_pager.widgets.aside import AsideLine
from oceancode_pager.widgets.card import CardPane
from oceancode_pager.widgets.card_queue import Card
from oceancode_pager.widgets.dock import Dock
from oceancode_pager.widgets.menu import Menu
from oceancode_pager.widgets.plan import DiagramPane, PlanPane
from oceancode_pager.widgets.prompt import Prompt
from oceancode_pager.widgets.reader import Reader
from oceancode_pager.widgets.status import StatusBar

_FRAME_SECONDS = 1 / 20
_DOUBLE_ESCAPE_SECONDS = 1
_ROOM_BESIDE_A_CARD = 32
_MIN_BESIDE_PANES = 7
_BORDER_LINES = 2
_AGENTS = ("build", "plan", "ask")
_PLACEHOLDERS = {
    "build": "Say what to build or fix",
    "plan": "Say what to plan; nothing is changed until you approve",
    "ask": "Ask about the code; nothing is changed",
}


class MainScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = "Prompt"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "escape"),
        Binding("tab", "enter_card('tab')", priority=True),
        Binding("enter", "enter_card('enter')", priority=True),
        Binding("shift+tab", "next_agent", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("ctrl+home", "jump('start')", priority=True),
        Binding("ctrl+end", "jump('end')", priority=True),
    ]

    class EscapedTwice(Message):
        """Esc was pressed twice in a row, and neither press had anything else to do."""

    def __init__(
        self, session: Session, commands: Callable[[], Mapping[str, tuple[str, str]]]
    ) -> None:
        """`commands` returns the usage and summary of each slash command, for completion."""
        super().__init__(id="_default")
        self._session = session
        self._feed = Feed(session.client, session.activity, LEAD)
        self.transcript = Reader(self._feed, id="transcript", follows=True)
        self.diagram, self.plan, self.dock = DiagramPane(session), PlanPane(session), Dock(session)
        self.prompt = Prompt(session, commands)
        self.cards, self.status = CardPane(self._make_room, self._draft_lines), StatusBar(session)
        self._aside = AsideLine(self.cards)
        self._frame = Horizontal(Static("❯", id="chevron"), self.prompt, id="frame")
        self._panes = Vertical(self.diagram, self.plan, self.dock, id="panes")
        self._frame_due: asyncio.TimerHandle | None = None
        self._transcript_changed = self._panels_changed = False
        self._pace = _FRAME_SECONDS
        self._unrouted_prompt = ""
        self._ticker: Timer | None = None
        self.last_page: tuple[str, list[Block]] | None = None
        self.keys_pressed = 0
        """The app counts every key, also those that a dialog or a card takes."""
        self._idle_escape = 0, float("-inf")

    def compose(self) -> ComposeResult:
        yield from (self.transcript, self._panes, self._aside, self.cards)
        yield from (self._frame, self.prompt.suggestions, self.status)

    @property
    def shown_agent(self) -> str:
        """Return the agent whose transcript is shown, and to which the prompt writes."""
        return self._feed.agent

    def reset(self) -> None:
        """Drop the previous session's cards, and show the transcript of the one now open."""
        for card in (*self.cards.queue.aside, *reversed(self.cards.waiting)):
            self.dismiss_card(card.id)
        self.prompt.attachments.cwd = self._session.client.project.cwd
        self._unrouted_prompt, self.last_page = "", None
        self._show(LEAD)

    def follow(self, event: Any) -> None:
        if self._feed.follow(event):
            self._transcript_changed = True
        self._follow_cards(event)
        if event["type"] == "routed":
            self._unrouted_prompt = ""
        elif event["type"] == "result" and self._unrouted_prompt and not self.prompt.text:
            # The run ended before a model saw the prompt, so the transcript does not show it.
            self.prompt.replace_draft(self.prompt.attachments.shortened(self._unrouted_prompt))
            self._unrouted_prompt = ""
        self._panels_changed |= event["type"] != "delta"
        if (self._transcript_changed or self._panels_changed) and not self._frame_due:
            # Frames are drawn at a steady pace, however fast events come.
            loop = asyncio.get_running_loop()
            self._frame_due = loop.call_later(self._pace, self.call_later, self._draw_frame)

    def _follow_cards(self, event: Any) -> None:
        if event["type"] == "ask":
            self._put_card(event)
        elif event["type"] in ("ask_parked", "result"):
            self.cards.park(self._session.activity.parked)
        elif event["type"] == "ask_closed" and (card := self.cards.queue.find(event["id"])):
            self.cards.withdraw(event["id"])
            if answer := event.get("answer"):
                self.app.notify(f"Answered elsewhere: {_said(card, answer)}")

    def _put_card(self, content: Any) -> None:
        is_parked = content["id"] in self._session.activity.parked
        self.cards.put(Card(content, partial(self._answer, content), is_parked))

    def dismiss_card(self, card_id: str) -> None:
        """Take a card away. A command that waits at one of the pager's own hears a cancel."""
        if card := self.cards.queue.find(card_id):
            self.cards.withdraw(card_id)
            if card.is_the_pagers:
                card.answer({"choice": None, "text": ""})

    def _draw_frame(self) -> None:
        began = thread_time()
        if self._transcript_changed:
            self.transcript.catch_up()
        if self._panels_changed:
            self.redraw()
        # Slow content, such as a long table, is drawn less often, to leave time for keys.
        self._pace = max(_FRAME_SECONDS, min(1, 8 * (thread_time() - began)))
        self._frame_due, self._transcript_changed, self._panels_changed = None, False, False

    def redraw(self) -> None:
        for panel in (self.diagram, self.plan, self.dock, self.status):
            panel.redraw()
        self.prompt.placeholder = self._placeholder()
        # Clocks tick only while something runs, so that an idle pager does nothing at all.
        ticking = self._session.is_open and self._session.busy
        if ticking and not self._ticker:
            self._ticker = self.set_interval(1, self.redraw)
        elif self._ticker and not ticking:
            self._ticker.stop()
            self._ticker = None

    async def confirm(
        self, kind: str, title: str, *options: str, body: str = "", preferred: int = 0
    ) -> int | None:
        """Show a card of the pager's own. Return the chosen option's index, or None on Esc."""
        answered: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        content = {"id": kind, "kind": kind, "title": title, "body": body, "format": "text"}
        offered = [{"label": each, "preferred": n == preferred} for n, each in enumerate(options)]
        choices = {"options": offered, "free_text": False}
        self.dismiss_card(kind)
        self.cards.put(Card(content | choices, answered.set_result), first=True)
        return (await answered)["choice"]

    async def open_agent(self, agent_id: str) -> None:
        for agent in await self._session.client.query("agents"):
            if agent["id"] == agent_id:
                self._show(agent_id, agent["start"], agent_label(agent["name"], agent["title"]))
                self.take_focus()

    def interrupt(self) -> bool:
        """Stop what is running, and return False if nothing was."""
        with toast_on_failure(self.app):
            return self._session.interrupt()
        return False

    def take_focus(self) -> None:
        self.cards.take_focus() if self.cards.has_keys else self.set_focus(self.prompt)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action != "enter_card":
            return True
        if self.cards.has_keys:
            return False
        if parameters == ("tab",):
            return (
                bool(self.cards.waiting or self.cards.queue.aside)
                and not self.prompt.suggestions.items
            )
        # No prompt is sent past a card of the pager's own, such as the one about trust.
        return any(card.is_the_pagers for card in self.cards.waiting[:1])

    def action_enter_card(self, key: str) -> None:
        if key == "enter":
            self.cards.guard_keys()
        self.cards.set_keys(True) if self.cards.waiting else self.cards.bring_back()

    def action_escape(self) -> None:
        if self.cards.queue.shows_parked:
            self.cards.put_aside()
        elif self.shown_agent != LEAD:
            self._show(LEAD)
        elif self.interrupt():
            pass
        elif self.prompt.text or self.cards.waiting or not self.transcript.document.following:
            self.transcript.to_end()
        else:
            (key, then), self._idle_escape = self._idle_escape, (self.keys_pressed, monotonic())
            if key == self.keys_pressed - 1 and monotonic() - then < _DOUBLE_ESCAPE_SECONDS:
                self._idle_escape = 0, float("-inf")
                self.post_message(self.EscapedTwice())

    def action_next_agent(self) -> None:
        status = self._session.activity.status
        agent = _AGENTS[(_AGENTS.index(status["agent"]) + 1) % len(_AGENTS)]
        with toast_on_failure(self.app):
            self._session.client.send({"type": "choose", "choices": {"agent": agent}})
            status["agent"] = agent  # The next press may come before the event does.

    def action_page(self, pages: int) -> None:
        self._scrolled().action_page(pages)

    def action_jump(self, where: str) -> None:
        self._scrolled().to_start() if where == "start" else self._scrolled().to_end()

    def on_prompt_submitted(self, event: Prompt.Submitted) -> None:
        self.app.clear_notifications()
        self.transcript.to_end()
        is_command = event.text[0] == "/" or is_shell(event.draft)
        is_task = not (self._session.activity.running or is_command or self.shown_agent != LEAD)
        self.expect_routing(event.text if is_task else "")

    def expect_routing(self, prompt: str) -> None:
        """Keep this prompt for the draft, in case its run ends before a model has seen it."""
        self._unrouted_prompt = prompt

    def on_text_area_changed(self) -> None:
        if self.cards.waiting and not self.cards.has_keys and not self.prompt.text:
            # The draft was sent or cleared. A second Enter must not answer the card.
            self.cards.guard_keys()
            self.cards.set_keys(True)
        self.cards.fit()
        if (shell := is_shell(self.prompt.text)) != self._frame.has_class("shell"):
            self._frame.set_class(shell, "shell")
            self._frame.border_title = "Shell command" if shell else ""

    def on_prompt_left_downwards(self) -> None:
        self.cards.set_keys(True) if self.cards.waiting else self.dock.enter()

    def on_menu_clicked(self, _: Menu.Clicked) -> None:
        self.prompt.accept_suggestion()

    def on_reader_opened(self, event: Reader.Opened) -> None:
        attempt(self.app, self.open_agent(event.agent))

    def on_dock_opened(self, _: Dock.Opened) -> None:
        self.take_focus()

    def on_dock_stopped(self, event: Dock.Stopped) -> None:
        if row := event.row:
            with toast_on_failure(self.app):
                self._session.client.send({"type": "stop", "id": row["id"]})
        else:
            self.interrupt()

    def on_dock_left(self, event: Dock.Left) -> None:
        if event.typed:
            self.prompt.type_in(self.prompt.attachments.pasted(event.typed))
        self.take_focus()

    def _draft_lines(self) -> int:
        height = min(self.prompt.wrapped_document.height, self.size.height // 3)
        return height + _BORDER_LINES if self.prompt.text else 0

    def _make_room(self) -> None:
        self._frame.display = self.prompt.suggestions.display = not self.cards.has_keys
        roomy = self.cards.rows + _ROOM_BESIDE_A_CARD <= self.size.height
        self._panes.display = roomy or not self.cards.waiting
        self._aside.redraw()
        self.take_focus()

    def on_card_pane_typed(self, event: CardPane.Typed) -> None:
        self.prompt.type_in(self.prompt.attachments.pasted(event.text))

    def on_screen_resume(self) -> None:
        self.cards.guard_keys()

    def on_resize(self) -> None:
        height = self.size.height
        self._panes.styles.max_height = max(0, min(height * 7 // 10, height - _MIN_BESIDE_PANES))
        self.cards.fit()
        if self.cards.waiting:
            self._make_room()
        self.redraw()

    def _show(self, agent: str, start: int = 0, title: Sequence[Piece] = ()) -> None:
        self._feed = Feed(self._session.client, self._session.activity, agent, start)
        self.transcript.load(self._feed)
        self.transcript.set_class(bool(title), "visiting")
        self.transcript.border_title = styled("↗ ", *title)
        self.redraw()

    def _scrolled(self) -> Reader:
        return self.cards.body if self.cards.waiting and self.cards.overflows else self.transcript

    def _answer(self, content: Any, answer: Answer) -> None:
        try:
            self._session.client.send({"type": "answer", "id": content["id"], **answer})
        except CannotRun as error:
            self.app.notify(str(error), severity="warning", timeout=10)
            if answer["text"]:
                self.prompt.type_in(self.prompt.attachments.shortened(answer["text"]))
            # If another answer came first, its event takes the card away again.
            if content["id"] in self._session.activity.cards:
                self._put_card(content)

    def _placeholder(self) -> str:
        activity = self._session.activity
        if self.shown_agent != LEAD:
            return "Write to this agent · Esc goes back"
        if activity.queued and activity.running:
            return "↑ takes back the queued prompt · Esc, Enter sends it now"
        if activity.queued:
            return "Enter sends the queued prompt · ↑ takes it back"
        if activity.running:
            return "Type to steer or queue · Esc interrupts"
        return _PLACEHOLDERS[activity.status.get("agent", "build")]


def _said(card: Card, answer: Answer) -> str:
    choice = answer["choice"]
    label = "" if choice is None else card.options[choice]["label"]
    return ": ".join(filter(None, [label, answer["text"]])) or "cancelled"
