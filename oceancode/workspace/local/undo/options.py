"""How an undo is to be done. Whoever only asks for one need not load the rest of undo."""

from typing import NamedTuple

from oceancode.protocol.queries import UndoOutcome


class UndoOptions(NamedTuple):
    force: bool = False
    dry_run: bool = False
    shown: UndoOutcome | None = None
    """The outcome of an earlier dry run. If the outcome would now differ, nothing is done."""
