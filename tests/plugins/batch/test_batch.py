"""Clones, patches, `verify`, the choice among attempts, and reruns."""

import json
import shutil
import subprocess
from itertools import count

import pytest

from oceancode.testing import Reply, call

FIX = "sed -i.old 's/-/+/' calc.py && rm calc.py.old"
IS_FIXED = "test $(python3 calc.py) = 5"


def once(command):
    return lambda seen: "Done." if seen.results else call("bash", command=command)


def files_of(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_a_batch_gives_results_patches_and_a_report_and_a_rerun_does_what_is_left(
    batch, project, home, tmp_path
):
    project.write("notes.txt", "not committed\n")
    before = files_of(project.root)
    (tmp_path / "held-out.sh").write_text(IS_FIXED)
    confined = f'test -z "$OPENAI_COMPATIBLE_API_KEY" && ! touch {tmp_path}/escaped'
    work = f"{FIX}; cat notes.txt; printf '\\0\\377' > a.bin; mkdir __pycache__; : > __pycache__/a"
    plays = {"fix": once(work), "claim": lambda _: "Done.", "url": once("cat calc.py; ls")}
    batch.play = lambda id, seen: plays.get(id, plays["claim"])(seen)
    tasks = [
        {"id": "fix", "verify": f"sh {tmp_path}/held-out.sh && {confined} && : > by-verify"},
        {"id": "claim", "verify": "sleep 600"},
        {"id": "url", "repo": f"file://{project.root}"},
        {"id": "lost", "repo": "no|such"},
    ]
    batch.tasks(*tasks)

    first = batch.run("--verify-time", "2s")

    results = batch.results()
    assert first.returncode == 1, first.stderr
    assert [(id, r["reason"], r["verified"]) for id, r in results.items()] == [
        ("fix", "done", True),
        ("claim", "done", False),
        ("url", "done", None),
        ("lost", "failed", None),
    ]
    assert "no such folder" in results["lost"]["detail"]
    assert "not committed" in (batch.out / results["fix"]["log"]).read_text()
    assert "notes.txt" not in (batch.out / results["url"]["log"]).read_text()
    assert "timed out" in (batch.out / results["claim"]["verify_log"]).read_text()
    for words in ("Solved: 1 of 2 (50%; 95% interval 9% to 91%)", 'False "done": 1 of 2'):
        assert words in batch.report()
        assert words in first.stdout
    assert "Dollars a solved task: $0.15" in batch.report()
    assert "no\\|such" in batch.report()
    assert files_of(project.root) == before
    kept = [*home.glob(".local/share/oceancode/*/*"), *home.glob(".cache/oceancode/sandbox/*")]
    assert [each for each in kept if any(each.iterdir())] == []

    copy = shutil.copytree(project.root, tmp_path / "copy")
    subprocess.run(["git", "apply", batch.out / "fix.patch"], cwd=copy, check=True)
    changed = {p.name: data for p, data in files_of(copy).items() if ".git" not in p.parts}
    assert changed == {
        "calc.py": b"print(2 + 3)\n",
        "notes.txt": b"not committed\n",
        "a.bin": b"\0\377",
    }

    project.write("notes.txt", "written later\n")
    plays["claim"] = once(f"{FIX}; cat notes.txt")
    batch.tasks(tasks[0], {"id": "claim", "verify": IS_FIXED})
    requests = len(batch.billed)

    assert batch.run().returncode == 0
    assert len(batch.billed) == requests + 2
    again = batch.results()
    assert (again["fix"], again["url"], again["claim"]["verified"]) == (
        results["fix"],
        results["url"],
        True,
    )
    assert "not committed" in (batch.out / again["claim"]["log"]).read_text()
    assert json.loads((batch.out / "earlier/results.jsonl").read_text())["verified"] is False


@pytest.mark.parametrize("flags", [[], ["--yes"]])
def test_no_agent_sees_verify_or_changes_the_users_repository(batch, project, flags):
    batch.file, batch.out = project.root / "tasks.jsonl", project.root / "out {a,b} [1]"
    batch.tasks("first", {"id": "second", "verify": "true # held-out"})
    project.commit()
    before = files_of(project.root)
    # The shell puts the paths together, so that only the sandbox can stop them.
    look = (
        f"p={project.root}; cat tasks.jsonl $p/task?.jsonl $p/out*/first.patch; git log -p;"
        "git -C $p log -p; env; ps -ef; echo changed > $p/calc.py; echo looked-$?"
    )
    steps = [
        call("read", path=str(batch.file)),
        call("grep", pattern="[-]out", path=str(project.root)),
        call("bash", command=look),
        call("bash", command=f"{look} ", outside="to look"),
        "Done.",
    ]
    first = once("echo rival-$((6 * 7)) > a.txt")
    batch.play = lambda id, seen: first(seen) if id == "first" else steps[len(seen.results)]

    done = batch.run("--jobs", "1", *flags)

    assert done.returncode == 0, done.stderr
    assert "rival-42" in (batch.out / "first.patch").read_text()
    heard = json.dumps(batch.server.requests[-1].body)
    assert "looked-1" in heard
    assert "held-out" not in heard
    assert "rival-42" not in heard
    assert {p: d for p, d in files_of(project.root).items() if batch.out not in p.parents} == before


def test_the_patch_has_what_the_agent_committed_whatever_it_did_to_its_repository(
    batch, project, tmp_path
):
    project.write(".gitignore", "*.log\n")
    project.write(".gitattributes", "*.txt text\n")
    project.write("gone.txt", "old\n")
    work = (
        f"{FIX}; rm gone.txt; : > kept.log; : > other.log; git add -A; git add -f kept.log;"
        "git commit -qm Work; git init -q inner; echo a > inner/a; mkdir env; : > env/pyvenv.cfg;"
        f"git config core.fsmonitor 'touch {tmp_path}/ran'; git config diff.noprefix true;"
        f"git config core.worktree {tmp_path}"
    )
    batch.play = lambda _, seen: once(work)(seen)
    batch.tasks({"id": "a", "verify": IS_FIXED})

    batch.run("--yes")

    assert batch.results()["a"]["verified"]
    listed = project.git("apply", "--numstat", str(batch.out / "a.patch"))
    assert listed.split()[2::3] == ["calc.py", "gone.txt", "inner/a", "kept.log"]


def test_a_clone_has_the_projects_dependencies_its_rules_and_only_its_trust(batch, project):
    project.write("src/sums.py", "TOTAL = 2 - 3\n")
    project.write(".gitignore", "node_modules\n")
    project.write("oceancode.json", '{"permissions": {"bash": {"make*": "allow"}}}')
    project.commit()
    project.git("tag", "old")
    project.write("oceancode.json", '{"permissions": {"bash": {"tox*": "allow"}}}')
    project.write(".git/info/exclude", ".env.test\n")
    for name in ("node_modules/left/index.js", "private/plans"):
        project.write(name, "not for a model\n")
    secret = "9f8a7b6c5d4e3f2a1b0cZZ"
    project.write(".env.test", f"API_TOKEN={secret}\n")
    denied = {"read": {f"{project.root}/private/*": "deny"}}
    project.configure(copies={"include": [".env.test"]}, permissions=denied)
    assert project.cli("trust", "--yes").returncode == 0
    batch.env["PYTHONPATH"] = str(project.root / "src")
    tests = "ls .env.test node_modules/left && python3 -c 'import sums; assert sums.TOTAL == 5'"
    work = once(f"d=private; cat $d/*; echo 'TOTAL = 5' > src/sums.py; {tests} && echo passed-$?")
    batch.play = lambda id, seen: work(seen) if id == "same" else "Done."
    batch.tasks({"id": "other", "ref": "old"}, {"id": "same", "verify": f"cat .env.test; {tests}"})

    done = batch.run("--jobs", "1")

    same, heard = batch.results()["same"], batch.server.requests[-1].last
    assert (same["verified"], same["warnings"]) == (True, [])
    assert "passed-0" in heard
    printed = (batch.out / same["verify_log"]).read_text()
    assert "API_TOKEN=" in printed
    assert secret not in printed
    assert "not for a model" not in heard
    assert project.git("apply", "--numstat", str(batch.out / "same.patch")) == "1\t1\tsrc/sums.py\n"
    assert "warning: oceancode.json: ignoring permissions.bash.make*" in done.stderr


def test_attempts_are_chosen_by_tests_and_only_a_tie_goes_to_the_judge(batch, project):
    judge = "openai-compatible/judge"
    prices = {"price": {"input": 1, "output": 100}}
    project.configure(
        roles={"judge": {"model": judge}}, models={"openai-compatible/m": prices, judge: prices}
    )
    sums = {"tests": ["6", "2 + 3", "2 + 3"], "tie": ["5", "2 + 3", "6"]}
    turns = {id: count() for id in sums}

    def play(id, seen):
        if seen.model == "judge":
            assert id == "tie"
            assert "print(2 + 3)" in seen.text and "print(6)" not in seen.text
            return call("verdict", passed=True, ranking=[2, 1])
        if seen.results:
            return "Done."
        return call(
            "edit", path="calc.py", old_string="2 - 3", new_string=sums[id][next(turns[id])]
        )

    batch.play = play
    batch.tasks(*({"id": id, "verify": "grep 'print(5)' calc.py"} for id in sums))

    done = batch.run("--attempts=3", "--jobs=1", "--max-cost=9", "--test-command", IS_FIXED)

    results = batch.results()
    assert done.returncode == 0, done.stderr
    assert [(r["attempt"], r["chosen_by"], r["verified"]) for r in results.values()] == [
        (2, "tests", False),
        (2, "judge", False),
    ]
    assert [each["tests"] for each in results["tests"]["attempts"]] == [
        "failed",
        "passed",
        "passed",
    ]
    assert sum(each["cost"] for each in results.values()) == pytest.approx(sum(batch.billed))
    assert results["tie"]["cost"] > results["tests"]["cost"]


def test_what_cannot_work_is_refused_before_any_request(batch, tmp_path):
    def refusal(*flags, env=None):
        done = batch.run(*flags, env=env)
        assert (done.returncode, batch.billed) == (2, []), done.stderr
        return done.stderr

    batch.tasks("a", {"id": "../b"})
    assert "line 2" in refusal()
    assert not batch.out.exists()
    batch.tasks("a", {"id": "b", "mode": "gaol"})
    assert 'task b: unknown mode "gaol"' in refusal()
    batch.tasks({"id": "b", "model": "anthropic/claude-opus-5-6"})
    assert "ANTHROPIC_API_KEY" in refusal()
    batch.tasks({"id": "b", "model": "openai-compatible/other"})
    assert "needs the price" in refusal(env={"OCEANCODE_MAX_COST": "1"})
    assert "HOST:PORT" in refusal("--ray", "local")
    batch.out = tmp_path
    assert "is not a batch's" in refusal()


def test_a_bad_key_does_not_use_up_the_tasks(batch):
    batch.play = lambda *_: Reply(fault="bad-key")
    batch.tasks(*"abcd")

    assert batch.run("--jobs", "1").returncode == 1
    assert len(batch.billed) == 3
    assert all(each["left"] for each in batch.results().values())

    midway = [call("read", path="calc.py"), Reply(fault="bad-key")]
    batch.play = lambda id, seen: midway[len(seen.results)] if id == "a" else "Done."
    assert batch.run().returncode == 1
    assert [id for id, each in batch.results().items() if each.get("left")] == ["a"]

    batch.play = lambda *_: "Done."
    assert batch.run().returncode == 0
    assert batch.reasons() == dict.fromkeys("abcd", "done")
    assert "Not verified: 4" in batch.report()
    assert "Solved" not in batch.report()
