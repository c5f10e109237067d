"""The two ends of a mirror, the history that is sent, and paths as the far side spells them."""

import os
import random
import shutil
import stat
import subprocess
import sys
from itertools import pairwise

import pytest

from oceancode.workspace.local.git import Repository
from oceancode.workspace.remote import history, tree
from oceancode.workspace.remote.translation import Replacing
from oceancode.workspace.remote.tree import Tree

# macOS takes only UTF-8 names.
NAMES = ["a", "b", "with space", "é\n", "ÿ" if sys.platform == "darwin" else "\udcff", "-x"]


@pytest.fixture
def ends(tmp_path):
    roots = [tmp_path / side / "project" for side in ("near", "far")]
    for root in roots:
        root.mkdir(parents=True)
    return [Tree(root) for root in roots]


def send(source, target):
    changed = source.scan().changed
    for batch in source.batches(changed):
        target.apply(batch)
    return changed


def content(root):
    found = {}
    for top, folders, files in os.walk(root):
        for path in (os.path.join(top, name) for name in folders + files):  # noqa: PTH118
            file = root / path
            if file.is_symlink():
                found[file.relative_to(root)] = str(file.readlink()).replace(str(root), "TOP")
            elif file.is_file():
                found[file.relative_to(root)] = file.read_bytes(), stat.S_IMODE(file.stat().st_mode)
            else:
                found[file.relative_to(root)] = "folder"
    return found


def change_something(root, dice):
    folders = [root, *(root / path for path, kind in content(root).items() if kind == "folder")]
    path, act = dice.choice(sorted(folders)) / dice.choice(NAMES), dice.randrange(7)
    if path.is_file() and not path.is_symlink() and act < 3:
        before = path.stat()
        path.write_bytes(dice.randbytes(before.st_size))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        path.chmod(dice.choice([0o644, 0o644, 0o755, 0o600]))
        return
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
    if act < 3:
        path.write_bytes(dice.randbytes(dice.choice([0, 1, 64, 128, 300])))
    elif act < 5:
        path.mkdir()
    elif act == 5:
        path.symlink_to(dice.choice(["a", "..", "/etc", root / "b", root]))


@pytest.mark.parametrize("seed", range(8))
def test_both_ends_agree_whatever_is_done_at_either(ends, seed, monkeypatch):
    monkeypatch.setattr(tree, "BATCH", 64)
    monkeypatch.setattr(tree, "_SETTLED_NS", [10**12, 2 * 10**7][seed % 2])
    dice = random.Random(seed)
    for _ in range(25):
        source, target = dice.sample(ends, 2)
        for _ in range(dice.randrange(1, 6)):
            change_something(source.root, dice)
        meant = content(source.root)
        send(source, target)
        assert content(target.root) == meant == content(source.root)
        assert not send(target, source) and not send(source, target)


@pytest.mark.parametrize(
    "path",
    ["../out", "/tmp/out", "a/../../out", ".git/config", "a/.GIT/hooks/x", ".g\u200cit/x", ""],
)
def test_the_far_side_can_write_only_the_files_of_the_copy(ends, path):
    near, name = ends[0], path.encode()
    with pytest.raises(OSError, match="not a path in the copy"):
        near.apply(tree._PIECE.pack(len(name), stat.S_IFREG | 0o644, 1, True) + name + b"x")
    assert not content(near.root) and not (near.root.parent / "out").exists()


def test_no_link_is_followed_at_either_end(ends, tmp_path):
    near, far = ends
    (outside := tmp_path / "outside").mkdir()
    (outside / "file").write_text("private")
    (far.root / "door").mkdir()
    (far.root / "door/file").write_text("work")
    (near.root / "door").symlink_to(outside)
    near.apply(b"".join(far.batches(["door/file"])))
    assert content(near.root) == content(far.root)
    assert (outside / "file").read_text() == "private"

    shutil.rmtree(far.root / "door")
    (far.root / "door").symlink_to(outside)
    assert b"private" not in b"".join(far.batches(["door/file"]))


@pytest.mark.parametrize(("limit", "commits"), [(10**9, 3), (1, 1), (1, 0)])
async def test_the_history_stands_alone(project, tmp_path, monkeypatch, limit, commits):
    monkeypatch.setattr(history, "LARGEST_HISTORY", limit)
    project.git("init", "-q")
    for number in range(3 if commits else 0):
        project.write("a.txt", f"{number}\n")
        project.commit()
        project.git("tag", f"v{number}")
    project.write("staged.txt", "staged\n")
    project.git("add", "staged.txt")
    (folder := tmp_path / "far").mkdir()
    await history.pack(Repository.at(project.root), folder)
    shutil.rmtree(project.root)

    def git(*words):
        return subprocess.run(["git", *words], cwd=folder, capture_output=True, text=True)

    assert git("fsck").returncode == 0
    assert len(git("log", "--oneline").stdout.splitlines()) == commits
    assert "+staged" in git("diff", "--cached").stdout


def test_a_path_is_replaced_wherever_the_chunks_end():
    dice = random.Random(0)
    for _ in range(300):
        text = b"".join(dice.choices([b"/tmp/far", b"/tmp/", b"/", b"x", b"/tmp/fa"], k=8))
        cuts = sorted([0, len(text), *(dice.randrange(len(text)) for _ in range(4))])
        stream = Replacing(b"/tmp/far", b"/near")
        shown = b"".join(stream.add(text[a:b]) for a, b in pairwise(cuts))
        assert shown + stream.end() == text.replace(b"/tmp/far", b"/near")
