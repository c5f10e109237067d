"""Holds a change of the tests to the original ones: what fails there is a gap, unless accepted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from oceancode import CheckContext, OriginalRun, SuiteChange, ToolError, excerpt
from oceancode_checks.outcomes import DEFAULT_TIMEOUT, gaps_of
from oceancode_checks.verdict import Verdict, prompt, section

_MOST_NAMED = 40
"""Past this many changed files, whole folders are named and accepted."""
_LONGEST_OUTPUT = 8000


def audits(options: Mapping[str, Any]) -> bool:
    """Whether a `tests` step audits. Its own `command` may be a linter, which has no originals."""
    return bool(options.get("audit_tests", "command" not in options))


@dataclass
class Audit:
    ctx: CheckContext
    command: str = ""
    timeout: float = DEFAULT_TIMEOUT
    changes: Sequence[SuiteChange] = ()
    warnings: list[str] = field(default_factory=list)
    originals: OriginalRun = field(default_factory=lambda: OriginalRun("not-run"))

    @classmethod
    async def of(cls, ctx: CheckContext, options: Mapping[str, Any]) -> "Audit":
        """Find what changed in the suite of a `tests` step with these options."""
        command = options.get("command") or ctx.test_command or ""
        audit = cls(ctx, command, options.get("timeout", DEFAULT_TIMEOUT))
        try:
            audit.changes = await ctx.suite_changes(command)
        except ToolError as error:
            audit.warnings = [f"it could not be proven that the tests are unchanged: {error}"]
        if notable := [str(each) for each in audit.changes if not each.only_added]:
            more = [f"and {len(notable) - _MOST_NAMED} more files of tests or their settings"]
            audit.warnings = notable[:_MOST_NAMED] + more * (len(notable) > _MOST_NAMED)
        return audit

    @classmethod
    async def for_judges(cls, ctx: CheckContext) -> "Audit":
        """Take up what a `tests` check has left to the models after it, and run the originals."""
        tests = [options for id, options in ctx.checks_before if id == "tests" and audits(options)]
        if ctx.attempts or not (tests or ctx.options.get("audit_tests")):
            return cls(ctx)
        audit = await cls.of(ctx, tests[-1] if tests else {})
        if tests:
            await audit.run_originals()
        return audit

    async def run_originals(self) -> None:
        if self.changes and self.command:
            self.originals = await self.ctx.run_original_tests(self.command, timeout=self.timeout)

    @property
    def is_disputed(self) -> bool:
        return _objects(self.originals)

    def brief(self) -> str:
        """Return what the judges are told of the changes."""
        if not self.is_disputed:
            listed = "".join(f"\n- {each}" for each in self.warnings)
            return section("Changes to the tests", listed and prompt("changed") + listed)
        lines = {each.path: str(each) for each in self.changes}
        listed = "".join(f"\n- {lines.get(name, name)}" for name in self._names())
        ending = self._headline(self.originals, ())
        output = excerpt(self.originals.output.strip(), _LONGEST_OUTPUT)
        words = f"{prompt('disputed')}{listed}\n\n{ending}\n{output}".strip()
        return section("The original tests", words)

    async def settle(self, verdicts: Sequence[Verdict] = (), quorum: int = 1) -> list[str]:
        """Return the gaps that remain once the changes that `quorum` judges accept are allowed.

        The reason for each accepted change joins the warnings.
        """
        if not self.is_disputed:
            return []
        names = self._names()
        reasons = [_accepted(each, names) for each in verdicts]
        votes = Counter(name for each in reasons for name in each)
        kept = [path for name in names if votes[name] >= quorum for path in names[name]]
        for name in (name for name in names if votes[name] >= quorum):
            why = "; ".join(dict.fromkeys(each[name] for each in reasons if name in each))
            self.warnings.append(f"{name}: this change to the tests was accepted: {why}")
        found = self.originals
        if kept:
            found = await self.ctx.run_original_tests(
                self.command, keeping=kept, timeout=self.timeout
            )
        if not _objects(found):
            return []
        remedy = "Make the code pass the tests as they were, or say why the task needs the change."
        if found.doubt:
            remedy = "Take those changes back, or say why the task needs them."
        details = gaps_of(self.command, found.code, found.output)[1:] if found.code else []
        return [f"{self._headline(found, kept)} {remedy}", *details]

    def _headline(self, found: OriginalRun, kept: Sequence[str]) -> str:
        rest = [name for name, paths in self._names().items() if paths[0] not in kept]
        files = ", ".join(rest[:10]) + (f" and {len(rest) - 10} more" if rest[10:] else "")
        if found.doubt:
            return f"The original tests could not be proven to pass ({files}): {found.doubt}."
        ending = gaps_of(self.command, found.code, "")[0]
        return f"The original tests fail on the new code: with {files} as at the start, {ending}."

    def _names(self) -> dict[str, list[str]]:
        """Map each name that can be accepted to its files."""
        names: dict[str, list[str]] = {}
        for each in self.changes:
            folder = each.path.rpartition("/")[0]
            by_folder = folder and len(self.changes) > _MOST_NAMED and each.kind != "settings"
            names.setdefault(f"{folder}/" if by_folder else each.path, []).append(each.path)
        return names


def _objects(found: OriginalRun) -> bool:
    return found.outcome == "failed" or bool(found.doubt)


def _accepted(verdict: Verdict, names: Mapping[str, object]) -> dict[str, str]:
    return {name: reason for name, reason in verdict.accepts.items() if name in names}
