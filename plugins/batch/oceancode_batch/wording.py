"""Words amounts, texts and results, alike for the board and the report."""

from oceancode import Json, printable


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def one_line(text: str, width: int = 300) -> str:
    line = " ".join(printable(text[: width * 4]).split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def ending(result: Json) -> str:
    """Say in a word or two how a task has ended."""
    if result.get("left"):
        return f"left ({result['reason']})"
    if result["verified"]:
        return "solved"
    if result["verified"] is False and result["reason"] == "done":
        return 'false "done"'
    return str(result["reason"])
