"""Keeps the machine from idle sleep during a run."""

from oceancode import WatcherSpec, hookimpl

OCEANCODE_API = 2


@hookimpl
def oceancode_watchers() -> list[WatcherSpec]:
    # A status follows a run's start and its result, and also a change of the settings.
    return [WatcherSpec("awake", f"{__name__}.watcher:KeepAwake", ["status"])]
