"""Undo, told by the sessions' logs which runs wrote, so that it cannot overlook one."""

from pathlib import Path

from oceancode.session.state import State
from oceancode.session.store import SessionStore
from oceancode.workspace.local.undo.actions import Undo


def session_undo(root: Path, session: str, *states: State) -> Undo:
    logged = {run: (session, why) for state in states for run, why in state.recordings.items()}
    return Undo(root, logged, session)


def project_undo(root: Path) -> Undo:
    logged = {
        run: (folder.name, why)
        for folder, state in SessionStore(root).states()
        for run, why in state.recordings.items()
    }
    return Undo(root, logged)
