"""The model, effort, mode, main agent and access in force: the session's, or else the settings'."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, cast

from oceancode.errors import CannotRun
from oceancode.session.state import State
from oceancode.settings.project import Project
from oceancode.settings.schema import MainAgent, Role, RoleSettings


class Choices:
    def __init__(self, state: State, project: Project) -> None:
        self._state, self._project = state, project

    @property
    def agent(self) -> str:
        return self._state.choices.get("agent", "build")

    @property
    def access(self) -> str:
        return self._state.choices.get("access") or self._project.settings.access

    @property
    def mode(self) -> str:
        settings = self._project.settings
        own = settings.agents.get(cast(MainAgent, self.agent))
        return self._state.choices.get("mode") or (own and own.mode) or settings.mode

    @property
    def effort(self) -> str | None:
        return self._state.choices.get("effort") or self._project.settings.effort

    @property
    def model(self) -> str | None:
        """The model that the user named, if they named one."""
        return self._state.choices.get("model") or self._project.settings.model

    def for_role(self, role: str, key: Literal["model", "effort"]) -> str | None:
        if role == "lead" and key in self._state.choices:
            return None  # A flag or `/model` is about the lead above all.
        own = self._project.settings.roles.get(cast(Role, role), RoleSettings())
        return own.model if key == "model" else own.effort

    @contextmanager
    def naming_the_setting(self, name: str) -> Iterator[None]:
        """If this model or mode is refused and comes from the settings, say which file and key."""
        try:
            yield
        except CannotRun as refusal:
            setting = self._project._named_at.get(name)
            if setting is None or name in self._state.choices.values():
                raise
            raise CannotRun(f"{setting}: {refusal.detail}") from None
