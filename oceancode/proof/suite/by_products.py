"""Recognises what a build or a run of the tests leaves behind."""

import re

from oceancode.proof.suite.conventions import in_test_folder, name_of
from oceancode.proof.suite.tree import Tree, folders_of, join
from oceancode.workspace.generated import FOLDER_MARKS, has_generated_name, is_test_output

_PLAIN_WORDS = frozenset({"build", "coverage", "dist", "obj", "target"})
"""People give these names to folders of their own, too."""
_REPORT_FOLDERS = frozenset({".nyc_output", "test-results", "test-reports", "TestResults"})
_COMPILED = (b"\x7fELF", b"\xcf\xfa\xed\xfe")
_MANIFESTS = ("package.json", "Cargo.toml", "pyproject.toml", "setup.py", "pom.xml", "build.gradle")
_REPORT = re.compile(
    r"(?i)\.coverage\..*|coverage\.(?:xml|json|out)|lcov\.info|junit.*\.xml|.*\.snap\.new"
    r"|\.(?:phpunit.*cache|testmondata.*|rspec_status)|.*\.(?:log|gcda|gcno|profraw|o|class)"
)


def is_by_product(tree: Tree, path: str) -> bool:
    if is_test_output(path):
        return True
    # An old test program, put back, would look newer than the code and not be built again.
    if "." not in name_of(path) and (tree.before.get(path) or b"").startswith(_COMPILED):
        return True
    # A log or a report that was among the tests at the start may be one of their fixtures.
    if _REPORT.fullmatch(name_of(path)) and (tree.is_new(path) or not in_test_folder(path)):
        return True
    return any(_is_generated(tree, folder, path) for folder in folders_of(path) if folder)


def _is_generated(tree: Tree, folder: str, path: str) -> bool:
    parent, _, name = folder.rpartition("/")
    if any(f"{folder}/{mark}" in tree.start_names for mark in FOLDER_MARKS):
        return True
    if name not in _PLAIN_WORDS:
        return name in _REPORT_FOLDERS or has_generated_name(name)
    if path.endswith(".go") or f"{folder}/__init__.py" in tree.start_names:
        return False
    return not parent or any(join(parent, each) in tree.names for each in _MANIFESTS)
