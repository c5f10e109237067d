"""The part of `oceancode doctor` that `--try` adds: which models are tried, and what came of it."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import aclosing

from oceancode.cli.findings import Finding, print_finding
from oceancode.cli.models import named_model
from oceancode.cli.trial import SECONDS, Trial, try_models
from oceancode.errors import CannotRun
from oceancode.host.setup import Setup
from oceancode.model.catalog import ModelCatalog
from oceancode.model.spec import ProviderSpec
from oceancode.protocol.events import Result


def show_trials(setup: Setup, wanted: Sequence[str]) -> list[str]:
    """Try the `wanted` models, or else one of each provider. Return the findings' levels."""
    levels: list[str] = []

    def show(finding: Finding) -> None:
        levels.append(print_finding("" if levels else "Tried", finding))

    async def run() -> None:
        async with aclosing(try_models(setup, names)) as trials:
            async for trial in trials:
                show(_outcome(trial))
                for warning in trial.warnings:
                    show(Finding("warning", warning))

    names: list[str] = []
    catalog = ModelCatalog(setup.registry.providers, setup.project)
    try:
        for name in dict.fromkeys(wanted or _one_of_each(setup, catalog)):
            if reason := _why_not(name, setup, catalog):
                show(Finding("warning", f"{name} is not tried: {reason}"))
            else:
                names.append(name)
    except CannotRun as error:
        show(Finding("problem", error.detail))
    asyncio.run(run())
    if not levels:
        show(Finding("problem", "nothing, since no provider is set up; see `oceancode models`"))
    return levels


def _one_of_each(setup: Setup, catalog: ModelCatalog) -> Iterator[str]:
    """Yield the model that a run would use of each provider, or else its bare prefix."""
    settings = setup.project.settings
    in_use = [named_model(setup), *(role.model for role in settings.roles.values())]
    for prefix, spec in catalog.specs.items():
        ours = [name for name in in_use if name and _prefix(name) == prefix.lower()]
        if ours or catalog.is_set_up(spec):
            ours += [f"{prefix}/{spec.default_model}"] if spec.default_model else []
            ours += [name for name in settings.models if _prefix(name) == prefix.lower()]
            ours += [f"{prefix}/{model}" for model in spec.models]
            yield next(iter(ours), f"{prefix}/{_original(spec, setup).default_model or ''}")


def _why_not(name: str, setup: Setup, catalog: ModelCatalog) -> str:
    prefix, slash, model = name.strip().partition("/")
    if not (spec := catalog.specs.get(prefix) or catalog.specs.get(prefix.lower())):
        return ""  # The trial says what is wrong with the name.
    if _original(spec, setup).last_resort:
        return "it runs on this machine, and may have to be downloaded first"
    if slash and not model:
        return f"it has no default model. Name one: `oceancode doctor --try --model {name}ID`"
    return ""


def _original(spec: ProviderSpec, setup: Setup) -> ProviderSpec:
    """Return the installed provider that serves a prefix, which the settings may have named."""
    installed, named = setup.registry.providers, setup.project.settings.providers
    prefix = spec.prefix
    while prefix not in installed:
        prefix = named[prefix].like
    return installed[prefix]


def _prefix(name: str) -> str:
    return name.strip().partition("/")[0].lower()


def _outcome(trial: Trial) -> Finding:
    result = trial.result
    # A model that goes on calling until the step limit has shown all that is asked.
    if result and trial.accepted and result["reason"] in ("done", "step-limit", "doom-loop"):
        return Finding("fine", f"{trial.model}: call made, result accepted · {_figures(result)}")
    if not (result and trial.answered):
        return Finding("problem", f"{trial.model}: {_cause(trial)}")
    if trial.called:
        what = f"call made, but it failed on the result · {_figures(result)}\n{_cause(trial)}"
    else:
        what = (
            f"answered, but made no usable tool call · {_figures(result)}\n"
            "Use a model that can call tools, or switch tool calls on in its server."
        )
    return Finding("problem", f"{trial.model}: {what}")


def _cause(trial: Trial) -> str:
    cause = trial.fault.removeprefix(f"{trial.model}: ")
    if trial.result and trial.result["reason"] == "time-exceeded":
        remedy = "check the address and network, or try again once the server has loaded the model"
        return f"no answer within {SECONDS}s; {cause or remedy}"
    # The engine's advice for an outage is about a session, and a trial leaves none.
    return re.sub(r"[^;]*retry\.give_up_seconds[^;]*", " try again in a while", cause)


def _figures(result: Result) -> str:
    tokens, cost = result["tokens"], result["cost"]
    if cost is None:
        money = "price unknown"
    else:
        money = "under $0.0001" if 0 < cost < 0.0001 else f"${cost:.4f}"
    return f"{result['seconds']:.1f}s · {tokens['input'] + tokens['output']:,} tokens · {money}"
