"""What a mode would really run on, for its picture. Finding out starts nothing and logs nothing."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from oceancode.diagram.facts import race_in
from oceancode.diagram.tree import Diagram, DiagramAgent, DiagramLimits, Times
from oceancode.engine.run.limits import Limits, limits_in_force
from oceancode.engine.services.choices import Choices
from oceancode.engine.services.models import Models
from oceancode.engine.services.profiles import Profile
from oceancode.errors import CannotRun
from oceancode.model.catalog import ModelCatalog
from oceancode.model.info import nearest_effort
from oceancode.session.state import State
from oceancode.settings.project import Project
from oceancode.settings.schema import OTHER_FAMILY
from oceancode.workflow.compiling import profile
from oceancode.workflow.preflight_memory import PreflightMemory

if TYPE_CHECKING:
    from oceancode.engine.services.ledger import Ledger
    from oceancode.session.session import Session


class _Unheard:
    """Stands in for a session where only its warnings would be used. The run gives those."""

    def warn(self, text: str) -> None:
        pass


def models_of_a_new_session(project: Project, catalog: ModelCatalog) -> Models:
    """The result only names models and efforts, for which it needs no ledger."""
    session, ledger = cast("Session", _Unheard()), cast("Ledger", None)
    return Models(session, project, catalog, Choices(State(), project), ledger)


def runs_on(
    models: Models, diagram: Diagram, agent: DiagramAgent, branch_model: str | None
) -> tuple[str | None, str | None]:
    """Name an agent's model and the effort that it is sent. With no model set up, the file's."""
    own = profile(diagram, "", agent)
    own = replace(own, model=branch_model or own.model)
    try:
        if own.model == OTHER_FAMILY and not _has_two_families(models):
            own = replace(own, model=None)  # The same fallback, without the run's warning.
        return models.name_for(own), nearest_effort(models.info_for(own), models.effort_for(own))
    except CannotRun:
        return own.model, models.effort_for(own)


def as_it_would_run(diagram: Diagram, project: Project) -> Diagram:
    """Give a diagram the user's limits on sub-agents, and the models that they last raced."""
    own = Limits(**vars(diagram.limits))
    limits = limits_in_force(own, project, cast("Session", _Unheard()))
    raced = PreflightMemory(project.data_dir).recall(diagram.id).models
    return replace(racing(diagram, raced), limits=DiagramLimits(**vars(limits)))


def racing(diagram: Diagram, models: Sequence[str]) -> Diagram:
    """Give a diagram's attempts the models that the user chose for them, if they chose any."""
    if models and (race := race_in(diagram := deepcopy(diagram))) and isinstance(race.step, Times):
        race.step.models = list(models)
    return diagram


def _has_two_families(models: Models) -> bool:
    families = (models.info_for(Profile("", model=name)).family for name in models.usable())
    first = next(families)
    return any(family != first for family in families)
