"""`grep -r` as ripgrep, against the real grep."""

import asyncio
import locale
import os
import shlex
import subprocess
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oceancode import Workspace
from oceancode.workspace.local.backend import LocalBackend
from oceancode.workspace.place import Place
from oceancode_tools import shortcuts
from oceancode_tools.shortcuts import words

pytestmark = pytest.mark.skipif(locale.getencoding().upper() != "UTF-8", reason="never rewritten")

TEXT = (
    "def foo(a, b):\n    return a+b\nFoo.bar[0] = {x}\nfoobar|baz\n\na.b\naab\nab ab\n"
    "x^2 $y \\n\ncafé foo_é\n-v --flag\n(a)\na*b?\nb#&~ <a>\n"
)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree")
    files = {
        "src/a.py": TEXT,
        "src/deep/b.txt": TEXT.upper() + "no end foo",
        "src/crlf.py": "\ufeff" + TEXT.replace("\n", "\r\n"),
        "src/.hidden.py": "foo hidden\n",
        "build/ignored.py": "foo ignored\n",
        "src/build/with space.py": "foo\n",
        ".gitignore": "build/\n",
        ".ignore": "*.txt\n",
        ".git/config": "foo\n",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    (root / "src/link.py").symlink_to("a.py")
    os.mkfifo(root / "src/pipe")
    return root


def as_ripgrep(command, cwd):
    backend = LocalBackend.for_project(Place(cwd, cwd), None)
    workspace = Workspace(backend, SimpleNamespace(allows=lambda *_: True))
    return asyncio.run(shortcuts.as_ripgrep(command, workspace))


def outcome(command, cwd):
    done = subprocess.run(["bash", "-c", command], cwd=cwd, stdin=subprocess.DEVNULL, stdout=-1)
    return done.returncode, sorted(done.stdout.split(b"\n"))


@pytest.mark.parametrize(
    "command",
    [
        "grep -r foo",
        "grep -rn foo .",
        "grep -rn foo src/ build",
        "grep -rni 'def foo(' src",
        r'grep -rn "foo\|baz" .',
        r"grep -r '^\(def\|Foo\).*[0-9:]' .",
        'grep -rE "(ab|foo)[a-z]+$" .',
        "grep -rl foo --include=*.py .",
        "grep -rn --include='*.py' --include='*.txt' --exclude-dir=build foo .",
        "grep -rn --exclude-dir=.git foo",
        "grep -rwh foo .",
        "grep -rx aab .",
        "grep -rvF 'a+b' src",
        "grep -rq nothing .",
        "grep -rn -m1 -e foo -e -v .",
        "grep -rn -A2 -B 1 baz src",
        "grep --recursive -I -C 1 -- --flag src",
    ],
)
def test_common_forms_are_rewritten_and_find_the_same(tree, command):
    rewritten = as_ripgrep(command, tree)
    assert rewritten
    assert outcome(rewritten, tree) == outcome(command, tree)


@pytest.mark.parametrize(
    "command",
    [
        "grep foo src/a.py",
        "grep -r foo src/a.py",
        "grep -r foo missing",
        "grep -R foo .",
        "grep -rc foo .",
        "grep -rL foo .",
        "grep -ro foo .",
        "grep -rP foo .",
        "grep -r --exclude='*.py' foo .",
        "grep -r --include='{a,b}.py' foo .",
        "grep -r --exclude-dir=src foo src",
        r"grep -r '\(a\)\1' .",
        r"grep -rE '\d' .",
        r"grep -r '\<foo' .",
        "grep -r '*b' .",
        r"grep -r '[\n]' .",
        "grep -r '[[:alpha:]]' .",
        "grep -r café .",
        "grep -r '' .",
        "grep -r foo . | head",
        "grep -r foo . > out",
        "grep -r foo *",
        "grep -r foo ~",
        'grep -r "$x" .',
        "grep -r foo .\nls",
        "grep -r",
    ],
)
def test_other_forms_run_as_typed(tree, command):
    assert as_ripgrep(command, tree) is None


def test_binary_files_are_named_unless_left_out(tmp_path):
    (tmp_path / "data.bin").write_bytes(b"\0\0foo\n")
    for command in ("grep -rl foo .", "grep -rlI foo .", "grep -rI foo ."):
        assert outcome(as_ripgrep(command, tmp_path), tmp_path) == outcome(command, tmp_path)
    assert b"binary file matches" in outcome(as_ripgrep("grep -r foo .", tmp_path), tmp_path)[1][1]


TOKENS = [
    *"aaabbb .*+?|()^$#&~<-{}",
    "foo",
    r"\.",
    r"\|",
    r"\(",
    r"\)",
    r"\+",
    "[a-z]",
    "[^ ]",
    "{2}",
]
FLAGS = [
    "-n",
    "-i",
    "-l",
    "-w",
    "-x",
    "-v",
    "-h",
    "-H",
    "-E",
    "-E",
    "-F",
    "-m2",
    "-A1",
    "-C1",
    "-q",
]


@settings(max_examples=250, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(TOKENS), max_size=5), st.lists(st.sampled_from(FLAGS), max_size=3))
def test_whatever_is_rewritten_finds_the_same(tree, tokens, flags):
    command = shlex.join(["grep", "-r", *flags, "-e", "".join(tokens), "src"])
    if rewritten := as_ripgrep(command, tree):
        assert outcome(rewritten, tree) == outcome(command, tree), command


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*"a '\"\\$=#~*-é\t", "'a b'", '"a\\"$"', '"\\\\ \\a"']), max_size=6)
)
def test_words_are_split_as_bash_splits_them(tree, pieces):
    line = "x " + "".join(pieces)
    if split := words(line):
        done = subprocess.run(["bash", "-c", rf"printf '%s\0' {line}"], cwd=tree, stdout=-1)
        assert done.stdout.decode().split("\0")[:-1] == split
