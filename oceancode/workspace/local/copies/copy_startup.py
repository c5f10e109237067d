"""Makes Python import a copy's code where an editable install points at the original project.

This file is installed beside each copy as `sitecustomize.py` and reached through PYTHONPATH.
It runs in the project's interpreter, whatever its version, so it uses nothing recent.
"""

from __future__ import annotations

import importlib.util
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

ORIGINALS: list[str] = []
COPY = ""


def _within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def _moved(path: str) -> str:
    if not path.startswith(os.sep):
        return path
    real, prefix = os.path.realpath(path), os.path.realpath(sys.prefix)
    for original in ORIGINALS:
        # An environment inside the project holds dependencies, not the project's code.
        installed = _within(real, prefix) and _within(prefix, original)
        if _within(real, original) and not installed and not _within(real, COPY):
            return COPY + real[len(original) :]
    return path


class _Redirected:
    """Wraps an editable install's import finder, so that it finds modules in the copy."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self._finder.find_spec(name, path, target)
        if spec and spec.origin and _moved(spec.origin) != spec.origin:
            return importlib.util.spec_from_file_location(name, _moved(spec.origin))
        return spec


def _redirect() -> None:
    sys.path[:] = [_moved(entry) for entry in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools gives its finders this prefix.
            mapping, namespaces = getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})
            mapping.update({key: _moved(path) for key, path in mapping.items()})
            namespaces.update({key: [*map(_moved, paths)] for key, paths in namespaces.items()})
    sys.meta_path[:] = [
        _Redirected(finder) if "editable" in getattr(finder, "__module__", "") else finder
        for finder in sys.meta_path
    ]


def _run_hidden_sitecustomize() -> None:
    here = __file__.rpartition(os.sep)[0]
    sys.path[:] = [entry for entry in sys.path if entry != here]
    ours = sys.modules.pop(__name__)
    if importlib.util.find_spec(__name__):
        importlib.import_module(__name__)
    sys.modules.setdefault(__name__, ours)


if __name__ == "sitecustomize":
    _redirect()
    _run_hidden_sitecustomize()
