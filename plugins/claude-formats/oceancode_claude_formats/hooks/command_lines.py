"""Finds the files whose code a hook's command line would run, as far as its words tell."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

_TOKEN = re.compile(
    r"""\#[^\n]*+ | [0-9]?[<>]++&? | [;&|()`\n]
    | (?: \\. | '[^']*+' | "(?:\\.|[^"\\])*+" | [^\s;&|()<>`'"\\] )++""",
    re.X | re.S,
)
_PIECE = re.compile(r"""'([^']*)'|\\(.)|"((?:\\.|[^"\\])*+)"|([^'"\\]+)""", re.S)
_VARIABLE = re.compile(r"\$(?:\{(\w+)(?::?[-=?][^}]*+)?\}|(\w+))")
_SUBSTITUTION = re.compile(r"\$\(([^()]*+)|`([^`]*+)`")
_KNOWN_OUTPUT = {
    r"git rev-parse --show-toplevel[^()`]{0,80}": "${CLAUDE_PROJECT_DIR}",
    "pwd": "${PWD}",
}
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.S)
_PYTHON = re.compile(r"(python|pypy)[\d.]*")
SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish")
INTERPRETERS = (
    *(*SHELLS, "source", ".", "node", "tsx", "ts-node", "bun", "deno", "ruby", "perl", "php"),
    *("lua", "pwsh", "osascript", "Rscript", "elixir", "swift", "java", "zx", "bb"),
)
_LAUNCHERS = (
    *("if", "then", "else", "elif", "do", "while", "until", "!", "{", "env", "exec", "command"),
    *("time", "timeout", "nice", "nohup", "setsid", "stdbuf", "xargs", "sudo", "export", "eval"),
    *("uv", "uvx", "npx", "bunx", "pnpm", "yarn", "poetry", "pipenv", "pdm", "hatch", "pixi"),
    *("bundle", "mise", "direnv", "go"),
)
_VERBS = ("run", "exec", "dlx")
_OPTIONS_WITH_VALUES = (
    *("--with", "--python", "--project", "--directory", "--env-file", "--group", "--extra"),
    *("--from", "--package", "-I", "-n", "-P"),
)
_CODE_OPTIONS = ("-c", "-e", "-p", "-E", "--eval", "-Command")
_PROGRAM_FILE_OPTIONS = ("awk", "gawk", "sed", "jq", "make")
_SUFFIXES = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".ps1")
_DEEPEST = 4


@dataclass
class Named:
    scripts: list[Path] = field(default_factory=list)
    python_code: list[tuple[Path, str]] = field(default_factory=list)
    """Python that is in the line itself, each with the folder from which it imports first."""
    programs: list[str] = field(default_factory=list)
    """The word that starts each command, and each launcher before it."""
    modules: list[str] = field(default_factory=list)
    """What `python -m` runs."""


class LineReader:
    def __init__(self, project_dir: Path, cwd: Path, named: Named | None = None) -> None:
        self.named = named or Named()
        self._variables = {
            "CLAUDE_PROJECT_DIR": str(project_dir),
            "HOME": str(Path.home()),
            "PWD": str(cwd),
        }
        self._depth = 0

    def read_line(self, line: str) -> None:
        if self._depth >= _DEEPEST:
            return
        self._depth += 1
        for command, output in _KNOWN_OUTPUT.items():
            line = re.sub(rf"\$\({command}\)|`{command}`", output, line)
        words: list[str] = []
        redirect = ""
        for token in (*_TOKEN.findall(line.replace("\\\n", "")), ";"):
            if token in ";&|()`\n":
                self.read_words(words)
                words, redirect = [], ""
            elif token.lstrip("0123456789")[:1] in ("<", ">"):
                redirect = token
            elif redirect:
                if redirect == "<" and len(words) == 1:  # `sh < script` runs it.
                    words.append(self._expanded(token))
                redirect = ""
            elif not token.startswith("#"):
                words.append(self._expanded(token))
        self._depth -= 1

    def read_words(self, words: Sequence[str]) -> None:
        """Take one simple command."""
        is_launched, skips = False, False
        for index, word in enumerate(words):
            name, rest = word.rpartition("/")[2], words[index + 1 :]
            if skips or (is_launched and (word in _VERBS or re.match(r"-|[\d.]+[smh]?$", word))):
                skips = word in _OPTIONS_WITH_VALUES
            elif assignment := _ASSIGNMENT.fullmatch(word):
                self._variables[assignment[1]] = assignment[2][:4096]
            elif name in _LAUNCHERS and not word.startswith("."):
                is_launched = True
                self.named.programs.append(word)
                self._add([word] * ("/" in word))
            else:
                self.named.programs.append(word)
                self._add([word] * ("/" in word or (is_launched and word.endswith(_SUFFIXES))))
                self._read_arguments(name, rest)
                return

    def _read_arguments(self, program: str, words: Sequence[str]) -> None:
        if program == "cd" and words:
            self._variables["PWD"] = str(self._path(words[-1]))
        elif program in INTERPRETERS or _PYTHON.fullmatch(program):
            self._read_interpreted(program, words)
        elif program == "find":
            self.named.programs += [word for flag, word in pairwise(words) if "-exec" in flag]
        elif program in _PROGRAM_FILE_OPTIONS:
            self._add([word for flag, word in pairwise(words) if flag == "-f"])
        else:  # A program that we do not know, such as `flock`, may run its argument.
            self._add([word for word in words if self._looks_runnable(word)])

    def _read_interpreted(self, program: str, words: Sequence[str]) -> None:
        is_python, here = _PYTHON.fullmatch(program), self._path(".")
        for before, word in pairwise(("", *words)):
            if program in SHELLS and re.fullmatch(r"-[a-z]*c", before):
                self.read_line(word)
            elif is_python and before == "-c":
                self.named.python_code.append((here, word))
            elif is_python and before == "-m":
                self.named.python_code.append((here, f"import {word}"))
                self.named.modules += [word] * (word != "json.tool")
                self._add(list(self._modules(word)))
            elif program in SHELLS or before not in _CODE_OPTIONS:
                if word.startswith("-") or word in _VERBS or before in ("-o", "-X", "-W"):
                    continue
                self._add([word])
                if before in ("-r", "--require", "--import", "--loader"):
                    continue
            return

    def _modules(self, dotted: str) -> Iterator[str]:
        stem = dotted.replace(".", "/")
        names = (f"{stem}.py", f"{stem}/__main__.py")
        return (name for name in names if os.path.lexists(self._path(name)))

    def _looks_runnable(self, word: str) -> bool:
        if not word.startswith(("./", "/", ".claude/")) or "\0" in word:
            return False
        path = self._path(word)
        return os.path.isfile(path) and os.access(path, os.X_OK)  # noqa: PTH113 (never raises)

    def _add(self, words: Sequence[str]) -> None:
        known = (word for word in words if 0 < len(word) < 1000 and not re.search("[$\n]", word))
        self.named.scripts += map(self._path, known)

    def _path(self, word: str) -> Path:
        return Path(os.path.normpath(Path(self._variables["PWD"], word)))

    def _expanded(self, token: str) -> str:
        def value(found: re.Match[str]) -> str:
            return self._variables.get(found[1] or found[2], "$?")

        text = ""
        for single, escaped, double, bare in _PIECE.findall(re.sub("^~(?=/)", "${HOME}", token)):
            for inner in _SUBSTITUTION.finditer(double):
                self.read_line(inner[1] or inner[2] or "")
            text += single + escaped + _VARIABLE.sub(value, double.replace('\\"', '"') + bare)
        return text
