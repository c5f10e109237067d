"""Keeps the agents off the network, and accounts for every process that they start."""

import ctypes
import fcntl
import os
import resource
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

TIME_LIMIT = 300
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1
PR_SET_CHILD_SUBREAPER = 36
PF_FORKNOEXEC = 0x40


def leave_the_network():
    """Start this script again in a network namespace that has only loopback."""
    if "PEERS_ISOLATED" not in os.environ:
        as_user = ["--map-root-user"] if os.geteuid() else []
        os.environ["PEERS_ISOLATED"] = "1"
        os.execvp("unshare", ["unshare", "--net", *as_user, sys.executable, *sys.argv])
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("The network namespace has more than loopback, so no agent was started.")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def adopt_orphans():
    """Keep a process in our tree when its parent ends, so that it is still counted."""
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("This system cannot keep track of orphaned processes.")


def descendants(parent):
    found = []
    with suppress(OSError):
        for thread in Path(f"/proc/{parent}/task").iterdir():
            with suppress(OSError):
                found += map(int, (thread / "children").read_bytes().split())
    return {each for child in found for each in (child, *descendants(child))}


def resident_bytes(pid):
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return 0
    # Until a child calls exec, it would count its parent's memory a second time.
    return 0 if int(fields[6]) & PF_FORKNOEXEC else int(fields[21]) * resource.getpagesize()


def kill_descendants():
    for pid in descendants(os.getpid()):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def reaped_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@dataclass
class Cost:
    started: float
    code: int = 0
    cpu: float = 0
    peak_bytes: int = 0


def run_measured(command, sample_every, **options):
    """Run `command` to its end, and end whatever it leaves running."""
    cpu_before, ended = reaped_cpu(), threading.Event()

    def sample():
        while not ended.wait(sample_every):
            resident = sum(map(resident_bytes, descendants(os.getpid())))
            cost.peak_bytes = max(cost.peak_bytes, resident)
            if time.monotonic() > cost.started + TIME_LIMIT:
                kill_descendants()

    sampler, cost = threading.Thread(target=sample), Cost(time.monotonic())
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **options)
    sampler.start()
    try:
        cost.code = process.wait()
    finally:
        ended.set()
        sampler.join()
        with suppress(ChildProcessError):
            while True:
                kill_descendants()
                os.wait()
    cost.cpu = reaped_cpu() - cpu_before
    return cost
