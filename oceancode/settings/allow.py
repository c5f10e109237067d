"""Reads a rule that is written as `ACTION:PATTERN`, as `--allow` takes it."""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path

from oceancode.errors import unknown
from oceancode.paths import find_root, working_folder
from oceancode.settings.patterns import with_project_paths
from oceancode.settings.schema import PermissionSettings
from oceancode.settings.spellings import NeverMatches, as_meant, tool_form

ACTIONS = [each.name for each in fields(PermissionSettings)]


def allowed(rules: Iterable[str], cwd: Path | None = None) -> list[tuple[str, str]]:
    """Returns the actions and patterns that `rules` mean. Raises ValueError for a bad rule."""
    return [pair for rule in rules for pair in _pairs(rule.strip(), cwd)]


def _pairs(rule: str, cwd: Path | None) -> list[tuple[str, str]]:
    action, colon, pattern = rule.partition(":")
    action = action.strip().lower()
    if action not in ACTIONS and (named := tool_form(rule)):
        action, pattern = named[0], rule
    elif action not in ACTIONS:
        if colon and action.isalpha() and not pattern.startswith(("//", "*")):
            raise ValueError(unknown("action", action, ACTIONS))
        raise ValueError(
            f"\"{rule[:100]}\" names no action; write it like 'bash:pytest*' or 'fetch:example.com'"
        )
    if not pattern.strip():
        raise ValueError(f"\"{rule}\" has no pattern; to allow all of it, write '{action}:*'")
    try:
        patterns = as_meant(action, pattern, opens=True)
    except NeverMatches as error:
        raise ValueError(f'"{rule[:100]}" would have no effect: {error}') from None
    if action in ("read", "edit"):
        patterns = with_project_paths(patterns, find_root(working_folder(cwd)), opens=True)
    return [(action, each) for each in patterns]
