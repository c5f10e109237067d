"""The prompt that starts a review. It is all that reaches the check, so it carries the base."""

import re

from oceancode import CannotRun, clip

_UNCOMMITTED = "Review my uncommitted changes."
_SINCE = "Review my changes since the merge base with "
_REVISION = re.compile(r"(?!-)(?:[^\s{]|\{[^{}\n]*\})+")
"""A space is allowed only in braces, as in `main@{2 days ago}`."""


def task_for(base: str | None) -> str:
    if base is None:
        return _UNCOMMITTED
    if not (_REVISION.fullmatch(base) and base.isprintable()) or ".." in base:
        raise CannotRun(
            f'"{clip(base, 100)}" cannot be the base of a review; name one branch, tag or commit,'
            " such as main, or give no base to review what is uncommitted"
        )
    return f"{_SINCE}`{base}`."


def base_in(task: str) -> str | None:
    found = re.fullmatch(rf"{_SINCE}`(.+)`\.", task)
    return found[1] if found else None
