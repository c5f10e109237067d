"""What is known of a call while it runs, and what is kept of one that is stopped or held up."""

import io

import pytest

from oceancode.cli.progress import Progress
from oceancode.engine.agent import calls, live_output
from oceancode.testing import FastClock, call

KEY = "k3J9x7Qm2Zp8Lw4Rv6Tn"
WAIT = "until [ -e {0} ]; do sleep 0.01; done"


@pytest.fixture
def quick_looks(monkeypatch):
    monkeypatch.setattr(live_output, "FIRST_LOOK_SECONDS", 0.01)
    monkeypatch.setattr(live_output, "LOOK_SECONDS", 0.01)


async def test_output_shows_live_without_secrets_and_outlasts_an_interrupt(project, quick_looks):
    project.write(".env", f"TOKEN={KEY}\n")
    project.write(
        "slow.sh",
        "seq 100; printf '10%%\\r\\033[32m100%%\\033[0m\\nkey '; cut -c7-16 .env | tr -d '\\n'\n"
        f"{WAIT.format('go')}; cut -c17- .env; echo end; sleep 60\n",
    )
    async with project.open([call("bash", command="sh slow.sh"), "Seen."], yes=True) as user:
        user.prompt("go")
        await user.until("tool_output", lambda event: event["text"].endswith("100\n100%\nkey"))
        project.write("go", "")
        last = await user.until("tool_output", lambda event: event["text"].endswith("end"))
        assert last["text"].endswith("\n100%\nkey [key hidden]\nend")
        assert last["text"].count("\n") < 50

        subscribers = user.client._host._subscribers
        late = [dict(each) for each in subscribers.subscribe()._waiting]
        assert late[[each["type"] for each in late].index("tool_started") :].count(last) == 1

        user.send({"type": "interrupt"})
        await user.finish()
        assert "tool_output" not in [each["type"] for each in subscribers.subscribe()._waiting]
        user.prompt("and?")
        run = await user.finish()
    told = run.requests[-1].results[0].text
    assert told.startswith("Interrupted: ") and told.endswith("100%\nkey [key hidden]\nend")
    assert "\n1\n2\n" in told and KEY[:6] not in str(run.events)


@pytest.mark.parametrize("stop", ["time bound", "sub-agent"])
async def test_other_stops_keep_the_output_too(project, quick_looks, monkeypatch, stop):
    monkeypatch.setattr(calls, "_LAST_LOOK_SECONDS", 60)
    clock, slow = FastClock(), call("bash", command="echo new >a.txt; echo so far; sleep 60")
    script = [slow] if stop == "time bound" else [call("agent", task="work"), slow, "Stopped."]
    async with project.open(script, yes=True, clock=clock, max_time="1m") as user:
        user.prompt("go")
        await user.until("tool_output")
        await clock.advance(61 if stop == "time bound" else 5)
        if stop == "sub-agent":
            user.send({"type": "stop", "id": "a1"})
        ended = await user.until("tool_result")
    assert ended["text"].endswith("Its output so far:\nso far") and ended["seconds"] >= 5
    assert ended["diff"].endswith("+new\n")


async def test_a_wait_for_the_user_is_neither_a_calls_time_nor_shown_afterwards(project):
    clock, command = FastClock(), "sh wait.sh"
    project.write("wait.sh", WAIT.format("go"))
    script = [call("agent", task="work"), call("bash", command=command), "Did it.", "Done."]
    async with project.open(script, clock=clock, access="ask") as user:
        user.prompt("go")
        card = await user.until("ask")
        assert (await user.until("row"))["row"]["activity"] == "waiting for your answer"
        await clock.advance(100)
        user.send({"type": "answer", "id": card["id"], "choice": 0, "text": ""})
        row = (await user.until("row"))["row"]
        assert (row["state"], row["activity"]) == ("running", f"Running: bash {command}")
        await user.until("ran")
        await clock.advance(3)
        late = user.client._host._subscribers.subscribe()._waiting
        started = next(each for each in late if each.get("name") == "bash")
        assert clock.now() - started["t"] == 3
        project.write("go", "")
        run = await user.finish()
    assert run.of("tool_result")[0]["seconds"] == 3


def test_progress_names_attachments_and_forks_and_prints_a_page():
    progress = Progress(stream := io.StringIO())
    message = {"type": "message", "agent": "lead", "sender": "engine", "text": "x = 1"}
    progress.show(message)
    progress.show({**message, "attached": "calc.py"})
    progress.show({"type": "forked", "id": "def", "parent": "/sessions/abc"})
    progress.show({"type": "page", "title": "Status", "markdown": "# A\n- \x1b[2J[b]one[/]\n"})
    assert stream.getvalue() == (
        "· attached calc.py\n~ forked from session abc\n› Status\n  # A\n  - [b]one[/]\n"
    )
