"""What plugins take from files other than `oceancode.json`, such as those of other agents."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import Any, Literal

from oceancode.records import record
from oceancode.settings.schema import Level


@record
class Rule:
    """A permission rule from another file. Deny beats ask, and ask allow, however specific.

    An `allow` counts only where no rule of `oceancode.json` has a say. A command that it allows
    starts in the sandbox all the same, and needs no card to connect or to leave.
    """

    level: Level
    action: str
    """This is `bash`, `read`, `edit`, `fetch` or `mcp`."""
    pattern: str
    """A pattern as in `permissions`. In a path, `[!/]*` is a wildcard that stays in one name."""
    origin: str
    """The rule as it was written, and where, for whoever it stops."""
    reach: Literal["readers", "named", "all"] = "all"
    """The commands for which a path counts: those known to read or write it; also those that name
    it; or all, by a fence, which knows no `[!/]*` and is lifted for one that may go `outside`."""


@record
class SetupFile:
    """One file or folder that a plugin has read, and what it made of it.

    A reader leaves other agents' files alone if `project.settings.other_agents` is false.
    """

    path: Path
    taken: Sequence[str] = ()
    """A few words for each thing that is in force, which `oceancode doctor` lists."""
    needs_trust: Sequence[tuple[str, str]] = ()
    """The name and the whole content of each thing that runs code or loosens. The plugin must
    leave it out unless `Project.trusts` it."""
    warnings: Sequence[str] = ()
    """What was found and is not honoured, each with its place. The session warns of these."""
    passed_over: Sequence[str] = ()
    """The names of what has no bearing here, such as a theme. Only `oceancode doctor` says so."""
    rules: Sequence[Rule] = ()
    content: Any = None
    """What the plugin keeps for its other hooks. When this changes, they are called again."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """What is added to the environment of commands and programs."""
    is_broken: bool = False
    """The file cannot be read. An open session then keeps all that it had read before."""
