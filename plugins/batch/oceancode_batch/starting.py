"""Puts a batch's parts together, runs it, and writes what came of it."""

import asyncio
import signal
from contextlib import ExitStack, closing, suppress
from itertools import islice

from oceancode import CannotRun, Json, load_project, parse_duration, printable
from oceancode_batch.board import Board, say
from oceancode_batch.dispatch import OUT_OF_MONEY, Dispatcher
from oceancode_batch.driver import Driver
from oceancode_batch.files import save
from oceancode_batch.folder import Folder
from oceancode_batch.ledger import Ledger
from oceancode_batch.purse import Purse
from oceancode_batch.report import Summary, markdown
from oceancode_batch.results import left_line
from oceancode_batch.seats import LocalSeats, Seats
from oceancode_batch.sources import Sources
from oceancode_batch.task_work import Left, TaskWork
from oceancode_batch.tasks import Entry, Tasks
from oceancode_batch.terms import Options, bounds_now, common_part
from oceancode_batch.trials import Trials
from oceancode_batch.wording import dollars

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_CLEAN_STOP = 3


async def run_batch(options: Options) -> int:
    """Return the exit code."""
    with closing(Tasks(options.tasks)) as tasks, closing(Folder(options.out)) as folder:
        try:
            return await _Batch(options, tasks, folder).run()
        except OSError as error:
            place = error.filename or options.out
            raise CannotRun(f"{place}: {error.strerror}; mend that, and run this again") from None


class _Batch:
    def __init__(self, options: Options, tasks: Tasks, folder: Folder) -> None:
        self._options, self._tasks, self._folder = options, tasks, folder
        project = load_project(warn=lambda text: say(f"warning: {text}"))
        self._ledger = ledger = Ledger(folder.own / "ledger.jsonl")
        ledger.keep_bounds(bounds_now(ledger.bounds, options.launch.bounds, project))
        self._bounds = bounds = ledger.bounds["in_force"]
        folder.take_stock()
        self._waiting = [entry for entry in tasks.entries if not folder.is_done(entry)]
        self._left: dict[str, tuple[str, str]] = {}

        cap, total = bounds["max_cost"], len(tasks.entries)
        purse = Purse(ledger, cap)
        self._sources = sources = Sources(tasks, project.root, folder.path, folder.own)
        common = common_part(options, project, folder.path, bounds["max_steps"])
        self._board = board = Board(total, total - len(self._waiting), cap, lambda: purse.spent)
        self._dispatcher = dispatcher = Dispatcher(common, purse, folder, board)
        self._trials = Trials(tasks, sources, dispatcher, options.attempts > 1, cap is not None)
        work = TaskWork(options, folder, ledger, sources, dispatcher, board)
        self._driver = Driver(
            tasks, folder, sources, purse, dispatcher, self._trials, work, board, self._leave
        )

    async def run(self) -> int:
        folder, entries = self._folder, self._tasks.entries
        for id in folder.set_aside_outdated(entries):
            say(f"{id} has changed, and is done again; its old result is in {folder.shown}/earlier")
        folder.rewrite(entries)
        if done := len(entries) - len(self._waiting):
            say(f"{done} of {len(entries)} tasks have a result already.")
        fault = ""
        try:
            if self._waiting:
                await self._work()
        except Exception as error:
            fault = str(error)
            raise
        finally:
            summary = self._write_up(fault)
        with suppress(OSError):
            lines = [*summary.lines(), f"Report: {folder.shown / 'report.md'}"]
            print(printable("\n".join(lines)), flush=True)
        return _exit_code(summary)

    async def _work(self) -> None:
        loop, driver = asyncio.get_running_loop(), self._driver
        with ExitStack() as stack:
            if time := self._bounds["max_time"]:
                timer = loop.call_later(parse_duration(time), driver.stop, "time-exceeded")
                stack.callback(timer.cancel)
            seats = stack.enter_context(closing(self._seats()))
            for number in _SIGNALS:  # Ray sets handlers of its own, so ours come after it.
                if signal.getsignal(number) is not signal.SIG_IGN:
                    loop.add_signal_handler(number, self._interrupt)
            # A task that has had money and no result may be a runaway, so it waits for the rest.
            for entry in sorted(self._waiting, key=lambda e: self._ledger.by_task.get(e.key, 0)):
                if self._dispatcher.stopped:
                    return
                await self._sources.expect(task := self._tasks.load(entry))
                self._trials.expect(entry, task)
                driver.add(entry, self._options.attempts)
            showing = asyncio.create_task(self._board.show())
            try:
                await driver.run(seats, self._options.jobs or seats.usual_jobs)
            finally:
                showing.cancel()
                await asyncio.wait([showing])

    def _seats(self) -> Seats:
        if self._options.ray is None:
            return LocalSeats()
        from oceancode_batch.on_ray import RaySeats

        return RaySeats(self._options.ray)

    def _interrupt(self) -> None:
        if self._dispatcher.stopped != "interrupted":
            self._board.note(
                "Stopping, and waiting for the bills. Press Ctrl+C again to leave now."
            )
            return self._driver.stop("interrupted")
        return self._driver.abandon()

    def _leave(self, entry: Entry, left: Left) -> None:
        self._left[entry.id] = left.reason, left.detail
        if not self._dispatcher.stopped and left.is_news:
            self._board.finished(self._left_line(entry, left.reason, left.detail))

    def _left_line(self, entry: Entry, reason: str, detail: str) -> Json:
        detail = detail or self._words(reason)
        if patch := self._dispatcher.unfinished_work.get(entry.id):
            detail += f" (its work so far is in {patch})"
        return left_line(entry, self._ledger.cost_of(entry.key), reason, detail)

    def _words(self, reason: str) -> str:
        if reason == OUT_OF_MONEY:
            cap = dollars(self._bounds["max_cost"])
            return f"the cap of {cap} left too little for it; raise --max-cost"
        if reason == "time-exceeded":
            return f"the time bound of {self._bounds['max_time']} was reached"
        return "stopped by the user" if reason == "interrupted" else "the batch stopped"

    def _write_up(self, fault: str) -> Summary:
        folder, entries = self._folder, self._tasks.entries
        waiting = [entry for entry in self._waiting if not folder.is_done(entry)]
        otherwise = (
            ("cannot-run", fault) if fault else (self._dispatcher.stopped or "interrupted", "")
        )
        left = (self._left_line(entry, *self._left.get(entry.id, otherwise)) for entry in waiting)
        folder.rewrite(entries, left)
        self._sources.close(for_good=not waiting)
        summary = Summary(entries, folder.all_results(), self._ledger, self._bounds["max_cost"])
        page = markdown(summary, islice(folder.all_results(), len(entries)))
        save(folder.path / "report.md", (part.encode() for part in page))
        return summary


def _exit_code(summary: Summary) -> int:
    reasons = {*summary.reasons, *summary.left}
    if "interrupted" in reasons:
        return 130
    if reasons & {"failed", "refused", "cannot-run"}:
        return 1
    return _CLEAN_STOP if reasons - {"done"} else 0
