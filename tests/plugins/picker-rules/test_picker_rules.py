"""Which mode the rules pick for prompts as people write them."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oceancode import Pick, PickContext
from oceancode.plugin.registry import Registry
from oceancode.targets import load

LABELS = {
    "orchestrate": "rules: many parts",
    "goal": "rules: finish line",
    "solo": "rules: short task",
    "model": "rules: open task",
}
PYTHON_TRACE = """Traceback (most recent call last):
  File "app/main.py", line 3, in <module>
    load("a.json", "b.json", "c.json")
  File "app/load.py", line 9, in load
    wait(until=ready)
  File "app/wait.py", line 1, in wait
FileNotFoundError: no such file: a.json, b.json or c.json"""
NODE_TRACE = """TypeError: x is undefined
    at parse (src/parse.js:10:3)
    at load (src/load.js:4:1)
    at src/main.js:1:1"""
PYTEST_TRACE = """tests/test_a.py:4: in test_one
    helper()
src/a.py:9: in helper
src/b.py:12: ValueError
FAILED tests/test_b.py::test_two - boom"""
PROMPTS = {
    "orchestrate": [
        "update a.py, b.py and c.py",
        "Port `src/a.ts`, @src/b.ts and ./scripts/build.",
        "sync Makefile, docs/guide.adoc and .gitignore",
        "Do this:\n- add login\n- add logout\n- add a profile page",
        "1. parse\r\n2) check\r\n3. print until it is pretty",
        "Plan:\n\n    * one\n    * two\n    * three",
        "how do a.py, b.py and c.py fit together?",
        "src/a.py:10 is slow\nsrc/b.py:20 leaks\nsrc/c.py:5 is dead",
        "```sh\nmake\n```\nthen mend a.c, b.c and c.h",
        "run ```make``` first\nthen mend a.c, b.c and c.h",
    ],
    "goal": [
        "keep going until it builds",
        "Make the tests pass",
        "get all tests passing.",
        "UNTIL the linter is quiet, fix warnings",
        "Why is it red? Fix it so that the tests all pass.",
        "When that is done, make the test\npass",
        "Do the migration until nothing is left",
        f"{PYTHON_TRACE}\nfix this so the tests pass",
    ],
    "solo": [
        "fix the typo in README.md",
        "rename a.py to b.py, and import b.py where ./a.py was",
        "read/write, and/or, e.g. v1.2.3 via os.path.join and self.x",
        "compare Node.js, Next.js and Vue.js",
        "see https://a.dev/x.html https://a.dev/y.html https://a.dev/z.html",
        "document the `until` keyword",
        "add untilted to the latest passport form",
        "x" * 100,
        "  fix it\n",
    ],
    "model": [
        "do the tests pass?",
        "why does it wait until midnight",
        "Does it block until\nthe lock is free?",
        "is it done? tell me",
        "これは何ですか？",
        "x" * 101,
        "fix it\nand tell me",
        "- one\n- two",
        "look:\n```\n- a.py\n- b.py\n- c.py\nuntil false; do :; done\n```",
        "look:\n~~~~\n~~~\na.py b.py c.py",
        "look:\n\n    cp a.py b.py c.py\n    until true",
        f"this broke:\n{PYTHON_TRACE}",
        f"this broke:\n{NODE_TRACE}",
        f"this broke:\n{PYTEST_TRACE}",
    ],
}


@pytest.fixture(scope="module")
def pick():
    registry = Registry()
    registry.load_installed()
    rules = load(registry.pickers["rules"].target)()
    return lambda prompt, modes=LABELS: asyncio.run(
        rules.pick(PickContext(prompt, dict.fromkeys(modes, "")))
    )


@pytest.mark.parametrize(
    ("mode", "prompt"), [(mode, prompt) for mode, prompts in PROMPTS.items() for prompt in prompts]
)
def test_the_first_rule_that_fits_wins(mode, prompt, pick):
    assert pick(prompt) == Pick(mode, LABELS[mode])


def test_a_rule_whose_mode_cannot_run_gives_way_to_the_next(pick):
    order = list(LABELS)
    picks = [pick("fix a.py, b.py and c.py until tests pass", order[n:]) for n in range(5)]
    assert [each and each.mode for each in picks] == [*order, None]


@given(st.text("`~ \t\n\r-*1.?/:aE") | st.text())
def test_any_text_gets_a_pick(pick, prompt):
    assert pick(prompt).mode in LABELS


@pytest.mark.parametrize("piece", ["a", "a/", "a.", " ", "`", "`a", "\n", "\n ", "tests ", ". "])
def test_a_huge_paste_does_not_hang(piece, pick):
    assert pick(f"x{piece * 200_000}x").mode == "model"
