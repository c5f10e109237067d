"""What a mode would really run on, for its picture. Finding out starts nothing and logs nothing."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

from oceancode.diagram.facts import race_in
from oceancode.diagram.tree import Diagram, DiagramAgent, DiagramLimits
from oceancode.engine.run.limits import Limits, limits_in_force
from oceancode.engine.services.choices import Choices
from oceancode.engine.services.models import ModelNames
from oceancode.errors import CannotRun
from oceancode.model.catalog import ModelCatalog
from oceancode.model.info import nearest_effort
from oceancode.session.state import State
from oceancode.settings.project import Project
from oceancode.workflow.compiling import profile
from oceancode.workflow.preflight_memory import PreflightMemory


def models_of_a_new_session(project: Project, catalog: ModelCatalog) -> ModelNames:
    return ModelNames(project, catalog, Choices(State(), project))


def runs_on(
    models: ModelNames, diagram: Diagram, agent: DiagramAgent, branch_model: str | None
) -> tuple[str | None, str | None]:
    """Name an agent's model and the effort that it is sent. With no model set up, the file's."""
    own = profile(diagram, "", agent)
    own, models = replace(own, model=branch_model or own.model), models.without_warnings()
    try:
        return models.name_for(own), nearest_effort(models.info_for(own), models.effort_for(own))
    except CannotRun:
        return own.model, models.effort_for(own)


def as_it_would_run(diagram: Diagram, project: Project) -> Diagram:
    """Give a diagram the user's limits on sub-agents, and the models that they last raced."""
    own = Limits(**vars(diagram.limits))
    limits = limits_in_force(own, project, lambda _: None)
    raced = PreflightMemory(project.data_dir).recall(diagram.id).models
    return replace(racing(diagram, raced), limits=DiagramLimits(**vars(limits)))


def racing(diagram: Diagram, models: Sequence[str]) -> Diagram:
    """Give a diagram's attempts the models that the user chose for them, if they chose any."""
    if models and (race := race_in(diagram := deepcopy(diagram))):
        race.models = list(models)
    return diagram
