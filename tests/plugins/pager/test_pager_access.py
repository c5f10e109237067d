"""`/access`, and the level in the status bar."""

import pytest

from oceancode.workspace.sandbox import support

ASKING = {"access": "ask"}


async def test_the_level_is_chosen_by_name_or_from_the_list(pager):
    if lack := support.support().lack:
        pytest.skip(lack)
    async with pager() as user:
        await user.see("sandbox · 120k")
        user.say("/access Ask")
        await user.see("asks first · 120k")
        user.say("/access")
        await user.see("❯ ask ")
        user.press("up", "enter")
        await user.see("sandbox · 120k")
        user.say("/access yes")
        await user.see('unknown access "yes"')


async def test_another_session_goes_on_asking(pager, project):
    earlier = (await project.run("go", ["ok"])).result["session"]
    async with pager(choices=ASKING) as user:
        for command in ("/new", f"/resume {earlier}"):
            client = user.app.session.client
            user.say(command)
            await user.until(lambda left=client: user.app.session.client is not left)
            status = user.app.session.activity.status
            assert (status["access"], status["access_note"]) == ("ask", "")


async def test_yes_shows_in_the_narrowest_window_and_outlasts_a_choice(pager):
    async with pager(size=(24, 24), assume_yes=True) as user:
        await user.see("--yes")
    async with pager(assume_yes=True) as user:
        user.say("/access ask")
        await user.see("Nothing is asked while --yes")


async def test_a_fallback_says_why(pager, project):
    project.configure(permissions={"edit": "ask"})
    async with pager() as user:
        await user.see("asks first: see /access")
        user.say("/access")
        await user.see("permissions.edit asks about every file", "❯ sandbox")
