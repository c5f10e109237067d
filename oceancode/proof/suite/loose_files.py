"""Judges the changed files whose name does not settle whether they are the suite's."""

import re
from collections.abc import Iterator

from oceancode.proof.suite import manifests
from oceancode.proof.suite.conventions import (
    ending_of,
    in_test_folder,
    is_build_file,
    is_named_as_an_answer,
    is_source,
    name_of,
    words,
)
from oceancode.proof.suite.layout import Layout
from oceancode.proof.suite.mentions import Mentions
from oceancode.proof.suite.python_splice import examples_in
from oceancode.proof.suite.tree import Tree

_PROSE = words("txt md rst doctest")
_TEMPLATES = words("css erb hbs htm html j2 jinja jinja2 njk scss tmpl")
_SHELL = words("bash sh") | {""}
_SCRIPTS = _SHELL | words("cjs js mjs php pl py rb")
_WORD = re.compile(r"\w+")
_STAYS_NEW = re.compile(
    r"(?i).*[.-]lock(?:\.\w+|b|file)?|go\.(?:mod|sum)|go\.work\.sum|npm-shrinkwrap\.json|gemfile"
    r"|pipfile|.*(?:requirements|constraints).*\.(?:txt|in)"
)


def suite_data(tree: Tree, layout: Layout, paths: list[str]) -> set[str]:
    """Find the data in `paths`: the start's tests or settings name it, and no other code does."""
    data = [
        each
        for each in paths
        if not (_is_program(tree, each) or _STAYS_NEW.fullmatch(name_of(each)))
    ]
    if not data:
        return set()
    mentions = Mentions(tree, data)
    named = mentions.named_in(_suite_texts(tree, layout), data)
    if named and not _may_run_code(tree, layout):
        # With no code under test, the files that the tests name are what they test.
        named = set(filter(is_named_as_an_answer, named))
    return named - _named_by_product(tree, layout, mentions, named)


def product_modules(tree: Tree, layout: Layout, paths: list[str]) -> set[str]:
    """Find the `paths`, like `test_runner.py`, that hold no test and that the product imports."""
    testless = {
        each
        for each in paths
        if each.endswith(".py") and not in_test_folder(each) and not layout.is_collected(each)
        if not re.search(
            r"def test|assert|TestCase", tree.text_at_start(each) or tree.text_now(each)
        )
    }
    return (
        _named_by_product(tree, layout, Mentions(tree, testless), testless) if testless else set()
    )


def has_doctests(tree: Tree, layout: Layout, path: str) -> bool:
    is_read = layout.declared.doctests and ending_of(path) in _PROSE
    return is_read and bool(examples_in(tree.text_at_start(path)))


def doctests_changed(tree: Tree, path: str) -> bool:
    """Whether it is a text file whose examples, which a runner may try, are not as they were."""
    if ending_of(path) not in _PROSE:
        return False
    old, new = tree.text_at_start(path), tree.text_now(path)
    if examples_in(old) != examples_in(new):
        return True
    if "```" not in old or not any(each.endswith(".rs") for each in tree.start_names):
        return False
    from oceancode.proof.suite.rust_splice import doc_tests

    if set(doc_tests(old)) <= set(doc_tests(new)):
        return False
    included = re.compile(rf'doc *= *include_str!\("[^"]*{re.escape(name_of(path))}"')
    folder = path.rpartition("/")[0]
    roots = (f"{folder}/{each}".lstrip("/") for each in ("lib.rs", "src/lib.rs"))
    return any(included.search(tree.text_at_start(each)) for each in roots)


def _is_program(tree: Tree, path: str) -> bool:
    if ending_of(path):
        return is_source(path)
    return (tree.text_at_start(path) or tree.text_now(path)).startswith("#!")


def _may_run_code(tree: Tree, layout: Layout) -> bool:
    """Only a plain shell script shows by its words that it runs none of the project's programs."""
    programs = [each for each in tree.start_names if _is_program(tree, each)]
    if not (product := {each for each in programs if layout.role(each) == "product"}):
        return False
    # A manifest or a recipe may give a program any name, and so may a compiler.
    if any(manifests.is_manifest(each) or is_build_file(each) for each in tree.start_names):
        return True
    if any(ending_of(each) not in (_SCRIPTS if each in product else _SHELL) for each in programs):
        return True
    names = {word for each in product for word in _WORD.findall(each.removesuffix(ending_of(each)))}
    texts = (layout.command.text, *_suite_texts(tree, layout))
    return any(not names.isdisjoint(_WORD.findall(text)) for text in texts)


def _suite_texts(tree: Tree, layout: Layout) -> Iterator[str]:
    # The command itself is left out: `grep -q right answer.txt` names the product.
    yield from layout.command.lines[1:]
    for path in tree.start_names:
        role = layout.role(path)
        # A recipe names the product's files too, so only the lines that the command reaches count.
        if role == "tests" or (role == "settings" and not is_build_file(path)):
            yield tree.text_at_start(path)
        elif role == "manifest":
            yield manifests.runner_text(path, tree.text_at_start(path))
        elif role == "product" and path.endswith(".rs"):
            yield _split_rust(tree.text_at_start(path))[1]


def _named_by_product(tree: Tree, layout: Layout, mentions: Mentions, paths: set[str]) -> set[str]:
    def is_code(path: str) -> bool:
        return (is_source(path) or ending_of(path) in _TEMPLATES) and layout.role(path) == "product"

    def code_of(path: str, text: str) -> str:
        return _split_rust(text)[0] if path.endswith(".rs") else text

    start = (code_of(each, tree.text_at_start(each)) for each in tree.start_names if is_code(each))
    named = mentions.named_in(start, paths)
    # New code speaks only for new files, or a comment could claim the tests' answers.
    changed = (code_of(each, tree.text_now(each)) for each in tree.before if is_code(each))
    return named | mentions.named_in(changed, list(filter(tree.is_new, paths - named)))


def _split_rust(text: str) -> tuple[str, str]:
    """The code, and the module of tests that by custom ends the file."""
    found = re.search(r"#\[cfg\(test\)\]\s*mod \w+\s*\{", text)
    return (text[: found.start()], text[found.start() :]) if found else (text, "")
