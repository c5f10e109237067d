"""What users are told of a run's changes."""

from collections.abc import Iterable

from oceancode.text import name_files
from oceancode.workspace.generated import is_litter
from oceancode.workspace.snapshots.applying import is_file
from oceancode.workspace.snapshots.store import folders_above
from oceancode.workspace.undo.checkouts import short
from oceancode.workspace.undo.journal import Changes, Checkout, Journal, layers, overall


def changed_files(journal: Journal) -> list[str]:
    """Not those that git ignores and a command made, nor what testing leaves behind."""
    return sorted(
        path
        for path, (old, new) in overall(layers(journal.steps)).items()
        if (is_file(old) or is_file(new))
        and git_folder_of(path) is None
        and (path not in journal.ignored or (old and not is_litter(path)))
    )


def shortfalls(journal: Journal) -> list[str]:
    """What an undo of this run cannot make good."""
    notes = []
    if journal.lost:
        notes.append(
            f"Undo cannot restore {named(journal.lost)}: the earlier content could not be kept."
        )
    if journal.unfollowed:
        notes.append(f"Undo does not cover what commands did in {named(journal.unfollowed)}.")
    return notes


def checkout_stays(checkout: Checkout, head: str, paths: Iterable[str]) -> str:
    where = f" in {checkout.repository}" if checkout.repository else ""
    was, now = short(checkout.was), short(head)
    return (
        f"The run checked out {now}{where}, in place of {was}. That stays, and so do the files "
        f"that it changed: {named(paths)}. `git checkout {was}` goes back."
    )


def actions(changes: Changes) -> dict[str, str]:
    """What is done to each file. A folder is listed only if nothing in it is."""
    listed, above = {}, folders_above(changes)
    for path, (now, wanted) in sorted(changes.items()):
        is_plain = is_file(now) or is_file(wanted)
        git = git_folder_of(path)
        if path == git or (git is None and (is_plain or path not in above)):
            action = "remove" if not wanted else "change" if now else "restore"
            listed[path if is_plain else f"{path}/"] = action
    return listed


def git_folder_of(path: str) -> str | None:
    """The `.git` of a nested repository that `path` is, or lies in."""
    folder, found, _ = f"{path}/".partition("/.git/")
    return f"{folder}/.git" if found else None


def named(paths: Iterable[str]) -> str:
    return name_files(sorted({git_folder_of(path) or path for path in paths}), most=10)
