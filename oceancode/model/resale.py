"""A provider that resells another's models learns here what their maker says of them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from oceancode.model.info import ModelInfo
from oceancode.model.list_prices import list_price, without_date
from oceancode.model.spec import ProviderSpec


def makers_info(
    installed: Mapping[str, ProviderSpec], name: str, *, with_list_price: bool
) -> ModelInfo:
    """Return the facts of `name`, with the maker's own price if the id is a sure match."""
    prefix, _, model = name.partition("/")
    if (maker := installed.get(prefix)) is None:
        return ModelInfo()
    info = maker.models.get(model) or maker.models.get(without_date(model))
    if info is None:
        info = replace(_nearest_row(maker, model), price=None)
        if with_list_price and (seller := info.price_lists.get(maker.base_url)):
            info = replace(info, price=list_price(seller, model))
    return replace(info, family=info.family or prefix, price_lists={})


def _nearest_row(maker: ProviderSpec, model: str) -> ModelInfo:
    """A word after a known id may mean a dearer model, but seldom one with other limits."""
    stems = (each for each in maker.models if re.match(rf"{re.escape(each)}-[a-z]", model))
    stem = max(stems, key=len, default="")
    return maker.models.get(stem) or maker.unknown_model or ModelInfo()
