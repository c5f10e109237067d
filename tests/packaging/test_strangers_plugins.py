"""What `plugins new` writes and the guide's examples install, pass their tests and work."""

import os
import pty
import select
import subprocess
import termios
import time
from pathlib import Path

import pytest

from oceancode.testing import TempProject, call
from oceancode.testing.server import ScriptedServer
from oceancode_scaffolds.scaffold import KINDS

pytestmark = [pytest.mark.wheels, pytest.mark.timeout(600)]  # a cold cache means downloads
EXAMPLES = sorted(path.parent.name for path in Path(__file__).parents[2].glob("examples/*/*.toml"))


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    return TempProject(tmp_path_factory.mktemp("workshop"))


@pytest.fixture(scope="module")
def installed(environment, bundled_wheel, sources, workshop):
    it = environment(bundled_wheel, "setuptools>=77")
    for kind in KINDS:
        it.oceancode(workshop, "plugins", "new", kind, "my-own", XDG_CONFIG_HOME=str(workshop.root))
    editable = [f"--editable={workshop.root}/oceancode-{kind}-my-own[test]" for kind in KINDS]
    it.install(
        "--no-build-isolation", *editable, *(sources / "examples" / name for name in EXAMPLES)
    )
    return it


def test_all_of_them_load(installed, project):
    plugins = installed.listed(project, "plugins").values()
    errors = {row["id"]: row["error"] for row in plugins if not row["bundled"]}
    assert errors == dict.fromkeys([*EXAMPLES, *(f"{kind}-my-own" for kind in KINDS)])


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_plugin_passes_its_test(installed, workshop, kind):
    installed.passes_its_tests(workshop.root / f"oceancode-{kind}-my-own")


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_passes_its_tests(installed, sources, name):
    installed.passes_its_tests(sources / "examples" / name)


def test_the_mode_runs(installed, project):
    project.configure(test_command="sh test.sh")
    script = [
        *(call("write", path="test.sh", content="test -f a.txt\n"), "It fails."),
        *(call("write", path="a.txt", content=""), "It passes."),
    ]
    result = installed.run(project, "Add a.txt", script, "--mode", "test-first", "--yes")
    assert (result["mode"], result["checks"]) == ("test-first", [{"name": "tests", "passed": True}])


def test_the_provider_answers(installed, project):
    with ScriptedServer(["Through the gateway."]) as server:
        out = installed.oceancode(
            project,
            *("-p", "Hello", "--model", "gateway/m"),
            GATEWAY_URL=server.base_url("openai-compatible"),
            GATEWAY_TOKEN_COMMAND=f"echo {server.key}",
        )
    assert out == "Through the gateway.\n"
    assert server.headers["authorization"] == f"Bearer {server.key}"


def test_the_check_sends_work_back(installed, project, sources):
    mode = sources / "examples/check-diff-size/small.jsonc"
    project.write(".oceancode/modes/small.jsonc", mode.read_text())
    script = [
        *(call("write", path="a.txt", content="a\n" * 60), "Done."),
        *(call("write", path="a.txt", content="a\n"), "Shorter."),
    ]
    result = installed.run(project, "Add a.txt", script, "--mode", "small")
    assert result["checks"][-1] == {"name": "diff-size", "passed": True}
    assert project.read("a.txt") == "a\n"


def test_the_picker_picks(installed, project):
    project.configure(auto={"pickers": ["tag", "rules"]})
    result = installed.run(project, "Fix it #pair", ["Fixed."], "--mode", "auto")
    assert result["badge"] == "auto → pair · #pair"


def test_the_dock_renderer_draws_in_the_pager(installed, project):
    def script(seen):
        if seen.task != "Look around" or seen.results:
            return "Nothing here."
        return call("agent", task="Map the parser", type="explore")

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    with ScriptedServer(script) as server:
        pager = subprocess.Popen(
            [installed.command, "Look around"],
            cwd=project.root,
            env=os.environ | server.env("anthropic") | {"TERM": "xterm-256color"},
            start_new_session=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
        )
        drawn, deadline = b"", time.monotonic() + 60
        try:
            while b"k tok/min" not in drawn:
                assert pager.poll() is None, drawn[-2000:]
                assert time.monotonic() < deadline, drawn[-2000:]
                if select.select([screen], [], [], 1)[0]:
                    drawn += os.read(screen, 65536)
        finally:
            pager.kill()
            pager.wait()
            os.close(screen)
            os.close(terminal)
