"""Answers the queries about what the lead works with: its context, and what shapes that."""

from __future__ import annotations

import os
from pathlib import Path

from oceancode.engine.services.instructions import InstructionSources
from oceancode.host.launch import Launch
from oceancode.host.setup import Setup
from oceancode.host.status import StatusFeed
from oceancode.paths import SETTINGS_FILE
from oceancode.protocol.events import LEAD
from oceancode.protocol.queries import ContextUse, Facts
from oceancode.session.context_use import context_use
from oceancode.session.session import Session
from oceancode.settings.load import user_settings_path
from oceancode.version import __version__


class ContextQueries:
    def __init__(
        self,
        session: Session,
        launch: Launch,
        setup: Setup,
        instructions: InstructionSources,
        status: StatusFeed,
    ) -> None:
        self._session, self._launch, self._setup = session, launch, setup
        self._instructions, self._status = instructions, status

    async def context(self) -> ContextUse:
        state, status = self._session.state, self._status.now()
        tokens, parts = context_use(self._session.log, state)
        return {
            "tokens": tokens,
            "tideline": status["tideline"],
            "window": status["window"],
            "cuts": state.agents[LEAD].cuts,
            "parts": parts,
        }

    async def facts(self) -> Facts:
        session, project, registry = self._session, self._setup.project, self._setup.registry
        own = filter(Path.exists, (user_settings_path(), project.root / SETTINGS_FILE))
        settings_files = (
            *own,
            *(each.path for each in project._all_setup_files if each.content or each.rules),
        )
        facts: Facts = {
            "version": __version__,
            "pid": os.getpid(),
            "log": str(session.log.path),
            "root": str(project.root),
            "cwd": str(project.cwd),
            "created": session.state.created,
            "forked_from": session.state.parent,
            "trusted": project.trusted,
            "settings_files": [*dict.fromkeys(map(str, settings_files))],
            "instruction_files": [*map(str, self._instructions.at_start)],
            "test_command": project.settings.test_command,
            "allowed": [*map(":".join, self._launch.allow)],
            "plugins": [
                each.id
                for each in registry.plugins.values()
                if not (each.disabled or (each.installed and each.installed.bundled))
            ],
        }
        return session.secrets.redact_data(facts)
