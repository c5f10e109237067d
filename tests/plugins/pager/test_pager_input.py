"""These tests follow what the terminal sends, and what the user has queued, to the model."""

import pytest
from PIL import Image

from oceancode.testing import Reply, call
from oceancode_pager import sequences
from oceancode_pager.sequences import WholeSequences

NEVER = Reply("late", delay=600)


def committed(text):
    return f"\x1b[0;;{':'.join(str(ord(each)) for each in text)}u"


def images_in(request):
    return [part for each in request.messages for part in each.parts if hasattr(part, "media_type")]


@pytest.mark.parametrize("size", [1, 7, 4096])
@pytest.mark.parametrize(
    ("sent", "keys"),
    [
        (committed("你好世界啊" * 30), [*"你好世界啊" * 30]),
        (committed("a\r\x1b\x9bb") + "\x1b[0;;9999999:55296u\x1b[0u\x1b[9999999u", ["a", "b"]),
        (
            "\x1b[97;;97u\x1b[97:65;2:1;65u\x1b[13;2u\x1b[27u\x1b[99;5u",
            [*"aA", "shift+enter", "escape", "ctrl+c"],
        ),
        ("\x1b[?62;4;6;22;28;52;314;400;401;402c\x1b[?1u\x1b[999z\x1b[12\x1b[Ax", ["up", "x"]),
        ("\x1b[[A\x1bOP\x1b[1;5:1D\x1b\x1b[B", ["f1", "f1", "ctrl+left", "escape", "down"]),
    ],
)
def test_no_part_of_an_escape_sequence_is_taken_for_typing(sent, keys, size):
    parser = WholeSequences()
    reads = (sent[start : start + size] for start in range(0, len(sent), size))
    assert [event.key for read in reads for event in parser.feed(read)] == keys


async def test_an_input_methods_text_reaches_the_draft_and_a_card(pager, monkeypatch):
    parser = WholeSequences()
    monkeypatch.setattr(sequences, "ESCAPE_DELAY", 0)

    def send(data):
        for event in [*parser.feed(data), *parser.tick()]:
            user._post(event)

    async with pager([call("question", question="Name?"), "Named."]) as user:
        send(f"{committed('你好世界啊')}\x1b]11;rgb:00/00/00\x1b\\\x1b[200~ ~1\x1b[201~\x1b[?1u\r")
        await user.see("Name?")
        send(f"{committed('海洋代码助手')}\r")
        await user.see("Named.")
        await user.idle()
        assert user.model.requests[0].task == "你好世界啊 ~1"
        assert "海洋代码助手" in user.model.requests[1].last
        send("\x1b\x1b")
        await user.see("─ Rewind")


async def test_esc_and_enter_send_what_is_queued_once_and_in_order(pager, project):
    Image.new("RGB", (4, 4)).save(project.root / "shot.png")
    async with pager([NEVER, NEVER, NEVER, "Corrected."]) as user:
        requests = user.model.requests
        user.say("start")
        await user.until(lambda: requests)
        user.say("use tabs")
        user.paste("shot.png")
        user.say("like this")
        await user.see("Queued 2")
        (project.root / "shot.png").unlink()
        user.press("up")
        await user.see("❯ [Image #2] like this", "Queued 1")
        user.press("enter")
        await user.see("Queued 2")
        user.press("escape", "enter", "enter")
        await user.until(lambda: len(requests) == 2)
        assert " ".join(requests[1].text.split()) == "start use tabs [Image #2] like this"
        assert len(images_in(requests[1])) == 1

        await user.see_no("Queued")
        user.press(*"no, spaces", "escape", "enter")
        await user.until(lambda: len(requests) == 3)
        assert requests[2].last.endswith("no, spaces")

        user.say("four of them")
        await user.see("Queued 1")
        user.press("escape")
        await user.see("Enter sends the queued prompt")
        user.press("enter")
        await user.see("Corrected.")
        assert requests[3].text.count("four of them") == 1


async def test_a_completed_name_attaches_its_file_or_image(pager, project):
    project.write("my notes.txt", "the secret of the notes\n")
    Image.new("RGB", (4, 4)).save(project.root / "my shot.png")
    async with pager(["Seen."]) as user:
        for typed, shown in [("@notes", "❯ my notes.txt"), ('@"my s', "❯ my shot.png")]:
            user.type(typed)
            await user.see(shown)
            user.press("tab")
        user.press("enter")
        await user.see("Seen.")
        [request] = user.model.requests
        assert '@"my notes.txt" @"my shot.png"' in request.text
        assert "the secret of the notes" in request.text
        assert len(images_in(request)) == 1
