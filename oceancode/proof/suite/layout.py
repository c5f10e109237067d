"""Says where a project keeps its tests and their settings, by convention or by declaration."""

import re
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import Literal

from oceancode.proof.suite import conventions
from oceancode.proof.suite.by_products import is_by_product
from oceancode.proof.suite.command import Command
from oceancode.proof.suite.conventions import has_test_name, in_test_folder, is_source, name_of
from oceancode.proof.suite.declarations import Declarations
from oceancode.proof.suite.manifests import is_manifest
from oceancode.proof.suite.shadows import shadows_runner
from oceancode.proof.suite.tree import Tree, folders_of, join

Role = Literal["tests", "data", "settings", "manifest", "product", "unread"]
"""`unread` is a by-product, or a dotfile that no runner reads."""

_HOLDS_TESTS = re.compile(r"^(?:assert|[ \t]*(?:def test|(?:describe|it|test)\(|#\[test))", re.M)
_HELPER = re.compile(r"(?i)helper|util|common|support|fixture|mock|fake|stub")
_PUBLIC_PYTHON = re.compile(r"^(?:async def|def|class) (?!_|test|Test|\w+\(.*TestCase)", re.M)
_WILD = re.compile(r"[*?\[{(]")


class Layout:
    def __init__(self, tree: Tree, command: str) -> None:
        self._tree = tree
        self.command = Command(tree, command)
        self.declared = Declarations(tree, self.command)
        self._patterns = [each for each in self.declared.targets if _WILD.search(each)]
        self.role = cache(self._role)
        self._is_test_folder = cache(self._is_or_lies_in_test_folder)
        self._is_suite_folder = cache(self._holds_the_suite)

    def _role(self, path: str) -> Role:
        if shadows_runner(self._tree, path, self.declared.import_roots):
            return "settings"
        is_script = path in self.command.scripts and bool(self._tree.text_at_start(path))
        if is_by_product(self._tree, path) and not is_script:
            return "unread"
        among_tests = self._is_test_folder(path.rpartition("/")[0])
        if conventions.is_runner_file(path) or self._splits_go_module(path):
            return "settings"
        if is_manifest(path):
            return "settings" if among_tests else "manifest"
        if path in self.declared.loaded:
            return "settings"
        if self._is_test(path):
            return "data" if "." in name_of(path) and not is_source(path) else "tests"
        if path in self.command.scripts:
            return "tests" if among_tests else "settings"
        if dotted := conventions.dotted_part(path):
            return (
                "settings" if conventions.runner_may_read(dotted, self.command.text) else "unread"
            )
        if among_tests:
            return "tests" if is_source(path) else "data"
        return "data" if self._is_expected_output(path) else "product"

    def has_no_original(self, path: str) -> bool:
        """Whether it is new and the command names it, so that it could not run without it."""
        tree, command = self._tree, self.command
        if not tree.is_new(path) or shadows_runner(tree, path, self.declared.import_roots):
            return False
        if path in command.lacking:
            return True
        return self.role(path) != "settings" and any(
            folder in command.lacking and not tree.started_in(folder) for folder in folders_of(path)
        )

    def is_collected(self, path: str) -> bool:
        """Whether the runner looks for tests in this file, which may be the product's."""
        return (
            path in self.declared.targets
            or path in self.command.programs
            or any(fnmatchcase(path, each) for each in self._patterns)
            or self._fits_file_pattern(path)
        )

    def _is_test(self, path: str) -> bool:
        if has_test_name(path):
            return not conventions.dotted_part(path).startswith((".git", ".oceancode"))
        if path in self.declared.targets:
            return not self._also_holds_code(path)
        if self._fits_file_pattern(path, wide=False):
            return True
        return any(_picks_by_name(each, path) for each in self._patterns)

    def _fits_file_pattern(self, path: str, *, wide: bool = True) -> bool:
        return any(
            fnmatchcase(path, f"*{each}") if "/" in each else fnmatchcase(name_of(path), each)
            for each in self.declared.file_patterns
            if wide or name_of(each).strip("*") not in ("", ".py")
        )

    def _also_holds_code(self, path: str) -> bool:
        if conventions.speaks_of_checking(path) or not is_source(path):
            return False
        if path.endswith(".py") and _PUBLIC_PYTHON.search(self._tree.text_at_start(path)):
            return True
        return conventions.in_product_folder(path) or self._sources <= {path}

    def _is_or_lies_in_test_folder(self, path: str) -> bool:
        return in_test_folder(f"{path}/") or any(
            self._is_suite_folder(folder) for folder in folders_of(f"{path}/") if folder
        )

    def _holds_the_suite(self, folder: str) -> bool:
        return self._is_spec_folder(folder) or self._holds_only_tests(folder)

    def _is_spec_folder(self, folder: str) -> bool:
        """A folder called `spec` may as well hold the specification of an interface."""
        if name_of(folder).lower() not in ("spec", "specs"):
            return False
        return any(
            has_test_name(each) or re.search(r"[a-z]Spec\.[cm]?js$", each)
            for each in self._tree.started_in(folder)
        )

    def _holds_only_tests(self, folder: str) -> bool:
        """Whether it is declared, and is not the product's folder with tests among the code."""
        if folder not in self.declared.targets and not any(
            _picks_folder(each, folder) for each in self._patterns
        ):
            return False
        if conventions.speaks_of_checking(name_of(folder)):
            return True
        files = self._tree.started_in(folder)
        inside = self._sources.intersection(files)
        if conventions.in_product_folder(name_of(folder)) or inside == self._sources or not files:
            return False
        texts = {each: self._tree.text_at_start(each) for each in inside}
        return all(
            not text.strip() or _HOLDS_TESTS.search(text) or _HELPER.search(name_of(path))
            for path, text in texts.items()
        )

    @cached_property
    def _sources(self) -> set[str]:
        """The start's source files, less those that are the suite's by their name."""
        return {
            each
            for each in self._tree.start_names
            if is_source(each) and each not in self.command.scripts
            if not (has_test_name(each) or in_test_folder(each) or conventions.is_runner_file(each))
        }

    def _splits_go_module(self, path: str) -> bool:
        """A new `go.mod` takes the tests below it out of `./...`."""
        folder, _, name = path.rpartition("/")
        return (
            name == "go.mod"
            and self._tree.is_new(path)
            and any(join(each, name) in self._tree.start_names for each in folders_of(folder))
            and any(each.endswith("_test.go") for each in self._tree.started_in(folder))
        )

    def _is_expected_output(self, path: str) -> bool:
        """The command names the product's files too, so the name must say which this is."""
        is_answer = conventions.is_named_as_an_answer(path) and not is_source(path)
        return is_answer and path in self.command.text


def _picks_folder(pattern: str, folder: str) -> bool:
    """Whether the last plain part of a pattern such as `**/checks/**/*.js` is this folder."""
    parts = pattern.split("/")[:-1]
    while parts and _WILD.search(parts[-1]):
        parts.pop()
    return bool(parts) and fnmatchcase(folder, "/".join(parts).replace("**/", "*"))


def _picks_by_name(pattern: str, path: str) -> bool:
    """Whether a pattern such as `src/**/*.check.js` fits, and asks for more than an ending."""
    simple = re.sub(r"\{[^{}]*\}|[?*+@]\([^()]*\)", "*", pattern.replace("**/", "*"))
    return bool(name_of(simple).rpartition(".")[0].strip("*")) and fnmatchcase(path, simple)
