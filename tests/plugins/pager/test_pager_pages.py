"""These tests cover the status bar, and the pages that tell how the session stands."""

from oceancode import Usage
from oceancode.testing import Reply, call


async def test_the_diff_goes_from_file_to_file_and_from_scope_to_scope(pager, project):
    project.write("a.txt", "old\n")
    project.write("gone.txt", "bye\n")
    project.commit()
    project.write("mine.txt", "by hand\n")
    first = call("bash", command="echo new > a.txt; rm gone.txt; printf '\\0' > b.bin")
    second = call("write", path="c.txt", content="third\n")
    async with pager([first, "A.", second, Reply("late", delay=600)], assume_yes=True) as user:
        user.say("/diff")
        await user.see("The last run changed no file.", "3 shows all that is not committed")
        user.press("3")
        await user.see("A mine.txt", "+ by hand")
        user.press("escape")
        user.say("go")
        await user.see("3 files changed")
        user.say("more")
        await user.until(lambda: len(user.model.requests) == 4)

        user.say("/diff")
        await user.see("1 file +1 −0", "+ third")
        user.press("right")
        await user.see("4 files +2 −2", "M a.txt", "D gone.txt", "+ third")
        user.press("up")
        await user.see("binary")
        await user.click("gone.txt")
        await user.see("- bye")
        await user.click("Working tree")
        await user.see("5 files")
        await user.pilot.resize_terminal(160, 50)
        await user.until(lambda: any("gone.txt" in row and "M a.txt" in row for row in user.lines))
        user.press("escape")
        await user.see("Esc interrupts")
        user.say("/diff all")
        await user.see("takes only run, session or tree")


async def test_the_bar_status_and_context_tell_the_distance_to_the_tideline(pager, project):
    project.write("AGENTS.md", "Be brief.\n")
    project.commit()
    project.git("switch", "-c", "a-branch-with-quite-a-long-name")
    project.configure(bounds={"max_cost": 5}, tideline={"tokens": 60_000})
    script = [call("read", path="AGENTS.md"), Reply("Read.", usage=Usage(54_999, 1))]
    async with pager(script, size=(160, 50), assume_yes=True) as user:
        user.say("read it")
        await user.see("Read.", "5k to tideline", "⎇ a-branch-with-quite-a-long-name")
        await user.idle()
        for width in (80, 50, 30):
            bar = user.main.status.draw(width)[0].text
            assert all(each in bar for each in ("Build", "--yes", "/$5")), bar
        user.say("/status")
        await user.see(user.app.session.client.session_id, "AGENTS.md", "up to $5.00", "idle")
        user.press("escape")
        user.say("/context")
        await user.see("55,000 tokens", "5,000 to the tideline at 60,000", "·┃", "AGENTS.md")


async def test_a_page_opens_unless_a_draft_or_a_card_has_the_keys(pager):
    async with pager([call("question", question="Which?"), "Done."]) as user:

        def send(title):
            page = {"type": "page", "title": title, "markdown": f"All about **{title}**"}
            user.app.session.client._host._session.emit(page)

        send("servers")
        await user.see("All about servers")
        user.press("q", *"go")
        await user.see("❯ go")
        send("tools")
        await user.see("tools: F7 or /page shows it")
        user.press("enter")
        await user.see("Which?")
        send("keys")
        await user.see("keys: F7")
        user.press(*"this", "enter")
        await user.see("Done.")
        user.press("f7")
        await user.see("All about keys")
