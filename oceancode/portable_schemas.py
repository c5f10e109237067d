"""Rewrites a tool's name and schema in the form that every wire accepts.

One schema that a service refuses fails every request, so the model is shown only a plain part of
JSON Schema. What that part cannot say is put in words or left out. That loosens nothing, since
calls are checked against the tool's own schema.
"""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from oceancode.schemas import referred

Json = dict[str, Any]

_LONGEST_NAME = 64
_DEEPEST = 24
_REPEATED_BYTES = 8000
"""How much a schema may grow by spelling out a definition more than once."""
_TYPES = {
    **{name: name for name in ("string", "integer", "number", "boolean", "array", "object")},
    "null": "null",
    "str": "string",
    "int": "integer",
    "float": "number",
    "double": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
_TYPE_OF = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")


def portable_name(name: str) -> str:
    """Return a tool's name as wires accept it. A changed name ends in a digest, to stay unique."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    plain = plain if re.match(r"[A-Za-z_]", plain) else f"_{plain}"
    return name if plain == name and len(name) <= _LONGEST_NAME else _with_digest(plain, name)


def portable_schema(schema: Mapping[str, Any]) -> tuple[Json, dict[str, str]]:
    """Return the schema to show, and the tool's own name for each property that was renamed."""
    root = _one_object(_Rewriter(schema).rewrite(schema, ()) or {})
    own_names: dict[str, str] = {}
    taken = set(root["properties"])
    for name in root["properties"]:
        if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name):
            plain = re.sub(r"[^A-Za-z0-9_.-]+", "_", name).strip("_")
            while not 0 < len(plain) <= _LONGEST_NAME or plain in taken:
                plain = _with_digest(plain, name + plain)
            own_names[plain] = name
            taken.add(plain)
    shown = {own: plain for plain, own in own_names.items()}
    root["properties"] = {shown.get(key, key): each for key, each in root["properties"].items()}
    if "required" in root:
        root["required"] = [shown.get(key, key) for key in root["required"]]
    if choices := root.pop("choices", None):
        sets = (" and ".join(shown.get(key, key) for key in keys) for keys in choices)
        _say(root, f"Give one of these: {'; '.join(sets)}.")
    return root, own_names


def _with_digest(plain: str, name: str) -> str:
    return f"{plain[: _LONGEST_NAME - 9]}_{zlib.crc32(ascii(name).encode()):08x}"


class _Rewriter:
    """Rewrites one tool's schema. References are spelled out, since many servers drop them."""

    def __init__(self, root: Mapping[str, Any]) -> None:
        self._root = root
        self._open = {id(root)}
        self._first_use: dict[int, tuple[str, ...]] = {id(root): ()}
        self._sizes: dict[int, int] = {}
        self._room = _REPEATED_BYTES
        self._depth = 0

    def rewrite(self, schema: object, path: tuple[str, ...]) -> Json | None:
        """Return the plain form of a schema, or None for `false`, which nothing meets."""
        if isinstance(schema, str):  # Some authors write a type's name for the whole schema.
            schema = {"type": schema}
        if not isinstance(schema, Mapping):
            return None if schema is False else {}
        plain = _facts(schema)
        if self._depth < _DEEPEST:
            self._depth += 1
            plain = _both(_both(plain, self._object(schema, path)), self._array(schema, path))
            plain = self._combined(plain, schema, path)
            self._depth -= 1
        return _completed(plain, schema)

    def _each(self, schemas: object, path: tuple[str, ...]) -> list[Json]:
        listed = schemas if isinstance(schemas, list) else []
        return [plain for each in listed if (plain := self.rewrite(each, path)) is not None]

    def _object(self, schema: Mapping[str, Any], path: tuple[str, ...]) -> Json:
        plain: Json = {}
        required = schema.get("required")
        names = [key for key in required if type(key) is str] if type(required) is list else []
        if isinstance(known := schema.get("properties"), Mapping):
            inner = {key: self.rewrite(each, (*path, key)) for key, each in known.items()}
            plain["properties"] = {key: each for key, each in inner.items() if each is not None}
            # Draft 3 marks a required property in the property itself.
            names += [key for key in known if _mapping(known[key]).get("required") is True]
        if names:
            plain["required"] = _distinct(names)
        others = schema.get("additionalProperties")
        if by_pattern := _mapping(schema.get("patternProperties")):
            schemas = [*by_pattern.values(), others if isinstance(others, Mapping) else False]
            plain["additionalProperties"] = _any_of(self._each(schemas, path)) or True
            _say(plain, f"Keys match {' or '.join(by_pattern)}")
        elif isinstance(others, bool):
            plain["additionalProperties"] = others
        elif isinstance(others, Mapping):
            plain["additionalProperties"] = self.rewrite(others, path) or True
        return plain

    def _array(self, schema: Mapping[str, Any], path: tuple[str, ...]) -> Json:
        first, rest = schema.get("prefixItems"), schema.get("items")
        if isinstance(rest, list):
            first, rest = rest, schema.get("additionalItems")
        if not (places := self._each(first, path)):
            return {} if rest is None else {"items": self.rewrite(rest, path) or {}}
        others = self._each([rest], path) if isinstance(rest, Mapping) else []
        plain: Json = {"items": _any_of([*places, *others])}
        kinds = (str(each.get("title") or each.get("type", "any")) for each in places)
        _say(plain, f"In order: {', '.join(kinds)}.")
        return plain | ({"maxItems": len(places)} if rest is False else {})

    def _combined(self, plain: Json, schema: Mapping[str, Any], path: tuple[str, ...]) -> Json:
        """Take in the schemas that apply to the same value."""
        if "$ref" in schema:
            plain = _both(plain, self._spelled_out(schema["$ref"], path))
        for part in self._each(schema.get("allOf"), path):
            plain = _both(plain, part)
        for union in ("anyOf", "oneOf"):
            if branches := self._each(schema.get(union), path):
                plain = _both(plain, _any_of(branches))
        dependent = _mapping(schema.get("dependentSchemas") or schema.get("dependencies"))
        cases = self._each([schema.get("then"), schema.get("else"), *dependent.values()], path)
        if sometimes := _properties_of(cases):
            known = plain.get("properties", {})
            plain["properties"] = known | {k: v for k, v in sometimes.items() if k not in known}
        return plain

    def _spelled_out(self, reference: object, path: tuple[str, ...]) -> Json:
        """Spell out a definition, or point to its first use if it holds itself or room is short."""
        if not isinstance(target := referred(self._root, reference), Mapping):
            return {}
        key = id(target)
        if key in self._first_use:
            if key not in self._sizes:
                self._sizes[key] = len(json.dumps(target))
            if key in self._open or self._sizes[key] > self._room:
                place = ".".join(self._first_use[key])
                plain = {"type": kind} if (kind := _type(target)) else {}
                if path != self._first_use[key] or key not in self._open:
                    _say(plain, f"Same form as {f'`{place}`' if place else 'the arguments'}.")
                return plain
            self._room -= self._sizes[key]
        self._first_use.setdefault(key, path)
        self._open.add(key)
        plain = self.rewrite(target, path) or {}
        self._open.remove(key)
        return plain


def _facts(schema: Mapping[str, Any]) -> Json:
    """Return the keywords that hold no further schema, each only if its value is sound."""
    plain: Json = {"type": kind} if (kind := _type(schema)) else {}
    for key, value in schema.items():
        if (
            (key in ("description", "title", "format") and isinstance(value, str))
            or (key in _BOUNDS and type(value) in (int, float))
            or (key in _COUNTS and type(value) is int and value >= 0)
            or (key in ("enum", "examples") and isinstance(value, list) and value)
            or (key == "default" and value is not None)
        ):
            plain[key] = _distinct(value) if key == "enum" else value
    if "const" in schema:
        plain["enum"] = [schema["const"]]
    for bound, exclusive in zip(_BOUNDS[:2], _BOUNDS[2:], strict=True):
        if schema.get(exclusive) is True and bound in plain:  # This is OpenAPI 3.0's spelling.
            plain[exclusive] = plain.pop(bound)
    return plain


def _type(schema: Mapping[str, Any]) -> str | list[str] | None:
    given = schema.get("type")
    names = [_TYPES.get(str(each).lower()) for each in (given if type(given) is list else [given])]
    if not names or None in names:
        return None
    names = _distinct([*names, "null"] if schema.get("nullable") is True else names)
    return names[0] if len(names) == 1 else [str(name) for name in names]


def _completed(plain: Json, schema: Mapping[str, Any]) -> Json:
    """Add what some service insists on, though JSON Schema does not."""
    if "type" not in plain and "anyOf" not in plain:
        kinds = {_TYPE_OF.get(type(each)) for each in plain.get("enum", ())}
        if len(kinds) == 1 and None not in kinds:
            plain["type"] = kinds.pop()
        elif "properties" in plain or "items" in plain:
            plain["type"] = "object" if "properties" in plain else "array"
    if "array" in plain.get("type", ()):
        plain.setdefault("items", {})
    if "required" in plain:
        known = plain.get("properties", {})
        plain["properties"] = known | {key: {} for key in plain["required"] if key not in known}
    # Each service compiles a pattern in a dialect of its own, and refuses what it cannot read.
    if isinstance(pattern := schema.get("pattern"), str):
        _say(plain, f"Matches {pattern}")
    return plain


def _one_object(schema: Json) -> Json:
    """Offer the properties of all the branches, since the root must be one plain object.

    `choices` lists what each branch requires beyond the others.
    """
    branches = [
        _one_object(each)
        for each in schema.get("anyOf", ())
        if "object" in each.get("type", "object")
    ]
    kept = ("description", "properties", "required", "additionalProperties")
    root: Json = {"type": "object", "properties": {}}
    root |= {key: schema[key] for key in kept if key in schema}
    if branches:
        needs = [each.get("required", []) for each in branches]
        always = set(needs[0]).intersection(*needs)
        shared = {"required": [key for key in needs[0] if key in always]} if always else {}
        root = _both(root, {"properties": _properties_of(branches), **shared})
        choices = _distinct([key for key in keys if key not in always] for keys in needs)
        root["choices"] = choices if all(choices) else []
    return root


def _properties_of(branches: list[Json]) -> Json:
    """Return each property of any branch, in all the forms that the branches give it."""
    forms: dict[str, list[Json]] = {}
    for branch in branches:
        for key, each in branch.get("properties", {}).items():
            forms.setdefault(key, []).append(each)
    # A branch that only requires a property says nothing of its form.
    return {key: _any_of(list(filter(None, each))) for key, each in forms.items()}


def _any_of(branches: list[Json]) -> Json:
    branches = _distinct(branches)
    if not all(branches) or len(branches) < 2:
        return dict(branches[0]) if len(branches) == 1 else {}
    kind = branches[0].get("type")
    if all(each.keys() == {"type", "enum"} and each["type"] == kind for each in branches):
        return {"type": kind, "enum": _distinct(one for each in branches for one in each["enum"])}
    return {"anyOf": branches}


def _both(first: Json, second: Json) -> Json:
    """Merge two schemas of one value. Where they differ the first holds, which is looser."""
    merged = first | {key: each for key, each in second.items() if first.get(key, {}) == {}}
    if "properties" in first and "properties" in second:
        ours, theirs = first["properties"], second["properties"]
        merged["properties"] = {
            key: _both(ours.get(key, {}), theirs.get(key, {})) for key in ours | theirs
        }
    if "required" in first and "required" in second:
        merged["required"] = _distinct([*first["required"], *second["required"]])
    if second.get("description", "") not in merged.get("description", ""):
        _say(merged, second["description"])
    # Only one union can stay, but the other's properties must stay in view.
    if "anyOf" in first and (others := _properties_of(second.get("anyOf", []))):
        merged = _both(merged, {"properties": others})
    return merged


def _say(schema: Json, words: str) -> None:
    schema["description"] = f"{schema.get('description', '')} {words}".strip()


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({json.dumps(each, sort_keys=True): each for each in values}.values())


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}
