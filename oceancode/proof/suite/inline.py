"""Finds the tests that share a file with the product's code, whatever its language."""

import re
from functools import cached_property

from oceancode.proof.suite import python_splice, unspliced
from oceancode.proof.suite.conventions import ending_of, name_of
from oceancode.proof.suite.layout import Layout
from oceancode.proof.suite.splices import GONE, SHARED, Splice
from oceancode.proof.suite.tree import Tree, as_text, folders_of, join

_CRATE_ROOTS = ("lib.rs", "main.rs", "mod.rs")
_MODULE = re.compile(r"^[ \t]*(?:pub(?:\([\w ]+\))? )?mod (\w+);", re.M)
_TEST_MODULE = re.compile(
    r"#\[cfg\((?:all\()?test\b[^\]\n]{0,200}\]\s*(?:#\[[^\]]{0,200}\]\s*){0,5}"
    r"(?:pub(?:\([\w ]+\))? )?mod (\w+);"
)
_PATH = re.compile(r'#\[path *= *"([^"]+)"')
_TEST_NAME = re.compile(r"#\[(?:\w+::)*test\b[^{;]{0,400}?\bfn (\w+)")


class InlineTests:
    def __init__(self, tree: Tree, layout: Layout) -> None:
        self._tree, self._layout = tree, layout

    def splice(self, path: str) -> Splice | None:
        """Return the file's new code with its old tests, or None if no test in it has changed."""
        ending = ending_of(path)
        if ending not in ("rs", "py") and not unspliced.may_hold_tests(path):
            return None
        old, new = self._tree.before[path], self._tree.now(path)
        if old == new:
            return None
        if ending == "rs":
            return self._splice_rust(path, old, new)
        if ending == "py":
            doctests = b">>>" in (old or b"") + (new or b"") and self._runs_doctests
            collected = self._layout.is_collected(path)
            return python_splice.splice(old or b"", new, doctests=doctests, collected=collected)
        was, now = (unspliced.tests_in(path, as_text(each)) for each in (old, new))
        return None if was <= now else Splice(new, doubt=SHARED)

    def were_in(self, path: str) -> bool:
        ending = ending_of(path)
        if ending == "rs":
            from oceancode.proof.suite import rust_splice

            return rust_splice.holds_tests(self._tree.text_at_start(path).encode())
        if ending == "py":
            text, collected = self._tree.text_at_start(path), self._layout.is_collected(path)
            doctests = ">>>" in text and self._runs_doctests
            return (collected or doctests or "def test" in text) and python_splice.holds_tests(
                text.encode(), doctests=doctests, collected=collected
            )
        return unspliced.may_hold_tests(path) and bool(
            unspliced.tests_in(path, self._tree.text_at_start(path))
        )

    def is_test_module(self, path: str) -> bool:
        """Whether it is a Rust file that is compiled only for the tests, or lies below one."""
        return path.endswith(".rs") and any(
            each in self._test_modules for each in (path[:-3], *folders_of(path))
        )

    @cached_property
    def _test_modules(self) -> set[str]:
        """The paths, without `.rs`, of the modules that stand behind `#[cfg(test)] mod name;`."""
        tree, found = self._tree, set()
        for path in tree.start_names | tree.names:
            if path.endswith(".rs") and self._layout.role(path) != "unread":
                found |= _test_modules_of(path, tree.text_at_start(path))
                if path in tree.before:
                    # A module that was the product's does not become a test by a new attribute.
                    declared = _test_modules_of(path, tree.text_now(path))
                    found |= {
                        each
                        for each in declared
                        if tree.is_new(f"{each}.rs") and not tree.started_in(each)
                    }
        return found

    def _splice_rust(self, path: str, old: bytes | None, new: bytes | None) -> Splice | None:
        from oceancode.proof.suite import rust_splice

        if new is None and path in self._moved_to:
            return None
        origin = self._moved_from.get(path, path)

        def has_tests(module: str) -> bool:
            stem = join(_modules_folder(origin), module)
            files = [f"{stem}.rs", *self._tree.started_in(stem)]
            return any(
                each in self._tree.names and not self._tree.is_new(each)
                for each in (f"{stem}.rs", f"{stem}/mod.rs")
            ) and any(self.were_in(each) or self.is_test_module(each) for each in files)

        if new is None:
            text = as_text(old)
            if _TEST_MODULE.search(text) or any(map(has_tests, _MODULE.findall(text))):
                return Splice(None, doubt=GONE)
        return rust_splice.splice(old or self._tree.before[origin] or b"", new, has_tests)

    @cached_property
    def _moved_to(self) -> dict[str, str]:
        """For a deleted Rust file, the new one that is the same module or has one of its tests."""
        tree = self._tree
        changed = sorted(each for each in tree.before if each.endswith(".rs"))
        texts = {each: tree.text_now(each) for each in changed}
        declared = {
            join(_modules_folder(path), name)
            for path, text in texts.items()
            for name in _MODULE.findall(text)
        }
        homes = {
            name: path
            for path in changed
            if tree.is_new(path) and _modules_folder(path) in declared
            for name in _TEST_NAME.findall(texts[path])
        }
        modules = {_modules_folder(each): each for each in changed if tree.is_new(each)}
        moved: dict[str, str] = {}
        taken = set()
        for path in (each for each in changed if each not in tree.names):
            names = _TEST_NAME.findall(tree.text_at_start(path))
            same = modules.get(_modules_folder(path))
            if home := same or next((homes[each] for each in names if each in homes), None):
                if home not in taken:
                    moved[path] = home
                taken.add(home)
        return moved

    @cached_property
    def _moved_from(self) -> dict[str, str]:
        return {new: old for old, new in self._moved_to.items()}

    @cached_property
    def _runs_doctests(self) -> bool:
        tree, layout = self._tree, self._layout
        return layout.declared.doctests or any(
            "doctest" in tree.text_at_start(each)
            for each in tree.start_names
            if each.endswith(".py")
            if layout.role(each) in ("tests", "settings") or each in layout.command.programs
        )


def _modules_folder(path: str) -> str:
    """Where the modules are that the file at `path` declares."""
    return path.rpartition("/")[0] if name_of(path) in _CRATE_ROOTS else path[:-3]


def _test_modules_of(path: str, text: str) -> set[str]:
    return {
        join(path.rpartition("/")[0], given[1]).removesuffix(".rs")
        if (given := _PATH.search(found[0]))
        else join(_modules_folder(path), found[1])
        for found in _TEST_MODULE.finditer(text)
    }
