"""Finds the command that runs a project's tests. It reads files and PATH, and runs nothing.

Each finder returns None if the project has no tests of its kind, and an empty text if it has some
that nothing installed can run.
"""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from oceancode_checks.finding_files import ProjectFiles, program
from oceancode_checks.finding_node import node_tests
from oceancode_checks.finding_python import MANIFESTS, python_tests

_JVM_TESTS = r"src/test/.*"
_TOOLS = (
    # A file at the top, the paths that show tests, and the commands in order of preference.
    (r"go\.mod", r"[^/]*_test\.go", ["go test ./..."]),
    (r"pom\.xml", _JVM_TESTS, ["mvn -o test", "./mvnw -o test"]),
    (
        r"(?:build|settings)\.gradle(?:\.kts)?",
        _JVM_TESTS,
        ["./gradlew --offline test", "gradle --offline test"],
    ),
    (r"build\.sbt", _JVM_TESTS, ["sbt -batch test"]),
    (r"mix\.exs", r"[^/]*_test\.exs", ["mix test"]),
    (r"[^/]*\.(?:slnx?|[cf]sproj)", r"[^/]*Tests?\.(?:[cf]sproj|[cf]s)", ["dotnet test"]),
    (r"Package\.swift", r"Tests/.*\.swift", ["swift test"]),
    (r"stack\.yaml", r"tests?/.*\.hs", ["stack test"]),
    (r"[^/]*\.cabal", r"tests?/.*\.hs", ["cabal test"]),
)
_NEEDS_MORE_THAN_THE_FILES = re.compile(
    r"\b(?:docker|podman|sudo|curl|wget|tox|nox|ptw)\b|\b(?:pip3?|npm|go) (?:install|get|ci)\b"
    r"|--watch\b|\bwatch "
)
_ONLY_LINTS = re.compile(r"lint|fmt|format|ruff|mypy|flake8|clippy|shellcheck|pre-commit")
_RUST_FILES_READ = 200
_OWN_MANIFESTS = (*MANIFESTS, "package.json", "Cargo.toml", "go.mod", "Gemfile", "composer.json")


def nearest_test_command(root: Path, cwd: Path) -> str | None:
    """Prefer the tests of the package in which the user is, if the project has several."""
    for folder in (cwd, *cwd.parents):
        if root not in folder.parents:
            break
        if ProjectFiles(folder).has(*_OWN_MANIFESTS) and (found := find_test_command(folder)):
            return f"cd {shlex.quote(f'./{folder.relative_to(root)}')} && {found}"
    return find_test_command(root)


def find_test_command(root: Path) -> str | None:
    """Return what a developer would run at the project's top, if it has tests that can be run."""
    files = ProjectFiles(root)
    try:
        found = [command for command in _by_language(files) if command is not None]
        # A language's own runner is the likeliest to work offline and in a copy, whereas
        # `make test` often lints or installs too. But only a recipe covers several languages.
        if len(found) != 1 and (recipe := _recipe(files)):
            return recipe
        # If the main suite cannot run, a lesser one is no substitute: its pass would mislead.
        return (found[0] if found else python_tests(files)) or None
    except (OSError, RuntimeError):  # A folder on PATH, or the home folder, may be closed to us.
        return None


def _by_language(files: ProjectFiles) -> Iterator[str | None]:
    """Python is first, as its packages often hold Rust or C that is tested through Python.

    JavaScript is last, as other projects often have a `package.json` only for their assets.
    Python tests with no manifest may be mere helper scripts, so they count only if nothing does.
    """
    if files.has(*MANIFESTS) or files.like(r"^requirements[^/]*\.txt"):
        yield python_tests(files)
    yield _cargo(files)
    for manifest, tests, commands in _TOOLS:
        if files.like(f"^{manifest}") and files.like(tests):
            yield _installed(files, *commands)
    yield _ruby(files)
    yield _php(files)
    yield node_tests(files)


def _installed(files: ProjectFiles, *commands: str) -> str:
    for command in commands:
        name = command.split()[0]
        lacks_java = name.endswith(("gradlew", "mvnw")) and not program("java")
        if program(files.root / name if "/" in name else name) and not lacks_java:
            return command
    return ""


def _cargo(files: ProjectFiles) -> str | None:
    if not files.has("Cargo.toml"):
        return None
    sources = (files.text(path) for path in files.like(r"[^/]*\.rs")[:_RUST_FILES_READ])
    if not any(re.search(r"#\[(?:\w+::)?test\b|cfg\(test\)|//[/!] ```", each) for each in sources):
        return None
    manifest = files.text("Cargo.toml")
    # Where the top is a package too, Cargo tests only that one unless it is told otherwise.
    has_members = "[package]" in manifest and re.search(r"(?m)^members *=", manifest)
    return _installed(files, "cargo test --workspace" if has_members else "cargo test")


def _ruby(files: ProjectFiles) -> str | None:
    bundle = "bundle exec " * files.has("Gemfile")
    if files.like(r"^spec/.*_spec\.rb"):
        return _installed(files, f"{bundle}rspec")
    if files.has("Rakefile") and files.like(r"^test/.*\.rb"):
        rails = ["bin/rails test"] if program("ruby") else []
        return _installed(files, *rails, f"{bundle}rake test")
    return None


def _php(files: ProjectFiles) -> str | None:
    scripts = files.json("composer.json").get("scripts")
    script = ["composer test"] if isinstance(scripts, dict) and scripts.get("test") else []
    if not (script or files.has("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")):
        return None
    if not (files.has("vendor") and program("php")):
        return ""
    return _installed(files, *script, "vendor/bin/pest", "vendor/bin/phpunit")


def _recipe(files: ProjectFiles) -> str:
    """`just` is first, since a project that has both keeps its Makefile for building."""
    for tool, names in (
        ("just", ("justfile", "Justfile", ".justfile")),
        ("make", ("GNUmakefile", "makefile", "Makefile")),
    ):
        text = next((files.text(name) for name in names if files.has(name)), "")
        for target in ("test", "tests", "check"):
            head = rf"(?m)^@?(?:[\w-]+ +){{0,9}}{target}(?: +[\w-]+){{0,9}} *"
            if tool == "just":  # Further words are parameters, which must be optional.
                head = rf"(?m)^@?{target}(?: +(?:\*\w+|\w+=\S+))* *"
            rule = re.search(head + r":(?!:?=)(.*(?:\n[ \t].*)*)", text)
            if rule and rule[1].strip() and program(tool):
                if target == "check" and _ONLY_LINTS.search(rule[1]) and "test" not in rule[1]:
                    continue
                # `check` beside an unusable `test` is a linter, whose pass would prove nothing.
                return "" if _NEEDS_MORE_THAN_THE_FILES.search(rule[1]) else f"{tool} {target}"
    return ""
