"""Follows the test command through the start's recipes and scripts, to see what it names."""

import re
from collections import deque
from typing import NamedTuple

from oceancode.proof.suite import recipes
from oceancode.proof.suite.conventions import ending_of, name_of, words
from oceancode.proof.suite.programs import Programs
from oceancode.proof.suite.shell_lines import Call, calls_in
from oceancode.proof.suite.tree import Tree, join

_MOST_SCRIPTS = 500
_WRAPPERS = words(
    "! { bunx c8 command cross-env do elif else env exec export if nice npx nyc then time timeout "
    "until uvx while xvfb-run"
)
_LAUNCHERS = words("bundle coverage hatch pdm pipenv poetry uv")
_SHELLS = words(". bash dash sh source zsh")
_INTERPRETER = re.compile(r"(?:python|pypy)[\d.]*|node|tsx|ts-node|ruby|perl|php|lua|Rscript")
_RUNNERS = words(
    "ava bats behave busted doctest jasmine jest mocha nose2 phpunit prove py.test pytest rspec "
    "tap tape unittest uvu vitest"
)
_PACKAGE_MANAGERS = words("bun npm npm-run-all pnpm run-p run-s yarn")
_RECIPE_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}
_LOADING = words("-p -r --require --import --loader --experimental-loader --test-reporter --file")
_CONFIGURING = words("-c --config --config-file --configuration --rcfile --env-file --rootdir")
_FOLDER_OPTIONS = words("-C --directory --prefix --cwd")
_VALUE_OPTIONS = words(
    "-k -W -X -o --cov --ignore --deselect --with --extra --group --source --junitxml --basetemp"
)


class _Script(NamedTuple):
    text: str
    folder: str
    own_folder: str = "."
    direct: bool = False


class Command:
    """What the test command names. Paths are from the tree's top, and need not exist."""

    def __init__(self, tree: Tree, command: str) -> None:
        self._tree, self._programs = tree, Programs(tree)
        self.lines: list[str] = []
        """The command, and the text of each recipe and shell script that it reaches."""
        self.scripts: set[str] = set()
        """The programs that it runs to test the product."""
        self.programs: set[str] = set()
        """The files, the product's too, that it runs for their exit code alone."""
        self.targets: set[str] = set()
        """The files, folders and patterns that it hands to a test runner."""
        self.settings: set[str] = set()
        """The recipes and settings that it names, and the code that it has the runner load."""
        self.lacking: set[str] = set()
        """The files that it cannot run without, and that were not there at the start."""
        self.import_roots = {""}
        self._pending = deque([_Script(command, "", direct=True)])
        seen: set[_Script] = set()
        while self._pending and len(seen) < _MOST_SCRIPTS:
            if (script := self._pending.popleft()) not in seen:
                seen.add(script)
                self._read(script)
        self.text = "\n".join(self.lines)

    def _read(self, script: _Script) -> None:
        self.lines.append(script.text)
        for call in calls_in(script.text, script.own_folder):
            rest = self._unwrap(call.words, script.folder)
            if rest[:1] == ["cd"] and rest[1:]:
                folder = _path(script.folder, rest[1])
                if not folder or self._tree.started_in(folder):
                    script = script._replace(folder=folder)
                    self.import_roots.add(folder)
            elif rest:
                self._call(Call(rest, call.output_used), script)

    def _unwrap(self, line: list[str], folder: str) -> list[str]:
        """The words from the real program on, without variables and programs such as `env`."""
        rest, wrapped = deque(line), False
        while rest:
            word = rest.popleft()
            if word.startswith("PYTHONPATH="):
                self.import_roots.update(_path(folder, each) for each in word[11:].split(":"))
            elif word in _LAUNCHERS and rest and rest[0] in ("run", "exec"):
                wrapped = bool(rest.popleft())
            elif word in _WRAPPERS:
                wrapped = True
            elif wrapped and word in _VALUE_OPTIONS and rest:
                rest.popleft()
            elif not re.match(r"\w+=" + r"|-|\d+\w?$" * wrapped, word):
                return [word, *rest]
        return []

    def _call(self, call: Call, script: _Script) -> None:
        first, *rest = call.words
        program = name_of(first)
        if program in _RECIPE_FILES:
            self._recipe(program, rest, script.folder)
        elif program == "tox":
            settings = self._tree.text_at_start(join(script.folder, "tox.ini"))
            self._follow(recipes.tox_lines(settings), script.folder)
        elif program in _RUNNERS or "--test" in rest or call.words[:2] == ["deno", "test"]:
            self._runner(program, rest, script.folder)
        elif program in _PACKAGE_MANAGERS:
            self._npm(rest, script.folder)
        elif program in _SHELLS or _INTERPRETER.fullmatch(program) or first.startswith("$"):
            self._interpreter(call, script)
        elif "/" in first or first.endswith(".py"):
            self._program(_path(script.folder, first), call, script)

    def _follow(self, lines: list[str], folder: str) -> None:
        self._pending.extend(_Script(line, folder) for line in lines if line.strip())

    def _recipe(self, program: str, rest: list[str], folder: str) -> None:
        options, targets = _split(rest, _FOLDER_OPTIONS | {"-f", "--file", "--justfile"})
        folder = _folder_in(options, folder)
        given = [value for name, value in options if name in ("-f", "--file", "--justfile")]
        usual = [join(folder, each) for each in given or _RECIPE_FILES[program]]
        self._needs_one_of(usual)
        files = [each for each in usual if not self._tree.is_new(each)][:1] or usual
        text = self._tree.text_at_start(files[0])
        included = [join(folder, each) for each in recipes.included_by(text)]
        self.settings.update(files, included)
        text = "\n".join([*map(self._tree.text_at_start, included), text])
        self._follow(list(recipes.recipe_lines(text, targets)), folder)

    def _npm(self, rest: list[str], folder: str) -> None:
        options, wanted = _split(rest, _FOLDER_OPTIONS)
        folder = _folder_in(options, folder)
        manifest = join(folder, "package.json")
        self._needs_one_of([manifest])
        self._follow(recipes.npm_lines(self._tree.text_at_start(manifest), wanted), folder)

    def _runner(self, program: str, rest: list[str], folder: str) -> None:
        options, named = _split(rest, _LOADING | _CONFIGURING | _VALUE_OPTIONS | {"-m"})
        self._note_options(options, folder)
        for each in named:
            paths = [_path(folder, each.partition("::")[0])]
            paths += module_files(folder, each) if program == "unittest" else []
            self.targets.update(paths)
            self._needs_one_of(paths)

    def _needs_one_of(self, paths: list[str]) -> None:
        if all(map(self._tree.is_new, paths)):
            self.lacking.update(paths)

    def _note_options(self, options: list[tuple[str, str]], folder: str) -> None:
        for name, value in options:
            if name in _LOADING | _CONFIGURING:
                paths = module_files(folder, value) if name in _LOADING else [_path(folder, value)]
                self.settings.update(paths)
                self._needs_one_of(paths)

    def _interpreter(self, call: Call, script: _Script) -> None:
        program, rest = name_of(call.words[0]), call.words[1:]
        at = 0
        while (
            at < len(rest)
            and rest[at].startswith("-")
            and not re.fullmatch(r"-m|-[a-z]*c", rest[at])
        ):
            at += 2 if rest[at] in _LOADING | _VALUE_OPTIONS else 1
        self._note_options(_split(rest[:at], _LOADING)[0], script.folder)
        match rest[at:]:
            case ["-m", module, *more] if module in _RUNNERS | _LAUNCHERS | {"tox"}:
                if inner := self._unwrap([module, *more], script.folder):
                    self._call(Call(inner, call.output_used), script)
            case ["-m", module, *_]:
                paths = module_files(script.folder, module)
                # A new file must not take the place of the one that ran at the start.
                shadowing = script._replace(direct=all(map(self._tree.is_new, paths)))
                for path in paths:
                    self._program(path, call, shadowing if self._tree.is_new(path) else script)
            case [option, text, *_] if program in _SHELLS and option.startswith("-"):
                self._pending.append(script._replace(text=text))
            case [file, *_]:
                self._program(_path(script.folder, file), call, script)

    def _program(self, path: str, call: Call, script: _Script) -> None:
        if path not in self._tree.start_names and path not in self._tree.names:
            return
        if not call.output_used:
            self.programs.add(path)
        text = self._tree.text_at_start(path)
        shell = (
            name_of(call.words[0]) in _SHELLS
            or ending_of(path) in ("sh", "bash")
            or bool(re.match(r"#!.{0,80}sh\b", text))
        )
        if not self._programs.is_test_script(
            path, shell=shell, output_used=call.output_used, direct=script.direct
        ):
            return
        self.scripts.add(path)
        # A script may read a file only if it is there, so a new one further in proves nothing.
        if script.direct:
            self._needs_one_of([path])
        if shell:
            self._pending.append(_Script(text, script.folder, f"//{path.rpartition('/')[0]}"))


def module_files(folder: str, module: str) -> list[str]:
    """The files that Python or Node may load for the name `module`."""
    python = module.replace(".", "/").lstrip("/")
    return [
        *(join(folder, python + end) for end in (".py", "/__init__.py", "/__main__.py")),
        *(join(folder, module + end) for end in ("", ".js", ".cjs", ".mjs", ".ts", ".rb")),
    ]


def _path(folder: str, word: str) -> str:
    """A leading variable is taken for the top, and so is `//`, which marks a script's folder."""
    anchored = re.match(r"//|\$\{?\w+\}?/", word)
    return join("", word[anchored.end() :].lstrip("/")) if anchored else join(folder, word)


def _split(line: list[str], valued: frozenset[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The options that have a value, and the words that are no options."""
    options, plain, rest = [], [], iter(line)
    for word in rest:
        name, equals, value = word.partition("=")
        if not word.startswith("-"):
            plain.append(word)
        elif equals or word in valued:
            options.append((name, value if equals else next(rest, "")))
    return options, plain


def _folder_in(options: list[tuple[str, str]], folder: str) -> str:
    return join(folder, next((value for name, value in options if name in _FOLDER_OPTIONS), ""))
