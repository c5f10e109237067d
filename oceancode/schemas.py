"""Checks a tool's arguments or a check's options against JSON Schema, in words for a model."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from oceancode.errors import nearest
from oceancode.jsonc import dotted
from oceancode.text import headline

if TYPE_CHECKING:
    from jsonschema import ValidationError

Schema = Mapping[str, Any]

_PLAIN_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "items", "enum", "minimum"),
    *("title", "description", "default"),
}
_PLAIN_TYPES = {
    str: ["string"],
    int: ["integer", "number"],
    float: ["number"],
    bool: ["boolean"],
    list: ["array"],
    dict: ["object"],
}
_MAY_ADD_KEYS = {
    *("$ref", "allOf", "anyOf", "oneOf", "if"),
    *("patternProperties", "dependentSchemas", "dependencies"),
}


def fit_to_schema(
    schema: Schema, value: dict[str, Any], if_unusable: Callable[[str], None] | None = None
) -> str | None:
    """Say what is wrong with `value`, if anything. A `3.0` that stands for an integer becomes `3`.

    A keyword that cannot be applied is a fault too, unless `if_unusable` takes that news. The rest
    of the schema then still holds.
    """
    if _plainly_fits(schema, value):
        return None
    unusable: list[str] = []
    fault = _stray_key(schema, schema, value, []) or _validate(schema, value, unusable)
    if unusable and if_unusable is None:
        return f"its schema cannot be applied ({unusable[0]})"
    if unusable and if_unusable:
        if_unusable(unusable[0])
    return fault


def correct_to_schema(schema: Schema, arguments: dict[str, Any], written: str) -> dict[str, Any]:
    """Return a model's arguments as they were meant, such as `2` for `"2"`."""
    if _plainly_fits(schema, arguments):
        return arguments
    from oceancode.meant_arguments import take_as_meant
    from oceancode.schema_keywords import validator_for

    with suppress(RecursionError):
        arguments = copy.deepcopy(arguments)
        take_as_meant(validator_for(schema, []), arguments, written)
    return arguments


def referred(root: Schema, reference: object) -> object:
    """Return the part of `root` that a `$ref` points to, or None. No address is ever fetched."""
    start, *steps = unquote(str(reference)).split("/")
    part: Any = root if start == "#" else None
    try:
        for step in steps:
            key = step.replace("~1", "/").replace("~0", "~")
            part = part[int(key) if isinstance(part, list) else key]
    except (LookupError, TypeError, ValueError):
        return None
    return part


def without_nulls(schema: Schema, arguments: dict[str, Any]) -> dict[str, Any]:
    """Drop each optional argument that is null but may not be, as models often send one."""
    required, known = schema.get("required", ()), schema.get("properties", {})
    return {
        key: value
        for key, value in arguments.items()
        if value is not None or key in required or _names_null(known.get(key))
    }


def _names_null(schema: object) -> bool:
    if not isinstance(schema, Mapping):
        return False
    named = "null" in str(schema.get("type")) or None in schema.get("enum", ())
    return named or any(map(_names_null, schema.get("anyOf", ())))


def _plainly_fits(schema: object, value: object) -> bool:
    """Whether a simple schema is certainly met. Any doubt is left to jsonschema.

    Importing jsonschema costs 60 ms and a tenth of a run's memory, and most runs need not pay that.
    """
    if not (isinstance(schema, Mapping) and schema.keys() <= _PLAIN_KEYWORDS):
        return False
    allowed = schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]
    if not any(name in allowed for name in _PLAIN_TYPES.get(type(value), ())):
        return False
    if "enum" in schema:
        return isinstance(value, str) and type(schema["enum"]) is list and value in schema["enum"]
    if isinstance(value, list):
        return all(_plainly_fits(schema.get("items"), each) for each in value)
    if isinstance(value, dict):
        known, required = schema.get("properties", {}), schema.get("required", [])
        if not (isinstance(known, Mapping) and isinstance(required, list)):
            return False
        complete = all(isinstance(key, str) and key in value for key in required)
        return complete and all(_plainly_fits(known.get(key), each) for key, each in value.items())
    least = schema.get("minimum", value)
    return not isinstance(value, int | float) or (isinstance(least, int | float) and value >= least)


def _stray_key(root: Schema, schema: object, value: object, path: list[str | int]) -> str | None:
    """Refuse an unknown key, which is most often misspelt, unless the schema invites others."""
    schema = _referred(root, schema)
    if not isinstance(schema, Mapping) or not _MAY_ADD_KEYS.isdisjoint(schema):
        return None
    known = schema.get("properties")
    known, inner = known if isinstance(known, Mapping) else {}, []
    if isinstance(value, list) and "prefixItems" not in schema:
        inner = [(schema.get("items"), each, [*path, index]) for index, each in enumerate(value)]
    elif isinstance(value, dict):
        inner = [(known.get(key), each, [*path, key]) for key, each in value.items()]
        if known and schema.get("additionalProperties", False) is False:
            required = schema["required"] if isinstance(schema.get("required"), list) else ()
            for key in (key for key in value if key not in known and key not in required):
                guess = nearest(key, known, cutoff=0.5)
                hint = f"did you mean `{guess}`?" if guess else f"use {', '.join(known)}"
                return f"there is no `{dotted([*path, key[:60]])}`; {hint}"
    return next(filter(None, (_stray_key(root, *each) for each in inner)), None)


def _referred(root: Schema, schema: object) -> object:
    """Follow a `$ref` into the root's own definitions, if the reference stands alone."""
    if isinstance(schema, Mapping) and "$ref" in schema and "properties" not in schema:
        return referred(root, schema["$ref"])
    return schema


def _validate(schema: Schema, value: dict[str, Any], unusable: list[str]) -> str | None:
    from jsonschema.exceptions import UndefinedTypeCheck, best_match

    from oceancode.schema_keywords import validator_for

    validator = validator_for(schema, unusable)
    _make_integers(validator.iter_errors(value), value)
    errors = list(validator.iter_errors(value))
    try:
        error = best_match(errors)
    except (UndefinedTypeCheck, TypeError):  # The ranking reads each `type`, and one is flawed.
        error = errors[0]
    return error and _explain(error)


def _make_integers(errors: Iterable[ValidationError], value: dict[str, Any]) -> None:
    """Replace each whole float that was refused for not being an integer."""
    for error in list(errors):
        _make_integers(error.context or (), value)
        whole = isinstance(error.instance, float) and error.instance.is_integer()
        if whole and error.validator == "type" and "integer" in str(error.validator_value):
            *above, key = error.absolute_path
            holder: Any = reduce(getitem, above, value)  # type: ignore[arg-type]
            holder[key] = int(holder[key])


def _explain(error: ValidationError) -> str:
    path = list(error.absolute_path)
    name = f"`{dotted(path)}`" if path else "the arguments"
    wanted: Any = error.validator_value
    given: Any = error.instance
    match error.validator:
        case "required":
            missing = next(key for key in wanted if key not in given)
            return f"`{dotted([*path, missing])}` is required"
        case "type":
            types = wanted if isinstance(wanted, str) else " or ".join(wanted)
            return f"{name} must be of type {types}, not {json.dumps(given)[:60]}"
        case "enum":
            return f"{name} must be one of {', '.join(map(json.dumps, wanted))}"
        case "minimum":
            return f"{name} must be at least {wanted}"
        case "maximum":
            return f"{name} must be at most {wanted}"
    # The library's message begins with the whole value, which may be a file's content.
    return f"{name}: {headline(error.message.replace(repr(given), f'{given!r:.60}'), 300)}"
