"""One command's dealings with its sandbox: what it asks to reach, and what it is refused."""

import asyncio
import re
from collections.abc import Callable

from oceancode.errors import ToolError
from oceancode.workspace.backend import Network

_SIGNS_OF_A_STOP = (
    r"(?i)permission denied|not permitted|read-only file system|unreachable|cross-device"
    r"|resolve host|name resolution|EACCES|EROFS|EPERM|ENETUNREACH|EAI_AGAIN"
)
_MOST_SHOWN = 5


class Passage:
    def __init__(self, network: Network | None, way_out: str, guess: Callable[[str], str]) -> None:
        """`guess` tells from a failed command's output what the sandbox stopped unseen."""
        self.network, self._way_out, self._guess = network, way_out, guess
        self.stops: list[str] = []
        """The calls that were refused. Many programs do well without them."""
        self.remarks: list[str] = []
        """What the model is told in any case."""
        self.asking: dict[asyncio.Task[str], str] = {}
        """The addresses that wait for a verdict, which may take a card."""
        self.gave_up = False

    async def refusal(self, url: str, *, tunnel: bool) -> str:
        """Say why the command may not reach this address, if it may not."""
        # The card stays even if the program tires of waiting, or its retry would ask again.
        task = asyncio.create_task(self._ask(url, tunnel))
        self.asking[task] = url.partition("://")[2].partition("/")[0]
        task.add_done_callback(self.asking.pop)
        await asyncio.wait([task])
        return "the command was stopped" if task.cancelled() else task.result()

    def remark(self, text: str) -> None:
        if text not in self.remarks and len(self.remarks) < _MOST_SHOWN:
            self.remarks.append(text)

    def stop_asking(self) -> None:
        for task in self.asking:
            task.cancel()

    def notes(self, output: str, code: int | None) -> list[str]:
        """Return the lines that the model reads below the command's output."""
        notes = [*self.remarks]
        if sites := sorted(set(self.asking.values())):
            notes.append(f"It waits for the user's consent to reach {', '.join(sites)}.")
        if self.stops and (code or re.search(_SIGNS_OF_A_STOP, output)):
            stops = "; ".join(self.stops[:_MOST_SHOWN])
            notes.append(f"The sandbox stopped this: {stops}. {self._way_out}".strip())
        elif code and (guessed := self._guess(output)):
            notes.append(guessed)
        return notes

    async def _ask(self, url: str, tunnel: bool) -> str:
        try:
            if self.network is None:
                raise ToolError("This command has no network.")
            await self.network.permit(url, tunnel=tunnel)
        except ToolError as error:
            self.remark(f"The sandbox stopped a connection. {error}")
            return str(error)
        if self.gave_up:
            self.remark("The user's consent came after the command had ended; run it again.")
        return ""
