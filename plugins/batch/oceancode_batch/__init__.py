"""Adds `oceancode batch`, which runs many tasks, each in its own clone, under one cap.

The driver (`driver.py`) owns the money and the results. Every session runs in a worker process
(`worker.py`), which sits in a seat on this machine (`seats.py`) or on a Ray node (`on_ray.py`).
"""

from oceancode import SubcommandSpec, hookimpl

OCEANCODE_API = 2


@hookimpl
def oceancode_subcommands() -> list[SubcommandSpec]:
    summary = "Run many tasks, each in its own clone, under one cap."
    return [SubcommandSpec("batch", f"{__name__}.command:batch", summary)]
