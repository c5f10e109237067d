"""The real Harbor installs Ocean Code through the adapter, and runs it on tasks of our own."""

import json
import re
import shutil

import pytest

from oceancode import Usage
from oceancode.testing import Reply, call
from oceancode.testing.server import ScriptedServer

MODEL = "anthropic/claude-opus-5-6"
AWKWARD = "/goal --help 'it\" $(touch /app/ran) `x` é\n" + "Serve the sum. " * 9000 + "End."
DAEMON = "setsid -f python3 server.py </dev/null >log 2>&1; until [ -S door ]; do sleep .05; done"
SERVER = """import socket, calc
door = socket.socket(socket.AF_UNIX); door.bind("door"); door.listen()
door.accept()[0].send(str(calc.SUM).encode())
"""
CLIENT = """import socket
door = socket.socket(socket.AF_UNIX); door.connect("/app/door"); assert door.recv(9) == b"5"
"""


def make_task(folder, instruction):
    check = "python3 /tests/client.py && [ ! -e /app/ran ]"
    files = {
        "instruction.md": instruction,
        "task.toml": "[agent]\ntimeout_sec = 100\n",
        "environment/calc.py": "SUM = 2 - 3\n",
        "environment/server.py": SERVER,
        # The task's own files must not be taken for modules of ours.
        "environment/click.py": "raise SystemExit('the wrong click')\n",
        "tests/client.py": CLIENT,
        "tests/test.sh": f"#!/bin/sh\n({check} && echo 1 || echo 0) > /logs/verifier/reward.txt\n",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def model(seen):
    if "Look at calc.py" in seen.task:
        return "It subtracts." if seen.results else call("read", path="calc.py")
    if "Dawdle" in seen.task:
        return call("bash", command=f"echo {len(seen.messages)}")
    if not seen.results:
        look = call("agent", task="Look at calc.py", type="explore")
        return Reply("First a look.", [look], "Hm.", usage=Usage(9000, cached=4000, output=70))
    if "It subtracts." in seen.last:
        fix = call("write", path="five.py", content="SUM = 5\n")
        return [fix, call("bash", command=f"mv five.py calc.py; id -u; env; {DAEMON}")]
    return "It is served."


@pytest.mark.timeout(300)
@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_harbor_runs_two_tasks_and_accepts_their_trajectories(harbor, tmp_path):
    make_task(tmp_path / "tasks/solved", AWKWARD)
    make_task(tmp_path / "tasks/unsolved", "--version Dawdle.")
    with ScriptedServer(model) as server:
        printed = harbor(
            *("harbor", "run", "-p", "tasks", "-o", "jobs", "--job-name", "job", "-y", "--debug"),
            *("-a", "oceancode_harbor.agent:OceanCode", "-e", "bubblewrap:Bubblewrap", "-m", MODEL),
            *(
                "--effort",
                "low",
                "--ak",
                "mode=model",
                "--ak",
                "max_cost=20",
                "--ak",
                "max_steps=6",
            ),
            *("--agent-timeout-multiplier", "2"),
            **server.env("anthropic"),
            OPENAI_API_KEY="sk-of-another-provider",
        )

    trials = {each.name.split("__")[0]: each for each in tmp_path.glob("jobs/job/*__*")}
    for name, reward, reason in ("solved", 1, "done"), ("unsolved", 0, "step-limit"):
        trial = json.loads((trials[name] / "result.json").read_text())
        assert trial["exception_info"] is None
        assert trial["verifier_result"]["rewards"] == {"reward": reward}
        assert re.fullmatch(r"\d+\.\d+\.\d+", trial["agent_info"]["version"])
        harbor(
            "python",
            "-m",
            "harbor.utils.trajectory_validator",
            trials[name] / "agent/trajectory.json",
        )

        log = (trials[name] / "agent/oceancode.jsonl").read_text().splitlines()
        events = [json.loads(line) for line in log]
        result, tokens = events[-1], events[-1]["tokens"]
        assert (result["reason"], result["warnings"]) == (reason, [])
        bounds = next(each["bounds"] for each in events if each["type"] == "run_started")
        assert bounds["max_cost"] == 20 and 100 < int(bounds["max_time"][:-1]) <= 190
        expected = {
            "n_input_tokens": tokens["input"],
            "n_cache_tokens": tokens["cached"],
            "n_output_tokens": tokens["output"],
            "cost_usd": pytest.approx(result["cost"]),
        }
        assert {key: trial["agent_result"][key] for key in expected} == expected
        # Harbor adds these up from the steps itself.
        assert trial["agent_result"]["model_usage"] == {MODEL: expected}

    assert any(AWKWARD in seen.task for seen in server.requests)
    assert all("setsid -f" in seen.system for seen in server.requests)
    trajectory = json.loads((trials["solved"] / "agent/trajectory.json").read_text())
    first, second, last = (step for step in trajectory["steps"] if step["source"] == "agent")
    assert (first["message"], first["reasoning_content"]) == ("First a look.", "Hm.")
    assert first["metrics"]["cached_tokens"] == 4000
    assert first["observation"]["results"][0]["subagent_trajectory_ref"] == [
        {"trajectory_id": "a1"}
    ]
    assert trajectory["subagent_trajectories"][0]["steps"][-1]["message"] == "It subtracts."
    seen_by_commands = second["observation"]["results"][1]["content"]
    assert seen_by_commands.startswith("0\n") and "ANTHROPIC_BASE_URL" in seen_by_commands
    assert last["message"] == "It is served."
    stored = [each.read_text() for each in tmp_path.glob("jobs/**/*") if each.is_file()]
    assert not any(server.key in text or "of-another" in text for text in [printed, *stored])
