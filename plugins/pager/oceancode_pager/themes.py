"""Drawing code names a style, such as `quiet`, and the current theme gives it its colour."""

from dataclasses import dataclass, replace
from typing import Any

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.theme import Theme as RichTheme
from textual.app import App
from textual.color import Color
from textual.theme import BUILTIN_THEMES, Theme


@dataclass(frozen=True)
class Palette:
    paper: str
    ink: str
    quiet: str
    rule: str
    band: str
    sky: str
    amber: str
    added: str
    removed: str
    ansi: str
    """These are the red, green, yellow, blue, magenta and cyan that a plugin's colours map to."""


# The greys are nearly neutral, or a terminal of 256 colours would turn them into navy or black.
_PALETTES = {
    "dark": Palette(
        *("#131619", "#d8dee4", "#87919b", "#3b434b", "#23282e", "#87d7ff", "#ffaf5f"),
        *("#143222", "#381c34", "#ff7b7b #7fd6a0 #e8cf7a #7fb0f5 #d7a0e8 #6fd3d0"),
    ),
    "light": Palette(
        *("#fbfbfa", "#22282e", "#66707a", "#c5cad0", "#ebeced", "#0879b8", "#b85c00"),
        *("#d7f5df", "#f5dcf0", "#c62828 #1a7f45 #8a6d00 #1f5fc4 #9440b0 #087f80"),
    ),
}

console = Console(color_system="truecolor", force_terminal=True, markup=False, emoji=False)
console.push_theme(RichTheme())
current = ""
"""This is the current theme's name. Every cache of drawn lines has it in its key."""


def apply(app: App[Any], name: str) -> None:
    global current
    current = "terminal" if app.no_color else name
    palette = _PALETTES.get(current)
    console.pop_theme()
    console.push_theme(RichTheme(_styles(palette)))
    if palette:
        colours = [Color.parse(each).rgb for each in (palette.band, *palette.ansi.split())]
        paper, ink = Color.parse(palette.paper).rgb, Color.parse(palette.ink).rgb
        app.ansi_theme_dark = app.ansi_theme_light = TerminalTheme(paper, ink, [*colours, ink])
    app.register_theme(_theme(palette))
    app.theme = f"ocean-{current}"


def _theme(palette: Palette | None) -> Theme:
    if palette is None:
        plain = BUILTIN_THEMES["ansi-dark"]
        variables = {**plain.variables, "rule": "ansi_bright_black", "quiet": "ansi_bright_black"}
        return replace(plain, name="ocean-terminal", primary="ansi_cyan", variables=variables)
    red, green, yellow, *_ = palette.ansi.split()
    return Theme(
        f"ocean-{current}",
        primary=palette.sky,
        error=red,
        success=green,
        warning=yellow,
        foreground=palette.ink,
        background=palette.paper,
        surface=palette.paper,
        panel=palette.band,
        dark=current == "dark",
        variables={"rule": palette.rule, "quiet": palette.quiet},
    )


def _styles(palette: Palette | None) -> dict[str, str]:
    sky, quiet = (palette.sky, palette.quiet) if palette else ("sky_blue1", "dim")
    return {
        "sky": sky,
        "strong": f"bold {sky}",
        "quiet": quiet,
        "thought": f"italic {quiet}",
        "rule": palette.rule if palette else "dim",
        "band": f"on {palette.band}" if palette else "bold",
        "added": f"on {palette.added}" if palette else "green",
        "removed": f"on {palette.removed}" if palette else "magenta",
        # Diagrams and dock rows use these four names for their styles.
        "dim": quiet,
        "sky_blue1": sky,
        "bold sky_blue1": f"bold {sky}",
        "orange1": palette.amber if palette else "orange1",
        "markdown.code": "cyan",
        "markdown.block_quote": f"italic {quiet}",
        "markdown.hr": quiet,
        "markdown.item.bullet": quiet,
        "markdown.item.number": quiet,
        "markdown.link": sky,
        "markdown.link_url": f"underline {quiet}",
        "markdown.table.border": quiet,
        "markdown.table.header": "bold",
        **{f"markdown.h{level}": f"bold {sky}" if level < 3 else "bold" for level in range(1, 7)},
    }
