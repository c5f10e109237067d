"""Reads the JSON Schema of `--output-schema`, and tells whether an answer fits it.

Unlike a tool's schema, this one is the user's own, and a program relies on it. So it is applied to
the letter, and one that cannot be is refused.
"""

from __future__ import annotations

import json
import math
import re
from itertools import islice
from pathlib import Path
from typing import Any

import regex
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema_specifications import REGISTRY
from referencing import Specification
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from oceancode import jsonc
from oceancode.errors import CannotRun, describe, nearest
from oceancode.schema_keywords import EXACT_KEYWORDS
from oceancode.text import headline

_MOST_FAULTS = 8
_FENCED = re.compile(r"^ *```[ \t]*(?:json5?|jsonc)?[ \t]*\r?\n(.*?)^ *```", re.I | re.M | re.S)
_OTHER_KEYWORDS = (
    "then",
    "else",
    "minContains",
    "maxContains",
    "$dynamicAnchor",
    "$recursiveAnchor",
)
_ANNOTATIONS = ("title", "description", "default", "examples", "example", "definitions")


class Misfit(ValueError):
    """An answer does not fit. The message is written for the model that gave it."""


def read_schema(file: Path) -> dict[str, Any]:
    """Return the schema in a file, which may be a pipe. Raise `CannotRun` if it is unusable."""
    source = f"--output-schema {file}"
    try:
        with file.open(encoding="utf-8-sig") as opened:
            text = opened.read(jsonc.MAX_BYTES + 1)
    except UnicodeDecodeError:
        raise CannotRun(f"{source}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise CannotRun(f"{source}: {error.strerror}; name a file with a JSON Schema") from None
    if len(text) > jsonc.MAX_BYTES:
        raise CannotRun(f"{source}: larger than the limit of {jsonc.MAX_BYTES // 1000} kB")
    if not any(jsonc.tokens(text)):
        raise CannotRun(f'{source}: it is empty; write a JSON Schema, such as {{"type": "object"}}')
    schema = jsonc.parse(text, source)
    OutputSchema(schema, source)
    return schema


class OutputSchema:
    def __init__(self, schema: dict[str, Any], source: str = "the output schema") -> None:
        """Raise `CannotRun`, which names the `source`, unless all of the schema can be applied."""
        try:
            self._validator = _validator_for(schema)
        except SchemaError as error:
            where = jsonc.dotted(list(error.absolute_path)) or "its top"
            fault = f"at {where}, {headline(error.message, 300)}"
            raise CannotRun(f"{source} is not a valid JSON Schema: {fault}") from None
        except (ValueError, TypeError, RecursionError) as error:
            raise CannotRun(f"{source} cannot be applied: {error}") from None

    def output_in(self, answer: str) -> Any:
        """Return the answer's JSON value, or raise `Misfit`. A code fence around it is allowed."""
        blocks = _FENCED.findall(answer)
        try:
            value = json.loads(
                blocks[0] if len(blocks) == 1 else answer.removeprefix("\ufeff"),
                object_pairs_hook=jsonc.without_duplicates,
                parse_float=_finite,
                parse_constant=_finite,
            )
        except (ValueError, RecursionError) as error:
            raise Misfit(f"it is not one JSON value ({error})") from None
        try:
            errors = list(islice(self._validator.iter_errors(value), _MOST_FAULTS))
        except (RecursionError, TimeoutError, ArithmeticError) as error:
            raise Misfit(f"it cannot be checked ({describe(error)})") from None
        if errors:
            raise Misfit("; ".join(_explain(best_match([each])) for each in errors))
        return value


def _validator_for(schema: dict[str, Any]) -> Validator:
    json.dumps(schema, allow_nan=False)
    draft: Any = Draft202012Validator
    if "$schema" in schema:
        unknown: Any = None
        draft = validators.validator_for({"$schema": str(schema["$schema"])}, unknown)
        if draft is unknown:
            newest = Draft202012Validator.META_SCHEMA["$id"]
            raise ValueError(f'its "$schema" is unknown; leave that out, or use {newest}')
    draft.check_schema(schema, format_checker=None)
    specification = DRAFT202012.detect(schema)
    resolver = REGISTRY.resolver_with_root(specification.create_resource(schema))
    _Inspection(draft, specification).visit(schema, resolver)
    if schema.keys() - {"$schema", *_ANNOTATIONS} and draft.VALIDATORS.keys().isdisjoint(schema):
        raise ValueError('it has no keyword such as "type", so every answer would fit')
    exact = validators.extend(draft, EXACT_KEYWORDS)  # type: ignore[no-untyped-call]
    # A `$schema` would switch back to the plain validator. With this registry, nothing is fetched.
    plain = {key: each for key, each in schema.items() if key != "$schema"}
    validator: Validator = exact(plain, registry=REGISTRY, format_checker=draft.FORMAT_CHECKER)
    return validator


class _Inspection:
    """Finds the faults that the library would meet only once an answer leads there, or never."""

    def __init__(self, draft: Any, specification: Specification[Any]) -> None:
        self._keywords, self._specification = draft.VALIDATORS, specification
        self._visited: set[int] = set()
        self._finite: set[int] = set()

    def visit(self, part: Any, resolver: Any) -> None:
        if not isinstance(part, dict) or id(part) in self._visited:
            return
        self._visited.add(id(part))
        self._require_keywords(part)
        _require_patterns(part)
        self._require_finite(part, resolver, ())
        for inner in self._specification.create_resource(part).subresources():
            self.visit(inner.contents, resolver.in_subresource(inner))

    def _require_keywords(self, part: dict[str, Any]) -> None:
        for key in part.keys() - {*self._keywords, *_OTHER_KEYWORDS, *_ANNOTATIONS}:
            if meant := nearest(key, self._keywords, cutoff=0.85):
                raise ValueError(f'"{key}" would be ignored; did you mean "{meant}"?')

    def _require_finite(self, part: Any, resolver: Any, above: tuple[int, ...]) -> None:
        """Follow the keywords that apply a schema to the very same value."""
        if not isinstance(part, dict) or id(part) in self._finite:
            return
        if id(part) in above:
            raise ValueError("a $ref leads back to itself, so no check would ever end")
        above = (*above, id(part))
        if reference := part.get("$ref"):
            try:
                target = resolver.lookup(reference)
            except Unresolvable:
                remedy = "put what it names under $defs, since no other file or address is read"
                raise ValueError(f'the $ref "{reference}" leads nowhere; {remedy}') from None
            self._require_finite(target.contents, target.resolver, above)
        listed = (each for key in ("allOf", "anyOf", "oneOf") for each in part.get(key, ()))
        for inner in (*listed, *map(part.get, ("not", "if", "then", "else"))):
            if isinstance(inner, dict):
                scope = resolver.in_subresource(self._specification.create_resource(inner))
                self._require_finite(inner, scope, above)
        self._finite.add(id(part))


def _require_patterns(part: dict[str, Any]) -> None:
    """The library matches the names of properties itself, with `re`."""
    pattern = part.get("pattern", "")
    try:
        regex.compile(pattern)
        for pattern in part.get("patternProperties", ()):
            re.compile(pattern)
    except (regex.error, re.error) as error:
        raise ValueError(f"the pattern {pattern!r} is broken: {error}") from None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:30]} is not a finite number")
    return number


def _explain(error: ValidationError) -> str:
    """The library's message begins with the whole value, which may be long."""
    message = error.message.replace(repr(error.instance), f"{error.instance!r:.60}")
    return f"{error.json_path}: {headline(message, 300)}"
