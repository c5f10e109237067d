"""Real package managers and test runners in the sandbox, with default settings."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from oceancode.testing import call
from oceancode.workspace.sandbox.support import support

from .package_registry import GO_MODULE, Registry

PYTHON = shlex.quote(sys.executable)
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
PYPROJECT = '[project]\nname = "app"\nversion = "1"\ndependencies = ["answer"]\n'
PACKAGE = """{
  "name": "app", "license": "MIT", "dependencies": {"answer": "*"},
  "scripts": {"test": "node -e 'require(\\"answer\\")'"}
}"""
CARGO = '[package]\nname = "app"\nedition = "2021"\n[lib]\ndoctest = false\n[dependencies]\n'
GO_TEST = f"""package app
import ("testing"; answer "{GO_MODULE}")
func TestIt(t *testing.T) {{ _ = answer.Value }}
"""
# Each tool's files, the command that fetches, and the one that tests.
TOOLS = {
    "pip": (
        {},
        f"{PYTHON} -m venv --without-pip .venv && pip --python .venv install answer",
        ".venv/bin/python -c 'import answer'",
    ),
    "uv": ({"pyproject.toml": PYPROJECT}, "uv sync", "uv run python -c 'import answer'"),
    "npm": ({"package.json": PACKAGE}, "npm install && npx answer", "npm test"),
    "pnpm": ({"package.json": PACKAGE}, "pnpm install", "pnpm test"),
    "yarn": ({"package.json": PACKAGE}, "yarn install", "yarn test"),
    "cargo": (
        {"Cargo.toml": CARGO + 'answer = "1"\n', "src/lib.rs": "pub use answer::VALUE;"},
        "cargo fetch",
        "cargo test",
    ),
    "go": ({"go.mod": "module app\n", "app_test.go": GO_TEST}, "go mod tidy", "go list -test ."),
}


@pytest.fixture
def registry(home, monkeypatch):
    """The one that the user's settings name for every tool."""
    if support().lack:
        pytest.skip("this system has no sandbox")
    for name in list(os.environ):
        ours = name.upper().startswith(("PIP_", "UV_", "NPM_", "YARN_", "CARGO_", "GO", "VIRTUAL_"))
        if ours or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    monkeypatch.setenv("UV_PYTHON", sys.executable)
    with Registry().serving() as registry:
        registry.publish("1.0.0")
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", f"{registry.url}/simple")
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"{registry.url}/simple")
        monkeypatch.setenv("GOPROXY", f"{registry.url}/go")
        monkeypatch.setenv("GOSUMDB", "off")
        monkeypatch.setenv("GOFLAGS", "-modcacherw")
        (home / ".npmrc").write_text(f"registry={registry.url}/npm/\n//a.test/:_authToken=hush\n")
        (home / ".cargo").mkdir()
        (home / ".cargo/config.toml").write_text(
            '[source.crates-io]\nreplace-with = "own"\n'
            f'[source.own]\nregistry = "sparse+{registry.url}/cargo/"\n'
        )
        yield registry


def set_up(project, tool):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    files, fetch, test = TOOLS[tool]
    for name, text in files.items():
        project.write(name, text)
    project.write(".gitignore", ".venv\nnode_modules\ntarget\n")
    project.commit()
    return fetch, test


def as_the_user(project, command):
    done = subprocess.run(command, shell=True, cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


async def cards_for(project, *commands, **options):
    """Run commands that must succeed, and count the cards, each of which is answered yes."""
    script = [*(call("bash", command=f"{each} && echo $((6 * 7))ok") for each in commands), "Done."]
    cards = 0
    async with project.open(script, **options) as session:
        session.prompt("Go")
        async for event in session.client.events():
            if event["type"] == "result":
                break
            if event["type"] == "ask":
                session.send({"type": "answer", "id": event["id"], "choice": 0, "text": ""})
                cards += 1
    assert len(session.requests) == len(script)
    for request in session.requests[1:]:
        assert "42ok" in request.last
    return cards


@pytest.mark.parametrize(
    ("level", "tool"),
    [
        *((level, tool) for level in ("bubblewrap", "seatbelt") for tool in TOOLS),
        *(("landlock", tool) for tool in ("uv", "yarn", "cargo")),
    ],
    indirect=["level"],
)
async def test_fetching_takes_one_card_and_testing_none(level, project, registry, tool):
    fetch, test = set_up(project, tool)
    assert await cards_for(project, fetch, test) == 1
    registry.asked.clear()
    assert await cards_for(project, test, agent="ask") == 0
    assert not registry.asked


@pytest.mark.parametrize("tool", ["uv", "cargo", "go"])
async def test_what_the_user_fetched_needs_no_network(project, registry, tool):
    fetch, test = set_up(project, tool)
    as_the_user(project, fetch)
    registry.asked.clear()
    assert await cards_for(project, test) == 0
    assert not registry.asked


@pytest.mark.parametrize(
    ("tool", "update", "lock"),
    [("cargo", "cargo update", "Cargo.lock"), ("go", "go get -t -u", "go.sum")],
)
async def test_the_users_downloads_hide_no_newer_version(project, registry, tool, update, lock):
    fetch, test = set_up(project, tool)
    as_the_user(project, fetch)
    registry.publish("1.0.0", "1.1.0")
    assert await cards_for(project, f"{update} && {fetch}") == 1
    assert "1.1.0" in project.read(lock)
    assert await cards_for(project, test) == 0


async def test_cargo_finds_a_git_dependency_and_spares_the_users_build(project, registry, tmp_path):
    set_up(project, "cargo")
    other = type(project)(tmp_path / "other")
    other.write("Cargo.toml", CARGO.replace("app", "other"))
    other.write("src/lib.rs", "")
    other.commit()
    project.write("Cargo.toml", f'{CARGO}answer = "1"\nother.git = "{other.root.as_uri()}"\n')
    as_the_user(project, "cargo check")
    shutil.rmtree(other.root)
    assert await cards_for(project, "cargo check") == 0
    assert "Checking" not in as_the_user(project, "cargo check")


async def test_a_read_only_agent_runs_pythons_checks(project, registry, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project.write("test_it.py", "def test_it() -> None:\n    pass\n")
    checks = [f"{PYTHON} -m pytest -W error", "ruff check", "mypy test_it.py"]
    assert await cards_for(project, *checks, agent="ask") == 0
