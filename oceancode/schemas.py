"""Checks arguments against the plain part of JSON Schema, in words that a model can act on."""

import json
from collections.abc import Mapping
from typing import Any

from oceancode.errors import nearest

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}


def schema_fault(schema: Mapping[str, Any], value: Any, place: str = "") -> str | None:
    """What is wrong with `value`, if anything. Keywords that are not known here are not checked."""
    name = f"`{place}`" if place else "the arguments"
    kinds = schema.get("type", [])
    kinds = [kinds] if isinstance(kinds, str) else kinds
    if kinds and not any(type(value) in _TYPES.get(kind, (type(value),)) for kind in kinds):
        return f"{name} must be of type {' or '.join(kinds)}, not {json.dumps(value)[:60]}"
    if "enum" in schema and value not in schema["enum"]:
        return f"{name} must be one of {', '.join(map(json.dumps, schema['enum']))}"
    if type(value) in (int, float):
        if value < schema.get("minimum", value):
            return f"{name} must be at least {schema['minimum']}"
        if value > schema.get("maximum", value):
            return f"{name} must be at most {schema['maximum']}"
    if isinstance(value, list) and isinstance(schema.get("items"), dict):
        faults = (
            schema_fault(schema["items"], each, f"{place}[{n}]") for n, each in enumerate(value)
        )
        return next(filter(None, faults), None)
    return _object_misfit(schema, value, place) if isinstance(value, dict) else None


def without_nulls(schema: Mapping[str, Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """Models often write null for an optional argument that they mean to leave out."""
    required = schema.get("required", ())
    return {key: value for key, value in arguments.items() if value is not None or key in required}


def _object_misfit(schema: Mapping[str, Any], value: dict[str, Any], place: str) -> str | None:
    prefix = f"{place}." if place else ""
    properties = schema.get("properties", {})
    # A stray key is most often a misspelt one, so it is refused unless the schema invites others.
    if properties and schema.get("additionalProperties", False) is False:
        for key in value.keys() - properties.keys():
            guess = nearest(key, properties, cutoff=0.5)
            hint = f"did you mean `{guess}`?" if guess else f"use {', '.join(properties)}"
            return f"there is no `{prefix}{key[:60]}`; {hint}"
    for key in schema.get("required", ()):
        if key not in value:
            return f"`{prefix}{key}` is required"
    faults = (
        schema_fault(properties[key], each, prefix + key)
        for key, each in value.items()
        if isinstance(properties.get(key), dict)
    )
    return next(filter(None, faults), None)
