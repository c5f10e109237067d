"""These records hold a model's limits and prices, and the tokens that a request used."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any

from oceancode.records import record

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


class _Unstated(tuple[str, ...]):
    """This type exists so that `UNSTATED` can be told from `()`, which it equals."""


UNSTATED = _Unstated()
"""These are the efforts of a model whose provider has not said which levels it accepts."""


@record(slots=True)
class Usage:
    """A usage holds a request's token totals so far, so a later one replaces an earlier one."""

    input: int = 0
    """The input is the whole prompt, including what was read from or written to the cache."""
    output: int = 0
    """The output includes thinking."""
    cached: int = 0
    cache_write: int = 0
    cache_write_long: int = 0
    cost: float | None = None
    """The cost is in US dollars, and is set only if the service states it."""
    searches: int = 0
    """The provider searched the web this many times."""


@record
class Price:
    """Rates are US dollars per million tokens. A cache rate that is left out is the input rate."""

    input: float
    output: float
    cached: float | None = None
    cache_write: float | None = None
    cache_write_long: float | None = None
    above: tuple[int, Price] | None = None
    """A request whose prompt has more than this many tokens pays this other price."""
    search: float = 0.035
    """One web search costs this many dollars. The default is the highest fee that is known."""

    def cost(self, usage: Usage) -> float:
        price = price_at(self, usage.input)
        plain = max(0, usage.input - usage.cached - usage.cache_write - usage.cache_write_long)
        return (
            usage.searches * self.search
            + (
                plain * price.input
                + usage.cached * read_rate(price)
                + usage.cache_write * write_rate(price, long=False)
                + usage.cache_write_long * write_rate(price, long=True)
                + usage.output * price.output
            )
            / 1e6
        )


@record
class ModelInfo:
    """What is known about a model. `context` and `max_output` are in tokens."""

    context: int = 128_000
    max_output: int = 8192
    price: Price | None = None
    efforts: Sequence[str] = UNSTATED
    """The levels of effort that the model accepts; `()` means none. If they are left out, a
    borrowed wire decides, or else a request carries the effort as the user gave it."""
    image_edge: int = 1568
    """The model reads images with sides of up to this many pixels; 0 means that it reads none."""
    image_pixels: int = 1_150_000
    cache_seconds: float = 0
    """The model's longest-lived cache entry lasts this long, if `Provider.refresh` can renew it."""
    family: str = ""
    """The family names the model's maker. By default it is the provider's prefix."""
    note: str = ""
    """The note is shown beside the model's name."""
    traits: Mapping[str, Any] = field(default_factory=dict)
    """These facts are for the model's provider alone."""
    price_lists: Mapping[str, str] = field(default_factory=dict)
    """A missing price is looked up only at these addresses. Each maps to a `genai-prices` id."""
    searches: bool = False
    """The model can use its provider's web search, and yields each `Source` that it finds."""


# The engine's own sums are functions, since a method of these classes would be public.


def price_at(price: Price, prompt_tokens: int) -> Price:
    while price.above and prompt_tokens > price.above[0]:
        price = price.above[1]
    return price


def read_rate(price: Price) -> float:
    return price.input if price.cached is None else price.cached


def write_rate(price: Price, *, long: bool) -> float:
    return (price.cache_write_long if long else None) or price.cache_write or price.input


def nearest_effort(info: ModelInfo, wanted: str | None) -> str | None:
    """Return the accepted level that is closest to `wanted`, or the lower one in a tie.

    If the levels are not stated, `wanted` passes unchanged, for a borrowed wire to settle.
    """
    if info.efforts is UNSTATED:
        return wanted
    if wanted is None or not info.efforts:
        return None
    goal = EFFORTS.index(wanted)
    return min(info.efforts, key=lambda e: (abs(EFFORTS.index(e) - goal), EFFORTS.index(e)))
