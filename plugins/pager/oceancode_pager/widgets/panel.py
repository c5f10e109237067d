"""A panel is a widget that is exactly as tall as the few lines that it draws."""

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
        """Draw the panel again. The screen is laid out anew only if the height has changed."""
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
    """This panel shows one line of keys and what they do."""

    def __init__(self, *pairs: tuple[str, str]) -> None:
        super().__init__()
        self.pairs = pairs

    def show(self, *pairs: tuple[str, str]) -> None:
        self.pairs = pairs
        self.redraw()

    def draw(self, width: int) -> list[Strip]:
        return [hints(*self.pairs, width=width)]


def filled(widget: Widget, strip: Strip) -> Strip:
    """Return the strip padded to the widget's width, on the widget's background."""
    style = widget.visual_style.rich_style
    return strip.apply_style(style).adjust_cell_length(widget.size.width, style)


class Paragraph(Panel):
    """This panel shows a paragraph, with a blank line after it."""

    def __init__(self, text: str, style: str = "") -> None:
        super().__init__()
        self._text, self._style = text, style

    def show(self, text: str) -> None:
        self._text = text
        self.redraw()

    def draw(self, width: int) -> list[Strip]:
        return [*paragraph(self._text, width, self._style), BLANK] if self._text else []
