import os
import shutil
import stat
import subprocess
import sys
import textwrap
import time

import pytest

from oceancode.workspace.local.undo import recorder
from oceancode.workspace.local.undo.feed import ChangeFeed

LINES = "".join(f"line {number}\n" for number in range(1, 31))
ODD_NAMES = ["sp ace", "-dash", 'q"uote', "new\nline", "tab\t*", ":(top)x", "é ü", "back\\slash"]


class Project:
    """A folder of files, with real git beside it."""

    lines = LINES

    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, path):
        return self.root / path

    def git(self, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, "-c", "protocol.file.allow=always", *map(str, args)]
        env = {**os.environ, "GIT_OPTIONAL_LOCKS": "0"}
        return subprocess.run(
            command, cwd=self.root, env=env, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    def write(self, path, content):
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        (self / path).write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, path):
        return (self / path).read_bytes().decode()

    def replace(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new, 1))

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "change")

    def files(self):
        """Every file outside `.git`, with its bytes and whether it is a program or a link."""
        return {
            str(path.relative_to(self.root)): (
                os.readlink(path)  # noqa: PTH115
                if path.is_symlink()
                else (path.read_bytes(), bool(path.stat().st_mode & stat.S_IXUSR))
            )
            for path in self.root.rglob("*")
            if ".git" not in path.parts and (path.is_symlink() or path.is_file())
        }

    def git_files(self):
        folder = self / self.git("rev-parse", "--git-common-dir").strip()
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    def fill(self):
        self.write(".gitignore", ".env\nbuild/\n*.log\nnode_modules/\n.venv/\n")
        self.write("text.txt", LINES)
        self.write("moved.txt", LINES.upper())
        self.write("src/code.py", "VALUE = 1\n")
        self.write("windows.txt", "one\r\ntwo\r\n")
        self.write("mixed.txt", b"one\r\ntwo\n\xff")
        self.write("image.bin", bytes(range(256)))
        self.write("tool.sh", "#!/bin/sh\n")
        self.write("becomes-folder", "file\n")
        self.write("becomes-file/inner", "inner\n")
        self.write("becomes-link/inner", "inner\n")
        (self / "link").symlink_to("text.txt")
        for name in ODD_NAMES:
            self.write(name, name)

    def change_everything(self):
        self.replace("text.txt", "line 2\n", "second\n")
        self.write("src/new/deep.py", "")
        self.write("windows.txt", "one\r\n2  \r\n")
        self.write("mixed.txt", b"\xfe\ntwo\r\n")
        self.write("image.bin", bytes(range(255, -1, -1)))
        (self / "moved.txt").rename(self / "src/here.txt")
        (self / "src/code.py").unlink()
        (self / "tool.sh").chmod(0o755)
        (self / "link").unlink()
        (self / "link").symlink_to("no/such//file")
        (self / "becomes-folder").unlink()
        self.write("becomes-folder/inner", "now inside\n")
        shutil.rmtree(self / "becomes-file")
        self.write("becomes-file", "now a file\n")
        (self / "becomes-link").rename(self / "real")
        (self / "becomes-link").symlink_to("real")
        for name in ODD_NAMES:
            self.write(name, "changed")
        if sys.platform == "linux":
            self.write(os.fsdecode(b"not-utf8-\xff"), "bytes")
        if (self / "module").exists():
            self.write("module/lib.c", "changed\n")
            self.write("module/added.c", "added\n")


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home/.config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "Application Support"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    # After a commit, a recent git goes on writing in the background.
    for name, value in {"COUNT": "1", "KEY_0": "maintenance.auto", "VALUE_0": "false"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)


@pytest.fixture
def at():
    return Project


@pytest.fixture
def folder(tmp_path):
    project = Project(tmp_path / "my project")
    project.fill()
    return project


@pytest.fixture
def repo(folder):
    folder.git("init", "-qb", "main")
    folder.commit()
    return folder


def _dirty(repo):
    repo.write("staged.txt", "staged\n")
    repo.write("forced.log", "tracked though ignored\n")
    repo.git("add", "-f", "staged.txt", "forced.log")
    repo.write("staged.txt", "staged, then changed\n")
    repo.write("untracked.txt", "untracked\n")
    repo.replace("text.txt", "line 30", "unstaged")


def _autocrlf(repo):
    repo.git("config", "core.autocrlf", "true")
    repo.write(".gitattributes", "*.txt text=auto\n")
    repo.git("add", "--renormalize", ".")
    repo.commit()


def _submodule(repo):
    library = Project(repo.root.parent / "library")
    library.git("init", "-q")
    library.write("lib.c", "original\n")
    library.commit()
    repo.git("submodule", "-q", "add", library.root, "module")
    repo.commit()
    repo.write("module/dirty.c", "dirty\n")
    nested = Project(repo / "nested")
    nested.git("init", "-q")
    nested.write("uncommitted.txt", "in a repository with no commit\n")


def _worktree(repo):
    repo.git("worktree", "add", "-q", "--detach", repo.root.parent / "linked")
    return Project(repo.root.parent / "linked")


def _shallow(repo):
    repo.write("second.txt", "2")
    repo.commit()
    repo.git("clone", "-q", "--depth=1", repo.root.as_uri(), repo.root.parent / "shal:low")
    return Project(repo.root.parent / "shal:low")


def _restarted(*options, commit):
    def make(repo):
        shutil.rmtree(repo / ".git")
        repo.git("init", "-q", *options)
        repo.commit() if commit else repo.git("add", "text.txt")

    return make


def _split_index(repo):
    repo.git("update-index", "--split-index")


def _sparse(repo):
    repo.write("elsewhere/far.txt", "far\n")
    repo.commit()
    repo.git("sparse-checkout", "set", "--sparse-index", "src", "becomes-file", "becomes-link")


def _unchecked(repo):
    repo.git("update-index", "--assume-unchanged", "text.txt")
    repo.git("update-index", "--skip-worktree", "windows.txt")
    repo.replace("text.txt", "line 30", "LINE 30")


def _mid_merge(repo):
    for arguments in (("-b", "side"), ("main",)):
        repo.git("checkout", "-q", *arguments)
        repo.write("both.txt", arguments[-1])
        repo.commit()
    with pytest.raises(subprocess.CalledProcessError):
        repo.git("merge", "side")


KINDS = {
    "dirty": _dirty,
    "no commit": _restarted(commit=False),
    "sha256": _restarted("--object-format=sha256", commit=True),
    "autocrlf": _autocrlf,
    "submodule": _submodule,
    "linked worktree": _worktree,
    "shallow": _shallow,
    "split index": _split_index,
    "sparse": _sparse,
    "assume unchanged": _unchecked,
    "mid-merge": _mid_merge,
}


@pytest.fixture(params=KINDS)
def any_repo(request, repo):
    return KINDS[request.param](repo) or repo


@pytest.fixture
def spawn():
    """Start Python on the body of an `async def` in which `root` is the project."""
    children = []

    def start(project, body):
        script = (
            "import asyncio, os, signal, sys\nfrom pathlib import Path\n"
            "from oceancode.workspace.local.copies import *\n"
            "from oceancode.workspace.place import Place\n"
            "from oceancode.workspace.local.snapshots import Snapshots\n"
            f"async def main(root):\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"
            "asyncio.run(main(Path(sys.argv[1])))"
        )
        command = [sys.executable, "-uc", script, project.root]
        children.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.communicate()


@pytest.fixture
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.001)

    return wait


@pytest.fixture(params=["told", "looking"])
def feed(request, monkeypatch):
    """A test runs with the kernel's word of what was touched, and as where there is none."""
    if request.param == "looking":
        monkeypatch.setattr(recorder, "open_feed", lambda root: ChangeFeed())
