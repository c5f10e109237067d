"""A sandbox on Linux: our end of the line to one runner."""

import asyncio
import errno
import os
import re
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from oceancode.errors import ToolError
from oceancode.workspace.place import Support
from oceancode.workspace.sandbox import bubblewrap
from oceancode.workspace.sandbox.base import Neighbours, Sandbox
from oceancode.workspace.sandbox.bridge import Bridge
from oceancode.workspace.sandbox.fence import Fence
from oceancode.workspace.sandbox.passage import Passage
from oceancode.workspace.sandbox.runner import line, procfs
from oceancode.workspace.sandbox.runner.line import Message
from oceancode.workspace.sandbox.walls import Walls
from oceancode.workspace.shell import Command

_PROGRAM = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from oceancode.workspace.sandbox.runner.main import main; main()"
)
_RUNNER_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE")
_PATIENCE = 30
_DYING_SECONDS = 5
_GONE = "the sandbox died; the next command starts a new one"
_DIED = "The sandbox died, and its commands with it. The next command starts a new one."


class LinuxSandbox(Sandbox):
    def __init__(self, fence: Fence, neighbours: Neighbours, support: Support) -> None:
        super().__init__(fence, neighbours)
        self._walls = Walls(fence, support)
        self._loop = asyncio.get_running_loop()
        self._requests, their_requests = socket.socketpair()
        self._events, their_events = socket.socketpair()
        self._bridge: Bridge | None = None
        self._exits: dict[int, Callable[[int], None]] = {}
        self._commands: dict[int, tuple[int, Passage]] = {}
        """Each command's id on this machine and its passage, by its id in the sandbox."""
        self._last_to_listen: Passage | None = None
        self._runner, self._has_denied = 0, False
        argv = [sys.executable, "-I", "-S", "-B", "-c", _PROGRAM, str(Path(__file__).parents[3])]
        if self._walls.has_mounts:
            argv = [*bubblewrap.arguments(fence, self._walls.walled), *argv]
        with their_requests, their_events:
            self._process = subprocess.Popen(
                argv,
                stdin=their_requests.fileno(),
                stdout=their_events.fileno(),
                stderr=subprocess.PIPE,
                cwd="/",
                env={key: os.environ[key] for key in os.environ if key in _RUNNER_VARIABLES},
                start_new_session=True,
            )

    async def open(self) -> None:
        self._requests.settimeout(_PATIENCE)
        try:
            line.send(self._requests, self._walls.orders._asdict())
            await asyncio.to_thread(self._requests.recv, 1, socket.MSG_PEEK)
            self._runner = self._meet(line.receive(self._requests)[1])
        except OSError:
            self._hang_up()
            self._process.kill()
            words = self._process.communicate()[1].decode(errors="replace").strip()
            cause = re.sub(r"^\w+Error: ", "", words.rpartition("\n")[2]) or "it gave no reason"
            raise ToolError(f"the sandbox could not start, so nothing was run: {cause}") from None
        self._loop.add_reader(self._events, self._hear)
        await super().open()
        self._ask({"do": "open_port", "port": self._proxy_port}, replied=False)
        if self._walls.orders.private:
            self._bridge = Bridge(self._doors, self._runner, self._socket, self._tell_of_move)
            self._bridge.own_ports.add(self._proxy_port)

    def is_busy(self) -> bool:
        with suppress(OSError):
            return bool(self._ask({"do": "is_busy"})[0].get("busy", True) or self._exits)
        return False

    def is_outdated(self) -> bool:
        if not self.alive or self._process.poll() is not None:
            self._die()
            return True
        if self._has_denied or self._walls.are_wrong():
            return True
        # To replace a busy sandbox would keep the next command from ending an earlier one's server.
        return self._walls.are_dated() and not self.is_busy()

    def explain(self, command: str, output: str) -> str:
        # Under a mount, a hidden folder looks empty, so no call was refused.
        text, home, fence = f"{command}\n{output}", Path.home(), self.fence
        for path in self._walls.walled:
            short = f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)
            is_ours = any(each.is_relative_to(path) for each in (fence.root, *fence.visible))
            if (str(path) in text and not is_ours) or short in text:
                return f"The sandbox hides {short}. {self.way_out}".strip()
        if re.search("Permission denied|EACCES", output) and self._walls.are_dated():
            self._has_denied = True
            return "The sandbox may have missed a new file in the home folder; run this again."
        return ""

    def sessions(self) -> set[int]:
        found = set()
        with suppress(OSError):
            children = Path(f"/proc/{self._runner}/task/{self._runner}/children").read_text()
            for child in children.split():
                with suppress(OSError):
                    found.add(os.getsid(int(child)))
        return found - {self._process.pid} if self.alive else set()

    def published(self) -> dict[int, int]:
        return self._bridge.published() if self._bridge else {}

    async def close(self) -> None:
        self._hang_up()
        await super().close()
        try:
            await asyncio.to_thread(self._process.communicate, timeout=_DYING_SECONDS)
        except (subprocess.TimeoutExpired, ValueError):
            pass
        finally:
            self._process.kill()

    def _spawn(self, command: Command, passage: Passage) -> int:
        request = {"do": "spawn", "args": command.argv, "env": command.env, "cwd": str(command.cwd)}
        reply, descriptors = self._ask(request, command.output)
        pid = self._meet(descriptors)
        if not isinstance(inside := reply.get("pid"), int):
            self._neighbours.end(pid)
            self._die()
            raise OSError(_GONE)
        self._exits[inside], self._commands[inside] = command.exited, (pid, passage)
        return pid

    def _forget(self, number: int) -> None:
        gone = self._passages.pop(number, None)
        self._commands = {key: each for key, each in self._commands.items() if each[1] is not gone}

    def _socket(self, family: int) -> socket.socket:
        for descriptor in self._ask({"do": "socket", "family": family})[1]:
            if (made := socket.socket(fileno=descriptor)).family == family:
                return made
            made.close()
        self._die()
        raise OSError(_GONE)

    def _listener_outside(self, host: str, port: int) -> tuple[str, int] | None:
        for each in ("127.0.0.1", "::1") if host == "localhost" else (host,):
            if any(listener.answers(each, port) for listener in procfs.bound()):
                return each, port
        return None

    async def _dial_local(
        self, host: str, port: int, passage: Passage, url: str, tunnel: bool
    ) -> socket.socket:
        inside = self._bridge and await self._bridge.dial_inside(host, port)
        return inside or await super()._dial_local(host, port, passage, url, tunnel)

    # The line

    def _ask(
        self, request: Message, *descriptors: int, replied: bool = True
    ) -> tuple[Message, list[int]]:
        """Wait for the reply here and now, since it takes no longer than to start a process."""
        try:
            line.send(self._requests, request, descriptors)
            reply, received = line.receive(self._requests) if replied else ({}, [])
        except OSError:
            self._die()
            raise OSError(_GONE) from None
        if "error" in reply:
            raise OSError(*reply["error"])
        return reply, received

    def _meet(self, descriptors: list[int]) -> int:
        """Return the id on this machine of the process that the runner has named."""
        with os.fdopen(descriptors[0], "rb") as process:
            pid = procfs.number(f"/proc/self/fdinfo/{process.fileno()}", "Pid")
        self._ask({}, replied=False)
        return pid

    def _hear(self) -> None:
        try:
            event, _ = line.receive(self._events)
        except OSError:
            event = {}
        match event:
            case {"session": int(session), "exited": int(code)} if session in self._exits:
                self.published()
                self._exits.pop(session)(code)
            case {"session": int(session), "stopped": str(reason)}:
                self._passage_for(session).stops.append(reason)
            case {"session": int(session), "wants": [str(host), int(port)], "call": int(call)}:
                passage = self._passage_for(session)
                self._doors.start(self._decide(call, host, port, passage=passage))
            case {"session": int(session), "listens": True}:
                self._last_to_listen = self._passage_for(session)
                if self._bridge:
                    self._bridge.expect_server()
            case _:  # A command whose end we may have missed would be waited for without end.
                self._die()

    def _passage_for(self, session: int) -> Passage:
        passage = self._commands.get(session, (0, self._strays))[1]
        assert passage
        return passage

    async def _decide(self, call: int, host: str, port: int, *, passage: Passage) -> None:
        """Answer a connection to a port that is none of the sandbox's own."""
        error = errno.EACCES
        try:
            url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
            address = await self._permit_local(host, port, passage, url, True)
            if self._bridge and port not in self.published():
                self._bridge.let_out((host, port), address)
            error = 0
        except OSError as refusal:
            error = refusal.errno or error
        finally:
            with suppress(OSError):
                self._ask({"do": "answer", "call": call, "error": error}, replied=False)

    def _tell_of_move(self, inside: int, outside: int) -> None:
        if self._last_to_listen:
            self._last_to_listen.remark(
                f"Port {inside} is taken outside the sandbox. Commands reach this server there, "
                f"but `fetch` and the user's browser reach it on port {outside}."
            )

    def _die(self) -> None:
        if self.alive:
            for inside, (pid, passage) in self._commands.items():
                if inside in self._exits:
                    passage.remark(_DIED)
                self._neighbours.end(pid)
            self._neighbours.end_daemons(self.name)
            self._process.kill()
            self._hang_up()

    def _hang_up(self) -> None:
        if self._events.fileno() >= 0:
            self._loop.remove_reader(self._events)
            with suppress(OSError):
                self._requests.shutdown(socket.SHUT_RDWR)
        self.alive = False
        self._requests.close()
        self._events.close()
        if self._bridge:
            self._bridge.close()
        self._doors.close()
        while self._exits:
            self._exits.popitem()[1](-9)
