"""A hook may run outside the sandbox, so the project's scripts that it names must be no way out."""

from __future__ import annotations

import glob
import hashlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from oceancode import CannotRun, Project, Rule, SetupFile, read_text
from oceancode_claude_formats.hooks.command_lines import LineReader, Named
from oceancode_claude_formats.hooks.handlers import Command, Handler

_IMPORT = re.compile(r"(?:^|[;:])[ \t]*+(?:from[ \t]++(\w+)|import[ \t]++([\w \t,.]++))", re.M)
_SCRIPT_NAME = re.compile(r"(?<![\w.-])[\w.-]{1,100}\.(?:sh|bash|py|[mc]?js|ts|rb|pl)\b")
_FOLDERS_OF_HOOKS = (".claude", ".oceancode")
MISSING = "missing"
_LARGEST = 200_000_000
_MOST = 100


@dataclass(frozen=True)
class Site:
    """Where a command runs."""

    root: Path
    project_dir: Path
    cwd: Path


def site_of(handler: Handler, project: Project, root: Path, cwd: Path) -> Site:
    """Choose the agent's tree and folder, unless the hook's scripts are not to be found there."""
    own = Site(root, root / handler.top.relative_to(project.root), cwd)
    sites = own, Site(root, own.project_dir, own.project_dir), *_usual_sites(handler, project)
    if not isinstance(handler.action, Command):
        return own
    named = ((site, named_by(handler.action, site).scripts) for site in sites)
    return next((site for site, scripts in named if all(map(os.path.lexists, scripts))), own)


def scripts_of(handler: Handler, project: Project) -> list[str]:
    """Return the files, from the root, that the hook runs now, or would run if they were made."""
    found = (name for site in _usual_sites(handler, project) for name in _scripts(handler, site))
    return list(dict.fromkeys(found))[:_MOST]


def pinned(handler: Handler, project: Project) -> dict[str, str]:
    """Return the digests that trust covers."""
    return {name: digest(project.root, name) for name in scripts_of(handler, project)}


def changed(handler: Handler, site: Site, project: Project) -> str:
    """Name a file that the hook would run, and that is new or is not what the user trusted."""
    for name, pin in handler.scripts.items():
        if pin not in ("", MISSING) and not os.path.lexists(project.root / name):
            return name
    for name in _scripts(handler, site):
        trusted = handler.scripts.get(name)
        if os.path.lexists(site.root / name) and trusted not in ("", digest(site.root, name)):
            return name
    return ""


def guards(handlers: list[Handler], project: Project) -> Iterator[SetupFile]:
    """Yield each script with a rule, so that no agent changes it unasked."""
    for name, handler in {name: each for each in handlers for name in each.scripts}.items():
        origin = f"for {name}, which a {handler.event.name} hook runs outside the sandbox,"
        rule = Rule("ask", "edit", f"./{glob.escape(name)}", origin)
        exists = os.path.lexists(project.root / name)
        yield SetupFile(project.root / name, ["a hook's script; edits ask"] * exists, rules=[rule])


def digest(root: Path, name: str) -> str:
    real = Path(os.path.realpath(root / name))
    if not real.is_relative_to(os.path.realpath(root)):
        return f"a link to {real}"
    with suppress(OSError):
        status = real.stat()
        if not real.is_file() or status.st_size > _LARGEST:
            return f"{status.st_size} bytes"
        return _hash(real, status.st_ino, status.st_size, status.st_ctime_ns)
    return MISSING


@lru_cache(maxsize=512)
def _hash(path: Path, *stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _usual_sites(handler: Handler, project: Project) -> list[Site]:
    folders = dict.fromkeys([project.cwd, handler.top])
    return [Site(project.root, handler.top, folder) for folder in folders]


def named_by(command: Command, site: Site) -> Named:
    reader = LineReader(site.project_dir, site.cwd)
    if command.args is None:
        reader.read_line(command.line)
    else:
        reader.read_words(command.argv(site.project_dir))
    return reader.named


def _scripts(handler: Handler, site: Site) -> list[str]:
    if not isinstance(handler.action, Command):
        return []
    named = named_by(handler.action, site)
    paths = [each for each in named.scripts[:_MOST] if not os.path.isdir(each)]  # noqa: PTH112
    paths += [each for path in paths for each in _handed_over_to(path)]
    code = [(path.parent, _text(path)) for path in paths if path.suffix == ".py"]
    paths += [each for source in (*code, *named.python_code[:_MOST]) for each in _imported(*source)]
    spellings = (Path(each) for path in paths for each in (path, os.path.realpath(path)))
    inside = (path for path in spellings if path.is_relative_to(site.root) and path != site.root)
    return list(dict.fromkeys(str(path.relative_to(site.root)) for path in inside))[:_MOST]


def _text(path: Path) -> str:
    with suppress(CannotRun):
        return read_text(path)
    return ""


def _handed_over_to(script: Path) -> list[Path]:
    """A script among hooks is often only a wrapper for the one beside it."""
    if not any(folder in script.parts for folder in _FOLDERS_OF_HOOKS):
        return []
    names = list(dict.fromkeys(_SCRIPT_NAME.findall(_text(script))))[:_MOST]
    return [script.parent / name for name in names if os.path.lexists(script.parent / name)]


def _imported(folder: Path, code: str) -> Iterator[Path]:
    """Python looks beside a script first, so a `json.py` that is put there would run too."""
    own = {name for names in _IMPORT.findall(code) for name in re.findall(r"\w+", "".join(names))}
    with suppress(OSError):
        for path in sorted(folder.iterdir()):
            module = path.name.partition(".")[0]
            if module in own or module in sys.stdlib_module_names:
                if path.suffix in (".py", ".pyc", ".so"):
                    yield path
                elif os.path.lexists(path / "__init__.py"):
                    yield path / "__init__.py"
