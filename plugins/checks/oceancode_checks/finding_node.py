"""Finds the script that runs a JavaScript project's tests once, and then ends."""

import re

from oceancode import Json
from oceancode_checks.finding_files import ProjectFiles, program

_SCRIPTS = ("test", "test:ci", "test:run", "test:once", "test:unit")
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_TESTS_NOTHING = re.compile(r"no test specified|^(?:echo\b[^&;|]*)?[&; ]*(?:exit \d|true)?$")
_WATCHES = re.compile(
    r"--watch(?:All)?(?![\w-]|[= ]false)|\b(?:mocha|ava|vitest)\b[^&;|]* -w\b|\bnodemon\b"
    r"|\b(?:vitest (?:watch|dev)|cypress open)\b|\b(?:ng test|karma start)(?!.*(?:false|single))"
)
_WATCHES_OUTSIDE_CI = re.compile(r"\b(?:react-scripts|craco) test|\bvitest\b(?!.*\brun\b)")
_OTHER_SCRIPT = re.compile(r"\b(?:npm|pnpm|yarn|bun)(?: run)? ([\w:.-]+)")
_LONGEST_SCRIPT = 2000


def node_tests(files: ProjectFiles) -> str | None:
    """None means that there are no tests, and an empty text that nothing here can run them."""
    package = files.json("package.json")
    listed = package.get("scripts")
    scripts = {
        name: line.strip()[:_LONGEST_SCRIPT]
        for name, line in (listed.items() if isinstance(listed, dict) else ())
        if isinstance(line, str)
    }
    real = [name for name in _SCRIPTS if not _TESTS_NOTHING.search(scripts.get(name, ""))]
    for name in real:
        if not _WATCHES.search(line := _with_those_it_calls(scripts, name)):
            return _command(files, package, name, line)
    return "" if real else _built_in_runner(files)


def _with_those_it_calls(scripts: dict[str, str], name: str) -> str:
    names = [name]
    for each in names:
        names += {*_OTHER_SCRIPT.findall(scripts[each])} & scripts.keys() - {*names}
    return " ; ".join(scripts[each] for each in names)


def _command(files: ProjectFiles, package: Json, name: str, line: str) -> str:
    lacks_packages = package.get("devDependencies") and not files.has("node_modules", ".pnp.cjs")
    if lacks_packages and not line.startswith(("node ", "bun ")):
        return ""
    declared = str(package.get("packageManager")).partition("@")[0]
    locked = next((tool for lock, tool in _LOCKS.items() if files.has(lock)), "npm")
    manager = declared if declared in ("npm", *_LOCKS.values()) else locked
    if not program(manager):
        # npm can run any script whose packages are installed, unless that calls its own manager.
        if not program("npm") or re.search(rf"\b{manager}\b", line) or files.has(".pnp.cjs"):
            return ""
        manager = "npm"
    # `bun test` is Bun's own runner, and not the script.
    words = "test" if name == "test" and manager != "bun" else f"run {name}"
    return "CI=true " * bool(_WATCHES_OUTSIDE_CI.search(line)) + f"{manager} {words}"


def _built_in_runner(files: ProjectFiles) -> str | None:
    text = files.text(*files.like(r"[^/]*[._-]test\.[cm]?[jt]sx?|test/[^/]*\.[cm]?js")[:20])
    for sign, command in (
        ("Deno.test", "deno test"),
        ("bun:test", "bun test"),
        ("node:test", "node --test"),
    ):
        if sign in text:
            return command if program(command.split()[0]) else ""
    return None
