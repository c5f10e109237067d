"""Takes one task from its attempts to its result."""

from base64 import b64decode
from collections import Counter
from pathlib import Path

from oceancode import Json
from oceancode_batch import choosing
from oceancode_batch.board import Board, Row
from oceancode_batch.dispatch import OUT_OF_MONEY, Dispatcher
from oceancode_batch.files import save
from oceancode_batch.folder import Folder
from oceancode_batch.git import GitError
from oceancode_batch.ledger import Ledger
from oceancode_batch.results import result_line
from oceancode_batch.seats import Seat
from oceancode_batch.sources import Sources
from oceancode_batch.tasks import Entry, Task
from oceancode_batch.terms import Options

_FAULTS_IN_A_ROW = 3
_FAULTS = ("failed", "paused")
_TIMED_OUT = 124


class Left(Exception):
    """The task has no result for now. A rerun takes it up."""

    def __init__(self, reason: str, detail: str = "", *, is_news: bool = True) -> None:
        """Without `is_news`, the task was not even tried, for a cause that the user has seen."""
        self.reason, self.detail, self.is_news = reason, detail, is_news


def choices_of(task: Task) -> Json:
    return {key: value for key, value in (("model", task.model), ("mode", task.mode)) if value}


class TaskWork:
    """Its methods raise `Left`, or `Lost` with their seat."""

    def __init__(
        self,
        options: Options,
        folder: Folder,
        ledger: Ledger,
        sources: Sources,
        dispatcher: Dispatcher,
        board: Board,
    ) -> None:
        self._options, self._folder, self._ledger = options, folder, ledger
        self._sources, self._dispatcher, self._board = sources, dispatcher, board
        self._unanswered = Counter[str | None]()
        """How many attempts in a row have ended without a single answer, for each model."""
        self._last_fault: dict[str | None, Left] = {}

    async def attempt(self, seat: Seat, entry: Entry, task: Task, number: int) -> float:
        """Make one attempt and store its outcome. Return what it cost."""
        if self._unanswered[task.model] >= _FAULTS_IN_A_ROW:
            fault = self._last_fault[task.model]
            detail = fault.detail and f"not tried, since other tasks failed: {fault.detail}"
            raise Left(fault.reason, detail, is_news=False)
        stage = f"attempt {number}" if self._options.attempts > 1 else "attempt"
        with self._board.row(entry, stage) as row:
            job = await self._job("attempt", task) | {
                "prompt": task.prompt,
                "test_command": task.test_command or self._options.launch.test_command,
            }
            outcome = await self._session(seat, row, task, job)
            if outcome["result"]["reason"] in _FAULTS:
                outcome = await self._session(seat, row, task, job)
        # An outage or a spent quota says nothing about the task, so it must not count as unsolved.
        if (result := outcome["result"])["reason"] in _FAULTS:
            raise Left(result["reason"], result["detail"])
        self._sources.keep(task)
        self._folder.keep_attempt(entry, number, outcome | {"number": number})
        return result["cost"] or 0

    async def conclude(self, seat: Seat, entry: Entry, task: Task) -> None:
        """Choose the best attempt, verify it, and write the result."""
        numbers = range(1, self._options.attempts + 1)
        outcomes = [self._folder.attempt(entry, number) for number in numbers]
        more: Json = {}
        with self._board.row(entry, "tests") as row:
            if len(outcomes) > 1:
                best, more = await self._choose(seat, row, task, outcomes)
            else:
                best = outcomes[0]
            if task.verify:
                row.stage = "verify"
                more |= await self._verify(seat, row, task, best, task.verify)
        more |= {key: best[key] for key in ("model", "base", "log")}
        line = result_line(entry, self._ledger.cost_of(entry.key), best["result"], **more)
        self._folder.add_result(entry, line, b64decode(best["patch"]))
        self._board.finished(line)

    async def _verify(self, seat: Seat, row: Row, task: Task, best: Json, line: str) -> Json:
        ran = await self._command(seat, row, task, best, line)
        if ran.get("obstacle"):
            raise Left("cannot-run", f"`verify` could not run: {ran['obstacle']}")
        kept = self._folder.log(f"{Path(best['log']).stem}.verify.txt")
        save(kept, [f"{ran['output']}\n[Exit code {ran['code']}]\n".encode(errors="replace")])
        late = {"verify_timed_out": True} if ran["code"] == _TIMED_OUT else {}
        return {"verified": ran["code"] == 0, "verify_log": f"logs/{kept.name}", **late}

    async def _choose(
        self, seat: Seat, row: Row, task: Task, outcomes: list[Json]
    ) -> tuple[Json, Json]:
        has_rivals = len({each["patch"] for each in outcomes}) > 1
        for each in outcomes:
            each["tests"] = choosing.tests_seen(each)
        tested = {each["patch"]: each["tests"] for each in outcomes if each["tests"] != "not-run"}
        for each in outcomes:
            if has_rivals and each["patch"] not in tested and each["test_command"]:
                ran = await self._command(seat, row, task, each, each["test_command"])
                tested[each["patch"]] = choosing.tests_run(ran)
            each["tests"] = tested.get(each["patch"], "not-run")
        best, *rivals = tied = choosing.finalists(outcomes)
        more: Json = {"chosen_by": "tests" if has_rivals else "agreement"}
        if rivals:
            row.stage = "judge"
            job = await self._job("judge", task)
            job |= {"prompt": task.prompt, "diffs": choosing.diffs(tied)}
            judged = await self._session(seat, row, task, job)
            more = {"chosen_by": "order", "judge_log": judged["log"]}
            if judged["best"] is not None:
                best, more["chosen_by"] = tied[judged["best"]], "judge"
            elif not judged["result"]["steps"]:
                raise Left("failed", f"the judge did not answer: {judged['result']['detail']}")
            else:
                best["result"]["warnings"].append(f"the judge failed: {judged['result']['detail']}")
        attempts = [
            {key: each["result"][key] for key in ("reason", "cost")}
            | {key: each[key] for key in ("tests", "log")}
            for each in outcomes
        ]
        return best, more | {"attempt": best["number"], "attempts": attempts}

    async def _session(self, seat: Seat, row: Row, task: Task, job: Json) -> Json:
        outcome = _unless_left(await self._dispatcher.paid(seat, row, job))
        result = outcome["result"]
        reason = result["reason"]
        left = Left(reason, "" if reason == OUT_OF_MONEY else result["detail"])
        if reason in (*_FAULTS, OUT_OF_MONEY) and not result["steps"]:
            self._unanswered[task.model] += 1
            self._last_fault[task.model] = left
            raise left
        if reason in (OUT_OF_MONEY, "interrupted", "cannot-run"):
            raise left
        self._unanswered[task.model] = 0
        return outcome

    async def _command(self, seat: Seat, row: Row, task: Task, outcome: Json, line: str) -> Json:
        job = await self._job("command", task) | {"confinement": outcome["confinement"]}

        async def run(patch: str, command: str) -> Json:
            whole = job | {"patch": patch, "command": command}
            return _unless_left(await self._dispatcher.free(seat, row, whole))

        ran = await run(outcome["patch"], line)
        # A set-up that fails counts against the patch only if it still works without the patch.
        if ran.get("in_setup") and (not outcome["patch"] or (await run("", ""))["code"]):
            raise Left("cannot-run", ran["output"])
        return ran

    async def _job(self, kind: str, task: Task) -> Json:
        try:
            base = await self._sources.base(task)
        except GitError as error:
            raise Left("failed", str(error)) from None
        seconds = self._options.verify_seconds
        return {"kind": kind, "base": base, "choices": choices_of(task), "seconds": seconds}


def _unless_left(outcome: Json) -> Json:
    if "stopped" in outcome:
        raise Left(outcome["stopped"])
    if "fault" in outcome:
        raise Left(outcome["reason"], outcome["fault"])
    return outcome
