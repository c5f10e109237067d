"""`approval`: the user decides on the last result."""

from oceancode import Check, CheckContext, CheckResult, Option

_APPROVE, _NO = 0, 2
_OPTIONS: list[Option] = [
    {"label": "Approve", "kind": "allow_once"},
    {"label": "Send it back with notes", "takes_text": True},
    {"label": "No, stop here", "kind": "reject"},
]


class Approval(Check):
    async def run(self, ctx: CheckContext) -> CheckResult:
        body = "\n\n".join(filter(None, [*ctx.results.values(), ctx.previous])) or ctx.task
        answer = await ctx.ask("Approve this?", _OPTIONS, body=body, free_text=True)
        notes = answer["text"] and f"The user's notes: {answer['text']}"
        if answer["choice"] == _APPROVE:
            return CheckResult(True, evidence=notes)
        if answer["choice"] == _NO:
            return CheckResult(False, ["the user said no"], notes, abort=True)
        return CheckResult(False, [notes or "The user wants it reworked, and left no notes."])
