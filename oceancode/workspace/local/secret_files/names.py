"""Knows the files that hold secrets by their names, and finds such names in a text."""

import re
from collections.abc import Iterator
from itertools import islice

from oceancode.paths import SETTINGS_FILE
from oceancode.redaction.formats import Kind

GIT_PATTERNS = (".env*", "*.env", ".dev.vars", "*.pem", "*.key", ".npmrc", ".netrc", ".pypirc")
"""Old versions of the files that match these are read from git."""

_BY_NAME: dict[str, Kind] = {
    **dict.fromkeys((".envrc", ".dev.vars", ".flaskenv"), "env"),
    **dict.fromkeys((SETTINGS_FILE, ".mcp.json", "mcp.json"), "settings"),
    **dict.fromkeys(("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"), "key"),
    **dict.fromkeys((".npmrc", ".yarnrc.yml", ".netrc", "_netrc", ".pypirc"), "credentials"),
    **dict.fromkeys((".pgpass", ".git-credentials", "pip.conf", "uv.toml"), "credentials"),
}
_KEY_ENDINGS = (".pem", ".key", ".p8", ".ppk")
_SAMPLE_WORDS = {"example", "sample", "template", "dist"}
_CODE_ENDINGS = (".js", ".mjs", ".cjs", ".ts", ".py", ".md")
_ACCOUNT_WORDS = ("account", "credential", "secret", "adminsdk", "key", "token")

_NAME_END = r"\.(?:env(?:rc|[._-][\w.-]{1,40})?|pem|key|npmrc|netrc|pypirc)(?![\w(])"
_PATH_START = r"[\w./~@+-]*"
_MOST_NAMED = 500
_DIFF_HEADER = r"\n(?:---|\+\+\+) \"?([^\n\t\"]*\.(?:env|npmrc|netrc|pypirc)[\w.-]*)"
_HUNKS = r"[^\n]*\n(?:\+\+\+ .*\n)?((?:(?!--- |\+\+\+ )[-+ @\\].*\n?|\n)*)"


def kind_of(name: str) -> Kind | None:
    if kind := _BY_NAME.get(name):
        return kind
    if ".env" in name and (name.endswith(".env") or name[:5] in (".env.", ".env-", ".env_")):
        if name.endswith(_CODE_ENDINGS):
            return None
        return "env" if _SAMPLE_WORDS.isdisjoint(re.split("[._-]", name)) else "sample"
    if name.endswith(_KEY_ENDINGS):
        return "key"
    is_account = name.endswith(".json") and any(each in name.lower() for each in _ACCOUNT_WORDS)
    return "account" if is_account else None


def paths_in(text: str) -> set[str]:
    """Return the words of a text that may be paths of such files."""
    paths: set[str] = set()
    if not any(each in text for each in (".env", ".pem", ".key", ".npmrc", ".netrc", ".pypirc")):
        return paths
    for found in islice(re.finditer(_NAME_END, text), _MOST_NAMED):
        backwards = text[max(0, found.start() - 300) : found.start()][::-1]
        start = re.match(_PATH_START, backwards)
        paths.add((start[0][::-1] if start else "") + found[0].rstrip("."))
    return paths


def diffs_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield the name of each such file that a diff changes, with its old and new lines."""
    if "@@ " in text and (".env" in text or "rc\n" in text):
        text = re.sub(r"(?m)^ *\d+\t", "", text)  # A patch that is read has line numbers.
        for path, hunks in re.findall(_DIFF_HEADER + _HUNKS, f"\n{text}"):
            yield path.rpartition("/")[2], re.sub(r"(?m)^(?:@@.*?@@ ?|.)", "", hunks)
