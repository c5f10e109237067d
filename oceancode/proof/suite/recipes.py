"""Finds the commands that a target of make or just, an npm script or tox would run."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

_RULE = re.compile(r"@?([^\s:=#][^:=#]*)::?(?!=)(.*)")
_VARIABLE = re.compile(r"(?:export )?(\w+) *[:?+]{0,2}= *(.*)")
_USE = re.compile(r"\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}")
_INCLUDE = re.compile(r"^[-s]?include +(.+)", re.M)
_TOX_COMMANDS = re.compile(r"^commands\w* *=(.*(?:\n[ \t].*)*)", re.M)


def included_by(recipes: str) -> list[str]:
    return [name for line in _INCLUDE.findall(recipes) for name in line.split()]


def recipe_lines(recipes: str, wanted: Iterable[str]) -> Iterator[str]:
    """The commands of the `wanted` targets, or else of the first, and of all that those need."""
    variables = {"MAKE": "make"}
    needs: dict[str, list[str]] = defaultdict(list)
    lines: dict[str, list[str]] = defaultdict(list)
    targets: list[str] = []

    def expanded(text: str) -> str:
        return _USE.sub(lambda use: variables.get(use[1] or use[2], "")[:2000], text)

    for line in recipes.replace("\\\n", " ").split("\n"):
        if line[:1] in ("\t", " "):
            for target in targets:
                lines[target].append(line.strip().lstrip("@+-"))
        elif variable := _VARIABLE.match(line):
            variables[variable[1]] = expanded(variable[2]).strip("\"'")
        elif rule := _RULE.match(line):
            targets = [each for each in expanded(rule[1]).split()[:20] if each[0] != "."]
            needed, _, command = rule[2].partition(";")
            for target in targets:
                needs[target] += expanded(needed).split()
                lines[target].append(command)
    pending = [each for each in wanted if each in needs] or list(needs)[:1]
    seen = set()
    while pending:
        if (target := pending.pop()) not in seen:
            seen.add(target)
            pending += needs[target]
            yield from map(expanded, lines[target])


def npm_lines(manifest: str, wanted: Iterable[str]) -> list[str]:
    try:
        scripts = dict(json.loads(manifest)["scripts"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return []
    names = ["test" if each == "t" else each for each in wanted]
    starts = tuple(each.rstrip("*") for each in names if each.endswith(":*"))
    called = {hook + name for name in names for hook in ("pre", "", "post")}
    return [
        str(line) for name, line in scripts.items() if name in called or name.startswith(starts)
    ]


def tox_lines(settings: str) -> list[str]:
    found = _TOX_COMMANDS.findall(settings.replace("{toxinidir}", "."))
    return [re.sub(r"\{posargs:?([^{}]*)\}", r"\1", each) for each in found]
