"""Lists what might get a refused request through, from the likeliest and cheapest change down."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import field

from oceancode.engine.agent.cutting import Cutter
from oceancode.engine.agent.turn import HistoryChange, Turn
from oceancode.model import refusals
from oceancode.model.provider import ProviderError, Request
from oceancode.model.workarounds import NO_REASONING, Workaround
from oceancode.protocol.events import PrefixChanged, StoredEvent, Withheld
from oceancode.records import record
from oceancode.session import tideline
from oceancode.session.session import Session

_LONG_HISTORY = 8000
"""A history of fewer bytes than this is not what makes a request too long."""
_SHORTER = (0.8, 0.5, 0.25)
"""After an overflow, history is cut to fit these shares of the refused size, in turn."""


@record
class Change:
    workarounds: set[Workaround] = field(default_factory=set)
    history: list[HistoryChange] = field(default_factory=list)
    loss: str = ""
    """What the user is told of the change to the history."""
    is_guess: bool = False
    most_tokens: int | None = None
    """The size that requests should stay under, if this change helps."""
    window: int | None = None
    """The model's window, as the server states it."""


class Changes:
    """The changes for one refusal. Each is made from the turn as it was when it was refused."""

    def __init__(
        self, session: Session, cutter: Cutter, turn: Turn, request: Request, error: ProviderError
    ) -> None:
        self._session, self._cutter, self._turn = session, cutter, turn
        self._request, self._error = request, error

    def in_order(self, in_use: Collection[Workaround], *, has_answered: bool) -> Iterator[Change]:
        if self._error.kind == "refused":
            changes = self._after_a_policy_stop()
        elif refusals.says_too_long(self._error):
            changes = self._shorter()
        else:
            changes = self._named_then_guessed(has_answered=has_answered)
        for change in changes:
            change.workarounds.difference_update(in_use)
            if change.workarounds or change.history or change.window:
                yield change

    def _shorter(self) -> Iterator[Change]:
        turn, request, tokens = self._turn, self._request, self._turn.tokens
        window = refusals.stated_window(self._error) or 0
        # Well below a size that the model has taken before, an overflow is a passing fault.
        taken = turn.agent.memory.largest_answered * 0.9
        lower: set[Workaround] = set()
        if taken < window < turn.model.info.context:
            # Some servers count the output limit against the window.
            lower = refusals.limit_of(window // 4, request)
            with turn.staying_under(tideline.mark(window, window)):
                cuts = [self._cutter.planned(turn, "due")] if turn.needs_cut else []
            yield Change(set(lower), [*cuts], window=window)
        else:
            window = 0
            yield Change(refusals.stated_limit(self._error, request))
        is_long = turn.context.size > _LONG_HISTORY
        for share in _SHORTER if is_long else _SHORTER[:1]:
            most = int(min(tokens, window or tokens) * share)
            with turn.staying_under(most):
                cut = self._cutter.planned(turn, "due")
            learnt = most if is_long and tokens > taken else None
            yield Change(set(lower), [cut], most_tokens=learnt, window=window or None)
        lowest = lower or refusals.limit_of(refusals.SAFE_OUTPUT, request)
        yield Change(lowest, [self._cutter.planned(turn, "everything")] if is_long else [])

    def _named_then_guessed(self, *, has_answered: bool) -> Iterator[Change]:
        error, request = self._error, self._request
        named = refusals.named(error, request)
        if error.kind == "image" and refusals.has_images(request):
            yield self._without_images()
        if error.kind == "echo" and {NO_REASONING} not in named:
            yield Change(history=[self._new_prefix()])
        yield from (Change(each) for each in named)
        for guess in self._guesses(has_answered=has_answered):
            guess.is_guess = True
            yield guess

    def _guesses(self, *, has_answered: bool) -> Iterator[Change]:
        turn, error, request = self._turn, self._error, self._request
        has_past = len(request.messages) > 1
        harmless = refusals.harmless_guess(error, request)
        yield Change(set(harmless), [self._new_prefix()] if has_past else [])
        if not has_answered:  # A server that has taken these fields is not refusing them now.
            yield from (Change(harmless | each) for each in refusals.costly_guesses(error, request))
        if turn.context.size > _LONG_HISTORY:
            cut, most = self._cutter.planned(turn, "shorter"), int(turn.tokens * _SHORTER[0])
            yield Change(history=[cut], loss="its history is cut", most_tokens=most)
        if error.kind != "image" and refusals.has_images(request):
            yield self._without_images()
        unanswered = self._unanswered()
        prompts = [each for each in unanswered if _is_prompt(each)]
        # The prompt in hand is the very thing to be answered.
        of_this_run = [each for each in prompts if self._is_of_this_run(each)]
        in_hand = {each["at"] for each in of_this_run or prompts[-1:]}
        withheld = self._without([each for each in unanswered if each["at"] not in in_hand])
        yield withheld
        if has_past:
            turn.try_out([*turn.on_trial, *withheld.history])
            history = [*withheld.history, self._cutter.planned(turn, "everything")]
            yield Change(history=history, loss="it is sent without its history")

    def _after_a_policy_stop(self) -> Iterator[Change]:
        """A stop stands, but the user's next prompt must not meet it again for what came before."""
        unanswered = self._unanswered()
        if any(_is_prompt(each) and self._is_of_this_run(each) for each in unanswered):
            yield self._without([each for each in unanswered if not self._is_of_this_run(each)])

    def _without_images(self) -> Change:
        prefix = self._new_prefix()
        prefix["drop_images"] = True
        return Change(history=[prefix], loss="it rejected an image, so notes stand in for them")

    def _without(self, entries: list[StoredEvent]) -> Change:
        offsets = [each["at"] for each in entries]
        event: Withheld = {"type": "withheld", "agent": self._turn.agent.id, "entries": offsets}
        names = " and ".join(dict.fromkeys(_name(each) for each in entries))
        return Change(history=[event] if entries else [], loss=f"it is sent without {names}")

    def _new_prefix(self) -> PrefixChanged:
        """Reasoning from before this event is no longer sent back."""
        return {"type": "prefix", "agent": self._turn.agent.id, "key": self._turn.state.prefix}

    def _unanswered(self) -> list[StoredEvent]:
        """Return the entries that no request has yet got past the server."""
        state = self._turn.state
        entries: list[StoredEvent] = []
        for event in self._session.log.read(state.entries):
            if event["type"] == "response" and event["model"]:
                entries = []
            elif event["type"] != "response" and event["at"] not in state.withheld:
                entries.append(event)
        return entries

    def _is_of_this_run(self, event: StoredEvent) -> bool:
        return event["at"] > self._session.state.run.at


def _is_prompt(event: StoredEvent) -> bool:
    return event["type"] == "message" and event["sender"] in ("user", "parent")


def _name(event: StoredEvent) -> str:
    if event["type"] == "tool_result":
        return f"the last result of {event['name']}"
    return "the earlier prompt" if _is_prompt(event) else "the last notice"
