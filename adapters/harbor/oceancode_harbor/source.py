"""Prepares, on this machine, what a container is given: Ocean Code's wheel, and uv to install it.

Ocean Code is not on PyPI, so it is never asked for by name.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
from functools import cache
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from urllib.parse import urlsplit
from urllib.request import url2pathname

from uv import find_uv_bin

_FOLDERS = ("oceancode", "modes", "plugins")
_LEFT_OVER = shutil.ignore_patterns(".*", "__pycache__", "_bundled", "*.egg-info", "build", "dist")
_REMEDY = "give --ak source= a checkout of Ocean Code, its wheel, or a git+https://… address"
_one_at_a_time = threading.Lock()


def wheel(source: str | None) -> Path:
    """Every trial of a job gets the same wheel, even if the checkout is edited meanwhile."""
    with _one_at_a_time:
        return _wheel(source or _own_origin())


def uv_for(machine: str) -> Path:
    """Return a static uv, which runs in any Linux image of that kind, however bare."""
    with _one_at_a_time:
        return _uv_for(machine)


@cache
def _wheel(source: str) -> Path:
    path = _clone(source) if source.startswith("git+") else Path(source).expanduser().absolute()
    if path.is_file() and path.match("oceancode-*.whl"):
        return Path(shutil.copy(path, _new_folder()))
    if not all((path / name).exists() for name in ("bundling.py", *_FOLDERS)):
        raise ValueError(f"{path} is not Ocean Code; {_REMEDY}")
    # A build writes into its tree, and would take in what an earlier one has left there.
    tree, built = _new_folder(), _new_folder()
    for each in path.iterdir():
        if each.name in _FOLDERS:
            shutil.copytree(each, tree / each.name, ignore=_LEFT_OVER)
        elif each.is_file() and not each.name.startswith("."):
            shutil.copy(each, tree)
    _uv("build Ocean Code's wheel", "build", "--wheel", f"--out-dir={built}", str(tree))
    return next(built.glob("*.whl"))


@cache
def _uv_for(machine: str) -> Path:
    folder = _new_folder()
    platform, wanted = f"{machine}-unknown-linux-musl", f"uv=={metadata.version('uv')}"
    flags = f"--target={folder}", f"--python-platform={platform}", "--only-binary=uv"
    _uv(f"download uv for {machine}", "pip", "install", *flags, wanted)
    return folder / "bin/uv"


def _own_origin() -> str:
    """Return the checkout or the commit from which this adapter was installed."""
    here = Path(__file__).resolve().parents[3]
    if (here / "bundling.py").exists():
        return str(here)
    origin = json.loads(
        metadata.distribution("oceancode-harbor").read_text("direct_url.json") or "{}"
    )
    if "vcs_info" in origin:
        return f"git+{origin['url']}@{origin['vcs_info']['commit_id']}"
    if "dir_info" in origin:
        return str(Path(url2pathname(urlsplit(origin["url"]).path)).parent.parent)
    raise ValueError(f"it is not known where Ocean Code is; {_REMEDY}")


def _clone(source: str) -> Path:
    """Cloning here keeps the user's login out of the containers."""
    address = urlsplit(source.removeprefix("git+"))
    _, _, ref = address.path.partition("@")
    url = source.removeprefix("git+").partition("#")[0].removesuffix(f"@{ref}")
    git = "git", "-C", str(folder := _new_folder())
    _run("start git", *git, "init", "--quiet")
    _run("fetch Ocean Code", *git, "fetch", "--quiet", "--depth=1", "--", url, ref or "HEAD")
    _run("check out Ocean Code", *git, "checkout", "--quiet", "FETCH_HEAD")
    return folder


def _uv(purpose: str, *arguments: str) -> None:
    _run(purpose, find_uv_bin(), *arguments, "--quiet", f"--python={sys.executable}")


def _run(purpose: str, *command: str) -> None:
    env = {**os.environ, "OCEANCODE_BUNDLE": "1", "GIT_TERMINAL_PROMPT": "0"}
    try:
        subprocess.run(command, env=env, capture_output=True, errors="replace", check=True)
    except subprocess.CalledProcessError as error:
        raise ValueError(f"could not {purpose}: {error.stderr.strip()[-2000:]}") from None
    except OSError as error:
        raise ValueError(f"could not {purpose}: {error}") from None


def _new_folder() -> Path:
    return Path(mkdtemp(dir=_scratch().name))


@cache
def _scratch() -> TemporaryDirectory[str]:
    """The folder is removed when Harbor exits."""
    return TemporaryDirectory(prefix="oceancode-harbor-")
