"""Has a release store one of everything, and packs that up for `test_stored.py`.

    RELEASE_VENV/bin/python tests/stored/store.py tests/stored/version-N.tar.gz

An archive is made once, when its release is, and never again.
"""

import asyncio
import json
import os
import shutil
import sys
import tarfile
import time
from pathlib import Path

from oceancode.testing import Reply, TempProject, call
from oceancode.testing.server import ScriptedServer

PLACE = Path("/tmp/oceancode-stored")
PLAN = """## Goal
Greet in French.
## Findings
- notes.txt:1 has no greeting
## Approach
Add a file.
```mermaid
graph LR; a-->b
```
## To-dos
- [x] Find the word. Check: it is French
- [ ] Write bonjour.txt. Check: it exists
"""
DIAGRAM = """// One writer, then the tests.
{
  "id": "mend", "flow": "script",
  "agents": { "fixer": { "role": "code", "write": true, "prompt": "[[fixer]]" } },
  "steps": [{ "run": "fixer" }, { "check": "tests", "command": "true" }],
}
"""


def set_up():
    shutil.rmtree(PLACE, ignore_errors=True)
    os.environ["HOME"] = str(PLACE / "home")
    project = TempProject(PLACE / "project")
    shutil.rmtree(project.root / ".git/hooks")
    project.configure(effort="low", bounds={"max_steps": 200}, tideline={"tokens": 8000})
    project.write(".gitignore", ".env\n")
    project.write("notes.txt", "".join(f"line {n}\n" for n in range(20)))
    project.write("old.txt", "old\n")
    project.write("tool.sh", "#!/bin/sh\n").chmod(0o755)
    project.write(".oceancode/modes/mend.jsonc", DIAGRAM)
    project.write(
        "oceancode.json",
        '{\n  // Trusted.\n  "mode": "delegate",\n  "test_command": "test -f goal.txt",\n'
        '  "permissions": { "bash": { "touch trusted*": "allow" } },\n}\n',
    )
    project.commit()
    project.write(".env", "PORT=1\n")
    assert project.cli("trust").returncode == 0
    return project


async def finished(project):
    script = [
        call("edit", path="notes.txt", old_string="line 3\n", new_string="three\n"),
        call("write", path=".env", content="PORT=2\n"),
        call("bash", command="mv old.txt new.txt; rm tool.sh"),
        "Moved it.",
    ]
    return (await project.run("tidy the files", script, yes=True)).result["session"]


async def always(project):
    async with project.open([call("bash", command="touch always.txt"), "Touched."]) as user:
        user.prompt("touch a file")
        await user.answer(2)
        return (await user.finish()).result["session"]


async def below_the_tideline(project):
    steps = iter(range(8))

    def script(seen):
        if not seen.tools:
            return "Numbers were counted."
        step = next(steps, None)
        return "Counted." if step is None else call("bash", command=f"seq {step} 1500")

    run = await project.run("count a lot", script, yes=True)
    assert run.of("cut")
    return run.result["session"]


async def paused(project):
    run = await project.run("make goal.txt", lambda seen: "I cannot.", mode="goal", yes=True)
    assert run.result["reason"] == "paused"
    return run.result["session"]


async def planned(project):
    script = [call("plan", topic="greeting", markdown=PLAN)]
    return (await project.run("plan a greeting", script, agent="plan")).result["session"]


def killed(project):
    rows = [{"id": "1", "text": "Finish half.txt", "status": "active"}]
    script = [
        call("todo", rows=rows),
        Reply(calls=[call("bash", command="echo half > half.txt; sleep 60")]),
    ]
    with ScriptedServer(script) as server:
        flags = ("--yes", "--model", server.model("anthropic"))
        with project.start("-p", "write by halves", *flags, env=server.env("anthropic")) as process:
            process.stdin.close()
            while not (project.root / "half.txt").exists():
                time.sleep(0.05)
            process.kill()
    time.sleep(3)  # The run's end is recorded by a process that outlives it.
    return json.loads(project.cli("sessions", "list", "--json").stdout)[0]["id"]


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(archive):
    project = set_up()
    sessions = {}
    for make in (finished, always, below_the_tideline, paused, planned):
        sessions[make.__name__] = asyncio.run(make(project))
    sessions["killed"] = killed(project)
    (PLACE / "sessions.json").write_text(json.dumps(sessions))
    shutil.rmtree(PLACE / "home/.cache", ignore_errors=True)
    with tarfile.open(archive, "w:gz") as packed:
        packed.add(PLACE, ".", filter=anonymous)
    shutil.rmtree(PLACE)


if __name__ == "__main__":
    main(sys.argv[1])
