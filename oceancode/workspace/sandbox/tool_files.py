"""Finds and reads the files of package managers. A file that cannot be read counts as empty."""

import codecs
import os
import re
import stat
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

Env = Mapping[str, str]

_MAX_BYTES = 16 * 2**20
_SETTING = re.compile(r"^[ \t]*([^\s#;=][^=\n]*?)[ \t]*=(.*)$", re.MULTILINE)


def read(path: Path) -> str:
    try:
        # Opening a named pipe would otherwise wait for a writer.
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            regular = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
            data = file.read(_MAX_BYTES) if regular else b""
    except OSError:
        return ""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if wide else "utf-8-sig", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")


def settings(path: Path) -> list[tuple[str, str]]:
    """Return the `key=value` lines of a file."""
    return [(key, value.strip()) for key, value in _SETTING.findall(read(path))]


def git_says(root: Path, *arguments: str) -> str:
    """Return git's answer without its last line break, or "" if it has none."""
    try:
        told = subprocess.run(["git", *arguments], cwd=root, capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if told.returncode else os.fsdecode(told.stdout).removesuffix("\n")


def names_in(folder: Path | str) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208
    except OSError:
        return []


def home(env: Env) -> Path:
    return Path(env.get("HOME") or Path.home())


def named(env: Env, variable: str, default: Path) -> Path:
    """Return the absolute path that a variable names. A relative one would lie in the project."""
    value = env.get(variable, "")
    path = home(env) / value[2:] if value.startswith("~/") else Path(value)
    return path if path.is_absolute() else default


def xdg_config(env: Env) -> Path:
    return named(env, "XDG_CONFIG_HOME", home(env) / ".config")


def native_config(env: Env) -> Path:
    on_macos = sys.platform == "darwin"
    return home(env) / "Library/Application Support" if on_macos else xdg_config(env)


def cargo_home(env: Env) -> Path:
    return named(env, "CARGO_HOME", home(env) / ".cargo")


def npmrc(env: Env) -> Path:
    default = named(env, "NPM_CONFIG_USERCONFIG", home(env) / ".npmrc")
    return named(env, "npm_config_userconfig", default)


def go_settings(env: Env) -> dict[str, str]:
    """Return what `go env -w` saved, overridden by the environment."""
    saved = settings(named(env, "GOENV", native_config(env) / "go/env"))
    return dict(saved) | {name: value for name, value in env.items() if value}
