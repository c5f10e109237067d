"""Auto: asks the pickers, in the user's order, which mode a prompt is to run in."""

from __future__ import annotations

import asyncio
import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import field
from typing import Protocol

from oceancode.clock import Clock
from oceancode.diagram.catalog import ModeCatalog, ModeEntry
from oceancode.diagram.facts import branch_models, is_no_dearer
from oceancode.diagram.tree import Diagram, DiagramLimits
from oceancode.engine.services.ledger import Ledger
from oceancode.engine.services.models import Models
from oceancode.errors import PLUGIN_FAULTS, CannotRun, describe_fault, unknown
from oceancode.model.provider import Usage
from oceancode.plugin.registry import Registry
from oceancode.plugin.specs import PickerSpec
from oceancode.protocol.events import LEAD, Reserved
from oceancode.records import record
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.settings.schema import OTHER_FAMILY, AutoSettings, Settings
from oceancode.targets import load
from oceancode.text import headline, printable
from oceancode.workflow.needs import Needs

_LABEL_WIDTH = 40
_CLEAN_UP_SECONDS = 1


@record
class Pick:
    """A picker's choice of a mode."""

    mode: str
    """The id of one of `PickContext.modes`."""
    label: str = ""
    """Who picked, or why. The badge is `auto → MODE · LABEL`."""
    confidence: float = 1
    """The confidence is from 0 to 1. A pick below `auto.min_confidence` is passed over."""


@record
class PickContext:
    """What a picker is told about one prompt."""

    prompt: str
    modes: Mapping[str, str]
    """The modes that can run here, by id, each with the tasks that it suits."""
    budget: float = math.inf
    """The US dollars left under the run's cap. A picker that could cost more must pass."""
    charge: Callable[[str, Usage], None] = field(default=lambda model, usage: None, repr=False)
    """This puts a request to this model on the run's ledger. Give `usage.cost`."""
    reserve: Callable[[str, Usage], None] = field(default=lambda model, usage: None, repr=False)
    """Call this before a request, with its worst case, which is booked if the process is killed."""


class Picker(Protocol):
    """The class that a `PickerSpec` names. It is made with no arguments, anew for each prompt."""

    @abstractmethod
    async def pick(self, ctx: PickContext) -> Pick | None:
        """Pick a mode for the prompt, or return None to leave that to the next picker."""


class Pickers:
    def __init__(
        self,
        session: Session,
        project: Project,
        clock: Clock,
        registry: Registry,
        ledger: Ledger,
        models: Models,
        modes: ModeCatalog,
        needs: Needs,
    ) -> None:
        self._session, self._project, self._clock = session, project, clock
        self._registry, self._ledger, self._models = registry, ledger, models
        self._modes, self._needs = modes, needs

    async def pick(self, prompt: str) -> Pick:
        """Pick one of the modes that can run here."""
        diagrams = (entry.diagram for entry in self._modes.entries() if self._may_be_picked(entry))
        suits = {
            mode.id: mode.pick_for or mode.summary or mode.description
            for mode in diagrams
            if mode
            and mode.flow != "auto"
            and not self._needs.unmet(mode)
            and self._has_its_models(mode)
        }
        return await self._first_good_pick(prompt, suits)

    def _may_be_picked(self, entry: ModeEntry) -> bool:
        """The user does not choose here, so an untrusted mode may add no agent or model."""
        if entry.source != "project" or self._project.trusted or entry.error:
            return True
        if not (is_plain := is_no_dearer(entry.diagram, DiagramLimits())):
            self._session.warn(f'Auto does not pick "{entry.id}" until you run `oceancode trust`')
        return is_plain

    def _has_its_models(self, mode: Diagram) -> bool:
        """Whether the models that a mode or its roles name can be reached, and capped."""
        roles = self._project.settings.roles
        named = [
            agent.model or (roles[agent.role].model if agent.role in roles else None)
            for agent in mode.agents.values()
            if agent.model or agent.role != "lead"
        ]
        try:
            for name in (*named, *branch_models(mode)):
                if name and name != OTHER_FAMILY:
                    self._models.require(name)
        except CannotRun:
            return False
        return True

    async def _first_good_pick(self, prompt: str, modes: Mapping[str, str]) -> Pick:
        """Consult the pickers in order. If none picks, take the default mode."""
        if not modes:
            raise CannotRun(
                "there is no mode to pick that can run here; see `oceancode modes list`"
            )
        settings, installed = self._project.settings.auto, self._registry.pickers
        for name in dict.fromkeys(settings.pickers if prompt else ()):
            if name in installed:
                pick = await self._consult(installed[name], prompt, modes)
                if pick and pick.confidence >= settings.min_confidence:
                    return pick
            elif name not in AutoSettings().pickers:  # A default picker may just be swapped out.
                self._session.warn(f"auto.pickers: {unknown('picker', name, installed)}")
        return Pick(Settings.mode if Settings.mode in modes else next(iter(modes)), "no pick")

    async def _consult(
        self, spec: PickerSpec, prompt: str, modes: Mapping[str, str]
    ) -> Pick | None:
        ledger, reservations = self._ledger, list[Reserved]()

        def checked(usage: Usage) -> Usage:
            if not 0 <= (usage.cost or 0) < math.inf:  # A picker could otherwise lift the cap.
                raise ValueError(f"{usage.cost} is not a cost")
            return usage

        def reserve(model: str, usage: Usage) -> None:
            reservations.append(ledger.expect("picker", model, checked(usage)))

        def charge(model: str, usage: Usage) -> None:
            ledger.book(
                "picker", model, checked(usage), LEAD, reservations.pop() if reservations else None
            )

        words = self._session.secrets.redact(prompt)
        context = PickContext(words, dict(modes), ledger.available, charge, reserve)
        work = asyncio.create_task(_answer(spec, context, modes))
        try:
            in_time = await self._clock.finishes(work, spec.timeout)
        finally:
            if work.cancel():  # The picker may yet charge for the request that it gives up.
                await asyncio.wait([work], timeout=_CLEAN_UP_SECONDS)
            while reservations:
                ledger.release(reservations.pop())
        answer: Pick | str | None = f"it gave no answer within {spec.timeout:g} s"
        if in_time:
            answer = "it was cancelled" if work.cancelled() else work.result()
        if isinstance(answer, str):
            self._session.warn(f"the picker {spec.id} was passed over: {answer}")
            return None
        return answer


async def _answer(
    spec: PickerSpec, context: PickContext, modes: Mapping[str, str]
) -> Pick | str | None:
    """Return a picker's pick, or what is wrong with that pick, or None if the picker passes."""
    try:
        picker: Picker = load(spec.target)()
        pick: object = await picker.pick(context)
        if not isinstance(pick, Pick):
            return None if pick is None else f"it returned a {type(pick).__name__}, not a Pick"
        if pick.mode not in modes:
            return f'"{headline(str(pick.mode))}" is not a mode that can run here'
        label = headline(printable(pick.label), _LABEL_WIDTH) or spec.id
        return Pick(pick.mode, label, float(pick.confidence))
    except CannotRun as error:
        return error.detail
    except PLUGIN_FAULTS as error:
        return describe_fault(error)
