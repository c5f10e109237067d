"""Recognises a file that Python would load in place of the test runner, or into it."""

import sys
from collections.abc import Iterable

from oceancode.proof.suite.conventions import name_of, words
from oceancode.proof.suite.tree import Tree, join

_RUNNER_MODULES = words(
    "_pytest anyio behave coverage exceptiongroup execnet green hypothesis iniconfig mock nose "
    "nose2 nox packaging pluggy py pygments pytest sitecustomize tomli tox usercustomize ward xdist"
)
_MODULE_ENDINGS = (".py", ".pyc", ".so")


def shadows_runner(tree: Tree, path: str, import_roots: Iterable[str]) -> bool:
    if name_of(path) == "entry_points.txt" and path.rpartition("/")[0].endswith("-info"):
        return "pytest11" in tree.text_at_start(path) + tree.text_now(path)
    return (
        tree.is_new(path)
        and path.endswith(_MODULE_ENDINGS)
        and any(_shadows(tree, path, root) for root in import_roots)
    )


def _shadows(tree: Tree, path: str, root: str) -> bool:
    if root and not path.startswith(f"{root}/"):
        return False
    top, inside, _ = path.removeprefix(f"{root}/").partition("/")
    module = top.partition(".")[0]
    if not (module in _RUNNER_MODULES | sys.stdlib_module_names or module.startswith("pytest_")):
        return False
    if module == "__main__" or not inside:
        return module != "__main__"
    # A folder takes a module's place only by its `__init__`, and an old one is the project's own.
    inits = (join(root, f"{top}/__init__{ending}") for ending in _MODULE_ENDINGS)
    return any(each in tree.names and tree.is_new(each) for each in inits)
