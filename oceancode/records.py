"""`@record`: a dataclass that is made in a third of the time.

`@dataclass` compiles a `__repr__` and an `__eq__` for each class, which for the core's hundred
classes is a tenth of the start-up. Records share one of each.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from reprlib import recursive_repr
from typing import Any, TypeVar, dataclass_transform, overload

T = TypeVar("T")


@overload
def record(cls: type[T], /) -> type[T]: ...
@overload
def record(
    *, eq: bool = ..., kw_only: bool = ..., slots: bool = ...
) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(field_specifiers=(field,))
def record(cls: Any = None, /, *, eq: bool = True, **options: bool) -> Any:
    def make(cls: Any) -> Any:
        cls.__repr__ = _describe
        if eq:
            cls.__eq__, cls.__hash__ = _equal, None
        # With no docstring, `dataclass` would spend time building one from the signature.
        doc, cls.__doc__ = cls.__doc__, "-"
        made = dataclass(cls, repr=False, eq=False, **options)
        made.__doc__ = doc
        return made

    return make(cls) if cls else make


@recursive_repr()
def _describe(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _equal(self: Any, other: Any) -> Any:
    if type(self) is not type(other):
        return NotImplemented
    compared = (each.name for each in fields(self) if each.compare)
    return all(getattr(self, name) == getattr(other, name) for name in compared)
