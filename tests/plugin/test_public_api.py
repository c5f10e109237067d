"""The public API is all documented, and is all that the plugins and examples use."""

import ast
import dataclasses
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import oceancode
from oceancode.plugin.hooks import API_VERSION, Hooks
from oceancode_scaffolds.scaffold import KINDS, Scaffold

ROOT = Path(__file__).parents[2]
PAGES = {
    "oceancode": "api.md",
    "oceancode.testing": "testing.md",
    "oceancode.testing.conformance": "testing.md",
    "oceancode.testing.server": "testing.md",
}
PACKAGES = sorted(
    file.parent
    for folder in ("modes", "plugins", "examples")
    for file in ROOT.glob(f"{folder}/*/pyproject.toml")
)


def page(name):
    return (ROOT / "docs" / name).read_text()


def words_in_code(text):
    prose = re.sub(r"```.*?```", "", text, flags=re.S)
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", prose))))


def dotted_names(file):
    """All that a file imports, or takes from a plain `import oceancode`."""
    for node in ast.walk(ast.parse(file.read_text())):
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom(level=0):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            case ast.Attribute(value=ast.Name(id="oceancode")):
                yield f"oceancode.{node.attr}"
            case ast.Constant(value=str(text)) if re.fullmatch(r"oceancode[\w.]+:\w+", text):
                yield text.replace(":", ".")


def trespasses(folder):
    [own] = [file.parent.name for file in folder.glob("*/py.typed")]
    found = []
    for file in [*(folder / own).rglob("*.py"), *folder.glob("tests/*.py")]:
        modules = PAGES if file.parent.name == "tests" else ["oceancode"]
        public = {
            f"{module}.{name}" for module in modules for name in import_module(module).__all__
        }
        public |= {"oceancode", "oceancode.__version__"}
        found += [
            f"{file.name}: {name}"
            for name in dotted_names(file)
            if name.startswith("oceancode") and name not in public and name.split(".")[0] != own
        ]
    return found


@pytest.mark.parametrize("folder", PACKAGES, ids=lambda folder: folder.name)
def test_a_plugin_imports_only_public_names_and_no_other_plugin(folder):
    assert trespasses(folder) == []


@pytest.mark.parametrize("kind", KINDS)
def test_so_does_a_new_one(kind, tmp_path):
    Scaffold(kind, "mine").write(tmp_path / "mine")
    assert trespasses(tmp_path / "mine") == []


@pytest.mark.parametrize(
    "line",
    [
        "from oceancode.engine.run.run import Run",
        "from oceancode import jsonc",
        "from oceancode.testing import call",
        "import oceancode_tools",
        "import oceancode; oceancode.paths",
        "target = 'oceancode_tools.bash:Bash'",
    ],
)
def test_a_trespass_is_noticed(line, tmp_path):
    Scaffold("tool", "mine").write(tmp_path / "mine")
    (tmp_path / "mine/oceancode_tool_mine/tool.py").write_text(line)
    assert len(trespasses(tmp_path / "mine")) == 1


@pytest.mark.parametrize("module", PAGES)
def test_every_public_name_is_documented(module):
    assert set(import_module(module).__all__) - words_in_code(page(PAGES[module])) == set()


def test_every_field_of_a_spec_is_documented_in_its_section():
    sections = [words_in_code(section) for section in page("api.md").split("\n## ")]
    for name in (name for name in oceancode.__all__ if name.endswith("Spec")):
        fields = {each.name for each in dataclasses.fields(getattr(oceancode, name))}
        assert min(({name, *fields} - words for words in sections), key=len) == set(), name


def test_every_hook_is_documented_with_its_time_its_result_and_its_faults():
    rows = re.findall(r"^\| `(oceancode_\w+)\(\w*\)`(?: \| [^|]+){3} \|$", page("api.md"), re.M)
    assert sorted(rows) == sorted(name for name in vars(Hooks) if name.startswith("oceancode_"))
    assert f"The API's version is {API_VERSION}," in page("api.md")


WRONG_CLASSES = """
from typing import final
import oceancode as oc

class NotAsync(oc.Tool):
    def run(self, ctx: oc.ToolContext, arguments: oc.Json) -> str:  # wrong
        return ""

class Verdict(oc.Check):
    async def run(self, ctx: oc.CheckContext) -> bool:  # wrong
        return True

@final
class Misspelt(oc.Picker):  # wrong
    async def choose(self, ctx: oc.PickContext) -> None: ...

@final
class Right(oc.Watcher):
    async def notice(self, event: oc.Event) -> None: ...

async def use(client: oc.Client) -> None:
    (await client.query("modes", width=60))[0]["name"].upper()
    (await client.query("modes"))[0]["nmae"]  # wrong
    await client.query("job_output")  # wrong
"""


def test_a_type_checker_finds_the_faults_in_a_plugins_classes_and_queries(tmp_path):
    (file := tmp_path / "stranger.py").write_text(WRONG_CLASSES)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", file]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    wrong = [n for n, line in enumerate(WRONG_CLASSES.split("\n"), 1) if line.endswith("# wrong")]
    assert sorted({int(n) for n in re.findall(r"stranger.py:(\d+): error", said)}) == wrong
