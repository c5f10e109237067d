"""The script that scores a local model, and its two sets of tasks."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[3]
bench = SimpleNamespace(**runpy.run_path(str(ROOT / "tests/benchmarks/local_tasks.py")))


@pytest.mark.parametrize(
    ("changes", "changed", "value", "answer", "outcome"),
    [
        (["a.py"], {"a.py"}, 2, "Two.", "solved"),
        (["a.py"], {"a.py"}, 3, "Two.", "faulty write"),
        (["a.py", "b.py"], {"a.py"}, 2, "Two.", "faulty write"),
        (["a.py"], {"a.py", "b.py"}, 2, "Two.", "unasked write"),
        (["a.py"], set(), 1, "Two.", "missed write"),
        ([], {"a.py"}, 2, None, "unasked write"),
        ([], set(), 1, None, "error"),
        ([], set(), 1, "One.", "bad answer"),
        ([], set(), 1, "Two.", "solved"),
    ],
)
def test_wrong_writes_are_counted_apart(tmp_path, changes, changed, value, answer, outcome):
    (tmp_path / "a.py").write_text(f"X = {value}\n")
    task = bench.Task("change", "", {}, changes, "from a import X; assert X == 2", "two")
    assert bench.judge(task, tmp_path, changed, answer) == outcome


def test_no_held_out_prompt_is_in_the_development_set_or_among_the_examples():
    examples = (ROOT / "plugins/provider-local/oceancode_provider_local/small").glob("*.md")
    seen = [path.read_text(encoding="utf-8") for path in examples]
    seen += [task.prompt for task in bench.load("development").values()]
    prompts = [task.prompt for task in bench.load("held-out").values()]
    assert prompts
    assert [prompt for prompt in prompts if any(prompt in text for text in seen)] == []
