"""Auto: asks the pickers, in the user's order, which mode a prompt is to run in."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable, Mapping
from dataclasses import field, replace
from typing import TYPE_CHECKING

from oceancode.diagram.catalog import Entry
from oceancode.diagram.facts import is_no_dearer
from oceancode.diagram.tree import Diagram, Limits, Times, placed, walk
from oceancode.errors import PLUGIN_FAULTS, CannotRun, describe, unknown
from oceancode.plugin.specs import PickerSpec, load
from oceancode.protocol.events import LEAD, Reserved
from oceancode.records import record
from oceancode.settings.schema import OTHER_FAMILY, AutoSettings, Settings
from oceancode.text import headline, printable

if TYPE_CHECKING:
    from oceancode.engine.engine import Engine
    from oceancode.engine.services.policy import Policy, Profile
    from oceancode.model.provider import Usage
    from oceancode.workflow.director import ModeDirector

_LABEL_WIDTH = 40
_CLEAN_UP_SECONDS = 1


@record
class Pick:
    mode: str
    """One of `PickContext.modes`."""
    label: str = ""
    """Who picked, or why. The badge is `auto → MODE · LABEL`."""
    confidence: float = 1
    """From 0 to 1. A pick below `auto.min_confidence` is passed over."""


@record
class PickContext:
    prompt: str
    modes: Mapping[str, str]
    """The modes that can run here, by id, each with the tasks that it suits."""
    budget: float = math.inf
    """US dollars left under the run's cap. A picker that could cost more must pass."""
    charge: Callable[[str, Usage], None] = field(default=lambda model, usage: None, repr=False)
    """Puts a request to this model on the run's ledger. Give `usage.cost`."""
    reserve: Callable[[str, Usage], None] = field(default=lambda model, usage: None, repr=False)
    """Call it before a request, with its worst case. That is booked if the process is killed."""


async def route_by_pick(
    engine: Engine, director: ModeDirector, auto: Diagram, prompt: str, main: Profile
) -> Policy:
    """The policy of the mode that is picked for `prompt`, under a badge that tells of the pick."""
    engine.require_model(engine.choices.model_for(main))  # before a picker spends anything
    modes = {
        mode.id: mode.pick_for or mode.summary or mode.description
        for mode in (
            entry.diagram for entry in director.catalog.entries() if _may_be_picked(engine, entry)
        )
        if mode
        and mode.flow != "auto"
        and not director.unmet_needs(mode)
        and _has_its_models(engine, mode)
    }
    pick = await _first_good_pick(engine, prompt, modes)
    policy = await director.route(prompt, pick.mode, main)
    return replace(policy, badge=f"{auto.id} → {pick.mode} · {pick.label}")


def _may_be_picked(engine: Engine, entry: Entry) -> bool:
    """The user did not choose it, so a project's own may not add agents or models untrusted."""
    if entry.source != "project" or engine.project.trusted or entry.error:
        return True
    if not (is_plain := is_no_dearer(entry.diagram, Limits())):
        engine.session.warn(f'Auto does not pick "{entry.id}" until you run `oceancode trust`')
    return is_plain


def _has_its_models(engine: Engine, mode: Diagram) -> bool:
    """Whether those that it or its roles name can be reached, and capped."""
    roles = engine.settings.roles
    named = [
        agent.model or (roles[agent.role].model if agent.role in roles else None)
        for agent in mode.agents.values()
        if agent.model or agent.role != "lead"
    ]
    for step, _, _ in walk(placed(mode.steps)):
        if isinstance(step, Times):
            named += step.models
    try:
        for name in named:
            if name and name != OTHER_FAMILY:
                engine.require_model(name)
    except CannotRun:
        return False
    return True


async def _first_good_pick(engine: Engine, prompt: str, modes: Mapping[str, str]) -> Pick:
    """With none, the mode that a user gets by default."""
    if not modes:
        raise CannotRun("there is no mode to pick that can run here; see `oceancode modes list`")
    settings, installed = engine.settings.auto, engine.registry.pickers
    for name in dict.fromkeys(settings.pickers if prompt else ()):
        if name in installed:
            pick = await _ask(engine, installed[name], prompt, modes)
            if pick and pick.confidence >= settings.min_confidence:
                return pick
        elif name not in AutoSettings().pickers:  # removing a default one is a way to swap it out
            engine.session.warn(f"auto.pickers: {unknown('picker', name, installed)}")
    return Pick(Settings.mode if Settings.mode in modes else next(iter(modes)), "no pick")


async def _ask(
    engine: Engine, spec: PickerSpec, prompt: str, modes: Mapping[str, str]
) -> Pick | None:
    ledger, reservations = engine.ledger, list[Reserved]()

    def checked(usage: Usage) -> Usage:
        if not 0 <= (usage.cost or 0) < math.inf:  # or a picker could lift the cap
            raise ValueError(f"{usage.cost} is not a cost")
        return usage

    def reserve(model: str, usage: Usage) -> None:
        reservations.append(ledger.expect("picker", model, checked(usage)))

    def charge(model: str, usage: Usage) -> None:
        ledger.book(
            "picker", model, checked(usage), LEAD, reservations.pop() if reservations else None
        )

    words = engine.session.secrets.redact(prompt)
    context = PickContext(words, dict(modes), ledger.available, charge, reserve)
    work = asyncio.create_task(_answer(spec, context, modes))
    try:
        in_time = await engine.clock.finishes(work, spec.timeout)
    finally:
        if work.cancel():  # it may yet charge for the request that it gives up
            await asyncio.wait([work], timeout=_CLEAN_UP_SECONDS)
        while reservations:
            ledger.release(reservations.pop())
    answer: Pick | str | None = f"it gave no answer within {spec.timeout:g} s"
    if in_time:
        answer = "it was cancelled" if work.cancelled() else work.result()
    if isinstance(answer, str):
        engine.session.warn(f"the picker {spec.id} was passed over: {answer}")
        return None
    return answer


async def _answer(
    spec: PickerSpec, context: PickContext, modes: Mapping[str, str]
) -> Pick | str | None:
    """Its pick, or what is wrong with it, or None if it passes."""
    try:
        pick = await load(spec.target)().pick(context)
        if not isinstance(pick, Pick):
            return None if pick is None else f"it returned a {type(pick).__name__}, not a Pick"
        if pick.mode not in modes:
            return f'"{headline(str(pick.mode))}" is not a mode that can run here'
        label = headline(printable(pick.label), _LABEL_WIDTH) or spec.id
        return Pick(pick.mode, label, float(pick.confidence))
    except CannotRun as error:
        return error.detail
    except PLUGIN_FAULTS as error:
        return describe(error)
