import json

import pytest

from oceancode.session.store import SessionStore
from oceancode.testing import call
from oceancode_pager.widgets import card

TOUCH = call("bash", command="touch made")
FIX = call("edit", path="calc.py", old_string="a - b", new_string="a + b")
PLAN = """## Goal
Add.
## Findings
- calc.py:1 subtracts
## Approach
Swap the sign.
```mermaid
flowchart LR
  A[minus] --> B[plus]
```
## To-dos
- [ ] Swap it. Check: the tests
"""


@pytest.fixture(autouse=True)
def commands_ask(project):
    project.configure(access="ask")


@pytest.fixture
def calc(project):
    project.write("calc.py", "def add(a, b): return a - b\n")
    project.commit()
    project.configure(test_command="grep -q + calc.py")
    return project


async def test_a_digit_answers_a_permission_card(pager, project):
    async with pager([TOUCH, "Refused.", TOUCH, "Made."]) as user:
        user.say("go")
        await user.see("$ touch made", "1. Yes, once")
        user.press("4")
        await user.see("Refused.", "Worked for")
        assert not (project.root / "made").exists()
        await user.see_no("1. Yes, once")
        await user.idle()
        user.say("again")
        await user.see("1. Yes, once")
        user.press("1")
        await user.see("Made.")
        assert (project.root / "made").exists()


async def test_a_no_can_carry_a_reason(pager):
    async with pager([TOUCH, "I see."]) as user:
        user.say("go")
        await user.see("Tab give a reason")
        user.press("tab", *"use 2 spaces", "enter")
        await user.see("I see.")
        assert user.model.requests[-1].last == "The user said no. use 2 spaces"


async def test_nothing_in_a_command_hides_from_its_card(pager):
    async with pager([call("bash", command="touch \x1b]0; touch hidden \x07")]) as user:
        user.say("go")
        await user.see("$ touch ␛]0; touch hidden")


async def test_an_edit_that_asks_shows_its_diff(pager, calc):
    calc.configure(permissions={"edit": "ask"})
    async with pager([FIX, "Fixed."]) as user:
        user.say("go")
        await user.see(
            "Permission", "- def add(a, b): return a - b", "+ def add(a, b): return a + b"
        )
        await user.click("1. Yes, once")
        await user.see("Fixed.")


@pytest.mark.parametrize(
    ("keys", "heard"),
    [(["2", "enter"], "Blue"), (["down", "enter"], "Blue"), ([*"teal 1", "enter"], "teal 1")],
)
async def test_a_question_takes_an_option_or_words(pager, keys, heard):
    async with pager(
        [call("question", question="Colour?", options=["Red", "Blue"]), "OK."]
    ) as user:
        user.say("go")
        await user.see("2. Blue")
        user.press(*keys)
        await user.see("OK.")
        assert heard in user.model.requests[-1].last


async def test_the_limit_on_sub_agents_asks(pager, project):
    project.configure(subagent={"max_per_turn": 1})
    helper = call("agent", task="look")
    async with pager([helper, "Looked.", helper, "By myself."]) as user:
        user.say("go")
        await user.see("Sub-agents this turn reached 1. Continue?")
        user.press("2")
        await user.see("By myself.")


@pytest.mark.parametrize("trusts", [True, False])
async def test_the_first_prompt_waits_for_the_trust_card(pager, project, trusts):
    project.write("oceancode.json", json.dumps({"permissions": {"bash": {"touch *": "allow"}}}))
    async with pager([TOUCH, "Made."], prompt="go") as user:
        await user.see("Trust them?", 'permissions.bash.touch * = "allow"')
        assert not user.model.requests
        user.press("1" if trusts else "2")
        await user.see("Made." if trusts else "Allow the lead")


async def test_pipeline_is_sent_back_with_notes_and_then_approved(pager, calc):
    def script(seen):
        if "verdict" in seen.tools:
            return call("verdict", passed=True)
        if "edit" in seen.tools:
            return "Built." if seen.results else FIX
        return "The second spec" if "shorter" in seen.text else "The first spec"

    async with pager(script, (100, 50), choices={"mode": "pipeline"}, assume_yes=True) as user:
        user.say("fix add")
        await user.see("The first spec", "1. Approve", "◆ approval")
        user.press("2", "enter", *"shorter", "enter")
        await user.see("The second spec")
        assert "a - b" in calc.read("calc.py")
        user.press("1", "enter")
        await user.see("✓ Done · tests passed", "1 file changed")
        assert "a + b" in calc.read("calc.py")


async def test_race_shows_each_attempt_and_applies_the_picked_one(pager, calc):
    fixes = iter(["a + b", "b + a", "0 + a + b"])

    def script(seen):
        if "verdict" in seen.tools:
            return call("verdict", passed=True, ranking=[2, 1, 3], reasons="Two is neatest.")
        if seen.results:
            return "Fixed."
        return call("edit", path="calc.py", old_string="a - b", new_string=next(fixes))

    async with pager(script, (100, 40), choices={"mode": "race"}, assume_yes=True) as user:
        user.say("fix add")
        await user.see("❯ 1. Attempt B", "Two is neatest.", "+ def add")
        first = next(line for line in user.lines if "+ def add" in line)
        user.press("down")
        await user.until(lambda: "+ def add" in user.screen and first not in user.lines)
        second = next(line for line in user.lines if "+ def add" in line)
        user.press("enter")
        await user.see("Done", "1 file changed")
        assert second.partition("+ ")[2].strip(" │") == calc.read("calc.py").strip()


async def test_goal_runs_from_its_command(pager, calc):
    def script(seen):
        if "verdict" in seen.tools:
            return call("verdict", passed=True)
        return "Fixed." if seen.results else FIX

    async with pager(script, (100, 40), assume_yes=True) as user:
        user.say("/goal make it add")
        await user.see("tests passed", "sceptics passed", "Done")


async def test_a_plan_is_sent_back_then_approved_as_the_file_now_stands(pager, calc):
    propose = call("plan", topic="add", markdown=PLAN)
    finish = call("todo", rows=[{"id": "1", "status": "done"}])

    def script(seen):
        if "plan" in seen.tools:
            return propose
        return finish if "approved" in seen.last else "Built."

    async with pager(script, (80, 30)) as user:
        user.say("/plan fix add")
        await user.see("a approve", "│ minus ├")
        user.press("s")
        await user.see("What should change")
        user.press(*"be brief", "enter")
        await user.until(lambda: any("be brief" in each.last for each in user.model.requests))
        await user.idle()
        await user.see("a approve")
        for file in (calc.root / ".oceancode/plans").iterdir():
            file.write_text(PLAN.replace("Swap it", "My own words"))
        user.press("a")
        await user.see("Built.", "Plan 1/1", " Build ·")
        user.press("ctrl+t")
        await user.see("✓ My own words")


async def test_a_plan_left_for_later_comes_back_and_can_be_abandoned(pager, calc):
    async with pager([call("plan", topic="add", markdown=PLAN)]) as user:
        user.say("/plan fix add")
        await user.see("Esc later")
        user.press("escape")
        await user.see_no("Esc later")
    async with pager(resume="last") as user:
        await user.see("q abandon")
        user.press("q")
        await user.see("Plan abandoned")
    assert len(list((calc.root / ".oceancode/plans").iterdir())) == 1


async def test_a_slip_is_mended_in_a_sentence_that_a_card_interrupts(pager, monkeypatch):
    monkeypatch.setattr(card, "KEY_GUARD_SECONDS", 600)
    async with pager([TOUCH]) as user:
        user.say("go")
        await user.see("Permission")
        # The whole card is visible, so it offers no scrolling.
        assert "PgUp" not in user.screen
        user.press(*"anx", "backspace", "d")
        await user.until(lambda: user.draft == "and")


async def test_no_line_of_a_long_command_is_shown_in_part(pager):
    rows = [f"touch {number:02}{'x' * 60}-end" for number in range(40)]
    async with pager([call("bash", command="\n".join(rows))]) as user:
        user.say("go")
        await user.see("↓ more", "PgUp/PgDn scroll")
        assert "touch" not in next(line for line in user.lines if "↓ more" in line)


async def test_a_stopped_call_is_not_shown_as_failed(pager):
    async with pager([[call("question", question="Which?"), TOUCH]]) as user:
        user.say("go")
        await user.see("─ Question")
        user.press("escape")
        await user.see("■ question Which?  interrupted", "■ bash  not run")
        assert "✗" not in user.screen


async def test_a_paused_goal_gives_its_gaps_once(pager, calc):
    async with pager(lambda seen: "Nothing to do.", (100, 60)) as user:
        user.say("/goal add")
        await user.see("■ paused: pass", "type guidance")
        assert user.screen.count("Your next prompt is taken as guidance") == 1


async def test_a_sentence_typed_at_a_plan_becomes_notes_and_approves_nothing(pager, calc):
    async with pager([call("plan", topic="add", markdown=PLAN), "I will."]) as user:
        user.say("/plan fix add")
        await user.see("a approve")
        user.press(*"Make", "enter")
        await user.see("Plan sent back", "I will.")
        assert user.model.requests[-1].last.endswith("Make")


async def test_cards_in_the_history_are_neither_opened_nor_counted(pager, project):
    session = (await project.run("the first task", ["Finished."])).result["session"]
    old = {"type": "ask", "t": 1, "kind": "question", "agent": "lead", "who": "the lead"}
    old |= {"call": None}
    old |= {"title": "An old card", "body": "", "format": "text", "options": [], "free_text": True}
    stored = [old | {"id": "k1"}, {"type": "ask_closed", "t": 1, "id": "k1"}, old | {"id": "k2"}]
    (log,) = SessionStore(project.root).find(session).glob("*.jsonl")
    with log.open("a") as file:
        file.writelines(f"{json.dumps(event, separators=(',', ':'))}\n" for event in stored)
    async with pager([TOUCH], resume=session) as user:
        assert sum(event["type"] == "ask" for event in user.app.session.client.history()) == 2
        user.press("ctrl+home")
        await user.see("the first task", "Finished.", "Say what to build")
        assert not user.main.cards.waiting
        user.say("go")
        await user.see("1. Yes, once")
        assert len(user.main.cards.waiting) == 1
        assert "An old card" not in user.screen
