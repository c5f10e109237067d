"""Tells a script that tests the product from the product itself, when the command runs one."""

import re
from functools import cached_property

from oceancode.proof.suite import conventions
from oceancode.proof.suite.conventions import is_source, name_of
from oceancode.proof.suite.tree import Tree

_RUNS_TESTS = re.compile(r"\b(?:pytest|unittest|node:test|(?:go|cargo|npm) test|jest|mocha)\b")
_ABOUT_TESTS = re.compile(r"(?i)\b(?:assert|(?:test|spec|check)s?\b|fail)")
_PRODUCT_NAME = re.compile(r"(?:main|app|cli|index|server|__main__|__init__)\.\w+")
_TOOL_FOLDER = re.compile(r"(?:^|/)(?:scripts?|tools?|hack|dev)/")
_IMPORT = re.compile(
    r"""\b(?:import|from|require)[ (]["']?(?:[\w./-]{0,200}/|(?:\w{0,80}\.){0,9}(?!js\b))([\w-]+)"""
)


class Programs:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def is_test_script(self, path: str, *, shell: bool, output_used: bool, direct: bool) -> bool:
        """`direct` says that the command runs it itself, and not by way of a recipe or a script."""
        if conventions.speaks_of_checking(path) or conventions.has_test_name(path):
            return True
        text = self._tree.text_at_start(path)
        if conventions.in_product_folder(path) or _PRODUCT_NAME.fullmatch(name_of(path)):
            return False
        if output_used:
            # What it prints is being judged, unless it is a test run on its way to a log.
            return bool(_RUNS_TESTS.search(text))
        if shell:
            return True
        # Code that other code imports is the product, and so is the only code there is.
        others = (each for each in self._tree.start_names if each != path)
        if not any(map(is_source, others)) or name_of(path).partition(".")[0] in self._imported:
            return False
        return direct or bool(_TOOL_FOLDER.search(path) or _ABOUT_TESTS.search(text))

    @cached_property
    def _imported(self) -> set[str]:
        sources = filter(is_source, self._tree.start_names)
        return {
            name for path in sources for name in _IMPORT.findall(self._tree.text_at_start(path))
        }
