"""Reads the settings again while a session is open, and tells the parts that depend on them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from oceancode.engine.run import bounds
from oceancode.engine.run.queue import RunQueue
from oceancode.engine.services.toolbox import Toolbox
from oceancode.host.launch import Launch
from oceancode.host.setup import Setup, load_setup
from oceancode.host.watchers import Watchers
from oceancode.session.session import Session


class SettingsReloader:
    def __init__(
        self,
        launch: Launch,
        setup: Setup,
        session: Session,
        runs: RunQueue,
        toolbox: Toolbox,
        watchers: Watchers,
        afterwards: Sequence[Callable[[], None]],
    ) -> None:
        self._launch, self._setup, self._session = launch, setup, session
        self._runs, self._toolbox, self._watchers = runs, toolbox, watchers
        self._afterwards = afterwards

    async def reload(self, saved: str = "") -> None:
        """Call this after trust was given, or the setting with the key `saved` was saved."""
        fresh, project = load_setup(self._launch.cwd, self._launch.plugins), self._setup.project
        settings = fresh.project.settings
        named = [key for key in bounds.KEPT if saved in ("bounds", f"bounds.{key}")]
        bounds.apply(self._session, settings, {key: getattr(settings.bounds, key) for key in named})
        settings.test_command = self._launch.test_command or settings.test_command
        sections_changed = fresh.project.sections != project.sections
        vars(project).update(vars(fresh.project))  # Every part holds this same object.
        self._setup.withheld = fresh.withheld
        for update in self._afterwards:
            update()
        if sections_changed:
            self._watchers.replace(self._setup.registry.watchers(project).values())
            self._toolbox.outdated = True
            if self._runs.current is None:
                await self._toolbox.close()
