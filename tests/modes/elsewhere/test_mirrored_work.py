"""The work that comes back from the far side is what a copy here would have given."""

import os
import sys

import pytest

from oceancode import WorkspaceSpec, hookimpl
from oceancode.testing import call

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the far side is Linux")


class Pod:
    """This machine's Python over a pipe. A `filter` stands between its stdout and the line."""

    def __init__(self, filter="cat"):
        self.filter, self.dialled = filter, 0

    @hookimpl
    def oceancode_workspaces(self):
        return [WorkspaceSpec("pod", self.reach)]

    def reach(self, project, name, arguments):
        self.dialled += 1
        line = f'IN_THE_POD=yes exec "$@" > >({self.filter})'
        return ["bash", "-c", line, "bash", sys.executable, *arguments]


@pytest.fixture
def run(project):
    async def in_the_pod(script, pod=None, **options):
        prompt = "continue" if "resume" in options else "go"
        return (await project.run(prompt, script, plugins={"pod": pod or Pod()}, **options)).result

    project.configure(copies={"on": ["pod"]})
    return in_the_pod


async def test_only_what_git_ignores_stays_there(project, run, attempts, alone):
    project.write(".gitignore", "dist/*\n!dist/keep.js\n*.log\nnode_modules/*\n")
    project.write("listed/.gitignore", "*\n!*/\n!*.py\n!.gitignore\n")
    project.write("build/tracked.txt", "old\n")
    project.commit()
    script = attempts(
        "mkdir -p dist/deep listed/build obj node_modules/x; echo new > build/tracked.txt;"
        "touch dist/{keep.js,made.js,deep/made.js} listed/build/{m.py,m.o} node_modules/x/i.js;"
        r"printf '*\n!.gitignore\n' > obj/.gitignore; echo short > small.log; echo a > long.log",
        "truncate -s 30M long.log; mkdir ro; echo old > ro/f; chmod 555 ro",
        call("edit", path="ro/f", old_string="old", new_string="new"),
        "cat ro/f; stat -c %a ro",
    )
    (warning,) = (await run(script, mode=alone))["warnings"]
    assert script.told[1][-1] == "new\n555\n"
    files = project.git("ls-files", "--others", "--modified").split()
    assert {each for each in files if not each.startswith(".oceancode")} == {
        *("build/tracked.txt", "dist/keep.js", "listed/build/m.py", "obj/.gitignore"),
        *("ro/f", "small.log"),
    }
    assert "dist/" in warning


async def test_hooks_imports_and_filters_act_as_in_a_copy_here(
    project, run, attempts, alone, monkeypatch
):
    for side in ("clean", "smudge"):
        project.git("init", "-q")
        project.git("config", f"filter.rot.{side}", "tr a-z n-za-m")
    project.write(".gitattributes", "*.dat filter=rot\n")
    project.write(".gitignore", "node_modules/\n")
    project.write("x.dat", "hello\n")
    project.write("src/m.py", "print('original')\n")
    project.commit()
    project.write("node_modules/.bin/format", "#!/bin/sh\necho formatted > fmt.txt\n").chmod(0o755)
    hook = {"type": "command", "command": "node_modules/.bin/format"}
    project.configure(hooks={"PostToolUse": [{"matcher": "Write", "hooks": [hook]}]})
    assert project.cli("trust", "--yes").returncode == 0
    monkeypatch.setenv("PYTHONPATH", str(project.root / "src"))
    script = attempts(
        call("write", path="a.txt", content="a\n"),
        "git checkout -- .; echo 'print(1 + 1)' > src/m.py; python3 -Bc 'import m';cat fmt.txt; ls",
    )
    result = await run(script, mode=alone, yes=True)
    assert script.told[1][1] == "2\nformatted\na.txt\nfmt.txt\nsrc\nx.dat\n"
    assert result["files"] == ["a.txt", "fmt.txt", "src/m.py"]


async def test_a_drop_in_the_middle_of_a_transfer_leaves_no_half(project, run, attempts, alone):
    for number in range(4):
        project.write(f"old/{number}.bin", os.urandom(900_000))
    project.commit()
    cut_short = Pod("stdbuf -o0 head -c 2500000")
    result = await run(attempts("mv old new"), cut_short, mode=alone)
    assert "the workspace pod was lost" in result["detail"]
    result = await run(attempts(one="I did nothing more."), resume="last")
    assert (result["reason"], result["files"]) == ("done", [])


async def test_a_resume_sets_up_only_what_is_unfinished_and_undoes_no_work(
    project, run, cast, custom
):
    project.write(".gitignore", "node_modules/\n")
    project.commit()
    setup = "echo example | tee conf1 > conf2; mkdir -p node_modules; echo tool > node_modules/t"
    project.configure(copies={"on": ["pod"], "setup": setup})
    mode = custom([{"times": 2, "copy": True, "steps": [{"run": "one"}]}], one={"write": True})

    def before(seen):
        number = cast.copy_of(seen)
        return "Done." if seen.results else call("bash", command=f"echo mine > conf{number}")

    def stalls(seen):
        is_due = cast.copy_of(seen) == 2 and seen.results
        return call("bash", command="sleep 600") if is_due else before(seen)

    async with project.open(cast(one=stalls), mode=mode, plugins={"pod": Pod()}) as user:
        user.prompt("go")
        awaited = {"/finished", "sleep 600"}
        async for event in user.client.events():
            if not (awaited := {each for each in awaited if each not in str(event)}):
                break
        user.send({"type": "interrupt"})
        await user.finish()
    script = cast(one=[call("bash", command="cat conf2 node_modules/t"), "Done."])
    await run(script, pod := Pod(), resume="last")
    assert script.seen["one"][-1].messages[-1].results[0].text == "mine\ntool\n"
    assert pod.dialled == 1


async def test_a_copy_of_a_copy_stays_with_it(project, run, cast, custom):
    project.commit()
    project.configure(copies={"on": ["pod", "here"]})
    inner = {"times": 2, "copy": True, "steps": [{"run": "one"}]}
    mode = custom([{"times": 1, "copy": True, "steps": [inner]}], one={"write": True})

    def one(seen):
        command = f"echo $IN_THE_POD > {cast.copy_of(seen)}.txt"
        return "Done." if seen.results else call("bash", command=command)

    await run(cast(one=one), mode=mode)
    assert project.read("1.txt") == project.read("2.txt") == "yes\n"
