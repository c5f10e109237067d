"""The pager's own slash commands live here. Each is a coroutine that takes a `Context`."""

from dataclasses import dataclass

from textual.app import App

from oceancode_pager.screens.main import MainScreen
from oceancode_pager.session import Session
from oceancode_pager.terminal import Terminal


@dataclass(frozen=True)
class Context:
    """A command acts on these parts of the pager."""

    app: App[None]
    session: Session
    main: MainScreen
    terminal: Terminal
    arguments: str = ""
    """The user typed this text after the command's name."""
