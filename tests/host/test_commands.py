"""What a front end sends is checked before anything is done."""

import inspect
import random
import runpy
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

from oceancode import CannotRun, Command
from oceancode.host import queries
from oceancode.testing import call


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ({"type": "prompt"}, 'the command "prompt" needs the key "text"'),
        ({"type": "prompt", "txt": "go"}, 'unknown key "txt"; did you mean "text"?'),
        ({"type": "prompt", "text": 3}, '"text" must be text, not 3'),
        ({"type": "prompt", "text": "go", "images": "a.png"}, '"images" must be list of text'),
        ({"type": "promt", "text": "go"}, 'did you mean "prompt"?'),
        ({"text": "go"}, 'an object whose "type" is one of prompt'),
        ("go", 'an object whose "type" is one of prompt'),
        ({"type": "answer", "id": "k1", "choice": True}, '"choice" must be integer or null'),
        ({"type": "choose", "choices": {"model": 4}}, '"choices" must be object of text or null'),
        ({"type": "review_plan", "decision": "yes"}, '"approve" or "revise" or "abandon"'),
        ({"type": "call", "tool": "read", "arguments": []}, '"arguments" must be object'),
    ],
)
async def test_a_malformed_command_is_refused_by_name_and_changes_nothing(project, command, words):
    async with project.open([]) as user:
        before = list(user.client.history(start=0))
        with pytest.raises(CannotRun) as refusal:
            user.send(command)
        assert (list(user.client.history(start=0)), user.client.running) == (before, False)
    assert words in str(refusal.value)


async def test_no_jumble_of_a_command_raises_anything_else(project):
    rng = random.Random(12)
    values = [None, True, -1, 1.5, "", "x", "a1", "lead", [], ["x"], [1], {}, {"x": None}, {1: 2}]
    async with project.open(lambda seen: "Done.", interactive=False) as user:
        accepted = 0
        for _ in range(3000):
            hints = get_type_hints(rng.choice(get_args(Command)))
            command = {key: rng.choice(values) for key in hints if rng.random() < 0.8}
            command["type"] = get_args(hints["type"])[0]
            try:
                if command["type"] != "shell":
                    user.send(command)
                    accepted += 1
            except CannotRun:
                pass
    assert 100 < accepted < 2000


async def test_an_answer_that_names_no_option_leaves_the_card_open(project):
    project.configure(access="ask")
    async with project.open([call("bash", command="touch made.txt"), "Done."]) as user:
        user.prompt("go")
        card = await user.until("ask")
        with pytest.raises(CannotRun, match="has 4 options, and no option 4"):
            user.send({"type": "answer", "id": card["id"], "choice": 4, "text": ""})
        user.send({"type": "answer", "id": card["id"], "choice": 0, "text": ""})
        await user.finish()
    assert project.read("made.txt") == ""


async def test_a_prompt_for_an_unknown_mode_is_refused_at_once_during_a_run(project):
    async with project.open([call("question", question="Well?")]) as user:
        user.prompt("go")
        await user.until("ask")
        with pytest.raises(CannotRun, match='did you mean "goal"'):
            user.send({"type": "prompt", "text": "more", "mode": "gaol"})


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("job_output", {}, 'the query "job_output" needs the key "id"'),
        ("modes", {"widht": 3}, 'did you mean "width"?'),
        ("modes", {"width": "80"}, '"width" must be integer'),
        ("undo", {"force": "no"}, '"force" must be boolean'),
        ("undo", {"shown": {"files": 1}}, '"shown" must be UndoOutcome or null'),
        ("save_setting", {"key": "model", "value": {1}}, '"value" must be any JSON value'),
        ("_undo", {}, 'unknown query "_undo"'),
    ],
)
async def test_a_malformed_query_is_refused_by_name(project, name, arguments, words):
    async with project.open([]) as user:
        with pytest.raises(CannotRun) as refusal:
            await user.client.query(name, **arguments)
    assert words in str(refusal.value)


def test_the_declared_queries_are_those_that_are_answered():
    def shape(function):
        hints, parameters = get_type_hints(function), inspect.signature(function).parameters
        optional = {key for key, each in parameters.items() if each.default is not each.empty}
        return {key: hint for key, hint in hints.items() if key != "name"}, optional

    script = runpy.run_path(Path(__file__).parents[2] / "scripts" / "protocol.py")
    declared = {name: shape(each) for name, each in script["declared_queries"]().items()}
    groups = (getattr(queries, name) for name in queries.__all__ if name.endswith("Queries"))
    methods = {name: each for group in groups for name, each in vars(group).items()}
    assert declared == {name: shape(each) for name, each in methods.items() if name[0] != "_"}


async def test_only_one_front_end_can_take_a_queued_prompt_back(project):
    async with project.open([call("question", question="Well?")]) as user:
        user.prompt("Go")
        await user.until("ask")
        user.prompt("And then this")
        take_back = {"type": "stop", "id": (await user.until("queued"))["id"]}
        user.send(take_back)
        with pytest.raises(CannotRun, match="no longer waits"):
            user.send(take_back)
