"""The command `oceancode models`. It shows what is known of each model, and asks no provider."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click

from oceancode.cli.shared import json_flag, print_json, print_table, say, setup_with_warnings
from oceancode.errors import CannotRun
from oceancode.host.setup import Setup
from oceancode.model.catalog import ModelCatalog
from oceancode.model.info import Price, read_rate

_MARKS = {"default": "* ", "ready": "+ ", "not set up": "  "}


@click.command()
@json_flag
def models(as_json: bool) -> None:
    """List the known models, with their sizes and prices.

    An id that is not listed still runs. Describe it under `models` in oceancode.json.
    """
    setup = setup_with_warnings()
    known = list(_describe(setup))
    if as_json:
        print_json(known)
        return
    rows = [
        (
            _MARKS[each["status"]] + each["id"],
            _thousands(each["context"]),
            _thousands(each["max_output"]),
            *(_rate(each["price"], kind) for kind in ("input", "cached", "output")),
        )
        for each in known
    ]
    print_table(rows, ("  Model", "Window", "Answer", "Input", "Cached", "Output"), wraps=0)
    say("\n* the default   + ready to use   Prices are US dollars per million tokens.")
    catalog = ModelCatalog(setup.registry.providers, setup.project)
    ready = {each["id"].partition("/")[0] for each in known if each["status"] != "not set up"}
    others = [
        (f"{spec.prefix}/", spec.setup_hint)
        for spec in catalog.specs.values()
        if spec.setup_hint and spec.prefix not in ready
    ]
    if others:
        say()
        print_table(others, ("Not set up", "To use it"))


def named_model(setup: Setup) -> str | None:
    """Returns the model that a run with no flag would use, if the user has named one."""
    return os.environ.get("OCEANCODE_MODEL") or setup.project.settings.model


def known_names(setup: Setup) -> list[str]:
    """Returns the models in the providers' tables, and then those that the settings name."""
    settings = setup.project.settings
    listed = [
        f"{spec.prefix}/{model}"
        for spec in ModelCatalog(setup.registry.providers, setup.project).specs.values()
        for model in filter(None, [spec.default_model, *spec.models])
    ]
    named = [*settings.models, named_model(setup), *(r.model for r in settings.roles.values())]
    return list(dict.fromkeys([*listed, *filter(None, named)]))


def _describe(setup: Setup) -> Iterator[dict[str, Any]]:
    catalog = ModelCatalog(setup.registry.providers, setup.project)
    default = None
    with suppress(CannotRun):
        default = named_model(setup) or catalog.default()[0]
    for name in known_names(setup):
        try:
            info = catalog.info(name)
        except CannotRun as error:
            setup.registry.warn(error.detail)
            continue
        spec = catalog.specs.get(name.partition("/")[0])
        ready = spec and (catalog.is_set_up(spec) or (spec.last_resort and spec.last_resort()))
        yield {
            "id": name,
            "status": "default" if name == default else "ready" if ready else "not set up",
            "context": info.context,
            "max_output": info.max_output,
            "price": _rates(info.price) if info.price else None,
            "efforts": list(info.efforts),
            "images": info.image_edge > 0,
            "note": info.note,
        }


def _rates(price: Price) -> dict[str, float]:
    return {"input": price.input, "cached": read_rate(price), "output": price.output}


def _rate(rates: dict[str, float] | None, kind: str) -> str:
    return f"{rates[kind]:g}" if rates else "?"


def _thousands(tokens: int) -> str:
    return f"{tokens / 1e6:.3g}M" if tokens >= 1e6 else f"{tokens / 1000:.3g}k"
