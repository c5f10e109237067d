"""This process fetches a model and serves it. `server` starts it and says how they talk."""

import json
import os
import sys
import threading
from pathlib import Path

import psutil
import xllamacpp

from oceancode import CannotRun
from oceancode_provider_local import weights

_MOST_THREADS = 16
"""With more threads than this, memory is the limit and they only wait."""


def main() -> None:
    # Libraries print, so stdout itself is pointed at the log.
    reports = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    def report(**fields: object) -> None:
        reports.write(f"{json.dumps(fields)}\n")

    def progress(label: str, done: int, total: int) -> None:
        report(label=label, done=done, total=total)

    order = json.loads(sys.stdin.readline())
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        path = weights.obtain(order["source"], progress)
    except CannotRun as error:
        report(error=str(error))
        return
    progress(f"Loading {path.name}", 0, 0)
    server = xllamacpp.Server(parameters(path, order["context"], order["key"]))
    progress(f"Loading {path.name}", 1, 1)
    report(url=server.listening_address)
    threading.Event().wait()


def parameters(path: Path, context: int, key: str) -> xllamacpp.CommonParams:
    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.ui = params.endpoint_slots = params.warmup = False
    params.n_ctx, params.n_parallel, params.cache_ram_mib = context, 1, 1024
    params.verbosity = 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    return params


def _threads() -> int:
    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else cores
    return min(cores, allowed, _MOST_THREADS)


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)
