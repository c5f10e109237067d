"""Finds the commands that other commands run, as in `sudo rm` or `bash -c`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile, pairwise

from oceancode.workspace.permissions.shell import parse
from oceancode.workspace.permissions.shell_line import DEEPEST_NESTING, Command, Line, TooComplex
from oceancode.workspace.permissions.words import Word

# These variables change how output looks, never what runs.
_INERT_VARIABLE = re.compile(
    r"(CI|TZ|LANG|LC_[A-Z]+|NO_COLOR|FORCE_COLOR|CLICOLOR|COLUMNS|LINES|TERM|RUST_BACKTRACE"
    r"|RUST_LOG|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE|PYTHONHASHSEED)=[\w.,:/+=@-]*"
    r"|(GIT_)?PAGER=(cat)?"
)
# In these forms only, a wrapper changes nothing about what the command does.
_INERT_WRAPPER = re.compile(
    r"timeout( (-k [\d.]+[smhd]?|-s \w+|--(kill-after|signal)=\w+|--foreground|--preserve-status))*"
    r" [\d.]+[smhd]? |nice( -n ?\d+| -\d+)? (?!-)|time( -p)? (?!-)|env (?!-)"
)
_INERT_GIT_OPTIONS = ("--no-pager", "-P", "--no-optional-locks")
_ASSIGNMENT = re.compile(r"\w+=")
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "fish", "su"})
_SHELL_OPTION = re.compile(r"[-+][\w-]*")
_VALUED_SHELL_OPTION = re.compile(r"[-+][a-zA-Z]*[oO]")


@dataclass(frozen=True)
class _Wrapper:
    valued: str = ""
    """The wrapper's options that take the next word as their value."""
    operands: int = 0
    """The number of words between the wrapper's options and the command."""


_WRAPPERS = {
    **dict.fromkeys(("builtin", "command", "coproc", "nohup", "setsid", "busybox"), _Wrapper()),
    **dict.fromkeys(("!", "if", "then", "elif", "else", "while", "until", "do"), _Wrapper()),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "bundle exec"), _Wrapper()),
    **dict.fromkeys(("npx", "npm exec", "pnpm exec"), _Wrapper("-p --package")),
    "uv run": _Wrapper("-p --python --with --extra --group --project --directory --package"),
    "chroot": _Wrapper(operands=1),
    "doas": _Wrapper("-u -C"),
    "env": _Wrapper("-u -C --unset --chdir"),
    "exec": _Wrapper("-a"),
    "flock": _Wrapper("-w -E --timeout", operands=1),
    "ionice": _Wrapper("-c -n"),
    "nice": _Wrapper("-n --adjustment"),
    "parallel": _Wrapper("-j -n --jobs"),
    "stdbuf": _Wrapper("-i -o -e"),
    "strace": _Wrapper("-e -o -s"),
    "sudo": _Wrapper("-u -g -C -D -h -p -R -T -U --user --group --chdir"),
    "taskset": _Wrapper(operands=1),
    "time": _Wrapper("-f -o --format --output"),
    "timeout": _Wrapper("-k -s --kill-after --signal", operands=1),
    "watch": _Wrapper("-n --interval"),
    "xargs": _Wrapper("-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs"),
}
_GIT = _Wrapper("-C -c --git-dir --work-tree --namespace --config-env")


def program(command: Command) -> str:
    return command.words[0].text.rpartition("/")[2] if command.words else ""


def is_inert(variable: Word) -> bool:
    return bool(_INERT_VARIABLE.fullmatch(variable.text)) and not variable.computed


def is_wrapper(name: str) -> bool:
    return name in _WRAPPERS or name in _SHELLS


def without_inert_prefixes(command: Command) -> Command:
    """Return the command without the prefixes that change nothing. Allow rules match this form."""
    words, variables = command.words, list(command.variables)
    for _ in range(DEEPEST_NESTING):
        wrapper = _INERT_WRAPPER.match(" ".join(word.source for word in words[:9]))
        if not wrapper:
            break
        words = words[wrapper[0].count(" ") :]
        while wrapper[0] == "env " and len(words) > 1 and is_inert(words[0]):
            words = words[1:]
    if len(words) > 1 and words[0].text == "git" and words[1].text in _INERT_GIT_OPTIONS:
        words = [words[0], *words[2:]]
    return Command(words, [variable for variable in variables if not is_inert(variable)])


def layers(command: Command, depth: int = 0) -> Iterator[Command | Line]:
    """Yield the command, and each command or script that it would run. Deny rules see them all."""
    if depth > DEEPEST_NESTING:
        raise TooComplex(f"nested more than {DEEPEST_NESTING} deep")
    yield command
    if program(command) == "git":
        yield Command([command.words[0], *_after_options(command.words[1:], _GIT)])
    if program(command) in _SHELLS and not _operands(command.words[1:]):
        yield Line(doubt="the shell takes its script from its input")
    inner = [Command(words) for words in _wrapped(command) if words]
    for script in _scripts(command):
        line = parse(" ".join(word.text for word in script))
        if any(word.computed for word in script):
            line = replace(line, doubt="the script is only known when it runs")
        yield line
        inner += [step for step in (*line.steps, *line.guesses) if isinstance(step, Command)]
    for each in inner:
        yield from layers(each, depth + 1)


def _wrapped(command: Command) -> Iterator[list[Word]]:
    name, rest = program(command), command.words[1:]
    if not rest or (name == "command" and rest[0].text in ("-v", "-V")):
        return
    if wrapper := _WRAPPERS.get(name):
        yield _after_options(rest, wrapper)
    elif wrapper := _WRAPPERS.get(f"{name} {rest[0].text}"):
        yield _after_options(rest[1:], wrapper)
    elif name in ("find", "fd"):
        start = None
        for index, word in enumerate([*rest, Word(";", ";")]):
            if start is not None and word.text in (";", "+"):
                yield rest[start:index]
                start = None
            elif start is None and re.fullmatch(r"--?exec(dir|-batch)?|-ok(dir)?|-[xX]", word.text):
                start = index + 1


def _scripts(command: Command) -> Iterator[list[Word]]:
    name, rest = program(command), command.words[1:]
    if name == "eval":
        yield rest
    elif name == "trap":
        yield rest[:1]
    elif name == "watch":
        yield [word for word in rest if " " in word.text]
    elif name in _SHELLS or name in ("env", "flock"):
        flag = "-S" if name == "env" else "-[a-zA-Z]*c[a-zA-Z]*|--command"
        from_flag = dropwhile(lambda word: not re.fullmatch(flag, word.text[:20]), rest)
        if script := _operands(list(from_flag))[:1]:
            yield script


def _operands(words: list[Word]) -> list[Word]:
    """Return the words that are not a shell's options.

    Unlike a wrapper's command, a script may start with `NAME=`, so such words are kept.
    """
    return [
        word
        for before, word in pairwise([Word("", ""), *words])
        if not (_SHELL_OPTION.fullmatch(word.text) or _VALUED_SHELL_OPTION.fullmatch(before.text))
    ]


def _after_options(words: list[Word], wrapper: _Wrapper) -> list[Word]:
    valued = wrapper.valued.split()
    index = 0
    while index < len(words):
        text = words[index].text
        if not (text.startswith("-") or _ASSIGNMENT.match(text)):
            break
        last_of_cluster = f"-{text[-1]}" if re.fullmatch(r"-[0a-zA-Z]{2,3}", text) else text
        index += 2 if last_of_cluster in valued and text[:2] not in set(valued) - {text} else 1
    return words[index + wrapper.operands :]
