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
from jsonschema import (
    Draft7Validator,
    Draft202012Validator,
    SchemaError,
    ValidationError,
    validators,
)
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema_specifications import REGISTRY
from referencing import Specification
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from oceancode import jsonc
from oceancode.errors import CannotRun, describe, nearest
from oceancode.schema_keywords import EXACT_KEYWORDS
from oceancode.string_formats import FORMATS, UNCHECKED, as_in_javascript
from oceancode.text import headline

_MOST_FAULTS = 8
_FENCED = re.compile(r"```(?:json[5c]?)?\s*(.*?)\s*```", re.I | re.S)
_WRAPPER = {"type", "name", "description", "strict", "schema", "json_schema"}
"""The keys of OpenAI's `response_format`, in which many people keep their schemas."""
_EVERY_KEYWORD = {*Draft7Validator.VALIDATORS, *Draft202012Validator.VALIDATORS}
_OTHER_KEYWORDS = (
    "then",
    "else",
    "minContains",
    "maxContains",
    "$dynamicAnchor",
    "$recursiveAnchor",
)
_ANNOTATIONS = ("title", "description", "default", "examples", "example")


class DoesNotFit(ValueError):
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
    while schema.keys() <= _WRAPPER and isinstance(
        inner := schema.get("schema", schema.get("json_schema")), dict
    ):
        schema = inner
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
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise CannotRun(f"{source} cannot be applied: {error}") from None

    def output_in(self, answer: str) -> Any:
        """Return the answer's JSON value, or raise `DoesNotFit`.

        A code fence is allowed, but no words beside it: they may say that it is only an example.
        """
        text = answer.removeprefix("\ufeff").strip()
        try:
            value = json.loads(
                fenced[1] if (fenced := _FENCED.fullmatch(text)) else text,
                object_pairs_hook=jsonc.without_duplicates,
                parse_float=_number,
                parse_constant=_number,
            )
        except (ValueError, RecursionError) as error:
            raise DoesNotFit(f"it is not one JSON value alone ({error})") from None
        try:
            errors = list(islice(self._validator.iter_errors(value), _MOST_FAULTS))
        except (RecursionError, TimeoutError, ArithmeticError) as error:
            raise DoesNotFit(f"it cannot be checked ({describe(error)})") from None
        if errors:
            raise DoesNotFit("; ".join(_explain(best_match([each])) for each in errors))
        return value


def _validator_for(schema: dict[str, Any]) -> Validator:
    json.dumps(schema, allow_nan=False)
    draft = _draft_of(schema)
    draft.check_schema(schema, format_checker=None)
    specification = specification_with(draft.META_SCHEMA["$schema"])
    resolver = REGISTRY.resolver_with_root(specification.create_resource(schema))
    _Inspection(draft, specification).visit(schema, resolver)
    if schema.keys() - {"$schema", *_ANNOTATIONS} and draft.VALIDATORS.keys().isdisjoint(schema):
        raise ValueError('it has no keyword such as "type", so every answer would fit')
    exact = validators.extend(draft, EXACT_KEYWORDS | {"pattern": _pattern})  # type: ignore[no-untyped-call]
    # A `$schema` would switch back to the plain validator. With this registry, nothing is fetched.
    plain = {key: each for key, each in schema.items() if key != "$schema"}
    validator: Validator = exact(plain, registry=REGISTRY, format_checker=FORMATS)
    return validator


def _draft_of(schema: dict[str, Any]) -> Any:
    """The drafts' addresses are often written with the other scheme."""
    if "$schema" not in schema:
        return Draft202012Validator
    unknown: Any = None
    place = str(schema["$schema"]).partition("://")[2]
    for scheme in ("https", "http"):
        if draft := validators.validator_for({"$schema": f"{scheme}://{place}"}, unknown):
            return draft
    newest = Draft202012Validator.META_SCHEMA["$id"]
    raise ValueError(f'its "$schema" is unknown; leave that out, or use {newest}')


class _Inspection:
    """Finds the faults that the library would meet only once an answer leads there, or never."""

    def __init__(self, draft: Any, specification: Specification[Any]) -> None:
        self._draft, self._keywords, self._specification = draft, draft.VALIDATORS, specification
        self._visited: set[int] = set()
        self._finite: set[int] = set()

    def visit(self, part: Any, resolver: Any) -> None:
        if not isinstance(part, dict) or id(part) in self._visited:
            return
        self._visited.add(id(part))
        self._require_keywords(part)
        _require_patterns(part)
        self._require_finite(part, resolver, ())
        if part.get("format") in UNCHECKED:
            raise ValueError(f'the format "{part["format"]}" cannot be checked; use a "pattern"')
        if "$ref" in part:  # It may lead to a place that holds no schemas in this draft's eyes.
            target = resolver.lookup(part["$ref"])
            if id(target.contents) not in self._visited:
                self._draft.check_schema(target.contents, format_checker=None)
            self.visit(target.contents, target.resolver)
        for inner in self._specification.create_resource(part).subresources():
            self.visit(inner.contents, resolver.in_subresource(inner))

    def _require_keywords(self, part: dict[str, Any]) -> None:
        for key in part.keys() - {*self._keywords, *_OTHER_KEYWORDS, *_ANNOTATIONS}:
            if key in _EVERY_KEYWORD:
                raise ValueError(f'"{key}" belongs to another draft; name that in "$schema"')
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
        regex.compile(as_in_javascript(pattern))
        for pattern in part.get("patternProperties", ()):
            re.compile(pattern)
    except (regex.error, re.error) as error:
        raise ValueError(f"the pattern {pattern!r} is broken: {error}") from None


def _pattern(_: Any, pattern: str, instance: Any, schema: Any) -> Iterator[ValidationError]:
    if any(EXACT_KEYWORDS["pattern"](_, as_in_javascript(pattern), instance, schema) or ()):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def _number(text: str) -> float:
    """A typed reader refuses `3.0` for an integer, and none refuses `3` for a number."""
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:30]} is not a finite number")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _explain(error: ValidationError) -> str:
    """The library's message begins with the whole value, which may be long."""
    message = error.message.replace(repr(error.instance), f"{error.instance!r:.60}")
    return f"{error.json_path}: {headline(message, 300)}"
