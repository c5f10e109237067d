"""`grep` and `glob`, through the engine."""

import os
import shutil
import subprocess

import pytest

from oceancode.testing import call
from oceancode.workspace.local import ripgrep


@pytest.fixture(autouse=True)
def files(project):
    project.write(".gitignore", "build/\n")
    for name in ("a.py", "src/b.py", "src/[id]/c.tsx", ".github/d.yml", "build/e.py", ".env"):
        project.write(name, "first\r\nneedle\r\n")
    project.write("f.bin", b"\0needle\n")


async def test_grep_skips_what_is_ignored_binary_or_private(use):
    everywhere, ignored, one = await use(
        call("grep", pattern="(?i)NEEDLE$"),
        call("grep", pattern="needle", path="build"),
        call("grep", pattern="needle", path="a.py"),
    )
    names = [".github/d.yml", "a.py", "src/[id]/c.tsx", "src/b.py"]
    assert everywhere.text.splitlines() == [f"{name}:2:needle" for name in names]
    assert (ignored.text, one.text) == ("build/e.py:2:needle", "a.py:2:needle")


async def test_grep_never_shows_a_denied_file(project, use):
    project.configure(permissions={"read": {"src": "deny"}})
    found, named = await use(
        call("grep", pattern="needle"), call("grep", pattern="needle", path="src"), yes=True
    )
    assert "src/" not in found.text
    assert named.text == 'Permission denied: denied by the rule "src".'


async def test_grep_finds_the_same_in_a_file_with_a_bom_or_stray_bytes(project, use):
    project.write("odd/bom.txt", b"\xef\xbb\xbf-flag\n")
    project.write(os.fsdecode(b"odd/latin.txt"), b"-flag caf\xe9\n")
    (result,) = await use(call("grep", pattern="^-flag"))
    assert result.text == "odd/bom.txt:1:-flag\nodd/latin.txt:1:-flag caf\ufffd"


async def test_many_or_long_results_are_cut_and_counted(project, use):
    for number in range(250):
        project.write(f"many/{number}.txt", "hay\n" * 4)
    project.write("long.txt", "straw " * 10_000)
    lines, names, long = await use(
        call("grep", pattern="hay"), call("glob", pattern="many/*"), call("grep", pattern="straw")
    )
    assert "[The first 200 of 1,000 lines." in lines.text
    assert "[The first 200 of 250 files." in names.text
    assert len(long.text) < 400


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("*.py", None, "a.py src/b.py"),
        ("./*.py", None, "a.py"),
        ("**/*.{tsx,yml}", None, ".github/d.yml src/[id]/c.tsx"),
        ("src/**", None, "src/[id]/c.tsx src/b.py"),
        ("src/", None, "src/[id]/c.tsx src/b.py"),
        ("src/[id]/*", None, "src/[id]/c.tsx"),
        ("src/b.py", None, "src/b.py"),
        ("*.py", "build", "build/e.py"),
    ],
)
async def test_glob(use, pattern, path, expected):
    (result,) = await use(call("glob", pattern=pattern, path=path))
    assert result.text.split() == expected.split()


async def test_a_search_that_cannot_be_made_says_why(use):
    cases = [
        (call("grep", pattern="a("), "unclosed group"),
        (call("grep", pattern="a\nb"), "not allowed in a regex"),
        (call("grep", pattern="(?<=a)b"), "look-around"),
        (call("grep", pattern="a\0"), "could not start"),
        (call("grep", pattern="a", path=".."), "needs permission"),
        (call("glob", pattern="../*"), "needs permission"),
        (call("glob", pattern=" "), "such as **/*.py"),
        (call("glob", pattern="{a,b}" * 20), "use fewer"),
        (call("glob", pattern="scr/*.py"), "scr does not exist"),
        (call("glob", pattern="*", path="a.py"), "is a file"),
    ]
    results = await use(*(each for each, _ in cases))
    for result, (_, words) in zip(results, cases, strict=True):
        assert result.is_error
        assert words in result.text
        assert "--" not in result.text, "the model cannot pass ripgrep an option"


async def test_grep_in_a_folder_whose_name_has_a_line_end(project, use):
    project.write("odd\nname/a.txt", "needle\n")
    [found] = await use(call("grep", pattern="needle", path="odd\nname"))
    assert found.text.endswith("name/a.txt:1:needle")


@pytest.mark.parametrize("name", [".gitignore", ".ignore"])
@pytest.mark.parametrize("is_repository", [True, False])
async def test_ignore_files_above_the_project_hide_nothing(project, use, name, is_repository):
    (project.root.parent / name).write_text("*\n")
    project.write("src/build/g.py", "needle\n")
    if not is_repository:
        shutil.rmtree(project.root / ".git")
    lines, names = await use(
        call("grep", pattern="needle", path="src"), call("glob", pattern="*.py")
    )
    assert lines.text == "src/[id]/c.tsx:2:needle\nsrc/b.py:2:needle"
    assert names.text == "a.py\nsrc/b.py"


async def test_a_tracked_file_is_found_though_it_is_ignored(project, use):
    project.write("build/untracked.py", "needle\n")
    project.write("build/gone.py", "needle\n")
    project.write("build/binary.py", b"needle\n\0")
    (project.root / "build/link.py").symlink_to("../a.py")
    project.git("add", "-f", *(f"build/{name}.py" for name in ("e", "gone", "link", "binary")))
    (project.root / "build/gone.py").unlink()
    lines, names, within = await use(
        call("grep", pattern="needle"),
        call("glob", pattern="*.py"),
        call("grep", pattern="needle", path="build"),
    )
    assert [line for line in lines.text.split() if "build" in line] == ["build/e.py:2:needle"]
    assert names.text.split() == ["a.py", "build/binary.py", "build/e.py", "src/b.py"]
    assert within.text == "build/e.py:2:needle\nbuild/untracked.py:1:needle"


@pytest.fixture
def shim(tmp_path, monkeypatch):
    (file := tmp_path / "shims/rg").parent.mkdir()
    file.write_text("#!/bin/sh\necho 'rg: no version is set' >&2; exit 127\n")
    file.chmod(0o755)
    monkeypatch.setenv("PATH", f"{file.parent}:{os.environ['PATH']}")
    return file


def test_our_own_ripgrep_comes_first_and_a_broken_one_is_passed_over(shim, monkeypatch):
    own = ripgrep.find()
    assert subprocess.check_output([own, "--version"]).startswith(b"ripgrep")
    monkeypatch.setenv("PATH", f"{shim.parent}:{os.path.dirname(own)}")  # noqa: PTH120
    with monkeypatch.context() as without_ours:
        without_ours.setattr("sysconfig.get_path", lambda *_: "/nowhere")
        assert ripgrep.find() == own
    shim.write_text("#!/bin/sh\necho ripgrep 0.1\n")
    assert ripgrep.find() == own


async def test_a_ripgrep_that_fails_is_an_error(use, shim, monkeypatch):
    monkeypatch.setattr(ripgrep, "program", lambda: str(shim))
    for result in await use(call("grep", pattern="needle"), call("glob", pattern="*.py")):
        assert result.is_error
        assert "exited 127 (rg: no version is set)" in result.text
