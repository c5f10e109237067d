"""The ways that work ends early. Each carries words meant for a person or a model."""

import os
import sys
from collections.abc import Iterable
from typing import Literal

Reason = Literal[
    "done",
    "failed",
    "refused",
    "cannot-run",
    "budget-exceeded",
    "time-exceeded",
    "step-limit",
    "no-progress",
    "doom-loop",
    "paused",
    "check-failed",
    "interrupted",
]

PLUGIN_FAULTS = (Exception, SystemExit)
"""What to catch around a plugin's code, which may call the `main` of something that exits."""


class Stop(Exception):
    """Ends an agent's work or a whole run, as a normal outcome with a reason."""

    _is_final = False

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(detail or reason)
        self.reason: Reason = reason
        self.detail = detail
        self.account = ""
        """What a workflow had done by then, if this ended one."""


class CannotRun(Stop):
    """Something that the user must set right first. The message names cause and remedy."""

    def __init__(self, detail: str) -> None:
        super().__init__("cannot-run", detail)


class ToolError(Exception):
    """One call's error. The model reads the message, so say how to correct the call."""


def describe(error: BaseException) -> str:
    """Describe an unexpected exception in one line, where a traceback would only frighten."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def describe_fault(error: BaseException) -> str:
    """Describe an exception from a plugin's code, with the line of the plugin that it came from.

    With `OCEANCODE_DEBUG` set, the whole traceback follows.
    """
    import traceback

    if os.environ.get("OCEANCODE_DEBUG"):
        return f"{describe(error)}\n{''.join(traceback.format_exception(error)).rstrip()}"
    plugin, location = None, ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package != "oceancode" and package not in sys.stdlib_module_names:
            plugin = plugin or package
        if package == plugin:  # A line in a library that the plugin called would say less.
            location = f" (at {frame.f_code.co_filename}:{line})"
    return describe(error) + location


def nearest(word: str, known: Iterable[str], cutoff: float = 0.0) -> str | None:
    from difflib import get_close_matches

    by_lowercase = {name.lower(): name for name in known}
    matches = get_close_matches(word[:200].lower(), by_lowercase, cutoff=cutoff)
    matches.sort(key=lambda name: sorted(name) != sorted(word.lower()))  # swapped letters first
    return by_lowercase[matches[0]] if matches else None


def unknown(kind: str, word: str, known: Iterable[str]) -> str:
    """Word an error such as `unknown mode "sol"; did you mean "solo"? Known: …`."""
    names = sorted(known)
    guess = nearest(word, names, cutoff=0.5)
    hint = f'; did you mean "{guess}"?' if guess else "."
    return f'unknown {kind} "{word[:200]}"{hint} Known: {", ".join(names) or "none"}'
