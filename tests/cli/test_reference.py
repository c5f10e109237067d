"""The manual keeps up with the program."""

import re
import runpy
from dataclasses import fields
from pathlib import Path
from typing import get_args

import pytest

from oceancode.cli.exit_codes import exit_code
from oceancode.engine.run.results import result
from oceancode.errors import Reason, Stop
from oceancode.settings.schema import Settings

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def page():
    return runpy.run_path(ROOT / "scripts" / "reference.py")["page"]()


def test_the_reference_is_fresh(page):
    written = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert written == page, "run `python scripts/reference.py`"


def test_the_page_of_commands_and_events_is_fresh_and_explains_each():
    page = runpy.run_path(ROOT / "scripts" / "protocol.py")["page"]()
    written = (ROOT / "docs" / "protocol.md").read_text(encoding="utf-8")
    assert written == page, "run `python scripts/protocol.py`"
    assert re.findall(r"^\| `[a-z_]+` \|  \|", page, re.M) == []


def test_the_reference_describes_every_setting(page):
    lines = page.partition("\n## Settings")[2].splitlines()
    rows = [line for line in lines if line.startswith("| `")]
    assert {each.name for each in fields(Settings)} <= {row.split("`")[1] for row in rows}
    assert any(row.startswith("| `bounds.step_cap` | integer ≥ 1 | `300` | The") for row in rows)
    assert [row for row in rows if row.endswith("|  |")] == []


def test_the_reference_has_every_reason_and_the_commands_and_tools_of_plugins_too(page):
    for reason in get_args(Reason):
        assert f"| `{reason}` | {exit_code(reason)} |" in page
    for start in ("`/help` | `F1`", "`/goal <objective>`", "`Shift+Tab`", "`grep` | `pattern`, "):
        assert f"\n| {start}" in page


def test_the_manual_has_every_key_of_the_result():
    manual = (ROOT / "docs" / "headless.md").read_text(encoding="utf-8")
    for key in result(None, Stop("done")):
        assert f'"{key}":' in manual
