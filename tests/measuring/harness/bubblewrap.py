"""A Harbor environment for the tests: an empty root with this machine's programs, as root.

Like a container, it lasts from `start` to `stop`, and so does a daemon that is started in it.
"""

import asyncio
import itertools
import os
import shlex
import shutil
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

SERVE = """
while read -r job; do
    (bash "$job" < /dev/null > "$job.out" 2>&1; echo $? > "$job.new"; mv "$job.new" "$job.code") &
done
"""


class Bubblewrap(BaseEnvironment):
    @staticmethod
    def type():
        return "bubblewrap"

    @property
    def capabilities(self):
        return EnvironmentCapabilities()

    def _validate_definition(self):
        pass

    async def start(self, force_build):
        self.root, self.numbers = Path(tempfile.mkdtemp()), itertools.count()
        for name in "jobs", "root", "tmp", "logs/agent", "logs/verifier", "logs/artifacts":
            (self.root / name).mkdir(parents=True)
        shutil.copytree(self.environment_dir, self.root / "app")
        python, cache = os.environ["IMAGE_PYTHON"], os.environ["UV_CACHE_DIR"]
        mounts = ["--bind", self.root, "/", "--dev", "/dev", "--proc", "/proc"]
        for folder in "/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", python:
            mounts += ["--ro-bind-try", folder, folder]
        self.process = await asyncio.create_subprocess_exec(
            shutil.which("bwrap"),
            *("--unshare-user", "--uid", "0", "--gid", "0", "--unshare-pid", "--die-with-parent"),
            *(*mounts, "--bind", cache, "/cache", "bash", "-c", SERVE),
            stdin=asyncio.subprocess.PIPE,
            env={
                "HOME": "/root",
                "PATH": f"{python}/bin:/usr/bin:/bin",
                "UV_CACHE_DIR": "/cache",
                "UV_LINK_MODE": "symlink",
                "UV_OFFLINE": "1",
                "UV_PYTHON_DOWNLOADS": "never",
            },
        )

    async def stop(self, delete):
        self.process.stdin.close()
        await self.process.wait()
        shutil.rmtree(self.root, ignore_errors=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        job = f"/jobs/{next(self.numbers)}"
        variables = [f"{name}={value}" for name, value in (self._merge_env(env) or {}).items()]
        line = shlex.join(["env", "-C", cwd or "/app", *variables, "bash", "-c", command])
        self.here(job).write_text(line)
        self.process.stdin.write(f"{job}\n".encode())
        async with asyncio.timeout(timeout_sec):
            while not (code := self.here(f"{job}.code")).exists():
                await asyncio.sleep(0.02)
        output = self.here(f"{job}.out").read_text(errors="replace")
        return ExecResult(stdout=output, return_code=int(code.read_text()))

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self.here(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self.here(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self.here(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self.here(source_dir), target_dir, dirs_exist_ok=True)

    def here(self, path):
        return self.root / str(path).lstrip("/")
