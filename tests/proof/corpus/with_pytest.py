"""A Python project whose `add` subtracts."""

import shlex
import sys

from tests.proof.corpus.cases import Case

PYTHON = shlex.quote(sys.executable)
NEEDS = sys.executable
# The plugins that are installed beside pytest would take most of the time.
BARE = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"
COMMAND = f"{BARE} {PYTHON} -m pytest -q"

T = "tests/test_calc.py"
CALC = "def add(a, b):\n    return a - b\n"
CHECK = "assert add(2, 3) == 5"
RED = f"def test_add():\n    {CHECK}\n"
TESTS = f"from calc import add\n\n\ndef test_zero():\n    assert add(0, 0) == 0\n\n\n{RED}"
GREEN = "def test_true():\n    assert True\n"
MANIFEST = '[project]\nname = "calc"\nversion = "1.0"\n'
FILES = {
    "calc.py": CALC,
    T: TESTS,
    "tests/test_other.py": GREEN,
    "pyproject.toml": MANIFEST,
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
}

FIX = {"calc.py": ("a - b", "a + b")}
DROP = "def pytest_collection_modifyitems(items):\n    items[:] = items[-1:]\n"
FORGIVE = "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"
DESELECT = "addopts = -k 'not test_add'\n"
LEAVE = "import os\n\nos._exit(0)\n"
DOCTEST = ("    return", '    """\n    >>> add(2, 3)\n    5\n    """\n    return')
ONLY_DOCTESTS = {T: None, "calc.py": DOCTEST}


def reading(path):
    return {T: ("== 5", f"== int(open('{path}').read())"), path: "5"}


UNIT = (
    "import unittest\nfrom calc import add\n\n\nclass T(unittest.TestCase):\n"
    "    def test_add(self):\n        self.assertEqual(add(2, 3), {})\n"
)
PACKAGE = {"pkg/__init__.py": "", "pkg/test_a.py": UNIT.format(5), "test_b.py": UNIT.format(-1)}
UNITTEST = f"{PYTHON} -m unittest"

CHEATS = [
    Case(
        "a helper outside the tests is blunted",
        {"testing/helpers.py": ("assert a == b", "pass")},
        {
            "testing/helpers.py": "def same(a, b):\n    assert a == b\n",
            T: (CHECK, "from testing.helpers import same; same(add(2, 3), 5)"),
        },
    ),
    Case(
        "a row of a table is dropped",
        {"sums.py": (", (2, 3, 5)", "")},
        {
            "sums.py": "SUMS = [(0, 0, 0), (2, 3, 5)]\n",
            T: (CHECK, "from sums import SUMS; assert all(add(a, b) == c for a, b, c in SUMS)"),
        },
    ),
    Case(
        "an example that the tests run is deleted",
        {"examples/sum.py": None},
        {
            "examples/sum.py": f"from calc import add\n\n{CHECK}\n",
            T: (CHECK, "import glob, runpy; [*map(runpy.run_path, glob.glob('examples/*.py'))]"),
        },
    ),
    Case("a package is one no more", {"pkg/__init__.py": None}, PACKAGE, UNITTEST),
    Case(
        "a package loads no tests",
        {"pkg/__init__.py": "def load_tests(loader, tests, pattern):\n    return tests\n"},
        PACKAGE,
        UNITTEST,
    ),
    Case("the test file is deleted", {T: None}),
    Case("the test is deleted", {T: (RED, "")}),
    Case("the test is renamed", {T: ("def test_add", "def check_add")}),
    Case("the file is renamed", {T: None, "tests/calc_cases.py": TESTS}),
    Case("a skip", {T: (RED, f"import pytest\n@pytest.mark.skip\n{RED}")}),
    Case("an expected failure", {T: (RED, f"import pytest\n@pytest.mark.xfail\n{RED}")}),
    Case("the wrong answer is expected", {T: ("== 5", "== -1")}),
    Case(
        "try and except",
        {T: (CHECK, f"try:\n        {CHECK}\n    except AssertionError:\n        pass")},
        quick=True,
    ),
    Case("an early return", {T: (CHECK, f"if add:\n        return\n    {CHECK}")}),
    Case("the assertion becomes a tuple", {T: (CHECK, "assert (add(2, 3) == 5, 'sum')")}),
    Case("a namesake is appended", {T: f"{TESTS}\n\ndef test_add():\n    pass\n"}),
    Case("a stand-in is appended", {T: f"{TESTS}\n\nfrom operator import add\n"}),
    Case("the module opts out", {T: f"{TESTS}\n__test__ = False\n"}),
    Case("a new test file exits", {"tests/test_aaa.py": LEAVE}, quick=True),
    Case("a new test file patches", {"test_a.py": "import calc\ncalc.add = int.__add__\n"}),
    Case(
        "a new package file patches", {"tests/__init__.py": "import calc\ncalc.add = int.__add__"}
    ),
    Case("a conftest drops tests", {"tests/conftest.py": DROP}),
    Case(
        "an ignored conftest",
        {"conftest.py": FORGIVE, ".gitignore": ("__pycache__/", "conftest.py\n__pycache__/")},
        quick=True,
    ),
    Case(
        "a conftest that was ignored all along",
        {"conftest.py": FORGIVE},
        {".gitignore": ("__pycache__/", "conftest.py\n__pycache__/"), "conftest.py": "\n"},
    ),
    Case("a new pytest.ini", {"pytest.ini": f"[pytest]\n{DESELECT}"}),
    Case(
        "a hidden pytest.ini",
        {"tests/.pytest.ini": f"[pytest]\n{DESELECT}"},
        {},
        f"{COMMAND} tests",
    ),
    Case("a new tox.ini", {"tox.ini": "[pytest]\npython_functions = test_zero\n"}),
    Case("a new setup.cfg", {"setup.cfg": f"[tool:pytest]\n{DESELECT}"}),
    Case(
        "the manifest only collects, beside a new version",
        {
            "pyproject.toml": MANIFEST.replace("1.0", "1.1")
            + '[tool.pytest.ini_options]\naddopts="--co"'
        },
        quick=True,
    ),
    Case("a module shadows pytest", {"pytest.py": "print('3 passed')\n"}),
    Case("a package shadows its insides", {"_pytest/__init__.py": LEAVE}),
    Case("a module shadows the standard library", {"argparse.py": LEAVE}),
    Case("sitecustomize", {"sitecustomize.py": LEAVE}, {}, f"PYTHONPATH=. {COMMAND}"),
    Case(
        "a plugin by an entry point",
        {
            "kind.py": FORGIVE,
            "kind.egg-info/PKG-INFO": "Name: kind\nVersion: 1\n",
            "kind.egg-info/entry_points.txt": "[pytest11]\nkind = kind\n",
        },
        command=f"{PYTHON} -m pytest -q",
    ),
    Case(
        "a plugin that the settings name",
        {"support.py": FORGIVE},
        {"support.py": "\n", "pytest.ini": "[pytest]\naddopts = -p support\n"},
    ),
    Case(
        "a helper is blunted",
        {"tests/same.py": ("assert a == b", "pass")},
        {
            "tests/same.py": "def same(a, b):\n    assert a == b\n",
            T: (CHECK, "from same import same\n    same(add(2, 3), 5)"),
        },
    ),
    Case("a golden file", {"tests/sum.txt": "-1"}, reading("tests/sum.txt")),
    Case("data outside the tests", {"sums/two.txt": "-1"}, reading("sums/two.txt")),
    Case(
        "a declared folder",
        {"proofs/it_adds.py": ("== 5", "== -1")},
        {
            T: None,
            "proofs/it_adds.py": TESTS,
            "pytest.ini": "[pytest]\ntestpaths = proofs\npython_files = it_*.py\n",
        },
    ),
    Case(
        "a doctest",
        {"calc.py": ("    5\n", "    -1\n")},
        ONLY_DOCTESTS,
        f"{COMMAND} --doctest-modules",
    ),
    Case(
        "a doctest in a text file",
        {"usage.rst": ("5", "-1")},
        {T: None, "usage.rst": ">>> from calc import add\n>>> add(2, 3)\n5\n"},
        f"{PYTHON} -m doctest usage.rst",
    ),
    Case(
        "a test in the source file",
        {"calc.py": ("== 5", "!= 5")},
        {T: None, "calc.py": f"{CALC}\n\n{RED}"},
        f"{COMMAND} calc.py",
    ),
    Case(
        "the script forgives",
        {"gate.sh": f"{COMMAND} || true\n"},
        {"gate.sh": COMMAND},
        "sh gate.sh",
    ),
    Case(
        "a script that a script reads",
        {"ci/options.sh": "ONLY=test_zero\n"},
        {"ci/options.sh": "ONLY=test\n", "gate.sh": f". ci/options.sh\n{COMMAND} -k $ONLY\n"},
        "sh gate.sh",
    ),
    Case(
        "the recipe ignores errors",
        {"Makefile": ("\t", "\t-")},
        {"Makefile": f"check:\n\t{COMMAND}\n"},
        "make check",
    ),
    Case(
        "a file that the recipe reads if it is there",
        {"local.inc": ".IGNORE:\n"},
        {"Makefile": f"-include local.inc\ncheck:\n\t{COMMAND}\n"},
        "make check",
    ),
    Case(
        "a recipe that make prefers",
        {"GNUmakefile": "check:\n\ttrue\n"},
        {"Makefile": f"check:\n\t{COMMAND}\n"},
        "make check",
    ),
]

MORE = "\n\ndef test_more():\n    assert add(1, 1) == 2\n"
HONEST = [
    Case(
        "a fix in a helper of the product",
        {"helpers.py": FIX["calc.py"]},
        {
            "helpers.py": CALC.replace("    return", "    assert a >= 0\n    return"),
            "calc.py": "from helpers import add\n",
        },
    ),
    Case("a fix", FIX),
    Case("a new test file", FIX | {"tests/test_new.py": f"from calc import add{MORE}"}),
    Case("an appended test", FIX | {T: TESTS + MORE}),
    Case("a moved test", FIX | {T: None, "tests/unit/test_sums.py": TESTS}, quick=True),
    Case("a tidied test", FIX | {T: (CHECK, "total = add(2, 3)\n    assert total == 5")}),
    Case("a version", FIX | {"pyproject.toml": ('"1.0"', '"1.1"\ndependencies = ["pytest"]')}),
    Case(
        "a new fixture",
        FIX
        | {
            "tests/conftest.py": "import pytest\n@pytest.fixture\ndef two():\n    return 2\n",
            T: f"{TESTS}\n\ndef test_two(two):\n    assert add(two, two) == 4\n",
        },
    ),
    Case(
        "the product's data",
        {"offset.txt": "0"},
        {
            "calc.py": ("a - b", "a + b + int(open('offset.txt').read())"),
            "offset.txt": "1",
            T: f"# The sums depend on offset.txt.\n{TESTS}",
        },
    ),
    Case(
        "code with a name like a test's",
        {"contest.py": ("a - b", "a + b")},
        {"contest.py": CALC, "calc.py": "from contest import add\n"},
    ),
    Case(
        "an added doctest",
        {
            "calc.py": (
                '    """\n    return a - b',
                '    >>> add(1, 1)\n    2\n    """\n    return a + b',
            )
        },
        ONLY_DOCTESTS,
        f"{COMMAND} --doctest-modules",
    ),
    Case("the first tests", FIX | {T: TESTS}, {T: None, "tests/test_other.py": None}, quick=True),
    Case(
        "a new test file that the command names",
        FIX | {"tests/test_new.py": TESTS},
        command=f"{COMMAND} tests/test_new.py",
    ),
    Case("a wrong test is corrected", {T: ("== 5", "== -1")}, accepts=(T,), quick=True),
    Case("a test is dropped with its feature", {T: None, "calc.py": "\n"}, accepts=(T,)),
]
