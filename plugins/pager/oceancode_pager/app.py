"""The app passes keys to commands, and the session's events to the main screen."""

from __future__ import annotations

import os
from collections.abc import Awaitable
from functools import partial
from time import monotonic
from typing import Any, ClassVar

from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.notifications import SeverityLevel
from textual.screen import Screen

from oceancode import CannotRun, Client, Launch, clip, printable, proof_line, terminal_notice
from oceancode_pager import terminal, themes
from oceancode_pager.commands import Context, built_in, opening, pages, sending
from oceancode_pager.connecting import connect
from oceancode_pager.drawing.lines import fit, line
from oceancode_pager.keys import KeyHandled, KeyQueue
from oceancode_pager.screens.main import MainScreen
from oceancode_pager.session import Session
from oceancode_pager.tasks import attempt
from oceancode_pager.transcript import blocks
from oceancode_pager.transcript.entries import LEAD
from oceancode_pager.widgets.dock import Dock
from oceancode_pager.widgets.prompt import Prompt

_RECENT_KEY_SECONDS = 20
_DOUBLE_PRESS_SECONDS = 2
_TITLE_CHARACTERS = 50
_MAIN_SCREEN_ACTIONS = ("command", "end_of_input")


class PagerApp(App[None], inherit_bindings=False):
    """The app connects the parts of the pager, and no part imports it.

    A client needs a running event loop, so `session` and `main` are made when Textual starts the
    app. If the session cannot be opened, the app exits without them and `failure` says why.
    """

    session: Session
    main: MainScreen

    TITLE = "Ocean Code"
    CSS_PATH = "pager.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "cancel", priority=True),
        Binding("ctrl+q", "quit", priority=True),
        Binding("ctrl+z", "suspend_process", priority=True),
        Binding("ctrl+d", "end_of_input", priority=True),
        *(
            Binding(command.key, f"command('{name}')", priority=True)
            for name, command in built_in.BUILT_IN.items()
            if command.key
        ),
    ]

    def __init__(self, launch: Launch, coming: Awaitable[Client] | None = None) -> None:
        """`coming` is the session for this launch, if that has been started already."""
        # Without `ansi_color`, Textual drops colours by greying them, which leaves black on black.
        super().__init__(ansi_color="NO_COLOR" in os.environ or None)
        self.animation_level = "none"
        self.terminal = terminal.Terminal(self, self._write_to_terminal)
        self.failure: Exception | None = None
        self.has_session = self.has_lost_session = False
        self._launch, self._coming = launch, coming
        self._last_key_at = self._cancelled_at = float("-inf")
        self._reports_focus = False
        self._keys = KeyQueue(self)
        themes.apply(self, "dark")

    async def on_load(self) -> None:
        try:
            self.session = await Session.open(self._launch, self._coming or connect(self._launch))
        except CannotRun as error:
            self.failure = error
            self.exit()
        else:
            self.has_session = True
            themes.apply(self, self.session.settings.theme)

    def get_default_screen(self) -> Screen[None]:
        if not self.has_session:
            return super().get_default_screen()
        self.main = MainScreen(self.session, lambda: built_in.catalog(self.session.client))
        return self.main

    def on_mount(self) -> None:
        # The terminal is blank after Ctrl+Z and `fg`, so the screen must be drawn again.
        self.app_resume_signal.subscribe(self, lambda _: self.screen.refresh(layout=True))
        if self.has_session:
            self.main.redraw()
            self.run_worker(self._listen())
            attempt(self, opening.begin(self._command_context))
            self.call_after_refresh(self._tell_of_other_sessions)

    async def on_unmount(self) -> None:
        if self.has_session:
            # Unsent words are kept, so that ↑ brings them back at the next start.
            unsent = self.main.cards.words, self.main.prompt.whole_text
            self.session.unkept += filter(None, map(str.strip, unsent))
            await self.session.close()

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        text = printable(clip(message, 600))
        super().notify(text, title=title, severity=severity, timeout=timeout, markup=False)

    def copy_to_clipboard(self, text: str) -> None:
        # An escape sequence would act on the terminal into which the text is pasted.
        if text := printable(text):
            super().copy_to_clipboard(text)
            self.run_worker(partial(terminal.copy, text), thread=True)
            self.notify("Copied", timeout=1.5)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leave the keys of commands to a dialog while one is open."""
        return action not in _MAIN_SCREEN_ACTIONS or isinstance(self.screen, MainScreen)

    def action_command(self, name: str) -> None:
        built_in.start(self._command_context, name)

    async def action_quit(self) -> None:
        self.action_command("quit")

    def action_end_of_input(self) -> None:
        prompt = self.main.prompt
        prompt.action_delete_right() if prompt.text else self.action_command("quit")

    def action_cancel(self) -> None:
        """Ctrl+C gives up the nearest thing: a dialog, the draft, the run, and then the pager."""
        prompt = self.main.prompt
        if self.screen is not self.main:
            self.screen.dismiss()
        elif self.main.cards.queue.find("leave"):
            self.main.dismiss_card("leave")
        elif prompt.selected_text and prompt.has_focus:
            self.copy_to_clipboard(prompt.selected_text)
        elif prompt.text and prompt.has_focus:
            prompt.past_prompts.append(prompt.whole_text)
            prompt.replace_draft("")
        elif self.main.interrupt():
            pass
        elif monotonic() - self._cancelled_at < _DOUBLE_PRESS_SECONDS:
            self.action_command("quit")
        else:
            self._cancelled_at = monotonic()
            self.notify("Ctrl+C again quits", timeout=_DOUBLE_PRESS_SECONDS)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.AppBlur):
            self._reports_focus = True
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            await super().on_event(event)
        # A key may still come while the program is closing, when no screen is left.
        elif self.has_session and self.screen_stack and self._keys.admits(event):
            self._last_key_at = event.time
            self.main.keys_pressed += 1
            # Nothing has the focus before the first frame, or when a file is dropped on the window.
            if self.screen is self.main and (self.main.cards.waiting or self.focused is None):
                self.main.take_focus()
            await super().on_event(event)
            self._keys.send_marker()

    def on_key_handled(self, marker: KeyHandled) -> None:
        self._keys.handled(marker)

    def on_prompt_submitted(self, event: Prompt.Submitted) -> None:
        attempt(self, built_in.submit(self._command_context, event))

    def on_prompt_queue_sent(self) -> None:
        if self.main.shown_agent == LEAD:
            attempt(self, sending.the_queue(self._command_context))

    def on_main_screen_escaped_twice(self) -> None:
        self.action_command("rewind")

    def on_prompt_image_pasted(self) -> None:
        self.action_command("paste")

    def on_dock_opened(self, event: Dock.Opened) -> None:
        attempt(self, built_in.open_row(self._command_context, event.row))

    @property
    def _command_context(self) -> Context:
        return Context(self, self.session, self.main, self.terminal)

    async def _listen(self) -> None:
        loss = await self.session.listen(self._follow)
        await self.terminal.wait_for_editor()
        self.failure, self.has_lost_session = loss, True
        self.exit()

    def _tell_of_other_sessions(self) -> None:
        attempt(self, opening.tell_of_other_sessions(self._command_context))

    def _follow(self, event: Any) -> None:
        self.main.follow(event)
        match event["type"]:
            case "notice" if event["text"].count("\n") > 6:
                pages.offer(self._command_context, "Notice", [blocks.plain(event["text"])])
            case "commands":
                self.main.prompt.suggest_again()
            case "page":
                pages.offer(self._command_context, event["title"], blocks.prose(event["markdown"]))
            case "notice":
                self.notify(
                    event["text"],
                    severity="warning" if event["level"] == "error" else "information",
                )
            case "ask":
                self._alert(f"needs an answer: {event['title']}")
                if self.screen is not self.main:
                    self.notify("A card is waiting for your answer")
            case "plan_reviewed":
                opening.withdraw_plan(self)
            case "result" if not self.session.client.running:
                opening.offer_plan(self._command_context)
                if event["reason"] != "interrupted":
                    ending = " · ".join(filter(None, [event["reason"], proof_line(event).words]))
                    self._alert(": ".join(filter(None, [ending, event["detail"] or event["text"]])))
        if event["type"] in ("status", "ask", "ask_closed"):
            self._show_title()

    def _alert(self, text: str) -> None:
        """Send a desktop notification, unless the user is known to be looking at the pager."""
        looking = self._reports_focus and self.app_focus
        if self.session.notifies and not (
            looking and monotonic() - self._last_key_at < _RECENT_KEY_SECONDS
        ):
            root = self.session.client.project.root
            self.terminal.write(terminal_notice(f"Ocean Code in {root.name}: {text}"))

    def _show_title(self) -> None:
        activity = self.session.activity
        mark = "? " if activity.cards else "⸬ " if activity.running else ""
        title = fit(line(activity.status["title"]), _TITLE_CHARACTERS).text
        names = filter(None, [title, self.session.client.project.root.name, "Ocean Code"])
        self.terminal.set_title(mark + " · ".join(names))

    def _write_to_terminal(self, sequence: str) -> None:
        # Textual has no public way to send an escape sequence.
        if self._driver:
            self._driver.write(sequence)

    def _handle_exception(self, error: Exception) -> None:
        """Keep the error and exit. Textual would print every local variable, API keys included.

        This overrides a private method, because Textual has no public way to prevent that.
        """
        self.failure = self.failure or getattr(error, "error", error)
        self.panic()
