"""What a reader of a session's events holds, in the host's process or in another."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Self

from oceancode.protocol.live import Event


class Subscription(ABC):
    """One reader's events, in order. Iterate over it with `async for`, and close it to leave.

    No reader holds up a run. One that is 5,000 events behind still gets every stored event in
    order, the notices, and the latest status and rows, but misses the other events meanwhile.
    Readers share the events, so do not change one. Any reader may answer a card; the first answer
    wins.
    """

    offset: int
    """The end of the log at subscribing. `Client.history(offset)` gives what came before."""

    @abstractmethod
    def close(self) -> None:
        """Take no more events. The iteration ends after those that have already happened."""

    @abstractmethod
    async def __anext__(self) -> Event: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __aiter__(self) -> Self:
        return self
