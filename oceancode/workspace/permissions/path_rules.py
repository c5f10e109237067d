"""Judges reading and editing a path, after its links are resolved."""

import glob
import os
import re
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from oceancode.paths import PROJECT_FOLDER, SETTINGS_FILE, config_dir, data_dir, main_tree, resolved
from oceancode.workspace.permissions import guards
from oceancode.workspace.permissions.guards import Guard, lies_in
from oceancode.workspace.permissions.private_keys import is_private_key
from oceancode.workspace.permissions.verdict import RuleSet, Verdict
from oceancode.workspace.permissions.wildcards import fnmatchcase
from oceancode.workspace.place import Place

Use = Literal["read", "edit", "list"]
"""`list` reveals only names and sizes. The `read` rules apply to it, but no `Guard` does."""

IN_ORIGINAL = "inside the original project; work in your own copy"
_LONGEST = 4096
_MOST_SPELT_OUT = 3
_ENV_FILE = re.compile(r"\.envrc|.*\.env|\.env[._-].*", re.DOTALL)
_ENV_SAMPLES = (".example", ".sample", ".template")


def absolute_globs(pattern: str, root: Path) -> list[str]:
    """Return what a `read` or `edit` pattern names, as the patterns of a sandbox's `Fence`."""
    return _globs_in_both(pattern, root, main_tree(root))


def _globs_in_both(pattern: str, root: Path, main: Path | None) -> list[str]:
    """A worktree's patterns mean what they do in the `main` tree, and the same files in its own."""
    if main is None:
        return _globs(pattern, root)
    theirs, ours = glob.escape(str(main)), glob.escape(str(root))
    found = _globs(pattern, main)
    twins = [ours + each[len(theirs) :] for each in found if f"{each}/".startswith(f"{theirs}/")]
    own = [] if _is_anchored(pattern) else _globs(pattern, root)
    return list(dict.fromkeys([*found, *twins, *own]))


def _globs(pattern: str, root: Path) -> list[str]:
    if not _can_exist(pattern):
        return []
    fixed, wild = _at_first_wildcard(pattern if _is_anchored(pattern) else f"./{pattern}")
    starts = (resolved(root / fixed), os.path.normpath(root / fixed))
    found = [str(Path(glob.escape(str(start)), wild)) for start in starts]
    if _at_any_depth(pattern) and not pattern.startswith("*"):
        found += [str(Path(glob.escape(str(top)), "*", pattern)) for top in (resolved(root), root)]
    return list(dict.fromkeys(form for each in found for form in _forms(each)))


class PathRules:
    """The path rules for one working tree. Make a new one each time, since links can change."""

    def __init__(self, read: RuleSet, edit: RuleSet, readable: Sequence[Path], place: Place):
        self.place = place
        self._rules = {"read": read, "list": read, "edit": edit}
        self._readable = readable
        self._anchored: dict[str, str] = {}
        self._main = place.main or main_tree(place.root)

    @cached_property
    def root(self) -> Path:
        return resolved(self.place.root)

    def judge(self, use: Use, path: Path) -> Verdict:
        if not _can_exist(path):
            return Verdict("deny", "not a valid path")
        real, typed = resolved(path), Path(os.path.normpath(path))
        given = use != "edit" and any(lies_in(real, each) for each in self._readable_folders)
        if not given and self._in_original(real):
            return Verdict("deny", IN_ORIGINAL)
        names = () if given or use == "list" else dict.fromkeys((real, typed))
        guard = next(filter(None, (self._guard(use, each) for each in names)), None)
        inside = lies_in(real, self.root)
        # The dot keeps consent to one file from covering its namesakes in other folders.
        exact = glob.escape(f"./{self._shown(real)}" if inside else str(real))
        in_main = self._main is not None and lies_in(real, self._main)
        spellings = {real, typed, _moved(real, self._main, self.root)}

        def touches(pattern: str) -> bool:
            # The real or the typed name may match, in any case, since macOS ignores case.
            return any(self._matches(pattern, each, fold=True) for each in spellings)

        def covers(pattern: str) -> bool:
            if guard and not guard.is_named_by(pattern):
                return False
            if in_main and use == "edit":  # A rule for the project is meant for the worktree.
                return pattern == exact
            return (inside or given or _is_anchored(pattern)) and self._matches(pattern, real)

        verdict = self._rules[use].decide(touches, covers, exact)
        if verdict is None and not (inside or given):
            verdict = Verdict("ask", "outside the project")
        verdict = verdict or (Verdict("ask", guard.reason) if guard else Verdict("allow"))
        if verdict.level == "ask":
            verdict.patterns, verdict.guarded = (exact,), bool(guard)
        return verdict

    @property
    def may_deny(self) -> bool:
        return self.place.original is not None or self._rules["read"].has("deny")

    def denial(self, path: Path) -> Verdict | None:
        """Return a denial if `path`, a word that might not be a path, names a forbidden file."""
        if _can_exist(path):
            verdict = self.judge("read", path)
            is_there = verdict.reason == IN_ORIGINAL or os.path.lexists(path)
            if verdict.level == "deny" and is_there and not verdict.only_readers:
                return verdict
        return None

    def fenced(
        self, use: Literal["read", "edit"], levels: Collection[str], *, leaving: bool = False
    ) -> list[str]:
        """Return the user's patterns of these `levels`, as the patterns of a sandbox's `Fence`."""
        rules, trees = self._rules[use], (self.place.root, self._main)
        granted = rules.granted if "ask" in levels and rules.has("ask") else ()
        opened = {each for pattern in granted for each in _globs_in_both(pattern, *trees)}
        found: list[str] = []
        others = [(r.pattern, r.level) for r in rules.others if r.reach == "all" and not leaving]
        for pattern, level in (*rules.levels.items(), *others):
            globs = _globs_in_both(pattern, *trees) if level in levels else []
            if level != "ask" or not opened.issuperset(globs):
                found += globs
        return list(dict.fromkeys(found))

    def _in_original(self, real: Path) -> bool:
        original = self.place.original
        if original is None or lies_in(real, self.root):
            return False
        return lies_in(str(real).lower(), str(resolved(original)).lower())

    @cached_property
    def _readable_folders(self) -> list[Path]:
        return [resolved(folder) for folder in self._readable]

    @cached_property
    def _own_files(self) -> list[str]:
        """The real paths of Ocean Code's own files, any of which may be a link into the project."""
        root, config = self.root, config_dir()
        named = [f"{root}/{SETTINGS_FILE}", f"{root}/{PROJECT_FOLDER}/modes", str(data_dir())]
        named += [str(config), f"{config}/{SETTINGS_FILE}", f"{config}/modes"]
        return [real for real in map(os.path.realpath, named) if not lies_in(root, real)]

    def _guard(self, use: Use, path: Path) -> Guard | None:
        shown = f"/{self._shown(path).lower()}/"
        name = path.name.lower()
        if "/.git/" in shown:
            return guards.GIT
        if _ENV_FILE.fullmatch(name) and not name.endswith(_ENV_SAMPLES):
            return guards.ENV
        if name == SETTINGS_FILE or f"/{PROJECT_FOLDER}/modes/" in shown:
            return guards.OWN
        if any(lies_in(path, each) for each in self._own_files):
            return guards.OWN
        if self._main and not lies_in(path, self.root) and _is_our_data(path):
            return guards.OWN
        if guard := guards.credential(path, self.root):
            return guard
        if use == "read":
            return guards.KEY if is_private_key(path, self.root) else None
        folders = {self.root, resolved(self.place.cwd)}
        return guards.hook_file(path, folders) or guards.home_setting(path, self.root)

    def _shown(self, path: Path) -> str:
        if not lies_in(path, self.root):
            return str(path)
        return str(path).removeprefix(str(self.root)).lstrip("/") or "."

    def _matches(self, pattern: str, path: Path, *, fold: bool = False) -> bool:
        """Return whether `pattern` matches `path` or a folder above it.

        A pattern without a slash applies at any depth.
        """
        if _is_anchored(pattern):
            pattern = self._anchor(pattern)
            # Unless it names this very tree, it was written with the project's path in mind.
            project = self._main or self.place.original
            is_for_project = project and not pattern.startswith(glob.escape(str(self.root)))
            subject = str(_moved(path, self.root, project) if is_for_project else path)
        else:
            subject = "/" + self._shown(path)
            pattern = f"{'/**' if _at_any_depth(pattern) else ''}/{os.path.normpath(pattern)}"
        if fold:
            subject, pattern = subject.lower(), pattern.lower()
        forms = set(_forms(pattern))
        return any(fnmatchcase(subject, form + end) for form in forms for end in ("", "/*"))

    def _anchor(self, pattern: str) -> str:
        """Return `pattern` made absolute, with the links before its first wildcard resolved."""
        if pattern not in self._anchored:
            fixed, wild = _at_first_wildcard(pattern)
            start = resolved((self._main or self.root) / fixed)
            self._anchored[pattern] = str(Path(glob.escape(str(start)), wild))
        return self._anchored[pattern]


def _moved(path: Path, source: Path | None, target: Path | None) -> Path:
    """Return the same file in another tree, or `path` itself if it does not lie in `source`."""
    if source and target and lies_in(path, source):
        return target / path.relative_to(source)
    return path


def _is_our_data(path: Path) -> bool:
    return lies_in(path, resolved(data_dir()))


def _at_first_wildcard(pattern: str) -> tuple[Path, Path]:
    """Split a pattern into the parts before the first that has a wildcard, and the rest."""
    parts = Path(os.path.expanduser(pattern)).parts  # noqa: PTH111 (never raises)
    wild = (index for index, part in enumerate(parts) if glob.escape(part) != part)
    fixed = next(wild, len(parts))
    return Path(*parts[:fixed]), Path(*parts[fixed:])


def _forms(pattern: str) -> tuple[str, ...]:
    """Return the spellings of a pattern in which `**` also stands for no folder at all."""
    first, *rest = pattern.split("/**/", _MOST_SPELT_OUT)
    forms = [first]
    for part in rest:
        forms = [f"{form}{joint}{part}" for form in forms for joint in ("/**/", "/")]
    return *forms, pattern.replace("/**/", "/")


def _at_any_depth(pattern: str) -> bool:
    return "/" not in pattern.rstrip("/") and not _is_anchored(pattern)


def _is_anchored(pattern: str) -> bool:
    return pattern.partition("/")[0] in ("", "~", "..") and _can_exist(pattern)


def _can_exist(path: Path | str) -> bool:
    try:
        name = os.fsencode(path)
    except UnicodeEncodeError:
        return False
    return 0 < len(name) <= _LONGEST and b"\0" not in name
