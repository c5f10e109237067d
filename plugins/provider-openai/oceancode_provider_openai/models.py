"""This table holds the current models and their prices, as of December 2026."""

import re
from dataclasses import replace

from oceancode import ModelInfo, Price

OFFICIAL_URL = "https://api.openai.com/v1"
_ALWAYS = ("low", "medium", "high", "xhigh", "max")
_OPTIONAL = ("none", *_ALWAYS)
_LONG_PROMPT = 272_000

UNKNOWN = ModelInfo(
    context=128_000,
    max_output=16_384,
    efforts=(),
    image_edge=2048,
    image_pixels=2_450_000,
    family="openai",
    price_lists={OFFICIAL_URL: "openai"},
    searches=True,
)


def _gpt(
    rates: tuple[float, float, float], efforts: tuple[str, ...], long_write: float | None
) -> ModelInfo:
    """`rates` are input, cache read and output. `long_write` is what a write to the 12-hour
    cache costs in multiples of the input rate, or None for a model that bills no writes."""

    def price(input: float, cached: float, output: float) -> Price:
        writes = (input * 1.25, input * long_write) if long_write else ()
        return Price(input, output, cached, *writes)

    input, cached, output = rates
    above = (_LONG_PROMPT, price(input * 2, cached * 2, output * 1.5))
    return replace(
        UNKNOWN,
        context=1_050_000,
        max_output=128_000,
        price=replace(price(*rates), above=above, search=0.01),
        efforts=efforts,
        cache_seconds=12 * 3600 if long_write else 0,
    )


MODELS = {
    "gpt-6.2-sol": _gpt((2, 0.1, 10), _ALWAYS, 2),
    "gpt-6.3-astra": _gpt((8, 0.4, 40), _ALWAYS, 2),
    "gpt-6.1-terra": _gpt((1, 0.05, 5), _OPTIONAL, 2.5),
    "gpt-6-luna": _gpt((0.1, 0.01, 0.5), _OPTIONAL, 2.5),
    "gpt-6.2-astra": _gpt((8, 0.4, 40), _ALWAYS, 2),
    "gpt-6.1-sol": _gpt((2, 0.1, 10), _ALWAYS, 2.5),
    "gpt-6-astra": _gpt((10, 1, 50), _ALWAYS, 2.5),
    "gpt-6-sol": _gpt((2, 0.2, 10), _OPTIONAL, 2.5),
    "gpt-5.6-sol": _gpt((5, 0.5, 30), _OPTIONAL[:-1], 2.5),
    "gpt-5.5": _gpt((5, 0.5, 30), _OPTIONAL[:-1], None),
}


def recognised(model: str, prefix: str, info: ModelInfo) -> ModelInfo:
    """Return what a model's name tells. A gateway has its own prices and may lack cache options."""
    if known := MODELS.get(re.sub(r"-\d{4}-\d\d-\d\d$", "", model)):
        return known if prefix == "openai" else replace(known, price=None, cache_seconds=0)
    if re.match(r"gpt-[5-9](?!.*-(chat|pro))|o[3-9]", model):
        # Every reasoning model takes these levels, and any other model refuses the field.
        return replace(info, context=200_000, max_output=64_000, efforts=("low", "medium", "high"))
    return info
