"""Tells a user who is away that a run has ended or needs an answer, and how far it is."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from oceancode import SettingsSpec, WatcherSpec, hookimpl

if TYPE_CHECKING:
    from oceancode import Project

OCEANCODE_API = 2


@hookimpl
def oceancode_settings() -> list[SettingsSpec]:
    return [SettingsSpec("notify", f"{__name__}.settings:NotifySettings")]


@hookimpl
def oceancode_watchers(project: Project) -> list[WatcherSpec]:
    if "notify" in project.sections:
        types = ["run_started", "ask", "ask_closed", "result"]
        types += ["paused", "unpaused", "silent", "job_ended", "status", "row"]
    elif os.isatty(2):
        types = ["result"]
    else:
        return []
    return [WatcherSpec("notify", f"{__name__}.notifier:Notifier", types)]
