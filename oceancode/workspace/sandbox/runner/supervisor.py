"""Answers the system calls that the kernel holds, and tells the host what it stopped."""

import errno
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from oceancode.workspace.sandbox.runner import files, procfs, sockets
from oceancode.workspace.sandbox.runner.calls import Call, Stopped
from oceancode.workspace.sandbox.runner.line import Message
from oceancode.workspace.sandbox.runner.orders import Orders
from oceancode.workspace.sandbox.runner.seccomp import Listener

_SIGNALS = ("kill", "rt_sigqueueinfo", "pidfd_send_signal")
_MOST_TOLD = 8
_QUIET_SECONDS = 0.2
"""The host looks for servers for longer than this after it hears of one."""
_ROUTINE = ("__pycache__", "/nscd/", "/run/systemd/", "/dev/log")
"""Programs try these all the time, and do well without them."""


class Supervisor:
    def __init__(self, orders: Orders, tell: Callable[[Message], None]) -> None:
        """Make this before the main thread is restricted, since a new thread inherits that."""
        self._orders, self._tell, self._pid = orders, tell, os.getpid()
        self._files = files.Files(orders)
        self.sockets = sockets.Sockets(orders, self._files)
        self._told: dict[int, set[str]] = {}
        self._quiet_until = 0.0
        self._has_listener = threading.Event()
        threading.Thread(target=self._work, daemon=True).start()

    def watch_this_thread(self) -> None:
        closed = self._orders.closed
        held = [*files.CALLS, *((*sockets.CALLS, *_SIGNALS) if closed else ())]
        self.listener = Listener(held, self._files.open_flags, closed=closed)
        self._has_listener.set()

    def _work(self) -> None:
        try:
            self._has_listener.wait()
            while True:
                self._handle(self.listener.next())
        finally:
            os._exit(1)  # Without this thread, every command would hang.

    def _handle(self, call: Call) -> None:
        error = 0
        try:
            self._judge(call)
        except sockets.LocalPort as wanted:
            self._tell({"wants": wanted.args, "call": call.id, "session": _session(call)})
            return
        except OSError as refusal:
            error = refusal.errno or errno.EACCES
            if isinstance(refusal, Stopped):
                self._explain(call, refusal.strerror or "")
        except Exception:  # The arguments make no sense, and what is not understood is refused.
            error = errno.EINVAL
        if call.name == "listen" and time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + _QUIET_SECONDS
            self._tell({"listens": True, "session": _session(call)})
        self.listener.answer(call.id, error)

    def _judge(self, call: Call) -> None:
        if call.thread == self._pid:
            return
        if call.name in files.CALLS:
            self._files.judge(call)
        elif call.name not in _SIGNALS:
            self.sockets.judge(call)
        elif (target := _signalled(call)) and call.integer(1) and not self._is_ours(target):
            raise Stopped(errno.EPERM, f"process {target} was not started in this sandbox")

    def _is_ours(self, pid: int) -> bool:
        try:
            while pid > 1:
                if (pid := procfs.number(f"/proc/{pid}/status", "PPid")) == self._pid:
                    return True
        except OSError:
            return True  # It is gone, which the kernel will say, or it led a group that goes on.
        return False

    def _explain(self, call: Call, reason: str) -> None:
        session = _session(call)
        told = self._told.setdefault(session, set())
        is_routine = any(each in reason for each in _ROUTINE)
        if reason not in told and len(told) < _MOST_TOLD and not is_routine:
            told.add(reason)
            self._tell({"stopped": reason, "session": session})


def _signalled(call: Call) -> int:
    """Return the process, or the leader of the group, that a call would signal."""
    if call.name == "pidfd_send_signal":
        return max(0, procfs.number(f"/proc/{call.thread}/fdinfo/{call.integer(0)}", "Pid"))
    return abs(call.integer(0))


def _session(call: Call) -> int:
    with suppress(OSError):
        return os.getsid(call.thread)
    return 0
