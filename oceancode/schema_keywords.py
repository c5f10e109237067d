"""Makes a jsonschema validator that copes with the schemas which servers really send."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

import regex
from jsonschema import Draft7Validator, Draft202012Validator, ValidationError, validators
from jsonschema.protocols import Validator
from referencing import Registry

from oceancode.errors import describe
from oceancode.text import headline

_MATCH_SECONDS = 0.1
"""A pattern is matched on the event loop, so a slow one must be given up."""

_DRAFT_7: Any = Draft7Validator.VALIDATORS

Keyword = Callable[[Any, Any, Any, Any], Iterable[ValidationError] | None]
"""Checks one keyword, given the validator, the keyword's value, the instance and the schema."""


def validator_for(schema: Mapping[str, Any], unusable: list[str]) -> Validator:
    """Make a validator that passes over each keyword that it cannot apply, and lists the causes.

    It refuses `3.0` for an integer, so that its caller can find such numbers and convert them.
    """
    draft: Any = Draft202012Validator
    with suppress(ValueError):
        draft = validators.validator_for({"$schema": str(schema.get("$schema"))}, draft)
    keywords = draft.VALIDATORS | EXACT_KEYWORDS
    keywords["required"] = _required
    keywords |= {"items": _also_as_a_tuple(keywords["items"]), "type": _nullable(keywords["type"])}
    keywords |= {"additionalItems": _DRAFT_7["additionalItems"], "$ref": _finite(keywords["$ref"])}
    for bound in ("Minimum", "Maximum"):
        if exclusive := keywords.get(f"exclusive{bound}"):
            keywords[f"exclusive{bound}"] = _also_as_a_flag(exclusive, bound.lower())
    extended = validators.extend(  # type: ignore[no-untyped-call]
        draft,
        {name: _tolerant(name, each, unusable) for name, each in keywords.items()},
        type_checker=draft.TYPE_CHECKER.redefine("integer", lambda _, each: type(each) is int),
    )
    # A `$schema` would switch back to the plain validator. With no registry, no `$ref` is fetched.
    plain = {key: each for key, each in schema.items() if key != "$schema"}
    for key in ("$id", "id"):
        if not isinstance(plain.get(key, ""), str):
            del plain[key]
    validator: Validator = extended(plain, registry=Registry())
    return validator


def _tolerant(name: str, keyword: Keyword, unusable: list[str]) -> Keyword:
    def check(*arguments: Any) -> Iterator[ValidationError]:
        try:
            yield from keyword(*arguments) or ()
        except Exception as error:  # Each flaw in a schema raises an exception of its own.
            unusable.append(f"{name}: {headline(describe(error), 200)}")

    return check


def _pattern(_: Any, pattern: str, instance: Any, __: Any) -> Iterator[ValidationError]:
    """Match with `regex`, which has a timeout and, unlike `re`, knows JavaScript's `\\p{L}`."""
    if isinstance(instance, str) and not regex.search(pattern, instance, timeout=_MATCH_SECONDS):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def _multiple_of(_: Any, step: float, instance: Any, __: Any) -> Iterator[ValidationError]:
    """Divide in decimal, where 19.99 is a multiple of 0.01."""
    if type(instance) in (int, float) and Decimal(str(instance)) % Decimal(str(step)):
        yield ValidationError(f"{instance!r} is not a multiple of {step}")


EXACT_KEYWORDS: dict[str, Keyword] = {"pattern": _pattern, "multipleOf": _multiple_of}
"""The keywords that the library's own versions get wrong for some valid schemas."""


def _finite(follow: Keyword) -> Keyword:
    """Refuse a reference that leads back to itself for the same value, and so would never end."""
    following: set[tuple[int, int]] = set()

    def check(validator: Any, reference: Any, instance: Any, schema: Any) -> Any:
        if (key := (id(schema), id(instance))) in following:
            raise ValueError(f"{reference} leads back to itself")
        following.add(key)
        try:
            return list(follow(validator, reference, instance, schema) or ())
        finally:
            following.remove(key)

    return check


def _also_as_a_tuple(items: Keyword) -> Keyword:
    """Take draft 7's list of schemas too, which servers send without naming that draft."""

    def check(validator: Any, schemas: Any, instance: Any, schema: Any) -> Any:
        keyword = _DRAFT_7["items"] if isinstance(schemas, list) else items
        return keyword(validator, schemas, instance, schema)

    return check


def _nullable(of_type: Keyword) -> Keyword:
    """Take OpenAPI 3.0's `nullable: true` too."""

    def check(validator: Any, types: Any, instance: Any, schema: Any) -> Any:
        allowed = instance is None and schema.get("nullable") is True
        return None if allowed else of_type(validator, types, instance, schema)

    return check


def _required(validator: Any, names: Any, instance: Any, schema: Any) -> Any:
    """Pass over draft 3's `required: true` in a property, which is no list of names."""
    if isinstance(names, bool):
        return None
    return _DRAFT_7["required"](validator, names, instance, schema)


def _also_as_a_flag(exclusive: Keyword, bound: str) -> Keyword:
    """Take OpenAPI 3.0's spelling too, where `exclusiveMinimum: true` qualifies `minimum`."""

    def check(validator: Any, limit: Any, instance: Any, schema: Any) -> Any:
        if limit is not False:
            return exclusive(validator, schema[bound] if limit is True else limit, instance, schema)
        return None

    return check
