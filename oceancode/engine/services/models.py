"""Settles which model each agent runs on, and makes sure that it can be reached and capped."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from oceancode.engine.services.choices import Choices
from oceancode.engine.services.ledger import Ledger
from oceancode.engine.services.profiles import Profile
from oceancode.errors import Stop
from oceancode.model.catalog import Model, ModelCatalog
from oceancode.model.info import ModelInfo
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.settings.schema import OTHER_FAMILY


class ModelNames:
    """The part of `Models` that only names models and efforts, and so needs no session."""

    def __init__(
        self,
        project: Project,
        catalog: ModelCatalog,
        choices: Choices,
        warn: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._project, self._catalog, self._choices, self._warn = project, catalog, choices, warn

    def name_for(self, profile: Profile) -> str:
        """Name the model for a profile. Raises `CannotRun` if no model is set up."""
        usual = self._choices.for_role(profile.role, "model")
        if profile.model != OTHER_FAMILY:
            return profile.model or usual or self._default
        own = self.name_for(profile.unlike) if profile.unlike else self._default
        fallback = usual or self._default
        for preferred in (fallback, self._default):
            if self._catalog.info(preferred).family != self._catalog.info(own).family:
                return preferred
        if other := self._catalog.other_family(own):
            return other
        self._warn(f"no model of another family is set up, so {profile.name} runs on {fallback}")
        return fallback

    def info_for(self, profile: Profile) -> ModelInfo:
        return self._catalog.info(self.name_for(profile))

    def effort_for(self, profile: Profile) -> str | None:
        choices = self._choices
        return profile.effort or choices.for_role(profile.role, "effort") or choices.effort

    def usable(self) -> list[str]:
        """List the known models of the providers that are set up, the session's own first."""
        return list(dict.fromkeys([self._default, *self._catalog.usable()]))

    def without_warnings(self) -> ModelNames:
        """Return a copy that warns of nothing, for whoever only shows what would run."""
        return ModelNames(self._project, self._catalog, self._choices)

    @property
    def _default(self) -> str:
        return self._choices.model or self._catalog.default()[0]


class Models(ModelNames):
    def __init__(
        self,
        session: Session,
        project: Project,
        catalog: ModelCatalog,
        choices: Choices,
        ledger: Ledger,
    ) -> None:
        super().__init__(project, catalog, choices, session.warn)
        self._session, self._ledger = session, ledger

    def warn_of_a_fallback(self) -> None:
        """Tell a user who named no model what they should know about the one that they get."""
        if not self._choices.model and (note := self._catalog.default()[1]):
            self._session.warn(note.strip())

    async def learn_prices(self) -> None:
        """Under a money cap, ask the providers for the prices that only they know."""
        settings = self._project.settings
        if settings.bounds.max_cost is None:
            return
        for name in filter(None, (self._default, *(r.model for r in settings.roles.values()))):
            with suppress(Stop):  # `require` says what is amiss, if the run needs this model.
                if self._catalog.info(name).price is None:
                    await self.ready(name)

    def require(self, name: str) -> None:
        """Refuse, before any money is spent, a model that cannot be reached or capped."""
        with self._choices.naming_the_setting(name):
            self._catalog.endpoint(name)
        self._ledger.require_price(name, self._catalog.info(name).price)

    async def ready(self, name: str) -> Model:
        def progress(label: str, done: int, total: int) -> None:
            self._session.emit({"type": "progress", "label": label, "done": done, "total": total})

        return await self._catalog.ready(name, progress)
