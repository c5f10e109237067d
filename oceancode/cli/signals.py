"""Holds back signals during start-up and after the run, when one would lose the result."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def hold() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOPPING)


@contextmanager
def let_in(handle: Callable[[signal.Signals], object] | None = None) -> Iterator[None]:
    """Lets signals arrive, first any that were held back. `handle` sets each signal's handler."""
    for number in _STOPPING:
        # A signal that is ignored, as SIGHUP is under nohup, stays ignored.
        if handle and signal.getsignal(number) is not signal.SIG_IGN:
            handle(number)
    held = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPPING)
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, held)


def as_ctrl_c(number: signal.Signals) -> None:
    signal.signal(number, signal.default_int_handler)
