"""The mode picker lists the modes, beside the highlighted one's picture and cost."""

from collections.abc import Iterable
from typing import Any, ClassVar

from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.strip import Strip
from textual.widget import Widget

from oceancode import CannotRun, ModeSummary
from oceancode_pager.drawing import lines
from oceancode_pager.drawing.lines import BLANK, Piece
from oceancode_pager.screens.dialog import Dialog
from oceancode_pager.session import Session
from oceancode_pager.tasks import attempt, toast_on_failure
from oceancode_pager.transcript.blocks import Block, Document
from oceancode_pager.widgets.menu import Item, Menu
from oceancode_pager.widgets.reader import Reader

_BESIDE_THE_PICTURE = 25
"""The list, the frame and the gaps take this many columns."""


class ModePicker(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("enter", "choose"),
        Binding("d", "save_default"),
        Binding("e", "copy"),
        Binding("f4", "leave"),
    ]

    def __init__(self, session: Session) -> None:
        keys = ("Enter", "use"), ("d", "save as default"), ("e", "editable copy"), ("Esc", "leave")
        super().__init__("Mode", *keys, ("↑↓", "move"))
        self._session = session
        self._menu, self._details = Menu("modes"), Reader()

    def parts(self) -> Iterable[Widget]:
        return [Horizontal(self._menu, self._details)]

    async def on_resize(self) -> None:
        shown = self._menu.value["id"] if self._menu.items else self._status["mode"]
        with toast_on_failure(self.app):
            await self._load(shown)

    def on_menu_moved(self) -> None:
        mode = self._menu.value
        self._details.load(Document([Block(lambda width, _: _described(mode, width))]))

    def on_menu_clicked(self, event: Menu.Clicked) -> None:
        if event.again:
            self.action_choose()

    def action_move(self, step: int) -> None:
        # Toasts would cover the details.
        self.app.clear_notifications()
        self._menu.move(step)

    def action_page(self, pages: int) -> None:
        self._details.action_page(pages)

    def action_choose(self) -> None:
        attempt(self.app, self._choose())

    def action_save_default(self) -> None:
        attempt(self.app, self._save_default())

    def action_copy(self) -> None:
        attempt(self.app, self._copy())

    @property
    def _status(self) -> dict[str, Any]:
        return self._session.activity.status

    def _highlighted(self) -> str:
        if not self._menu.items:
            raise CannotRun("No mode is installed; see `oceancode doctor`")
        if self._menu.value["error"]:
            raise CannotRun("Fix its file first")
        return str(self._menu.value["id"])

    async def _choose(self) -> None:
        self._session.client.send({"type": "choose", "choices": {"mode": self._highlighted()}})
        if unmet := self._menu.value["unmet"]:
            self.app.notify("\n".join(unmet), severity="warning")
        self.finish(None)

    async def _save_default(self) -> None:
        mode, agent, client = self._highlighted(), self._status["agent"], self._session.client
        await client.query("save_setting", key=f"agents.{agent}.mode", value=mode)
        client.send({"type": "choose", "choices": {"mode": None}})
        in_force = (await client.query("settings"))["agents"][agent]["mode"]
        overruled = f", but this project's settings name {in_force}" if in_force != mode else ""
        self.app.notify(f"{mode} is now the default for {agent}{overruled}")
        self.finish(None)

    async def _copy(self) -> None:
        client = self._session.client
        path = await client.query("copy_mode", id=self._highlighted())
        self.app.notify(f"Copied to {path}", timeout=10)
        await self._load(path)

    async def _load(self, highlighted: str) -> None:
        width, height = self.app.size
        room = max(20, min(width, 124) - _BESIDE_THE_PICTURE)
        modes = await self._session.client.query("modes", width=room)
        items = [Item(self._label(mode, first=mode is modes[0]), mode) for mode in modes]
        if (own := next((n for n, mode in enumerate(modes) if mode["custom"]), 0)) > 0:
            items.insert(own, Item([], None))
        found = (
            n
            for n, i in enumerate(items)
            if i.value and highlighted in (i.value["id"], i.value["path"])
        )
        self._menu.max_lines = max(1, min(height, 32) - 4)
        self._menu.show(items, next(found, 0))
        if items:
            self.on_menu_moved()

    def _label(self, mode: ModeSummary, *, first: bool) -> list[Piece]:
        # A copy keeps its original's name, so custom modes are labelled by their ids.
        name = mode["id"] if mode["custom"] else mode["name"] or mode["id"]
        return [
            (name, "quiet" if mode["error"] or mode["unmet"] else ""),
            (" default" if first and not mode["custom"] else "", "quiet"),
            (" ✓" if mode["id"] == self._status["mode"] and not mode["error"] else "", "green"),
            (" !" if mode["error"] else "", "yellow"),
        ]


def _described(mode: ModeSummary, width: int) -> list[Strip]:
    if mode["error"]:
        head = lines.line((f"{mode['id']} is broken", "bold yellow"))
        return [head, BLANK, *lines.paragraph(mode["error"], width)]
    summary = f" · {mode['summary']}" if mode["summary"] else ""
    drawn = lines.wrapped(lines.styled((mode["name"], "strong"), (summary, "quiet")), width)
    for need in mode["unmet"]:
        drawn += lines.hanging(
            lines.line(("! ", "yellow")), lines.paragraph(need, width - 2, "yellow")
        )
    facts = {
        "Cost": mode["cost"] and f"{mode['cost']} (a rough guide)",
        "For": mode["pick_for"],
        "File": mode["custom"] and mode["path"],
    }
    for name, fact in facts.items():
        if fact:
            drawn += lines.hanging(
                lines.line((f"{name:5}", "quiet")), lines.paragraph(fact, width - 5)
            )
    drawn += [BLANK, *lines.picture(mode["picture"], width)]
    return drawn + (
        [BLANK, *lines.paragraph(mode["description"], width)] if mode["description"] else []
    )
