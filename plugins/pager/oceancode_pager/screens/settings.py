"""The settings dialog saves each change at once, and touches only the key that changed."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widget import Widget

from oceancode import CannotRun
from oceancode_pager import themes
from oceancode_pager.screens.dialog import Dialog, TextDialog
from oceancode_pager.session import EFFORTS, Session
from oceancode_pager.tasks import attempt, toast_on_failure
from oceancode_pager.transcript import blocks
from oceancode_pager.transcript.blocks import Document
from oceancode_pager.widgets.menu import Item, Menu
from oceancode_pager.widgets.panel import Panel
from oceancode_pager.widgets.reader import Reader

_SWITCH = (True, False)


@dataclass
class Field:
    key: str
    label: str
    meaning: str
    kind: type | Sequence[object] = str
    """This is the type of a value that is typed in, or the values that Enter cycles through."""
    unset: str = "none"
    in_project: bool = False


def _limit(key: str, label: str, meaning: str) -> Field:
    return Field(f"subagent.{key}", label, f"{meaning} It wins over the mode's.", int, "the mode's")


PAGES = {
    "General": [
        Field("model", "Model", "The model for new sessions, as PROVIDER/ID.", unset="automatic"),
        Field(
            "effort",
            "Effort",
            "How hard the model thinks.",
            (None, *EFFORTS),
            "the model's",
        ),
        Field(
            "access", "Access", "Commands run unasked in the sandbox, or ask.", ("sandbox", "ask")
        ),
        Field("test_command", "Test command", "Goal and Race run it.", in_project=True),
        Field("workflows.enabled", "Workflows", "Pipeline, Goal and Race need them.", _SWITCH),
    ],
    "Sub-agents": [
        _limit("max_at_once", "At once", "Sub-agents working at one time, in the whole tree."),
        _limit("max_per_turn", "Per turn", "Sub-agents started in one turn before you are asked."),
        _limit("max_depth", "Depth", "Levels of sub-agents below the lead."),
    ],
    "Bounds": [
        Field(
            "bounds.max_cost", "Money", "US dollars for one run, with all that it starts.", float
        ),
        Field("bounds.max_time", "Time", "Time for one run: 90s, 45m, 8h, 1h30m."),
        Field("bounds.max_steps", "Steps", "Model steps for one run, over all its agents.", int),
    ],
    "Context": [
        Field(
            "tideline.tokens", "Tideline", "The tokens at which history is cut.", int, "automatic"
        ),
        Field("cache.keep_warm", "Keep cache warm", "Renew the prompt cache while idle.", _SWITCH),
    ],
    "Away": [
        Field(
            "away.park_after",
            "Park a card after",
            "How long a permission or a question holds up its agent: 90s, 10m, 1h.",
            unset="never",
        ),
        Field(
            "away.progress_every",
            "Post progress",
            "How often a long run posts to the notify channels: 30m, 2h.",
            unset="never",
        ),
        Field("away.keep_awake", "Keep awake", "Keep the machine from sleep in a run.", _SWITCH),
    ],
    "Pager": [
        Field("pager.theme", "Theme", "The colours.", ("dark", "light", "terminal")),
        Field("notify.terminal", "Notify", "When a run ends, stops or needs an answer.", _SWITCH),
    ],
}


class SettingsDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("left,shift+tab", "turn(-1)"),
        Binding("right,tab", "turn(1)"),
        Binding("enter,space", "change"),
        Binding("f2", "leave"),
    ]

    def __init__(self, session: Session) -> None:
        keys = ("←→", "page"), ("↑↓", "move"), ("Enter", "change"), ("Esc", "leave")
        super().__init__("Settings", *keys)
        self._session = session
        self._pages, self._fields, self._meaning = Menu("pages"), Menu("fields"), Reader()
        self._values: dict[str, Any] = {}

    def parts(self) -> Iterable[Widget]:
        return [Horizontal(self._pages, Vertical(self._fields, self._meaning))]

    async def on_mount(self) -> None:
        self._pages.show([Item([name], name) for name in PAGES])
        with toast_on_failure(self.app):
            await self._load()
        if not self._values:
            self.call_later(self.finish, None)

    def on_menu_moved(self) -> None:
        self._show()

    def on_menu_clicked(self, event: Menu.Clicked) -> None:
        if event.menu is self._fields:
            self.action_change()

    def action_move(self, step: int) -> None:
        self._fields.move(step)

    def action_turn(self, step: int) -> None:
        self._fields.index = 0
        self._pages.move(step)
        self._show()

    def action_change(self) -> None:
        # Toasts would cover the values.
        self.app.clear_notifications()
        attempt(self.app, self._change(self._fields.value))

    async def _load(self) -> None:
        session = self._session
        self._values = await session.client.query("settings") | {
            "pager": asdict(session.settings),
            "notify": {"terminal": session.notifies},
        }
        self._show()

    def _show(self) -> None:
        if not self._values:
            return
        fields = PAGES[self._pages.value]
        items = [Item([f"{f.label:18}", self._shown(f)], f) for f in fields]
        self._fields.show(items, self._fields.index)
        field = self._fields.value
        where = f"{field.key}, in {'this project’s' if field.in_project else 'your'} oceancode.json"
        self._meaning.load(Document([blocks.plain(field.meaning), blocks.plain(where, "quiet")]))

    def _value(self, field: Field) -> Any:
        section, _, key = field.key.rpartition(".")
        return (self._values[section] if section else self._values)[key]

    def _shown(self, field: Field) -> tuple[str, str]:
        if (value := self._value(field)) is None:
            return field.unset, "quiet"
        return ("on" if value else "off") if field.kind is _SWITCH else str(value), "sky"

    async def _change(self, field: Field) -> None:
        value, session = self._value(field), self._session
        if isinstance(field.kind, type):
            explanation = f"{field.meaning} Leave it empty for: {field.unset}."
            entry = TextDialog(field.label, explanation, "" if value is None else str(value))
            if (typed := await self.app.push_screen_wait(entry)) is None:
                return
            value = _parsed(field, field.kind, typed) if typed else None
        else:
            value = field.kind[(field.kind.index(value) + 1) % len(field.kind)]
        await session.client.query(
            "save_setting", key=field.key, value=value, in_project=field.in_project
        )
        if field.key == "pager.theme":
            themes.apply(self.app, session.settings.theme)
            for screen in self.app.screen_stack:
                for part in screen.walk_children():
                    if isinstance(part, Panel | Reader):
                        part.redraw()
        await self._load()
        if self._value(field) != value:
            self.app.notify("Saved, but a flag or this project's settings win over it")


def _parsed(field: Field, kind: type, typed: str) -> object:
    try:
        return typed if kind is str else kind(typed.removeprefix("$"))
    except ValueError:
        wanted = "a whole number" if kind is int else "a number"
        raise CannotRun(f'{field.label} needs {wanted}, not "{typed}"') from None
