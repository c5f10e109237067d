"""What the sceptics are shown, whatever state the repository is in."""

import shutil

import pytest

from oceancode import CannotRun
from oceancode_review import check

PEM_LINE = "MIIEowIBAAKCAQEAx7Kq2mP9vL4nR8tW3yB6cF1hJ5dG0sAZq7xK2mP9vL4nR8tW"


def every_byte(folder):
    return {each: each.read_bytes() for each in folder.rglob("*") if each.is_file()}


async def test_all_uncommitted_work_is_shown_and_nothing_is_written(project, review):
    for name in ("old name.txt", "gone.txt", "run.sh", "link"):
        project.write(name, f"{name}\n" * 5)
    project.write(".gitignore", "*.log\n")
    project.commit()
    project.write("calc.py", "# \f staged\ndef add(a, b):\n    return a + b\n")
    project.git("add", "calc.py")
    project.write("calc.py", "# \f staged\ndef add(a, b):\n    return a - b\n")
    project.write("sub/né.py", "x = 1\n")
    project.write("a.log", "ignored\n")
    root = project.root
    (root / "old name.txt").rename(root / "new name.txt")
    (root / "gone.txt").unlink()
    (root / "link").unlink()
    (root / "link").symlink_to("calc.py")
    (root / "run.sh").chmod(0o755)
    (root / "a.png").write_bytes(b"\0\1")
    (root / "huge.csv").write_bytes(b"1\n" * 1_100_000)
    project.git("init", "-q", "inner")
    before = every_byte(root)
    project.root = root / "sub"  # This is where the session starts.
    run = await review()
    task = run.requests[0].task
    assert [line for line in task.split("\n") if line.startswith("### ")] == [
        "### a.png (added; not shown: binary)",
        "### calc.py (changed)",
        "### gone.txt (deleted)",
        "### huge.csv (added; not shown: over 2 MB)",
        "### inner/ (added; not shown: a repository of its own)",
        "### link (changed; mode 100644 to 120000)",
        "### new name.txt (renamed from old name.txt)",
        "### run.sh (changed; mode 100644 to 100755)",
        "### sub/né.py (added)",
    ]
    assert "    2  def add(a, b):\n      -    return a + b\n    3 +    return a - b\n" in task
    assert "### sub/né.py (added)\n@@ -0,0 +1 @@\n    1 +x = 1\n" in task
    assert "not shown (binary): a.png" in run.result["warnings"]
    assert every_byte(root) == before


async def test_a_base_means_all_since_the_merge_base(project, review):
    project.git("checkout", "-qb", "trunk")
    project.write("theirs.py", "1\n")
    project.commit()
    project.git("checkout", "-qb", "mine", "HEAD~")
    project.write("committed.py", "2\n")
    project.commit()
    project.write("loose.py", "3\n")
    task = (await review("trunk")).requests[0].task
    assert [name in task for name in ("theirs.py", "committed.py", "loose.py")] == [0, 1, 1]


async def test_before_the_first_commit_everything_is_new(project, review):
    shutil.rmtree(project.root / ".git")
    with pytest.raises(CannotRun, match="git init"):
        await review()
    project.git("init", "-q")
    assert "### calc.py (added)" in (await review()).requests[0].task
    assert "no commit yet" in (await review("main")).result["detail"]


async def test_a_base_that_cannot_serve_costs_nothing(project, review):
    async def refusal(base):
        run = await review(base)
        assert (run.result["reason"], run.requests) == ("cannot-run", [])
        return run.result["detail"]

    for typed in ("--output=x", "my code please"):
        with pytest.raises(CannotRun, match="cannot be the base"):
            await review(typed)
    assert 'no branch, tag or commit "nope"' in await refusal("nope")
    project.git("branch", "trunk")
    project.git("checkout", "-q", "--orphan", "alone")
    project.write("other.py", "")
    project.commit()
    assert "shares no history" in await refusal("trunk")
    project.write(".git/shallow", project.git("rev-parse", "HEAD").strip() + "\n")
    assert "git fetch --unshallow" in await refusal("trunk")


async def test_converted_line_ends_are_no_change(project, review):
    project.git("config", "core.autocrlf", "true")
    (project.root / "calc.py").write_bytes(b"def add(a, b):\r\n    return a + b\r\n")
    assert not (await review()).requests
    (project.root / "calc.py").write_bytes(b"def add(a, b):\r\n    return a - b\r\n")
    assert "    1  def add(a, b):\n" in (await review()).requests[0].task
    project.git("config", "core.autocrlf", "false")
    assert "    1 +def add(a, b):␍\n" in (await review()).requests[0].task


async def test_no_program_in_the_repositorys_settings_is_run(project, review, tmp_path):
    project.write(".gitattributes", "*.py diff=mine\n*.enc filter=my.own\n")
    project.write("a.enc", "cipher\n")
    project.commit()
    project.write("a.enc", "plain text\n")
    project.write("calc.py", "new\n")
    keys = "diff.external diff.mine.textconv diff.mine.command core.fsmonitor filter.my.own.clean"
    for key in keys.split():
        project.git("config", key, f"touch {tmp_path}/ran; cat")
    project.git("config", "filter.my.own.required", "true")
    task = (await review()).requests[0].task
    assert not (tmp_path / "ran").exists()
    assert "### a.enc (changed; not shown: stored through a git filter)\n\n" in task
    assert "    1 +new" in task


async def test_guarded_files_are_only_named_and_secrets_are_hidden(project, review):
    project.configure(permissions={"read": {"private/*": "deny"}})
    project.write("private/moved.txt", "salaries\n" * 9)
    project.commit()
    (project.root / "private/moved.txt").unlink()
    project.write("moved.txt", "salaries\n" * 9 + "more\n")
    project.write("private/new.txt", "salaries\n")
    project.write(".env", "DB_PASSWORD=h7Kq2mP9vL4nR8tW\n")
    pem = f"-----BEGIN RSA PRIVATE KEY-----\n{PEM_LINE}\n{PEM_LINE}\n-----END RSA PRIVATE KEY-----"
    project.write("calc.py", f'db("h7Kq2mP9vL4nR8tW")\nPEM = """\n{pem}\n"""\n')
    task = (await review()).requests[0].text
    assert "### private/new.txt (added; not shown: withheld by the read rules)" in task
    assert [each for each in ("salaries", "h7Kq2mP9vL4nR8tW", PEM_LINE) if each in task] == []


async def test_a_huge_change_is_cut_and_the_result_says_so(project, review, monkeypatch):
    project.write("big.txt", "a line\n" * 50_000)
    project.write("small.txt", "seen\n")
    run = await review()
    assert len(run.requests[0].task) < 65_000
    assert "    1 +seen" in run.requests[0].task
    assert run.result["warnings"][0].endswith("left for the sceptics to read: big.txt")
    monkeypatch.setattr(check, "MOST_FILES", 1)
    assert "2 files have changed" in (await review()).result["detail"]


async def test_what_a_commit_would_take_is_shown_though_the_file_lacks_it(project, review):
    project.write("calc.py", "right\n")
    project.commit()
    project.write("calc.py", "wrong\n")
    project.git("add", "calc.py")
    project.write("calc.py", "right\n")
    task = (await review()).requests[0].task
    assert "### calc.py (changed; staged, and no longer in the file)" in task
    assert "1 +wrong" in task


async def test_uncommitted_work_in_a_submodule_is_shown(project, review, tmp_path):
    project.write("lib/calc.py", "right\n")
    project.write("lib/.gitattributes", "* filter=own\n")
    project.git("init", "-q", "lib")
    project.git("-C", "lib", "add", ".")
    project.git("-C", "lib", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm", "a")
    project.commit()
    project.git("-C", "lib", "config", "filter.own.clean", f"touch {tmp_path}/ran; cat")
    project.git("-C", "lib", "config", "core.fsmonitor", f"touch {tmp_path}/ran")
    project.write("lib/.gitattributes", "calc.py filter=own\n")
    project.write("lib/calc.py", "other\n")
    project.write("lib/new.py", "wrong\n")
    task = (await review()).requests[0].task
    assert "### lib/new.py (added)\n@@ -0,0 +1 @@\n    1 +wrong" in task
    assert "### lib/calc.py (changed; not shown: stored through a git filter)" in task
    assert not (tmp_path / "ran").exists()
