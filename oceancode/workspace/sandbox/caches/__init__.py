"""Points the tools of a sandboxed command at the project's private cache."""

import os
from pathlib import Path

from oceancode.workspace.sandbox.caches import cargo, folders, go, npm
from oceancode.workspace.sandbox.caches.read_only import spare_project
from oceancode.workspace.sandbox.caches.seeds import Seeds

_QUIET = {
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "VIRTUALENV_NO_PERIODIC_UPDATE": "1",
    "YARN_ENABLE_TELEMETRY": "0",
    "COREPACK_DEFAULT_TO_LATEST": "0",
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    "NO_UPDATE_NOTIFIER": "1",
    "DO_NOT_TRACK": "1",
    "CHECKPOINT_DISABLE": "1",
    "SCARF_ANALYTICS": "false",
    "NEXT_TELEMETRY_DISABLED": "1",
    "NUXT_TELEMETRY_DISABLED": "1",
    "ASTRO_TELEMETRY_DISABLED": "1",
    "STORYBOOK_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    # A hard link cannot cross from the cache's mount to the project's, and uv would warn of it.
    "UV_LINK_MODE": "copy",
}

_Stamp = tuple[int, int] | None
_prepared: dict[tuple[Path, Path], tuple[dict[str, str], dict[str, _Stamp]]] = {}


def use_private_caches(env: dict[str, str], cache: Path, root: Path, *, read_only: bool) -> None:
    """Change `env` for a command that can write only in `cache` and, unless `read_only`, `root`.

    The cache is seeded on first use, and again when it or what it was seeded from has changed.
    """
    known = _prepared.get((cache, root))
    if known is None or any(_stamp(path) != stamp for path, stamp in known[1].items()):
        known = _prepared[cache, root] = _prepare(env, cache, root)
    env.update(known[0])
    if read_only:
        spare_project(env, cache, root)


def _prepare(
    env: dict[str, str], cache: Path, root: Path
) -> tuple[dict[str, str], dict[str, _Stamp]]:
    seeds = Seeds(cache)
    seeds.watch(cache)
    variables = {
        **_QUIET,
        **folders.prepare(seeds, env),
        **npm.prepare(seeds, env),
        **cargo.prepare(seeds, env, root),
        **go.prepare(seeds, env, root),
    }
    return variables, {path: _stamp(path) for path in seeds.watched}


def _stamp(path: str) -> _Stamp:
    # Most of the paths are missing, and an exception costs more than this second look.
    if not os.access(path, os.F_OK):
        return None
    try:
        found = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return found.st_ino, found.st_ctime_ns
