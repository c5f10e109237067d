"""The driver's end of a job: it renews the lease, answers for money, and keeps the log."""

import asyncio
import json
import math
import time
from base64 import b64decode
from contextlib import suppress
from pathlib import Path

from oceancode import Json
from oceancode_batch.board import Board, Row
from oceancode_batch.files import save
from oceancode_batch.folder import Folder
from oceancode_batch.lease import GRACE, LAPSED
from oceancode_batch.purse import Account, Purse, Want
from oceancode_batch.seats import Lost, Seat
from oceancode_batch.wording import one_line

LEASE = 60.0
"""The seconds for which either side goes on without hearing from the other."""
_RENEWALS = 6
_LONG_WAIT, _BETWEEN_NOTES = 15, 600
OUT_OF_MONEY = "budget-exceeded"


class Dispatcher:
    def __init__(self, common: Json, purse: Purse, folder: Folder, board: Board) -> None:
        self.common, self._purse, self._folder, self._board = common, purse, folder, board
        self.unfinished_work: dict[str, str] = {}
        """For each task's id, the patch of its last attempt that did not end as `done`."""
        self._told_of_a_wait = -math.inf
        self.stopped = ""
        """Why the batch is stopping, if it is."""
        self._busy: set[Seat] = set()

    @property
    def has_jobs(self) -> bool:
        return bool(self._busy)

    def stop(self, reason: str) -> None:
        self.stopped = self.stopped or reason
        self._purse.turn_away_newcomers()
        for seat in self._busy:
            seat.send({"stop": self.stopped})

    async def paid(self, seat: Seat, row: Row, job: Json) -> Json:
        """Do a job that may spend money, and return its outcome. Raises `Lost`."""
        if self.stopped or not (account := await self._purse.open(row.task.key)):
            return {"stopped": self.stopped or OUT_OF_MONEY}
        log, last = self._folder.log(f"{row.task.id}.{account.job}.jsonl"), {}
        share = None if self._purse.cap is None else account.share
        try:
            last = await self._converse(seat, row, job | {"share": share}, account, log)
        finally:
            self._purse.close(account, last.get("bill"), priced=last.get("priced", True))
        self._keep_unfinished_work(row, last["outcome"], log.with_suffix(".patch"))
        _keep_ignored_work(last["outcome"], log.with_suffix(".ignored.patch"))
        return _outcome(last) | {"log": f"logs/{log.name}"}

    async def free(self, seat: Seat, row: Row, job: Json) -> Json:
        return _outcome(await self._converse(seat, row, job, None, None))

    def _keep_unfinished_work(self, row: Row, outcome: Json, file: Path) -> None:
        """It was paid for, and the next try will begin afresh."""
        if outcome.get("patch") and outcome.get("result", {}).get("reason") != "done":
            save(file, [b64decode(outcome["patch"])])
            self.unfinished_work[row.task.id] = f"logs/{file.name}"

    async def _converse(
        self, seat: Seat, row: Row, job: Json, account: Account | None, log: Path | None
    ) -> Json:
        if self.stopped:
            return {"outcome": {"stopped": self.stopped}, "bill": 0}
        await seat.start(_whole(self.common, job) | {"lease": LEASE})
        self._busy.add(seat)
        renewing = asyncio.create_task(self._renew(seat))
        try:
            while True:
                messages = await asyncio.wait_for(seat.receive(), LEASE + min(LEASE, GRACE))
                if log and (events := [each["event"] for each in messages if "event" in each]):
                    with log.open("a") as file:
                        file.writelines(json.dumps(event) + "\n" for event in events)
                for message in messages:
                    if "outcome" in message:
                        with suppress(Lost):
                            await seat.end(by_force=False)
                        return message
                    self._hear(seat, row, message, account)
        except (TimeoutError, Lost) as error:
            await seat.end(by_force=True)
            raise Lost(str(error) or "its worker no longer answered") from None
        finally:
            renewing.cancel()
            self._busy.discard(seat)

    def _hear(self, seat: Seat, row: Row, message: Json, account: Account | None) -> None:
        if "lost" in message:
            raise Lost(message["lost"])
        if "doing" in message:
            row.doing = message["doing"]
            if message.get("waits", 0) >= _LONG_WAIT:
                self._tell_of_a_wait(row)
        elif message.get("event", {}).get("type") == "response":
            row.steps += 1
        elif account and "spent" in message:
            self._board.is_priced &= message["priced"]
            more = message["spent"] - account.spent
            row.cost = row.cost + more if message["priced"] and row.cost is not None else None
            self._purse.note_spending(account, message["spent"], message["needed"])
        elif account and "want" in message:
            doing, row.doing = row.doing, "waiting for money"

            def reply(answer: asyncio.Future[bool]) -> None:
                if not answer.cancelled() and seat in self._busy:
                    # After a no, the session itself finds out whether it can go on.
                    row.doing = doing
                    seat.send(
                        {"stop": "failed"} if answer.exception() else {"share": account.share}
                    )

            answer = self._purse.ask(account, Want(*message["want"]), message["needed"])
            answer.add_done_callback(reply)

    def _tell_of_a_wait(self, row: Row) -> None:
        """Without a terminal, an outage or a spent quota would look like a batch that hangs."""
        if (now := time.monotonic()) > self._told_of_a_wait + _BETWEEN_NOTES:
            self._told_of_a_wait = now
            self._board.note(f"{row.task.id}: {one_line(row.doing)}")

    async def _renew(self, seat: Seat) -> None:
        while True:
            seat.send({"stop": self.stopped} if self.stopped else {"renew": True})
            await asyncio.sleep(LEASE / _RENEWALS)


def _keep_ignored_work(outcome: Json, file: Path) -> None:
    names, patch = outcome.pop("ignored", ([], ""))
    if names:
        save(file, [b64decode(patch)])
        kept = f"ignored files are not in the patch: {', '.join(names)}; logs/{file.name} has them"
        outcome["result"]["warnings"].append(kept)


def _whole(common: Json, job: Json) -> Json:
    return common | job | {"choices": common["choices"] | job.get("choices", {})}


def _outcome(last: Json) -> Json:
    if last["outcome"].get("stopped") == LAPSED:
        raise Lost("its lease ran out")
    return dict(last["outcome"])
