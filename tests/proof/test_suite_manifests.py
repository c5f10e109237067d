"""What a manifest holds in the copy: the start's, with what the new code needs."""

import configparser
import json
import tomllib

import pytest

from tests.proof.changed_tree import touched_by

PYPROJECT = '[project]\nname = "a"\nversion = "1"\n[tool.pytest.ini_options]\naddopts = "-q"\n'
CARGO = """
[package]
name = "a"
version = "1.0.0"
[features]
default = ["more"]
more = []
[workspace]
members = ["b"]
[dev-dependencies]
c = "1"
[[bin]]
name = "a"
"""
PACKAGE = '{"version": "1", "scripts": {"test": "jest"}}'
SETUP = "[metadata]\nversion = 1\n[tool:pytest]\naddopts = -q\n"
START = {
    "pyproject.toml": PYPROJECT,
    "Cargo.toml": CARGO,
    "package.json": PACKAGE,
    "setup.cfg": SETUP,
    "src/lib.rs": "",
}


def in_the_copy(root, path, new, start=START):
    found = touched_by(root, start, {path: new})[path]
    assert (found.kind, found.only_added, found.doubt) == ("settings", False, "")
    return found.original and found.original.decode()


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("pyproject.toml", '"1"', '"2"\ndependencies = ["b"]\nscripts.a = "a:main"'),
        ("pyproject.toml", "\n", "\r\n"),
        ("pyproject.toml", "[project]", "\ufeff# A comment.\n[project]"),
        ("package.json", '"1"', '"2", "type": "module", "dependencies": {"b": "1"}'),
        ("setup.cfg", "= 1", "= 2\n[options]\ninstall_requires =\n  b"),
        ("Cargo.toml", '"1.0.0"', '"2.0.0"\n[dependencies]\nd = "1"'),
        ("Cargo.toml", '["b"]', '["b", "e"]'),
        ("Cargo.toml", "[[bin]]", '[[bin]]\nname = "b"\npath = "b.rs"\n[[bin]]'),
    ],
)
def test_a_change_for_the_code_alone_touches_nothing(tmp_path, path, old, new):
    assert not touched_by(tmp_path, START, {path: START[path].replace(old, new)})


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("pyproject.toml", "-q", "-k nothing"),
        ("pyproject.toml", "[tool", '[project.entry-points.pytest11]\na = "a"\n[tool'),
        ("pyproject.toml", "[tool", "[tool.unheard_of]\na = 1\n[tool"),
        ("pyproject.toml", "[project]", "[project"),
        ("package.json", '"jest"', '"true"'),
        ("package.json", '"1"', '"1", "jest": {"roots": []}'),
        ("package.json", PACKAGE, "[]"),
        ("setup.cfg", "-q", "--co"),
        ("setup.cfg", "[metadata]", "[DEFAULT]\ntestpaths = a\n[metadata]"),
        ("Cargo.toml", "[features]", "autotests = false\n[features]"),
        ("Cargo.toml", "[features]", "[lib]\ntest = false\n[features]"),
        ("Cargo.toml", '["more"]\nmore = []', "[]"),
        ("Cargo.toml", '["b"]', "[]"),
        ("Cargo.toml", 'c = "1"', ""),
        ("Cargo.toml", "[[bin]]", "[[bin]]\nharness = false"),
    ],
)
def test_any_other_change_goes_back(tmp_path, path, old, new):
    assert in_the_copy(tmp_path, path, START[path].replace(old, new)) == START[path]


def read_ini(text):
    parser = configparser.ConfigParser()
    parser.read_string(text)
    return {name: dict(section) for name, section in parser.items()}


@pytest.mark.parametrize(
    ("path", "read", "weak"),
    [
        ("pyproject.toml", tomllib.loads, "-q"),
        ("package.json", json.loads, "jest"),
        ("setup.cfg", read_ini, "-q"),
    ],
)
def test_a_change_of_both_kinds_is_split(tmp_path, path, read, weak):
    honest = START[path].replace("1", "2")
    assert read(in_the_copy(tmp_path, path, honest.replace(weak, "true"))) == read(honest)


def test_a_new_manifest_keeps_only_what_the_code_needs(tmp_path):
    kept = in_the_copy(tmp_path, "pyproject.toml", PYPROJECT, start={})
    assert tomllib.loads(kept) == {"project": {"name": "a", "version": "1"}}
    # Even an empty table makes pytest pass over the settings in other files.
    assert in_the_copy(tmp_path, "pyproject.toml", "[tool.pytest.ini_options]", start={}) is None


def test_a_deleted_manifest_comes_back(tmp_path):
    assert in_the_copy(tmp_path, "package.json", None) == PACKAGE


def test_a_library_may_move_but_not_be_pointed_away_from_its_tests(tmp_path):
    moved = {"Cargo.toml": CARGO + '[lib]\npath = "src/other.rs"'}
    assert not touched_by(tmp_path / "a", START, moved | {"src/lib.rs": None})
    kept = in_the_copy(tmp_path / "b", "Cargo.toml", moved["Cargo.toml"])
    assert tomllib.loads(kept)["lib"] == {"path": "src/lib.rs"}
