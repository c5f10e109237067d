"""The queries that show what has changed, and what fills the context."""

import pytest

from oceancode import CannotRun, Usage
from oceancode.testing import Reply, call


def brief(changes):
    return {each["path"]: (each["action"], each["added"], each["removed"]) for each in changes}


async def test_each_scope_has_its_own_changes(project):
    project.write("a.txt", "".join(f"{n}\n" for n in range(20)))
    project.write("old.txt", "stays the same\n")
    project.write(".gitignore", ".env\n")
    project.commit()
    first = "perl -pi -e s/^1$/one/ a.txt; mv old.txt new.txt; echo TOKEN=x > .env"
    second = r"perl -pi -e s/^18$/++x/ a.txt; printf '\0' > b.bin"
    script = [call("bash", command=first), "Done.", call("bash", command=second), "Done."]
    async with project.open(script, yes=True) as user:
        query = user.client.query
        assert await query("changes") == await query("changes", scope="session") == []
        user.prompt("one")
        await user.finish()
        project.write("a.txt", project.read("a.txt").replace("10\n", "the user's\n"))
        project.write("mine.txt", "mine\n")
        user.prompt("two")
        await user.finish()
        run, session, tree = [await query("changes", scope=s) for s in ("run", "session", "tree")]
        with pytest.raises(CannotRun, match='"scope" must be'):
            await query("changes", scope="all")
        min(user.client.project.data_dir.glob("undo/runs/*.journal")).unlink()
        partial = {each["path"]: each["note"] for each in await query("changes", scope="session")}
    assert brief(run) == {"a.txt": ("change", 1, 1), "b.bin": ("add", 0, 0)}
    assert run[1]["note"] == "binary"
    renamed = {"new.txt": ("rename", 0, 0)}
    assert brief(session) == brief(run) | renamed | {"a.txt": ("change", 2, 2)}
    assert "+one\n" in session[0]["diff"]
    assert brief(tree) == brief(session) | {"a.txt": ("change", 3, 3), "mine.txt": ("add", 1, 0)}
    assert partial["new.txt"] == "undo has no record of the change"


async def test_the_context_is_told_by_part_and_against_the_tideline(project):
    project.configure(tideline={"tokens": 50_000})
    project.write("AGENTS.md", "Be brief. " * 300)
    project.write("big.txt", "some words in a line\n" * 1000)
    project.write("small.txt", "few\n")
    script = [call("read", path="big.txt"), Reply("Done.", usage=Usage(input=39_990, output=10))]
    async with project.open(script) as user:
        assert (await user.client.query("context"))["parts"] == []
        user.prompt("look at @small.txt")
        await user.finish()
    async with project.open([], resume="last") as user:
        used, facts = await user.client.query("context"), await user.client.query("facts")
        status = await user.until("status")
    assert (used["tokens"], used["tideline"]) == (status["context"], 50_000) == (40_000, 50_000)
    parts = {each["name"]: each for each in used["parts"]}
    assert sum(each["tokens"] for each in parts.values()) == pytest.approx(40_000, abs=10)
    assert max(parts.values(), key=lambda each: each["tokens"])["largest"][0][0] == "read big.txt"
    assert parts["Attached files"]["largest"][0][0] == "small.txt"
    assert [parts["Instruction files"]["largest"][0][0]] == facts["instruction_files"]
    assert (status["branch"], status["title"]) == ("main", "look at @small.txt")


async def test_a_server_that_counts_too_few_tokens_does_not_hide_the_tideline(project):
    async with project.open([Reply("Done.", usage=Usage(input=1, output=1))]) as user:
        user.prompt("word " * 7200)
        await user.finish()
        assert (await user.until("status"))["context"] > 10_000
