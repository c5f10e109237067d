"""Script modes as the pager shows them: the first card, the writers' plans, and steering."""

import pytest

from oceancode.testing import Reply, call

TODO = call("todo", rows=[{"id": "1", "text": "Swap the sign", "status": "active"}])
WORKING = Reply("late", delay=600)


@pytest.fixture(autouse=True)
def calc(project):
    project.write("calc.py", "a - b\n")
    project.commit()
    project.configure(test_command="grep -q + calc.py")


async def test_the_preflight_card_wraps_takes_a_command_and_starts(pager):
    command = "echo every word of this output stays under its own column; false"
    async with pager(lambda seen: WORKING, (50, 30), assume_yes=True, preflight_card=True) as user:
        user.say("/goal add")
        await user.see("Start Goal?", "Tests     grep -q + calc.py", "Enter start")
        user.press("down")
        user.say(command)
        await user.see("│           under its own column; false", "│ Output    every word of")
        assert user.screen.index("Will ask") < user.screen.index("Output")
        assert not user.model.requests
        user.press("enter")
        await user.until(lambda: user.model.requests)


async def test_a_goal_shows_its_plan_and_folds_what_the_lead_is_told(pager):
    def script(seen):
        if "Reach the goal" not in seen.system:
            return "It is in its first pass."
        return WORKING if seen.results else TODO

    async with pager(script, (100, 30), assume_yes=True) as user:
        user.say("/goal add")
        await user.see("Plan 0/1", "▸ Swap the sign")
        user.say("How far is it?")
        await user.see("❯ How far is it?", "It is in its first pass.")
        assert "[The workflow for" in user.model.requests[-1].text
        assert "No gap is open" not in user.screen


async def test_a_race_has_a_plan_for_each_attempt_and_a_judge_can_fail_them_all(pager):
    def script(seen):
        if "verdict" in seen.tools:
            return call("verdict", passed=False, ranking=[2, 1, 3], gaps=["__init__.py is empty"])
        if "You have a copy" not in seen.system:
            return "It was not fit."
        return "Done." if seen.results else TODO

    async with pager(script, (100, 70), assume_yes=True, choices={"mode": "race"}) as user:
        user.say("add")
        await user.see("❯ 4. None of them", "judge did not pass", "· __init__.py is empty")
        await user.see(*(f"attempt {letter} 0/1  ▸ Swap the sign" for letter in "ABC"))
        user.press("enter")
        await user.idle()
        user.say("Why did it fail?")
        await user.see("Follow-up", "│ Why did it fail?", "❯ 1. Just answer")
        user.press("enter")
        await user.see("It was not fit.")
        await user.see_no("Swap the sign")


async def test_the_commands_of_scripts_are_completed(pager):
    async with pager() as user:
        for name in ("race", "abandon", "preflight"):
            user.type(f"/{name[:-1]}")
            await user.see(f"❯ /{name} ")
            user.press("ctrl+c")
