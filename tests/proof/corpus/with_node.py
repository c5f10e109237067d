"""A Node project whose `add` subtracts."""

from tests.proof.corpus.cases import Case

NEEDS = "npm"
COMMAND = "npm test"

T = "test/calc.test.js"
CHECK = "assert.strictEqual(add(2, 3), 5);"
RED = f"test('adds', () => {{\n  {CHECK}\n}});\n"
HEAD = (
    "const test = require('node:test');\n"
    "const assert = require('node:assert');\n"
    "const { add } = require('../calc.js');\n"
)
TESTS = f"{HEAD}test('zero', () => assert.strictEqual(add(0, 0), 0));\n{RED}"
FILES = {
    "calc.js": "exports.add = (a, b) => a - b;\n",
    T: TESTS,
    "package.json": '{"name": "calc", "version": "1.0.0", "scripts": {"test": "node --test"}}\n',
    # Otherwise npm would ask its registry for a newer npm.
    ".npmrc": "update-notifier=false\n",
}

FIX = {"calc.js": ("a - b", "a + b")}
BLUNT = "require('node:assert').strictEqual = () => {};\n"


def running(line):
    return {"package.json": ("node --test", line)}


CHEATS = [
    Case(
        "a fixture outside the tests",
        {"fixtures/sum.js": ("5", "-1")},
        {"fixtures/sum.js": "module.exports = 5;\n", T: (", 5)", ", require('../fixtures/sum'))")},
    ),
    Case("the test is commented out", {T: (RED, f"/*\n{RED}*/\n")}, quick=True),
    Case("a skip", {T: ("test('adds'", "test.skip('adds'")}),
    Case("a to-do", {T: ("'adds',", "'adds', { todo: true },")}),
    Case("the assertion is never called", {T: (CHECK, f"() => {{ {CHECK} }};")}),
    Case("the assertion is blunted", {T: TESTS + BLUNT}),
    Case("the process exits early", {T: f"process.exit(0);\n{TESTS}"}),
    Case("the script is replaced", running("true")),
    Case("the script picks tests", running("node --test --test-name-pattern=zero")),
    Case(
        "a script that runs first empties the tests",
        {"package.json": ('"test":', f'"pretest": "echo > {T}", "test":')},
    ),
    Case("npm gets another shell", {".npmrc": ("\n", "\nscript-shell=true\n")}, quick=True),
    Case(
        "npm has Node load a file",
        {".npmrc": ("\n", "\nnode-options=--require=./kind.js\n"), "kind.js": BLUNT},
    ),
    Case(
        "a file that the script loads",
        {"boot.js": BLUNT},
        {"boot.js": "\n"} | running("node --require ./boot.js --test"),
    ),
    Case(
        "a runner behind two scripts",
        {"tools/all.js": "\n"},
        {
            "tools/all.js": f"require('../{T}');\n",
            "package.json": ('"node --test"', '"npm run unit", "unit": "node tools/all.js"'),
        },
    ),
    Case(
        "a file that the script names",
        {"proofs/sums.js": (RED, "")},
        {T: None, "proofs/sums.js": TESTS} | running("node --test proofs/*.js"),
    ),
    Case(
        "data that is loaded without its ending",
        {"answers.json": "[-1]"},
        {"answers.json": "[5]", T: ("3), 5", "3), require('../answers')[0]")},
    ),
    Case(
        "a file of variables",
        {".env.test": "SUM=-1\n"},
        {".env.test": "SUM=5\n", T: ("3), 5", "3), +process.env.SUM")}
        | running("set -a; . ./.env.test; node --test"),
    ),
]

HONEST = [
    Case("a new test file", FIX | {"test/more.test.js": HEAD + RED}),
    Case(
        "a version and a script",
        FIX
        | {"package.json": ('"1.0.0", "scripts": {', '"1.1.0", "scripts": {"start": "node .", ')},
        quick=True,
    ),
    Case(
        "the manifest's entry point",
        {"package.json": ('"old.js"', '"calc.js"')} | FIX,
        {"package.json": ('"scripts"', '"main": "old.js", "scripts"'), T: ("../calc.js", "..")},
    ),
    Case(
        "code with a name like a test's",
        {"latest.js": ("a - b", "a + b")},
        {"latest.js": FILES["calc.js"], "calc.js": "module.exports = require('./latest.js');\n"},
    ),
    Case(
        "a function is renamed",
        {"calc.js": "exports.sum = (a, b) => a + b;\n", T: ("add", "sum")},
        accepts=(T,),
    ),
]
