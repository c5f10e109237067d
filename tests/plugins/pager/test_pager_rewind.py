from PIL import Image

from oceancode.testing import Reply, call


def writer(seen):
    """Writes the last word of each prompt into a file, and then says so."""
    if seen.messages[-1].results:
        return f"Wrote {len(seen.results)}."
    return call("bash", command=f"echo {seen.last.split('write ')[-1].split()[0]} > a.txt")


async def run(user, prompt, answer):
    user.say(prompt)
    await user.see(answer)
    await user.idle()


async def test_back_with_both_and_forward_again(pager, project):
    project.write("a.txt", "zero\n")
    project.commit()
    Image.new("RGB", (4, 4)).save(shot := project.root.parent / "shot.png")
    async with pager(writer, assume_yes=True) as user:
        session = user.app.session
        await run(user, "write one", "Wrote 1.")
        user.paste(str(shot))
        await run(user, "write two", "Wrote 2.")
        shot.unlink()
        original = session.client.session_id
        session.client.send({"type": "choose", "choices": {"access": "ask"}})

        user.press("escape", "escape")
        await user.see("─ Rewind", "1 file: a.txt")
        assert "write two" in next(line for line in user.lines if "│ ❯ " in line)
        user.press("enter")
        await user.see("1. The conversation and 1 file", "change  a.txt")
        assert project.read("a.txt") == "two\n"
        user.main.prompt.type_in("my draft")
        user.press("1")
        await user.see("/rewind has the way forward", "--yes")
        assert project.read("a.txt") == "one\n"
        assert user.draft == "[Image #2] write two\nmy draft"
        assert "Wrote 2." not in user.screen
        assert (await session.client.query("overview"))["choices"]["access"] == "ask"

        user.press("ctrl+c")
        await run(user, "[Image #2] write three", "Wrote 2.")
        parts = [part for each in user.model.requests[-1].messages for part in each.parts]
        assert sum(hasattr(part, "media_type") for part in parts) == 1
        assert "write two" not in user.model.requests[-1].text

        user.say("/rewind")
        await user.see("Forward again: [Image #1] write two")
        user.press("down", "enter")
        await user.see("Go to the branch", "change  a.txt")
        user.press("1")
        await user.see("You are on that branch")
        assert (project.read("a.txt"), session.client.session_id) == ("two\n", original)


async def test_a_later_edit_is_kept_unless_forced_and_redo_brings_the_files_back(pager, project):
    project.write("a.txt", "zero\n")
    project.commit()
    async with pager(writer, assume_yes=True) as user:
        await run(user, "write one", "Wrote 1.")
        await run(user, "write two", "Wrote 2.")
        user.say("/rewind")
        await user.see("─ Rewind")
        user.press("up", "enter")
        await user.see("3. The file alone")
        user.press("3")
        await user.see("/redo brings them all back", "Wrote 2.")
        assert (project.read("a.txt"), user.draft) == ("zero\n", "write one")
        user.press("ctrl+c")
        user.say("/redo")
        await user.see("Yes, redo it")
        user.press("1")
        await user.see("Brought back")
        assert project.read("a.txt") == "two\n"

        user.say("/rewind")
        await user.see("─ Rewind")
        user.press("enter")
        await user.see("1. The conversation and 1 file")
        project.write("a.txt", "mine\n")
        user.press("1")
        await user.see("a.txt", "1. The conversation alone", "❯ 2. Stay here")
        user.press("1")
        await user.see("Took back the conversation.")
        assert (project.read("a.txt"), user.draft) == ("mine\n", "write two")

        user.press("ctrl+c")
        user.say("/rewind --force")
        await user.see("─ Rewind")
        user.press("enter")
        await user.see("1. The conversation and 1 file")
        user.press("1")
        await user.see("and the changes to")
        assert project.read("a.txt") == "zero\n"


async def test_work_is_settled_first_and_a_prompt_comes_back_with_its_mode(pager, project):
    project.write("a.txt", "zero\n")
    project.commit()
    serve = call("bash", command="echo one > a.txt; sleep 600", background=True)
    async with pager([serve, Reply("late", delay=600)], assume_yes=True) as user:
        user.say("/mode solo serve it")
        await user.until(lambda: len(user.model.requests) == 2 and project.read("a.txt") == "one\n")
        user.say("/fork")
        await user.see("A run is under way")
        user.say("/rewind")
        await user.see("─ Rewind")
        user.press("enter")
        await user.see("Work is still running. Rewind anyway?")
        user.press("2")
        await user.see("Esc interrupts")

        # Neither the Esc that interrupts nor one that closes a dialog is the first of two.
        user.press("escape")
        await user.idle()
        user.press("escape", "f1")
        await user.see("─ Help")
        user.press("escape", "escape", *"/rewind")
        await user.until(lambda: user.draft == "/rewind")
        user.press("enter")
        await user.see("─ Rewind")
        user.press("enter")
        await user.see("1. The conversation and 1 file")
        user.press("1")
        await user.see("Work is still running. Rewind anyway?")
        assert project.read("a.txt") == "one\n"
        user.press("1")
        await user.see("Took back the conversation")
        assert (project.read("a.txt"), user.draft) == ("zero\n", "/mode solo serve it")


async def test_a_fork_is_named_and_found_again_by_what_was_said(pager):
    async with pager(["It is in the harbour.", "Perhaps the lighthouse."]) as user:
        session, told = user.app.session, []
        user.app.terminal.write = told.append
        await run(user, "where is it", "harbour")
        original = session.client.session_id
        user.say("/fork Second thoughts")
        await user.see(f"/resume {original} goes back")
        await run(user, "and else", "lighthouse")
        assert "harbour" in user.model.requests[1].text
        assert "\x1b]2;Second thoughts · project · Ocean Code\a" in told
        fork = session.client.session_id

        user.say(f"/resume {original}")
        await user.see_no("lighthouse")
        user.say("/rename The first [b]try")
        await user.until(lambda: session.activity.status["title"] == "The first [b]try")
        user.say("/resume")
        await user.see("The first [b]try", "just now · fork")
        user.type("mermaid")
        await user.see("No session has all of these words")
        user.press("escape")
        user.say("/resume lighthouse")
        await user.see("❯ Second thoughts", "Perhaps the lighthouse.")
        assert "The first [b]try  " not in user.screen
        user.press("enter")
        await user.until(lambda: session.client.session_id == fork)
