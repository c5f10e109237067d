"""Reads the JSON Schema of `--output-schema`, and tells whether an answer fits it.

Unlike a tool's schema, this one is the user's own, and a program relies on it. So it is applied to
the letter, and one that cannot be is refused.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import regex
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema_specifications import REGISTRY
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from oceancode import jsonc
from oceancode.errors import CannotRun, describe, nearest
from oceancode.schema_keywords import EXACT_KEYWORDS
from oceancode.text import headline

_MOST_FAULTS = 8
_FENCED = re.compile(r"^ *```[ \t]*(?:json5?|jsonc)?[ \t]*\r?\n(.*?)^ *```", re.I | re.M | re.S)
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
        draft = validators.validator_for({"$schema": str(schema["$schema"])}, None)
        if draft is None:
            raise ValueError(
                f'its "$schema" is unknown; use {Draft202012Validator.META_SCHEMA["$id"]}'
            )
    draft.check_schema(schema, format_checker=None)
    root = DRAFT202012.detect(schema).create_resource(schema)
    _require_usable(root, REGISTRY.resolver_with_root(root), draft)
    if schema.keys() - {"$schema", *_ANNOTATIONS} and draft.VALIDATORS.keys().isdisjoint(schema):
        raise ValueError('it has no keyword such as "type", so every answer would fit')
    exact = validators.extend(draft, EXACT_KEYWORDS)  # type: ignore[no-untyped-call]
    # A `$schema` would switch back to the plain validator. With this registry, nothing is fetched.
    plain = {key: each for key, each in schema.items() if key != "$schema"}
    validator: Validator = exact(plain, registry=REGISTRY, format_checker=draft.FORMAT_CHECKER)
    return validator


def _require_usable(resource: Any, resolver: Any, draft: Any, seen: set[int] | None = None) -> None:
    """Find now what the library would meet only once an answer leads there, or not at all."""
    part, seen = resource.contents, set() if seen is None else seen
    if not isinstance(part, dict) or id(part) in seen:
        return
    seen.add(id(part))
    for fault in _faults(part, draft):
        raise ValueError(fault)
    if "$ref" in part:
        try:
            target = resolver.lookup(part["$ref"])
        except Unresolvable:
            remedy = "put what it names under $defs, since no other file or address is read"
            raise ValueError(f'the $ref "{part["$ref"]}" leads nowhere; {remedy}') from None
        if target.contents is part:
            raise ValueError(f'the $ref "{part["$ref"]}" leads only to itself')
    for inner in resource.subresources():
        _require_usable(inner, resolver.in_subresource(inner), draft, seen)


def _faults(part: dict[str, Any], draft: Any) -> Iterator[str]:
    for key in part.keys() - {*draft.VALIDATORS, *_ANNOTATIONS, "then", "else"}:
        if not key.startswith(("$", "x-")) and (
            meant := nearest(key, draft.VALIDATORS, cutoff=0.88)
        ):
            yield f'"{key}" is no keyword, and would be ignored; did you mean "{meant}"?'
    patterns = [(regex, part.get("pattern", ""))]
    for library, pattern in (
        *patterns,
        *((re, each) for each in part.get("patternProperties", ())),
    ):
        try:
            library.compile(pattern)
        except library.error as error:
            yield f"the pattern {json.dumps(pattern)} is broken: {error}"


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:30]} is not a finite number")
    return number


def _explain(error: ValidationError) -> str:
    """The library's message begins with the whole value, which may be long."""
    message = error.message.replace(repr(error.instance), f"{error.instance!r:.60}")
    return f"{error.json_path}: {headline(message, 300)}"
