"""The public API is all documented, and is all that the plugins and examples use."""

import ast
import dataclasses
import re
import runpy
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import oceancode
from oceancode.plugin.hooks import HOOK_NAMES, Hooks
from oceancode_scaffolds.scaffold import KINDS, Scaffold

ROOT = Path(__file__).parents[2]
MODULES = ["oceancode", *(f"oceancode.testing{each}" for each in ("", ".conformance", ".server"))]
PACKAGES = sorted(
    file.parent
    for folder in ("modes", "plugins", "examples")
    for file in ROOT.glob(f"{folder}/*/pyproject.toml")
)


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
        modules = MODULES if file.parent.name == "tests" else ["oceancode"]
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


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(ROOT / "scripts" / "api.py")


@pytest.fixture(scope="module")
def page(script):
    return script["page"]()


def test_the_page_of_the_api_is_fresh(page):
    written = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert written == page, "run `python scripts/api.py`"


@pytest.mark.parametrize("module", MODULES)
def test_every_public_name_is_on_the_page(module, page):
    for name in import_module(module).__all__:
        assert re.search(rf"^### {name}$|`(async )?(with )?{name}\b", page, re.M), name


def test_every_field_of_a_public_dataclass_is_in_its_section(page):
    for name in oceancode.__all__:
        if dataclasses.is_dataclass(kind := getattr(oceancode, name)):
            section = page.partition(f"\n### {name}\n")[2].partition("\n#")[0]
            for field in dataclasses.fields(kind):
                assert field.name.startswith("_") or f"`{field.name}: " in section, name


def test_every_hook_is_documented_with_its_result_and_its_time(page):
    for name in HOOK_NAMES:
        assert f"\n- `{name}(" in page
        assert re.match(r"Returns .*It is called", getattr(Hooks, name).__doc__, re.S), name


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
