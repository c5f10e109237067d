"""One working tree of the project, as the agents in it see it."""

from collections.abc import Mapping
from dataclasses import field
from pathlib import Path

from oceancode.records import record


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
