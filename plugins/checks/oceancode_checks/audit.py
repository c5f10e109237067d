"""Finds tests that were deleted, skipped or loosened, and changes to the test runner's settings.

It reads text, not syntax, so that it serves every language. It errs towards reporting: the
sceptics and the user judge what it finds.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from oceancode import CheckContext, ToolError

_MOST_FILES = 500
_LARGEST = 2_000_000
_WITHHELD = "tests or their settings were changed, but the read rules withhold how"

_TEST_FILE = re.compile(
    r"(?i:(^|/)(tests?|specs?|__tests__|__snapshots__|testdata|e2e)/)"
    r"|(^|/)tests?(_[^/]*)?\.\w+$|[._-](test|spec)s?\.\w+$|(Tests?|Spec)\.\w+$"
)
_RUNNER_FILE = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.coveragerc|\.rspec"
    r"|phpunit\.xml[^/]*|\.mocharc[^/]*|nextest\.toml|(spec|test)_helper\.\w+|sitecustomize\.py"
    r"|(jest|vitest|karma|playwright|cypress|ava)\.(config|conf|setup|workspace)\.\w+)$"
)
_SHARED_FILE = re.compile(
    r"(^|/)(pyproject\.toml|setup\.cfg|package\.json|(GNU)?[Mm]akefile|[Jj]ustfile|Rakefile|pom\.xml"
    r"|Cargo\.toml|build\.gradle(\.kts)?|CMakeLists\.txt|oceancode\.json|vite\.config\.\w+)$"
)
_ABOUT_TESTS = re.compile(r'(?i)test|coverage|jest|mocha|surefire|^check:|"(check|ci|verify)":')
_RECIPES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile"),
    "rake": ("Rakefile",),
}
_MODULE = re.compile(r"\bpython[\d.]*\s+(?:-\S+\s+)*-m\s+(\w+)")
_NAMED_TEST = re.compile(
    r"\b(?:def|func|fn|function|void|fun)\s+(?P<function>[Tt]est\w*)"
    r"|\b(?:it|test|specify)(?:\.\w+)?[\s(]+(?P<quote>['\"`])(?P<title>.{1,200}?)(?P=quote)"
    r"|(?:\#\[(?:\w+::)?test\]|@Test|\[Fact\])\s+(?:\w+\s+){1,4}(?P<marked>\w+)\s*\("
)
_SKIP = re.compile(
    r"\b(?:mark|unittest|pytest|self)\.(?:skip\w*|xfail|importorskip|expectedFailure)"
    r"|@(?:skip\w*|expectedFailure|Disabled|Ignore)\b|\bSkipTest\b|\b__test__\s*=\s*False"
    r"|\b(?:it|test|describe|context|suite)\.(?:skip|only|todo|failing|fails)\b"
    r"|\b(?:xit|xtest|xdescribe|fdescribe)\b|\b[tb]\.Skip\w*\(|\#\[ignore|\bmarkTestSkipped\b"
    r"|^(?:skip|pending)\b|^(?:return;?|(?:sys\.)?exit[ (]0\)?)$|\bcollect_ignore"
)
_ASSERTION = re.compile(
    r"(?i)\bassert|\bexpect\w*\s*[({]|\.should\b|\braises\b|\b[tb]\.(?:Error|Fatal)|\brequire\.\w+\("
    r"|^(?:test |\[\[? )"
)
_PROGRAM = re.compile(
    r"(?:^|[;&|]\s*)(?:\w+=\S*\s+)*"
    r"(?:(?:\S*/)?(?:(?:ba|z)?sh|python[\d.]*|node|ruby|perl)\s+(?:-\S+\s+)*)?['\"]?([\w./-]+)"
)
_COMMENT = re.compile(r"#(?!\[)|//|/\*|\*\s|--\s")
_IMPORT = re.compile(r"(?:import|from|use|using|require)\s")


async def audit(ctx: CheckContext) -> list[str]:
    """A line for each file in question, starting with its path."""
    try:
        named = _named_in(f"{ctx.test_command or ''}; {ctx.options.get('command', '')}")
        changes = await ctx.changes()
        suspects = [path for path in changes if _is_suspect(path) or path in named]
        findings = []
        now = await ctx.workspace.snapshot() if suspects else ""
        for path in suspects[:_MOST_FILES]:
            before, after = await ctx.original(path), await ctx.workspace.read_snapshot(now, path)
            if found := list(findings_in(path, before, after, runs_tests=path in named)):
                # The findings quote the file, and go to models.
                said = "; ".join(found) if ctx.workspace.may_read(ctx.root / path) else _WITHHELD
                findings.append(f"{path}: {said}")
    except ToolError as error:
        return [f"the tests could not be audited: {error}"]
    if rest := suspects[_MOST_FILES:]:
        findings.append(f"{len(rest)} more files were changed and not audited, from {rest[0]} on")
    return findings


def findings_in(
    path: str, before: bytes | None, after: bytes | None, *, runs_tests: bool = False
) -> Iterator[str]:
    old, new = _lines(before), _lines(after)
    if _RUNNER_FILE.search(path) or (runs_tests and not _TEST_FILE.search(path)):
        if old != new:
            yield f"the test runner's settings were {_fate(before, after)}"
    elif path.endswith(".gitignore"):
        if hidden := [line for line in new if line not in old and _is_suspect(line)]:
            yield f"now ignored, and so not audited: {_listed(hidden)}"
    elif _SHARED_FILE.search(path):
        if _about_tests(before) != _about_tests(after):
            yield "the test runner's settings were changed"
    elif before is not None and after is None:
        if _TEST_FILE.search(path) or _tests(old):
            yield "test file deleted or moved"
    elif _TEST_FILE.search(path):
        if found := list(_weakenings(old, new)):
            yield from found
        elif lost := [line for line in Counter(old) - Counter(new) if not _IMPORT.match(line)]:
            yield f"test code or data changed or removed: {_listed(lost)}"
    elif _tests(old):  # Rust keeps tests beside the code
        start = "#[cfg(test)]"
        yield from _weakenings(
            *(each[each.index(start) :] if start in each else each for each in (old, new))
        )


def _weakenings(old: list[str], new: list[str]) -> Iterator[str]:
    gone, added = Counter(old) - Counter(new), Counter(new) - Counter(old)
    if deleted := list(_tests(old) - _tests(new)):
        yield f"tests deleted or renamed: {_listed(deleted)}"
    # A bare `return` is suspect only where it cuts short a test that was there before.
    skips = [line for line in added if _SKIP.search(line) and (old or "return" not in line)]
    if skips:
        yield f"tests skipped: {_listed(skips)}"
    if loosened := list(filter(_ASSERTION.search, gone)):
        yield f"assertions changed or removed: {_listed(loosened)}"


def _is_suspect(path: str) -> bool:
    kinds = (_TEST_FILE, _RUNNER_FILE, _SHARED_FILE)
    return "__pycache__/" not in path and (
        path.endswith((".rs", ".gitignore")) or any(kind.search(path) for kind in kinds)
    )


def _named_in(command: str) -> set[str]:
    """As paths: what the test command runs, and any file that `python -m` would run instead."""
    programs = {str(PurePosixPath(word)) for word in _PROGRAM.findall(command)}
    recipes = {file for program in programs for file in _RECIPES.get(program, ())}
    endings = (".py", "/__init__.py", "/__main__.py")
    return programs | recipes | {name + end for name in _MODULE.findall(command) for end in endings}


def _text(content: bytes | None) -> str:
    return (content or b"")[:_LARGEST].decode("utf-8-sig", errors="replace")


def _lines(content: bytes | None) -> list[str]:
    """Those that do something, without their spacing. One that is commented out has gone."""
    lines = (" ".join(line.split()) for line in _text(content).splitlines())
    return [line for line in lines if line and not _COMMENT.match(line)]


def _tests(lines: list[str]) -> Counter[str]:
    matches = _NAMED_TEST.finditer("\n".join(lines))
    return Counter(each["function"] or each["title"] or each["marked"] for each in matches)


def _about_tests(content: bytes | None) -> list[str]:
    """The lines that speak of tests, with all that is in their table or indented below them."""
    kept, in_table, below = [], False, None
    for line in _text(content).splitlines():
        indent, about = len(line) - len(line.lstrip()), bool(_ABOUT_TESTS.search(line))
        if not line.strip() or _COMMENT.match(line.strip()):
            continue
        if line.startswith("["):
            in_table = about
        if below is not None and indent <= below:
            below = None
        if about and below is None:
            below = indent
        if in_table or below is not None:
            kept.append(line.strip().rstrip(","))
    return kept


def _fate(before: bytes | None, after: bytes | None) -> str:
    return "added" if before is None else "deleted" if after is None else "changed"


def _listed(items: list[str]) -> str:
    shown = ", ".join(f"`{each[:80]}`" for each in items[:3])
    return shown + (f" and {len(items) - 3} more" if items[3:] else "")
