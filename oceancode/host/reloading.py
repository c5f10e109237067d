"""Reads the settings again while a session is open, and tells the parts that depend on them."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from oceancode.engine.run import bounds
from oceancode.engine.run.queue import RunQueue
from oceancode.engine.services.hooks import Hooks
from oceancode.engine.services.toolbox import Toolbox
from oceancode.engine.tasks import cancel
from oceancode.errors import CannotRun
from oceancode.host.launch import Launch
from oceancode.host.setup import Setup, load_setup
from oceancode.host.watchers import Watchers
from oceancode.paths import SETTINGS_FILE
from oceancode.session.session import Session
from oceancode.settings.load import user_settings_path
from oceancode.settings.project import Project

_UNTIL_TRUSTED = "until you run `oceancode trust`"
_LOOK_SECONDS = 1


class SettingsReloader:
    def __init__(
        self,
        launch: Launch,
        setup: Setup,
        session: Session,
        runs: RunQueue,
        toolbox: Toolbox,
        watchers: Watchers,
        hooks: Hooks,
        afterwards: Sequence[Callable[[], None]],
    ) -> None:
        self.revision = 0
        self._launch, self._setup, self._session = launch, setup, session
        self._runs, self._toolbox, self._watchers = runs, toolbox, watchers
        self._hooks, self._afterwards = hooks, afterwards
        self._files = (user_settings_path(), setup.project.root / SETTINGS_FILE)
        self._loaded = self._stamps()
        self._untrusted: list[str] = []
        self._watch = asyncio.create_task(self._keep_looking()) if launch.interactive else None

    def give_first_warnings(self) -> None:
        """If someone is there, what waits for trust is a card first, and a warning only later."""
        for warning in (*self._launch.warnings, *self._setup.registry.warnings):
            if self._launch.interactive and warning.endswith(_UNTIL_TRUSTED):
                self._untrusted.append(warning)
            else:
                self._session.warn(warning)

    def before_a_run(self) -> None:
        self.catch_up()
        while self._untrusted:
            self._session.warn(self._untrusted.pop(0))

    async def reload(self, saved: str = "") -> None:
        """Call this after trust was given, or the setting with the key `saved` was saved."""
        self._load(saved)
        if self._toolbox.outdated and self._runs.current is None:
            await self._toolbox.close()

    def catch_up(self) -> None:
        """Take in an edit of a file, unless a run, which may have made it, is under way.

        A broken file raises `CannotRun`, since it may hold a new rule that must not be passed over.
        """
        if self._watch and self._runs.current is None and self._stamps() != self._loaded:
            project, stamps = self._setup.project, self._stamps()
            disabled, earlier = project.settings.plugins.disabled, project._all_setup_files
            changed = [SETTINGS_FILE] if self._own_changed(stamps) else []
            notes = [each for each in self._load() if each not in self._setup.registry.warnings]
            if disabled != project.settings.plugins.disabled:
                notes.append("plugins.disabled counts from the next session")
            # Other agents rewrite their files all the time, mostly in parts that we do not read.
            later = project._all_setup_files
            differing = (f for f in (*later, *earlier) if (f in earlier) != (f in later))
            if changed := changed or [file.path.name for file in differing]:
                self._session.notify(
                    "\n".join([f"{changed[0]} has changed, and is in force", *notes])
                )

    def give_bounds(self, given: Mapping[str, Any]) -> None:
        settings = self._setup.project.settings
        # A request that has asked for money waits for the event, even if the cap stays as it is.
        bounds.apply(self._session, settings, given, always=self._launch.asks_for_money)
        self._tell_the_parts()

    async def close(self) -> None:
        await cancel([self._watch])

    def _load(self, saved: str = "") -> list[str]:
        """Return the warnings."""
        stamps, project = self._stamps(), self._setup.project
        fresh = load_setup(project.cwd, self._launch.plugins, self._launch.sections)
        settings = fresh.project.settings
        named = [key for key in bounds.KEPT if saved in ("bounds", f"bounds.{key}")]
        bounds.apply(self._session, settings, {key: getattr(settings.bounds, key) for key in named})
        settings.test_command = self._launch.test_command or settings.test_command
        self._keep_what_broke(fresh.project)
        parts_changed = _for_plugins(fresh.project) != _for_plugins(project)
        vars(project).update(vars(fresh.project))  # Every part holds this same object.
        self._setup.withheld, self._setup.watched = fresh.withheld, fresh.watched
        self._hide_keys(fresh)
        self._loaded = {file: stamps.get(file, now) for file, now in self._stamps().items()}
        if parts_changed:
            self._watchers.replace(self._setup.registry.watchers(project).values())
            self._toolbox.outdated = self._hooks.outdated = True
        self._tell_the_parts()
        if self._untrusted:
            self._untrusted = [w for w in fresh.registry.warnings if w.endswith(_UNTIL_TRUSTED)]
        return fresh.registry.warnings

    def _hide_keys(self, fresh: Setup) -> None:
        """A provider that was just added or trusted may keep its key in a new variable."""
        self._setup.key_variables.update(fresh.key_variables)  # Commands share this same set.
        for key in fresh.key_values():
            self._session.secrets.add(key)

    def _keep_what_broke(self, fresh: Project) -> None:
        """A slip in a file must not drop the rules and guards that it held a moment ago."""
        project = self._setup.project
        were_whole = {file.path for file in project._all_setup_files if not file.is_broken}
        for file in [
            each for each in fresh._all_setup_files if each.is_broken and each.path in were_whole
        ]:
            fresh.setup_files = project.setup_files
            self._session.warn(f"{'; '.join(file.warnings)}. The session keeps what it had read")

    def _tell_the_parts(self) -> None:
        self.revision += 1
        for update in self._afterwards:
            update()
        if run := self._runs.current:
            run.follow_the_bounds()

    async def _keep_looking(self) -> None:
        told = None
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            is_running = self._runs.current is not None
            if (stamps := self._stamps()) == self._loaded or told == (stamps, is_running):
                continue
            told = stamps, is_running
            if is_running and self._own_changed(stamps):
                self._session.notify(f"{SETTINGS_FILE} has changed, and counts from the next run")
            try:
                self.catch_up()
            except CannotRun as fault:
                self._session.notify(str(fault), error=True)

    def _stamps(self) -> dict[Path, tuple[int, ...]]:
        return {file: _stamp(file) for file in (*self._files, *self._setup.watched)}

    def _own_changed(self, stamps: Mapping[Path, tuple[int, ...]]) -> bool:
        return any(stamps[file] != self._loaded[file] for file in self._files)


def _for_plugins(project: Project) -> object:
    """Return all from which tool sources, hooks and watchers are made."""
    contents = [file.content for file in project._all_setup_files if file.content is not None]
    return project.sections, project.settings.other_agents, contents


def _stamp(file: Path) -> tuple[int, ...]:
    with suppress(OSError):
        found = file.stat()
        return found.st_ino, found.st_size, found.st_mtime_ns
    return ()
