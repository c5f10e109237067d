"""The code in the guides is the code that runs."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

from oceancode.testing import call
from oceancode.testing.server import ScriptedServer

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```$", (ROOT / "docs" / page).read_text(), re.S | re.M
    )


def test_the_plugin_guide_links_each_example_and_shows_files_as_they_are():
    guide = (ROOT / "docs/plugins.md").read_text()
    shown = dict(
        re.findall(r"\]\(\.\./(examples/\S+)\):\n\n```\w+\n(.*?)^```$", guide, re.S | re.M)
    )
    assert shown
    assert shown == {name: (ROOT / name).read_text() for name in shown}
    for package in ROOT.glob("examples/*/pyproject.toml"):
        assert f"](../examples/{package.parent.name}" in guide


async def test_the_plugin_guides_tool_reads_under_the_rules(project):
    [code] = [block for block in blocks("plugins.md", "python") if "oceancode_tools" in block]
    exec(code, vars(plugin := ModuleType("counting")))
    project.write("a.txt", "one\ntwo\n")
    project.write("b.txt", "one\n")
    project.configure(permissions={"read": {"b.txt": "deny"}})
    script = [[call("count_lines", path=name) for name in ("a.txt", "b.txt")], "Counted."]
    run = await project.run("Count", script, plugins={"counting": plugin})
    allowed, denied = run.requests[1].results
    assert (allowed.text, denied.is_error) == ("2 lines", True)


def test_the_plugin_guides_tests_pass_when_set_up_as_it_says(tmp_path):
    [settings] = blocks("plugins.md", "toml")
    tests = [block for block in blocks("plugins.md", "python") if "def test_" in block]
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
    [recipe] = [block for block in blocks("headless.md", "sh") if block.startswith("#!")]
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
