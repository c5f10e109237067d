"""Answers the queries that read and change the settings, keys and trust."""

from __future__ import annotations

import os
from dataclasses import asdict

from oceancode.diagram.catalog import ModeCatalog
from oceancode.errors import CannotRun
from oceancode.host.reloading import SettingsReloader
from oceancode.host.setup import Setup
from oceancode.host.setup_reading import waiting_claims
from oceancode.model.messages import Json
from oceancode.paths import SETTINGS_FILE, replace_file
from oceancode.redaction import SHORTEST_KEY
from oceancode.session.session import Session
from oceancode.settings import claims, trust
from oceancode.settings.load import user_settings_path
from oceancode.settings.trust import Withheld


class SettingsQueries:
    def __init__(
        self, session: Session, setup: Setup, modes: ModeCatalog, reloader: SettingsReloader
    ) -> None:
        self._session, self._setup, self._project = session, setup, setup.project
        self._modes, self._reloader = modes, reloader

    async def settings(self) -> Json:
        return asdict(self._project.settings)

    async def save_setting(self, *, key: str, value: object, in_project: bool = False) -> str:
        from oceancode.settings.edit import save_setting

        path = self._project.root / SETTINGS_FILE if in_project else user_settings_path()
        before = save_setting(path, key.split("."), value)
        try:
            await self._reloader.reload(saved=key)
        except CannotRun:
            # Only now are the plugins' keys judged. A bad one would stop every start.
            path.unlink() if before is None else replace_file(path, before)
            raise
        return str(path)

    async def use_key(self, *, variable: str, key: str) -> None:
        if variable not in self._setup.key_variables:
            raise CannotRun(f"{variable} is not the variable of any provider's key")
        if len(key) < SHORTEST_KEY:
            raise CannotRun("that is too short to be a key")
        self._session.secrets.add(key)
        os.environ[variable] = key
        await self._reloader.reload()

    async def withheld(self) -> list[str]:
        withheld, waiting = self._setup.shown = await self._waiting()
        ignores = withheld.settings or (withheld.mode_files and self._modes.withholds())
        return [*(withheld.lines() if ignores and not self._project.trusted else ()), *waiting]

    async def trust(self) -> None:
        # The files may have been read again while the user looked at the list.
        withheld, waiting = self._setup.shown or await self._waiting()
        self._setup.shown = None
        try:
            trust.trust(self._project.root, withheld)
            claims.trust(self._project.root, waiting)
        except OSError as error:
            raise CannotRun(f"the trust cannot be saved: {error.strerror}") from None
        await self._reloader.reload()

    async def _waiting(self) -> tuple[Withheld, list[str]]:
        return self._setup.withheld, await waiting_claims(self._setup.registry, self._project)
