"""The part of a seat that is on a Ray node. It starts workers there, and passes their lines on."""

import asyncio
from contextlib import ExitStack, suppress
from pathlib import Path

from oceancode import Json, remove_tree
from oceancode_batch.scratch import scratch_folder
from oceancode_batch.seats import LocalSeats, Lost, Seat


class Relay:
    """If this process dies, its worker's line closes, and so the worker ends too."""

    def __init__(self) -> None:
        self._seats, self._kept = LocalSeats(), ExitStack()
        self._pack = self._kept.enter_context(scratch_folder("private")) / "pack"
        self._seat: Seat | None = None
        self._heard: asyncio.Queue[Json] = asyncio.Queue()
        self._listening: asyncio.Task[None] | None = None

    async def forget_pack(self) -> None:
        remove_tree(self._pack)
        self._pack.mkdir()

    async def add_to_pack(self, name: str, chunk: bytes) -> None:
        with (self._pack / Path(name).name).open("ab") as file:
            file.write(chunk)

    async def start(self, job: Json) -> None:
        base = job["base"] and job["base"] | {"pack": str(self._pack), "files": None}
        self._seat, self._heard = await self._seats.new_seat(), asyncio.Queue()
        await self._seat.start(job | {"base": base})
        self._listening = asyncio.create_task(_listen(self._seat, self._heard))

    async def send(self, message: Json) -> None:
        if self._seat:
            self._seat.send(message)

    async def receive(self) -> list[Json]:
        heard = self._heard
        return [await heard.get(), *(heard.get_nowait() for _ in range(heard.qsize()))]

    async def end(self, by_force: bool) -> None:
        if self._seat and self._listening:
            await self._seat.end(by_force=by_force)
            await self._listening
        self._seat = None

    async def close(self) -> None:
        await self.end(False)
        self._kept.close()
        self._seats.close()


async def _listen(seat: Seat, heard: asyncio.Queue[Json]) -> None:
    with suppress(Lost):
        while True:
            for message in await seat.receive():
                heard.put_nowait(message)
    heard.put_nowait({"lost": "its process ended"})
