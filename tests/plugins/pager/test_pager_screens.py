"""These tests compare whole screens. After an intended change, pass --snapshot-update."""

import json
from dataclasses import replace

import pytest

from oceancode import Usage
from oceancode.clock import Clock
from oceancode.engine.services import command_access
from oceancode.testing import Reply, call
from oceancode.testing.script import player
from oceancode_dock import rows
from oceancode_pager.screens.plan import PlanViewer
from oceancode_pager.transcript import entries

NOW = 1_800_000_000
FIX = call("edit", path="calc.py", old_string="a - b", new_string="a + b")
DIFF = "--- a/calc.py\n+++ b/calc.py\n@@ -2 +2 @@\n-    return a - b\n+    return a + b\n"
ANSWER = "## Fixed\n\n`add` **subtracted**.\n\n- one\n- two\n\n```python\nadd(1, 2)  # 3\n```"
PLAN = """# Cache it

```mermaid
flowchart LR
  A[load] --> B{cached?} -->|no| C[parse]
```

## To-dos
- [ ] Add the cache. Check: the tests
"""
DIALOGS = {
    "help": "Shift+Enter",
    "settings": "Test command",
    "model": "❯ scripted/model",
    "access": "❯ sandbox",
}
AFTER_A_RUN = {"diff": "return a + b", "cost": "The session", "resume": "open here"}
"""These map each command to words that show that its dialog is open."""


class StillClock(Clock):
    def now(self):
        return NOW


@pytest.fixture
def looks_the_same(snap_compare, make_app, project, monkeypatch):
    """With the clock stopped and the tokens fixed, no screen depends on the machine."""
    monkeypatch.setattr(rows, "time", lambda: NOW)
    monkeypatch.setattr(entries, "__version__", "1.0")
    monkeypatch.setattr(command_access, "known_support", lambda: None)
    project.write("calc.py", "def add(a, b):\n    return a - b\n")
    project.commit()

    def compare(act, script=(), size=(80, 24), **launch):
        play = player(script or ())
        metered = lambda seen: replace(play(seen), usage=Usage(20_000, 400))  # noqa: E731
        app, seat = make_app(None if script is None else metered, clock=StillClock(), **launch)

        async def before(pilot):
            user = seat(pilot)
            await user.until(lambda: app.session.activity.status)
            await act(user)
            # What shows through from behind a dialog depends on when that screen was last drawn.
            app.screen.styles.background = app.main.styles.background
            # The frame is drawn now, without waiting for its timer.
            app.main._draw_frame()

        return snap_compare(app, terminal_size=size, run_before=before)

    return compare


def saying(text, *expected):
    async def act(user):
        user.say(text)
        await user.see(*expected)

    return act


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_a_finished_run(looks_the_same, project, theme):
    project.configure(pager={"theme": theme}, bounds={"max_cost": 5})
    script = [
        Reply(thinking="The sign is wrong.", calls=[call("read", path="calc.py")]),
        FIX,
        ANSWER,
    ]

    async def act(user):
        await saying("fix add", "1 file changed")(user)
        await user.idle()

    assert looks_the_same(act, script, (80, 32))


@pytest.mark.parametrize("opened", [False, True])
def test_the_plan_the_dock_and_an_agents_work(looks_the_same, opened):
    def script(seen):
        if seen.task != "go":
            return Reply("late", delay=600) if seen.results else call("read", path="calc.py")
        states = {"Read the code": "done", "Find the callers": "active", "Fix them": "open"}
        plan = [{"id": text, "text": text, "status": state} for text, state in states.items()]
        start = [call("todo", rows=plan), call("agent", task="Find the callers", background=True)]
        return "A helper is on it." if seen.results else start

    async def act(user):
        await saying("go", "continues when it lands", "Thinking", "1 tool")(user)
        if opened:
            user.press("down", "enter")
            await user.see("Write to this agent")
        else:
            user.press("down")
            await user.see("x stop")

    assert looks_the_same(act, script)


def test_a_permission_card(looks_the_same):
    script = [call("bash", command="make build && touch 'done'")]
    assert looks_the_same(saying("build it", "1. Yes, once"), script, choices={"access": "ask"})


def test_the_status_bar_under_yes(looks_the_same):
    assert looks_the_same(lambda user: user.see("--yes"), assume_yes=True)


def test_a_question_card(looks_the_same):
    script = [call("question", question="Which store?", options=["SQLite", "A JSON file"])]
    assert looks_the_same(saying("add a cache", "2. A JSON file"), script)


def test_a_card_with_attempts_to_compare_below_a_live_diagram(looks_the_same):
    attempt = {"label": "Attempt 2 · rank 1", "detail": "The **smallest** change.", "diff": DIFF}
    ask = {"type": "ask", "id": "k1", "kind": "pick", "agent": "lead", "who": "the lead"}
    words = {"title": "Which one?", "body": "", "format": "markdown", "free_text": False}
    options = [attempt, {"label": "None of them"}]
    picture = [[("◇ judge ", "bold"), ("──▶ ", "dim"), ("◆ pick", "bold sky_blue1")]]

    async def act(user):
        session = user.app.session.client._host._session
        session.emit({"type": "workflow_picture", "id": "w1", "picture": picture})
        session.emit({**ask, **words, "call": None, "options": options})
        await user.see("return a + b", "◆ pick")

    assert looks_the_same(act, size=(80, 48))


def test_the_trust_card(looks_the_same, project):
    project.write("oceancode.json", json.dumps({"subagent": {"max_at_once": 9}}))
    assert looks_the_same(lambda user: user.see("1. Trust this"))


def test_completion(looks_the_same):
    async def act(user):
        user.type("/mod")
        await user.see("❯ /mod ", "/model [name|default]")

    assert looks_the_same(act)


def test_the_mode_picker(looks_the_same, project):
    mode = {
        "name": "Lint loop",
        "summary": "fix until clean",
        "cost": "about 2×",
        "flow": "script",
        "agents": {"fixer": {"role": "code", "write": True}},
        "steps": [{"loop": [{"run": "fixer"}], "until": [{"check": "tests"}], "max": 3}],
    }
    project.write(".oceancode/modes/lint.jsonc", json.dumps(mode))
    act = saying("/mode", "lint needs a test_command")
    assert looks_the_same(act, choices={"mode": "lint"})


@pytest.mark.parametrize("command", DIALOGS)
def test_a_dialog(looks_the_same, command):
    assert looks_the_same(saying(f"/{command}", DIALOGS[command]))


@pytest.mark.parametrize("command", AFTER_A_RUN)
def test_a_dialog_after_a_run(looks_the_same, command):
    async def act(user):
        await saying("fix add", "1 file changed")(user)
        await user.idle()
        await saying(f"/{command}", AFTER_A_RUN[command])(user)

    assert looks_the_same(act, [FIX, "Fixed."])


def test_the_plan_viewer(looks_the_same, project):
    async def act(user):
        app, path = user.app, project.write("cache.md", PLAN)
        await app.push_screen(PlanViewer(path, app.session, app.terminal, app.main.prompt.type_in))
        await user.see("Add the cache")

    assert looks_the_same(act)


def test_the_first_start(looks_the_same, project):
    project.configure(plugins={"disabled": ["provider-local"]})
    assert looks_the_same(lambda user: user.see("Set up a model", "anthropic"), None)
