"""Which keys answer a card, which are words for it, and which belong to the prompt."""

import asyncio

import pytest

from oceancode.testing import Reply
from oceancode_pager.widgets import card

OPTIONS = [{"label": "Approve"}, {"label": "Send back", "takes_text": True}, {"label": "No"}]


async def show(user, **changes):
    """Put up a card, and return the list to which its answer is added."""
    answers = []
    content = {"id": "k1", "kind": "approval", "agent": "lead", "title": "Well?", "body": ""}
    content |= {"format": "markdown", "options": OPTIONS, "free_text": False}
    user.main.cards.put(card.Card(content | changes, answers.append))
    await user.see("1. Approve")
    return answers


async def test_words_that_begin_with_a_digit_are_words(pager):
    async with pager() as user:
        answers = await show(user, free_text=True)
        user.press("3")
        await user.see("❯ 3. No", "Enter choose 3")
        user.press(*" at most")
        await user.see_no("❯ 3. No")
        user.press("enter")
        await user.until(lambda: answers)
        assert answers == [{"choice": None, "text": "3 at most"}]

        answers = await show(user, free_text=True)
        user.say("1. is wrong,\rdo not build this")
        await user.until(lambda: answers)
        assert answers == [{"choice": None, "text": "1. is wrong, do not build this"}]

        answers = await show(user, free_text=True)
        user.press("1", "up", "enter")
        await user.until(lambda: answers)
        assert answers == [{"choice": 2, "text": ""}]


@pytest.mark.parametrize("free_text", [False, True])
async def test_a_draft_keeps_the_keys_until_it_is_sent_or_left(pager, free_text):
    async with pager([Reply("late", delay=600)], (80, 30)) as user:
        user.type("add ")
        await user.see("❯ add")
        answers = await show(user, free_text=free_text)
        user.press(*"1 more", "enter")
        await user.until(lambda: user.model.requests)
        await user.see("❯ 1. Approve")
        assert (user.model.requests[0].task, answers) == ("add 1 more", [])


async def test_early_keys_go_to_the_draft_and_tab_goes_to_the_card(pager, monkeypatch):
    async with pager() as user:
        monkeypatch.setattr(card, "KEY_GUARD_SECONDS", 600)
        answers = await show(user)
        user.press("enter", "1")
        await user.see("❯ 1  ", "Tab answer this card")
        monkeypatch.setattr(card, "KEY_GUARD_SECONDS", 0)
        user.main.cards.guard_keys()
        user.press(*"1 more", "tab", "3")
        await user.until(lambda: answers)
        assert (user.draft, answers) == ("11 more", [{"choice": 2, "text": ""}])


async def test_words_for_a_card_that_goes_away_are_kept(pager):
    async with pager() as user:
        await show(user, free_text=True)
        user.type("not so")
        await user.see("not so")
        user.main.cards.withdraw("k1")
        await user.see("❯ not so")


async def test_no_draft_is_sent_past_a_card_of_the_pagers_own(pager):
    async with pager() as user:
        asked = asyncio.create_task(user.main.confirm("trust", "Trust them?", "Yes", "No"))
        await user.see("Trust them?")
        user.type("go")
        await user.see("❯ go")
        user.press("enter")
        await user.see("❯ 1. Yes")
        user.press("2")
        await user.until(asked.done)
        assert (asked.result(), user.draft, user.model.requests) == (1, "go", [])


async def test_a_card_follows_its_file(pager, project, monkeypatch):
    monkeypatch.setattr(card, "FILE_POLL_SECONDS", 0.02)
    spec = project.write("draft.md", "The first text")

    async def edit(path):
        path.write_text("From the editor")

    async with pager(size=(160, 24)) as user:
        user.app.terminal.edit = edit
        answers = await show(user, free_text=True, file=str(spec))
        await user.see(str(spec), "The first text", "Ctrl+X edit")
        user.press("ctrl+y", "ctrl+x")
        await user.see("From the editor")
        assert user.app.clipboard == str(spec)
        spec.write_text("From another window")
        await user.see("From another window")
        spec.unlink()
        await user.see("cannot be read")
        assert not answers


async def test_a_text_that_was_not_shown_is_not_approved(pager, project, monkeypatch):
    monkeypatch.setattr(card, "FILE_POLL_SECONDS", 600)
    spec = project.write("draft.md", "The first text")
    async with pager() as user:
        answers = await show(user, free_text=True, file=str(spec))
        spec.write_text("Saved a moment ago")
        user.press("enter")
        await user.see("Saved a moment ago", "has just changed")
        assert not answers
        user.press("enter")
        await user.until(lambda: answers)
