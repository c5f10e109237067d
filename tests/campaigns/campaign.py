"""What the campaigns share: their size, their seed, and a way to find a run's processes."""

import os
import time
from contextlib import suppress

import psutil

LONG = os.environ.get("OCEANCODE_CAMPAIGN") == "long"
SEED = int(os.environ.get("OCEANCODE_CAMPAIGN_SEED", "0"))
MARK = "CAMPAIGN_MARK"
"""Inherited by all that a run starts, so it finds a process even after its parent has died."""


def some_access(chance):
    """Return "yes", or the sandbox to use. Where one does not work, the next is taken."""
    return chance.choice(["yes", "yes", "bubblewrap", "bubblewrap", "landlock"])


def new_mark():
    return {MARK: os.urandom(8).hex()}


def with_mark(env, mark):
    """The sandbox's runner inherits few variables, so the mark goes into `PATH` too."""
    return env | mark | {"PATH": f"{env['PATH']}:/{mark[MARK]}"}


def marked(mark):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            env = process.environ()
            if env.get(MARK) == mark[MARK] or env.get("PATH", "").endswith(mark[MARK]):
                found.append(process)
    return found


def assert_none_left(mark, patience=30):
    deadline = time.monotonic() + patience
    while (left := marked(mark)) and time.monotonic() < deadline:
        time.sleep(0.05)
    names = []
    for process in left:
        with suppress(psutil.Error):
            names.append(" ".join(process.cmdline()))
            process.kill()
    assert not names, f"processes were left: {names}"
