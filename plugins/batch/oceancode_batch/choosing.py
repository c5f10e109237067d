"""Chooses among a task's attempts: by their tests, and then by a judge. `verify` has no say."""

import re
from base64 import b64decode
from collections.abc import Sequence

from oceancode import Json, clip

_ALL_DIFFS = 150_000
_LONGEST_DIFF = 40_000


def tests_seen(outcome: Json) -> str:
    """Return `passed`, `failed` or `not-run`, from the attempt's own proof."""
    proof = outcome["result"]["proof"]
    return "failed" if proof["original_tests"] == "failed" else str(proof["tests"])


def tests_run(ran: Json) -> str:
    """Return the same words for the batch's own run of the tests."""
    return "not-run" if ran.get("obstacle") else "failed" if ran["code"] else "passed"


def finalists(outcomes: Sequence[Json]) -> list[Json]:
    """Return the attempts that did best in the tests, one for each different patch."""
    order = ("passed", "not-run", "failed")
    # The old tests pass for an attempt that broke off before it changed anything.
    worked = [each for each in outcomes if each["patch"] or each["result"]["reason"] == "done"]
    outcomes = worked or outcomes
    best = min(order.index(each["tests"]) for each in outcomes)
    by_patch: dict[str, Json] = {}
    for each in sorted(outcomes, key=lambda each: each["result"]["reason"] != "done"):
        if each["tests"] == order[best]:
            by_patch.setdefault(each["patch"], each)
    return list(by_patch.values())


def diffs(outcomes: Sequence[Json]) -> list[str]:
    room = min(_LONGEST_DIFF, _ALL_DIFFS // len(outcomes))
    texts = (b64decode(each["patch"]).decode(errors="replace") for each in outcomes)
    binary = r"(?m)^GIT binary patch\n(?:(?!diff --git ).*\n)*"
    return [clip(re.sub(binary, "[binary]\n", text), room) for text in texts]
