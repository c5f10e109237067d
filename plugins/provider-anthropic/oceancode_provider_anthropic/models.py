"""This table holds the current models and their prices, as of December 2026.

Two traits say how a model's thinking is set: `budget`, if it takes a number of tokens in place of
an effort, and `off`, the type of thinking that stands for the effort `none`.
"""

import re
from dataclasses import replace

from oceancode import Json, ModelInfo, Price

OFFICIAL_URL = "https://api.anthropic.com"
_PRICE_LISTS = {OFFICIAL_URL: "anthropic"}
LEVELS = ("low", "medium", "high", "xhigh", "max")


def _price(input: float, cached: float, output: float) -> Price:
    return Price(
        input, output, cached, cache_write=input * 1.25, cache_write_long=input * 2, search=0.01
    )


def _claude(price: Price, off: str | None = None) -> ModelInfo:
    return ModelInfo(
        context=1_000_000,
        max_output=128_000,
        price=price,
        efforts=("none", *LEVELS) if off else LEVELS,
        image_edge=2576,
        image_pixels=3_600_000,
        cache_seconds=3600,
        family="anthropic",
        traits={"off": off},
        price_lists=_PRICE_LISTS,
        searches=True,
    )


def _claude_4_6(price: Price) -> ModelInfo:
    efforts = ("none", "low", "medium", "high", "max")
    return replace(
        _claude(price, "disabled"), efforts=efforts, image_edge=1568, image_pixels=1_150_000
    )


UNKNOWN = ModelInfo(
    context=200_000,
    max_output=32_000,
    efforts=(),
    family="anthropic",
    price_lists=_PRICE_LISTS,
    searches=True,
)

# The request that renews a cache cannot carry a thinking budget, so these are not kept warm.
_BUDGETED = replace(
    UNKNOWN, max_output=64_000, efforts=("none", "low", "medium", "high"), traits={"budget": True}
)

MODELS = {
    "claude-opus-5-6": _claude(_price(4, 0.2, 20)),
    "claude-sonnet-5-6": _claude(_price(2, 0.1, 10)),
    "claude-fable-5-2": _claude(_price(8, 0.2, 40)),
    "claude-haiku-5-5": _claude(
        replace(_price(0.1, 0.01, 0.5), above=(100_000, _price(0.5, 0.05, 2.5))), "disabled"
    ),
    "claude-opus-5-5": _claude(_price(4, 0.2, 20)),
    "claude-sonnet-5-5": _claude(_price(2, 0.1, 10), "between_tools"),
    "claude-fable-5-1": _claude(_price(10, 0.25, 50)),
    "claude-opus-5": _claude(_price(5, 0.5, 25), "disabled"),
    "claude-sonnet-5": _claude(_price(2, 0.2, 10), "disabled"),
    "claude-opus-4-8": _claude(_price(5, 0.5, 25), "disabled"),
    "claude-opus-4-7": _claude(_price(5, 0.5, 25), "disabled"),
    "claude-opus-4-6": _claude_4_6(_price(5, 0.5, 25)),
    "claude-sonnet-4-6": _claude_4_6(_price(3, 0.3, 15)),
    "claude-haiku-4-5": replace(_BUDGETED, price=_price(1, 0.1, 5)),
}


def table_row(model: str, prefix: str) -> ModelInfo | None:
    """Return the row of a model or its dated snapshot. A gateway has prices of its own."""
    info = MODELS.get(re.sub(r"-\d{8}$", "", model))
    return replace(info, price=None) if info and prefix != "anthropic" else info


def with_capabilities(info: ModelInfo, description: Json) -> ModelInfo:
    """Return `info`, amended by what the Models API says."""
    able = description.get("capabilities") or {}
    thinking = _supported((able.get("thinking") or {}).get("types"))
    facts: Json = {
        "context": description.get("max_input_tokens"),
        "max_output": description.get("max_tokens"),
    }
    if "adaptive" in thinking:
        off = next((kind for kind in ("disabled", "between_tools") if kind in thinking), None)
        levels = [level for level in LEVELS if level in _supported(able.get("effort"))]
        facts |= {"efforts": ("none", *levels) if off else tuple(levels), "traits": {"off": off}}
    elif "enabled" in thinking:
        facts |= {"efforts": _BUDGETED.efforts, "traits": _BUDGETED.traits}
    return replace(info, **{name: fact for name, fact in facts.items() if fact})


def _supported(capabilities: Json | None) -> set[str]:
    entries = (capabilities or {}).items()
    return {name for name, each in entries if isinstance(each, dict) and each.get("supported")}
