"""The model, effort, mode and main agent in force: the session's choice, else the settings."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast, get_args

from oceancode.engine.services.policy import Profile
from oceancode.errors import CannotRun, unknown
from oceancode.model.info import EFFORTS
from oceancode.settings.schema import OTHER_FAMILY, MainAgent, Role, RoleSettings

if TYPE_CHECKING:
    from oceancode.engine.engine import Engine


class Choices:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def choose(self, choices: dict[str, str | None]) -> None:
        """Raises `CannotRun`, and changes nothing, if one of them cannot be had."""
        known = {"agent": get_args(MainAgent), "effort": EFFORTS}
        for key, value in choices.items():
            if key not in ("model", "mode", *known):
                raise CannotRun(unknown("choice", key, ("model", "mode", *known)))
            if value is not None and key == "model":
                self._engine.models.endpoint(value)
            elif value is not None and key == "mode":
                self._engine.director.is_script(value)
            elif value is not None and value not in known[key]:
                raise CannotRun(unknown(key, value, known[key]))
        if choices:
            self._engine.session.record({"type": "chosen", "choices": choices})

    @contextmanager
    def naming_the_setting(self, name: str) -> Iterator[None]:
        """If this model or mode is refused and comes from the settings, say which file and key."""
        try:
            yield
        except CannotRun as refusal:
            place = self._engine.project._named_at.get(name)
            if place is None or name in self._engine.state.choices.values():
                raise
            raise CannotRun(f"{place}: {refusal.detail}") from None

    @property
    def agent(self) -> str:
        return self._engine.state.choices.get("agent", "build")

    @property
    def mode(self) -> str:
        settings = self._engine.settings
        own = settings.agents.get(cast(MainAgent, self.agent))
        return self._engine.state.choices.get("mode") or (own and own.mode) or settings.mode

    @property
    def effort(self) -> str | None:
        return self._engine.state.choices.get("effort") or self._engine.settings.effort

    @property
    def model(self) -> str:
        """Raises `CannotRun` if none is set up."""
        return self._named_model() or self._engine.models.default()[0]

    def announce_model(self) -> str:
        if not self._named_model() and (note := self._engine.models.default()[1]):
            self._engine.session.warn(note.strip())
        return self.model_for(Profile("lead"))

    def model_for(self, profile: Profile) -> str:
        if profile.model != OTHER_FAMILY:
            return profile.model or self._for_role(profile, "model") or self.model
        models = self._engine.models
        own = self.model_for(profile.unlike) if profile.unlike else self.model
        fallback = self._for_role(profile, "model") or self.model
        for preferred in (fallback, self.model):
            if models.info(preferred).family != models.info(own).family:
                return preferred
        if other := models.other_family(own):
            return other
        self._engine.session.warn(
            f"no model of another family is set up, so {profile.name} runs on {fallback}"
        )
        return fallback

    def effort_for(self, profile: Profile) -> str | None:
        return profile.effort or self._for_role(profile, "effort") or self.effort

    def _named_model(self) -> str | None:
        return self._engine.state.choices.get("model") or self._engine.settings.model

    def _for_role(self, profile: Profile, key: str) -> str | None:
        if profile.role == "lead" and key in self._engine.state.choices:
            return None  # a flag or `/model` is about the lead above all
        role = self._engine.settings.roles.get(cast(Role, profile.role), RoleSettings())
        return cast(str | None, getattr(role, key))
