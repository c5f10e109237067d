"""Words a run's changes for the user."""

from collections.abc import Iterable

from oceancode.text import name_files
from oceancode.workspace.generated import is_test_output
from oceancode.workspace.local.snapshots.applying import is_file
from oceancode.workspace.local.snapshots.store import folders_above
from oceancode.workspace.local.undo.checkouts import short
from oceancode.workspace.local.undo.journal import (
    Changes,
    Checkout,
    Remark,
    UndoJournal,
    git_folder_of,
    layers,
    overall,
)

_REMARKS: dict[Remark, str] = {
    "lost": "Undo cannot restore {}: the earlier content could not be kept.",
    "unfollowed": "Undo does not cover what commands did in {}.",
    "outside": "Undo does not cover the edits of {}, outside the project's files.",
    "moved in": "The run moved in {} from where undo cannot put it back, so that stays.",
    "committed": "The run committed, merged or reset in {}. That stays, as all history does.",
    "outlived": "What a command changed after the run had ended stays.",
    "background": "What you changed while a command ran in the background counts as the run's.",
}


def changed_files(journal: UndoJournal) -> list[str]:
    """Return the files that the run changed, without ignored ones that commands created.

    Ignored files that testing rewrites are left out too.
    """
    return sorted(
        path
        for path, (old, new) in overall(layers(journal.steps)).items()
        if (is_file(old) or is_file(new))
        and git_folder_of(path) is None
        and (path not in journal.ignored or (old and not is_test_output(path)))
    )


def remarks(journal: UndoJournal, kinds: Iterable[Remark] = tuple(_REMARKS)) -> list[str]:
    return [
        _REMARKS[kind].format(
            name_files(sorted(p or "the project" for p in journal.remarks[kind]), 10)
        )
        for kind in kinds
        if kind in journal.remarks
    ]


def checkout_stays(checkout: Checkout, head: str, paths: Iterable[str]) -> str:
    where = f" in {checkout.repository}" if checkout.repository else ""
    was, now = short(checkout.was), short(head)
    return (
        f"The run checked out {now}{where}, in place of {was}. That stays, and so do the files "
        f"that it changed: {named(paths)}. `git checkout {was}` goes back."
    )


def actions(changes: Changes) -> dict[str, str]:
    """Return the action for each path. A folder is listed only if nothing inside it is."""
    listed, above = {}, folders_above(changes)
    for path, (now, wanted) in sorted(changes.items()):
        is_plain = is_file(now) or is_file(wanted)
        git = git_folder_of(path)
        if path == git or (git is None and (is_plain or path not in above)):
            action = "remove" if not wanted else "change" if now else "restore"
            listed[path if is_plain else f"{path}/"] = action
    return listed


def named(paths: Iterable[str]) -> str:
    return name_files(sorted({git_folder_of(path) or path for path in paths}), most=10)
