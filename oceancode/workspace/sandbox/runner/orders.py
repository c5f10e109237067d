"""What a runner is told at its start."""

from typing import Any, NamedTuple, get_origin


class Orders(NamedTuple):
    """The first six are those of a `Fence`, as text."""

    root: str
    writable: list[str]
    read_only: list[str]
    hidden: list[str]
    visible: list[str]
    closed: bool
    walled: list[str]
    """The hidden paths that mounts or Landlock keep from being read, at no cost for each call."""
    generated_folders: list[str]
    """The names of the folders in which a `.git` is nobody's work."""
    devices: list[str]
    landlock: int
    """The version of Landlock to use, or 0 for none."""
    private: bool
    """The runner has a network and mounts of its own."""
    supervised: bool


def orders_in(message: dict[str, Any]) -> Orders:
    """Raises `ValueError` unless they are whole, since a part of a fence would be a looser one."""
    for key, kind in Orders.__annotations__.items():
        plain: Any = get_origin(kind) or kind
        if not isinstance(message.get(key), plain):
            raise ValueError(f"its orders lack {key}")
    return Orders(*map(message.__getitem__, Orders._fields))
