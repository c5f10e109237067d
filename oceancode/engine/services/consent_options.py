"""Words the answers of a permission card, so that each says how far it reaches."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oceancode.protocol.cards import Option
from oceancode.text import headline

if TYPE_CHECKING:
    from oceancode.workspace.permissions import Verdict


def options(once: str, verdict: Verdict) -> list[Option]:
    """Return the card's answers. `once` ends the first, as in "Yes, for this run"."""
    scope = headline(", ".join(verdict.patterns), 60)
    return [
        {"label": f"Yes, {once}", "kind": "allow_once"},
        {"label": f"Yes, for this session: {scope}", "kind": "allow_session"},
        {"label": f"Yes, always in this project: {scope}", "kind": "allow_always"},
        {"label": "No", "kind": "reject", "takes_text": True},
    ]
