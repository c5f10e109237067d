"""The quick way of reading a file gives what the JSON5 library gives, and serves usual files."""

import json
import random

import json5
import pytest

from oceancode import CannotRun, jsonc

SAMPLE = """// Mine.\r
{ "a": [1, -2.5e3, true, null, [], {},], /* "b": 2, */ bare: 'it "is"',
  "url": "http://x/*y*/", "c": {"d": "\\u00e9\\ud83d\\ude00\\\\", }, // why
}"""
PIECES = [*"{}[]:,'\"\\/*\n\r a1.", "//", "/*", "*/", '"a":1,', "0x1", "+", "\\\n"]


def test_a_large_file_with_comments_needs_no_slow_parser(monkeypatch):
    expected = json.loads(json.dumps(json5.loads(SAMPLE)))
    monkeypatch.delattr(json5, "loads")
    text = "{" + "".join(f'"{number}": {SAMPLE},\n' for number in range(800)) + "}"
    assert len(text) > 120_000
    assert jsonc.parse(text, "f") == {str(number): expected for number in range(800)}


def test_a_damaged_file_is_read_or_refused_as_the_library_does():
    rng = random.Random(0)
    for _ in range(400):
        text = SAMPLE
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(PIECES) + text[at + rng.randrange(3) :]
        try:
            expected = json.loads(json.dumps(json5.loads(text, allow_duplicate_keys=False)))
        except ValueError:
            with pytest.raises(CannotRun):
                jsonc.parse(text, "f")
        else:
            assert jsonc.parse(text, "f") == expected, text


@pytest.mark.parametrize(
    "text", ['{"a": 1, a: 2}', "{,}", '{"a": [1,,]}', '{"a": "x\ny"}', "{} /* open", '{"a": 1 2}']
)
def test_the_quick_way_lets_no_fault_through(text):
    with pytest.raises(CannotRun, match="check the commas"):
        jsonc.parse(text, "f")
