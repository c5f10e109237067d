"""Finds, in one pass over the tree, who names each of some files."""

import re
from collections.abc import Collection, Iterable

from oceancode.proof.suite.conventions import is_source, name_of
from oceancode.proof.suite.tree import Tree

_WORD = re.compile(r"[\w.@+-]+")
_WHOLE_STRING = re.compile(r"""["'`/]([\w@+-]+)(?=["'`])""")
_FOLDER = re.compile(
    r"""(?<![\w.@+-])([\w@+-]+)(?:/[\w.-]{0,80}[*{$%]|/(?=["'`\s])"""
    r"""|(?=["'`])(?!.\)? ?[,/] ?["'`][\w-]{1,80}\.\w))"""
)
"""A folder, unless the path goes on to name one file in it."""


class Mentions:
    """A file is named by its name, by its name without the ending, or by a folder of data."""

    def __init__(self, tree: Tree, paths: Collection[str]) -> None:
        code_folders = {each.rpartition("/")[0] for each in tree.start_names if is_source(each)}
        self._signs = {path: _signs_of(path, code_folders) for path in paths}

    def named_in(self, texts: Iterable[str], among: Collection[str]) -> set[str]:
        if not among:
            return set()
        wanted = {sign for path in among for sign in self._signs[path]}
        hints = {word for _, word in wanted}
        found: set[tuple[str, str]] = set()
        for text in map(str.lower, texts):
            # Looking for a few words is far quicker than splitting the text.
            if len(hints) > 30 or any(hint in text for hint in hints):
                for kind, pattern in (("name", _WORD), ("stem", _WHOLE_STRING), ("in", _FOLDER)):
                    found |= wanted.intersection(
                        (kind, each) for each in set(pattern.findall(text))
                    )
        return {path for path in among if found & self._signs[path]}


def _signs_of(path: str, code_folders: Collection[str]) -> set[tuple[str, str]]:
    name = [path, *_WORD.findall(name_of(path))][-1].lower()
    stem, folder = name.rpartition(".")[0], path.rpartition("/")[0]
    if path.endswith(".py"):
        return {("name", stem), ("name", f".{stem}"), ("stem", stem)}
    signs = {("name", name)}
    if path.endswith(".json"):  # Node finds these without their ending.
        signs.add(("stem", stem))
    while folder and folder not in code_folders:
        signs.add(("in", name_of(folder).lower()))
        folder = folder.rpartition("/")[0]
    return signs
