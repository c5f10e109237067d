"""This module judges by its words what a prompt asks for, since a small model cannot tell."""

import re
from pathlib import PurePosixPath

MOST_FILES = 4

_LANGUAGES = {
    "py": "python",
    "js": "javascript",
    "ts": "typescript",
    "rb": "ruby",
    "rs": "rust",
    "sh": "bash",
    "md": "markdown",
    "txt": "text",
    "yml": "yaml",
}
_EXTENSIONS = (
    "c|cc|cfg|cjs|conf|cpp|cs|css|csv|dart|ex|go|gradle|h|hpp|hs|html|ini|java|jl|json|jsonc|jsx|"
    "kt|lua|mjs|php|pl|properties|pyi|rst|scala|scss|sql|svelte|swift|tex|tf|toml|tsv|tsx|vue|xml|"
    "yaml|zig|" + "|".join(_LANGUAGES)
)
_FILE = re.compile(
    rf"(?:[\w.~/-]*\w\.(?i:{_EXTENSIONS})"
    r"|(?:[\w.~/-]*/)?(?:Makefile|Dockerfile|README|LICENSE|\.env|\.\w+ignore))"
)
_LONGEST_PATH = 300
_TEST = re.compile(r"(^|/)(tests?/|test_)|[._](test|spec)\.\w+$")
_QUESTION = re.compile(
    r"\W*(please\W+)?(what|which|who|why|how|where|when|is|are|does|did|explain|describe|tell|"
    r"show|list|summari[sz]e|review|count)\b",
    re.IGNORECASE,
)
_CREATE = "create|write|make|add|generate|implement|put|save"
_SHRINK = "remove|delete|drop|shorten|simplify|strip|replace|rewrite"
_FIX = "fix|repair|correct|debug the|fail(s|ed|ing)?"
_CHANGE = (
    f"{_CREATE}|{_SHRINK}|{_FIX}|change|rename|set|update|edit|convert|refactor|append|"
    "insert|use|turn|switch|enable|disable|increase|decrease|raise|lower|bump|sort|handle|"
    "document|translate|format|should|must|gaps?"
)


def named_files(prompt: str) -> list[str]:
    if "diff --git " in prompt:
        prompt = re.sub(r"(?<= )[ab]/", "", prompt)
    words = (word.rstrip(".") for word in re.findall(r"[\w.~/-]+", re.sub(r"://\S+", "", prompt)))
    names = [word for word in words if len(word) < _LONGEST_PATH and _FILE.fullmatch(word)]
    # Beside relative names, absolute ones come from a traceback.
    names = [name for name in names if not name.startswith("/")] or names
    return list(dict.fromkeys(name.removeprefix("./") for name in names))[:MOST_FILES]


def language(name: str) -> str:
    extension = PurePosixPath(name).suffix.lstrip(".").lower()
    return _LANGUAGES.get(extension, extension)


def is_test(name: str) -> bool:
    return bool(_TEST.search(name))


def wants_change(prompt: str) -> bool:
    return not _QUESTION.match(prompt) and _has_word(_CHANGE, prompt)


def wants_fix(prompt: str) -> bool:
    return _has_word(_FIX, prompt)


def may_create(prompt: str) -> bool:
    return _has_word(_CREATE, prompt)


def may_shrink(prompt: str) -> bool:
    return _has_word(_SHRINK, prompt)


def moves_or_deletes(prompt: str, name: str) -> bool:
    return _has_word(rf"(delete|remove|move|rename)( the)?( file)? \W?{re.escape(name)}", prompt)


def _has_word(words: str, prompt: str) -> bool:
    return bool(re.search(rf"(?<![\w./-])({words})(?!\w|[./-]\w)", prompt, re.IGNORECASE))
