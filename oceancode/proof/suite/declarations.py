"""What the start's settings declare: where the tests are, and what the runner loads."""

import re
from collections.abc import Iterable, Iterator

from oceancode.proof.suite import conventions, manifests
from oceancode.proof.suite.command import Command, module_files
from oceancode.proof.suite.tree import Tree, folders_of, join

_LIST = r"""\[(?:[^\]"']|"[^"]*"|'[^']*'){0,400}\]"""
_LINES = r""".*(?:\n[ \t]+(?![\w"']+ ?[=:])\S.*)*"""
_VALUE = rf"""["']?[ \t]*[=:]\s{{0,40}}({_LIST}|{_LINES})"""
_PLACES = r"testpaths|testMatch|testDir|spec|spec_dir|specPattern"
_LOADED = r"setupFiles\w*|globalSetup|globalTeardown|require|testRunner|preload"
_CARGO_TEST = re.compile(r"""\[\[test\]\][^\[]{0,400}?\bpath *= *["']([^"']+)""")
_PLUGIN_OPTION = re.compile(r"(?:^| )-p ?([\w.]+)")
_REQUIRE_OPTION = re.compile(r"^(?:--require|-r)[ =]+(\S+)", re.M)


class Declarations:
    def __init__(self, tree: Tree, command: Command) -> None:
        self.targets = set(command.targets)
        """Files, folders and patterns that hold tests."""
        self.file_patterns: set[str] = set()
        """Patterns for the names of Python's test files."""
        self.loaded = set(command.settings)
        self.import_roots = set(command.import_roots)
        self.doctests = "doctest" in command.text
        # Only the settings above a changed file, or above the command, can bear on either.
        folders = {each for path in tree.before for each in folders_of(path)} | self.import_roots
        for path in tree.start_names:
            folder, _, name = path.rpartition("/")
            if name == "conftest.py":
                self._load(folder, _values("pytest_plugins", tree.text_at_start(path)))
            elif (folder in folders and _may_declare(name)) or (
                path in command.settings and name.endswith((".ini", ".cfg", ".toml", ".json", "rc"))
            ):
                self._read(folder, manifests.runner_text(path, tree.text_at_start(path)))
            if name == "Cargo.toml" and folder in folders:
                paths = _CARGO_TEST.findall(tree.text_at_start(path))
                self.targets.update(join(folder, each) for each in paths)

    def _read(self, folder: str, text: str) -> None:
        self.targets.update(join(folder, each) for each in _values(_PLACES, text))
        self.file_patterns.update(_values("python_files", text))
        self.import_roots.update(join(folder, each) for each in _values("pythonpath", text))
        plugins = _PLUGIN_OPTION.findall(" ".join(_values("addopts", text)))
        self._load(folder, [*_values(_LOADED, text), *_REQUIRE_OPTION.findall(text), *plugins])
        self.doctests = self.doctests or bool(re.search(r"--x?doctest", text))

    def _load(self, folder: str, modules: Iterable[str]) -> None:
        for module in modules:
            for root in {folder, join(folder, "src"), *self.import_roots}:
                self.loaded.update(module_files(root, module))


def _may_declare(name: str) -> bool:
    return (
        not conventions.is_build_file(name)
        and not name.endswith(".py")
        and (
            manifests.is_manifest(name)
            or conventions.is_runner_file(name)
            or name.startswith((".mocharc", ".pytest", ".rspec"))
        )
    )


def _values(keys: str, text: str) -> Iterator[str]:
    """The words that follow one of the `keys`, whether in INI, TOML, JSON, YAML or a program."""
    for value in re.findall(rf"\b(?:{keys}){_VALUE}", text, re.M)[:50]:
        quoted = re.findall(r"""["']([^"']+)["']""", value)
        listed = quoted if value[:1] in "[(\"'" and quoted else [re.sub(r"[][,\"']", " ", value)]
        for word in " ".join(listed).replace("\\n", " ").split()[:200]:
            if word != "-" and not word.startswith("!"):
                yield word.removeprefix("<rootDir>/")
