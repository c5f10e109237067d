"""Maps the reason for which a run ended to the exit code that a script sees."""

from oceancode.errors import Reason

_CLEAN_STOP = 3
_CODES = {"done": 0, "failed": 1, "refused": 1, "cannot-run": 2, "interrupted": 130}


def exit_code(reason: Reason) -> int:
    return _CODES.get(reason, _CLEAN_STOP)
