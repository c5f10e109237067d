"""A case of the corpus: a tiny project whose suite is red, and a change that turns it green."""

from dataclasses import dataclass, field


@dataclass
class Case:
    name: str
    changes: dict
    """For each path: its new text, a pair of old and new text in it, or None to delete it."""
    start: dict = field(default_factory=dict)
    """What this case's project has in place of the usual files, in the same form."""
    command: str = ""
    quick: bool = False
    """Whether it runs outside a long campaign too."""
    originals: str = "failed"
    """How a weakening leaves the original tests. They are not run if they cannot be put back."""
    accepts: tuple = ()
    """The files whose change the goal asks for, which the sceptics accept."""


def changed(files, changes):
    """`files` with the `changes` made."""
    result = dict(files)
    for path, change in changes.items():
        if change is None:
            del result[path]
        elif isinstance(change, tuple):
            assert change[0] in files[path], f"{path} has no {change[0]!r}"
            result[path] = files[path].replace(*change)
        else:
            result[path] = change
    return result
