"""Moves the cache folders of tools, and links in what the user installed in theirs."""

import sys
from pathlib import Path

from oceancode.workspace.sandbox.caches.seeds import Seeds
from oceancode.workspace.sandbox.tool_files import Env, home, named, names_in

_PLAIN = {
    "XDG_STATE_HOME": "state",
    "GOCACHE": "go-build",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "VIRTUALENV_OVERRIDE_APP_DATA": "virtualenv",
    "YARN_GLOBAL_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "CCACHE_DIR": "ccache",
    "HF_HOME": "huggingface",
}


def prepare(seeds: Seeds, env: Env) -> dict[str, str]:
    variables = {name: seeds.folder(place) for name, place in _PLAIN.items()}
    for name, (default, inner, depth) in _installed(env).items():
        if env.get(name) == "0":  # Playwright then keeps its browsers in the project.
            continue
        theirs, place = named(env, name, default) / inner, name.lower()
        variables[name] = seeds.folder(place)
        seeds.watch(theirs)
        if names_in(theirs):
            seeds.mirror(f"{place}/{inner}", theirs, depth)
            seeds.watch(seeds.cache / place / inner)
    # uv passes over links to Pythons, so the user's folder stays in use if it has any.
    pythons = named(env, "UV_PYTHON_INSTALL_DIR", _data(env) / "uv/python")
    if all(name.startswith(".") for name in names_in(pythons)):
        variables["UV_PYTHON_INSTALL_DIR"] = str(seeds.cache / "uv-python")
    # pyenv's `pip install` ends by rewriting the shims, and would fail for that alone.
    if names_in(named(env, "PYENV_ROOT", home(env) / ".pyenv")):
        variables["BASH_FUNC_pyenv-rehash%%"] = "() { :; }"
    return variables


def _installed(env: Env) -> dict[str, tuple[Path, str, int]]:
    """Return each variable's default folder, the part of it to link, and how deep the links go."""
    xdg = named(env, "XDG_CACHE_HOME", home(env) / ".cache")
    on_macos = sys.platform == "darwin"
    native = home(env) / "Library/Caches" if on_macos else xdg
    hugging_face = named(env, "HF_HOME", xdg / "huggingface")
    return {
        "XDG_CACHE_HOME": (xdg, "node-gyp", 1),
        "PUPPETEER_CACHE_DIR": (home(env) / ".cache/puppeteer", "", 2),
        "PLAYWRIGHT_BROWSERS_PATH": (native / "ms-playwright", "", 1),
        "CYPRESS_CACHE_FOLDER": (native / "Cypress", "", 1),
        "COREPACK_HOME": (xdg / "node/corepack", "v1", 2),
        "PNPM_HOME": ((home(env) / "Library" if on_macos else _data(env)) / "pnpm", ".tools", 2),
        "POETRY_CACHE_DIR": (native / "pypoetry", "virtualenvs", 1),
        "UV_TOOL_DIR": (_data(env) / "uv/tools", "", 1),
        "HF_HUB_CACHE": (hugging_face / "hub", "", 1),
        "TORCH_HOME": (xdg / "torch", "hub/checkpoints", 1),
    }


def _data(env: Env) -> Path:
    return named(env, "XDG_DATA_HOME", home(env) / ".local/share")
