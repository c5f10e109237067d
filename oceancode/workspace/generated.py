"""Recognises the files and folders that tools can download or generate again."""

import os
from pathlib import Path


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


DEPENDENCY_FOLDERS = _names(
    ".cache .gradle .hypothesis .mypy_cache .next .nox .pytest_cache .ruff_cache .terraform .tox "
    ".venv __pycache__ bower_components node_modules site-packages target venv"
)
"""Outside a git repository, folders with these names count as ignored."""
_BUILD_FOLDERS = _names(
    ".angular .build .dart_tool .eggs .nuxt .parcel-cache .stack-work .svelte-kit .turbo "
    ".zig-cache DerivedData Pods _build build dist dist-newstyle htmlcov obj zig-out"
)
GENERATED_FOLDERS = DEPENDENCY_FOLDERS | _BUILD_FOLDERS
FOLDER_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt")
"""A folder that holds one of these files is generated, whatever the folder is called."""
_FILES = _names(".coverage .DS_Store .eslintcache")
_FILE_ENDINGS = (".pyc", ".tsbuildinfo")


def has_generated_name(folder: str) -> bool:
    name = folder.rpartition("/")[2]
    return name in GENERATED_FOLDERS or name.endswith(".egg-info")


def has_generated_marker(folder: Path) -> bool:
    return any(os.path.lexists(f"{folder}/{mark}") for mark in FOLDER_MARKS)


def is_test_output(path: str) -> bool:
    return path.rpartition("/")[2] in _FILES or path.endswith(_FILE_ENDINGS) or ".egg-info/" in path


def is_generated(path: str) -> bool:
    """Return whether an ignored `path` looks like a by-product of building or testing."""
    return is_test_output(path) or any(map(has_generated_name, path.split("/")[:-1]))
