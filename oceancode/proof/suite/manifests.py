"""Manifests hold both what the code needs and how the tests are run.

The copy gets the start's manifest, with only the listed keys taken from the new one. So a key that
nobody thought of goes back.
"""

import configparser
import copy
import io
import json
import tomllib
from collections.abc import Callable
from typing import Any

from oceancode.proof.suite.conventions import name_of
from oceancode.proof.suite.tree import as_text

Table = dict[str, Any]
Keys = dict[str, "Keys | bool"]
"""For each key, whether the new value is taken, or the same for its own keys. `*` is any other."""

_UNREADABLE = (ValueError, TypeError, RecursionError, configparser.Error)


def _taken(names: str) -> Keys:
    return dict.fromkeys(names.split(), True)


_ENTRY_POINTS: Keys = {"*": True, "pytest11": False}
_CARGO_NEEDS = _taken("dependencies build-dependencies dev-dependencies")
_CARGO_TARGET = _taken("name path crate-type proc-macro")
_KEYS: dict[str, Keys] = {
    "pyproject.toml": {
        **_taken("build-system dependency-groups"),
        "project": {"*": True, "entry-points": _ENTRY_POINTS},
        "tool": {
            **_taken("setuptools setuptools_scm flit maturin uv"),
            "poetry": {"*": True, "plugins": _ENTRY_POINTS},
            "hatch": _taken("build metadata version"),
            "pdm": _taken("build dev-dependencies version"),
        },
    },
    "setup.cfg": {
        **_taken("metadata options options.extras_require options.package_data"),
        **_taken("options.packages.find options.data_files"),
        "options.entry_points": _ENTRY_POINTS,
    },
    "package.json": _taken(
        "name version description keywords author license repository homepage bugs private type "
        "main module browser types typings exports imports bin files engines sideEffects "
        "dependencies devDependencies peerDependencies peerDependenciesMeta optionalDependencies "
        "workspaces"
    ),
    "composer.json": _taken("name version description license require require-dev autoload bin"),
    "deno.json": _taken("name version exports imports"),
    "cargo.toml": {
        **_CARGO_NEEDS,
        **_taken("features patch bin"),
        "package": _taken(
            "name version edition rust-version authors description documentation readme homepage "
            "repository license license-file keywords categories publish include exclude build "
            "links default-run"
        ),
        "lib": _CARGO_TARGET,
        "target": {"*": _CARGO_NEEDS},
        "workspace": _taken("members dependencies package resolver"),
    },
}
_GROWING = (
    ("workspaces",),
    ("workspace", "members"),
    ("features", "default"),
    ("dev-dependencies",),
)
"""To take something out of one of these would take tests away, or what they need."""


def is_manifest(path: str) -> bool:
    return name_of(path).lower() in _KEYS


def for_the_copy(
    path: str, old: bytes | None, new: bytes | None, exists: Callable[[str], bool]
) -> bytes | None:
    """What the manifest holds in the copy, which is `new` if only the code's needs changed.

    `exists` says whether a path from the manifest's folder is there now.
    """
    if new is None or new == old:
        return old
    name = name_of(path).lower()
    try:
        before = _load(name, as_text(old)) if old is not None else {}
        after = _load(name, as_text(new))
        merged = _merge(before, copy.deepcopy(after), _KEYS[name])
        for keys in _GROWING:
            _keep_removed(before, merged, keys)
        if name == "cargo.toml":
            _keep_cargo_targets(before, merged, exists)
        if _pruned(merged) == _pruned(after):
            return new
        return old if _pruned(merged) == _pruned(before) else _dump(name, merged).encode()
    except (*_UNREADABLE, AttributeError):
        return old


def runner_text(path: str, text: str) -> str:
    """The text of a settings file, less a manifest's scripts and what is about the code."""
    if not is_manifest(path):
        return text
    name = name_of(path).lower()
    try:
        rest = _merge(_load(name, text), {}, _KEYS[name] | {"scripts": True})
        return (
            _dump(name, rest) if name.endswith(".cfg") else json.dumps(rest, indent=0, default=str)
        )
    except _UNREADABLE:
        return text


def _merge(old: Table, new: Table, keys: Keys) -> Table:
    merged = {}
    for key in {**old, **new}:
        rule = keys.get(key, keys.get("*", False))
        tables = old.get(key, {}), new.get(key, {})
        if isinstance(rule, dict) and all(isinstance(each, dict) for each in tables):
            if (inner := _merge(*tables, rule)) or key in old:
                merged[key] = inner
        elif key in (source := new if rule is True else old):
            merged[key] = source[key]
    return merged


def _keep_removed(old: Table, merged: Table, keys: tuple[str, ...]) -> None:
    *tables, key = keys
    for table in tables:
        if table not in old:
            return
        old, merged = old[table], merged.setdefault(table, {})
    was, now = old.get(key), merged.get(key)
    if isinstance(was, dict):
        merged[key] = was | (now if isinstance(now, dict) else {})
    elif isinstance(was, list):
        now = now if isinstance(now, list) else []
        kept = set(map(repr, now))
        merged[key] = now + [each for each in was if repr(each) not in kept]


def _keep_cargo_targets(old: Table, merged: Table, exists: Callable[[str], bool]) -> None:
    features = merged.get("features", {})
    for name, needs in old.get("features", {}).items():
        if name in features.get("default", ()):
            features.setdefault(name, needs)
    # A library that is pointed away from a file that is still there leaves its tests behind.
    root = old.get("lib", {}).get("path", "src/lib.rs")
    if old and exists(root) and merged.get("lib", {}).get("path", "src/lib.rs") != root:
        merged.setdefault("lib", {})["path"] = root
    bins = {each.get("name"): each for each in old.get("bin", ())}
    if "bin" in merged:
        merged["bin"] = [
            _merge(bins.get(each.get("name"), {}), each, _CARGO_TARGET) for each in merged["bin"]
        ]


def _pruned(table: Table) -> Table:
    """`table` without the empty tables that a merge may leave, of which only pytest's matter."""
    kept = {}
    for key, value in table.items():
        if isinstance(value, dict) and "pytest" not in key and not (value := _pruned(value)):
            continue
        kept[key] = value
    return kept


def _load(name: str, text: str) -> Table:
    if name.endswith(".toml"):
        return tomllib.loads(text)
    if name.endswith(".json"):
        return {**json.loads(text)}
    parser = _ini_parser()
    parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}


def _dump(name: str, table: Table) -> str:
    if name.endswith(".toml"):
        import tomli_w

        return tomli_w.dumps(table)
    if name.endswith(".json"):
        return json.dumps(table, indent=2) + "\n"
    parser, text = _ini_parser(), io.StringIO()
    parser.read_dict(table)
    parser.write(text)
    return text.getvalue()


def _ini_parser() -> configparser.ConfigParser:
    # With no default section, `[DEFAULT]` is one more table that goes back.
    parser = configparser.ConfigParser(interpolation=None, default_section="")
    parser.optionxform = str  # type: ignore[method-assign, assignment]
    return parser
