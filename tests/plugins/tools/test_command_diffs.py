import asyncio
import re

from oceancode.engine.services import command_changes
from oceancode.testing import call
from oceancode.workspace.local.undo import command_diff


def bash(command, **arguments):
    return call("bash", command=command, **arguments)


def diffs(run):
    return [each.get("diff", "") for each in run.of("tool_result")]


async def test_each_command_has_its_own_diff_which_the_model_never_sees(project):
    for name in ("a.py", "gone.txt", "old.txt", "run.sh"):
        project.write(name, f"first of {name}\nsecond\n")
    project.commit()
    project.git("gc", "-q")
    script = [
        bash("perl -pi -e s/second/changed/ a.py"),
        bash(
            "rm gone.txt; mv old.txt new.txt; chmod +x run.sh; mkdir d; printf 'x\\0' >d/b; false"
        ),
        bash("touch a.py"),
        bash("echo left >left.txt; sleep 60 &"),
        call("write", path="a.py", content="blind\n"),
        "Done.",
    ]
    run = await project.run("go", script, yes=True)
    edited, several, touched, left, _ = diffs(run)
    assert edited == (
        "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n"
        "@@ -1,2 +1,2 @@\n first of a.py\n-second\n+changed\n"
    )
    assert several == (
        "diff --git a/d/b b/d/b\nnew file mode 100644\nBinary file d/b differs\n"
        "diff --git a/gone.txt b/gone.txt\ndeleted file mode 100644\n"
        "--- a/gone.txt\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-first of gone.txt\n-second\n"
        "diff --git a/old.txt b/new.txt\nrename from old.txt\nrename to new.txt\n"
        "diff --git a/run.sh b/run.sh\nold mode 100644\nnew mode 100755\n"
    )
    assert touched == "" and "+left\n" in left
    assert "first of" not in run.requests[-1].text
    assert project.read("a.py") == "first of a.py\nchanged\n", "a diff is no reading of the file"


async def test_a_diff_holds_no_secret_and_is_bounded(project, monkeypatch):
    monkeypatch.setattr(command_diff, "MOST_FILES", 6)
    project.write(".gitignore", "*.log\n")
    project.write(".env", "TOKEN=k3J9x7Qm2Zp8Lw4Rv6Tn\nPLAIN=hush\n")
    project.write("server.key", "hush hush\n")
    project.write("make.sh", "echo hush >out.log; echo MORE=hush >>.env; rm server.key\n")
    project.write("key.sh", "printf -- '-----BEGIN RSA %s KEY-----\\nhush\\n' PRIVATE >k.txt\n")
    script = [
        bash("sh make.sh; sh key.sh; head -1 .env >copy.txt"),
        bash("echo hush >>out.log"),
        bash("seq 400000 >a-huge; seq 1000 >b-long; for n in `seq 300`; do echo $n >n$n; done"),
        "Done.",
    ]
    run = await project.run("go", script, yes=True)
    secret, ignored, many = diffs(run)
    assert "hush" not in secret and "out.log" not in secret and ignored == ""
    assert secret.count("It may hold secrets") == 3 and "+TOKEN=[key hidden]\n" in secret
    assert "b/a-huge\nnew file mode 100644\n[It is too large to show.]" in many
    assert "+397\n[The rest of its diff is left out.]\n" in many and "+100\ndiff" in many
    assert many.endswith("[296 more files changed: n102, n103, n104, n105, n106 and 291 more]\n")


async def test_what_others_change_meanwhile_is_not_pinned_on_a_command(project, monkeypatch):
    async def made(name):
        while not (project.root / name).exists():
            await asyncio.sleep(0.01)

    project.configure(permissions={"read": {"denied": "ask"}})
    project.write(".gitignore", "*.flag\n")
    project.write("wait.sh", "touch at-$1.flag; until [ -e $1.flag ]; do sleep 0.01; done\n")
    project.write("job.sh", "echo vague >vague.txt\n")
    job = "sh wait.sh 1; echo job >job.txt; sh job.sh; touch 2.flag"
    script = [
        bash("echo hush >denied; sh wait.sh 0; echo own >own.txt"),
        bash(job, background=True),
        bash("touch 1.flag; sh wait.sh 2; echo more >>own.txt"),
        *["Done."] * 2,
    ]
    monkeypatch.setattr(command_changes, "LONG_SECONDS", 0)
    async with project.open(script, yes=True) as user:
        user.prompt("go")
        await made("at-0.flag")
        project.write("users.txt", "mine\n")
        project.write("0.flag", "")
        await user.until("tool_result")
        monkeypatch.setattr(command_changes, "LONG_SECONDS", 600)
        long, started, beside = diffs(await user.finish())
    assert "+own\n" in long and "mine" not in long and "hush" not in long
    assert long.endswith("[Changed meanwhile, perhaps not by this command: users.txt]\n")
    assert started == "" and "+more\n" in beside and "job" not in beside
    assert beside.endswith("+more\n[Changed meanwhile, perhaps not by this command: vague.txt]\n")


async def test_a_diff_follows_ignore_rules_that_change_during_the_run(project):
    script = [
        bash("mkdir d; echo 1 >a.out; echo 1 >d/b.tmp; echo 1 >c.bak"),
        bash("echo '*.out' >.gitignore; echo 2 >a.out"),
        bash("echo '*.tmp' >d/.gitignore; echo 2 >d/b.tmp"),
        bash("echo '*.bak' >>.git/info/exclude; echo 2 >c.bak; echo 1 >:e"),
        "Done.",
    ]
    run = await project.run("go", script, yes=True)
    assert [re.findall(r"(?m)^diff --git a/(\S+)", each) for each in diffs(run)] == [
        ["a.out", "c.bak", "d/b.tmp"],
        [".gitignore"],
        ["d/.gitignore"],
        [":e"],
    ]
