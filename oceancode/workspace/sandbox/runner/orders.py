"""What a runner is told at its start."""

from typing import NamedTuple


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
