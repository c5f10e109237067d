import re

import pytest
from rich.cells import cell_len

from oceancode.clock import Clock
from oceancode.engine.agent import live_output
from oceancode.session.session import Session
from oceancode.session.store import SessionStore
from oceancode.testing import Reply, call
from oceancode_pager.transcript import feed

ANSWERS = 300


@pytest.fixture
def long_session(project, monkeypatch):
    monkeypatch.setattr(feed, "MAX_BLOCKS", 100)
    session = Session(SessionStore(project.root).new(), project.root, Clock())
    for number in range(ANSWERS):
        session.record({"type": "message", "agent": "lead", "sender": "user", "text": "more"})
        parts = [{"kind": "text", "text": f"answer-{number}."}]
        session.record(
            {"type": "response", "agent": "lead", "model": "m", "parts": parts, "context": 1}
        )
    session.close()
    return session.log.path


def numbers(reader):
    text = "\n".join(reader.render_line(y).text for y in range(reader.size.height))
    return [int(number) for number in re.findall(r"answer-(\d+)\.", text)]


async def test_all_of_a_long_session_scrolls_by_while_little_of_it_is_held(pager, long_session):
    async with pager(resume="last") as user:
        await user.see(f"answer-{ANSWERS - 1}.")
        reader = user.main.transcript
        for direction, end in ((-1, 0), (1, ANSWERS - 1)):
            seen = set(numbers(reader))
            for _ in range(ANSWERS):
                reader.action_page(direction)
                shown = numbers(reader)
                assert shown == list(range(shown[0], shown[-1] + 1))
                assert len(reader.document.blocks) <= feed.MAX_BLOCKS
                seen |= set(shown)
            assert seen == set(range(ANSWERS))
            assert end in numbers(reader)
        assert reader.document.following


async def test_new_events_leave_a_reader_of_old_ones_in_place(pager, long_session):
    async with pager(["The newest."], resume="last") as user:
        user.press("ctrl+home")
        await user.see("Ocean Code", "answer-0.", "↓ Ctrl+End")
        user.app.session.client.send({"type": "prompt", "text": "go"})
        await user.idle()
        assert "answer-0." in user.screen
        user.press("ctrl+end")
        await user.see("The newest.")
        assert user.screen.count("The newest.") == 1


async def test_a_damaged_entry_hides_no_other(pager, long_session):
    with long_session.open("a") as log:
        log.write('{"type":"check","t":1}\n{"type":"turn_ended","t":1,"state":"x","line":7}\n')
    async with pager(resume="last") as user:
        await user.see(f"answer-{ANSWERS - 1}.")


async def test_a_call_and_a_thought_fold_open(pager, project):
    project.write("a.txt", "first secret\nsecond\n")
    thinking = "Hmm. " * 30 + "The very end."
    async with pager(
        [Reply(thinking=thinking, calls=[call("read", path="a.txt")]), "Read."]
    ) as user:
        user.say("go")
        await user.see("read a.txt  2 lines", "Worked for")
        await user.idle()
        await user.click("read a.txt")
        await user.see("first secret")
        assert "very end." not in user.screen
        user.press("ctrl+o")
        await user.see("very end.", "first secret")


async def test_a_drag_selects_and_copies(pager):
    async with pager(["alpha beta\n\n```\ngamma\n    delta\n```"]) as user:
        user.say("go")
        await user.see("Worked for")
        await user.idle()
        start, (x, y) = await user.find("gamma"), await user.find("delta")
        await user.pilot.mouse_down(offset=start)
        await user.pilot.hover(offset=(x + 2, y))
        await user.pilot.mouse_up(offset=(x + 2, y))
        await user.until(lambda: user.app.clipboard == "gamma\n    del")
        user.say("/copy")
        await user.until(lambda: user.app.clipboard.startswith("alpha beta\n\n```"))


async def test_a_copied_answer_is_the_text_that_was_shown(pager):
    async with pager(["half \ud83d\tand \x1b[201~ more"]) as user:
        user.say("go")
        await user.see("Worked for")
        await user.idle()
        user.say("/copy")
        await user.until(lambda: "Copied" in user.screen or "error" in user.screen)
        assert user.app.clipboard == "half \ufffd\tand  more"


@pytest.mark.parametrize("no_colour", [False, True])
async def test_escapes_markup_and_wide_characters_stay_text(pager, project, monkeypatch, no_colour):
    if no_colour:
        monkeypatch.setenv("NO_COLOR", "1")
    nasty = "[bold]x[/] \x1b[2J\x1b]0;title\x07\x9b1m<b>y</b>\t" + "宽" * 60
    project.write("out", f"10%\r100%\n{nasty}\n")
    rows = [{"id": "1", "text": nasty, "status": "blocked"}]
    script = [call("todo", rows=rows), call("bash", command="tac out | tac"), f"{nasty} &#x202e;"]
    async with pager(script, (61, 36), assume_yes=True) as user:
        user.say(nasty)
        await user.see("Worked for", "│ 100%", "Plan 0/1")
        assert user.screen.count("[bold]x[/]") == 4, user.screen
        assert user.screen.count("<b>y</b>") == 4
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", user.screen)
        assert {cell_len(line) for line in user.lines} == {61}
        styles = [each.style for line in user.strips for each in line if each.style]
        colours = [colour for style in styles for colour in (style.color, style.bgcolor) if colour]
        assert all(colour.is_default for colour in colours) == no_colour


async def test_only_the_visible_end_of_a_very_long_answer_is_drawn(pager):
    answer = "\n\n".join(f"Paragraph {number}, of some length." for number in range(5000))
    async with pager([answer]) as user:
        user.say("go")
        await user.see("Paragraph 4999,", "Worked for")
        blocks = user.main.transcript.document.blocks
        assert len(blocks) > 50
        assert sum(block._drawn is not None for block in blocks) < 8


async def test_a_streaming_answer_is_drawn_and_then_replaced_once(pager):
    async with pager() as user:
        session = user.app.session.client._host._session
        for text in ("Half **an", " answer**"):
            session.emit({"type": "delta", "agent": "lead", "kind": "text", "text": text})
        await user.see("Half an answer")
        parts = [{"kind": "text", "text": "Half an answer, and the rest"}]
        session.record(
            {"type": "response", "agent": "lead", "model": "m", "parts": parts, "context": 1}
        )
        await user.see("and the rest")
        assert user.screen.count("Half") == 1


async def test_a_numbered_list_keeps_its_dots(pager):
    async with pager(["9. files\n10. tests\n11."]) as user:
        user.say("go")
        await user.see(" 9. files", "10. tests")


async def test_a_one_line_error_is_shown_to_its_end(pager):
    async with pager([call("nope"), "Oh."]) as user:
        user.say("go")
        await user.see("unknown tool", "write")


async def test_a_command_that_starts_with_a_quote_is_shown(pager):
    async with pager([call("bash", command='"echo" hello'), "Said."], assume_yes=True) as user:
        user.app.session.client.send({"type": "prompt", "text": "go"})
        await user.see("Said.", '✓ bash "echo" hello')


async def copied(user, first, last):
    start, (x, y) = await user.find(first), await user.find(last)
    user.app.copy_to_clipboard("")
    await user.pilot.mouse_down(offset=start)
    await user.pilot.hover(offset=(x + len(last) - 1, y))
    await user.pilot.mouse_up(offset=(x + len(last) - 1, y))
    await user.until(lambda: user.app.clipboard)
    return user.app.clipboard


async def test_a_copy_has_neither_wraps_nor_gutters(pager, project):
    words = " ".join(f"--word{number}" for number in range(9))
    code = f"curl  {words} https://example.com/{'宽' * 30}{'x' * 50} ends"
    answer = f"Run `{code}` now.\n\n> Quote {words}\n\n- Item {words}\n\n```sh\n{code}\n  fin\n```"
    project.write("new", f"added {words}\n    indented\n")
    project.write("out", f"printed {words}\n")
    script = [call("bash", command="tac out; cp new copy"), answer]
    async with pager(script, (50, 60), assume_yes=True) as user:
        user.say("go")
        await user.see("Worked for")
        await user.idle()
        assert await copied(user, "Run", "fin") == (
            f"Run {code} now.\n\nQuote {words}\n\n • Item {words}\n\n{code}\n  fin"
        )
        assert await copied(user, "printed", "indented") == (
            f"printed {words}\ncopy\nnew file\nadded {words}\n    indented"
        )


async def test_a_command_shows_its_wait_its_output_and_its_changes(pager, project, monkeypatch):
    monkeypatch.setattr(live_output, "FIRST_LOOK_SECONDS", 0.01)
    project.write("a.txt", "old\n")
    project.write(
        "s", "seq 7; until [ -e .git/go ]; do sleep 0.02; done; echo new >a.txt; seq 30|tee b >c"
    )
    script = [call("bash", command="sh s"), call("bash", command="seq 8 9; sleep 60")]
    async with pager(script, (80, 50), choices={"access": "ask"}) as user:
        user.say("go")
        await user.see("◌ bash sh s  waiting for your answer", "Allow the lead")
        user.press("enter")
        await user.see("⸬ bash sh s", "│ 3", "│ 7")
        assert "│ 2" not in user.screen and "waiting" not in user.screen
        project.write(".git/go", "")
        await user.see("✓ bash sh s  3 files +61 −1", "│ 7", "1 - old", "1 + new")
        await user.see("9 + 9", "… 21 more lines ▸", "c  +30 −0")
        await user.see("│ 9")
        user.press("escape")
        await user.see("■ bash seq 8 9; sleep 60  interrupted", "│ 9")
        await user.idle()

        user.say("!echo mine | tr a-z A-Z; sleep 60")
        await user.see("sleep 60  running", "│ MINE")
        user.press("escape")
        await user.see("exit code 130", "│ MINE")
        await user.see_no("sleep 60  running")


async def test_what_the_engine_tells_the_model_is_one_short_line(pager, project):
    session = Session(SessionStore(project.root).new(), project.root, Clock())
    message = {"type": "message", "agent": "lead", "sender": "engine"}
    session.record({**message, "sender": "user", "text": "see @calc.py"})
    session.record({**message, "text": "def add(): ...", "attached": "calc.py"})
    session.record({**message, "text": "The plan has 2 rows open. Next:\n- 1 [open] Add\nGo on."})
    session.close()
    async with pager(fork=session.id) as user:
        await user.see("▣ Attached calc.py ▸", "↻ The plan has 2 rows open ▸")
        await user.see(f"── Forked from session {session.id} ──")
        assert "def add" not in user.screen and "Go on" not in user.screen
        user.press("ctrl+o")
        await user.see("│ def add(): ...", "│ Go on.")
