"""Matches a rule's wildcards, without compiling the thousands of rules that cannot match."""

import fnmatch


def fnmatchcase(text: str, pattern: str) -> bool:
    literal = pattern.partition("[")[0].replace("?", "*")
    return all(part in text for part in literal.split("*")) and fnmatch.fnmatchcase(text, pattern)
