"""The pager's frame: it passes keys to commands, and the session's events to the screen."""

from __future__ import annotations

import os
from collections.abc import Coroutine
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any, ClassVar

from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.notifications import SeverityLevel

from oceancode import CannotRun, Launch, clip, printable, terminal_notice
from oceancode_pager import commands, look, opening, pages, terminal
from oceancode_pager.keys import KeyHandled, Turnstile
from oceancode_pager.screens.main import MainScreen
from oceancode_pager.session import Session

_PRESENT_SECONDS = 20
_TWICE_SECONDS = 2


class PagerApp(App[None], inherit_bindings=False):
    TITLE = "Ocean Code"
    CSS_PATH = "pager.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "cancel", priority=True),
        Binding("ctrl+q", "quit", priority=True),
        Binding("ctrl+z", "suspend_process", priority=True),
    ]

    def __init__(self, launch: Launch) -> None:
        # Textual's other way to drop colours, by greys, would leave black on black.
        super().__init__(ansi_color="NO_COLOR" in os.environ or None)
        self.animation_level = "none"
        self.session = Session(launch, self._follow)
        self.main = MainScreen(self.session)
        self.failure: Exception | None = None
        self.has_history = False
        self.editing = False
        self._seen_at = self._cancelled_at = float("-inf")
        self._reports_focus = False
        self._title_shown = ""
        self._keys = Turnstile(self)
        look.wear(self, "dark")

    async def on_load(self) -> None:
        try:
            await self.session.open(self.session.launch)
        except CannotRun as error:
            self.failure = error
            self.exit()
        else:
            look.wear(self, self.session.preferences.theme)

    def get_default_screen(self) -> MainScreen:
        return self.main

    def on_mount(self) -> None:
        # Back from the shell, the terminal is blank.
        self.app_resume_signal.subscribe(self, lambda _: self.screen.refresh(layout=True))
        if self.session.is_open:
            self._listen()
            self.attempt(opening.begin(self))

    async def on_unmount(self) -> None:
        if self.session.is_open:
            client = self.session.client
            if draft := self.main.prompt.whole_text.strip():  # the next ↑ brings it back
                await client.query("keep_prompt", text=draft)
            self.has_history = any(each["type"] == "message" for each in client.history(start=0))
            await self.session.close()

    async def reopen(self, resume: str | None, **choices: str | None) -> None:
        """Change to another session, or with None to a new one."""
        earlier = self.session.launch
        # A new session takes over the bounds. That this one's were lifted is no word on another's.
        given = (
            earlier.bounds if resume else (await self.session.client.query("overview"))["bounds"]
        )
        bounds = {key: value for key, value in given.items() if value is not None}
        launch = replace(
            earlier, prompt="", images=(), resume=resume, choices=choices, bounds=bounds
        )
        await self.session.open(launch)
        self._listen()
        await self.session.first_status.wait()
        opening.offer_plan(self)

    def attempt(self, work: Coroutine[Any, Any, object]) -> None:
        """Do it beside the screen. If it cannot be done, a toast says why."""

        async def run() -> None:
            try:
                await work
            except (CannotRun, OSError) as error:
                self.notify(str(error), severity="warning", timeout=10)
            except Exception as error:  # a fault in one command must not end an afternoon's run
                self.notify(f"Internal error: {error!r}", severity="warning", timeout=30)

        self.run_worker(run())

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
        if text:
            super().copy_to_clipboard(text)
            self.run_worker(partial(terminal.copy, text), thread=True)
            self.notify("Copied", timeout=1.5)

    def action_command(self, name: str) -> None:
        self.clear_notifications()  # they would lie over what it opens
        self.attempt(commands.BUILT_IN[name].run(self, ""))

    async def action_quit(self) -> None:
        self.action_command("quit")

    def action_paste(self) -> None:
        self.action_command("paste")

    def action_cancel(self) -> None:
        """Ctrl+C gives up the nearest thing: a dialog, the draft, the run, and then the pager."""
        prompt = self.main.prompt
        if self.screen is not self.main:
            self.screen.dismiss()
        elif prompt.selected_text and prompt.has_focus:
            self.copy_to_clipboard(prompt.selected_text)
        elif prompt.text and prompt.has_focus:
            prompt.earlier.append(prompt.whole_text)
            prompt.replace_draft("")
        elif self.session.interrupt():
            pass
        elif monotonic() - self._cancelled_at < _TWICE_SECONDS:
            self.action_command("quit")
        else:
            self._cancelled_at = monotonic()
            self.notify("Ctrl+C again quits", timeout=_TWICE_SECONDS)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.AppBlur):
            self._reports_focus = True
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            await super().on_event(event)
        elif self._keys.admits(event):
            self._seen_at = event.time
            # Nothing has the focus before the first frame, or when a file is dropped on the window.
            if self.screen is self.main and (self.main.card.questions or self.focused is None):
                self.main.take_focus()
            await super().on_event(event)
            self._keys.follow()

    def on_key_handled(self, follower: KeyHandled) -> None:
        self._keys.handled(follower)

    def _listen(self) -> None:
        self.main.attach()
        self.run_worker(self.session.listen())

    def _follow(self, event: Any) -> None:
        self.main.follow(event)
        match event["type"]:
            case "notice" if event["text"].count("\n") > 6:
                self.attempt(pages.notice(self, event["text"]))
            case "notice":
                self.notify(
                    event["text"],
                    severity="warning" if event["level"] == "error" else "information",
                )
            case "ask":
                self._alert(f"needs an answer: {event['title']}")
                if self.screen is not self.main:
                    self.notify("A card is waiting for your answer")
            case "result" if not self.session.client.running:
                opening.offer_plan(self)
                if event["reason"] != "interrupted":
                    self._alert(
                        ": ".join(filter(None, [event["reason"], event["detail"] or event["text"]]))
                    )
        if event["type"] in ("status", "ask", "ask_closed"):
            self._show_title()

    def _alert(self, words: str) -> None:
        """Unless the user is known to be looking."""
        looking = self._reports_focus and self.app_focus
        if self.session.notifies and not (
            looking and monotonic() - self._seen_at < _PRESENT_SECONDS
        ):
            root = self.session.client.project.root
            self.tell_terminal(terminal_notice(f"Ocean Code in {root.name}: {words}"))

    def _show_title(self) -> None:
        mark = "? " if self.main.card.questions else "⸬ " if self.session.activity.running else ""
        title = f"{mark}{self.session.client.project.root.name} · Ocean Code"
        if title != self._title_shown:
            self._title_shown = title
            self.tell_terminal(terminal.title(title))

    def tell_terminal(self, sequence: str) -> None:
        if self._driver and not self.editing:
            self._driver.write(sequence)

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print a traceback with every local variable, keys among them.

        It has no public way to prevent that.
        """
        self.failure = self.failure or getattr(error, "error", error)
        self.panic()
