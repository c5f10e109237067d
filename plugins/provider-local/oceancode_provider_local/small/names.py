"""This module finds the names of files in a prompt."""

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
_UNSPACED = "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
"""Thai, Lao, Japanese, Chinese and Korean may put no space between a word and a file's name."""
_SEAM = re.compile(rf"(?<={_UNSPACED})(?=[A-Za-z])|(?<=[A-Za-z])(?={_UNSPACED})")


def named_files(prompt: str) -> list[str]:
    if "diff --git " in prompt:
        prompt = re.sub(r"(?<= )[ab]/", "", prompt)
    prompt = _SEAM.sub(" ", re.sub(r"://\S+", "", prompt))
    words = (word.rstrip(".") for word in re.findall(r"[\w.~/-]+", prompt))
    names = [word for word in words if len(word) < _LONGEST_PATH and _FILE.fullmatch(word)]
    # Beside relative names, absolute ones come from a traceback.
    names = [name for name in names if not name.startswith("/")] or names
    return list(dict.fromkeys(name.removeprefix("./") for name in names))[:MOST_FILES]


def language(name: str) -> str:
    extension = PurePosixPath(name).suffix.lstrip(".").lower()
    return _LANGUAGES.get(extension, extension)
