import pytest

from oceancode import CannotRun
from oceancode.testing import call
from oceancode.testing.server import ScriptedServer
from oceancode_pager.commands.built_in import BUILT_IN


@pytest.fixture
def user_file(home):
    file = home / ".config/oceancode/oceancode.json"
    file.parent.mkdir(parents=True)
    file.write_text('{\n  // mine\n  "plugins": {"disabled": ["provider-local"]},\n}\n')
    return file


async def test_the_picker_chooses_a_mode_and_default_drops_it(pager):
    async with pager() as user:
        user.press("f4")
        await user.see("❯ Model default")
        user.press("down", "enter")
        await user.see("scripted/model · solo")
        user.say("/mode default")
        await user.see_no("· solo")


async def test_the_picker_saves_a_default_and_makes_copies(pager, project, user_file):
    async with pager() as user:
        user.press("f4")
        await user.see("❯ Model")
        user.press("down", "e")
        await user.see("❯ solo-copy")
        assert (project.root / ".oceancode/modes/solo-copy.jsonc").exists()
        user.press("up", "d")
        await user.see("auto is now the default for build", "scripted/model · auto")
    assert '"agents": {"build": {"mode": "auto"}}' in user_file.read_text()
    assert "// mine" in user_file.read_text()


async def test_the_picker_says_what_is_broken_and_what_cannot_run(pager, project):
    async with pager() as user:
        project.write(".oceancode/modes/mine.jsonc", '{"flow": "sideways"}')
        user.say("/mode")
        await user.see("mine !")
        user.press("up", "enter")
        await user.see("mine is broken", "Fix its file first")
        user.press("up", "up")
        await user.see("race needs a test_command")


async def test_a_limit_is_saved_alone_and_a_bad_value_is_not(pager, user_file):
    before = user_file.read_text()
    async with pager() as user:
        user.press("f2")
        await user.see("Sub-agents")
        user.press("right")
        for typed, shown in (
            ("many", "needs a whole number"),
            ("-1", "max_at_once:"),
            ("2", " 2  "),
        ):
            assert user_file.read_text() == before
            user.press("enter")
            await user.see("Leave it empty")
            user.press(*typed, "enter")
            await user.see_no("Leave it empty")
            await user.see(shown)
        await user.until(lambda: user.app.session.client.project.settings.subagent.max_at_once == 2)
    added = '\n  "subagent": {"max_at_once": 2},'
    assert user_file.read_text().replace(added, "") == before


async def test_a_theme_is_worn_at_once_and_at_the_next_start(pager):
    async with pager() as user:
        user.press("f2")
        await user.see("Pager")
        user.press("left", "enter")
        await user.until(lambda: user.app.theme == "ocean-light")
    async with pager() as user:
        assert user.app.theme == "ocean-light"


async def test_a_model_that_no_list_has_can_be_typed(pager):
    async with pager() as user:
        user.press("f3")
        await user.see("❯ scripted/model")
        user.press(*"scripted/other", "enter")
        await user.see("Build · scripted/other")
        user.say("/model nobody/x")
        await user.see("unknown provider")


async def test_sessions_are_changed_without_leaving(pager):
    async with pager(["First answer.", "Second answer."]) as user:
        user.say("the first task")
        await user.see("First answer.")
        await user.idle()
        user.say("/new")
        await user.see_no("First answer.")
        user.say("the second task")
        await user.see("Second answer.")
        assert "first" not in user.model.requests[1].text
        await user.idle()
        user.say("/resume 20200101-000000-none")
        await user.see("has no session")
        user.press("ctrl+c")
        user.say("/resume")
        await user.see("open here", "the first task")
        user.press(*"first", "enter")
        await user.see("First answer.")


async def test_diff_and_undo_and_the_lead_hears_of_it(pager, project):
    project.write("a.txt", "old\n")
    async with pager(
        [call("edit", path="a.txt", old_string="old", new_string="new"), "A.", "B."]
    ) as user:
        user.say("go")
        await user.see("1 file changed")
        user.say("/diff")
        await user.see("Last run", "1 + new")
        user.press("q")
        await user.see_no("Last run")
        user.say("/undo")
        await user.see('Take back the changes of "go" to 1 file?', "change  a.txt")
        user.press("2")
        await user.see_no("Yes, ")
        assert project.read("a.txt") == "new\n"
        for command, toast, content in [
            ("/undo", "Took back the last run's changes to a.txt", "old\n"),
            ("/redo", "Brought back the changes to a.txt", "new\n"),
        ]:
            user.say(command)
            await user.see(f"Yes, {command[1:]} it")
            user.press("1")
            await user.see_no("Yes, ")
            await user.see(toast)
            assert project.read("a.txt") == content
        user.say("next")
        await user.see("B.")
        assert "The user undid" in user.model.requests[-1].last


async def test_a_first_start_asks_for_a_key_and_keeps_it_off_the_disk(
    pager, user_file, home, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "")  # The pasted key is gone again after the test.
    with ScriptedServer(["Hello."]) as server:
        async with pager(None, prompt=f"my key is {server.key}") as user:
            await user.see("Set up a model", "ANTHROPIC_API_KEY")
            await user.app.session.client.query(
                "save_setting",
                key="providers.anthropic.base_url",
                value=server.base_url("anthropic"),
            )
            user.press(*"anthropic", "enter")
            await user.see("Paste your API key")
            user.say(f"{server.key}\n")
            await user.see("Hello.", "[key hidden]")
    assert server.headers["x-api-key"] == server.key
    files = [path for path in home.rglob("*") if path.is_file()]
    assert not [path for path in files if server.key.encode() in path.read_bytes()]


async def test_a_first_start_saves_a_servers_address(pager, user_file):
    with ScriptedServer(["Hello."]) as server:
        async with pager(None) as user:
            await user.see("Set up a model")
            user.press(*"compatible", "enter")
            await user.see("The server's address")
            user.say(server.base_url("openai-compatible"))
            await user.see("The model's name")
            user.say("m")
            await user.see("Build · openai-compatible/m")
        async with pager(None, prompt="hi") as user:
            await user.see("Hello.")


async def test_a_session_that_cannot_open_ends_the_pager_with_the_reason(make_app):
    app, _ = make_app(resume="nothing-like-it")
    await app.run_async(headless=True)
    assert isinstance(app.failure, CannotRun)


async def test_every_key_and_dialog_survives_a_tiny_window(pager):
    async with pager([call("question", question="Well? " * 50, options=["a"] * 12)]) as user:
        user.say("go")
        await user.see("Well?")
        for size in ((20, 6), (1, 1)):
            await user.pilot.resize_terminal(*size)
            for command in BUILT_IN.values():
                if command.key.startswith("f"):
                    await user.pilot.press(command.key)
                    if user.app.screen is not user.main:
                        await user.pilot.press("down", "escape")
        await user.pilot.resize_terminal(80, 24)
        user.app.clear_notifications()
        await user.see("Well? Well?", "Esc cancel", "Build · scripted/model")


async def test_an_old_toast_does_not_cover_a_new_dialog(pager):
    async with pager() as user:
        user.app.notify("Old news", timeout=600)
        await user.see("Old news")
        user.press("f2")
        await user.see("Test command")
        await user.see_no("Old news")


async def test_another_session_keeps_its_cap_and_a_new_one_takes_it_over(pager, project):
    capped = (await project.run("the first task", ["Done."], max_cost=0.4)).result["session"]
    async with pager(bounds={"max_cost": None}) as user:
        user.say(f"/resume {capped}")
        await user.see("the first task", "/$0.40")
        user.say("/new")
        await user.see_no("the first task")
        await user.see("/$0.40")


async def test_the_key_of_a_command_does_nothing_in_a_dialog(pager):
    async with pager() as user:
        user.press("f3")
        await user.see("❯ scripted/model")
        user.press("f1", "ctrl+d", *"abc")
        await user.see("❯ abc")
        assert len(user.app.screen_stack) == 2
        assert user.app.return_code is None
