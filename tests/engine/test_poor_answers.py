"""Answers that only look like the end of the work, and work that goes nowhere."""

from itertools import count, cycle

import pytest

from oceancode.testing import Reply, call

READ = call("read", path="a.txt")
CALLS_AS_TEXT = [
    "<function=bash>\n<parameter=command>ls</parameter>\n</function>",
    'I will look.\n```json\n{"name": "bash", "arguments": {"command": "ls"}}\n```\nIt is fixed.',
    '```\n{\n  "tool": "read",\n  "path": "a.txt"\n}\n```',
    '{"arguments": {"command": "ls"}, "name": "bash"}',
    "{'name': 'read', 'parameters': {'path': 'a.txt'}}",
    '{"type": "function", "function": {"name": "read", "arguments": "{}"}}',
    '<tool_call>[{"name": "func_name1", "arguments": {}}]</tool_call>',
    '[TOOL_CALLS]bash[ARGS]{"command": "ls"}',
    '<invoke name="bash"><parameter name="command">ls</parameter></invoke>',
    "<｜tool▁calls▁begin｜>bash",
    '<|channel|>commentary to=functions.bash {"command": "ls"}',
    '[bash(command="ls")]',
    'Let me run it.\n```python\nbash(command="ls")\n```',
    'Now I will run it:\n```json\n{\n  "name": "pytest",\n  "arguments": {}\n}\n```\nThat is all.',
    '```json\n{"name": "run_tests", "arguments": {}}\n```',
    'bash {"command": "ls"}',
    '{"bash": {"command": "ls"}}',
    "<read>\n<path>a.txt</path>\n</read>",
]
ANSWERS = [
    'The package is:\n```json\n{"name": "read", "version": "1.0"}\n```',
    'The server takes {"name": "get_weather", "arguments": {"city": "Oslo"}}.',
    "Qwen wraps a call in `<tool_call>`, or writes `<function=bash>`.",
    'For example:\n> ```json\n> {"name": "bash", "arguments": {"command": "ls"}}\n> ```',
    "The template:\n```jinja\n{% for call in calls %}<tool_call>{{ call }}{% endfor %}\n```",
    '```python\nfrom api import fetch\n\nfetch(url="https://example.com")\n```',
    "Run it with:\n```bash\npytest -q\n```",
    '```python\ndef read(path="a.txt"):\n    return write(path=path)\n```',
]


@pytest.mark.parametrize("empty", [Reply(), Reply(" \n"), Reply(thinking="All done, I think.")])
async def test_an_empty_reply_is_asked_for_again(project, empty):
    run = await project.run("go", [Reply("Let me look.", [READ]), empty, "It is not there."])
    assert (run.result["reason"], run.result["text"]) == ("done", "It is not there.")
    assert "Your reply was empty" in run.requests[2].last


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(), "gave no answer"),
        (Reply(thinking="On and on", stop="length"), "lower the effort"),
        (Reply(CALLS_AS_TEXT[0]), "wrote tool calls as text"),
        (Reply(CALLS_AS_TEXT[0], stop="length"), "wrote tool calls as text"),
    ],
)
@pytest.mark.parametrize("step_cap", [300, 2])
async def test_a_model_that_never_answers_is_not_done(project, reply, cause, step_cap):
    project.configure(bounds={"step_cap": step_cap})
    run = await project.run("go", [Reply("Let me look.", [READ]), *[reply] * 4])
    assert (run.result["reason"], run.result["text"]) == ("no-progress", reply.text)
    assert cause in run.result["detail"]
    assert (await project.run("again", ["Here."], resume="last")).result["text"] == "Here."


async def test_a_real_call_between_poor_answers_starts_the_count_again(project):
    steps = [[call("glob", pattern=f"*.{n}"), Reply(), Reply()] for n in range(4)]
    run = await project.run("go", [*(each for step in steps for each in step), "Done."])
    assert run.result["text"] == "Done."


@pytest.mark.parametrize("text", CALLS_AS_TEXT)
async def test_a_call_written_as_text_is_sent_back(project, text):
    run = await project.run("go", [text, READ, "Done."])
    assert "written as text" in run.requests[1].last
    assert run.result["text"] == "Done."


@pytest.mark.parametrize("text", ANSWERS)
async def test_an_answer_that_only_speaks_of_calls_stands(project, text):
    assert (await project.run("go", [text])).result["text"] == text


async def test_a_model_that_makes_real_calls_may_show_code_that_looks_like_one(project):
    text = 'Call it so:\n```python\nfetch(url="https://example.com")\n```'
    assert (await project.run("go", [READ, text])).result["text"] == text


async def test_a_sub_agent_that_never_answers_has_failed(project):
    def script(seen):
        if seen.task.startswith("Look"):
            return Reply()
        return seen.last if seen.results else call("agent", task="Look", type="explore")

    assert "failed: 4 times in a row" in (await project.run("go", script)).result["text"]


async def test_a_lead_that_waits_may_be_silent(project):
    def script(seen):
        if seen.task == "Look":
            return Reply("Found.", delay=0.2)
        if "Found." in seen.text:
            return "Done."
        return Reply() if seen.results else call("agent", task="Look", background=True)

    run = await project.run("go", script)
    assert run.result["text"] == "Done."
    assert "was empty" not in run.requests[-1].text


@pytest.mark.parametrize("step_cap", [300, 5])
async def test_reading_in_a_circle_is_stopped_after_a_warning(project, step_cap):
    project.configure(bounds={"step_cap": step_cap})
    paths = cycle([str(project.write(f"{n}.txt", f"text {n}")) for n in range(6)])
    run = await project.run("go", lambda seen: call("read", path=next(paths)))
    assert (run.result["reason"], run.result["steps"]) == ("doom-loop", 52)
    assert "showed nothing new" in run.requests[37].last


async def test_changing_a_file_back_and_forth_is_a_circle(project):
    project.write("a.txt", "x")
    there, back = ({"old_string": old, "new_string": new} for old, new in ("xy", "yx"))
    test = call("bash", command='echo "failed in $RANDOM"ms; seq 200')
    steps = cycle([call("edit", path="a.txt", **there), test, call("edit", path="a.txt", **back)])
    run = await project.run("go", lambda seen: next(steps), yes=True, max_steps=99)
    assert run.result["reason"] == "doom-loop"


async def test_a_run_that_is_denied_at_every_step_is_stopped(project):
    project.configure(access="ask")
    numbers = count()
    project.configure(permissions={"bash": {"make test": "allow", "rm *": "deny"}})
    run = await project.run("go", lambda seen: call("bash", command=f"touch {next(numbers)}"))
    assert (run.result["reason"], run.result["steps"]) == ("doom-loop", 40)
    assert "needs permission" in run.result["detail"]
    assert run.requests[1].last.endswith("Allowed: commands that only read, `make test`.")


async def test_failing_commands_and_repeats_among_new_work_are_no_circle(project):
    project.write("a.txt", "a")
    failing = [call("bash", command=f"echo {n}; false") for n in range(25)]
    mixed = [each for n in range(25) for each in (READ, call("write", path=f"{n}", content="x"))]
    run = await project.run("go", [*failing, *mixed, "Done."], yes=True)
    assert run.result["reason"] == "done"
    assert "nothing new" not in run.requests[-1].text


async def test_a_second_pass_over_many_files_is_no_circle(project):
    reads = [call("read", path=str(project.write(f"{n}.txt", "text"))) for n in range(45)]
    assert (await project.run("go", [*reads, *reads, "Done."])).result["reason"] == "done"
