"""The pager uses the terminal and the desktop for its title, the clipboard and an editor."""

from __future__ import annotations

import asyncio
import os
import shlex
import shutil
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from textual.app import App, SuspendNotSupported

from oceancode import CannotRun, printable

SAVE_TITLE, RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
_COPIERS = {
    "TMUX": "tmux load-buffer -w -",
    "WAYLAND_DISPLAY": "wl-copy",
    "DISPLAY": "xclip -selection clipboard",
    "__CF_USER_TEXT_ENCODING": "pbcopy",
}
"""Each copying command is keyed by the environment variable that shows it can be used."""


def title(text: str) -> str:
    return f"\x1b]2;{' '.join(printable(text).split())}\a"


def copy(text: str) -> None:
    """Copy through external programs, for terminals that ignore OSC 52. This call may block."""
    for variable, command in _COPIERS.items():
        if variable in os.environ:
            with suppress(OSError, subprocess.TimeoutExpired):
                quiet = subprocess.DEVNULL
                subprocess.run(
                    command.split(), input=text.encode(), stdout=quiet, stderr=quiet, timeout=3
                )


def clipboard_image(path: Path) -> bool:
    """Save the clipboard's image and return whether there was one. This call may block."""
    from PIL import Image, ImageGrab

    try:
        image = ImageGrab.grabclipboard()
    except (NotImplementedError, OSError):
        raise CannotRun(
            "The clipboard cannot be read here (Linux needs wl-paste or xclip). "
            "Drop the image's file on the window instead."
        ) from None
    if isinstance(image, Image.Image):
        image.save(path, "PNG")
    return isinstance(image, Image.Image)


class Terminal:
    """The pager writes to the terminal through this object, and lends it to an editor."""

    def __init__(self, app: App[None], write: Callable[[str], None]) -> None:
        self._app, self._write = app, write
        self._editing = False
        self._title = ""

    def write(self, sequence: str) -> None:
        """Send an escape sequence, unless an editor has the terminal."""
        if not self._editing:
            self._write(sequence)

    def set_title(self, text: str) -> None:
        if text != self._title:
            self._title = text
            self.write(title(text))

    async def wait_for_editor(self) -> None:
        while self._editing:
            await asyncio.sleep(0.1)

    async def edit(self, path: Path) -> None:
        """Give the terminal to the user's editor. A run goes on meanwhile."""
        chosen = os.environ.get("VISUAL") or os.environ.get("EDITOR")
        editor = chosen or shutil.which("nano") or "vi"
        command = f"{editor} {shlex.quote(str(path))}"
        self._editing = True
        try:
            with self._app.batch_update(), self._app.suspend():
                process = await asyncio.create_subprocess_shell(command)
                code = await process.wait()
        except SuspendNotSupported:
            raise CannotRun(f"No editor can open here; the file is {path}") from None
        finally:
            self._editing = False
            self._app.screen.refresh(layout=True)
        if code:
            raise CannotRun(f"The editor `{editor}` ended with code {code}; set EDITOR to another")
