"""Defines the verdict of the permission rules, and weighs rules of one kind against each other."""

import re
from collections.abc import Callable

from oceancode.records import record
from oceancode.settings.schema import Level, Rules

_VAGUE = re.compile(r"^https?://|[ /]?\*+$|\*")


@record
class Verdict:
    level: Level
    reason: str = ""
    """Why the action is not simply allowed, in a few words for the model and the user."""
    patterns: tuple[str, ...] = ()
    """The patterns that the answers "for this session" and "always" would allow."""
    reads_only: bool = False
    """True if every command in the line is known to only read, and none is redirected to a file."""
    insists: bool = False
    """One of the user's rules asks, and not just a default. The sandbox does not waive that."""
    by_rule: bool = False
    """A rule or a consent allows it, and not just a default."""
    whole_line: bool = False
    """The one pattern is a whole command line, so consent covers no other."""


class RuleSet:
    """The user's rules for one kind of action, and what they have consented to since."""

    def __init__(self, rules: Rules) -> None:
        self.levels: dict[str, Level] = {"*": rules} if isinstance(rules, str) else dict(rules)
        self.granted: set[str] = set()

    def denial(self, touches: Callable[[str], bool]) -> Verdict | None:
        for pattern, level in self.levels.items():
            if level == "deny" and touches(pattern):
                return Verdict("deny", f'denied by the rule "{pattern}"')
        return None

    def decide(
        self, touches: Callable[[str], bool], covers: Callable[[str], bool], exact: str = ""
    ) -> Verdict | None:
        """Return the verdict of the rules, or None if no rule applies.

        A deny wins, then consent to the `exact` subject, then the most specific pattern. A deny or
        ask pattern need only touch the subject. An allow pattern must cover it, which is the
        stricter test.
        """
        if denial := self.denial(touches):
            return denial
        if exact and self.allows_exactly(exact):
            return Verdict("allow", by_rule=True)
        asking = self._asking(touches)
        for pattern, level in self.levels.items():
            if level == "allow" and _weight(pattern) > _weight(asking) and covers(pattern):
                return Verdict("allow", by_rule=True)
        if any(_weight(each) >= _weight(asking) and covers(each) for each in self.granted):
            return Verdict("allow", by_rule=True)
        return None if asking is None else Verdict("ask", f'the rule "{asking}" asks', insists=True)

    def would_prevail(self, pattern: str, touches: Callable[[str], bool]) -> bool:
        """Return whether granting `pattern` would be enough. It cannot lift a narrower ask rule."""
        return _weight(pattern) >= _weight(self._asking(touches))

    def allows_exactly(self, pattern: str) -> bool:
        return pattern in self.granted or self.levels.get(pattern) == "allow"

    def _asking(self, touches: Callable[[str], bool]) -> str | None:
        asking = (each for each, level in self.levels.items() if level == "ask" and touches(each))
        return max(asking, key=_weight, default=None)


def _weight(pattern: str | None) -> int:
    """Return how specific a pattern is: its length without wildcards or a URL's scheme."""
    return -1 if pattern is None else len(_VAGUE.sub("", pattern))
