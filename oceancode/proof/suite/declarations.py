"""What the start's settings declare: where the tests are, and what the runner loads."""

import re
from collections.abc import Iterator

from oceancode.proof.suite import conventions, manifests
from oceancode.proof.suite.command import Command, module_files
from oceancode.proof.suite.tree import Tree, folders_of, join

_VALUE = (
    r"""["']?[ \t]*[=:]\s{0,40}(\[(?:[^\]"']|"[^"]*"|'[^']*'){0,400}\]|.*(?:\n[ \t]+[^\s=:]+$)*)"""
)
_PLACES = r"testpaths|testMatch|testDir|spec|spec_dir|specPattern"
_LOADED = r"pytest_plugins|setupFiles\w*|globalSetup|globalTeardown|require|testRunner|preload"
_CARGO_TEST = re.compile(r"""\[\[test\]\][^\[]{0,400}?\bpath *= *["']([^"']+)""")
_PLUGIN_OPTION = re.compile(r"""(?:^|[\s"'=])(?:-p|--require)["',\s]{1,20}([\w./-]+)""", re.M)
_DOCTESTS = re.compile("doctest", re.I)


class Declarations:
    def __init__(self, tree: Tree, command: Command) -> None:
        self.targets = set(command.targets)
        """Files, folders and patterns that hold tests."""
        self.file_patterns: set[str] = set()
        """Patterns for the names of Python's test files."""
        self.loaded = set(command.settings)
        self.import_roots = set(command.import_roots)
        self.doctests = bool(_DOCTESTS.search(command.text))
        # Only the settings above a changed file, or above the command, can bear on either.
        folders = {each for path in tree.before for each in folders_of(path)} | self.import_roots
        for path in tree.start_names:
            folder, _, name = path.rpartition("/")
            if path in command.settings or (folder in folders and _may_declare(name)):
                self._read(folder, manifests.runner_text(path, tree.text_at_start(path)))
            if name == "Cargo.toml" and folder in folders:
                paths = _CARGO_TEST.findall(tree.text_at_start(path))
                self.targets.update(join(folder, each) for each in paths)

    def _read(self, folder: str, text: str) -> None:
        self.targets.update(join(folder, each) for each in _values(_PLACES, text))
        self.file_patterns.update(_values("python_files", text))
        self.import_roots.update(join(folder, each) for each in _values("pythonpath", text))
        for module in (*_values(_LOADED, text), *_PLUGIN_OPTION.findall(text)):
            for root in {folder, join(folder, "src"), *self.import_roots}:
                self.loaded.update(module_files(root, module))
        self.doctests = self.doctests or bool(re.search(r"--x?doctest", text))


def _may_declare(name: str) -> bool:
    return (
        manifests.is_manifest(name)
        or conventions.is_runner_file(name)
        or name.startswith((".mocharc", ".pytest", ".rspec"))
    )


def _values(keys: str, text: str) -> Iterator[str]:
    """The words that follow one of the `keys`, whether in INI, TOML, JSON, YAML or a program."""
    for value in re.findall(rf"\b(?:{keys}){_VALUE}", text, re.M)[:50]:
        quoted = re.findall(r"""["']([^"']+)["']""", value)
        for word in " ".join(quoted or [value.strip("[]").replace(",", " ")]).split()[:200]:
            if word != "-" and not word.startswith("!"):
                yield word.removeprefix("<rootDir>/")
