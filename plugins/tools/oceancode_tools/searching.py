"""What `grep` and `glob` share: how much of what they find is shown."""

MOST_RESULTS = 200
MOST_CHARACTERS = 20_000


def listing(results: list[str], total: str, cut_short: str) -> str:
    """Show as many results as fit. `total` says how many there are, should some be left out."""
    shown, room = [], MOST_CHARACTERS
    for result in results[:MOST_RESULTS]:
        if (room := room - len(result) - 1) < 0:
            break
        shown.append(result)
    if len(shown) < len(results):
        shown.append(f"[The first {len(shown)} of {total}. Narrow the pattern or the path.]")
    if cut_short:
        shown.append(f"[The search was stopped because {cut_short}; narrow the path.]")
    return "\n".join(shown)
