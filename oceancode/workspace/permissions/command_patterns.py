"""Matches a rule's pattern against a command, and suggests the pattern that consent would add."""

import glob
import re
from collections.abc import Callable

from oceancode.workspace.permissions import readers
from oceancode.workspace.permissions.shell_line import Command
from oceancode.workspace.permissions.wildcards import fnmatchcase
from oceancode.workspace.permissions.wrappers import is_wrapper, program

# Consent to one call of these programs says nothing about the next call.
_ONE_CALL_AT_A_TIME = re.compile(
    r"rm|rmdir|mv|cp|ln|dd|tee|truncate|shred|ch(mod|own|grp)|(p?kill|killall)|curl|wget|ssh|scp"
    r"|rsync|nc|tar|unzip|eval|source|\.|trap|alias|export|declare|local|readonly|typeset|unset"
    r"|cd|pushd|popd|read|shopt"
)
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|ruby|perl|php|bash|sh|zsh")
_HAS_SUBCOMMANDS = re.compile(
    r"git|gh|npm|npx|pnpm|yarn|bun|pip3?|pipx|uvx?|poetry|pdm|conda|cargo|go|make|just|bundle"
    r"|gem|dotnet|mvn|gradlew?|docker|podman|kubectl|helm|terraform|aws|gcloud|az|apt(-get)?|brew"
    r"|systemctl|oceancode"
)
_NEEDS_ONE_MORE = re.compile(r"run|exec|-m|compose|pip|tool|stash|remote|pr|issue|repo")
_NAME = re.compile(r"[\w./][\w./:@+-]*")


def touching(commands: list[Command]) -> Callable[[str], bool]:
    """Return the test for a deny or ask pattern. It ignores variables and a program's folder."""
    texts = set()
    for command in commands:
        texts |= _spellings(command) | _spellings(Command(command.words))
        texts.add(" ".join([program(command), *(word.text for word in command.words[1:])]))
    return lambda pattern: _matches(pattern, texts)


def covering(commands: list[Command], risky_option: str) -> Callable[[str], bool]:
    """Return the test for an allow pattern. Any pattern but `*` must name the `risky_option`."""
    texts = {text for command in commands for text in _spellings(command)}

    def covers(pattern: str) -> bool:
        if pattern != "*" and not any(word.startswith(risky_option) for word in pattern.split()):
            return False
        if pattern.endswith("*") and pattern[-2:-1].isalnum():  # `ls*` must not cover `lsof`.
            pattern = f"{pattern[:-1]} *"
        return _matches(pattern, texts)

    return covers


def suggestion(command: Command) -> str | None:
    """Return a pattern for this command and similar ones, or None if only this line will do."""
    sources = [word.source for word in command.words]
    length = _identifying_words(program(command), sources)
    identifying = sources[:length]
    if (
        not identifying
        or len(identifying) < length
        or any(word.computed for word in command.variables)
    ):
        return None
    if not all(_NAME.fullmatch(source) or source == "-m" for source in identifying):
        return None
    start = glob.escape(" ".join([*(word.source for word in command.variables), *identifying]))
    return f"{start}*" if start[-1].isalnum() else f"{start} *"


def _identifying_words(name: str, sources: list[str]) -> int:
    """Return how many leading words say what kind of thing the command does.

    Zero means that every word matters.
    """
    if _INTERPRETER.fullmatch(name) or _HAS_SUBCOMMANDS.fullmatch(name):
        if not sources[1:] or not _NEEDS_ONE_MORE.fullmatch(sources[1]):
            return 2
        if sources[1] in ("run", "exec", "-m") and sources[2:]:
            inner = _identifying_words(sources[2], sources[2:]) if len(sources) < 50 else 0
            return inner and 2 + inner
        return 3
    broad = _ONE_CALL_AT_A_TIME.fullmatch(name) or is_wrapper(name) or readers.is_known(name)
    return 0 if broad else 1


def _spellings(command: Command) -> set[str]:
    """Return the command both as it was typed and without its quotes."""
    variables = [word.source for word in command.variables]
    return {
        " ".join([*variables, *(word.source for word in command.words)]),
        " ".join([*variables, *(word.text for word in command.words)]),
    }


def _matches(pattern: str, texts: set[str]) -> bool:
    without_arguments = pattern.removesuffix(" *")
    return any(fnmatchcase(each, pattern) or fnmatchcase(each, without_arguments) for each in texts)
