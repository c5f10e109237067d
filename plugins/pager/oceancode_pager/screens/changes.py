"""This dialog lists the files that have changed, beside or above the diff of one of them."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Sequence
from typing import ClassVar, get_args

from rich.cells import cell_len
from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.strip import Strip
from textual.widget import Widget

from oceancode import CannotRun, Client, FileDiff, Scope
from oceancode_pager.drawing import figures, lines
from oceancode_pager.drawing.lines import Piece, line
from oceancode_pager.screens.dialog import Scrolling
from oceancode_pager.tasks import attempt
from oceancode_pager.transcript import blocks
from oceancode_pager.transcript.blocks import Block, Document
from oceancode_pager.widgets.menu import Item, Menu
from oceancode_pager.widgets.panel import Panel

SCOPES: tuple[Scope, ...] = get_args(Scope)
_NAMES = {"run": "Last run", "session": "Session", "tree": "Working tree"}
_NOTHING = {
    "run": "The last run changed no file.",
    "session": "This session has changed no file.",
    "tree": "The working tree has nothing that is not committed.",
}
_OFFERS = {
    "run": "what the last run changed",
    "session": "all that this session changed",
    "tree": "all that is not committed",
}
_ACTIONS = {
    "change": ("M", "yellow"),
    "add": ("A", "green"),
    "remove": ("D", "magenta"),
    "rename": ("R", "sky"),
}
_WIDE = 120
"""From this width on, the list stands beside the diff."""
_FRAME_LINES = 6
"""The border, the scopes, the keys and the gaps take this many lines."""


class ChangesViewer(Scrolling[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,p", "file(-1)"),
        Binding("down,n", "file(1)"),
        Binding("left,shift+tab", "next_scope(-1)"),
        Binding("right,tab", "next_scope(1)"),
        *(Binding(str(n), f"scope('{scope}')") for n, scope in enumerate(SCOPES, 1)),
        Binding("r", "next_scope(0)"),
    ]

    def __init__(self, client: Client, scope: Scope) -> None:
        keys = ("↑↓", "file"), ("←→", "scope"), ("PgUp PgDn j k", "scroll"), ("r", "refresh")
        super().__init__("Changes", [], *keys, ("Esc", "close"))
        self._client, self._scopes, self._list = client, _Scopes(scope), _FileList()
        self._body = Container(self._list, self.reader, id="changes")
        self._shown: FileDiff | None = None
        self._loads = 0

    def parts(self) -> Iterable[Widget]:
        return [self._scopes, self._body]

    def on_mount(self) -> None:
        self.action_scope(self._scopes.current)

    def on_resize(self) -> None:
        width, height = self.app.size
        self._body.set_class(width >= _WIDE, "wide")
        self._list.max_lines = max(1, height - _FRAME_LINES if width >= _WIDE else height // 5)
        self._list.redraw()

    def on_menu_moved(self) -> None:
        if (file := self._list.value) and file is not self._shown:
            attempt(self.app, self._show(file))

    def action_file(self, step: int) -> None:
        self._list.move(step)

    def action_next_scope(self, step: int) -> None:
        self.action_scope(SCOPES[(SCOPES.index(self._scopes.current) + step) % len(SCOPES)])

    def action_scope(self, scope: Scope) -> None:
        path = self._list.value["path"] if self._list.value else ""
        if scope != self._scopes.current or not self._loads:
            self._say(blocks.plain("Looking…", "quiet"))
        self._scopes.current = scope
        self._scopes.redraw()
        self._loads += 1
        attempt(self.app, self._load(scope, path, self._loads))

    async def _load(self, scope: Scope, path: str, number: int) -> None:
        files, why_none = [], blocks.plain(_NOTHING[scope])
        try:
            files = await self._client.query("changes", scope=scope)
        except CannotRun as error:
            why_none = blocks.plain(str(error), "yellow")
        if number != self._loads:
            return
        if not files:
            self._say(why_none, _other_scopes(scope))
            return
        self._scopes.show(files)
        self._list.display = True
        index = next((n for n, each in enumerate(files) if each["path"] == path), 0)
        self._list.show([Item([], each) for each in files], index)
        await self._show(files[index])

    async def _show(self, file: FileDiff) -> None:
        # A huge diff takes a while to parse, and the keys must not wait for it.
        document = Document(await asyncio.to_thread(_blocks, file))
        if file is self._list.value:
            is_refresh = self._shown and self._shown["path"] == file["path"]
            self.reader.replace(document) if is_refresh else self.reader.load(document)
            self._shown = file

    def _say(self, *content: Block) -> None:
        self._shown, self._list.display = None, False
        self._list.show([])
        self._scopes.show([])
        self.reader.load(Document(content))


class _Scopes(Panel):
    """This line has a tab for each scope, and the sum of the changes."""

    def __init__(self, current: Scope) -> None:
        super().__init__()
        self.current = current
        self._sum: list[Piece] = []

    def show(self, files: Sequence[FileDiff]) -> None:
        tally = _tally(sum(f["added"] for f in files), sum(f["removed"] for f in files))
        self._sum = [figures.count(len(files), "file"), " ", *tally] if files else []
        self.redraw()

    def draw(self, width: int) -> list[Strip]:
        tabs = [(_tab(s), "bold reverse" if s == self.current else "quiet") for s in SCOPES]
        if line(*tabs, *self._sum).cell_length >= width:
            tabs = [tabs[SCOPES.index(self.current)]]
        return [lines.spread(line(*tabs), line(*self._sum), width), lines.BLANK]

    async def on_click(self, event: events.Click) -> None:
        for scope in SCOPES:
            if 0 <= event.x - self.lines[0].text.find(_tab(scope)) < len(_tab(scope)) and (
                _tab(scope) in self.lines[0].text
            ):
                await self.screen.run_action(f"scope('{scope}')")
                return


class _FileList(Menu):
    def label(self, item: Item, width: int) -> Sequence[Piece]:
        file: FileDiff = item.value
        tally = _tally(file["added"], file["removed"])
        # The last two columns are for the arrows which say that the list goes on.
        room = max(2, width - line(*tally).cell_length - 5)
        path = _visible(file["path"])
        if cell_len(path) > room:
            path = path[-room:]
            while cell_len(path) >= room:
                path = path[1:]
            path = f"…{path}"
        folder, slash, name = path.rpartition("/")
        gap = " " * (room - cell_len(path) + 1)
        return [_ACTIONS[file["action"]], " ", (folder + slash, "quiet"), name, gap, *tally]


def _tab(scope: Scope) -> str:
    return f" {SCOPES.index(scope) + 1} {_NAMES[scope]} "


def _tally(added: int, removed: int) -> list[Piece]:
    return [(f"+{added:,}", "green"), " ", (f"−{removed:,}", "magenta")]


def _visible(path: str) -> str:
    return lines.with_visible_escapes(path.replace("\n", "␤"))


def _other_scopes(scope: Scope) -> Block:
    others = [(n, each) for n, each in enumerate(SCOPES, 1) if each != scope]
    offers = [lines.styled((str(n), "sky"), f" shows {_OFFERS[each]}.") for n, each in others]
    return Block(lambda width, _: [row for each in offers for row in lines.wrapped(each, width)])


def _blocks(file: FileDiff) -> list[Block]:
    path = _visible(file["path"])
    content = blocks.changes(f"+++ b/{path}\n{file['diff']}")
    moved = f"Renamed from {_visible(file['was'])}" if file["was"] else ""
    silent = "" if file["diff"] or moved else "No line has changed"
    for remark in filter(None, [moved, file["note"] or silent]):
        content.append(blocks.plain(remark, "quiet"))
    return content
