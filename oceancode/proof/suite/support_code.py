"""Recognises the tests' own code where it lies outside their folders, such as a table of cases."""

import re

from oceancode.proof.suite.conventions import ending_of, has_test_name, is_source, name_of
from oceancode.proof.suite.layout import Layout
from oceancode.proof.suite.tree import Tree

_SUPPORT = re.compile(
    r"(?i)(?:^|/)(?:testing|cases|(?:fixture|mock|fake|stub|example|sample|matcher)s?"
    r"|assert(?:ion)?s?)(?:/|\.\w+$)"
)
_HELPER = re.compile(r"(?i)helper|support")
_ASSERTS = re.compile(r"\bassert|\bexpect\(")
_GO_TESTING = re.compile(r'^(?:import)?\s*"testing"', re.M)
_BEHAVIOUR = re.compile(r"\b(?:def|class|lambda|function|func|fn)\b|=>|\w\(")
_IMPORT = re.compile(r'^.*\b(?:import|require|include|from|use|mod)\b.*|^\s*(?:\w+ )?"\S+"$', re.M)
_WORD = re.compile(r"[\w-]+")


def support_code(tree: Tree, layout: Layout, paths: list[str]) -> set[str]:
    """Find the `paths` that look like a part of the suite, and that only the suite uses.

    The code under test is often named by the tests alone too, so the looks must tell them apart.
    """
    likely = {each for each in paths if is_source(each) and _looks_like_support(tree, each)}
    if not likely:
        return set()
    by_suite, by_product, product = set[str](), set[str](), set[str]()
    for path in filter(is_source, tree.start_names):
        if (role := layout.role(path)) in ("tests", "settings"):
            by_suite.update(_WORD.findall(tree.text_at_start(path)))
        elif role == "product" and path not in likely and not _SUPPORT.search(path):
            by_product.update(_WORD.findall("\n".join(_IMPORT.findall(tree.text_at_start(path)))))
            product.add(path)
    return {
        path
        for path in (likely if product else ())
        if _names_of(path) & by_suite and _module_of(path) not in by_product
    }


def hides_tests(tree: Tree, path: str) -> bool:
    """Whether unittest would now pass over the tests below this `__init__.py`."""
    folder, _, name = path.rpartition("/")
    if name != "__init__.py" or not any(map(has_test_name, tree.started_in(folder))):
        return False
    return path not in tree.names or "load_tests" in tree.text_now(path)


def _looks_like_support(tree: Tree, path: str) -> bool:
    if not (text := tree.text_at_start(path)):
        return False
    is_a_table = ending_of(path) in ("py", "js", "ts") and "[" in text
    return bool(
        _SUPPORT.search(path)
        or (_HELPER.search(path) and _ASSERTS.search(text))
        or (path.endswith(".go") and _GO_TESTING.search(text))
        or (is_a_table and text.count(",") > 3 and not _BEHAVIOUR.search(text))
    )


def _module_of(path: str) -> str:
    folder, _, name = path.rpartition("/")
    stem = name.partition(".")[0]
    return name_of(folder) if name.endswith(".go") or stem in ("__init__", "index") else stem


def _names_of(path: str) -> set[str]:
    """The tests may go through a whole folder of cases, and name none of them."""
    folders = (each for each in path.split("/")[:-1] if _SUPPORT.search(f"{each}/"))
    return {_module_of(path), *folders}
