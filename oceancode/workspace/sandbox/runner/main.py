"""Restricts itself, then starts commands until its line closes.

The line is its stdin, which carries requests and their replies. Events go out on its stdout.
"""

import os
import queue
import select
import signal
import socket
import subprocess
import threading
from contextlib import suppress

from oceancode.workspace.sandbox.runner import kernel, landlock, line, orphans
from oceancode.workspace.sandbox.runner.line import Message
from oceancode.workspace.sandbox.runner.orders import Orders, orders_in
from oceancode.workspace.sandbox.runner.supervisor import Supervisor


class Runner:
    def __init__(self) -> None:
        self._requests, self._events = socket.socket(fileno=0), socket.socket(fileno=1)
        self._news = queue.SimpleQueue[Message]()
        """The host reads no events while it waits for a reply, so to tell must never block."""
        self._tell = self._news.put
        threading.Thread(target=self._keep_telling, daemon=True).start()
        self._nothing = os.open(os.devnull, os.O_RDWR)
        self._commands: set[int] = set()
        orders = orders_in(line.receive(self._requests)[0])
        kernel.become_runner()
        self._supervisor = Supervisor(orders, self._tell)
        self._restrict(orders)

    def serve(self) -> None:
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._introduce(os.getpid())
        while True:
            ready, _, _ = select.select([self._requests.fileno(), woken], [], [])
            if woken in ready:
                os.read(woken, 4096)
                self._reap()
            if self._requests.fileno() in ready:
                request, descriptors = line.receive(self._requests)
                getattr(self, f"_{request.pop('do')}")(*descriptors, **request)

    def end_children(self) -> None:
        orphans.end_all(self._reap)

    def _restrict(self, orders: Orders) -> None:
        if orders.landlock:
            readable = [*landlock.all_but(orders.walled), *orders.visible]
            writable = [*orders.writable, *orders.devices]
            landlock.restrict_thread(orders.landlock, writable, readable, scoped=orders.closed)
            kernel.give_up_capabilities()
        if orders.supervised:
            self._supervisor.watch_this_thread()

    def _keep_telling(self) -> None:
        with suppress(ConnectionError):
            while True:
                line.send(self._events, self._news.get())

    def _introduce(self, pid: int) -> None:
        """Name a process to the host, and keep it from being reaped until the host has looked."""
        process = kernel.open_process(pid)
        line.send(self._requests, {"pid": pid}, [process])
        os.close(process)
        line.receive(self._requests)

    def _reap(self) -> bool:
        """Report the commands that have exited, and return whether any process is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if (pid := ended[0]) in self._commands:
                    self._commands.remove(pid)
                    self._tell({"exited": os.waitstatus_to_exitcode(ended[1]), "session": pid})
        except ChildProcessError:
            return False
        return True

    # The requests

    def _spawn(self, output: int, args: list[str], env: dict[str, str], cwd: str) -> None:
        try:
            shell = subprocess.Popen(
                args,
                stdin=self._nothing,
                stdout=output,
                stderr=output,
                cwd=cwd,
                env=env,
                close_fds=False,  # None is inherited, and to look would be a call that is held.
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            details = [getattr(error, key, None) for key in ("errno", "strerror", "filename")]
            line.send(self._requests, {"error": details if details[0] else [str(error)]})
            return
        finally:
            os.close(output)
        shell.returncode = 0  # Otherwise `subprocess` would reap it.
        self._commands.add(shell.pid)
        self._introduce(shell.pid)

    def _socket(self, family: int) -> None:
        """Give the host a socket in this network, with which it can listen or connect here."""
        try:
            made = socket.socket(family)
        except OSError as error:
            line.send(self._requests, {"error": [error.errno, error.strerror]})
        else:
            with made:
                line.send(self._requests, {}, [made.fileno()])

    def _is_busy(self) -> None:
        line.send(self._requests, {"busy": self._reap()})

    def _open_port(self, port: int) -> None:
        self._supervisor.sockets.proxy_port = port

    def _answer(self, call: int, error: int) -> None:
        self._supervisor.listener.answer(call, error)


def main() -> None:
    runner = Runner()
    try:
        runner.serve()
    finally:  # The line has closed, or a request made no sense. Either way no command may stay.
        runner.end_children()
        os._exit(0)
