"""The examples in the manual and the README use only settings, commands and flags that exist."""

import re
import shlex
from functools import cache
from itertools import takewhile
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


def command_lines():
    for page in (DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))):
        for block in re.findall(r"(?ms)^ *```sh\n(.*?)^ *```$", page.read_text(encoding="utf-8")):
            yield from re.findall(r"(?m)^ *oceancode (.*)", block.replace("\\\n", " "))


@pytest.fixture
def unknown_in(ocean):
    @cache
    def help_of(*command):
        return ocean(*command, "--help").out

    def unknown_in(line):
        words = shlex.split(re.split(r" \| | && ", line)[0], comments=True)
        command = list(takewhile(str.isalpha, words))[:2]
        text = help_of(*command)
        if not text.startswith(" ".join(["Usage: oceancode", *command[:1]])):
            return command
        flags = (each for each in words if re.fullmatch(r"--?[a-z-]+", each))
        return [flag for flag in flags if not re.search(rf" {flag}(?![\w-])", text)]

    return unknown_in


def test_every_command_line_has_known_commands_and_flags(unknown_in):
    found = {line: unknown_in(line) for line in command_lines()}
    assert len(found) > 40 and found == {line: [] for line in found}


@pytest.mark.parametrize("wrong", ["-p go --max-costs 2", "sessions lst", "undo --all", "redone"])
def test_a_wrong_command_line_would_be_noticed(unknown_in, wrong):
    assert unknown_in(wrong)
