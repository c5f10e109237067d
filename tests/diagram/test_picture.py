"""Pictures: the built-in ones as a whole, and any other within its width.

After changing the drawing, run with UPDATE_PICTURES=1 and look at what changed in pictures.txt.
"""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.style import Style

from oceancode import CannotRun, jsonc
from oceancode.diagram.picture import draw
from oceancode.diagram.reading import diagram_from
from oceancode.diagram.tree import placed, walk

MODES = Path(__file__).parents[2] / "modes"
EXPECTED = Path(__file__).with_name("pictures.txt")
EVERYTHING = {
    "flow": "script",
    "agents": {
        "scout": {},
        "web": {"write": True},
        "api": {"write": True, "effort": "high"},
        "fixer": {"write": True, "model": "vendor/large", "effort": "low", "asks": ["scout"]},
    },
    "steps": [
        {"times": 3, "models": ["vendor/small", "rival/small"], "steps": [{"run": "scout"}]},
        {"branches": [[{"run": "web"}], [{"run": "api"}, {"check": "tests"}]], "copy": True},
        {"loop": [{"run": "fixer"}], "until": [{"check": "tests", "command": "make"}], "max": 3},
    ],
}


@pytest.fixture(scope="module")
def built_in(checks):
    files = sorted(MODES.glob("*/oceancode_*/*.jsonc"))
    return {f.stem: diagram_from(jsonc.parse(f.read_text(), f), "", checks) for f in files}


def plain(diagram, checks, **options):
    return ["".join(text for text, _ in line) for line in draw(diagram, checks, **options)]


def test_whole_pictures(built_in, checks):
    diagrams = {**built_in, "everything": diagram_from(EVERYTHING, "", checks)}
    views = [(id, width) for id in diagrams for width in (80, 52)] + [("everything", 24)]
    drawn = "\n".join(
        "\n".join([f"{id}, {width} columns", *plain(diagrams[id], checks, width=width), ""])
        for id, width in views
    )
    if os.environ.get("UPDATE_PICTURES"):
        EXPECTED.write_text(drawn)
    assert drawn == EXPECTED.read_text()


@pytest.mark.parametrize("width", range(48, 57))
def test_the_built_ins_fit_the_mode_picker_in_boxes(width, built_in, checks):
    for diagram in built_in.values():
        lines = plain(diagram, checks, width=width, runs_on=lambda *_: ("v/brand-name-5-6", None))
        assert any("│ you " in line for line in lines)
        assert len(lines) <= (14 if width >= 52 else 17)


def test_the_user_is_green_and_nothing_is_red(built_in, checks):
    pieces = [piece for d in built_in.values() for line in draw(d, checks) for piece in line]
    colours = {(text, getattr(Style.parse(style).color, "name", "")) for text, style in pieces}
    assert ("you", "green") in colours
    assert not [colour for _, colour in colours if "red" in colour]


def test_the_live_step_shows_without_colour_whichever_branch_it_is_in(built_in, checks):
    lit = "\n".join(plain(built_in["race"], checks, live=["0.2.0", "0.1.1"]))
    assert "┃ attempt ✎ ┠──▶ ◆ tests" in lit
    assert "│ ◇ judge ├" in lit
    assert "┃ builder ✎ ┃" in "\n".join(plain(built_in["pair"], checks, live=["builder"]))


def test_a_pass_is_counted_and_moves_nothing(built_in, checks):
    idle = plain(built_in["goal"], checks)
    busy = plain(built_in["goal"], checks, live=["0.2"], passes={"0": 4})
    assert "↺ pass 4 of 10" in busy[-1]
    assert list(map(len, busy)) == list(map(len, idle))


def test_a_picture_of_ones_own_replaces_the_drawn_one_and_stays_text(checks):
    picture = ["a\tb\nc", "", "\x1b[31m[red]x\x07", "界" * 9]
    diagram = diagram_from({"flow": "lead", "picture": picture}, "", checks)
    assert plain(diagram, checks, width=10) == ["a       b", "c", "", "[red]x\ufffd", "界界界界…"]


def test_agents_that_all_ask_one_another_are_drawn_once_each(checks):
    names = [f"agent-{n}" for n in range(32)]
    data = {
        "flow": "script",
        "agents": {name: {"asks": names} for name in names},
        "steps": [{"run": name} for name in names],
    }
    assert len(plain(diagram_from(data, "", checks), checks)) < 4 * 32 * 34


NAMES = st.sampled_from(["a", "scout", "前端开发", "🧪 tester", "e\u0301\ufe0f", "[red]", "w" * 64])
MODELS = ["other-family", "v/m", "v/\x1b[2J\n\u202e\u200d", "vendor/" + "長" * 40]


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
@given(st.data())
def test_an_accepted_diagram_draws_within_any_width(diagram_data, checks, source):
    data = source.draw(diagram_data(flows=("script", "lead"), names=NAMES, models=MODELS))
    try:
        diagram = diagram_from(data, "", checks)
    except CannotRun:
        assume(False)
    positions = [each.position for each in walk(placed(diagram.steps))]
    for width in (0, 1, 80, source.draw(st.integers(2, 60))):
        options = {"live": positions[::2], "passes": dict.fromkeys(positions, 99)}
        lines = plain(diagram, checks, width=width, **options)
        assert max(map(cell_len, lines)) <= width
        assert all(line.isprintable() for line in lines)
        if width == 80:
            assert "\n".join(lines).count("↺") == str(data["steps"]).count("'loop'")


def test_the_manuals_example_is_drawn_as_the_manual_shows(checks):
    manual = (MODES.parent / "docs" / "diagrams.md").read_text()
    example = manual.partition("```jsonc")[2].partition("```")[0]
    assert "\n".join(plain(diagram_from(jsonc.parse(example, ""), "", checks), checks)) in manual
