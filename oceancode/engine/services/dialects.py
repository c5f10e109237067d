"""Remembers the workarounds that each model's server has been found to need."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from typing import cast

from oceancode.model.catalog import Model
from oceancode.model.workarounds import Kind, Workaround
from oceancode.session.session import Session


class Dialects:
    """What a server plainly needs is logged, and lasts as long as the session.

    Anything else lasts only until the session is closed. So do a limit and a lost tool, since their
    cause may have gone by the next opening.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._passing: defaultdict[str, set[Workaround]] = defaultdict(set)
        self._answered: set[str] = set()

    def of(self, model: Model) -> set[Workaround]:
        logged = self._session.state.workarounds.get(model.name, ())
        return self._passing[model.name] | {Workaround(cast(Kind, k), v) for k, v in logged}

    def has_answered(self, model: Model) -> bool:
        """Whether the model has taken a request, with all its fields, since the opening."""
        return model.name in self._answered

    def note_an_answer(self, model: Model) -> None:
        self._answered.add(model.name)

    def learn(self, model: Model, workarounds: Collection[Workaround], *, for_good: bool) -> None:
        self._passing[model.name].update(workarounds)
        lasting = sorted(each for each in workarounds if each.kind not in ("output", "no-tool"))
        if for_good and lasting:
            changes = [{"kind": kind, "value": value} for kind, value in lasting]
            self._session.record({"type": "workarounds", "model": model.name, "changes": changes})
