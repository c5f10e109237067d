"""One session, killed again and again at random moments, and what must hold afterwards."""

import json
import re
import resource
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from oceancode.paths import private_dir, project_data_dir, sandbox_cache_dir

from .actors import CALL_ID, SANDBOX_DIED, is_cut_off, made, notes
from .aftermath import Aftermath
from .campaign import assert_none_left, new_mark, with_mark

_PROMPT = re.compile(rb'"sender":"user"|"whole":{"text"')
"""Once the log holds the prompt, the session must go on with it. A front end's comes earlier."""


class Ordeal:
    stores_all = True

    def __init__(self, project, random, env, mishaps, access):
        self.project, self.mishaps, self._planned = project, 0, mishaps
        self._random, self._mark, self._start_up = random, new_mark(), 0.5
        # Outside the project, this is the one lasting place that the sandbox lets commands write.
        self._journal = private_dir(sandbox_cache_dir(project.root)) / "journal"
        self._journal.touch()
        self._env = with_mark(env, self._mark) | {"CAMPAIGN_JOURNAL": str(self._journal)}
        self._flags = ["--yes"] if access == "yes" else []
        self._env |= {} if self._flags else {"OCEANCODE_SANDBOX": access}
        self._logged = b""
        project.write("notes.txt", notes(0))
        project.write("staged.txt", "committed\n")
        project.write("tool.sh", "true\n").chmod(0o640)
        project.write("old/deep/file", "old\n").parent.chmod(0o750)
        project.commit()
        (project.root / "empty").mkdir()
        project.write("staged.txt", "staged\n")
        project.git("add", "staged.txt")
        project.write("staged.txt", "staged, then changed\n")
        self._git, self.aftermath = self._git_state(), Aftermath(project)
        self._env |= self.aftermath.env

    def run(self, argv, prompt, length, at_rest=lambda: None):
        """Live and die until the session finishes, and return its result.

        `length` is about how many events it has. `at_rest` checks the project between two lives.
        """
        self._stride = int(length * min(0.6, 1.7 / self._planned))
        while True:
            words = ["--continue"] if _PROMPT.search(self._logged) else [prompt]
            code, events, errors = self._live([*argv, *self._flags, *words])
            assert "Traceback" not in errors and "internal error" not in errors, errors
            self._check_log(events)
            self._check_files()
            if done := [each for each in self.events("result") if each["reason"] == "done"]:
                break  # a kill that comes this late is not counted
            assert self._was_stopped(code, events), (code, events[-1:], errors)
            self.mishaps += 1
            if self._random.random() < 0.5:  # else the next life races the clean-up
                assert_none_left(self._mark)
                at_rest()
        assert code in (0, -signal.SIGKILL), errors
        self.was_killed = code != 0
        assert not done[0]["refused"]
        assert_none_left(self._mark)
        at_rest()
        self._check_calls()
        self._check_workflows()
        assert "damaged" not in str(self.events("warning"))
        return done[0]

    def events(self, kind):
        return [each for each in map(json.loads, self._logged.splitlines()) if each["type"] == kind]

    def assert_played(self, parts):
        """Every step of every part is in the log."""
        ids = (CALL_ID.fullmatch(result["id"]) for result in self.events("tool_result"))
        played = {(each["part"], int(each["step"])) for each in ids if each}
        wanted = {(part, step) for part, steps in parts.items() for step in range(len(steps))}
        assert not wanted - played, f"never played: {sorted(wanted - played)}"

    def _afflict(self, process):
        """Return the lines that were read meanwhile."""
        lines = self._until_the_moment(process)
        self._strike(process)
        return lines

    def _strike(self, process):
        process.kill()

    def _was_stopped(self, code, events):
        return code == -signal.SIGKILL

    def _live(self, argv):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        lines = []
        with (
            subprocess.Popen(argv, cwd=self.project.root, env=self._env, **pipes) as process,
            ThreadPoolExecutor(1) as reader,
        ):
            errors = reader.submit(process.stderr.read)
            try:
                if self.mishaps < self._planned:
                    lines += self._afflict(process)
                lines += process.stdout
                process.wait()
            finally:
                process.kill()
        events = [json.loads(line) for line in lines if line.endswith(b"\n")]
        return process.returncode, events, errors.result().decode()

    def _until_the_moment(self, process):
        """Counted in events, so that a slow machine spreads its kills like a fast one."""
        random, lines, began = self._random, [], time.monotonic()
        if random.random() < 0.1:  # while it starts, or mends what the last kill left
            time.sleep(self._start_up * random.uniform(0.7, 1.1))
            return lines
        left, at_a_card = random.randint(1, self._stride), random.random() < 0.7
        while left and (line := process.stdout.readline()):
            if not lines:
                self._start_up = time.monotonic() - began
            lines.append(line)
            left -= b'"at":' in line
            if at_a_card and json.loads(line)["type"] == "ask":  # the user's files are next
                time.sleep(random.random() * 0.25)
                return lines
        time.sleep(random.choice([0, 0.003, 0.03, 0.15]) * random.random())
        return lines

    def _check_log(self, heard):
        """What was recorded stays, and what was announced was recorded."""
        logs = project_data_dir(self.project.root).glob("sessions/*/log.jsonl")
        begun = [data for log in logs if _PROMPT.search(data := log.read_bytes())]
        assert len(begun) <= 1
        now = b"".join(data[: data.rfind(b"\n") + 1] for data in begun)
        assert now.startswith(self._logged), "the log lost something"
        self._logged = now
        for event in heard if now else ():
            if event["type"] == "tool_started":
                assert f'"{event["id"]}"'.encode() in now, f"it ran before it was logged: {event}"
            elif "at" in event and self.stores_all:
                line = now[event["at"] :].partition(b"\n")[0]
                assert line and json.loads(line)["t"] == event["t"], f"not in the log: {event}"

    def _check_files(self):
        root = self.project.root
        assert self.project.read("notes.txt") in map(notes, range(10)), "notes.txt is torn"
        assert self.project.read("staged.txt") == "staged, then changed\n"
        for file in set(root.glob("*.txt")) - {root / "notes.txt", root / "staged.txt"}:
            assert file.read_text() == made(file.stem), f"{file.name} is torn"
        assert self._git_state() == self._git, "the user's index or refs changed"

    def _check_calls(self):
        parts = (part for response in self.events("response") for part in response["parts"])
        calls = {part["id"]: part for part in parts if part["kind"] == "call"}
        results = self.events("tool_result")
        assert Counter(each["id"] for each in results) == Counter(list(calls)), "one result a call"

        signed = Counter(self._journal.read_text().split())
        assert max(signed.values()) == 1, f"ran twice: {signed.most_common(1)}"
        assert signed.keys() <= calls.keys(), "a command ran that is not in the log"
        known = [each for each in results if not is_cut_off(str(each["text"]))]
        for result in known:
            arguments = str(calls[result["id"]]["arguments"])
            if "CAMPAIGN_JOURNAL" in arguments and not str(result["text"]).startswith(
                "Started job"
            ):
                assert result["id"] in signed, f"it has a result, but never ran: {result}"
        places = (CALL_ID.fullmatch(each["id"]) for each in known)
        played = Counter(each.groups() for each in places if each and int(each["index"]) < 100)
        assert max(played.values()) == 1, f"played twice: {played.most_common(1)}"

    def _check_workflows(self):
        started = {each["id"] for each in self.events("workflow_started")}
        done = {each["id"] for each in self.events("workflow_ended") if each["reason"] == "done"}
        assert len(started) <= 1, "a workflow was started afresh"
        assert done == started
        steps = (e for e in self.events("workflow_step") if e["data"].keys() & {"work", "check"})
        finished = Counter(each["position"] for each in steps)
        assert set(finished.values()) <= {1}, f"finished twice: {finished.most_common(1)}"
        assert not list(project_data_dir(self.project.root).glob("copies/*/")), "a copy was left"

    def _git_state(self):
        return [self.project.git(*each) for each in (["ls-files", "-s"], ["for-each-ref"])]


class RunnerKills(Ordeal):
    """The sandbox's runner is killed in mid-command. Now and then its host dies with it."""

    floods = (1, 3, 6)
    """The steps at which the lead's part floods the project."""

    def _afflict(self, process):
        lines, struck = [], None
        while self.mishaps < self._planned and (line := process.stdout.readline()):
            lines.append(line)
            event = json.loads(line)
            if event["type"] == "tool_result" and event["id"] == struck:
                # A kill that came after the command's end is not counted.
                self.mishaps += SANDBOX_DIED in event["text"]
                struck = None
            elif event["type"] == "tool_started" and not struck and self._is_next(event["id"]):
                struck = event["id"]
                self._kill_the_runner(process, struck)
                if self._random.random() < 0.2:
                    time.sleep(self._random.choice([0, 0.01]) * self._random.random())
                    process.kill()
                    break
        return lines

    def _is_next(self, call_id):
        """Only the floods last long enough to be hit. The last of them takes what kills remain."""
        step = int(CALL_ID.fullmatch(call_id)["step"])
        return step == self.floods[-1] or (step in self.floods and self._random.random() < 0.7)

    def _kill_the_runner(self, process, call_id):
        while call_id not in self._journal.read_text().split():
            assert process.poll() is None
            time.sleep(0.001)
        time.sleep(self._random.choice([0, 0.06]) * self._random.random())
        for each in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.Error):
                if each.name().startswith("oceancode-runne"):  # The kernel keeps 15 letters.
                    each.kill()


class FullDisk(Ordeal):
    """In place of a kill, no file can be written any more. The run must stop and say why."""

    stores_all = False

    def _strike(self, process):
        with suppress(ProcessLookupError):
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, 0))

    def _was_stopped(self, code, events):
        # Only the result itself, the last record of all, can be lost without a word.
        return events[-1]["reason"] == "done" or "File too large" in events[-1]["detail"]
