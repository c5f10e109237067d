"""The flag `--allow ACTION:PATTERN`, which adds a rule for one call."""

from __future__ import annotations

import re
from typing import Any

import click


class AllowRule(click.ParamType):  # type: ignore[type-arg]
    """Turns one value of the flag into its pairs of an action and a pattern."""

    name = "rule"

    def split_envvar_value(self, rv: str) -> list[str]:
        """Patterns hold spaces, commas and colons, so only a line break can part two rules."""
        from oceancode.settings.allow import ACTIONS

        lines = [line for line in rv.splitlines() if line.strip()]
        if any(re.search(rf"\S[\s,;]+({'|'.join(ACTIONS)}):", line) for line in lines):
            raise click.UsageError("OCEANCODE_ALLOW takes one rule a line")
        return lines

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from oceancode.settings.allow import allowed

        try:
            return allowed([value])
        except ValueError as error:
            self.fail(str(error), param, ctx)
