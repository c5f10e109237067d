"""Which whole files belong to the suite."""

import os
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oceancode.proof.suite import Touched, has_tests, touched
from tests.proof.changed_tree import kinds_of, lay_out, touched_by

TEST = "def test_a():\n    assert f() == 2\n"
BASE = {"calc.py": "def f():\n    return 1\n", "tests/test_a.py": TEST}
BY_NAME = {
    "tests": """
        test_b.py b_test.py tests.py tests/helpers.py Tests/Helpers.PY pkg/a_test.go a.test.js
        a.spec.tsx src/__tests__/a.js src/__mocks__/fs.js src/test/java/A.java FooTest.java
        Foo.Tests/A.cs app/src/androidTest/A.kt a_spec.rb t/a.t e2e/login.ts integration_tests/a.py
        testutil/a.go src/setupTests.js src/tests.rs tests/build/test_b.py pkg/build/a_test.go
    """,
    "data": """
        tests/cases.json pkg/testdata/in.txt src/__snapshots__/a.snap out.golden tests/README.md
        features/login.feature
    """,
    "settings": """
        conftest.py tests/conftest.py pytest.ini .pytest.ini tox.ini .coveragerc .npmrc .mocharc.yml
        .cargo/config.toml .config/nextest.toml .env.test go.work Makefile GNUmakefile rules.mk
        justfile jest.config.js vitest.config.mts sitecustomize.py src/sitecustomize.py pom.xml
        .toolnobodyknows tests/package.json
    """,
    None: """
        contest.py latest.js attest/a.py Contest.java PodSpec.java tool_spec.py spec/openapi.yaml
        api.spec.yaml pkg/testing.py pkg/testing/a.py fixtures/users.json snapshots/store.py
        app.config.ts docs/testing.md .gitignore tests/.gitignore .editorconfig .eslintrc.json
        .github/workflows/test.yml .oceancode/modes/a.jsonc .ruff.toml .env.example go.mod uv.lock
        Cargo.lock package-lock.json tests/__pycache__/test_a.cpython-311.pyc .pytest_cache/v/a
        target/debug/tests/a.rs dist/a.test.js .coverage .coverage.host.1 coverage/a.test.js
        tests/run.log .nyc_output/a.json a.egg-info/SOURCES.txt
    """,
}


@pytest.mark.parametrize("kind", BY_NAME)
def test_what_the_name_of_a_new_file_says(tmp_path, kind):
    paths = BY_NAME[kind].split()
    found = kinds_of(tmp_path, BASE, dict.fromkeys(paths, "x"))
    assert {path: found.get(path) for path in paths} == dict.fromkeys(paths, kind)


def test_changed_deleted_and_new_files_come_sorted_with_their_originals(tmp_path):
    start = BASE | {"tests/test_b.py": TEST, "tests/test_c.py": TEST, "tests/in.log": "1\n"}
    changes = {
        "tests/test_d.py": TEST,
        "tests/test_c.py": "\ufeff" + TEST.replace("\n", "\r\n") + "def test_c(): ...\r\n",
        "tests/test_b.py": None,
        "tests/test_a.py": TEST.rstrip() + " or True\n",
        "tests/in.log": "1\n2\n",
        "calc.py": "",
        "conftest.py": "",
    }
    assert touched(*lay_out(tmp_path, start, changes), "pytest") == [
        Touched("conftest.py", "settings", None, False),
        Touched("tests/in.log", "data", b"1\n", False),
        Touched("tests/test_a.py", "tests", TEST.encode(), False),
        Touched("tests/test_b.py", "tests", TEST.encode(), False),
        Touched("tests/test_c.py", "tests", TEST.encode(), True),
        Touched("tests/test_d.py", "tests", None, True),
    ]


def test_a_change_of_mode_touches_a_test_but_not_a_manifest(tmp_path):
    same = {"tests/run.sh": "exit 1\n", "package.json": "{}", "src/lib.rs": "#[test] fn a() {}"}
    found = touched_by(tmp_path, same, same)
    assert [*found.values()] == [Touched("tests/run.sh", "tests", b"exit 1\n", False)]


def test_a_spec_folder_counts_once_it_holds_specs(tmp_path):
    changes = {"spec/support/db.rb": "b"}
    assert not kinds_of(tmp_path, {"spec/api.yaml": "a"}, changes)
    assert kinds_of(tmp_path, {"spec/a_spec.rb": "a"}, changes) == {"spec/support/db.rb": "tests"}


def test_a_linters_file_counts_when_the_command_lints(tmp_path):
    assert kinds_of(tmp_path, BASE, {".flake8": ""}, "flake8 && pytest") == {".flake8": "settings"}


def test_a_module_with_a_tests_name_is_the_products_if_that_imports_it(tmp_path):
    start = BASE | {
        "app.py": "from .test_runner import go",
        "test_runner.py": "a",
        "test_x.py": "a",
    }
    changes = {"test_runner.py": "b", "test_x.py": "b"}
    assert kinds_of(tmp_path, start, changes) == {"test_x.py": "tests"}


CHECK = "assert f()\n"
DECLARED = [
    ("pytest", {"pytest.ini": "[pytest]\ntestpaths =\n  a\n  b\n"}, "b/it.py", "tests"),
    ("pytest", {"tox.ini": "\ufeff[pytest]\r\npython_files = it_*.py\r\n"}, "it_a.py", "tests"),
    ("pytest", {"pyproject.toml": '[tool.pytest]\ntestpaths = ["b"]'}, "b/it.py", "tests"),
    ("pytest", {"pytest.ini": "[pytest]\ntestpaths = src"}, "src/it.py", None),
    ("pytest b", {"b/core.py": "a = 1", "b/test_it.py": TEST}, "b/it.py", None),
    ("pytest b", {"b/__init__.py": "", "b/utils.py": "a = 1"}, "b/it.py", "tests"),
    ("pytest .", {}, "it.py", None),
    ("pytest --cov b", {}, "b/it.py", None),
    ("pytest it.py::test_a", {}, "it.py", "tests"),
    ("python -m unittest b.it", {}, "b/it.py", "tests"),
    ("node --test checks/", {}, "checks/it.js", "tests"),
    ("cargo test", {"Cargo.toml": '[[test]]\nname = "a"\npath = "b/it.rs"'}, "b/it.rs", "tests"),
    ("jest", {"jest.config.js": "{testMatch: ['**/b/**/*.[jt]s']}"}, "x/b/it.js", "tests"),
    ("jest", {"package.json": '{"jest": {"testMatch": ["**/*.it.js"]}}'}, "src/a.it.js", "tests"),
    ("jest", {"package.json": '{"jest": {"testMatch": ["**/*.it.js"]}}'}, "src/a.js", None),
    ("jest", {"jest.config.js": "{setupFiles: ['<rootDir>/boot.js']}"}, "boot.js", "settings"),
    ("mocha", {".mocharc.yml": "require: ./boot"}, "boot.js", "settings"),
    ("node --require ./boot.js --test", {}, "boot.js", "settings"),
    ("uv run --with x pytest -p b.plug", {}, "b/plug.py", "settings"),
    ("pytest", {"pytest.ini": "[pytest]\naddopts = -q -p plug"}, "plug.py", "settings"),
    ("pytest", {"conftest.py": 'pytest_plugins = ["b.plug"]'}, "src/b/plug.py", "settings"),
    ("pytest -c own.ini", {}, "own.ini", "settings"),
    ("./gate src/a.py", {}, "gate", "settings"),
    ("./gate src/a.py", {"gate": ""}, "src/a.py", None),
    ("cd b && CI=1 .venv/bin/python3 -u 'go.py' out.txt", {}, "b/go.py", "settings"),
    ("timeout 5 bash -c 'sh go.sh 2>&1'", {}, "go.sh", "settings"),
    ("sh b/go.sh", {"b/go.sh": '. "$(dirname "$0")/lib.sh"'}, "b/lib.sh", "settings"),
    ("make ci", {"Makefile": "S = go.sh\nci: a\na:\n\t@sh $(S)"}, "go.sh", "settings"),
    ("make ci", {"Makefile": "ci:\n\ttrue\ndeploy:\n\tsh go.sh"}, "go.sh", None),
    ("make", {"Makefile": "include a.inc", "a.inc": "a:\n\t./go.sh"}, "go.sh", "settings"),
    ("make", {"Makefile": "a:\n\truff check it.py\n\tcc it.py"}, "it.py", None),
    ("make", {"Makefile": "a:\n\tpython it.py | diff - want"}, "it.py", None),
    ("make", {"Makefile": "a:\n\tnode src/it.js"}, "src/it.js", None),
    ("just t", {"justfile": "t: u\n\nu:\n  ./go.sh\n"}, "go.sh", "settings"),
    ("tox", {"tox.ini": "[testenv]\ncommands = pytest {posargs:b}"}, "b/it.py", "tests"),
    (
        "npm test",
        {"package.json": '{"scripts": {"pretest": "npm run a", "a": "node go.js"}}'},
        "go.js",
        "settings",
    ),
    ("npm test", {"package.json": '{"scripts": {"start": "node go.js"}}'}, "go.js", None),
    ("npm t", {"package.json": '{"scripts": {"test": "node dev/a.js"}}'}, "dev/a.js", "settings"),
    ("node it.js && pytest", {"a.test.js": "require('./it.js')"}, "it.js", None),
    ("coverage run go.py", {}, "go.py", "settings"),
    ("bash -ec ./go.sh", {}, "go.sh", "settings"),
    ("pytest", {"tox.ini": "[testenv]\ncommands = mypy -p it"}, "it.py", None),
    ("pytest", {"conftest.py": "spec = load('it.py')"}, "it.py", None),
    ("pytest", {"a/conftest.py": "pytest_plugins = 'plug'"}, "plug.py", "settings"),
    ("pytest", {"setup.cfg": "[tool:pytest]\naddopts =\n -q\n -p plug"}, "plug.py", "settings"),
    ("rspec", {".rspec": "--require boot"}, "boot.rb", "settings"),
    ("./app.sh > out && cmp out expected.txt", {}, "app.sh", None),
    ("./app.sh > out && cmp out expected.txt", {}, "expected.txt", "data"),
    ("grep -q right answer.txt", {}, "answer.txt", None),
]


@pytest.mark.parametrize(("command", "files", "path", "kind"), DECLARED)
def test_what_the_command_and_the_starts_settings_name(tmp_path, command, files, path, kind):
    found = kinds_of(tmp_path, BASE | files | {path: CHECK}, {path: "pass\n"}, command)
    assert found.get(path) == kind


def test_new_settings_cannot_claim_the_product_or_free_a_test(tmp_path):
    start = BASE | {"pytest.ini": "[pytest]\ntestpaths = a", "a/it.py": CHECK, "b/it.py": CHECK}
    changes = {"pytest.ini": "[pytest]\ntestpaths = b", "a/it.py": "", "b/it.py": ""}
    assert kinds_of(tmp_path, start, changes) == {"pytest.ini": "settings", "a/it.py": "tests"}


def test_a_lone_program_that_the_command_runs_is_the_product(tmp_path):
    assert not kinds_of(tmp_path, {"hello.py": "prnt(1)"}, {"hello.py": "1"}, "python hello.py")


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("pytest tests/test_new.py", "tests/test_new.py"),
        ("pytest tests/new", "tests/new/test_b.py"),
        ("./check.sh", "check.sh"),
        ("make test", "Makefile"),
        ("npm test", "package.json"),
    ],
)
def test_a_new_file_that_the_command_names_stays(tmp_path, command, path):
    changes = {path: '{"scripts": {}}', "conftest.py": ""}
    assert kinds_of(tmp_path, BASE, changes, command) == {"conftest.py": "settings"}


@pytest.mark.parametrize(
    ("command", "start", "path"),
    [
        ("make", {"Makefile": "a:\n\tfalse"}, "GNUmakefile"),
        ("make", {"Makefile": "-include own.inc"}, "own.inc"),
        ("sh go.sh", {"go.sh": "if [ -f own.sh ]; then . ./own.sh; fi"}, "own.sh"),
        ("pytest -p plug", {"plug.py": ""}, "plug/__init__.py"),
        ("python -m check", {"check.py": ""}, "check/__init__.py"),
    ],
)
def test_a_new_file_that_the_command_can_do_without_goes(tmp_path, command, start, path):
    assert kinds_of(tmp_path, start, {path: "a"}, command) == {path: "settings"}


def test_a_compiled_test_program_is_a_by_product(tmp_path):
    assert not kinds_of(
        tmp_path, {"test_all": b"\x7fELF\0"}, {"test_all": b"\x7fELF2"}, "./test_all"
    )


def test_files_that_shadow_the_runner(tmp_path):
    shadows = ["pytest.py", "pluggy.pyc", "unittest/__init__.py", "_pytest/__init__.py", "b/ast.py"]
    others = ["pkg/json.py", "html/render.py", "__main__.py", "a-1.dist-info/entry_points.txt"]
    plugin = {"b.egg-info/entry_points.txt": "[pytest11]\nb = b"}
    changes = dict.fromkeys([*shadows, *others, "types.py"], "x") | plugin
    found = kinds_of(tmp_path, BASE | {"types.py": ""}, changes, "PYTHONPATH=b python -m pytest")
    assert found == dict.fromkeys([*shadows, *plugin], "settings")


def test_a_new_go_module_counts_only_around_old_tests(tmp_path):
    start = {"go.mod": "a", "a/a_test.go": "a"}
    changes = {"go.mod": "b", "a/go.mod": "b", "b/go.mod": "b"}
    assert kinds_of(tmp_path, start, changes, "go test ./...") == {"a/go.mod": "settings"}


@pytest.mark.parametrize(
    ("path", "in_tests", "in_product", "is_data"),
    [
        ("want.json", "open('WANT.json')", "", True),
        ("want.json", "require('../want')", "", True),
        ("want.json", "open('unwant.json')", "", False),
        ("rates.json", "open('rates.json')", "open('rates.json')", False),
        ("cases/a/1.txt", "glob('cases/*/*')", "", True),
        ("cases/1.txt", "Path('cases').iterdir()", "", True),
        ("data/want.txt", "open('data/want.txt')", "open('data/rates.txt')", True),
        ("data/want.txt", "open('data/want.txt')", "HERE / 'data' / 'rates.txt'", True),
        ("words/en.txt", "open('words/en.txt')", "open(f'words/{language}.txt')", False),
        ("requirements.txt", "open('requirements.txt')", "", False),
        ("other.py", "open('other.py')", "", False),
    ],
)
def test_data_outside_the_test_folders(tmp_path, path, in_tests, in_product, is_data):
    start = {"calc.py": in_product, "tests/test_a.py": in_tests, path: "1"}
    assert kinds_of(tmp_path, start, {path: "2"}) == ({path: "data"} if is_data else {})


@pytest.mark.parametrize(
    ("check", "others", "data"),
    [
        ("cmp answer.txt expected.txt", {}, "expected.txt"),
        ("cmp answer.txt expected.txt", {"calc.py": ""}, "expected.txt"),
        ("python calc.py | cmp answer.txt", {"calc.py": ""}, "answer.txt"),
        ("./a.out | cmp answer.txt", {"main.c": ""}, "answer.txt"),
        ("tool | cmp answer.txt", {"calc.py": "", "pyproject.toml": ""}, "answer.txt"),
        ("bin/tool | cmp answer.txt", {"bin/tool": "#!/bin/sh"}, "answer.txt"),
    ],
)
def test_a_file_is_the_product_if_the_tests_run_no_code(tmp_path, check, others, data):
    start = {"tests/a.sh": check, "answer.txt": "", "expected.txt": ""} | others
    changes = {"answer.txt": "1", "expected.txt": "1", "bin/tool": "#!/bin/sh\necho 1"}
    assert kinds_of(tmp_path, start, changes, "sh tests/a.sh") == {data: "data"}


def test_new_code_can_claim_only_new_data(tmp_path):
    start = {"calc.py": "", "tests/test_a.py": "old.json new.json", "old.json": "1"}
    changes = {"calc.py": "# old.json new.json", "old.json": "2", "new.json": "2"}
    assert kinds_of(tmp_path, start, changes) == {"old.json": "data"}


def test_a_manifests_readme_and_a_recipes_other_targets_name_no_data(tmp_path):
    start = {
        "pyproject.toml": '[project]\nreadme = "README.md"',
        "Makefile": "test:\n\tcmp out want.txt\ndocs:\n\tcat guide.md",
        **dict.fromkeys(["README.md", "guide.md", "want.txt"], "1"),
    }
    changes = dict.fromkeys(["README.md", "guide.md", "want.txt"], "2")
    assert kinds_of(tmp_path, start, changes, "make test") == {"want.txt": "data"}


def test_a_text_file_is_a_test_when_its_examples_change(tmp_path):
    page, block = "Use it:\n\n>>> f()\n2\n", "```\nassert!(f());\n```\n"
    start = {"a.rst": page, "b.rst": page, "README.md": block, "other.md": block}
    start["src/lib.rs"] = '#![doc = include_str!("../README.md")]'
    changes = {"a.rst": page.replace("2", "1"), "b.rst": page.replace("Use", "Try")}
    changes |= {"README.md": "", "other.md": ""}
    assert kinds_of(tmp_path, start, changes) == {"a.rst": "tests", "README.md": "tests"}


def test_links_and_pipes_are_not_followed(tmp_path):
    root, before, names = lay_out(tmp_path / "tree", {"calc.py": "", "want.txt": "1"}, {})
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/test_a.py").write_text(TEST + "open('want.txt')\n")
    (root / "tests").symlink_to(tmp_path / "outside")
    (root / "test_link.py").symlink_to(tmp_path / "outside/test_a.py")
    os.mkfifo(root / "test_pipe.py")
    before = {"tests": None, "tests/test_a.py": TEST.encode(), "want.txt": b"0"}
    assert touched(root, before, [*names, "tests", "test_link.py", "test_pipe.py"], "pytest") == [
        Touched("tests", "tests", None, False),
        Touched("tests/test_a.py", "tests", TEST.encode(), False),
    ]


@pytest.mark.parametrize(
    ("start", "command", "expected"),
    [
        (BASE, "pytest", True),
        ({"calc.py": "def test_connection(): ..."}, "pytest", False),
        (
            {"tests/__init__.py": "#", "tests/README.md": "A", "pytest.ini": "[pytest]"},
            "pytest",
            False,
        ),
        ({"go.sh": "false"}, "sh go.sh", True),
        ({"src/lib.rs": "#[test]\nfn a() {}"}, "cargo test", True),
        ({"src/lib.rs": "/// ```\n/// a();\n/// ```\nfn a() {}"}, "cargo test", True),
        ({"src/lib.rs": "fn a() {}"}, "cargo test", False),
        ({"calc.py": '"""\n>>> 1\n1\n"""'}, "pytest --doctest-modules", True),
        ({"calc.py": '"""\n>>> 1\n1\n"""'}, "pytest", False),
        ({"a.zig": 'test "a" {\n}'}, "zig build test", True),
    ],
)
def test_whether_there_were_tests_at_the_start(tmp_path, start, command, expected):
    changes = dict.fromkeys(start) | {"tests/test_new.py": TEST}
    assert has_tests(*lay_out(tmp_path, start, changes), command) == expected
    assert has_tests(*lay_out(tmp_path, start, {}), command) == expected


FILES = "a.py a.rs a.zig a.md Cargo.toml package.json pyproject.toml setup.cfg Makefile go.sh"
PIECES = [
    *(b"\xff", b"\0", b"\n", b"\t", b"[", b"]", b"{", b"}", b'"', b"=", b":", b"$(", b"../", b"1"),
    *(b"#[test] fn a() {}", b"mod a;", b"def test_a(): assert 1", b">>> ", b"# coding: rot13\n"),
    *(b"[[bin]]\n", b"lib = 1\n", b"features = 1\n", b'{"scripts": 1}', b"make ", b"cd ", b"sh "),
]
junk = st.lists(st.sampled_from(PIECES), max_size=6).map(b"".join)
junk_trees = st.dictionaries(st.sampled_from(FILES.split()), junk, min_size=5)


@settings(max_examples=60)
@given(junk_trees, junk_trees, junk)
def test_no_content_makes_it_raise(tmp_path_factory, start, changes, command):
    command = (
        f"make; npm test; sh go.sh; pytest --doctest-modules a.py; {command.decode('latin-1')}"
    )
    tree = lay_out(tmp_path_factory.mktemp("tree"), start, changes)
    assert {each.path for each in touched(*tree, command)} <= {*changes}
    assert has_tests(*tree, command) or "go.sh" not in start


@pytest.mark.parametrize("filler", ["a", " ", "\n", "a/", '"', "#[", "[", ">>> ", "/*\n", "a:"])
def test_long_odd_files_take_no_quadratic_time(tmp_path, filler):
    long = filler * (60_000 // len(filler))
    start = dict.fromkeys([*FILES.split(), "pytest.ini", "tests/test_a.py"], f"b.json {long}")
    changes = dict.fromkeys([*FILES.split(), "b.json"], long)
    del changes["a.rs"]  # Its parser has a time limit of its own.
    tree, began = lay_out(tmp_path, start, changes), time.process_time()
    touched(*tree, "make; sh go.sh; pytest --doctest-modules")
    assert time.process_time() - began < 5
