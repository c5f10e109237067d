"""What is known of a model: its sizes and its prices."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any

from oceancode.records import record

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


@record(slots=True)
class Usage:
    """Totals so far: a later one replaces an earlier one."""

    input: int = 0
    """The whole prompt, including what was read from or written to the cache."""
    output: int = 0
    """Thinking included."""
    cached: int = 0
    cache_write: int = 0
    cache_write_long: int = 0
    cost: float | None = None
    """US dollars, if the service states them."""


@record
class Price:
    """US dollars per million tokens. A cache rate that is left out is the input rate."""

    input: float
    output: float
    cached: float | None = None
    cache_write: float | None = None
    cache_write_long: float | None = None
    above: tuple[int, Price] | None = None
    """The price of a request whose prompt has more than this many tokens."""

    def cost(self, usage: Usage) -> float:
        price = price_at(self, usage.input)
        plain = max(0, usage.input - usage.cached - usage.cache_write - usage.cache_write_long)
        return (
            plain * price.input
            + usage.cached * read_rate(price)
            + usage.cache_write * write_rate(price, long=False)
            + usage.cache_write_long * write_rate(price, long=True)
            + usage.output * price.output
        ) / 1e6


@record
class ModelInfo:
    context: int = 128_000
    max_output: int = 8192
    price: Price | None = None
    efforts: Sequence[str] = ()
    """The levels that it accepts, of `none minimal low medium high xhigh max`."""
    image_edge: int = 1568
    """The longest side, in pixels, that it reads; 0 if it reads no images."""
    image_pixels: int = 1_150_000
    cache_seconds: float = 0
    """How long its longest-lived cache entry lasts, if `Provider.refresh` can renew it."""
    family: str = ""
    """Who made it, for "another model family". By default, the provider's prefix."""
    note: str = ""
    """Shown beside its name."""
    traits: Mapping[str, Any] = field(default_factory=dict)
    """Facts for its provider alone."""


# The engine's own sums are functions, since a method of these classes would be public.


def price_at(price: Price, prompt_tokens: int) -> Price:
    return price.above[1] if price.above and prompt_tokens > price.above[0] else price


def read_rate(price: Price) -> float:
    return price.input if price.cached is None else price.cached


def write_rate(price: Price, *, long: bool) -> float:
    return (price.cache_write_long if long else None) or price.cache_write or price.input


def nearest_effort(info: ModelInfo, wanted: str | None) -> str | None:
    """The accepted level closest to `wanted`; the lower one in a tie."""
    if wanted is None or not info.efforts:
        return None
    goal = EFFORTS.index(wanted)
    return min(info.efforts, key=lambda e: (abs(EFFORTS.index(e) - goal), EFFORTS.index(e)))
