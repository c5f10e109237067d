"""`approval`: the user decides on the last result, which they may edit first."""

from pathlib import Path

from oceancode import Check, CheckContext, CheckResult, Option

_APPROVE, _NO = 0, 2
_OPTIONS: list[Option] = [
    {"label": "Approve", "kind": "allow_once"},
    {"label": "Send it back with notes", "takes_text": True},
    {"label": "No, stop here", "kind": "reject"},
]
_LARGEST = 1_000_000


class Approval(Check):
    async def run(self, ctx: CheckContext) -> CheckResult:
        parts = dict.fromkeys([*ctx.results.values(), ctx.previous])
        written, title = "\n\n".join(filter(None, parts)).strip() or ctx.task, "Approve this?"
        while True:
            file = ctx.draft(written) if ctx.previous else None
            body = (file and _read(file)[0]) or written
            answer = await ctx.ask(title, _OPTIONS, body=body, free_text=True, file=file)
            text, fault = _read(file) if file else (written, "")
            if not fault or answer["choice"] == _NO:
                break
            title = f"The file {fault}. Mend it, or delete it to get the draft back. Approve this?"
        revised = None if fault or text == written.replace("\r\n", "\n") else text
        notes = answer["text"] and f"The user's notes: {answer['text']}"
        if answer["choice"] == _APPROVE:
            return CheckResult(True, evidence=notes, summary=_summary(revised), revised=revised)
        if answer["choice"] == _NO:
            return CheckResult(False, ["the user said no"], notes, abort=True)
        gap = notes or "The user wants it reworked, and left no notes."
        return CheckResult(False, [gap], summary=_summary(revised), revised=revised)


def _read(file: Path) -> tuple[str, str]:
    """Return the file's text, or else what is wrong with it."""
    try:
        if file.stat().st_size > _LARGEST:
            return "", "is over 1 MB"
        text = file.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        return "", f"cannot be read ({error.strerror})"
    except UnicodeError:
        return "", "is not UTF-8"
    return text, "" if text else "is empty"


def _summary(revised: str | None) -> str:
    return "" if revised is None else "with your edits"
