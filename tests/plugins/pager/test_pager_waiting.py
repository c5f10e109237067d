"""What waits while a run goes on: parked cards, a pause, and a job that has fallen silent."""

from oceancode.testing import FastClock, Reply, call

NEVER = Reply("late", delay=600)
COLOUR = call("question", question="Which colour?", options=["Red", "Blue"])
SIZE = call("question", question="Which size?", options=["Small", "Large"])


def open_cards(user):
    return user.app.session.activity.cards


async def test_parked_cards_are_put_aside_and_answered_in_any_order(pager, project):
    project.configure(away={"park_after": "0.01s"})
    async with pager([COLOUR, SIZE, NEVER]) as user:
        user.say("go")
        await user.until(lambda: len(user.model.requests) == 3)
        await user.see("Question · parked · 1 more waiting", "Esc put aside")
        user.press("escape")
        await user.see("? 2 parked cards", "Working", "Type to steer")
        await user.see("◌ question Which size? · parked")
        user.say("/cards")
        await user.see("1. Red")
        user.press("right")
        await user.see("1. Small")
        user.press("2", "enter")
        await user.see("1. Red")
        await user.until(lambda: open_cards(user) == {"k1"})

        user.press("escape")
        await user.see("? 1 parked card")
        user.press(*"a draft", "tab")
        await user.see("❯ 1. Red")
        user.press("escape")
        await user.see("? 1 parked card", "❯ a draft")
        user.app.session.client.send({"type": "answer", "id": "k1", "choice": 0})
        await user.see("Answered elsewhere: Red")
        await user.see_no("parked card")
        assert user.app.session.client.running


async def test_a_card_that_holds_up_work_is_shown_past_those_put_aside(pager, project):
    project.configure(away={"park_after": "10m"})
    clock = FastClock()
    async with pager([COLOUR, SIZE], clock=clock) as user:
        user.say("go")
        await user.see("1. Red", "Esc cancel")
        await clock.advance(600)
        await user.see("Question · parked · 1 more waiting", "1. Red")
        user.press("escape")
        await user.see("? 1 parked card", "1. Small", "Esc cancel")
        assert open_cards(user) == {"k1", "k2"}


async def test_a_pause_is_shown_once_and_until_it_ends(pager):
    clock = FastClock()
    async with pager([Reply(fault="rate-limit", retry_after=600), NEVER], clock=clock) as user:
        user.say("go")
        await user.see("◌ Paused until", "is spent — paused until")
        assert user.screen.count("is spent") == 1 and "↻" not in user.screen
        await clock.advance(600)
        await user.see("The pause is over", "Working")


async def test_a_sub_agents_silent_job_shows_in_the_leads_transcript(pager):
    async with pager() as user:
        line = 'command "[b]make" has been silent for 15m'
        session = user.app.session.client._host._session
        session.record({"type": "silent", "agent": "a1", "id": "j1", "line": line})
        await user.see(f"◌ {line}")


async def test_a_plan_that_is_reviewed_elsewhere_closes_here(pager, project):
    async with pager() as user:
        session = user.app.session.client._host._session
        session.record({"type": "plan_proposed", "path": str(project.write("p.md", "The plan"))})
        await user.until(lambda: user.app.session.activity.proposed_plan)
        user.say("/plan")
        await user.see("a approve")
        user.app.session.client.send({"type": "review_plan", "decision": "abandon"})
        await user.see("Plan abandoned")
        assert user.app.screen is user.main
