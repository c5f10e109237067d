"""A small model's words as calls, with a scripted model in its place."""

import json
from types import SimpleNamespace

import pytest

from oceancode import (
    Endpoint,
    Finish,
    Message,
    ModelInfo,
    Provider,
    ProviderSpec,
    Request,
    TextDelta,
    ToolResult,
    Usage,
    hookimpl,
)
from oceancode.model.response import Response
from oceancode.testing.conformance import user

CALC = "def add(a, b):\n    return a - b\n"
FIXED = CALC.replace("-", "+")


class Talk:
    """Stands in for the server, which repeats an opening, and for the engine with its tools.

    `replies` are what the model writes freely, and `picks` what it chooses under each grammar.
    """

    def __init__(self, files, *replies, tools=("read", "write"), refused=(), **picks):
        self.picks = {"action": "edit", "told": "Yes", "shrink": "No", **picks}
        self.choices = []
        self.files, self.replies, self.refused = dict(files), list(replies), refused
        schema = {"properties": {"reasons": {"type": "array"}}}
        self.tools = [{"name": name, "parameters": schema} for name in tools]
        self.history, self.asked, self.calls = [], [], []

    async def stream(self, request):
        last = request.messages[-1]
        opening = last.text if last.role == "assistant" else ""
        if grammar := request.info.traits["body"].get("grammar"):
            self.choices.append(request)
            reply = self.pick(request, json.loads(f"[{grammar[9:].replace(' | ', ',')}]"))
        else:
            self.asked.append(request)
            reply = self.replies.pop(0)
        for character in opening + reply:
            yield TextDelta(character)
        yield Usage(100, 10)
        yield Finish("length" if reply.endswith("…") else "end")

    def pick(self, request, options):
        if "Yes" in options:
            question = "shrink" if "shorter?" in request.messages[-1].text else "told"
        else:
            question = "action" if "explain" in options else "which"
        pick = self.picks.get(question, max(options, key=len))
        assert pick in options or pick.endswith("…")
        return pick

    def run(self, call):
        arguments = json.loads(call.arguments)
        self.calls.append((call.name, arguments))
        path, text = arguments.get("path"), "Done."
        if (call.name, path) in self.refused:
            return ToolResult(call.id, call.name, "permission denied", True)
        if call.name == "read" and path not in self.files:
            return ToolResult(call.id, call.name, f"{path} does not exist", True)
        if call.name == "read":
            text = "\n".join(f"{n}\t{s}" for n, s in enumerate(self.files[path].splitlines(), 1))
        elif call.name == "write":
            self.files[path], text = arguments["content"], f"Wrote {path}."
        return ToolResult(call.id, call.name, text)

    async def say(self, prompt):
        from oceancode_provider_local.small import SmallModel

        self.history.append(user(prompt))
        for _ in range(3):
            request = Request(
                "m", ModelInfo(), Endpoint("local"), "Long.", self.history, self.tools
            )
            response = Response()
            provider = SimpleNamespace(stream=lambda asked: SmallModel(self, asked).step())
            await response.gather(provider, request, lambda _: None)
            self.history.append(Message("assistant", tuple(response.parts)))
            if not response.calls:
                assert not self.replies
                return response.text
            self.history.append(user(*map(self.run, response.calls)))
        raise AssertionError("the turn does not settle")


async def test_a_fix_is_a_read_a_diagnosis_a_write_and_a_report():
    talk = Talk({"calc.py": CALC + "\n"}, " it subtracts.", FIXED.rstrip(), action="fix")
    report = await talk.say("Fix the bug in `calc.py`.")
    assert [name for name, _ in talk.calls] == ["read", "write"]
    assert talk.files == {"calc.py": FIXED + "\n"}
    assert report == "Wrote calc.py.\nNothing was run to test this, so check the change."
    question, opening = talk.asked[1].messages
    assert CALC in question.text
    assert "it subtracts" in opening.text
    assert not any(asked.tools or "Long" in asked.system for asked in talk.asked)


@pytest.mark.parametrize("prompt", ["fix calc.py", "Do not change calc.py", "修改calc.py"])
@pytest.mark.parametrize(
    ("picks", "writes"),
    [
        ({"action": "edit", "told": "Yes"}, True),
        ({"action": "create", "told": "Yes"}, True),
        ({"action": "explain", "told": "Yes"}, False),
        ({"action": "edit", "told": "No"}, False),
        ({"action": "ed…"}, False),
        ({"told": "Ye…"}, False),
    ],
)
async def test_two_choices_must_agree_on_a_write_whatever_the_words(prompt, picks, writes):
    talk = Talk({"calc.py": CALC}, FIXED, **picks)
    report = await talk.say(prompt)
    assert talk.files == {"calc.py": FIXED if writes else CALC}
    assert ("No file was changed" in report) != writes
    assert not any("a - b" in each.text for asked in talk.choices for each in asked.messages)


@pytest.mark.parametrize(
    ("prompt", "picks", "written"),
    [
        ("create new.py, which uses calc.py", {"action": "create"}, ["new.py"]),
        ("make test_calc.py pass by editing calc.py", {"which": "calc.py"}, ["calc.py"]),
        ("test calc.py in test_calc.py", {"which": "test_calc.py"}, ["test_calc.py"]),
        ("rename add to plus in calc.py and ./src/b.py.", {}, ["calc.py", "src/b.py"]),
        ("rename add to plus in calc.py and mian.py", {}, ["calc.py"]),
        ("update calc.py with os.path, e.g. as in https://x.org/a.py", {}, ["calc.py"]),
    ],
)
async def test_which_files_are_written(prompt, picks, written):
    files = dict.fromkeys(["calc.py", "test_calc.py", "src/b.py"], CALC)
    talk = Talk(files, *["x"] * len(written), **picks)
    await talk.say(prompt)
    assert [arguments["path"] for name, arguments in talk.calls if name == "write"] == written


@pytest.mark.parametrize(
    ("prompt", "picks", "replies", "words"),
    [
        ("delete calc.py", {"action": "shell"}, [], "not run, move or delete"),
        ("what is in calk.py?", {"action": "explain"}, [], "calk.py does not exist"),
        ("what is in calc.py?", {"action": "explain"}, [" "], "gave no answer"),
        ("calc.py is odd", {"told": "No"}, ["I fixed it."], "say plainly what to change"),
        ("change calc.py or b.py", {"which": "calc…"}, ["Which?"], "No file was changed"),
    ],
)
async def test_the_report_says_why_nothing_was_done(prompt, picks, replies, words):
    talk = Talk({"calc.py": CALC}, *replies, **picks)
    assert words in await talk.say(prompt)
    assert talk.files == {"calc.py": CALC}


async def test_one_file_is_never_written_over_another():
    files = {"calc.py": CALC, "test_calc.py": "from calc import add\nassert add(a, b) == 3\n"}
    talk = Talk(files, files["test_calc.py"], which="calc.py")
    await talk.say("change calc.py to suit test_calc.py")
    assert (talk.files, len(talk.asked)) == (files, 1)


async def test_a_file_shrinks_if_the_model_is_sure_that_this_was_asked():
    talk = Talk({"calc.py": CALC * 30}, CALC, shrink="Yes")
    await talk.say("calc.py repeats itself")
    assert talk.files == {"calc.py": CALC}


@pytest.mark.parametrize(
    ("prompt", "text", "replies", "words"),
    [
        ("change calc.py", CALC, [CALC, " edit.", CALC], "proposed no change"),
        ("change calc.py", CALC, [""], "proposed no change"),
        ("change calc.py", CALC, ["def add(…"], "did not finish"),
        ("change calc.py", CALC * 30, [FIXED], "only a part"),
        ("change calc.py", CALC, ["calc.py:"], "wrote its name"),
        ("change calc.py", CALC * 300, [], "too long"),
        ("change calc.py", "caf\ufffd\n", [], "not UTF-8"),
        ("fix calk.py", CALC, [], "calk.py does not exist"),
        ("fix the bug", CALC, ["It is fixed."], "No file was changed"),
    ],
)
async def test_a_doubtful_write_is_not_made_and_the_report_says_so(prompt, text, replies, words):
    talk = Talk({"calc.py": text}, *replies)
    assert words in await talk.say(prompt)
    assert talk.files == {"calc.py": text}


async def test_refusals_are_reported_and_an_unread_file_is_not_overwritten():
    talk = Talk({"a.py": CALC, ".env": "A=1"}, "x", refused=[("write", "a.py"), ("read", ".env")])
    talk.picks["action"] = "create"
    assert await talk.say("change a.py") == "a.py was not written: permission denied"
    assert "permission denied" in await talk.say("add B to .env")
    assert talk.files == {"a.py": CALC, ".env": "A=1"}


async def test_a_mere_copy_gets_one_more_try():
    talk = Talk({"calc.py": CALC}, CALC, " use +.", FIXED)
    await talk.say("make calc.py add")
    assert talk.files == {"calc.py": FIXED}


async def test_a_read_only_agent_only_talks():
    talk = Talk({"calc.py": CALC}, "Use +.", tools=["read"])
    assert await talk.say("fix calc.py") == "Use +.\n\nNo file was changed."
    assert not talk.choices


async def test_a_follow_up_reads_the_same_files_afresh():
    talk = Talk({"calc.py": CALC}, "It subtracts.", action="explain")
    assert await talk.say("What does calc.py do?") == "It subtracts.\n\nNo file was changed."
    talk.replies, talk.picks["action"] = [FIXED], "edit"
    await talk.say("make it add")
    assert [name for name, _ in talk.calls] == ["read", "read", "write"]
    assert talk.choices[1].messages[-1].text == "make it add"


async def test_the_file_to_be_written_is_attached_even_if_others_are_not():
    files = {f"{name}.py": f"{name} = 1\n" * 900 for name in "ab"}
    talk = Talk(files, files["a.py"].replace("1", "2"), which="a.py")
    await talk.say("make a.py like b.py")
    shown = talk.asked[0].messages[0].text
    assert "a = 1" in shown
    assert "b.py is left out" in shown


async def test_files_that_are_both_written_are_shown_one_at_a_time():
    talk = Talk({"a.py": "a = 1\n", "b.py": "b = 1\n"}, "a = 2", "b = 2")
    await talk.say("double the numbers in a.py and b.py")
    shown = [asked.messages[0].text for asked in talk.asked]
    assert [("a = 1" in text, "b = 1" in text) for text in shown] == [(True, False), (False, True)]


async def test_a_files_own_code_blocks_do_not_end_it():
    talk = Talk({"a.md": "```\nx\n```\n"}, "```\ny\n```")
    await talk.say("change x to y in a.md")
    assert talk.asked[0].info.traits["body"]["stop"] == ["\n````"]
    assert talk.files["a.md"] == "```\ny\n```\n"


async def test_a_verdict_carries_its_gap_and_ranks_every_attempt():
    said = json.dumps({"reason": "It subtracts.", "passed": False, "best": 2})
    talk = Talk({"calc.py": CALC}, said, tools=["read", "verdict"])
    assert await talk.say("fix calc.py\n\nAttempt 1\n\nAttempt 2\n\nAttempt 3") == "Not passed."
    why = ["It subtracts."]
    verdict = {"passed": False, "gaps": why, "reasons": why, "ranking": [2, 1, 3]}
    assert talk.calls[-1] == ("verdict", verdict)


@pytest.fixture
def in_the_engine(project):
    """With the real tools."""
    from oceancode_provider_local.small import HISTORY_TOKENS, SmallModel

    async def run(prompt, *replies, **picks):
        talk = Talk({}, *replies, **picks)

        class Small(Provider):
            def stream(self, request):
                return SmallModel(talk, request).step()

        spec = ProviderSpec("small", Small, unknown_model=ModelInfo(HISTORY_TOKENS))
        plugin = SimpleNamespace(oceancode_providers=hookimpl(lambda: [spec]))
        return (await project.run(prompt, model="small/m", plugins={"small": plugin})).result

    return run


@pytest.mark.parametrize("copies", [1, 175])
async def test_a_file_keeps_its_bom_and_line_ends(project, in_the_engine, copies):
    def saved(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    project.write("calc.py", saved(f"{CALC}\n" * copies))
    result = await in_the_engine("change calc.py", f"{FIXED}\n" * copies)
    assert project.read("calc.py") == saved(f"{FIXED}\n" * copies)
    assert (result["reason"], result["files"], result["steps"]) == ("done", ["calc.py"], 3)
    assert result["text"].startswith("Wrote calc.py")


async def test_new_and_empty_files_are_written_and_permissions_hold(project, in_the_engine):
    project.write("empty.py", "")
    await in_the_engine("create new.py", "a = 1", action="create")
    await in_the_engine("add b to empty.py", "b = 1")
    project.configure(permissions={"edit": "deny"})
    refused = await in_the_engine("change new.py", "a = 2")
    assert (project.read("new.py"), project.read("empty.py")) == ("a = 1\n", "b = 1\n")
    assert refused["text"].startswith("new.py was not written")


def test_a_diff_names_each_file_once():
    from oceancode_provider_local.small.names import named_files

    diff = "diff --git a/calc.py b/calc.py\n--- a/calc.py\n+++ b/calc.py"
    assert named_files(f"Is it fixed?\n{diff}") == ["calc.py"]
    assert named_files("fix a/calc.py") == ["a/calc.py"]


@pytest.mark.parametrize(
    ("prompt", "name"),
    [
        ("请修改src/calc.py中的错误", "src/calc.py"),
        ("calc.pyを直して", "calc.py"),
        ("calc.py를 고쳐 줘", "calc.py"),
        ("explain 説明.md", "説明.md"),
        ("lies größe.txt", "größe.txt"),
    ],
)
def test_a_name_is_found_in_other_scripts(prompt, name):
    from oceancode_provider_local.small.names import named_files

    assert named_files(prompt) == [name]
