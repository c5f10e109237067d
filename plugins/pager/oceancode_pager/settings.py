"""This module defines the `pager` section of the settings."""

from dataclasses import dataclass
from typing import ClassVar, Literal


@dataclass
class PagerSettings:
    __pydantic_config__: ClassVar = {"extra": "forbid", "use_attribute_docstrings": True}

    theme: Literal["dark", "light", "terminal"] = "dark"
    """The theme sets the colours. `terminal` keeps the terminal's own."""
