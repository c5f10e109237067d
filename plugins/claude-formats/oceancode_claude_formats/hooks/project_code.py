"""Tells whether a hook may run code of the project, which an agent can change unasked.

`make` runs the Makefile, and a linter loads the project's plugins. No list could hold all such
programs, so the list is of those that are known not to.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from oceancode_claude_formats.hooks.command_lines import INTERPRETERS, SHELLS, LineReader, Named
from oceancode_claude_formats.hooks.handlers import Command, Handler
from oceancode_claude_formats.hooks.scripts import Site, named_by

_PLAIN = re.compile(
    r"""\[|test|true|false|echo|printf|pwd|cd|read|wait|type|command|kill|sleep|date|seq|expr|bc|yes
    |cat|tac|head|tail|tee|wc|cut|paste|tr|sort|uniq|rev|nl|fold|column|cmp|diff|comm|od|xxd|dd
    |[ef]?grep|rg|sed|[gm]?awk|jq|yq|ls|find|fd|stat|file|du|df|which|basename|dirname|realpath
    |readlink|mkdir|rmdir|touch|cp|mv|rm|ln|chmod|mktemp|base64|md5|(md5|sha\d*)sum|uuidgen|iconv
    |env|printenv|time|timeout|nice|nohup|setsid|stdbuf|xargs|sudo|id|whoami|hostname|uname|ps|pgrep
    |tty|tput|git|gh|curl|wget|nc|ssh|mail|sqlite3|logger|tmux|screen|zellij|kitty|wezterm
    |notify-send|dunstify|terminal-notifier|osascript|ntfy|apprise|open|xdg-open|pbcopy|xclip
    |wl-copy|say|spd-say|espeak(-ng)?|(af|pa|a|ff|pw-)?play|mpv|canberra-gtk-play|\w+\.exe
    |(python|pypy)[\d.]*""",
    re.X,
)
_START = re.compile(
    r"""(?:\bsubprocess\.(?:run|call)|\b(?:Popen|check_output|check_call|getoutput|system|popen)
    |(?<![.\w])(?:run|exec|spawn)|\b(?:exec|spawn)(?:File)?Sync|\bexecFile|\bBun\.spawn)
    \(\s*+\[?\s*+(?:f?(["'`])(.*?)\1)?""",
    re.X,
)
_PACKAGE = re.compile(r"""(?:\brequire\(|\bimport\(|\bfrom )\s*+["'](?!node:)([@\w][\w.@-]*)""")
_OWN_FOLDER = re.compile(r'\$\(dirname "?\$\{?(?:0|BASH_SOURCE)[^)]*+\)')
_STANDALONE = re.compile(r"^# /// script", re.M)
"""With this header, `uv run` leaves the project's environment alone."""
_LONGEST = 200_000
_MOST = 100


def project_code_in(handler: Handler, site: Site, search_path: str | None) -> str:
    """Name the program or file through which the hook may run such code, if there is one."""
    assert isinstance(handler.action, Command)
    named = named_by(handler.action, site)
    seen = set[Path]()
    is_standalone = False
    for script in named.scripts:  # This list grows, as the scripts in it are read.
        if script in seen or len(seen) == _MOST or not (text := _text(script)):
            continue
        seen.add(script)
        if _is_inside(script, site) and _name(script, site) not in handler.scripts:
            return script.name
        is_standalone |= bool(_STANDALONE.search(text))
        if unknown := _read(script, text, named, site):
            return unknown
    for _, code in named.python_code:
        if unknown := _read_code(code, named, site):
            return unknown
    programs = (each for each in named.programs if not (each == "uv" and is_standalone))
    return next(chain(named.modules, _unknown(programs, site, search_path)), "")


def _unknown(programs: Iterator[str], site: Site, search_path: str | None) -> Iterator[str]:
    for word in programs:
        name = word.rpartition("/")[2]
        if "/" in word:
            path = site.cwd / word
            if os.path.isfile(path) and _text(path):  # noqa: PTH113 (This one never raises.)
                continue  # It is a script, which has been read.
            found = shutil.which(path)
        else:
            found = shutil.which(word, path=search_path)
        is_plain = name in INTERPRETERS or _PLAIN.fullmatch(name)
        if found and (not is_plain or _is_inside(site.cwd / found, site)):
            yield name


def _read(script: Path, text: str, named: Named, site: Site) -> str:
    """Add what a script runs to `named`. Return its name if that cannot be told."""
    first = text.partition("\n")[0]
    launcher = first.removeprefix("#!").split() if first.startswith("#!") else []
    reader = LineReader(site.project_dir, site.cwd, named)
    reader.read_words(launcher)
    is_shell = any(each.rpartition("/")[2] in SHELLS for each in launcher)
    if is_shell or (not launcher and script.suffix in ("", ".sh", ".bash")):
        reader.read_line(_OWN_FOLDER.sub(lambda _: str(script.parent), text))
        return ""
    return script.name if _read_code(text, named, site) else ""


def _read_code(code: str, named: Named, site: Site) -> str:
    """Add what code other than the shell's runs to `named`. Name what cannot be followed."""
    for package in _PACKAGE.findall(code):
        if os.path.lexists(site.root / "node_modules" / package):
            return str(package)
    for _, line in _START.findall(code):
        if not line:
            return "a computed command"
        LineReader(site.project_dir, site.cwd, named).read_line(line)
    return ""


def _is_inside(path: Path, site: Site) -> bool:
    spellings = (os.path.normpath(path), os.path.realpath(path))
    return any(Path(each).is_relative_to(site.root) for each in spellings)


def _name(path: Path, site: Site) -> str:
    spelt = path if path.is_relative_to(site.root) else Path(os.path.realpath(path))
    return str(spelt.relative_to(site.root))


def _text(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(_LONGEST)
            return "" if b"\0" in start else start.decode(errors="replace")
    return ""
