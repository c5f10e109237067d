"""Going back to an earlier prompt, forking, and going forward again."""

import random
import shutil

import pytest

from oceancode import CannotRun, StoredSession, Usage
from oceancode.session import checkpoint
from oceancode.session.log import Log
from oceancode.session.store import SessionStore
from oceancode.testing import Reply, call


def obey(seen):
    """Runs the words after `$` in the prompt as a command."""
    if seen.messages[-1].results or "$ " not in seen.last:
        return "Done."
    return call("bash", command=seen.last.rpartition("$ ")[2].partition("\n")[0])


async def say(user, *prompts):
    for each in prompts:
        user.prompt(each)
        assert (await user.finish()).result["reason"] == "done"
    return [each["at"] for each in (await user.client.query("timeline"))["prompts"]]


def files(project):
    found = (each for each in project.root.rglob("*") if ".git" not in each.parts)
    return {str(f.relative_to(project.root)): f.is_file() and f.read_text() for f in found}


THREE = (
    "first $ echo one > a.txt",
    "second $ mkdir d; echo two >> a.txt; echo b > d/b.txt\nwith a second line",
    "third $ echo three >> a.txt; mv d/b.txt c.txt",
)


async def test_both_go_back_and_the_way_forward_can_be_taken_again(project):
    async with project.open(obey, yes=True) as user:
        points, query = await say(user, *THREE), user.client.query
        listed = (await query("timeline"))["prompts"]
        assert [each["files"] for each in listed] == [
            ["a.txt"],
            ["a.txt", "d/b.txt"],
            ["a.txt", "c.txt", "d/b.txt"],
        ]
        project.write("mine.txt", "the user's")
        ahead, original = files(project), user.client.session_id
        shown = await query("preview_rewind", at=points[1])
        assert (shown["files"], files(project)) == (
            {"a.txt": "change", "c.txt": "remove", "d/": "remove"},
            ahead,
        )
        back = await query("rewind", at=points[1], shown=shown)
    assert (back["text"], files(project)) == (
        THREE[1],
        {"a.txt": "one\n", "mine.txt": "the user's"},
    )

    async with project.open(obey, yes=True, resume=back["session"]) as user:
        await say(user, "other $ echo other >> a.txt")
        heard, aside = user.requests[0].text, files(project)
        assert "first" in heard
        assert "second" not in heard
        assert "changes to" not in heard
        (branch,) = (await user.client.query("timeline"))["branches"]
        assert (branch["session"], branch["is_parent"]) == (original, True)
        assert [each.split()[0] for each in branch["prompts"]] == ["second", "third"]
        await user.client.query("go_to_branch", session=original)
    assert files(project) == ahead

    async with project.open(obey, yes=True, resume=original) as user:
        await say(user, "where were we")
        assert "third" in user.requests[0].text
        await user.client.query("go_to_branch", session=back["session"])
    assert files(project) == aside


async def test_each_branch_keeps_what_it_has_undone_and_every_relative_is_listed(project):
    async with project.open(obey, yes=True) as user:
        await say(user, *THREE[:2])
        original, ahead, fork = (
            user.client.session_id,
            files(project),
            await user.client.query("fork"),
        )
    async with project.open(obey, yes=True, resume=fork) as user:
        await user.client.query("undo")
        await say(user, "other $ echo other > o.txt")
        aside, second_fork = files(project), await user.client.query("fork")
        await user.client.query("go_to_branch", session=original)
    assert files(project) == ahead
    assert project.cli("sessions", "delete", fork).returncode == 0
    async with project.open([], resume=original) as user:
        (branch,) = (await user.client.query("timeline"))["branches"]
        assert (branch["session"], branch["is_parent"]) == (second_fork, False)
        await user.client.query("go_to_branch", session=second_fork)
    assert files(project) == aside


async def test_the_lead_hears_of_a_skipped_run_whose_changes_stay(project):
    async with project.open(obey, yes=True) as user:
        points = await say(user, THREE[0], "$ touch stays.txt")
        await user.client.query("skip_run")
        back = await user.client.query("rewind", at=points[0])
    assert files(project) == {"stays.txt": ""}
    run = await project.run("look", ["Seen."], resume=back["session"])
    assert 'changes to 1 file: ["stays.txt"]' in run.requests[0].last


async def test_a_runs_own_checkout_that_is_in_the_way_is_named_with_its_remedy(project):
    project.write("a", "on both\n")
    project.commit()
    project.git("checkout", "-qb", "other")
    project.write("a", "on the other\n")
    project.commit()
    project.git("checkout", "-q", "main")
    commit = "git -c user.name=T -c user.email=t@example.com commit -qam edit"
    async with project.open(obey, yes=True) as user:
        points = await say(user, f"$ echo edited > a; {commit}", "$ git checkout -q other")
        with pytest.raises(CannotRun, match="Use `git checkout main` first"):
            await user.client.query("rewind", at=points[0])
        project.git("checkout", "-q", "main")
        await user.client.query("rewind", at=points[0])
    assert project.read("a") == "on both\n"


async def test_the_files_alone_go_back_and_one_redo_brings_them_all(project):
    async with project.open(obey, yes=True) as user:
        points, query, ahead = await say(user, *THREE), user.client.query, files(project)
        back = await query("rewind", at=points[0], conversation=False)
        assert (back["session"], files(project)) == (None, {})
        await say(user, "and now")
        assert "The user undid changes to" in user.requests[-1].last
        await query("redo")
        assert files(project) == ahead
        await query("undo")
        assert project.read("a.txt") == "one\ntwo\n"


async def test_the_conversation_alone_goes_back_and_undo_still_reaches_the_files(project):
    async with project.open(obey, yes=True) as user:
        points, ahead = await say(user, *THREE), files(project)
        back = await user.client.query("rewind", at=points[1], files=False)
    assert files(project) == ahead
    assert project.cli("sessions", "delete", user.client.session_id).returncode == 0
    async with project.open(obey, yes=True, resume=back["session"]) as user:
        first, _ = await say(user, "look")
        assert 'not seen the last changes to 3 files: ["a.txt", "c.txt"' in user.requests[0].last
        await user.client.query("rewind", at=first, conversation=False)
    assert files(project) == {}


async def test_a_later_edit_that_is_in_the_way_is_named_and_nothing_changes(project):
    project.write("long.txt", "".join(f"{n}\n" for n in range(20)))
    async with project.open(obey, yes=True) as user:
        fourth = "fourth $ perl -pi -e s/^2$/two/ long.txt; echo e > e.txt"
        points = await say(user, *THREE, fourth)
        project.write("long.txt", project.read("long.txt") + "mine\n")
        project.write("a.txt", "all mine\n")
        project.write("e.txt", "mine too\n")
        before, query = files(project), user.client.query
        with pytest.raises(CannotRun, match=r"Nothing was rewound.* a\.txt, e\.txt\. "):
            await query("rewind", at=points[1])
        assert (files(project), len(await query("sessions"))) == (before, 1)
        shown = await query("preview_rewind", at=points[1], force=True)
        await query("rewind", at=points[1], conversation=False, force=True, shown=shown)
        assert project.read("long.txt").split()[2::18] == ["2", "mine"]
        assert project.read("a.txt") == "one\n"
        await query("redo")
        assert files(project) == before


async def test_a_run_with_no_record_stops_the_files_but_not_the_conversation(project):
    async with project.open(obey, yes=True) as user:
        points, query, ahead = await say(user, *THREE), user.client.query, files(project)
        sorted(user.client.project.data_dir.glob("undo/runs/*.journal"))[1].unlink()
        with pytest.raises(CannotRun, match=r"was not recorded.*Go without the files"):
            await query("rewind", at=points[0])
        with pytest.raises(CannotRun, match="no prompt began at 1"):
            await query("rewind", at=1)
        assert (await query("rewind", at=points[0], files=False))["session"]
        assert files(project) == ahead


async def test_going_back_lifts_no_bound_widens_no_access_and_forgets_no_money(project):
    costly = Reply("Done.", usage=Usage(input=100_000, output=1000))
    async with project.open(lambda seen: costly, agent="ask") as user:
        await say(user, "one", "two")
        user.send({"type": "bound", "max_cost": 3})
        user.send({"type": "choose", "choices": {"access": "ask", "agent": "build"}})
        user.send({"type": "rename", "title": "Mine\x1b[31m\nmore"})
        points = await say(user, "three")
        back = await user.client.query("rewind", at=points[1])
    async with project.open([], resume=back["session"]) as user:
        status = await user.until("status")
    assert (status["cost"], status["bounds"]["max_cost"]) == (pytest.approx(0.315), 3)
    assert (status["access"], status["agent"], status["title"]) == ("ask", "ask", "Mine")


async def test_what_waited_in_the_parent_is_not_sent_or_answered_in_the_fork(project):
    script = [Reply("Slow.", delay=0.2), "Second.", call("bash", command="touch x"), "Third."]
    async with project.open(script, access="ask") as user:
        user.prompt("one")
        user.send({"type": "prompt", "text": "queued\nwhole", "mode": "solo"})
        await user.finish()
        await user.finish()
        point = (await user.client.query("timeline"))["prompts"][1]["at"]
        back = await user.client.query("rewind", at=point)
        assert (back["text"], back["mode"]) == ("queued\nwhole", "solo")
        user.prompt("three")
        card = await user.until("ask")
        with pytest.raises(CannotRun, match="a run is under way"):
            await user.client.query("fork")

        async with project.open(["Fine."], fork=user.client.session_id) as copy:
            assert not copy.client.running
            assert StoredSession(copy.client.session_id, project.root).cards == []
            await say(copy, "four")
        (still_open,) = StoredSession(user.client.session_id, project.root).cards
        assert still_open["id"] == card["id"]
    async with project.open(["Fine."], resume=back["session"]) as user:
        await say(user, "five")
        assert "queued" not in user.requests[0].text


async def test_a_fork_outlives_its_parent_with_its_long_texts_and_saved_output(project):
    long = "long " * 5000
    async with project.open(obey, yes=True) as user:
        await say(user, f"{long} $ seq 1 100000")
        fork, parent = await user.client.query("fork"), user.client.session_id
    store = SessionStore(project.root)
    (saved,) = (remains := store.find(parent)).glob("output/*")
    assert project.cli("sessions", "delete", parent).returncode == 0
    script = [call("read", path=str(saved), offset=50_000, limit=1), "Seen."]
    run = await project.run("again", script, resume=fork)
    assert long.strip() in run.requests[0].text
    assert run.requests[1].last.startswith("50000\t50000")
    assert project.cli("sessions", "delete", fork).returncode == 0
    assert not list(remains.parent.iterdir())


async def test_a_fork_is_the_same_from_a_milestone_as_from_the_whole_log(project, monkeypatch):
    monkeypatch.setattr(checkpoint, "_MILESTONE_BYTES", 3000)
    async with project.open(lambda seen: "Done.") as user:
        points = await say(user, *(f"prompt {n}" for n in range(8)))
    log = Log(SessionStore(project.root).find("last"))
    assert len(checkpoint.milestones(log)) > 1
    quick = [checkpoint.load(log, at) for at in points]
    shutil.rmtree(log.path.with_name("milestones"))
    assert [checkpoint.load(log, at) for at in points] == quick
    assert [len(state.prompts) for state in quick] == list(range(8))


@pytest.mark.parametrize("seed", range(2))
async def test_every_earlier_state_of_the_files_can_be_reached_and_left_again(project, seed):
    chance = random.Random(seed)
    moves = [
        "echo $RANDOM >> {a}",
        "rm -rf {a}",
        "mv {a} {b}",
        "rm -rf {a}; mkdir {a}; date > {a}/x",
    ]
    project.write("a", "first\n")
    async with project.open(obey, yes=True) as user:
        states = [files(project)]
        for _ in range(6):
            a, b = chance.sample("abc", 2)
            points = await say(user, f"$ {chance.choice(moves).format(a=a, b=b)}; echo {a} >> log")
            states.append(files(project))
        for number in chance.sample(range(6), 3):
            await user.client.query("rewind", at=points[number], conversation=False)
            assert files(project) == states[number]
            await user.client.query("redo")
            assert files(project) == states[-1]
