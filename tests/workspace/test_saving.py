"""What saving keeps of a file, and what a failure leaves."""

import errno
import os
import resource
import subprocess
import sys
from contextlib import contextmanager

import pytest

from oceancode.workspace.local.saving import save

OLD = b"old\n" * 100


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "file").write_bytes(OLD)
    return path


@contextmanager
def disk_full_past(size):
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))


def test_the_mode_stays_and_a_new_file_follows_the_umask(file):
    new = file.parent / "a/b/new"
    save(new, None, b"new")
    assert new.stat().st_mode == file.stat().st_mode
    file.chmod(0o750)
    save(file, OLD, b"new")
    assert (file.read_bytes(), file.stat().st_mode & 0o7777) == (b"new", 0o750)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_stays(file):
    os.chown(file, 1234, 5678)
    save(file, OLD, b"new")
    assert (file.stat().st_uid, file.stat().st_gid) == (1234, 5678)


def test_extended_attributes_stay(file):
    try:
        os.setxattr(file, "user.note", b"kept")
    except (AttributeError, OSError):
        pytest.skip("none on this file system")
    save(file, OLD, b"new")
    assert os.getxattr(file, "user.note") == b"kept"


@pytest.mark.parametrize("new", [b"", b"short", b"longer" * 100])
def test_hard_links_stay(file, new):
    (twin := file.with_name("twin")).hardlink_to(file)
    save(file, OLD, new)
    assert twin.read_bytes() == new and twin.samefile(file)
    assert sorted(each.name for each in file.parent.iterdir()) == ["file", "twin"]


def test_a_file_that_cannot_be_renamed_over_is_written_in_place(file, monkeypatch):
    def mounted(*_):
        raise OSError(errno.EBUSY, "busy")

    monkeypatch.setattr("pathlib.Path.replace", mounted)
    save(file, OLD, b"new")
    assert file.read_bytes() == b"new" and list(file.parent.iterdir()) == [file]


def test_a_full_disk_leaves_everything_as_it_was(file):
    for path, before in ((file, OLD), (file.with_name("new"), None)):
        with pytest.raises(OSError), disk_full_past(1000):
            save(path, before, b"new\n" * 1000)
    assert file.read_bytes() == OLD and list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("failing", [1, 2])
def test_a_write_in_place_that_fails_is_taken_back(file, monkeypatch, failing):
    file.with_name("twin").hardlink_to(file)
    real, calls = os.pwrite, []

    def pwrite(descriptor, data, offset):
        calls.append(offset)
        if len(calls) == failing:
            real(descriptor, data[:10], offset)
            raise OSError(errno.ENOSPC, "full")
        return real(descriptor, data, offset)

    monkeypatch.setattr(os, "pwrite", pwrite)
    with pytest.raises(OSError, match="full"):
        save(file, OLD, b"new\n" * 1000)
    assert file.read_bytes() == OLD


def test_a_kill_in_the_middle_leaves_the_old_content(file):
    program = f"""
import pathlib, resource, signal, sys
sys.path[:] = {sys.path!r}
from oceancode.workspace.local.saving import save
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
save(pathlib.Path("file"), {OLD!r}, b"new" * 1000)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=file.parent).returncode < 0
    assert file.read_bytes() == OLD
