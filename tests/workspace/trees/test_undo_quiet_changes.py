"""Changes of which neither the kernel nor a file's time tells."""

import os
import subprocess

import pytest

from .recording import command, last_run_diff, redo, start, step, undo

pytestmark = pytest.mark.usefixtures("feed")


@pytest.mark.parametrize("by", ["edit", "command"])
async def test_every_name_of_a_linked_file_goes_back_and_they_stay_one_file(repo, by):
    (twin := repo / "src/twin.txt").hardlink_to(file := repo / "text.txt")
    run = start(repo)
    await step(run, lambda: file.write_text("the run's"), file if by == "edit" else None)
    assert await run.finish() == await undo(repo.root) == ["src/twin.txt", "text.txt"]
    assert twin.read_text() == repo.lines and twin.samefile(file)
    await redo(repo.root)
    assert twin.read_text() == "the run's" and twin.samefile(file)


async def test_a_large_file_that_keeps_its_size_and_time_goes_back(repo):
    (file := repo / "photo.raw").write_bytes(before := bytes(2_000_000))
    os.utime(file, (1000, 1000))

    def retouch():
        with file.open("r+b") as opened:
            os.pwrite(opened.fileno(), b"spot", 500_000)
        os.utime(file, (1000, 1000))

    assert await command(repo, lambda: file.chmod(file.stat().st_mode)) == []
    assert await command(repo, retouch) == await undo(repo.root) == ["photo.raw"]
    assert file.read_bytes() == before
    await redo(repo.root)
    assert b"spot" in file.read_bytes()


async def test_a_patch_that_lacks_a_large_file_cannot_be_applied_unawares(repo):
    await command(repo, "head -c 2000000 /dev/zero > photo.raw; echo more >> text.txt")
    patch = await last_run_diff(repo.root)
    await undo(repo.root)
    git = subprocess.run(["git", "apply"], cwd=repo.root, input=patch.encode(), capture_output=True)
    assert git.returncode and b"photo.raw" in git.stderr
