"""Background commands, services and monitors, through the engine."""

import asyncio

import psutil
import pytest

from oceancode.paths import data_dir
from oceancode.testing import FastClock, call

UNTIL_GO = "until [ -e go ]; do sleep 0.01; done"


@pytest.fixture(autouse=True)
def services_start_at_once(monkeypatch):
    monkeypatch.setattr("oceancode_tools.services.START_SECONDS", 0)


def job(action, id=None):
    return call("job", action=action, id=id)


def living_in(project):
    found = psutil.process_iter(["cwd", "status"])
    return [p for p in found if p.info["cwd"] == str(project.root) and p.info["status"] != "zombie"]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


async def test_a_command_at_its_timeout_goes_on_and_its_end_starts_a_turn(project):
    clock = FastClock()
    script = [call("bash", command=f"echo early; touch up; {UNTIL_GO}; echo late; exit 4")]
    script += ["Waiting.", "Landed."]
    async with project.open(script, interactive=False, yes=True, clock=clock) as user:
        user.prompt("go")
        await until((project.root / "up").exists)
        await clock.advance(121, settle=0.05)
        waiting = await user.until("turn_ended")
        await clock.advance(600)
        project.write("go", "")
        run = await user.finish()
    assert run.requests[1].last.startswith(
        "early\n[Still running after 120 s; it goes on as job j1"
    )
    assert "waiting for command" in waiting["line"]
    assert run.requests[2].last.endswith("ended:\nearly\nlate\n[Exit code 4]")
    assert (run.result["text"], run.of("job_ended")[0]["state"]) == ("Landed.", "failed")


async def test_jobs_are_listed_read_and_killed(project):
    script = [
        call("bash", command="echo hello; touch up; sleep 600", background=True),
        call("bash", command="until [ -e up ]; do sleep 0.01; done"),
        [job("list"), job("output", "j1"), job("kill", "j1"), job("kill", "j1")],
        [job("kill", "j9"), job("output")],
        "ok",
    ]
    async with project.open(script, yes=True) as user:
        user.prompt("go")
        run = await user.finish()
        await until(lambda: not living_in(project))
    listed, output, killed, again, unknown, unnamed = (r.text for r in run.requests[-1].results[2:])
    assert listed == "j1 command, running: echo hello; touch up; sleep 600"
    assert output == f"{listed}\nhello\n"
    assert (killed, again) == ("Killed job j1.", "Job j1 had ended already (stopped).")
    assert unknown.startswith("there is no job 'j9'.\nj1 ")
    assert unnamed.startswith("`id` is required")


@pytest.mark.parametrize(
    ("start", "bound"),
    [
        (call("bash", command="sleep 600", service=True), None),
        (call("bash", command="sleep 600", service=True), "1h"),
        (call("monitor", command="sleep 600"), None),
        (call("schedule", prompt="look", every="1m"), None),
    ],
)
async def test_headless_what_never_ends_ends_with_the_run_and_the_model_is_told(
    project, start, bound
):
    async with project.open([start, "ok"], interactive=False, max_time=bound) as user:
        user.prompt("go")
        run = await user.finish()
        await until(lambda: not living_in(project))
    assert "ends" in run.requests[1].last
    assert (run.result["reason"], run.of("job_ended")[0]["state"]) == ("done", "stopped")


async def test_a_service_outlives_an_interactive_run_and_its_exit_wakes_the_lead(project):
    script = [call("bash", command=f"{UNTIL_GO}; echo crashed", service=True), "Up.", "Noted."]
    async with project.open(script, yes=True) as user:
        user.prompt("go")
        assert (await user.finish()).result["text"] == "Up."
        project.write("go", "")
        run = await user.finish()
    assert run.requests[-1].last.endswith("crashed\n[Exit code 0]")


async def test_a_sub_agent_waits_for_its_command_and_takes_its_service_with_it(project):
    starts = [
        call("bash", command="sleep 600", service=True),
        call("bash", command=f"{UNTIL_GO}; echo built", background=True),
    ]

    def script(seen):
        if seen.task == "go":
            return [call("agent", task="build"), job("list"), "ok"][len(seen.results)]
        if not seen.results:
            return starts
        project.write("go", "")
        return "It is built." if "ended:\nbuilt" in seen.last else "Waiting."

    report, listed = (await project.run("go", script, yes=True)).requests[-1].results
    assert "It is built." in report.text
    assert listed.text.startswith("j1 command, stopped: sleep 600\nj2 command, completed")


async def test_a_job_that_prints_without_end_is_capped_and_pointed_out(project):
    def script(seen):
        if "has printed over 100 MB" in seen.last:
            return job("kill", "j1")
        return "ok" if seen.results else call("bash", command="yes", background=True)

    run = await project.run("go", script)
    assert (run.result["reason"], run.requests[-1].last) == ("done", "Killed job j1.")
    stored = sum(file.stat().st_size for file in data_dir().rglob("*") if file.is_file())
    assert stored < 17 * 2**20


async def test_a_monitor_reports_matching_lines_and_then_its_end(project):
    lines = r"printf 'fine\n\033[31mERROR\033[0m one\r\n'"
    command = f"{lines}; {UNTIL_GO}; printf 'fine\nERROR two'"

    def script(seen):
        return "ok" if seen.results else call("monitor", command=command, pattern="^ERROR")

    async with project.open(script, interactive=False, yes=True, max_time="1h") as user:
        user.prompt("go")
        first = await user.until("message", lambda event: event["sender"] == "report")
        project.write("go", "")
        run = await user.finish()
    assert first["text"].endswith("reports:\nERROR one")
    assert run.requests[-1].last.endswith("ended:\nERROR two\n[Exit code 0]")
    assert run.result["reason"] == "done"


BARS = r"printf '\r%s%%' $(seq 3000); printf '\rerror: no disk\r'; printf '\r%14s%%' 1 2; echo"
ONE_FAILURE = "seq -f 'PASS %g' 900; echo FAIL sum; seq -f 'PASS %g' 901 3600"


@pytest.mark.parametrize("how", ["job", "monitor"])
async def test_a_job_and_a_monitor_show_a_failure_and_no_flood(project, how):
    command = f"{BARS}; {ONE_FAILURE}; sleep 0.1; seq -f 'PASS again %g' 100"
    start = call("bash", command=command, background=True)

    def script(seen):
        return "ok" if seen.results else start if how == "job" else call("monitor", command=command)

    run = await project.run("go", script, yes=True, max_time="1h", clock=FastClock())
    told = "\n".join(each["text"] for each in run.of("message") if each["sender"] == "report")
    assert "\nerror: no disk\n" in told
    assert "\nFAIL sum\n" in told
    assert told.count("%\n") <= 1


async def test_a_monitors_pattern_finds_a_state_of_a_progress_bar(project):
    def script(seen):
        command = r"printf '\repoch %s' 1 2 3; echo"
        return "ok" if seen.results else call("monitor", command=command, pattern="epoch 2")

    run = await project.run("go", script, yes=True, max_time="1h", clock=FastClock())
    assert ":\nepoch 2" in "".join(each["text"] for each in run.of("message"))


@pytest.mark.parametrize("command", ["yes", "seq 1000000000", "yes | tr -d '\\n'"])
async def test_a_monitor_that_floods_is_stopped_with_the_reason(project, monkeypatch, command):
    monkeypatch.setattr("oceancode_run_tools.monitor.MOST_BYTES_A_MINUTE", 2_000_000)

    def script(seen):
        return "ok" if seen.results else call("monitor", command=command)

    run = await project.run("go", script, yes=True, max_time="1h", clock=FastClock())
    assert "Stopped, because the command printed over" in run.requests[-1].last
    assert len(run.requests) <= 4
    assert len(run.requests[-1].text) < 20_000


async def test_a_monitor_that_cannot_start_says_why(project):
    project.configure(access="ask")
    calls = [
        call("monitor", command="ls", pattern="a("),
        call("monitor", command=" "),
        call("monitor", command="touch a"),
    ]
    run = await project.run("go", [calls, "ok"])
    pattern, empty, refused = (result.text for result in run.requests[-1].results)
    assert "unclosed group" in pattern
    assert empty == "`command` is empty"
    assert "needs permission" in refused
    assert run.of("job_started") == []


async def test_a_model_that_starts_jobs_without_end_meets_a_limit(project):
    starts = [call("bash", command=f"sleep {600 + n}", service=True) for n in range(66)]
    run = await project.run("go", [starts, "ok"])
    assert [result.is_error for result in run.requests[-1].results] == [False] * 64 + [True] * 2
    assert not living_in(project)
