"""The code in the guides is the code that runs."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from oceancode.testing import call
from oceancode.testing.server import ScriptedServer

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```$", (ROOT / "docs" / page).read_text(), re.S | re.M
    )


def test_the_plugin_guide_shows_each_example_whole_and_as_it_is():
    guide = (ROOT / "docs/plugins.md").read_text()
    shown = dict(
        re.findall(r"\]\(\.\./(examples/\S+)\):\n\n```\w+\n(.*?)^```$", guide, re.S | re.M)
    )
    patterns = ("*/oceancode_*/*.py", "*/oceancode_*/*.jsonc", "*/*.jsonc")
    files = [file for pattern in patterns for file in (ROOT / "examples").glob(pattern)]
    assert files
    assert shown == {str(file.relative_to(ROOT)): file.read_text() for file in files}


def test_the_testing_guides_tests_pass_when_set_up_as_it_says(tmp_path):
    [settings], tests = blocks("testing.md", "toml"), blocks("testing.md", "python")
    (tmp_path / "pyproject.toml").write_text(settings)
    (tmp_path / "test_guide.py").write_text("\n".join(tests))
    command = [sys.executable, "-m", "pytest", "-q", "--basetemp", tmp_path / "temp"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert f"\n{len(tests)} passed" in done.stdout, done.stdout


@pytest.mark.skipif(not shutil.which("make"), reason="the recipe's test command is make")
@pytest.mark.parametrize(("file", "code", "reason"), [("a", 0, "done"), ("b", 3, "paused")])
def test_the_recipe_for_ci_succeeds_only_with_proof(project, tmp_path, file, code, reason):
    def script(seen):
        if "verdict" in seen.tools:
            return call("verdict", passed=True)
        return "Written." if seen.results else call("write", path=file, content="new\n")

    project.write("Makefile", "test:\n\ttest -f a\n")
    project.write("oceancode.json", '{"test_command": "true"}')
    project.commit()
    [recipe] = [block for block in blocks("ci.md", "sh") if block.startswith("#!")]
    out, task = tmp_path / "out", "--Write `a`, for $5"
    env = {"OUT": str(out), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with ScriptedServer(script) as server:
        env = os.environ | env | server.env("anthropic")
        done = subprocess.run(["sh", "-c", recipe, "agent.sh", task], cwd=project.root, env=env)

    result = json.loads((out / "result.json").read_text())
    assert (done.returncode, result["reason"]) == (code, reason)
    assert task in server.requests[0].task
    assert f"+++ b/{file}\n" in (out / "change.patch").read_text()
    assert "tests" in (out / "report.md").read_text()
