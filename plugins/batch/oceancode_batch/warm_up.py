"""Does once, before workers are forked, what each would otherwise do again. It saves only time."""

import importlib
import pkgutil
from contextlib import suppress
from functools import cache

from oceancode import Client, Launch, load_project

_MODULES = """
    concurrent.futures.thread h11 httpx httpx_sse
    oceancode.settings.spellings oceancode.workspace.lookalikes tree_sitter tree_sitter_bash
"""
_WHOLE_PACKAGES = """
    oceancode.engine oceancode.host oceancode.model oceancode.workspace.local
    oceancode.workspace.permissions oceancode.workspace.sandbox oceancode_awake
    oceancode_instructions oceancode_provider_anthropic oceancode_provider_gemini
    oceancode_provider_openai oceancode_provider_openai_compatible oceancode_tools
"""


@cache
def warm_up() -> None:
    with suppress(Exception):
        load_project()
    # A job's settings need a validator that is slow to build. These have it built, and are refused.
    with suppress(Exception):
        Client(Launch(sections={"bounds": "none"}))
    for name in _MODULES.split():
        _import(name, whole=False)
    for name in _WHOLE_PACKAGES.split():
        _import(name, whole=True)


def _import(name: str, *, whole: bool) -> None:
    with suppress(Exception):  # The worker that needs it will report the fault.
        module = importlib.import_module(name)
        for inner in pkgutil.iter_modules(getattr(module, "__path__", []) if whole else []):
            if inner.name != "__main__":
                _import(f"{name}.{inner.name}", whole=True)
