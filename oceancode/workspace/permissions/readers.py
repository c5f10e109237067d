"""Knows which commands only read, and which of their arguments are paths."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile
from typing import Literal

from oceancode.records import record

_ADDRESS = r"(?:\d+(?:~\d+)?|\$|\+\d+|/(?:[^/\\\[\n]|\\.|\[[^]/\\\[\n]+\])*+/I?)"
_PART = r"(?:(?!(?P=mark))[^\\\[\n]|\\.|\[(?:(?!(?P=mark))[^]\\\[\n])+\])*+"
_SUBSTITUTE = rf"s(?P<mark>[/|#,:@]){_PART}(?P=mark){_PART}(?P=mark)[gpiI\d]*"
# This matches scripts that only print, delete and substitute. sed's other commands can write files
# and run programs.
_SAFE_SED = re.compile(
    rf"(?:[\s;{{}}]*+(?:{_ADDRESS}(?:,{_ADDRESS})?)? *!? *"
    rf"(?:\{{|(?:[pdq=l]|{_SUBSTITUTE}) *(?=[;}}\n]|$)))*[\s;}}]*"
)
_UNSAFE_AWK = re.compile(r"system|getline|ARG[VC]|SYMTAB|[|@]|\\\n|print.*>", re.DOTALL)
_MOST_SCRIPT = 2000


@record
class Effect:
    """What one call of a known command does."""

    paths: list[str] = field(default_factory=list)
    use: Literal["read", "list"] = "read"
    risky: str = ""
    """An option that makes the command write or run something, if the call has one."""
    reads_only: bool = True
    walked: list[str] = field(default_factory=list)
    """The paths beneath which the command reads or lists everything."""
    without_links: str = ""
    """If the command follows the links that it meets there, how to make it leave them."""


@dataclass(frozen=True)
class _Reader:
    """Describes a command's options, in lists separated by spaces.

    An argument that is not known to be text counts as a path.
    """

    risky: str = ""
    text: str = ""
    """The options whose value is not a path."""
    files: str = ""
    """The options whose value is a path."""
    use: Literal["read", "list"] = "read"
    script: Callable[[str], object] | None = None
    """If the first operand is a pattern or a program, this function says whether it only reads."""
    writes_last: bool = False
    """True if a word after the first operand names a file to write."""
    walks: str | Literal[True] = ""
    """The options that make it descend into folders, or True if it always does."""
    follows: str = ""
    """The options that make it follow the links in those folders."""


def _is_safe_sed(script: str) -> bool:
    return 0 < len(script) < _MOST_SCRIPT and bool(_SAFE_SED.fullmatch(script))


def _is_safe_awk(script: str) -> bool:
    return len(script) < _MOST_SCRIPT and not _UNSAFE_AWK.search(script.replace("||", ""))


def _any_script(_: str) -> bool:
    return True


_SEARCH_TEXT = "-e -m -A -B -C --regexp --max-count --context --after-context --before-context"
_GREP = _Reader(
    text=f"{_SEARCH_TEXT} -d --directories --exclude --exclude-dir",
    files="-f --include",
    script=_any_script,
    walks="-r -R -d --recursive --dereference-recursive --directories",
    follows="-R -S --dereference-recursive",
)
_NAMES_FROM_FILE = "--files0-from"
_READERS = {
    **dict.fromkeys(("cat", "tac", "nl", "rev", "cmp", "comm", "fold", "expand"), _Reader()),
    **dict.fromkeys(("od", "hexdump", "strings"), _Reader()),
    **dict.fromkeys(("md5sum", "sha1sum", "sha256sum", "shasum"), _Reader("-c --check")),
    **dict.fromkeys(("head", "tail"), _Reader(text="-n -c")),
    **dict.fromkeys(("grep", "egrep", "fgrep"), _GREP),
    **dict.fromkeys(("stat", "readlink", "realpath", "df"), _Reader(use="list")),
    "awk": _Reader(
        "-f -e -E -i -l -o -p -d -D -W --file --source --exec --include --load"
        " --pretty-print --profile --dump-variables --debug",
        text="-F -v",
        script=_is_safe_awk,
    ),
    "column": _Reader(text="-s"),
    "cut": _Reader(text="-d -f -c -b --delimiter"),
    "diff": _Reader(text="-x -I --exclude", files="-X", walks=True),
    "du": _Reader(
        _NAMES_FROM_FILE,
        text="-d --exclude",
        files="-X",
        use="list",
        walks=True,
        follows="-L --dereference",
    ),
    "file": _Reader("-C -f --compile --files-from", files="-m"),
    "jq": _Reader(files="-f -L", script=lambda script: not re.search("import|include", script)),
    "ls": _Reader(use="list", walks="-R --recursive", follows="-L --dereference"),
    "paste": _Reader(text="-d"),
    "rg": _Reader(
        "--pre --hostname-bin -z --search-zip",
        text=f"{_SEARCH_TEXT} -t -T -r -M -j -d -E --type --type-not --replace",
        files="-f -g --glob --iglob --ignore-file",
        script=_any_script,
        walks=True,
        follows="-L --follow",
    ),
    "sed": _Reader("-i -I -f -l --in-place --file", text="-e --expression", script=_is_safe_sed),
    "sort": _Reader(
        f"-o -T --output --temporary-directory --compress-program {_NAMES_FROM_FILE}", text="-t -k"
    ),
    "tree": _Reader("-o -R", text="-L -I -P", use="list", walks=True, follows="-l"),
    "uniq": _Reader(text="-f -s -w", writes_last=True),
    "wc": _Reader(_NAMES_FROM_FILE, use="list"),
    "xxd": _Reader(writes_last=True),
}
# These commands open no file, whatever their arguments.
HARMLESS = frozenset(
    {"echo", "true", "false", ":", "pwd", "exit", "sleep", "seq", "yes", "tr", "basename"}
    | {"dirname", "which", "type", "uname", "whoami", "id", "nproc"}
)
# These commands open no file as long as their arguments have the given form.
_HARMLESS_FORMS = {
    "command": re.compile(r"-[vV] .*"),
    "date": re.compile(r"(-[uR] ?|-I\w* ?)*(\+(?!.* -).*)?"),
    "printf": re.compile(r"(?!-v|.*%[-+#\d.hlLjzt ]*n).*", re.DOTALL),
    "set": re.compile(r"([-+][eux]*(o (pipefail|errexit|nounset))? ?){1,4}"),
}

_FIND_RISKY = re.compile(r"-(delete|exec|execdir|ok|okdir|fprint.*|fls|files0-from)")
_FIND_TEXT = re.compile(r"-(i?(name|path|regex|wholename|lname)|printf|perm)")

_GIT = _Reader(
    "--output --ext-diff --dirty --broken --help",
    text="--format --pretty --grep --author --since --until --exclude",
    files="-O -X",
    walks="--no-index",
)
_GIT_READERS = {
    **dict.fromkeys(("diff", "log", "show", "blame", "shortlog", "cat-file", "diff-tree"), _GIT),
    **dict.fromkeys(("rev-parse", "rev-list", "merge-base", "describe", "name-rev"), _GIT),
    **dict.fromkeys(("show-ref", "for-each-ref", "stash list", "stash show", "reflog show"), _GIT),
    **dict.fromkeys(
        ("status", "ls-files", "ls-tree", "check-ignore"), _Reader("--help", use="list")
    ),
    "grep": _Reader(
        "-O --open-files-in-pager --help",
        text=_SEARCH_TEXT,
        files="-f",
        script=_any_script,
        walks="--no-index --untracked",
    ),
}
_GIT_LISTINGS = re.compile(
    r"branch( (-[arv]+|--(all|remotes|verbose|show-current|list|merged|no-merged|sort=\S+)))*"
    r"|(branch --(list|contains|merged|no-merged)|tag -l|tag --list)( [^-\s]\S*)*|tag|remote( -v)?"
    r"|remote get-url \w+|worktree list|reflog( -n \d+| -\d+)?|--version"
)


def effect_of(name: str, arguments: list[str]) -> Effect | None:
    """Return what this call does, or None if the command is not known to read."""
    if name in _HARMLESS_FORMS:
        return Effect() if _HARMLESS_FORMS[name].fullmatch(" ".join(arguments)) else None
    if name in _READERS:
        effect = _read_arguments(_READERS[name], arguments)
        if name == "diff" and "--no-dereference" not in arguments:
            effect.without_links = "add --no-dereference"
        return effect
    return _OWN_GRAMMARS[name](arguments) if name in _OWN_GRAMMARS else None


def is_known(name: str) -> bool:
    return name in _READERS or name in _HARMLESS_FORMS or name in _OWN_GRAMMARS


def reads_with_any_arguments(name: str) -> bool:
    reader = _READERS.get(name)
    return reader is not None and (
        reader is _GREP or not (reader.risky or reader.files or reader.script or reader.writes_last)
    )


def _read_arguments(reader: _Reader, arguments: list[str]) -> Effect:
    # Each word is also checked alone, in case we mistake a risky option for another's value.
    alone = (option for each in arguments for option, _ in _options(reader, [each]) if option)
    risky = next((option for option in alone if _is_among(option, reader.risky)), "")
    result = Effect(use=reader.use, risky=risky)
    operands, scripts = [], []
    script_given = False
    for option, value in _options(reader, arguments):
        if not option:
            operands.append(value)
        elif "-e" in reader.text.split() and _is_among(option, "-e --regexp --expression"):
            script_given = True
            scripts.append(value)
        else:
            script_given |= _is_among(option, "-f --file --files --from-file")
            if value and option not in reader.text.split() and not value.startswith("!"):
                result.paths.append(value)
    if reader.script and not script_given:
        scripts, operands = operands[:1], operands[1:]
    result.paths += operands
    given = [option for option, _ in _options(reader, arguments) if option]
    if reader.walks is True or any(_is_among(option, reader.walks) for option in given):
        result.walked = operands or ["."]
        if follows := next((each for each in given if _is_among(each, reader.follows)), ""):
            instead = "use grep -r in place of" if reader is _GREP else "leave out"
            result.without_links = f"{instead} {follows}"
    result.reads_only = (
        not result.risky
        and not (reader.writes_last and operands and operands != arguments[-1:])
        and all(map(reader.script or _any_script, scripts))
    )
    return result


def _options(reader: _Reader, arguments: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each option with its value, as getopt reads them. An operand's option is ""."""
    valued = f"{reader.text} {reader.files}".split()
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            yield from (("", operand) for operand in rest)
        elif argument.startswith("--"):
            option, equals, value = argument.partition("=")
            # git's --pretty and the like take a value only after an equals sign.
            takes_next = not equals and option in valued and reader is not _GIT
            yield option, next(rest, "") if takes_next else value
        elif argument.startswith("-") and argument != "-":
            for index, letter in enumerate(argument[1:], start=2):
                if f"-{letter}" in valued:
                    yield f"-{letter}", argument[index:] or next(rest, "")
                    break
                yield f"-{letter}", ""
        else:
            yield "", argument


def _is_among(option: str, options: str) -> bool:
    """Return whether `option` is one of `options`, or an abbreviation of one."""
    return any(each.startswith(option) for each in options.split() if each[:2] == option[:2])


def _find(arguments: list[str]) -> Effect:
    risky = next(filter(_FIND_RISKY.fullmatch, arguments), "")
    paths = [
        argument
        for before, argument in zip(["", *arguments], arguments, strict=False)
        if not argument.startswith("-") and not _FIND_TEXT.fullmatch(before)
    ]
    after_options = dropwhile(re.compile(r"-[HLPEXdsx]+|-O\d|--").fullmatch, arguments)
    starts = list(takewhile(lambda each: not each.startswith(("-", "(", "!")), after_options))
    follows = next(filter(re.compile(r"-[HEXdsx]*L[EXdsx]*|-follow").fullmatch, arguments), "")
    remedy = follows and f"leave out {follows}"
    return Effect(paths, "list", risky, not risky, starts or ["."], remedy)


def _test(arguments: list[str]) -> Effect:
    # `test -v` evaluates an array's subscript, which can run a command.
    risky = "-v" if "-v" in arguments else ""
    return Effect(arguments, "list", risky, reads_only=not risky)


def _git(arguments: list[str]) -> Effect | None:
    folder = ""
    if arguments[:1] == ["-C"] and arguments[1:]:
        folder, arguments = f"{arguments[1]}/", arguments[2:]
    if arguments[:1] == ["--no-pager"]:
        arguments = arguments[1:]
    if _GIT_LISTINGS.fullmatch(" ".join(arguments)):
        return Effect([folder] if folder else [], "list")
    if arguments and re.match(r"-c|--config-env|--exec-path", arguments[0]):
        return Effect(risky=arguments[0], reads_only=False)
    for length in (1, 2):
        if reader := _GIT_READERS.get(" ".join(arguments[:length])):
            result = _read_arguments(reader, arguments[length:])
            named = [path for path in result.paths if not path.startswith((":!", ":^", ":(exc"))]
            named += [path.partition(":")[2].lstrip("/") for path in named if ":" in path]
            result.paths = [
                each if each.startswith("/") else folder + each for each in ["", *named]
            ]
            result.walked = [posixpath.join(folder, each) for each in result.walked]
            return result
    return None


_OWN_GRAMMARS = {"git": _git, "find": _find, "test": _test, "[": _test}
