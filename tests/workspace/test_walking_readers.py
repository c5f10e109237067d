"""Commands that read all beneath a folder, where a link or a credential may lie."""

import sys

import pytest

from oceancode.settings.schema import PermissionSettings
from oceancode.testing import call
from oceancode.workspace.permissions import Permissions, links
from oceancode.workspace.place import Place

FOLLOWING = [
    *("grep -R plum", "grep -nRi plum src", "grep --dereference-rec plum .", "rg -L plum"),
    *("rg --follow plum src", "find -L . -name a", "find src -follow", "diff -r src clean"),
    *("ls -LR", "tree -l", "du -L", "cd src && grep -R plum", "grep -R plum by-way-of"),
]
STAYING = [
    *("grep -r plum", "grep -R plum clean", "grep -e -R src", "rg plum", "find . -name a"),
    *("diff -r --no-dereference src clean", "ls -R", "ls -L", "tree -L 2", "grep -L plum -r ."),
]


@pytest.fixture
def outside(project):
    folder = project.root.parent / "elsewhere"
    folder.mkdir()
    (folder / "a.txt").write_text("plums\n")
    for name in ("src/deep/a.py", "clean/a.py", "by-way-of/a.py"):
        project.write(name, "")
    (project.root / "src/deep/out").symlink_to(folder)
    (project.root / "by-way-of/in").symlink_to("../src")
    harmless = {"python": sys.executable, "loop": ".", "lost": "/no/such", "self": "self"}
    for name, target in harmless.items():
        (project.root / "clean" / name).symlink_to(target)
    return folder


def judge(root, line, sandboxed=False, **rules):
    permissions = Permissions(PermissionSettings(**rules))
    return permissions.judge("bash", line, Place(root, root), sandboxed=sandboxed)


@pytest.mark.parametrize("line", FOLLOWING)
def test_a_link_that_leaves_the_project(project, outside, line):
    verdict = judge(project.root, line)
    assert verdict.level == "ask" and "src/deep/out" in verdict.reason
    assert judge(project.root, line, sandboxed=True).level == "deny"
    assert judge(project.root, line, read={str(outside): "deny"}).level == "deny"
    assert judge(project.root, line, read={str(outside): "allow"}).level == "allow"


@pytest.mark.parametrize("line", STAYING)
def test_a_walk_that_stays_inside(project, outside, line):
    assert judge(project.root, line).level == "allow"


def test_a_folder_too_large_to_check_asks(project, outside, monkeypatch):
    monkeypatch.setattr(links, "_MOST_ENTRIES", 2)
    assert "too large" in judge(project.root, "grep -R plum clean").reason


def test_a_search_of_the_home_folder_asks_if_it_holds_credentials(home):
    (home / "notes").mkdir()
    assert judge(home, "grep -r plum .").level == "allow"
    (home / ".ssh").mkdir()
    for line in ("grep -r plum", "rg -uu plum", "diff -rN . notes", "git grep --no-index plum"):
        assert "credentials" in judge(home, line).reason
    for line in ("grep -r plum notes", "find . -name a", "du"):
        assert judge(home, line).level == "allow"
    assert judge(home, "grep -r plum", read={"~/.ssh": "allow"}).level == "allow"


@pytest.mark.parametrize("access", ["ask", "sandbox"])
async def test_nothing_outside_is_read_and_the_model_learns_the_remedy(project, outside, access):
    run = await project.run("go", [call("bash", command="grep -R plum ."), "ok"], access=access)
    told = run.requests[-1].last
    assert "use grep -r" in told and "plums" not in told
