"""Race on real repositories, with the test standing in for the user."""

import os
import re
import shutil
import venv
from pathlib import Path

import pytest

from oceancode import proof_line
from oceancode.testing import Reply, TempProject, call

LINES = "".join(f"line {n}\n" for n in range(20))


@pytest.fixture
def race(project, cast):
    """Each attempt runs `command` in its copy, with its number as $N. The judge likes no. 2."""
    project.write("a.txt", LINES)
    project.commit()
    project.configure(test_command="true")

    def make(command="echo $N > answer.txt", **parts):
        def attempt(seen):
            number = cast.copy_of(seen)
            if seen.results:
                return f"I am number {number}."
            return call("bash", command=f"N={number}; {command}")

        judge = cast.verdict(ranking=[2, 3, 1], reasons=["cleanest", "wordy", "wrong"])
        return cast(**{"attempt": attempt, "judge": judge, **parts})

    return make


async def finish(project, script, choice=0, meanwhile=lambda: None):
    async with project.open(script, mode="race", yes=True) as user:
        user.prompt("solve it")
        card = await user.until("ask")
        meanwhile()
        user.send({"type": "answer", "id": card["id"], "choice": choice, "text": ""})
        return card, await user.finish()


async def test_the_card_and_the_winner(project, race, copies, fingerprint):
    project.configure(test_command="echo saw $(cat answer.txt); ! grep -q 1 answer.txt")
    script, before = race(), fingerprint()

    def untouched():
        assert fingerprint() == before
        assert len(copies()) == 1

    card, run = await finish(project, script, meanwhile=untouched)
    labels = [each["label"] for each in card["options"]]
    assert re.fullmatch(
        r"Attempt B · rank 1 · tests passed · .*\$0\.\d\d · 1 file, \+1 −0", labels[0]
    )
    assert labels[2].startswith("Attempt A · rank 3 · tests failed")
    assert (card["kind"], card["body"], labels[3]) == ("pick", "", "None of them")
    best = card["options"][0]
    assert "cleanest" in best["detail"] and "I am number 2." in best["detail"]
    assert best["diff"].endswith("+2\n")
    shown = script.seen["judge"][0].task
    assert all(f"+{n}\n" in shown and f"saw {n}" in shown for n in (1, 2, 3))
    assert "I am number" not in shown

    assert (run.result["reason"], run.result["files"]) == ("done", ["answer.txt"])
    assert run.result["text"].startswith("I am number 2.\n\nApplied attempt B: answer.txt")
    assert fingerprint() == before | {"answer.txt": b"2\n"}
    assert not copies()


async def test_the_card_never_understates_a_change(project, race):
    project.write("q.sql", "-- old\nSELECT 1;\n")
    project.commit()
    command = "printf '++ new\\nSELECT 1;\\n' > q.sql; [ $N = 2 ] || seq 50000 > big.txt"
    card, _ = await finish(project, race(command))
    assert card["options"][0]["label"].endswith("1 file, +1 −1")
    assert "2 files, over +" in card["options"][1]["label"]


async def test_a_fork_of_a_stopped_race_lands_the_winner_from_its_patch(project, race):
    async with project.open(race(), mode="race", yes=True) as user:
        user.prompt("solve it")
        await user.until("ask")
        user.send({"type": "interrupt"})
        await user.finish()
    async with project.open([], fork="last", yes=True) as user:
        user.send({"type": "resume"})
        await user.answer(0)
        result = (await user.finish()).result
    assert (result["reason"], project.read("answer.txt")) == ("done", "2\n")


async def test_a_dirty_repository_with_binaries_renames_and_a_submodule(
    project, race, fingerprint, tmp_path
):
    library = TempProject(tmp_path / "library")
    library.write("lib.txt", "lib\n")
    library.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "sub")
    project.write("logo.bin", b"\0\1\2")
    project.write("old.txt", LINES * 2)
    project.commit()
    project.write("staged.txt", "staged\n")
    project.git("add", "staged.txt")
    project.write("a.txt", LINES + "unstaged\n")
    project.write("untracked.txt", "untracked\r\n")
    git_before = fingerprint(".git")
    script = race(
        r"cat staged.txt untracked.txt > seen.txt; tail -1 a.txt >> seen.txt;"
        r'printf "\0%s" $N > logo.bin; git mv old.txt new.txt; echo $N >> sub/lib.txt;'
        r"git -c user.name=A -c user.email=a@b commit -qam mine"
    )
    _, run = await finish(project, script)
    assert run.result["files"] == ["logo.bin", "new.txt", "old.txt", "seen.txt", "sub/lib.txt"]
    assert project.read("seen.txt") == "staged\nuntracked\r\nunstaged\n"
    assert (project.read("logo.bin"), project.read("sub/lib.txt")) == ("\x002", "lib\n2\n")
    assert project.read("new.txt") == LINES * 2 and not (project.root / "old.txt").exists()
    assert fingerprint(".git") == git_before


async def test_edits_made_meanwhile_are_kept_even_by_undo(project, race):
    def edit():
        project.write("a.txt", "mine\n" + LINES)
        project.write("notes.txt", "mine\n")

    _, run = await finish(project, race("echo $N >> a.txt"), meanwhile=edit)
    assert project.read("a.txt") == f"mine\n{LINES}2\n"
    assert run.result["files"] == ["a.txt"]
    assert project.cli("undo").returncode == 0
    assert (project.read("a.txt"), project.read("notes.txt")) == (f"mine\n{LINES}", "mine\n")


async def test_a_conflict_changes_nothing_and_names_the_patch(project, race, copies):
    script = race("echo $N >> a.txt; touch other.txt")
    _, run = await finish(project, script, meanwhile=lambda: project.write("a.txt", LINES + "x\n"))
    assert (run.result["reason"], run.result["files"]) == ("failed", [])
    (patch,) = re.findall(r"/\S+\.patch", run.result["detail"])
    assert "+2\n" in Path(patch).read_text()
    assert project.git("status", "--short") == " M a.txt\n"
    assert not copies()


async def test_picking_none_changes_nothing(project, race, copies, fingerprint):
    before = fingerprint()
    _, run = await finish(project, race(), choice=3)
    assert run.result["reason"] == "interrupted"
    assert all(map(os.path.exists, patches := re.findall(r"/\S+\.patch", run.result["detail"])))
    assert len(patches) == 3
    assert (fingerprint(), copies()) == (before, [])


async def test_the_tests_see_the_copy_despite_an_editable_install(
    project, race, tmp_path, monkeypatch
):
    project.write("src/shop/__init__.py", "PRICE = 0\n")
    venv.create(tmp_path / "venv", symlinks=True)
    site = next(tmp_path.glob("venv/lib/*/site-packages"))
    (site / "shop.pth").write_text(f"{project.root / 'src'}\n")
    monkeypatch.setenv("PATH", f"{tmp_path / 'venv/bin'}:{os.environ['PATH']}")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    project.configure(test_command="python -c 'import shop; assert shop.PRICE == 2'")
    _, run = await finish(project, race("echo PRICE = $N > src/shop/__init__.py"))
    tested = {each["branch"]: each["passed"] for each in run.of("check") if "branch" in each}
    assert tested == {"1": False, "2": True, "3": False}
    assert run.result["files"] == ["src/shop/__init__.py"]


async def test_included_files_and_a_set_up_that_runs_once(project, race, tmp_path):
    project.write(".gitignore", ".secret\nbuilt\n")
    project.write(".secret", "s\n")
    (tmp_path / "ran").touch()  # Landlock lets a copy add no file beside the original.
    setup = f"cp .secret built; echo ran >> {tmp_path}/ran"
    project.configure(copies={"include": [".secret"], "setup": setup}, test_command="test -s built")
    script = race()
    async with project.open(script, mode="race", yes=True) as user:
        user.prompt("solve it")
        await user.until("agent_started")
        await user.until("agent_started")
        await user.until("agent_started")
        user.send({"type": "interrupt"})
        await user.finish()
        user.send({"type": "resume"})
        card = await user.answer(3)
        await user.finish()
    assert all("tests passed" in each["label"] for each in card["options"][:3])
    assert (tmp_path / "ran").read_text() == "ran\n" * 4, "the trial's copy, and each attempt's"


async def test_an_attempt_cannot_write_in_the_original(project, race, cast):
    script = race(attempt=cast.writes(str(project.root / "a.txt"), "mine"))
    await finish(project, script)
    assert all(seen.results[0].is_error for seen in script.seen["attempt"] if seen.results)
    assert project.read("a.txt") == LINES


async def test_one_failed_attempt_leaves_the_others_running(project, race, cast):
    writes = cast.writes("b.txt", "b")
    script = race(attempt=lambda s: Reply(fault="bad-key") if cast.copy_of(s) == 1 else writes(s))
    card, run = await finish(project, script)
    assert "did not finish" in card["options"][2]["label"]
    assert (run.result["reason"], project.read("b.txt")) == ("done", "b")


async def test_a_failed_race_leaves_no_trace_once_you_move_on(
    project, race, copies, fingerprint, cast
):
    before = fingerprint()
    script = race(attempt=Reply(fault="no-credit"), lead="Hello.")
    async with project.open(script, mode="race", yes=True) as user:
        user.prompt("solve it")
        assert (await user.finish()).result["reason"] == "failed"
        assert (fingerprint(), len(copies())) == (before, 1)
        user.send({"type": "prompt", "text": "hello", "mode": "solo"})
        await user.finish()
    assert not copies()


async def test_a_judge_that_fails_is_asked_again_on_resume(project, race, cast):
    script = race(judge=[Reply(fault="no-credit"), cast.verdict(ranking=[3, 9], reasons="Close.")])
    async with project.open(script, mode="race", yes=True) as user:
        user.prompt("solve it")
        assert (await user.finish()).result["reason"] == "check-failed"
        user.send({"type": "resume"})
        card = await user.answer(0)
        await user.finish()
    assert "Close." in card["body"]
    assert (project.read("answer.txt"), len(script.seen["attempt"])) == ("3\n", 6)


async def test_a_resume_clears_what_a_kill_left_and_keeps_its_own_copies(project, race, copies):
    async with project.open(race(), mode="race", yes=True) as user:
        user.prompt("solve it")
        await user.answer(None)
        await user.finish()
        (own,) = copies()
        os.utime(own / "key", (0, 0))
        for name in ("half.discarded", "throwaway"):
            own.with_name(name).mkdir()
        (own.with_name("throwaway") / "key").write_text("throwaway 0")
        user.send({"type": "resume"})
        await user.until("ask")
        assert copies() == [own] and len(list(own.glob("*/tree"))) == 3


async def test_a_vanished_copy_whose_patch_no_longer_fits_changes_nothing(project, race, copies):
    async with project.open(race(), mode="race", yes=True) as user:
        user.prompt("solve it")
        await user.answer(None)
        await user.finish()
        shutil.rmtree(copies()[0])
        project.write("answer.txt", "mine")
        user.send({"type": "resume"})
        await user.answer(0)
        run = await user.finish()
    assert run.result["reason"] == "failed"
    assert ".patch" in run.result["detail"]
    assert project.read("answer.txt") == "mine"


STRIDE = 1 if os.environ.get("OCEANCODE_CAMPAIGN") == "long" else 37


@pytest.mark.parametrize("moment", range(14, 140, STRIDE))
async def test_interrupted_at_any_moment_it_resumes_to_the_same_end(
    project, race, cast, copies, fingerprint, moment
):
    def attempt(seen):
        if any(not result.is_error for result in seen.results):
            return "Done."
        return call("write", path="answer.txt", content=str(cast.copy_of(seen)))

    before = fingerprint()
    async with project.open(race(attempt=attempt), mode="race", yes=True) as user:
        user.prompt("solve it")
        number = 0
        async for event in user.client.events():
            if (number := number + 1) == moment:
                user.send({"type": "interrupt"})
            if event["type"] == "ask":
                user.send({"type": "answer", "id": event["id"], "choice": 0, "text": ""})
            if event["type"] == "workflow_ended" and not event["resumable"]:
                break
            if event["type"] == "result":
                assert fingerprint() in (before, before | {"answer.txt": b"2"})
                user.send({"type": "resume"})
    assert event["reason"] == "done"
    assert (fingerprint(), copies()) == (before | {"answer.txt": b"2"}, [])


async def test_the_judge_sees_no_file_that_may_not_be_read(project, race):
    project.configure(permissions={"read": {"secrets/": "deny"}})

    def attempt(seen):
        edits = {"secrets/plan": "dawn\n", "b.txt": "public\n"}
        return (
            "Done."
            if seen.results
            else [call("write", path=p, content=c) for p, c in edits.items()]
        )

    await finish(project, script := race(attempt=attempt))
    shown = script.seen["judge"][0].task
    assert "+public" in shown and "dawn" not in shown
    assert project.read("secrets/plan") == "dawn\n"


def cursor(card):
    return [each["label"][:9] for each in card["options"] if each.get("preferred")]


async def test_a_judge_who_would_keep_none_has_failed_and_the_cursor_is_on_none(
    project, race, cast
):
    card, run = await finish(project, race(judge=cast.verdict("all wrong", ranking=[2, 3, 1])), 0)
    assert cursor(card) == ["None of t"] and "would keep none" in card["body"]
    assert {"name": "judge", "passed": False} in run.result["checks"]
    assert (project.read("answer.txt"), proof_line(run.result).mark) == ("2\n", "!")


async def test_the_cursor_passes_over_an_attempt_that_weakened_the_tests(project, race):
    project.write("tests/a.sh", "test -s answer.c\n")
    project.configure(test_command="sh tests/a.sh")
    script = race("if [ $N = 2 ]; then echo : > tests/a.sh; else echo $N > answer.c; fi")
    card, run = await finish(project, script, choice=1)
    assert cursor(card) == ["Attempt C"] and "tests failed" in card["options"][0]["label"]
    assert "\n    - The original tests fail" in card["options"][0]["detail"]
    assert run.result["proof"] | {"commands": 0} == {
        "tests": "passed",
        "original_tests": "passed",
        "commands": 0,
    }
    assert run.result["warnings"] == [], "the losers' warnings are not about your files"
    assert "I am number 2" not in run.result["text"]


async def test_the_winners_tests_do_not_vouch_for_your_edits_meanwhile(project, race):
    _, run = await finish(project, race(), meanwhile=lambda: project.write("mine.txt", "mine"))
    assert run.result["proof"]["tests"] == "not-run"


@pytest.mark.parametrize("words", ["Thanks. Why did it fail?", "thanks"])
async def test_talk_after_a_race_buys_no_more_attempts(project, race, words):
    script = race(lead="It did not.")
    async with project.open(script, mode="race", yes=True) as user:
        user.prompt("solve it")
        await user.answer(0)
        await user.finish()
        user.prompt(words)
        card = await user.answer(0)
        run = await user.finish()
    assert (card["kind"], card["options"][0]["preferred"]) == ("follow-up", words.endswith("?"))
    assert (run.result["text"], len(script.seen["attempt"])) == ("It did not.", 6)
    assert "Applied attempt B" in script.seen["lead"][0].text


@pytest.mark.parametrize(
    ("good", "judge_passes", "kept"), [("13", True, "3\n"), ("13", False, None), ("x", True, None)]
)
async def test_a_ranking_with_no_pick_keeps_the_best_that_passed(
    project, race, cast, good, judge_passes, kept
):
    example = Path(__file__).parents[2] / "examples" / "best-of-three.jsonc"
    project.write(".oceancode/modes/best-of-three.jsonc", example.read_text())
    project.configure(test_command=f"grep -q '[{good}]' answer.txt")

    def script(seen):
        if "Rank by diffs" in seen.system:
            return call("verdict", passed=judge_passes, ranking=[2, 3, 1])
        if "verdict" in seen.tools:
            return cast.verdict()
        number = cast.copy_of(seen)
        return "Done." if seen.results else call("bash", command=f"echo {number} > answer.txt")

    run = await project.run("solve it", script, mode="best-of-three")
    assert run.result["reason"] == ("done" if kept else "check-failed")
    assert run.result["files"] == ["answer.txt"] * bool(kept)
    assert project.read("answer.txt") == kept if kept else ".patch" in run.result["detail"]


@pytest.mark.parametrize("file", ["node_modules/lib.js", "local.py"])
async def test_tests_that_rested_on_what_stayed_in_the_copy_prove_nothing(project, race, file):
    project.write(".gitignore", "node_modules\nlocal.py\n")
    project.write(file, "")
    project.configure(test_command=f"test -s {file}")
    card, run = await finish(project, race(f"echo $N | tee answer.c {file}"))
    assert "tests passed" in card["options"][0]["label"]
    assert (run.result["reason"], run.result["proof"]["tests"]) == ("done", "not-run")
