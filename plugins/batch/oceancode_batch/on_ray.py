"""Seats on an existing Ray cluster. Each is an actor, which Ray places and never restarts."""

import asyncio
import logging
import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import oceancode
from oceancode import CannotRun, Json
from oceancode_batch.clones import is_private
from oceancode_batch.ignored import pack_ignored
from oceancode_batch.seats import Lost

_CHUNK = 8_000_000
_PATIENCE = 120
_NO_RAY = "--ray needs the extra `ray`; install Ocean Code with it, as in 'oceancode[ray]'"


def _actor_class() -> type:
    """Ray sends a class that is made here by value, so it loads where Ocean Code is missing."""

    class OceanCodeSeat:
        relay: Any

        async def open(self, version: str) -> tuple[str, str, str]:
            """Return the node's id and name, and what it lacks."""
            import socket

            import ray

            node = ray.get_runtime_context().get_node_id(), socket.gethostname()
            try:
                import oceancode

                if oceancode.__version__ != version:
                    return *node, f"has Ocean Code {oceancode.__version__}, and not {version}"
                oceancode.list_plugins()  # This puts the bundled plugins on the path.
                from oceancode_batch.relay import Relay

                self.relay = Relay()
            except ImportError as error:
                return *node, f"lacks Ocean Code ({error})"
            except Exception as error:
                return *node, f"cannot start Ocean Code ({error})"
            return *node, ""

        async def call(self, method: str, *arguments: Any) -> Any:
            return await getattr(self.relay, method)(*arguments)

    return OceanCodeSeat


class RaySeat:
    def __init__(self, ray: Any, actor: Any, node: str, closing: list[Any]) -> None:
        self._ray, self._actor, self.node, self._closing = ray, actor, node, closing
        self._pack = ""
        self._is_broken = False

    async def start(self, job: Json) -> None:
        if job["base"] and job["base"]["pack"] != self._pack:
            self._pack = ""
            if files := job["base"]["files"]:
                leave_out = partial(is_private, job["hidden"])
                await pack_ignored(Path(files), Path(job["base"]["pack"]), leave_out)
            await self._call("forget_pack")
            for name, chunk in _chunks(Path(job["base"]["pack"])):
                await self._call("add_to_pack", name, chunk)
            self._pack = job["base"]["pack"]
        await self._call("start", job)

    def send(self, message: Json) -> None:
        self._actor.call.remote("send", message)

    async def receive(self) -> list[Json]:
        messages: list[Json] = await self._call("receive")
        if "lost" in messages[0]:
            raise Lost(messages[0]["lost"])
        return messages

    async def end(self, *, by_force: bool) -> None:
        if by_force:  # The node may be frozen, so nothing is awaited. The seat is given up.
            self._actor.call.remote("end", True)
            self._is_broken = True
        else:
            await self._call("end", False)

    def close(self) -> None:
        if self._is_broken:
            self._ray.kill(self._actor)
        else:  # The actor goes with its last handle, once this call has tidied up.
            self._closing.append(self._actor.call.remote("close"))
        self._actor = None

    async def _call(self, method: str, *arguments: Any) -> Any:
        try:
            return await asyncio.wait_for(self._actor.call.remote(method, *arguments), _PATIENCE)
        except (self._ray.exceptions.RayError, TimeoutError) as error:
            self._is_broken = True
            raise Lost(f"the Ray node {self.node} was lost ({_last_line(error)})") from None


class RaySeats:
    between_starts = 0.0

    def __init__(self, address: str) -> None:
        _require_listener(address)
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        if os.environ.get("RAY_ADDRESS") == "local":  # With `auto`, that would start a cluster.
            del os.environ["RAY_ADDRESS"]
        try:
            import ray
        except ImportError:
            raise CannotRun(_NO_RAY) from None
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except Exception as error:
            raise _unreachable(address, _last_line(error)) from None
        self._ray: Any = ray
        self._closing: list[Any] = []
        self._actors = self._ray.remote(num_cpus=1, max_restarts=0, max_task_retries=0)(
            _actor_class()
        )
        self.usual_jobs = max(1, int(self._ray.cluster_resources().get("CPU", 1)))

    async def new_seat(self) -> RaySeat:
        actor = self._actors.remote()
        try:
            id, host, lack = await actor.open.remote(oceancode.__version__)
        except self._ray.exceptions.RayError as error:
            raise Lost(f"Ray could not start a worker ({_last_line(error)})") from None
        except asyncio.CancelledError:
            self._ray.kill(actor)
            raise
        node = f"{host} ({id[:8]})"
        if lack:
            raise CannotRun(
                f"the Ray node {node} {lack}; install Ocean Code {oceancode.__version__} in the "
                "Python that runs Ray on every node"
            )
        return RaySeat(self._ray, actor, node, self._closing)

    def close(self) -> None:
        with suppress(Exception):
            self._ray.wait(self._closing, num_returns=len(self._closing), timeout=5)
        self._ray.shutdown()


def _require_listener(address: str) -> None:
    """Ray starts a cluster of its own for some addresses, and takes minutes over a wrong one."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.scheme not in ("", "ray") or not (parts.hostname and parts.port):
            raise ValueError
    except ValueError:
        raise CannotRun(
            "--ray needs a running cluster's address: HOST:PORT, ray://HOST:PORT or auto"
        ) from None
    try:
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except OSError as error:
        raise _unreachable(address, error.strerror or "no answer") from None


def _unreachable(address: str, cause: str) -> CannotRun:
    return CannotRun(f"cannot reach Ray at {address} ({cause}); check that its cluster is running")


def _last_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[-1][:300]


def _chunks(folder: Path) -> Iterator[tuple[str, bytes]]:
    for path in folder.iterdir():
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                yield path.name, chunk
