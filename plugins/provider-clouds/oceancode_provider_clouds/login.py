"""What the vendors' credential libraries have in common: they block, and their tokens expire."""

import asyncio
import logging
import ssl
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from oceancode import HttpRequest, ProviderError

T = TypeVar("T")
PATIENCE = 90
"""A library gets this many seconds for one call."""


class Login(ABC):
    """A login holds a library's credentials. Each method blocks, and may raise `ProviderError`."""

    @abstractmethod
    def headers(self, request: HttpRequest, scope: tuple[str, ...]) -> dict[str, str]:
        """Return the headers that let `request` in, with a token that is not about to expire."""

    def home(self) -> str:
        """Return the region or the project that the vendor's own files name, if they do."""
        return ""


async def in_thread(work: Callable[[], T]) -> T:
    """Run `work` in a thread that, unlike asyncio's own, cannot hold up the program's exit."""
    outcome: Future[T] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        return await asyncio.wait_for(asyncio.wrap_future(outcome), PATIENCE)
    except TimeoutError as error:
        message = f"signing in took over {PATIENCE} s; check the network and your credential helper"
        raise ProviderError("unreachable", message) from error


def system_certificates() -> str | None:
    """Return the system's file of authorities. The libraries' own lack a company's authority."""
    return ssl.get_default_verify_paths().cafile


def silence(*loggers: str) -> None:
    """The libraries log what they also raise, and would write it over the screen."""
    for logger in map(logging.getLogger, loggers):
        logger.handlers, logger.propagate = [logging.NullHandler()], False


def in_a_line(error: BaseException | str) -> str:
    return " ".join(str(error).split())[:400].rstrip(". ")


def unreachable(vendor: str, error: BaseException | str) -> ProviderError:
    message = f"cannot reach {vendor} to sign in ({in_a_line(error)}); check the network"
    return ProviderError("unreachable", message)
