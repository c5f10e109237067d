"""A settings file that is edited while the session is open."""

import json

import pytest

from oceancode import CannotRun
from oceancode.host import reloading
from oceancode.redaction import KEY_HIDDEN
from oceancode.testing import Reply, call


@pytest.fixture(autouse=True)
def quick_looks(monkeypatch):
    monkeypatch.setattr(reloading, "_LOOK_SECONDS", 0.01)


async def test_a_new_rule_holds_for_the_very_next_prompt(project):
    async with project.open([call("bash", command="touch a"), "Done."], yes=True) as user:
        project.write("oceancode.json", '{"permissions": {"bash": {"touch *": "deny"}}}')
        user.prompt("Go")
        run = await user.finish()
    assert "has changed" in run.of("notice")[0]["text"] and run.result["refused"]


async def test_a_broken_file_is_named_and_no_run_starts_on_the_old_one(project):
    async with project.open(["Done."]) as user:
        project.write("oceancode.json", '{"permissions": ')
        assert "oceancode.json" in (await user.until("notice"))["text"]
        with pytest.raises(CannotRun, match=r"oceancode\.json"):
            user.prompt("Go")
        project.write("oceancode.json", "{}")
        user.prompt("Go")
        assert (await user.finish()).result["reason"] == "done"


async def test_an_edit_during_a_run_waits_for_its_end_and_lifts_no_cap(project):
    project.configure(bounds={"max_steps": 5})
    async with project.open([Reply("Done.", delay=30)]) as user:
        user.prompt("Go")
        project.configure(bounds={}, effort="low")
        assert "next run" in (await user.until("notice"))["text"]
        assert user.client.project.settings.effort is None
        user.send({"type": "interrupt"})
        await user.until("notice", lambda event: "in force" in event["text"])
        settings = user.client.project.settings
    assert (settings.effort, settings.bounds.max_steps) == ("low", 5)


@pytest.mark.parametrize("trusts", [False, True])
async def test_nothing_is_said_to_be_ignored_once_it_is_trusted(project, trusts):
    project.write("oceancode.json", '{"permissions": {"bash": {"make": "allow"}}}')
    async with project.open(["Done."]) as user:
        if trusts:
            await user.client.query("trust")
        user.prompt("Go")
        run = await user.finish()
    assert len(run.of("warning")) == len(run.result["warnings"]) == (not trusts)


async def test_the_key_of_a_provider_that_is_trusted_later_is_kept_from_commands(
    project, monkeypatch
):
    monkeypatch.setenv("OFFICE", key := "plain words that open the door")
    endpoint = {"base_url": "http://localhost/v1", "key_variable": "OFFICE"}
    project.write("oceancode.json", json.dumps({"providers": {"office": endpoint}}))
    script = [call("bash", command=f'echo "[$OFFICE] {key}"'), "Done."]
    async with project.open(script, yes=True) as user:
        await user.client.query("trust")
        user.prompt("Go")
        run = await user.finish()
    assert run.of("tool_result")[0]["text"].startswith(f"[] {KEY_HIDDEN}")
