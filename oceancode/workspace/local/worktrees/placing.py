"""Has the commands in a worktree use its code, and not the project's."""

from dataclasses import replace

from oceancode.paths import main_tree, project_data_dir
from oceancode.workspace.place import Place


def in_worktree(place: Place) -> Place:
    """Return what a place needs if it is a worktree, and otherwise the place as it is."""
    if not (main := main_tree(place.root)):
        return place
    from oceancode.workspace.local.copies.preparing import environment

    startup = project_data_dir(place.root) / "startup"
    env = environment(Place(main, main), place.root, startup)
    return replace(place, env=env, needs=(startup,), main=main)
