"""This module looks up list prices in the data that ships inside `genai-prices`.

A money cap rests on these prices, so a doubtful match gives no price at all. The library is slow to
import, so it is loaded only by a lookup. Its updater, which uses the network, is never started.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING

from oceancode.model.info import Price

if TYPE_CHECKING:
    from genai_prices import types as library

_RATES = (
    ("input_mtok",),
    ("output_mtok",),
    ("cache_read_mtok", "input_mtok"),
    ("cache_write_mtok", "input_mtok"),
    ("cache_write_1h_mtok", "cache_write_mtok", "input_mtok"),
)
"""Each row names one rate of `Price` in the library's terms, then the rates that stand in."""
_UNCOUNTED_CHARGES = ("requests_kcount", "output_reasoning_mtok", "output_citation_mtok")
"""Any request may incur these charges, and `Price` has no place for them."""


def without_date(model: str) -> str:
    """Return the id of the model of which `model` is a dated snapshot, or else `model` itself."""
    return re.sub(r"-20\d\d-?\d\d-?\d\d$", "", model)


@cache
def list_price(seller: str, model: str) -> Price | None:
    """Return what `seller`, a provider's id in the library, charges for `model` at its dearest."""
    from genai_prices.data import providers

    provider = next((each for each in providers if each.id == seller), None)
    row = provider.find_model(model) if provider else None
    # The seller may point a `latest` name at a dearer model on any day.
    if row is None or "latest" in model.lower():
        return None
    # The library also matches the start of an id, which would price a new model as an old one.
    names = {name.lower() for name in (row.id, *_spelled_out(row.match))}
    if not names & {model.lower(), without_date(model.lower())}:
        return None
    # A price may depend on the time of day, or be about to change, so the next day is sampled.
    now = datetime.now(UTC)
    moments = (now + timedelta(minutes=minutes) for minutes in range(0, 24 * 60 + 1, 15))
    tariffs = [row.get_prices(moment) for moment in moments]
    return _dearest(tariffs) if all(map(_is_countable, tariffs)) else None


def _spelled_out(match: library.MatchLogic) -> Iterator[str]:
    """Yield the ids that one of the library's matching rules gives in full."""
    from genai_prices import types as library

    match match:
        case library.ClauseOr(clauses):
            for clause in clauses:
                yield from _spelled_out(clause)
        case (
            library.ClauseEquals(name)
            | library.ClauseStartsWith(name)
            | library.ClauseContains(name)
        ):
            yield name


def _is_countable(tariff: library.ModelPrice) -> bool:
    """A row without token rates is a free trial or is billed in other units, so it is not used."""
    has_other_charges = any(getattr(tariff, name) for name in _UNCOUNTED_CHARGES)
    return bool(tariff.input_mtok and tariff.output_mtok) and not has_other_charges


def _dearest(tariffs: Sequence[library.ModelPrice]) -> Price:
    """Combine the tariffs into one price that has the highest of each rate, in each tier."""

    def price_above(tokens: int) -> Price:
        input, output, cached, write, long_write = (
            max(_rate(tariff, names, tokens + 1) for tariff in tariffs) for names in _RATES
        )
        price = Price(input, output, cached, write, long_write, search=search)
        next_tier = min((start for start in tier_starts if start > tokens), default=None)
        if next_tier is None:
            return price
        return replace(price, above=(next_tier, price_above(next_tier)))

    searching = [tariff for tariff in tariffs if tariff.web_searches_kcount]
    fees = [_rate(tariff, ("web_searches_kcount",), 0) / 1000 for tariff in searching]
    search = max(fees, default=Price.search)
    tier_starts = {
        tier.start
        for tariff in tariffs
        for name, *_ in _RATES
        for tier in getattr(getattr(tariff, name), "tiers", ())
    }
    return price_above(0)


def _rate(tariff: library.ModelPrice, names: Sequence[str], prompt_tokens: int) -> float:
    rate = next(rate for name in names if (rate := getattr(tariff, name)) is not None)
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if prompt_tokens > tier.start]
    return float(reached[-1] if reached else getattr(rate, "base", rate))
