"""Sorts the changed files into the suite and the product."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal

from oceancode.proof.suite import conventions
from oceancode.proof.suite.by_products import is_by_product
from oceancode.proof.suite.tree import Tree
from oceancode.records import record

Kind = Literal["tests", "data", "settings", "inline tests"]


@record
class Touched:
    path: str
    kind: Kind
    original: bytes | None
    only_added: bool
    doubt: str = ""


def touched(
    root: Path, before: Mapping[str, bytes | None], names: Collection[str], command: str
) -> list[Touched]:
    tree = Tree(root, before, names)
    found = []
    for path, old in sorted(before.items()):
        if (kind := _kind(tree, path, command)) and (old is not None or path not in command):
            added = old is None or (tree.now(path) or b"").startswith(old)
            found.append(Touched(path, kind, old, added and kind != "settings"))
    return found


def has_tests(
    root: Path, before: Mapping[str, bytes | None], names: Collection[str], command: str
) -> bool:
    tree = Tree(root, before, names)
    return any(_kind(tree, path, command) == "tests" for path in tree.start_names)


def _kind(tree: Tree, path: str, command: str) -> Kind | None:
    if is_by_product(tree, path):
        return None
    if conventions.is_runner_file(path):
        return "settings"
    if dotted := conventions.dotted_part(path):
        return "settings" if conventions.runner_may_read(dotted, command) else None
    if conventions.in_test_folder(path) or conventions.has_test_name(path):
        return "tests" if conventions.is_source(path) else "data"
    return None
