"""Words what the engine saw, alike for the closing line, the pager and the report."""

from typing import NamedTuple

from oceancode.protocol.events import Result


class ProofLine(NamedTuple):
    """What a result's closing line says about its proof."""

    words: str
    """Such as `tests passed`. This is empty for a result that version 0.1 stored."""
    mark: str
    """`✓` for a pass, `!` if something failed, and `○` if nothing was proven either way."""

    @property
    def colour(self) -> str:
        return {"✓": "green", "!": "yellow"}.get(self.mark, "")


def proof_line(result: Result) -> ProofLine:
    """Say what a result rests on."""
    if "proof" not in result:
        return ProofLine("", "○")
    proof = result["proof"]
    if proof["tests"] == "failed":
        return ProofLine("tests failed", "!")
    if proof["tests"] == "passed" and proof["original_tests"] == "failed":
        return ProofLine("tests passed, but the original tests fail", "!")
    if proof["tests"] == "passed" and proof.get("unproven"):
        return ProofLine("tests passed, but they were changed and the originals did not run", "○")
    words = "tests passed" if proof["tests"] == "passed" else "tests not run"
    # A branch that failed its checks was left out, or else the tests speak for it.
    failed = [c["name"] for c in result["checks"] if not c["passed"] and "(branch" not in c["name"]]
    if failed:
        return ProofLine(f"{words}, and {', '.join(failed)} did not pass", "!")
    if proof["tests"] == "passed":
        return ProofLine(words, "✓")
    if not (result["files"] or proof["commands"]):
        return ProofLine("nothing was changed or run", "○")
    if not (result["files"] or proof.get("unrecorded")):
        return ProofLine("nothing changed, no passing test run seen", "○")
    return ProofLine("no test run seen on these files", "○")
