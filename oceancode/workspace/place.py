"""One working tree of the project, as the agents in it see it."""

from collections.abc import Mapping
from dataclasses import field
from pathlib import Path
from typing import Literal, NamedTuple

from oceancode.records import record

Mechanism = Literal["bubblewrap", "landlock", "seatbelt", "rules"]


class Support(NamedTuple):
    """What a system can enforce."""

    mechanism: Mechanism
    """The strongest that can keep a command from writing, or `rules` if none can."""
    landlock: int = 0
    """The version of Landlock in use, which also serves inside bubblewrap."""
    supervised: bool = False
    """Single files, patterns and addresses can be guarded too."""
    lack: str = ""
    """Why commands cannot run unasked here, and how to mend that."""


class Elsewhere(NamedTuple):
    """The other machine, or the container, in which a copy's commands run."""

    name: str
    support: Support
    scratch: Path
    """The folder there that holds the commands' `$TMPDIR`."""


@record
class Place:
    root: Path
    cwd: Path
    original: Path | None = None
    """For a copy, the user's own tree, which its agents are kept out of."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to each command's environment, so that a copy's tests see the copy's code."""
    needs: tuple[Path, ...] = ()
    """The folders of our own data that its commands must be able to read."""
    main: Path | None = None
    """For a worktree and its copies, the project's own tree, in which the rules hold too."""
    elsewhere: Elsewhere | None = None
