"""The live table."""

import io
from unittest.mock import Mock

import pytest
from rich.console import Console

from oceancode_batch.board import Board
from oceancode_batch.dispatch import Dispatcher
from oceancode_batch.tab import Tab
from oceancode_batch.tasks import Entry


@pytest.mark.parametrize("width", [30, 45, 56, 70, 80])
def test_a_row_keeps_the_end_of_its_id_and_its_cost_at_any_width(width):
    board, screen = Board(1, 0, None, lambda: 0), io.StringIO()
    with board.row(Entry("a" * 150 + "-7", "", 0), "attempt 2") as row:
        row.cost, row.doing = 0.0123, "bash [/red] \x1b[2J\n" + "漢" * 200
        Console(file=screen, width=width).print(board._drawn(width, 24))
    line = screen.getvalue().splitlines()[1]
    assert "a-7 " in line
    assert "$0.0123" in line
    assert "\x1b" not in line


def test_work_with_no_price_is_not_shown_as_free():
    board, screen, purse = Board(1, 0, None, lambda: 0), io.StringIO(), Mock()
    dispatcher = Dispatcher({}, purse, Mock(), board)
    with board.row(Entry("a", "", 0), "attempt") as row:
        tab = Tab(lambda message: dispatcher._hear(Mock(), row, message, Mock(spent=0)))
        tab.note({"type": "spend", "cost": None})
        Console(file=screen, width=80).print(board._drawn(80, 24))
    assert (screen.getvalue().count("unknown"), "$" in screen.getvalue()) == (2, False)
