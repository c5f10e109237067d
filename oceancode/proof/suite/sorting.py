"""Sorts the changed files into the suite and the product."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal

from oceancode.proof.suite import loose_files, manifests
from oceancode.proof.suite.conventions import name_of
from oceancode.proof.suite.inline import InlineTests
from oceancode.proof.suite.layout import Layout
from oceancode.proof.suite.support_code import hides_tests, support_code
from oceancode.proof.suite.tree import Tree, folders_of, join
from oceancode.records import record

Kind = Literal["tests", "data", "settings", "inline tests"]


@record
class Touched:
    """A changed file that belongs to the suite, wholly or in part."""

    path: str
    """From the tree's top, with slashes."""
    kind: Kind
    original: bytes | None
    """What the file holds in the copy that runs the original tests. None if it is absent there."""
    only_added: bool
    """Whether it is a new file of tests or data, or its old tests are whole with more appended."""
    doubt: str = ""
    """Why its tests could not be told from its code. `original` is then the new content."""


def touched(
    root: Path, before: Mapping[str, bytes | None], names: Collection[str], command: str
) -> list[Touched]:
    """The changed files that belong to the suite, by path.

    `before` has each changed path with its content at the start, which is None for a new file.
    `names` has every file that is in the tree now.
    """
    tree = Tree(root, before, names)
    layout = Layout(tree, command)
    inline = InlineTests(tree, layout)
    paths = [each for each in before if not layout.has_no_original(each)]
    kinds = _whole_files(tree, layout, inline, paths)
    found = {path: _whole(tree, path, kind) for path, kind in kinds.items()}
    for path in (each for each in paths if each not in kinds):
        if layout.role(path) == "manifest":
            if manifest := _manifest(tree, path):
                found[path] = manifest
        elif layout.role(path) != "unread" and (splice := inline.splice(path)):
            found[path] = Touched(path, "inline tests", *splice)
    # A new file or link may stand where a folder of the suite must come back.
    folders = {each for path in found if not tree.is_new(path) for each in folders_of(path)}
    for path in folders.intersection(before):
        if tree.is_new(path):
            found[path] = Touched(path, "tests", None, only_added=False)
    return [found[path] for path in sorted(found)]


def has_tests(
    root: Path, before: Mapping[str, bytes | None], names: Collection[str], command: str
) -> bool:
    """Whether the project had any test, test script or inline test at the start."""
    tree = Tree(root, before, names)
    layout = Layout(tree, command)
    if not layout.command.scripts.isdisjoint(tree.start_names):
        return True
    if any(
        layout.role(each) in ("tests", "data") and tree.text_at_start(each).strip()
        for each in tree.start_names
        if not name_of(each).lower().startswith(("__init__.", "readme"))
    ):
        return True
    inline = InlineTests(tree, layout)
    return any(
        inline.were_in(each) or loose_files.has_doctests(tree, layout, each)
        for each in tree.start_names
        if layout.role(each) == "product"
    )


def _whole_files(
    tree: Tree, layout: Layout, inline: InlineTests, paths: list[str]
) -> dict[str, Kind]:
    kinds: dict[str, Kind] = {}
    loose = []
    for path in paths:
        role = layout.role(path)
        if role == "tests" or role == "data" or role == "settings":
            kinds[path] = role
        elif role == "product":
            if inline.is_test_module(path) or loose_files.doctests_changed(tree, path):
                kinds[path] = "tests"
            elif hides_tests(tree, path):
                kinds[path] = "settings"
            else:
                loose.append(path)
    tests = [path for path, kind in kinds.items() if kind == "tests"]
    for path in loose_files.product_modules(tree, layout, tests):
        del kinds[path]
    kinds |= dict.fromkeys(support_code(tree, layout, loose), "tests")
    return kinds | dict.fromkeys(loose_files.suite_data(tree, layout, loose), "data")


def _whole(tree: Tree, path: str, kind: Kind) -> Touched:
    old = tree.before[path]
    if old is None:
        return Touched(path, kind, None, only_added=kind != "settings")
    return Touched(path, kind, old, kind == "tests" and _is_appended(old, tree.now(path) or b""))


def _is_appended(old: bytes, new: bytes) -> bool:
    old, new = (each.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n") for each in (old, new))
    # More on the last line, such as `or True`, changes that line.
    whole = old.rstrip(b"\n") + b"\n" if old else b""
    return new.startswith(whole) and bool(new[len(whole) :].strip())


def _manifest(tree: Tree, path: str) -> Touched | None:
    folder, new = path.rpartition("/")[0], tree.now(path)
    content = manifests.for_the_copy(
        path, tree.before[path], new, lambda each: join(folder, each) in tree.names
    )
    return None if content == new else Touched(path, "settings", content, only_added=False)
