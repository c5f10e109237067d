"""A spec names its class as a target, which is imported only when it is first used."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

Target = str | Callable[..., Any]
"""A class, given either by name as `"module:Class"` or as the class itself."""


def load(target: Target) -> Any:
    return resolve_name(target) if isinstance(target, str) else target
