"""The batch's account, on disk. A job counts at its whole share until its bill is known."""

import json
import math
import os
from collections import defaultdict
from pathlib import Path

from oceancode import CannotRun, Json
from oceancode_batch.files import append


class Ledger:
    """Each line is the bounds, or what one job now counts at. A job's last line wins."""

    def __init__(self, path: Path) -> None:
        self._path, self._last_job = path, 0
        self.bounds: Json = {}
        self.total = 0.0
        """The dollars of all jobs that have ended."""
        self.assumed = 0.0
        """The part of `total` for which no bill came."""
        self.by_task: dict[str, float] = defaultdict(float)
        self.unpriced: set[str] = set()
        if path.exists():
            self._replay()

    def keep_bounds(self, bounds: Json) -> None:
        if bounds != self.bounds:
            self.bounds = bounds
            self._write({"bounds": bounds})

    def new_job(self) -> int:
        self._last_job += 1
        return self._last_job

    def hold(self, job: int, task: str, dollars: float, *, durably: bool = True) -> None:
        """Note what a job is to count at, should nothing more be heard of it."""
        self._write({"job": job, "task": task, "share": dollars}, durably)

    def settle(self, job: int, task: str, bill: float, *, priced: bool = True) -> None:
        self._write(line := {"job": job, "task": task, "bill": bill, "priced": priced})
        self._count(line)

    def write_off(self, task: str, share: float) -> None:
        """Count a job whose bill will never come. Its share is in the file already."""
        self._count({"task": task, "share": share})

    def cost_of(self, task: str) -> float | None:
        return None if task in self.unpriced else round(self.by_task.get(task, 0), 8)

    def _write(self, line: Json, durably: bool = True) -> None:
        append(self._path, json.dumps(line).encode(), durably=durably)

    def _count(self, line: Json) -> None:
        dollars = _amount(line)
        self.total += dollars
        self.by_task[line["task"]] += dollars
        self.assumed += 0 if "bill" in line else dollars
        if not line.get("priced", True):
            self.unpriced.add(line["task"])

    def _replay(self) -> None:
        unsettled: dict[int, Json] = {}
        whole = 0
        with self._path.open("rb") as file:
            for number, raw in enumerate(file, 1):
                if not raw.endswith(b"\n"):  # A kill tore it, so nothing was done on its word.
                    os.truncate(self._path, whole)
                    break
                whole += len(raw)
                if not raw.strip():
                    continue
                if "bounds" in (line := self._parsed(raw, number)):
                    self.bounds = line["bounds"]
                    continue
                self._last_job = max(self._last_job, line["job"])
                unsettled[line["job"]] = line
                if "bill" in line:
                    self._count(unsettled.pop(line["job"]))
        for line in unsettled.values():
            self._count(line)

    def _parsed(self, raw: bytes, number: int) -> Json:
        try:
            line: Json = json.loads(raw)
            if isinstance(line.get("bounds"), dict):
                return line
            is_named = isinstance(line["job"], int) and isinstance(line["task"], str)
            if is_named and 0 <= _amount(line) < math.inf:
                return line
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            pass
        raise CannotRun(
            f"{self._path}: line {number} is damaged, so what was spent is not known; mend or "
            "delete that line, or choose another --out"
        )


def _amount(line: Json) -> float:
    dollars: float = line["bill" if "bill" in line else "share"]
    return dollars
