"""Root and a plain user get different sandboxes, so root runs the boundaries' tests as both."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

NOBODY = 65534
HERE = Path(__file__).parent


def passable(*needed):
    """The words that let another user reach these folders, if they lie in one that is private."""
    words = ["bwrap", "--dev-bind", "/", "/"]
    for folder in sorted({step for each in needed for step in (each, *each.parents)}):
        if folder in needed:
            words += ["--ro-bind", folder, folder]
        else:
            words += ["--dir" if folder.stat().st_mode & 1 else "--tmpfs", folder]
    return words


@pytest.mark.timeout(400)
@pytest.mark.skipif(
    os.getuid() != 0 or not (shutil.which("bwrap") and shutil.which("setpriv")),
    reason="only root can become another user, with bubblewrap and setpriv",
)
@pytest.mark.parametrize("mechanism", ["bubblewrap", "landlock"])
def test_the_boundaries_hold(mechanism):
    needed = {Path(each).resolve() for each in (sys.base_prefix, sys.prefix, HERE.parents[1])}
    become = [*passable(*needed), "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}"]
    become += ["--clear-groups", sys.executable]
    if subprocess.run([*become, "-c", ""], capture_output=True).returncode:
        pytest.skip("this system does not let root become another user")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, NOBODY, NOBODY)
        env = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HOME": folder}
        options = ["-q", "-p", "no:cacheprovider", f"--basetemp={folder}/t", "-k", mechanism]
        ran = subprocess.run(
            [*become, "-m", "pytest", *options, HERE / "boundaries"],
            cwd=folder,
            env=env,
            capture_output=True,
            text=True,
        )
    assert ran.returncode == 0, ran.stdout[-8000:] + ran.stderr
    if " passed" not in ran.stdout:
        pytest.skip(f"{mechanism} does not work for a plain user on this system")
