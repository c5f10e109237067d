"""`oceancode trust`, `undo` and `diff`."""

import json
import os
import pty
import subprocess
import sys

import pytest

from oceancode.host.setup import load_setup
from oceancode.testing import call

LOOSE = {"permissions": {"bash": {"make *": "allow", "rm *": "deny"}}}


def rules(project):
    return load_setup(project.root).project.settings.permissions.bash


def on_terminal(project, *arguments, typed=b""):
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    command = [sys.executable, "-m", "oceancode", *arguments]
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    ended = subprocess.run(
        command, cwd=project.root, env=env, stdin=theirs, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as screen:
        return ended.returncode, screen.read(65536).decode()


def test_trust_shows_what_it_trusts_and_lasts_until_that_changes(project, ocean):
    assert "Nothing in" in ocean("trust").out
    project.write("oceancode.json", json.dumps(LOOSE))
    project.write(".oceancode/modes/solo.jsonc", '{"flow": "lead"}')
    shown = ocean("trust", "--show").out
    assert shown.splitlines()[1:] == [
        '  permissions.bash.make * = "allow"',
        "  the mode file .oceancode/modes/solo.jsonc",
    ]
    assert rules(project) == {"rm *": "deny"}

    assert ocean("trust").out.startswith(shown)
    assert rules(project) == LOOSE["permissions"]["bash"]
    assert "you have trusted" in ocean("trust").out

    project.write(".oceancode/modes/solo.jsonc", '{"flow": "lead", "plain": true}')
    assert rules(project) == {"rm *": "deny"}


def test_trust_can_be_revoked_even_with_broken_settings(project, ocean):
    project.write("oceancode.json", json.dumps(LOOSE))
    ocean("trust")
    project.write("oceancode.json", "{")
    assert ocean("trust", "--revoke").code == 0
    project.write("oceancode.json", json.dumps(LOOSE))
    assert rules(project) == {"rm *": "deny"}


def test_no_part_of_what_is_trusted_can_hide(project, ocean):
    pattern = "ls\x1b]0;hidden\x07\n*"
    project.write("oceancode.json", json.dumps({"permissions": {"bash": {pattern: "allow"}}}))
    assert r'ls\x1b]0;hidden\x07\n* = "allow"' in ocean("trust", "--show").out


@pytest.mark.parametrize(("typed", "code"), [(b"\n", 1), (b"y\n", 0)])
def test_on_a_terminal_trust_asks(typed, code, project):
    project.write("oceancode.json", json.dumps(LOOSE))
    ended, screen = on_terminal(project, "trust", typed=typed)
    assert (ended, "make *" in rules(project)) == (code, code == 0)
    assert screen.index("make *") < screen.index("Trust it?")


@pytest.fixture
def changed(project, work):
    project.write("src/a.txt", "one\r\ntwo\r\n")
    project.commit()
    edit = call("edit", path="src/a.txt", old_string="one", new_string="ONE")
    work("go", [edit, call("bash", command=r"printf '\033[2Jnew\n' > b.txt"), "Done."], yes=True)


def test_undo_keeps_later_work_and_runs_from_any_folder(changed, project, ocean, monkeypatch):
    project.write("mine.txt", "mine")
    monkeypatch.chdir(project.root / "src")
    code, out, _ = ocean("undo")
    assert (code, out.splitlines()[1:3]) == (0, ["  remove  b.txt", "  change  src/a.txt"])
    assert project.git("status", "--short") == "?? mine.txt\n"
    again = ocean("undo")
    assert (again.code, "Nothing to undo" in again.err) == (2, True)


def test_an_undo_that_would_overwrite_an_edit_changes_nothing(changed, project, ocean):
    project.write("src/a.txt", "MINE\r\ntwo\r\n")
    code, out, err = ocean("undo")
    assert (code, out) == (2, "")
    assert "later changes to src/a.txt" in err
    assert project.read("src/a.txt") == "MINE\r\ntwo\r\n"
    assert (project.root / "b.txt").exists()


def test_a_piped_diff_is_a_patch(changed, project, ocean):
    patch = ocean("diff").out
    ocean("undo")
    assert ocean("diff") == (0, "", "No recorded run has changed this project.\n")
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=project.root, check=True)
    assert (project.read("src/a.txt"), project.read("b.txt")) == ("ONE\r\ntwo\r\n", "\x1b[2Jnew\n")


def test_on_a_terminal_a_diff_is_coloured_and_stays_text(changed, project):
    code, screen = on_terminal(project, "diff")
    assert (code, "\x1b[32m+new" in screen, "\x1b[2J" in screen) == (0, True, False)
