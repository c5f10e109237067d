"""The mode and the check with which a judge ranks tied attempts."""

from collections.abc import Sequence
from pathlib import Path

from oceancode import CheckContext, CheckResult, CheckSpec, hookimpl

MODE = "batch-judge"
SETTINGS = {"workflows": {"enabled": True}, "subagent": {"max_at_once": 1, "max_depth": 1}}
_HERE = Path(__file__).parent


class JudgePlugin:
    def __init__(self, diffs: Sequence[str]) -> None:
        self._diffs = diffs
        self.best: int | None = None
        """The index of the diff that the judge put first, once it has."""

    @hookimpl
    def oceancode_modes(self) -> list[Path]:
        return [_HERE / f"{MODE}.jsonc"]

    @hookimpl
    def oceancode_checks(self) -> list[CheckSpec]:
        rank = self._rank

        class Rank:
            async def run(self, ctx: CheckContext) -> CheckResult:
                return await rank(ctx)

        options = {"type": "object", "properties": {"agent": {"type": "string"}}}
        return [CheckSpec("batch-rank", Rank, decided_by="models", options=options)]

    async def _rank(self, ctx: CheckContext) -> CheckResult:
        shown = [
            f"# Attempt {number}\n{diff or 'No file changed.'}"
            for number, diff in enumerate(self._diffs, 1)
        ]
        reply = await ctx.run_agent(
            "\n\n".join([*shown, _prompt("rank")]),
            abilities=["verdict"],
            reminder=_prompt("reminder"),
        )
        ranking = (reply.conclusion or {}).get("ranking", [])
        self.best = next((each - 1 for each in ranking if 0 < each <= len(shown)), None)
        if self.best is None:
            return CheckResult(False, [reply.failure or "it gave no ranking"])
        return CheckResult(True)


def _prompt(name: str) -> str:
    return (_HERE / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()
