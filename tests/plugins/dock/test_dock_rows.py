import pytest

from oceancode_dock import rows

NOW = 1000
ROW = {
    "id": "a1",
    "kind": "agent",
    "title": "Find the callers of load_config",
    "state": "running",
    "activity": "Running: rg -n load_config",
    "tools": 4,
    "tokens": 38_200,
    "started": NOW - 133,
    "heard": NOW,
    "ended": None,
    "parent": "lead",
}


@pytest.fixture
def draw(monkeypatch):
    monkeypatch.setattr(rows, "time", lambda: NOW)
    return lambda width=110, **changes: rows.RowRenderer().render(ROW | changes, width)


def styles(text):
    return {span.style for span in text.spans}


def test_a_row_has_the_task_what_runs_and_the_figures(draw):
    assert " ".join(draw(heard=NOW - 75).plain.split()) == (
        "⸬ Find the callers of load_config — Running: rg -n load_config "
        "1m15s silent · 4 tools · 38k tok · 2m13s"
    )


@pytest.mark.parametrize(
    ("quiet", "said", "amber"), [(9, 0, 0), (10, 1, 0), (59, 1, 0), (60, 1, 1)]
)
def test_silence_is_told_after_ten_seconds_and_amber_from_a_minute(draw, quiet, said, amber):
    row = draw(heard=NOW - quiet)
    assert ("silent" in row.plain, "orange1" in styles(row)) == (said, amber)


@pytest.mark.parametrize(
    ("state", "colour"),
    [("running", "sky_blue1"), ("completed", "none"), ("stopped", "yellow"), ("failed", "red")],
)
def test_each_state_has_one_colour(draw, state, colour):
    assert styles(draw(state=state)) - {"dim"} == {colour}


def test_an_ended_row_keeps_its_time_and_drops_its_activity(draw):
    row = draw(state="completed", ended=NOW - 85, heard=NOW - 85)
    assert " ".join(row.plain.split()).endswith("load_config 4 tools · 38k tok · 48s")


def test_a_row_is_one_harmless_line_of_the_given_width(draw):
    for width in range(6, 120):
        row = draw(width, title="宽\x1b[2J\n[b]" * 20, heard=0)
        assert row.cell_len == width
        assert row.plain.isprintable()
