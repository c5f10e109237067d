"""This table holds the current models and their prices, as of December 2026."""

import re
from dataclasses import replace

from oceancode import ModelInfo, Price

OFFICIAL_URL = "https://generativelanguage.googleapis.com"
_LEVELS = ("low", "medium", "high")

UNKNOWN = ModelInfo(
    context=1_048_576,
    # Gemini 4 can go on past this, but each further segment bills the whole prompt again.
    max_output=65_536,
    efforts=(),
    image_edge=2048,
    image_pixels=2_500_000,
    family="google",
    price_lists={OFFICIAL_URL: "google"},
    searches=True,
)


def _gemini(price: Price, efforts: tuple[str, ...] = _LEVELS, note: str = "") -> ModelInfo:
    return replace(UNKNOWN, price=replace(price, search=0.014), efforts=efforts, note=note)


MODELS = {
    "gemini-4-hydrogen": _gemini(Price(1.5, 7.5, 0.075), (*_LEVELS, "xhigh")),
    "gemini-4-neon": _gemini(Price(3, 15, 0.15), (*_LEVELS, "xhigh"), "no free tier"),
    "gemini-4-carbon": _gemini(Price(4, 20, 0.2), note="no free tier"),
    "gemini-3.8-flash": _gemini(Price(1.5, 7.5, 0.15)),
    "gemini-3.5-flash-lite": _gemini(Price(0.3, 2.5, 0.03), ("minimal", *_LEVELS)),
    "gemini-3.1-pro-preview": _gemini(Price(2, 12, 0.2, above=(200_000, Price(4, 18, 0.4)))),
}


def recognised(model: str, prefix: str, info: ModelInfo) -> ModelInfo:
    """Return what a model's name tells. A gateway has prices of its own."""
    if known := MODELS.get(model):
        return known if prefix == "gemini" else replace(known, price=None)
    if re.match(r"gemini-([3-9]|[a-z-]+-latest)", model):
        # Every Gemini from 3 on takes these levels, and an older one refuses the field.
        return replace(info, efforts=("low", "high"))
    return info
