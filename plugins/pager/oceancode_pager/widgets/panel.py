"""A few lines that are exactly as tall as what they have to show."""

from textual.strip import Strip
from textual.widget import Widget

from oceancode_pager.drawing.lines import BLANK, hints, paragraph


class Panel(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Panel { height: 0; }"

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.lines: list[Strip] = []

    def draw(self, width: int) -> list[Strip]:
        raise NotImplementedError

    def redraw(self) -> None:
        """Cheap when nothing has changed: the screen is laid out again only for a new height."""
        lines = self.draw(self.size.width or self.app.size.width)
        if lines != self.lines:
            if len(lines) != len(self.lines):
                self.styles.height = len(lines)
            self.lines = lines
            self.refresh()

    def on_mount(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def render_line(self, y: int) -> Strip:
        return filled(self, self.lines[y] if y < len(self.lines) else BLANK)


class Hints(Panel):
    """A line of keys."""

    def __init__(self, *pairs: tuple[str, str]) -> None:
        super().__init__()
        self.pairs = pairs

    def show(self, *pairs: tuple[str, str]) -> None:
        self.pairs = pairs
        self.redraw()

    def draw(self, width: int) -> list[Strip]:
        return [hints(*self.pairs, width=width)]


def filled(widget: Widget, strip: Strip) -> Strip:
    """Across the whole widget, on its background."""
    style = widget.visual_style.rich_style
    return strip.apply_style(style).adjust_cell_length(widget.size.width, style)


class Words(Panel):
    """A paragraph, with a blank line after it."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self._text = text

    def draw(self, width: int) -> list[Strip]:
        return [*paragraph(self._text, width), BLANK] if self._text else []
