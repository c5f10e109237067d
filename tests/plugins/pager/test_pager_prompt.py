import pytest
from PIL import Image, ImageGrab

from oceancode import CommandSpec, hookimpl, terminal_notice
from oceancode.testing import Reply, call
from oceancode_pager import terminal

NEVER = Reply("late", delay=600)


async def test_a_burst_of_keys_keeps_its_order_and_makes_one_prompt(pager):
    async with pager(["Heard."]) as user:
        user.press(*"onx", "backspace", "e", "ctrl+j", *"two\\", "enter", *"three", "enter")
        await user.see("Heard.", "Worked for")
        assert user.model.requests[0].task == "one\ntwo\nthree"


async def test_a_huge_paste_is_one_token_and_reaches_the_model_whole(pager):
    pasted = "\r".join(f"line {number}" for number in range(5000))
    async with pager(["Read it."]) as user:
        user.paste("\n" * 20)
        user.press("backspace")
        user.paste(pasted)
        await user.see("❯ [Pasted #2: 5,000 lines]")
        user.press("enter")
        await user.see("Read it.", "5,000 lines in all")
        assert user.model.requests[0].task == pasted.replace("\r", "\n")


async def test_earlier_prompts_and_an_unsent_draft_outlive_the_pager(pager):
    async with pager(["Yes."]) as user:
        user.say("first")
        await user.see("Yes.")
        user.type("half a thought")
        await user.see("half a thought")
    async with pager() as user:
        await user.until(lambda: user.main.prompt.past_prompts)
        user.press("up")
        await user.see("❯ half a thought")
        user.press("up", "down", "down", "x")
        await user.until(lambda: user.draft == "x")
        user.press("ctrl+r")
        await user.see("Earlier prompts")
        user.press(*"fir", "enter")
        await user.until(lambda: user.draft == "first")


async def test_files_are_completed_without_the_ignored_ones(pager, project):
    for name in ("src/load config.py", "build/load.py"):
        project.write(name, "")
    project.write(".gitignore", "build/")
    async with pager() as user:
        user.type("see @ldcf")
        await user.see("src/load config.py")
        user.press("tab", *"@load")
        await user.see('see @"src/load config.py" @load', "❯ src/load config.py")
        assert "build/" not in user.screen


async def test_commands_are_completed_and_a_wrong_one_is_kept(pager):
    async with pager() as user:
        user.press(*"/cos", "enter")
        await user.see("The session")
        user.press("escape")
        await user.see_no("The session")
        user.say("/mdoe solo")
        await user.see("There is no /mdoe; try /mode", "❯ /mdoe solo")


async def test_a_plugin_adds_a_command(pager):
    class Greet:
        async def run(self, ctx):
            ctx.say(f"[b]Hello[/b] {ctx.arguments}")

    class Plugin:
        @hookimpl
        def oceancode_commands(self):
            return [CommandSpec("greet", Greet, "Say hello", "<name>")]

    async with pager(plugins={"greeter": Plugin()}) as user:
        user.type("/gree")
        await user.see("/greet <name>", "Say hello")
        user.press("enter", *"sea", "enter")
        await user.see("[b]Hello[/b] sea")


@pytest.mark.parametrize(
    "dropped", ["'{}/a shot.png' ", "{}/a\\ shot.png", "file://{}/a%20shot.png"]
)
async def test_a_dropped_image_is_attached(pager, project, dropped):
    Image.new("RGB", (8, 8)).save(project.root / "a shot.png")
    async with pager(["A black square."]) as user:
        # The window has no focus while a file is dragged from another one.
        user.app.app_focus = False
        user.say(dropped.format(project.root))
        await user.see("[Image #1]", "▣ 1 image", "A black square.")


@pytest.mark.parametrize("by_key", [True, False])
async def test_the_clipboards_image_is_attached(pager, monkeypatch, by_key):
    monkeypatch.setattr(ImageGrab, "grabclipboard", lambda: Image.new("RGB", (8, 8)))
    async with pager(["Seen."]) as user:
        user.press("ctrl+v") if by_key else user.paste("")
        await user.see("[Image #1]")
        user.press("enter")
        await user.see("▣ 1 image", "Seen.")


async def test_a_long_draft_keeps_its_image_through_the_editor(pager, project, monkeypatch):
    async def edit(_, path):
        path.write_text(path.read_text() + "\nand more" * 20)

    monkeypatch.setattr(terminal.Terminal, "edit", edit)
    Image.new("RGB", (8, 8)).save(project.root / "shot.png")
    async with pager(["Seen."]) as user:
        user.paste(str(project.root / "shot.png"))
        user.press("ctrl+x")
        await user.see("[Pasted #2: 21 lines]")
        user.press("enter")
        await user.see("Seen.")
        assert "▣ 1 image" in user.screen


async def test_init_asks_for_the_projects_instructions(pager):
    async with pager(["Written."]) as user:
        user.say("/init")
        await user.see("Written.")
        assert user.model.requests[0].task.startswith("Write or improve this project's AGENTS.md")


async def test_a_prompt_that_cannot_be_sent_stays_in_the_draft(pager, project):
    project.write("broken.png", "not an image")
    async with pager() as user:
        user.say("look at @broken.png please")
        await user.see("cannot attach", "❯ look at @broken.png please")
        user.press("ctrl+c")
        user.say("/mode race")
        await user.see("race needs a test_command")
        user.say("try three ways")
        await user.until(lambda: user.draft == "try three ways" and "✗ race needs" in user.screen)


async def test_a_queued_prompt_is_shown_and_can_be_taken_back(pager):
    async with pager([NEVER]) as user:
        user.say("start")
        await user.until(lambda: user.model.requests)
        user.say("and also this")
        await user.see("Queued 1", "queued and also this")
        user.press("up")
        await user.see_no("Queued 1")
        assert user.draft == "and also this"
        user.press("escape")
        await user.see("■ interrupted", "/continue")


async def test_shift_tab_goes_round_the_agents(pager):
    async with pager() as user:
        for agent in ("Plan", "Ask", "Build"):
            user.press("shift+tab")
            await user.see(f" {agent} · scripted/model")


async def test_a_retry_withdraws_the_partial_answer(pager):
    async with pager([Reply("half an ans", fault="mid-overload", retry_after=50)]) as user:
        user.say("go")
        await user.see("— retrying")
        assert "half an ans" not in user.screen


async def test_quitting_with_work_running_asks_first(pager):
    async with pager([NEVER]) as user:
        user.say("start")
        await user.see("Working")
        user.press("ctrl+d")
        await user.see("Work is still running. Quit anyway?", "❯ 2. Stay here")
        assert "let it run" not in user.screen
        user.press("enter")
        await user.see("Esc interrupts")
        user.say("/detach")
        await user.see("Quit anyway?")
        user.press("ctrl+c")
        await user.see("Esc interrupts")
        assert user.app.session.client.running
        user.say("/exit")
        await user.see("Quit anyway?")
        user.press("1")
        await user.until(lambda: user.app.return_code == 0)


async def test_the_terminal_is_told_when_a_run_needs_an_answer_or_ends(pager, project):
    told = []
    async with pager([call("question", question="Red\x07 or blue?"), "Done\nnow."] * 2) as user:
        user.app.terminal.write = told.append
        for wanted in (True, False):
            await user.app.session.client.query("save_setting", key="notify.terminal", value=wanted)
            user.say("go")
            await user.see("─ Question")
            user.press(*"red", "enter")
            await user.see_no("Question")
            await user.idle()
    notices = [each for each in told if not each.startswith("\x1b]2;")]
    words = ["needs an answer: Red� or blue?", "done · nothing was changed or run: Done now."]
    assert notices == [terminal_notice(f"Ocean Code in project: {each}") for each in words]
    assert terminal.title("? go · project · Ocean Code") in told


async def test_a_shell_command_shows_at_once_and_reaches_the_model_with_the_next_prompt(pager):
    async with pager(["I saw it."], choices={"agent": "ask"}) as user:
        user.type("!touch mine; seq 30; exit 3")
        await user.see("Shell command")
        user.press("enter")
        await user.see("exit code 3", "│ 30")
        assert "Shell command" not in user.screen
        assert not user.app.session.client.running
        user.say("why?")
        await user.see("I saw it.")
        assert "shell j1" not in user.screen
        (request,) = user.model.requests
        assert "$ touch mine; seq 30; exit 3\n1\n2\n" in request.text
        assert request.text.endswith("why?")
        assert (user.app.session.client.project.root / "mine").exists()


async def test_escape_stops_a_shell_command_and_an_empty_one_is_refused(pager):
    async with pager() as user:
        user.say("!sleep 600")
        await user.see("⸬ shell sleep 600")
        user.press("escape")
        await user.see("■ shell sleep 600")
        user.say("!")
        await user.see("the command is empty")


@pytest.mark.parametrize("text", ["!touch ran\n" * 20, "![a picture](a.png); touch ran"])
async def test_what_only_looks_like_a_shell_command_goes_to_the_model(pager, project, text):
    async with pager(["Read."]) as user:
        user.say(text)
        await user.see("Read.")
    assert not (project.root / "ran").exists()
