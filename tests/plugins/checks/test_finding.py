"""Finding a project's test command from its files and from PATH."""

import json
import os
import subprocess
import sys

import pytest

from oceancode.testing import call
from oceancode_checks import finding_files
from oceancode_checks.finding import find_test_command

PYTEST = {"tests/test_a.py": "def test_a():\n    pass\n"}
CASE = "import unittest\nimport calc\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
GO = {"go.mod": "module m\n", "pkg/a_test.go": ""}
RUST = {"Cargo.toml": "[package]\n", "src/lib.rs": "#[test]\nfn a() {}\n"}
MAKE = {"Makefile": "all:\n\tcc a.c\ntest: all\n\t./a.out\n"}


def package(test=None, scripts=(), **more):
    return {"package.json": json.dumps({"scripts": {"test": test, **dict(scripts)}, **more})}


def put(file, text=""):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode() if isinstance(text, str) else text)
    file.chmod(0o755)


def environment(prefix, *packages):
    put(prefix / "bin/python")
    put(prefix / "pyvenv.cfg", "include-system-site-packages = false\n")
    for name in ("pip", *packages):
        put(prefix / f"lib/python3.12/site-packages/{name}/__init__.py")


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def find(root, tmp_path, monkeypatch):
    """Finds with only these programs on PATH. `python+` is a Python that has pytest."""

    def find(files, programs=""):
        for name, text in files.items():
            put(root / name, text)
        for name in programs.split():
            if name.startswith("python"):
                environment(tmp_path / "system", *["pytest"] * name.endswith("+"))
            else:
                put(tmp_path / "system/bin" / name)
        with monkeypatch.context() as patch:
            patch.setenv("PATH", f"{tmp_path}/pyenv/shims:{tmp_path}/system/bin")
            patch.setenv("HOME", str(tmp_path))
            patch.delenv("PYENV_VERSION", raising=False)
            return find_test_command(root)

    return find


@pytest.mark.parametrize(
    ("files", "programs", "command"),
    [
        ({"a.py": "", "testing.py": "x = 1"}, "python+ npm make", None),
        (PYTEST, "python+ pytest", "python -m pytest"),
        (PYTEST, "python pytest", "pytest -o pythonpath=."),
        ({**PYTEST, "pytest.ini": "[pytest]\npythonpath = lib"}, "pytest", "pytest"),
        ({**PYTEST, "src/a/__init__.py": ""}, "python+", "python -m pytest -o pythonpath=src"),
        (PYTEST, "python", None),
        ({**PYTEST, "uv.lock": 'name = "pytest"'}, "python uv", "uv run python -m pytest"),
        ({**PYTEST, "uv.lock": 'name = "pytest"'}, "python+ uv", "python -m pytest"),
        ({"test_a.py": CASE}, "python+", "python -m unittest"),
        ({"test_a.py": CASE, "conftest.py": ""}, "python+", "python -m pytest"),
        ({"test_a.py": CASE, **PYTEST}, "python", None),
        ({"a/test_a.py": CASE, "b/test_b.py": CASE}, "python+", "python -m pytest"),
        ({"manage.py": "import django", "app/tests.py": CASE}, "python", "python manage.py test"),
        ({"node_modules/x/test_a.py": CASE}, "python", None),
        (package("node --test"), "npm", "npm test"),
        (package("node --test"), "", None),
        (package('echo "Error: no test specified" && exit 1'), "npm", None),
        (package("echo none && exit 0"), "npm", None),
        (package("echo start && jest"), "npm", "npm test"),
        (package("jest --watchAll"), "npm", None),
        (package("jest --watchAll=false"), "npm", "npm test"),
        (package("npm run t", {"t": "mocha -w && npm test"}), "npm", None),
        (package("jest --watch", {"test:ci": "jest"}), "npm", "npm run test:ci"),
        (package("vitest"), "npm", "CI=true npm test"),
        (package("vitest run"), "npm", "npm test"),
        (package("jest", devDependencies={"jest": "1"}), "npm", None),
        (
            {**package("jest", devDependencies={"jest": "1"}), "node_modules/a": ""},
            "npm",
            "npm test",
        ),
        (package("jest", packageManager="yarn@4.1.0"), "npm yarn", "yarn test"),
        ({**package("jest"), "pnpm-lock.yaml": ""}, "npm pnpm", "pnpm test"),
        ({**package("jest"), "pnpm-lock.yaml": ""}, "npm", "npm test"),
        ({**package("pnpm -r test"), "pnpm-lock.yaml": ""}, "npm", None),
        ({**package("jest"), "bun.lock": ""}, "bun", "bun run test"),
        ({"a.test.js": "require('node:test')"}, "node", "node --test"),
        (GO, "go", "go test ./..."),
        ({"go.mod": "", "a.go": ""}, "go", None),
        (RUST, "cargo", "cargo test"),
        ({**RUST, "Cargo.toml": "[package]\nmembers = []"}, "cargo", "cargo test --workspace"),
        ({**RUST, "src/lib.rs": ""}, "cargo", None),
        ({"pom.xml": "", "a/src/test/java/A.java": ""}, "mvn", "mvn -o test"),
        ({"build.gradle": "", "gradlew": "", "src/test/A": ""}, "java", "./gradlew --offline test"),
        ({"build.gradle": "", "gradlew": "", "src/test/A": ""}, "", None),
        ({"Gemfile": "", "spec/a_spec.rb": ""}, "bundle", "bundle exec rspec"),
        ({"Rakefile": "", "test/a_test.rb": ""}, "rake", "rake test"),
        ({"mix.exs": "", "test/a_test.exs": ""}, "mix", "mix test"),
        ({"A.sln": "", "t/A.Tests.csproj": ""}, "dotnet", "dotnet test"),
        ({"phpunit.xml": "", "vendor/bin/phpunit": ""}, "php", "vendor/bin/phpunit"),
        (MAKE, "make", "make test"),
        ({"Makefile": "check: all\r\n\t./run\r\n"}, "make", "make check"),
        ({"Makefile": "check:\n\truff check\n"}, "make", None),
        ({"Makefile": "test := 1\n.PHONY: test\nunit-test:\n\tx\n"}, "make", None),
        ({"Makefile": "test:\n\tdocker run t\ncheck:\n\tx\n"}, "make", None),
        ({**MAKE, "justfile": "test *args:\n  ./run\n"}, "make just", "just test"),
        ({"justfile": "test name:\n  ./run\n"}, "just", None),
        ({**GO, **MAKE}, "go make", "go test ./..."),
        ({**GO, **MAKE, **package("jest")}, "go make npm", "make test"),
        ({**GO, **package("jest")}, "go npm", "go test ./..."),
        ({**GO, **package("jest")}, "npm", None),
        ({**PYTEST, **package("jest")}, "python+ npm", "npm test"),
        ({**PYTEST, **RUST, "pyproject.toml": ""}, "python+ cargo", "python -m pytest"),
        ({"package.json": '\ufeff{"scripts":\r\n{"test": "jest"}}'}, "npm", "npm test"),
        ({"package.json": "[" * 2_000_000, "composer.json": '{"scripts": 1}'}, "npm", None),
        ({"package.json": '{"scripts": {"test": 1}}', "Makefile/x": ""}, "npm make", None),
        ({**PYTEST, "pyproject.toml": b"[\xff\0"}, "python+", "python -m pytest"),
    ],
)
def test_the_command_follows_the_files_and_what_is_installed(find, files, programs, command):
    assert find(files, programs) == command


def test_the_projects_own_environment_wins_only_if_it_has_pytest(find, root):
    environment(root / ".venv")
    assert find(PYTEST, "python+") == "python -m pytest"
    environment(root / ".venv", "pytest")
    put(root / ".venv/lib/python3.12/site-packages/a.pth", str(root / "src"))
    assert find({"src/a.py": ""}) == ".venv/bin/python -m pytest"


def test_a_pyenv_shim_counts_only_if_the_chosen_version_has_pytest(find, tmp_path):
    for name in ("python", "pytest"):
        put(tmp_path / "pyenv/shims" / name)
    environment(tmp_path / "pyenv/versions/3.11.9")
    environment(tmp_path / "pyenv/versions/3.12.1", "pytest")
    put(tmp_path / "pyenv/version", "3.11.9\n")
    assert find(PYTEST) is None
    assert find({".python-version": "3.12\n"}) == "python -m pytest"


def test_a_pipe_and_a_loop_of_links_hold_nothing_up(find, root):
    os.mkfifo(root / "package.json")
    (root / "loop").symlink_to(root)
    assert find(GO, "go") == "go test ./..."


def test_the_walk_is_bounded_and_looks_at_tests_first(find, monkeypatch):
    monkeypatch.setattr(finding_files, "MOST_ENTRIES", 30)
    bulk = {f"d{folder}/{n}": "" for folder in range(10) for n in range(10)}
    assert find({**bulk, "go.mod": "", "d0/deep/a_test.go": ""}, "go python+") is None
    assert find(PYTEST) == "python -m pytest"


@pytest.mark.parametrize("code", ["calc.py", "src/calc.py"])
@pytest.mark.parametrize("tests", [["tests/test_a.py"], ["tests/test_a.py", "tests/__init__.py"]])
def test_the_unittest_command_really_runs_the_tests(root, monkeypatch, code, tests):
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin:{os.environ['PATH']}")
    for name in (code, *tests):
        put(root / name, CASE if "test_" in name else "")
    done = subprocess.run(find_test_command(root), shell=True, cwd=root, capture_output=True)
    assert (done.returncode, b"Ran 1 test" in done.stderr) == (0, True)


async def test_goal_runs_the_command_that_was_found(project):
    project.write("Makefile", "test:\n\t@echo 7 ran\n")

    def script(seen):
        return call("verdict", passed=True) if "verdict" in seen.tools else "Done."

    run = await project.run("go", script, mode="goal", yes=True)
    assert run.result["proof"]["tests"] == "passed"
    assert "7 ran" in run.of("check")[0]["evidence"]
