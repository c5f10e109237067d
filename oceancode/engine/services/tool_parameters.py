"""A tool's parameters, as the model sees them and as the tool takes them."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from oceancode.model.messages import Json
from oceancode.portable_schemas import portable_schema
from oceancode.schemas import correct_to_schema, fit_to_schema, without_nulls


class ToolParameters:
    def __init__(self, schema: Mapping[str, Any]) -> None:
        """Raise ValueError if `schema` is not JSON."""
        try:
            # A bound of infinity, which no wire can carry, becomes a null and is passed over.
            self._own = json.loads(json.dumps(schema, default=dict), parse_constant=lambda _: None)
            self.shown, self._own_names = portable_schema(self._own)
        except (TypeError, ValueError, RecursionError) as error:
            raise ValueError(f"its schema cannot be written as JSON ({error})") from None

    def take(self, arguments: Json, written: str, if_unusable: Callable[[str], None]) -> Json:
        """Return the arguments for the tool, or raise ValueError with words for the model.

        `written` is the JSON text that they came from, if any.
        """
        given = without_nulls(self.shown, arguments)
        taken = {self._own_names.get(key, key): each for key, each in given.items()}
        taken = correct_to_schema(self._own, taken, written)
        if fault := fit_to_schema(self._own, taken, if_unusable):
            renamed = [
                f"`{own}` as `{name}`"
                for name, own in self._own_names.items()
                if own and own in fault
            ]
            raise ValueError(f"{fault} (write {', '.join(renamed)})" if renamed else fault)
        return taken
