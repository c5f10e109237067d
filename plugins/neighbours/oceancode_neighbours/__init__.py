"""Warns a session that begins to write in a tree in which another live session writes too."""

from oceancode import WatcherSpec, hookimpl

OCEANCODE_API = 2


@hookimpl
def oceancode_watchers() -> list[WatcherSpec]:
    return [WatcherSpec("neighbours", f"{__name__}.watcher:Neighbours", ["recording"])]
