import json
import shutil

import pytest

from oceancode import CannotRun
from oceancode.testing import Reply, call

LEAD_MODE = '{"flow": "lead"}'


async def test_every_answer_is_plain_data(project):
    async with project.open([call("agent", task="look"), "Looked.", "Done."]) as driver:
        driver.prompt("go")
        await driver.finish()
        names = "overview agents spend modes models providers sessions settings withheld files"
        for name in names.split():
            assert json.dumps(await driver.client.query(name))
        (agent,) = await driver.client.query("agents")
        assert next(driver.client.history(start=agent["start"]))["text"] == "look"
        for history in (
            driver.client.history(start=0, agent="a1"),
            driver.client.history(10**9, agent="a1"),
        ):
            steps = [
                each for each in history if each["type"] in ("response", "tool_result", "spend")
            ]
            assert {each["agent"] for each in steps} == {"a1"}
        with pytest.raises(CannotRun, match='did you mean "modes"'):
            await driver.client.query("mdoes")


@pytest.mark.parametrize(("name", "asks"), [("mine", False), ("solo", True)])
async def test_a_mode_file_needs_trust_only_if_it_takes_an_installed_id(project, name, asks):
    project.write(f".oceancode/modes/{name}.jsonc", LEAD_MODE)
    async with project.open([]) as driver:
        assert bool(await driver.client.query("withheld")) == asks


async def test_what_changed_after_it_was_shown_is_not_trusted(project):
    project.write("oceancode.json", '{"permissions": {"bash": {"make": "allow"}}}')
    async with project.open([]) as driver:
        assert await driver.client.query("withheld") == ['permissions.bash.make = "allow"']
        project.write("oceancode.json", '{"permissions": {"bash": "allow"}}')
        await driver.client.query("trust")
        assert not driver.client.project.trusted


async def test_files_are_listed_outside_git(project):
    shutil.rmtree(project.root / ".git")
    for name in ("src/a.py", "node_modules/b.js"):
        project.write(name, "")
    async with project.open([]) as driver:
        assert await driver.client.query("files") == ["src/a.py"]


async def test_prompts_are_kept_once_each_even_after_damage(project):
    async with project.open([]) as driver:
        client = driver.client
        (client.project.data_dir / "prompts.json").write_text("[tor")
        for text in ("a", "b", "a"):
            await client.query("keep_prompt", text=text)
        assert await client.query("prompts") == ["b", "a"]


async def test_undo_waits_for_the_run(project):
    async with project.open([Reply("late", delay=600)]) as driver:
        driver.prompt("go")
        with pytest.raises(CannotRun, match="a run is under way"):
            await driver.client.query("undo")
