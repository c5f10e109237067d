"""This module reads the environment's variables, and refuses those that no address could hold."""

import os
import re
from typing import NamedTuple

from oceancode import CannotRun


class Variable(NamedTuple):
    name: str = ""
    value: str = ""


def first(*names: str) -> Variable:
    """Return the first of these variables that is set, or else one with no name and no value."""
    found = (Variable(name, os.environ.get(name, "").strip()) for name in names)
    return next((each for each in found if each.value), Variable())


def host_part(variable: Variable, example: str) -> str:
    """Return a value that goes into a host's name, where a slip could misdirect a key."""
    if not re.fullmatch(r"[a-z0-9-]*", value := variable.value.lower()):
        raise CannotRun(f'{variable.name} is "{variable.value}"; give a name such as {example}')
    return value


def address(variable: Variable) -> str:
    if variable.value and not re.match(r"https?://[\w\[]", variable.value):
        raise CannotRun(f"{variable.name} is not an address; begin it with https://")
    return variable.value.rstrip("/")


def vertex_location(wire: str) -> Variable:
    names = ("CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION")
    return first(*(names if wire == "anthropic" else names[::-1]))
