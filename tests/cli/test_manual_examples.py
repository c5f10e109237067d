"""Every example of settings in the manual loads, with no error and no warning."""

import re
from pathlib import Path

import pytest

from oceancode import jsonc
from oceancode.settings.load import user_settings_path

DOCS = Path(__file__).parents[2] / "docs"
KEYS_OF_DIAGRAMS_AND_RESULTS = {"id", "lead", "steps", "reason", "type"}


def examples():
    for page in sorted(DOCS.glob("*.md")):
        text = page.read_text(encoding="utf-8")
        for found in re.finditer(r"^```jsonc\n((?://.*\n)*\{(?s:.*?))^```$", text, re.M):
            if not KEYS_OF_DIAGRAMS_AND_RESULTS & jsonc.parse(found[1], page.name).keys():
                line = text.count("\n", 0, found.start()) + 1
                yield f"{page.name}:{line}", found[1]


@pytest.fixture
def faults(ocean):
    def faults(settings):
        user_settings_path().parent.mkdir(parents=True, exist_ok=True)
        user_settings_path().write_text(settings, encoding="utf-8")
        return ocean("models").err

    return faults


def test_every_example_of_settings_loads(faults):
    found = {place: faults(settings) for place, settings in examples()}
    assert found and found == dict.fromkeys(found, "")


@pytest.mark.parametrize(
    "wrong",
    ['{"modle": "a/b"}', '{"skills": {"off": []}}', '{"permissions": {"bash": {"a | b": "ask"}}}'],
)
def test_a_wrong_example_would_be_noticed(faults, wrong):
    assert faults(wrong)
