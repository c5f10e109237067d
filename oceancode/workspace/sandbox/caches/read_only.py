"""Moves what tools write in a project, so that a read-only agent can still run the tests."""

import os
import shlex
import zlib
from pathlib import Path

from oceancode.workspace.sandbox.tool_files import read

_PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_MOVED = (
    "CARGO_TARGET_DIR",
    "HYPOTHESIS_STORAGE_DIRECTORY",
    "MYPY_CACHE_DIR",
    "RUFF_CACHE_DIR",
    "TOX_WORK_DIR",
)


def spare_project(env: dict[str, str], cache: Path, root: Path) -> None:
    # The copies of a project share its cache, but each has to build from its own files.
    own = f"{cache}/read-only/{zlib.crc32(os.fsencode(root)):08x}"
    env.update({name: f"{own}/{name.lower()}" for name in _MOVED})
    env["COVERAGE_FILE"] = f"{env.get('TMPDIR', own)}/.coverage"
    # pytest keeps its cache under this variable. An option would be an error for a run that has
    # the cache turned off, so that is only for a project that names a folder of its own.
    env["TOX_ENV_DIR"] = own
    if any("cache_dir" in read(root / name) for name in _PYTEST_SETTINGS):
        option = shlex.quote(f"cache_dir={own}/pytest")
        env["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} -o {option}".lstrip()
    if os.access(root / env.get("UV_PROJECT_ENVIRONMENT", ".venv"), os.F_OK):
        env["UV_NO_SYNC"] = "1"
    else:
        env["UV_PROJECT_ENVIRONMENT"] = f"{own}/venv"
