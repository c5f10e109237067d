"""Splits a script into the commands that it may run.

The permission rules must refuse a line that they cannot read. Here a good guess is wanted from
any text, a recipe with `$(PYTHON)` in it too, so this reader is tolerant and has no grammar.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\#[^\n]*|\d?>&[\d-]|\d?>>?|&&|\|\||\$\(|[;&|()`<\n]"""
    r"""|(?:"[^"]{0,4000}"|'[^']{0,4000}'|[^\s;&|()`<>"'])+"""
)
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_SEPARATORS = {";", "&", "&&", "||", "|", "(", ")", "$(", "`", "\n"}
_OWN_FOLDER = re.compile(r"""\$\(dirname "?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)""")


class Call(NamedTuple):
    words: list[str]
    output_used: bool
    """Whether another command, or a file, takes what it prints."""


def calls_in(script: str, own_folder: str = ".") -> Iterator[Call]:
    script = _OWN_FOLDER.sub(lambda _: own_folder, script.replace("\\\n", " "))
    tokens = iter([*_TOKEN.findall(script), "\n"])
    words: list[str] = []
    used = False
    for token in tokens:
        if token in _SEPARATORS:
            if words:
                yield Call(words, used or token == "|")
            words, used = [], token in ("$(", "`")
        elif token.lstrip("0123456789") in (">", ">>", "<"):
            target = next(tokens, "")
            used = used or (token in (">", ">>") and target != "/dev/null")
        elif not re.match(r"#|\d?>&", token):
            words.append(_QUOTED.sub(lambda found: found[1] or found[2] or "", token))
