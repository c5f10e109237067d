"""`oceancode sessions`, over sessions that the real engine left."""

import asyncio
import errno
import json
import os
import shutil
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from oceancode import ModelInfo
from oceancode.paths import project_data_dir
from oceancode.session.holder import lock
from oceancode.session.store import SessionStore
from oceancode.testing import ScriptedModel, call
from oceancode.testing.server import ScriptedServer
from oceancode.text import printable
from oceancode.workspace.local.undo.content_store import ContentStore
from oceancode_report import markdown as report

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MARKUP = "```\n# Outcome | <img src=x> ![a](http://b) *c* __d__ &amp; \x1b[2J\n~~~ `e"


def log_of(project, result):
    return SessionStore(project.root).find(result["session"]) / "log.jsonl"


def sections(markdown):
    return dict(part.split("\n", 1) for part in markdown.split("\n## ")[1:])


def test_list_is_newest_first(ocean, work):
    assert "no sessions" in ocean("sessions", "list").out
    assert json.loads(ocean("sessions", "list", "--json").out) == []
    first = work("first [red]task\x1b[2J\nsecond line")
    second = work("second", [call("glob", pattern="*")], max_steps=1)
    rows = json.loads(ocean("sessions", "list", "--json").out)
    assert [(row["id"], row["reason"], row["steps"], row["cost"]) for row in rows] == [
        (second["session"], "step-limit", 1, second["cost"]),
        (first["session"], "done", 1, first["cost"]),
    ]
    last_line = ocean("sessions", "list").out.splitlines()[-1]
    assert last_line.startswith(first["session"])
    assert last_line.endswith("first [red]task")


def test_sessions_are_found_by_their_title_and_by_what_was_said(ocean, work):
    script = [call("glob", pattern="hidden*"), "Long ago. " * 3000 + "\nThe Straße is fixed."]
    first, second = work("mend the parser\nin lexer.py", script), work("tidy the docs")

    def found(words):
        rows = json.loads(ocean("sessions", "list", "--search", words, "--json").out)
        return {row["id"]: row["found"] for row in rows}

    assert found("PARSER") == {first["session"]: ""}
    assert found("lexer.py strasse fixed") == {first["session"]: "The Straße is fixed."}
    assert found("parser docs") == found("hidden") == found(".*") == {}
    assert ocean("sessions", "rename", first["session"], "Release", "notes").code == 0
    assert found("release") == {first["session"]: ""}
    newest, renamed = ocean("sessions", "list").out.splitlines()[1:]
    assert newest.startswith(second["session"])
    assert renamed.endswith("Release notes")


def test_prune_deletes_only_old_sessions_that_are_closed(ocean, work, project):
    old, held, fresh = (
        work(each, [call("write", path=each, content=""), "Done."]) for each in "abc"
    )
    for each in (old, held):
        os.utime(log_of(project, each), (time.time() - 40 * 86400,) * 2)
    assert "days or weeks" in ocean("sessions", "prune", "--older-than", "6m").err
    with lock(log_of(project, held).parent):
        assert "Would delete 1 session" in ocean("sessions", "prune", "--older-than=30d", "-n").out
        assert old["session"] in ocean("sessions", "prune", "--older-than", "30d").out
    rows = json.loads(ocean("sessions", "list", "--json").out)
    assert [row["id"] for row in rows] == [fresh["session"], held["session"]]
    assert len(list(project_data_dir(project.root).glob("undo/runs/*.journal"))) == 2
    assert (project.root / "a").exists()


def test_fork_begins_as_a_copy_and_leaves_the_original_as_it_was(ocean, work, project, monkeypatch):
    first = work("remember the walrus")
    before = log_of(project, first).read_bytes()
    monkeypatch.setattr("sys.stdin", None)
    with ScriptedServer(["A walrus."]) as server:
        for name, value in server.env("anthropic").items():
            monkeypatch.setenv(name, value)
        assert ocean("-p", "what", "--fork", "last", "--model", "nobody/m").code == 2
        assert "only one" in ocean("-p", "what", "--fork", "last", "--continue").err
        assert ocean("-p", "what", "--fork", "last", "--model", server.model("anthropic")).code == 0
    assert "remember the walrus" in server.requests[0].text
    assert log_of(project, first).read_bytes() == before
    rows = json.loads(ocean("sessions", "list", "--json").out)
    assert [(row["steps"], row["forked_from"]) for row in rows] == [
        (2, first["session"]),
        (1, None),
    ]


def test_show_has_all_that_was_said_as_text(ocean, work):
    result = work("make a\nplease", [call("write", path="a.txt", content="a"), "Made \x1b[2Jit."])
    work("thanks", ["Welcome."], resume="last")
    lines = ocean("sessions", "show", result["session"][-4:]).out.splitlines()
    said = ["> make a", "> please", "· write a.txt", "Made it.", "> thanks", "Welcome."]
    assert [line for line in lines if line in said] == said


@pytest.mark.parametrize("command", ["show", "report", "delete"])
def test_an_unknown_or_ambiguous_id_changes_nothing(command, ocean, work):
    assert "has no session" in ocean("sessions", command, "last").err
    work("one"), work("two")
    for name, words in [("nope", "has no session"), ("0", "2 sessions match"), ("..", "has no")]:
        code, out, err = ocean("sessions", command, name)
        assert (code, out) == (2, "")
        assert words in err
        assert "oceancode sessions list" in err
    assert len(json.loads(ocean("sessions", "list", "--json").out)) == 2


def test_delete_takes_that_session_alone(project, ocean, work):
    gone = work("one", [call("write", path="a.txt", content="a"), "Done."])["session"]
    kept = work("two")["session"]
    assert ocean("sessions", "delete", gone) == (0, f"Deleted session {gone}.\n", "")
    assert [row["id"] for row in json.loads(ocean("sessions", "list", "--json").out)] == [kept]
    assert project.read("a.txt") == "a"


async def test_a_session_in_use_can_be_read_but_not_deleted(project, ocean):
    async def sessions(*arguments):
        return await asyncio.to_thread(ocean, "sessions", *arguments)

    async with project.open([call("question", question="Which?"), "Done."]) as user:
        user.prompt("go")
        card = await user.until("ask")
        assert json.loads((await sessions("list", "--json")).out)[0]["reason"] == "running"
        assert "**running**" in (await sessions("report", "last")).out
        refused = await sessions("delete", "last")
        assert (refused.code, "is open in process" in refused.err) == (2, True)
        user.send({"type": "answer", "id": card["id"], "choice": None, "text": "that"})
        assert (await user.finish()).result["reason"] == "done"


def test_a_killed_and_damaged_session_is_still_told(project, ocean, work):
    result = work("go", [call("write", path="a.txt", content="a\n"), "Half way."])
    log = log_of(project, result)
    lines = log.read_text().splitlines(keepends=True)[:-1]
    lines[3:3] = ["rubbish\n", '{"type": "response"}\n', '{"type": "check", "name": 1}\n']
    log.write_text("".join(lines) + '{"type": "resu')
    before = log.read_bytes()
    assert json.loads(ocean("sessions", "list", "--json").out)[0]["reason"] == "killed"
    assert ocean("sessions", "show", "last").out.endswith("Half way.\n■ killed\n")
    parts = sections(ocean("sessions", "report", "last").out)
    for words in ("**killed**", "Half way.", f"oceancode --resume {result['session']}"):
        assert words in parts["Outcome"]
    assert "`a.txt` +1 −0 (new)" in parts["Changes"]
    assert log.read_bytes() == before


async def test_the_report_begins_with_the_cards_that_wait(project, ocean):
    async def report():
        return (await asyncio.to_thread(ocean, "sessions", "report", "last")).out

    async with project.open([call("question", question=MARKUP, options=[MARKUP, "b"])]) as user:
        user.prompt("go")
        card, session = await user.until("ask"), user.client._host._session
        other = {**card, "title": "Run it?", "free_text": False}
        session.record({**other, "id": "k2", "body": MARKUP + "x" * 9000, "format": "command"})
        session.record({**other, "id": "k3", "options": [{"label": "No", "takes_text": True}]})
        session.record({"type": "ask_parked", "id": "k1"})
        session.record({"type": "paused", "until": 2_000_000_000, "line": MARKUP})
        live, at_the_kill = await report(), session.log.path.read_bytes()
    first, second, third = sections(live)["Waiting for you"].split("\n### ")[1:]
    assert list(sections(live))[:2] == ["Waiting for you", "Outcome"]
    answer = f"oceancode sessions answer {session.id}"
    assert f"{answer} NUMBER --card k1\n{answer} --text 'WORDS' --card k1" in first
    assert "Asked by the lead" in first and "other work meanwhile" in first and "\n2. b" in first
    assert "characters left out" in second and "--text" not in second
    assert f"`oceancode attach {session.id}` shows" in second
    assert "1. No (you may add `--text 'WORDS'`)" in third
    assert "**Paused** until 2033-05-1" in sections(live)["Outcome"]
    assert [tag for tag in ("<img", "<a ", "<em>", "\x1b") if tag in MARKDOWN.render(live)] == []
    assert "goes on with the work" not in live

    session.log.path.write_bytes(at_the_kill)
    killed = await report()
    assert "Answering a card goes on with the work" in killed and "--card k1" in killed
    assert "Paused" not in killed


def test_the_report_of_a_goal(project, ocean, work):
    project.write("calc.py", "a - b\n"), project.write("old.txt", "x\ny\n"), project.commit()
    project.configure(test_command="grep -n 'a + b' ca*.py", nobodys={})
    worker = iter(
        [
            call("bash", command=r"rm old.txt; printf '\0' > 'new one.bin'"),
            "Surely done.",
            call("edit", path="calc.py", old_string="-", new_string="+"),
            "Now it adds.",
        ]
    )
    result = work(
        "make it add",
        lambda seen: call("verdict", passed=True) if "verdict" in seen.tools else next(worker),
        mode="goal",
        yes=True,
    )
    code, out, _ = ocean("sessions", "report", "last")
    parts = sections(out)
    assert (code, out.partition("\n")[0]) == (0, "# make it add")
    assert list(parts) == ["Outcome", "Changes", "Checks", "Warnings", "Spend"]
    assert "✓ **done** · tests passed" in parts["Outcome"]
    assert "Now it adds." in parts["Outcome"]
    assert parts["Changes"].split("\n")[1:-1] == [
        "3 files, +1 −3.",
        "",
        "- `calc.py` +1 −1",
        "- `new one.bin` (binary)",
        "- `old.txt` +0 −2 (deleted)",
    ]
    for words in ("### tests: passed", "2 times that it ran, of which 1", "1:a + b", "3 of 3"):
        assert words in parts["Checks"]
    assert "nobodys" in parts["Warnings"]
    for source, cost in [*result["spend"].items(), ("**Total**", result["cost"])]:
        row = next(line for line in parts["Spend"].splitlines() if line.startswith(f"| {source} "))
        assert f"${cost:.4f} |" in row


def test_the_report_says_what_was_seen(project, ocean, work):
    def outcome():
        return sections(ocean("sessions", "report", "last").out)["Outcome"].strip().split("\n")

    project.configure(test_command="false")
    work("claim", ["The tests pass."])
    assert outcome()[0] == "○ **done** · nothing was changed or run"
    result = work("try", [call("bash", command="false"), "The tests pass."], yes=True)
    assert outcome()[:6] == [
        "! **done** · tests failed",
        "",
        "- Tests, on the files as they were left: **failed**",
        "- Original tests, on the new code: **failed**",
        "- Commands run: 1",
        "- Files changed: none",
    ]
    log = log_of(project, result)
    events = [json.loads(line) for line in log.read_text().splitlines()]
    old = ({key: value for key, value in each.items() if key != "proof"} for each in events)
    log.write_text("".join(f"{json.dumps(each, separators=(',', ':'))}\n" for each in old))
    assert outcome()[:3] == [
        "**done**",
        "",
        "- Tests: not recorded by the version that made this run",
    ]


def test_a_run_that_was_not_recorded_never_says_that_nothing_changed(ocean, work, monkeypatch):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(ContentStore, "create", full_disk)
        result = work("go", [call("bash", command="touch made"), "Done."], yes=True)
    assert result["proof"]["unrecorded"]
    report = ocean("sessions", "report", "last").out
    assert "no test run seen on these files" in report and "Files changed: not recorded" in report
    assert "may be missing here" in report and "No file was changed" not in report


def test_the_report_shows_open_rows_first_and_every_run(ocean, work):
    rows = [{"id": n, "text": s, "status": s} for n, s in enumerate(["done", "open", "blocked"])]
    work("look")
    work("plan it", [call("todo", rows=rows)], resume="last", max_steps=1)
    parts = sections(ocean("sessions", "report", "last").out)
    assert "**step-limit**: the limit of 1 steps" in parts["Outcome"]
    assert "Done." not in parts["Outcome"]
    assert parts["Plan"].strip().split("\n") == [
        "1 of 3 rows done, 1 open, 1 blocked.",
        "",
        "- [ ] open",
        "- [ ] blocked (**blocked**)",
        "- [x] done",
    ]
    assert [line.split("|")[3].strip() for line in parts["Runs"].split("\n")[3:5]] == [
        "done",
        "step-limit",
    ]


def test_lines_are_counted_for_this_session_alone_and_while_undo_tells(project, ocean, work):
    def changes():
        return sections(ocean("sessions", "report", mine).out)["Changes"]

    mine = work("one", [call("bash", command="echo 1 >> a"), "Done."], yes=True)["session"]
    work("other", [call("bash", command="seq 5 >> a; touch b"), "Done."], yes=True)
    work("two", [call("bash", command="seq 2 >> a"), "Done."], yes=True, resume=mine)
    assert changes().strip().split("\n") == ["1 file, +3 −0.", "", "- `a` +3 −0 (new)"]
    shutil.rmtree(project_data_dir(project.root) / "undo")
    assert "- `a`\n\nWhere no lines are counted" in changes()


def test_an_unknown_price_is_not_shown_as_free(ocean, work):
    work("go", ScriptedModel([call("agent", task="look"), "Seen.", "Done."], ModelInfo()))
    out = ocean("sessions", "report", "last").out
    assert "cost unknown" in out
    assert "$" not in out


def test_no_word_of_a_model_becomes_markup(ocean, work):
    script = [
        call("todo", rows=[{"id": 1, "text": MARKUP, "status": "done"}]),
        call("write", path="`x` *y*.md", content="a"),
        call("agent", task=MARKUP[4:], type="explore"),
        MARKUP,
        MARKUP,
    ]
    work(MARKUP[4:], script)
    out = ocean("sessions", "report", "last").out
    html = MARKDOWN.render(out)
    assert "\x1b" not in out
    assert html.count("<h1>") == html.count("<pre>") == 1
    assert [tag for tag in ("<img", "<a ", "<em>", "<strong>d<") if tag in html] == []
    assert "<code>`x` *y*.md</code>" in html


@given(st.text("`*_~[]()<>|&#;:!\\-+=.1a \n\t\r"))
def test_escaped_text_reads_back_as_it_was(words):
    line = " ".join(printable(words).split())
    for place in ("- {}", "# {}", "{}", "| a |\n| - |\n| {} |"):
        last = [t for t in MARKDOWN.parse(place.format(report._text(words))) if t.children][-1:]
        if line:
            assert [(t.type, t.content) for t in last[0].children] == [("text", line)]
    [fence] = MARKDOWN.parse(report._fenced(words))
    assert fence.content == printable(words).strip("\n") + "\n"


async def test_a_report_survives_an_outcome_that_it_does_not_know(project):
    await project.run("Go", ["Done."])
    log = SessionStore(project.root).find("last") / "log.jsonl"
    log.write_text(log.read_text().replace('"not-run"', '"unheard"'))
    assert "on the new code: unknown" in project.cli("sessions", "report", "last").stdout


async def test_a_reservation_for_an_unknown_agent_is_still_booked(project):
    await project.run("Go", ["Done."])
    tokens = {"input": 1, "cached": 0, "output": 1}
    held = {"type": "reserved", "agent": "?", "id": "r9", "source": "lead", "model": "m"}
    with (SessionStore(project.root).find("last") / "log.jsonl").open("a") as log:
        log.write(json.dumps(held | {"tokens": tokens, "cost": 7.0}) + "\n")
    assert json.loads(project.cli("sessions", "list", "--json").stdout)[0]["cost"] >= 7
