"""Decides whether an action is allowed, needs the user's consent, or is denied."""

from __future__ import annotations

import glob
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast, get_args

from oceancode.paths import resolved
from oceancode.settings.schema import PermissionSettings
from oceancode.workspace.permissions.address_rules import judge_address, judge_tunnel
from oceancode.workspace.permissions.command_rules import judge_line
from oceancode.workspace.permissions.path_rules import PathRules
from oceancode.workspace.permissions.verdict import RuleSet, Verdict
from oceancode.workspace.permissions.wildcards import fnmatchcase
from oceancode.workspace.place import Place

if TYPE_CHECKING:
    from oceancode.settings.setup_files import Rule

__all__ = ["Action", "Permissions", "Verdict"]

Action = Literal["read", "edit", "bash", "fetch", "mcp"]


class Permissions:
    def __init__(
        self,
        rules: PermissionSettings,
        readable: Sequence[Path] = (),
        scratch: Callable[[], Path | None] = lambda: None,
        hidden: Sequence[str] = (),
        others: Callable[[str], Sequence[Rule]] = lambda _: (),
    ) -> None:
        """Outside the project, `readable` may be read unasked, and `scratch()` changed too.

        `hidden` has the patterns that commands in the sandbox cannot reach, so tools must ask.
        `others` gives an action's rules from other files.
        """
        self._rules = {
            action: RuleSet(getattr(rules, action), others(action)) for action in get_args(Action)
        }
        self._readable, self._scratch = readable, scratch
        self._hidden = RuleSet(dict.fromkeys(hidden, "ask"))

    def judge(
        self, action: Action, subject: str, place: Place, *, sandboxed: bool = False
    ) -> Verdict:
        """Return the verdict on `subject`: a path, a command line, a URL or `server/tool`."""
        if action == "fetch":
            return judge_address(subject, self._rules[action])
        if action == "mcp":
            return _judge_call(subject, self._rules[action])
        if action == "bash":
            return judge_line(subject, self._rules[action], self._paths(place), sandboxed=sandboxed)
        verdict = self._paths(place).judge(action, place.cwd / subject)
        if verdict.level == "ask" and not verdict.insists and self.is_scratch(subject, place):
            return Verdict("allow")
        if verdict.level == "allow" and not verdict.by_rule and self._hidden.levels:
            hiding = PathRules(self._hidden, self._hidden, self._readable, place)
            return (
                hidden if (hidden := hiding.judge(action, place.cwd / subject)).insists else verdict
            )
        return verdict

    def judge_connection(self, url: str, *, tunnel: bool) -> Verdict:
        return (judge_tunnel if tunnel else judge_address)(url, self._rules["fetch"])

    def is_scratch(self, path: str, place: Place) -> bool:
        folder = place.elsewhere.scratch if place.elsewhere else self._scratch()
        return bool(folder and resolved(place.cwd / path).is_relative_to(folder))

    def fenced(
        self,
        use: Literal["read", "edit"],
        levels: Collection[str],
        place: Place,
        *,
        leaving: bool = False,
    ) -> list[str]:
        """Return the path rules of these levels as the patterns of a sandbox's `Fence`."""
        return self._paths(place).fenced(use, levels, leaving=leaving)

    def allowed(self, action: Action) -> list[str]:
        """Return the patterns that the rules or the user allow."""
        rules = self._rules[action]
        stated = [pattern for pattern, level in rules.levels.items() if level == "allow"]
        return [*stated, *sorted(rules.granted)]

    def grant(self, action: Action, patterns: Iterable[str]) -> None:
        """Allow `patterns`, to which the user has consented. Consent never lifts a deny rule."""
        self._rules[action].granted.update(patterns)

    def _paths(self, place: Place) -> PathRules:
        return PathRules(self._rules["read"], self._rules["edit"], self._readable, place)


def rule_applies(rule: Rule, subject: str, root: Path, cwd: Path) -> bool:
    """Whether a rule, taken as a deny, may be about a command line, path, URL or `server/tool`."""
    denial = replace(rule, level="deny")
    alone = Permissions(PermissionSettings(), others=lambda of: [denial] * (of == rule.action))
    verdict = alone.judge(cast(Action, rule.action), subject, Place(root, cwd))
    return verdict.level == "deny" or verdict.insists


def _judge_call(name: str, rules: RuleSet) -> Verdict:
    def matches(pattern: str) -> bool:
        return fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*")

    exact = glob.escape(name)
    verdict = rules.decide(matches, matches, exact) or Verdict("ask", "an MCP call")
    if verdict.level == "ask":
        verdict.patterns = (exact,)
    return verdict
