"""The warning for a second session that writes in the same tree."""

from oceancode.testing import call
from oceancode.testing.project import TempProject


def writing(name):
    return [call("write", path=name, content="x"), "Done."]


async def test_only_a_live_writer_in_the_same_tree_is_warned_of_and_only_once(project, tmp_path):
    async def warnings(user):
        user.prompt("go")
        return (await user.finish()).result["warnings"]

    earlier = (await project.run("go", writing("old"))).result["session"]
    script = [call("read", path="old"), "Read.", *writing("first")]
    async with project.open(script, resume=earlier) as first:
        await warnings(first)
        assert (await project.run("go", writing("a"))).result["warnings"] == []

        assert await warnings(first) == []
        elsewhere = await TempProject(tmp_path / "other").run("go", writing("b"))
        assert elsewhere.result["warnings"] == []
        async with project.open(["Hello.", *writing("c"), *writing("d")]) as second:
            assert await warnings(second) == []
            [warning] = await warnings(second)
            assert earlier in warning and "--worktree NAME" in warning
            assert await warnings(second) == []
