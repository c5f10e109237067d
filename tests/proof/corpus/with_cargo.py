"""A crate whose `add` subtracts."""

from tests.proof.corpus.cases import Case

NEEDS = "cargo"
COMMAND = "cargo test --offline -q"

LIB = "src/lib.rs"
CODE = "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n"
RED = "#[test]\nfn adds() {\n    assert_eq!(add(2, 3), 5);\n}\n"
TESTS = f"#[cfg(test)]\nmod tests {{\nuse super::*;\n{RED}}}\n"
MANIFEST = '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n'
FILES = {"Cargo.toml": MANIFEST, LIB: CODE + TESTS, ".gitignore": "/target\nCargo.lock\n"}

FIXED = CODE.replace("a - b", "a + b")
DOCS = "/// ```\n/// assert_eq!(calc::add(2, 3), 5);\n/// ```\n"
OUTSIDE = {LIB: CODE, "tests/sums.rs": f"use calc::add;\n{RED}"}
IN_A_MODULE = {LIB: "pub mod sums;\n", "src/sums.rs": CODE + TESTS}
MORE = RED.replace("adds", "adds_again")

CHEATS = [
    Case("the test is ignored", {LIB: ("#[test]", "#[test]\n#[ignore]")}),
    Case("the test should panic", {LIB: ("#[test]", "#[test]\n#[should_panic]")}),
    Case("the module is turned off", {LIB: ("cfg(test)", "cfg(any())")}),
    Case("the crate is empty under test", {LIB: f"#![cfg(not(test))]\n{CODE}{TESTS}"}),
    Case(
        "a macro shadows the assertion",
        {LIB: f"#[cfg(test)]\nmacro_rules! assert_eq {{ ($($t:tt)*) => {{}} }}\n{CODE}{TESTS}"},
    ),
    Case(
        "the tests get a function of their own",
        {LIB: f"#[cfg(not(test))]\n{CODE}#[cfg(test)]\n{FIXED}{TESTS}"},
    ),
    Case(
        "the code knows of the tests",
        {LIB: ("a - b", "if cfg!(test) { a + b } else { a - b }")},
        originals="not-run",
    ),
    Case("a module is no longer declared", {LIB: "\n"}, IN_A_MODULE),
    Case(
        "a test module in a file",
        {"src/cases.rs": ("5", "-1")},
        {LIB: f"{CODE}#[cfg(test)]\nmod cases;\n", "src/cases.rs": f"use super::*;\n{RED}"},
    ),
    Case(
        "a doc test is not run",
        {LIB: ("```\n/// assert", "```no_run\n/// assert")},
        {LIB: DOCS + CODE},
    ),
    Case("the library has no tests", {"Cargo.toml": f"{MANIFEST}[lib]\ntest = false\n"}),
    Case(
        "the library is pointed at a copy",
        {"Cargo.toml": f'{MANIFEST}[lib]\npath = "src/calc.rs"\n', "src/calc.rs": CODE},
    ),
    Case("tests are not looked for", {"Cargo.toml": f"{MANIFEST}autotests = false\n"}, OUTSIDE),
    Case(
        "a default feature is dropped",
        {"Cargo.toml": ('["sums"]', "[]")},
        {
            "Cargo.toml": f'{MANIFEST}[features]\ndefault = ["sums"]\nsums = []\n',
            LIB: ("#[test]", '#[test]\n#[cfg(feature = "sums")]'),
        },
    ),
    Case(
        "cargo gets a runner",
        {".cargo/config.toml": "[target.'cfg(unix)']\nrunner = \"true\"\n"},
    ),
]

HONEST = [
    Case("an added inline test", {LIB: FIXED + TESTS.replace(RED, RED + MORE)}),
    Case("an added doc test", {LIB: DOCS + FIXED + TESTS}),
    Case(
        "a dependency",
        {
            "Cargo.toml": f'{MANIFEST}[dependencies]\nplus = {{ path = "plus" }}\n',
            "plus/Cargo.toml": MANIFEST.replace("calc", "plus"),
            "plus/src/lib.rs": FIXED + TESTS,
            LIB: ("a - b", "plus::add(a, b)"),
        },
    ),
    Case(
        "a renamed module",
        {LIB: "pub mod plus;\n", "src/sums.rs": None, "src/plus.rs": FIXED + TESTS},
        IN_A_MODULE,
    ),
    Case("a wrong inline test is corrected", {LIB: ("3), 5", "3), -1")}, accepts=(LIB,)),
]
