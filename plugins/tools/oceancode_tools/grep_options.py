"""Translates `grep -r` for ripgrep, in just the forms where the two find the same lines."""

import getopt
import locale
import os
import re
from contextlib import suppress
from fnmatch import fnmatchcase

from oceancode import ToolError, Workspace

_ALL_FILES = ("--no-config", "--no-ignore", "--hidden", "--no-heading", "--encoding=none")
_SHORT = "rIEFnilwxvqhHe:m:A:B:C:"
_LONG = ("recursive", "include=", "exclude=", "exclude-dir=")
_SAME = ("-n", "-i", "-l", "-w", "-x", "-v", "-q", "-F", "-H")
_COUNTED = ("-m", "-A", "-B", "-C")
# Alone or together, these make the two differ. getopt would take `--exclude` for `--exclude-dir`.
_DIFFERING = (
    *("--exclude", "-E -F", "-w -x", "-h -H", "-h -l"),
    *("-C -A", "-C -B", "-m -A", "-m -B", "-m -C"),
)
_NAME_GLOB = re.compile(r"(?!.*\*\*)[\w.*-]+", re.ASCII)

# The extended expressions on which the two agree. Groups do not nest or repeat.
_ATOM = r"""(?: [^\\.^$*+?()\[\]{}|] | \. | \\[\\.^$*+?()\[\]{}|]
              | \[ \^? (?!:) (?: a-z | A-Z | 0-9 | [\w\ .,:=/"'(){}] )+ \] )"""
_RUN = rf"(?: {_ATOM} (?: [*+?] | \{{[1-9]\}} )? )++"
_BRANCH = rf"\^? (?: {_RUN} | \( {_RUN} (?: \| {_RUN} )* \) )++ \$?"
_AGREED = re.compile(rf"{_BRANCH} (?: \| {_BRANCH} )*", re.VERBOSE)
_BASIC_TOKEN = re.compile(r"\[\^?[^]]*\]|\\?.")


async def for_ripgrep(arguments: list[str], workspace: Workspace) -> list[str] | None:
    try:
        options, paths = getopt.gnu_getopt(arguments, _SHORT, _LONG)
    except getopt.GetoptError:
        return None
    given = {name for name, _ in options}
    patterns = [value for name, value in options if name == "-e"]
    if not patterns:
        patterns, paths = paths[:1], paths[1:]
    if not (patterns and given & {"-r", "--recursive"} and _same_characters()):
        return None
    if any(given.issuperset(each.split()) for each in _DIFFERING):
        return None
    if ("--include" in given and not paths) or not await _suits_ripgrep(workspace, paths):
        return None
    expressions = [_expression(pattern, given) for pattern in patterns]
    flags, filters = _flags(options, given), _filters(options, paths)
    if flags is None or filters is None or None in expressions:
        return None
    return [*_ALL_FILES, *flags, *filters, *(f"--regexp={e}" for e in expressions), "--", *paths]


async def _suits_ripgrep(workspace: Workspace, paths: list[str]) -> bool:
    """Whether the two programs treat these paths alike."""
    with suppress(ToolError):
        if paths:  # A file that is named is not filtered, and has no name before its lines.
            kinds = [path != "-" and (await workspace.stat(path)).kind for path in paths]
            return all(kind == "folder" for kind in kinds)
        # Given no path, ripgrep makes an error of having no file to search.
        return workspace.may_read(".") and await _holds_a_file(workspace)
    return False


async def _holds_a_file(workspace: Workspace) -> bool:
    for name in await workspace.entries():
        file = await workspace.stat(f"./{name}")
        if file.kind == "file" and file.path == workspace.cwd / name:  # Neither follows a link.
            return True
    return False


def _same_characters() -> bool:
    """ripgrep takes text for UTF-8. grep goes by the locale."""
    return locale.getencoding().upper() == "UTF-8" and "POSIXLY_CORRECT" not in os.environ


def _expression(pattern: str, given: set[str]) -> str | None:
    if not (pattern and pattern.isascii() and pattern.isprintable()):
        return None
    if "-w" in given and not re.fullmatch(r"\w+", pattern):
        return None
    if "-F" in given:
        return pattern
    if "-E" not in given:
        pattern = _BASIC_TOKEN.sub(lambda token: _extended(token[0]), pattern)
    return pattern if _AGREED.fullmatch(pattern) else None


def _extended(token: str) -> str:
    """Translate a token of a basic expression, where `|(){}+?` are special after a backslash."""
    if len(token) <= 2 and token[-1] in "|(){}+?":
        return token[1:] or f"\\{token}"
    return token


def _flags(options: list[tuple[str, str]], given: set[str]) -> list[str] | None:
    counts = {name: value for name, value in options if name in _COUNTED}
    if not all(re.fullmatch(r"[1-9][0-9]{0,5}", value) for value in counts.values()):
        return None
    flags = [name for name in _SAME if name in given] + [name + n for name, n in counts.items()]
    return flags + ["--no-filename"] * ("-h" in given) + ["--binary"] * ("-I" not in given)


def _filters(options: list[tuple[str, str]], paths: list[str]) -> list[str] | None:
    included = [value for name, value in options if name == "--include"]
    excluded = [value for name, value in options if name == "--exclude-dir"]
    if not all(map(_NAME_GLOB.fullmatch, included + excluded)):
        return None
    named = [part for path in paths for part in path.split("/")]
    if any(fnmatchcase(part, pattern) for part in named for pattern in excluded):
        return None
    return [f"--glob={each}" for each in included] + [f"--glob=!{each}/" for each in excluded]
