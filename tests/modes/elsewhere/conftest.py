"""A real sshd on loopback, a rootless podman, and a Race whose attempts follow a list of calls."""

import getpass
import io
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from oceancode.testing import call

NOBODY = 65534
SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def host(tmp_path):
    """`host.workspace` is an entry of `workspaces`. The host has its own home and $TMPDIR."""
    if not (SSHD and shutil.which("ssh") and sys.platform == "linux"):
        pytest.skip("this needs OpenSSH's server and client, on Linux")
    folder, port = tmp_path / "host", unused_port()
    home, temp = folder / "home", folder / "tmp"
    for each in (home, temp):
        each.mkdir(parents=True)
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", folder / key], check=True)
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    path = f"{Path(sys.base_prefix) / 'bin'}:{os.defpath}"
    (folder / "config").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {folder}/host
        AuthorizedKeysFile {folder}/user.pub
        PidFile none
        StrictModes no
        UsePAM no
        PasswordAuthentication no
        KexAlgorithms curve25519-sha256
        AcceptEnv *
        SetEnv HOME={home} TMPDIR={temp} PATH={path} FAR_DB_PASSWORD=kept-on-the-far-side-81
    """)
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    options = ["-F", os.devnull, "-p", str(port), "-i", str(folder / "user")]
    options += ["-o", f"UserKnownHostsFile={folder}/known", "-o", "SendEnv=*_API_KEY"]
    command = [SSHD, "-D", "-f", folder / "config", "-E", folder / "log"]
    with subprocess.Popen(command) as server:
        try:
            wait_for(
                lambda: (folder / "log").exists() and "listening" in (folder / "log").read_text()
            )
            yield SimpleNamespace(
                workspace={"ssh": f"{getpass.getuser()}@127.0.0.1", "options": options},
                server=psutil.Process(server.pid),
                home=home,
                temp=temp,
                closed_port=unused_port(),
                is_clear=lambda: not any(temp.iterdir()),
            )
        finally:
            server.kill()


@pytest.fixture
def podman(tmp_path, monkeypatch):
    """`podman.workspace` names an image that borrows this machine's /usr. Nothing is pulled."""
    program, is_root = shutil.which("podman"), os.getuid() == 0
    if not (program and shutil.which("runc") and Path("/usr/bin/python3").exists()):
        pytest.skip("this needs podman, runc and a Python in /usr/bin")
    folder = Path(tempfile.mkdtemp(prefix="podman-", dir="/tmp"))
    become = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"] * is_root
    if is_root:  # As root, podman would leave control groups behind.
        os.chown(folder, NOBODY, NOBODY)
    words = [*become, "env", "-i", f"PATH={os.defpath}:/usr/sbin", f"HOME={folder}"]
    words += [f"XDG_RUNTIME_DIR={folder}", f"TMPDIR={folder}", program, "--runtime=runc"]
    words += ["--storage-driver=vfs", "--storage-opt=vfs.ignore_chown_errors=true"]
    words += ["--cgroup-manager=cgroupfs", "--events-backend=none", "--log-level=fatal"]
    (wrapper := tmp_path / "bin" / "podman").parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\ncd /\nexec {shlex.join(words)} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")

    def run(*arguments, **more):
        return subprocess.run([wrapper, *arguments], capture_output=True, **more)

    options = ["--pull=never", "--network=none", "--volume=/usr:/usr:ro"]
    try:
        if (made := run("import", "-", "localhost/tiny", input=tiny_image())).returncode or (
            made := run("run", "--rm", *options, "localhost/tiny", "/usr/bin/true")
        ).returncode:
            pytest.skip(f"rootless podman does not work here: {made.stderr.decode()[-300:]}")
        yield SimpleNamespace(
            workspace={"container": "localhost/tiny", "options": options},
            containers=lambda: run("ps", "--all", "--quiet").stdout.split(),
        )
    finally:
        run("rm", "--all", "--force", "--time=0")
        run("system", "migrate")  # This ends the process that holds podman's namespace.
        shutil.rmtree(folder, ignore_errors=True)


def tiny_image():
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name in ("etc", "root", "tmp", "usr", "bin", "lib", "lib64", "etc/image"):
            entry, content = tarfile.TarInfo(name), b""
            if name == "etc/image":
                content, entry.size = b"tiny\n", 5
            elif name in ("bin", "lib", "lib64"):
                entry.type, entry.linkname = tarfile.SYMTYPE, f"usr/{name}"
            else:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o1777
            tar.addfile(entry, io.BytesIO(content))
    return archive.getvalue()


@pytest.fixture
def send_copies(project):
    """Names workspaces in the user's own settings, and has copies made in them in turn."""

    def configure(on=None, setup=None, include=(), **workspaces):
        copies = {"on": on or list(workspaces), "setup": setup, "include": include}
        project.configure(workspaces=workspaces, copies=copies)

    return configure


@pytest.fixture
def attempts(cast):
    """Makes a script in which each attempt makes its calls in order. `script.told` has the results.

    A call is a command, in which $N is the attempt's number, or a function of the request.
    """

    def make(*steps, **parts):
        told = {}

        def attempt(seen):
            number = cast.copy_of(seen)
            told[number] = [each.text for message in seen.messages for each in message.results]
            if len(told[number]) == len(steps):
                return f"I am number {number}."
            if isinstance(step := steps[len(told[number])], str):
                return call("bash", command=f"N={number}; {step}")
            return step(seen) if callable(step) else step

        judge = cast.verdict(ranking=[2, 3, 1], reasons=["cleanest", "wordy", "wrong"])
        script = cast(**{"attempt": attempt, "one": attempt, "judge": judge, **parts})
        script.told = told
        return script

    return make


@pytest.fixture
def alone(custom):
    """A mode with one writer in one copy, whose work is merged."""
    steps = [{"times": 1, "copy": True, "steps": [{"run": "one"}]}]
    return custom(steps, one={"write": True})
