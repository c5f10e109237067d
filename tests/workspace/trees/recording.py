"""Runs that are recorded with no engine, and their undoing."""

import os
import subprocess

import pytest

from oceancode.workspace.local.undo.actions import Undo
from oceancode.workspace.local.undo.recorder import Owner, Recorder

LIFELINE, _HELD_OPEN = os.pipe()


def start(project, warn=pytest.fail, session="s", continues=None, log=lambda *_: None):
    run = Recorder(project.root, Owner(session, LIFELINE, log, warn), "go", continues)
    run.begin()
    return run


async def step(run, action, path=None):
    """One command or, with `path`, one edit."""
    over = []
    await (run.before_edit(path, lambda: over) if path else run.before_command(lambda: over))
    action()
    over.append(True)
    await run.settle()


async def command(project, action, **options):
    """A run of one command, which is a function or a shell line."""
    run = start(project, **options)
    await step(run, shell(project, action) if isinstance(action, str) else action)
    return await run.finish()


def shell(project, line):
    who = 'git() { command git -c user.name=a -c user.email=a@example.com "$@"; }; '
    return lambda: subprocess.run(["bash", "-ec", who + line], cwd=project.root, check=True)


async def undo(root, **options):
    return list((await Undo(root, {}).undo(**options))["files"])


async def redo(root, **options):
    return list((await Undo(root, {}).redo(**options))["files"])


async def notes_of_undo(root, **options):
    return " ".join((await Undo(root, {}).undo(**options))["notes"])


async def last_run_diff(root):
    return (await Undo(root, {}).patch() or b"").decode(errors="replace")


def everything(project):
    """Also each folder, and every permission."""
    paths = (p for p in project.root.rglob("*") if p.relative_to(project.root).parts[0] != ".git")
    return project.files(), {path: path.lstat().st_mode for path in paths}


LARGE = "head -c 21000000 /dev/urandom >"
