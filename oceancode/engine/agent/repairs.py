"""Finds a form in which a server takes a request that it has refused.

First comes what the refusal names, then a few guesses, from the harmless to the costly. A change is
only tried out. It is kept once the server has answered, so a wrong guess loses nothing.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import field, replace

from oceancode.engine.agent.cutting import Cutter
from oceancode.engine.agent.turn import HistoryChange, Turn
from oceancode.engine.services.dialects import Dialects
from oceancode.errors import Reason, Stop
from oceancode.model import refusals
from oceancode.model.provider import ProviderError, Request
from oceancode.model.workarounds import NO_REASONING, Workaround, loss
from oceancode.protocol.events import PrefixChanged, StoredEvent, Withheld
from oceancode.records import record
from oceancode.session.session import Session

_MOST_NAMED = 200
"""A server may refuse each of many tools, one at a time."""
_MOST_CUTS = 4
_LONG_HISTORY = 8000
"""A history of fewer bytes than this is not what makes a request too long."""
_REPAIRABLE = ("overflow", "echo", "image", "invalid")
_REMEDIES = {
    "overflow": "cutting the history did not help; use a model with a larger window",
    **dict.fromkeys(
        ("echo", "image", "invalid"),
        "no other form of the request helped; reword the prompt, or go on with another model",
    ),
}


@record
class _Guess:
    workarounds: set[Workaround] = field(default_factory=set)
    history: list[HistoryChange] = field(default_factory=list)
    loss: str = ""
    """What the user is told has been lost, should this guess be right."""
    too_long_at: float = 0


class Repairs:
    """The tries for one answer."""

    def __init__(self, session: Session, cutter: Cutter, dialects: Dialects, turn: Turn) -> None:
        self._session, self._cutter, self._dialects, self._turn = session, cutter, dialects, turn
        self._told: list[tuple[ProviderError, set[Workaround]]] = []
        """Each refusal that named a change, with that change."""
        self._tried: set[Workaround] = set()
        self._guess = _Guess()
        self._guesses: Iterator[_Guess] | None = None
        self._dropped: dict[str, PrefixChanged] = {}
        self._cuts = 0
        self._refusal: ProviderError | None = None
        """The refusal that the guesses answer."""

    @property
    def workarounds(self) -> set[Workaround]:
        """The workarounds for the next try."""
        return self._dialects.of(self._turn.model) | self._named | self._guess.workarounds

    @property
    def _named(self) -> set[Workaround]:
        return {each for _, changes in self._told for each in changes}

    async def after(self, error: ProviderError, request: Request) -> None:
        """Get ready for another try, or raise `Stop` if nothing is left that could help."""
        if not await self._found_a_change(error, request):
            remedy = error.remedy or _REMEDIES.get(error.kind)
            said = f"{self._turn.model.name}: {error}"
            reason: Reason = "refused" if error.kind == "refused" else "failed"
            raise Stop(reason, f"{said}; {remedy}" if remedy else said) from error
        self._turn.try_out([*self._dropped.values(), *self._guess.history])
        line = f"{error} — trying another form"
        self._session.emit(
            {"type": "retrying", "agent": self._turn.agent.id, "seconds": 0, "line": line}
        )

    def keep(self) -> None:
        """Keep what was tried out, since the server has answered."""
        turn, guess, name = self._turn, self._guess, self._turn.model.name
        self._dialects.learn(turn.model, self._named, guess.workarounds)
        for change in (*self._dropped.values(), *guess.history):
            self._session.record(change)
        if guess.too_long_at:
            self._stay_under(guess.too_long_at)
        if "image" in self._dropped:
            self._session.warn(f"{name} rejected an image, so notes stand in for them")
        for error, changes in self._told:
            spare = {each.path for each in error.optional if each.worth != "much"}
            if lost := _losses({each for each in changes if each.value not in spare}):
                self._session.warn(f"{name} refused a request ({error}); {lost}")
        if self._refusal:
            lost = _losses(guess.workarounds, guess.loss) or "another form of it was taken"
            self._session.warn(f"{name} refused a request ({self._refusal}); {lost}")

    async def _found_a_change(self, error: ProviderError, request: Request) -> bool:
        if error.kind == "refused":
            return not self._refusal and self._next_guess(error, self._after_a_policy_stop())
        if error.kind not in _REPAIRABLE:
            return False
        if error.kind != "image" and refusals.says_too_long(error):
            error.kind = "overflow"
            return await self._shorten(error, request)
        return (
            (error.kind != "invalid" and self._drop(error, request))
            or self._do_as_told(error, request)
            or self._next_guess(error, self._guesses_for(error, request))
        )

    # What the refusal names

    def _do_as_told(self, error: ProviderError, request: Request) -> bool:
        if named := refusals.named(error, request, self.workarounds | self._tried):
            self._told.append((error, named))
            self._tried |= named
        return bool(named) and len(self._tried) <= _MOST_NAMED

    def _drop(self, error: ProviderError, request: Request) -> bool:
        """Leave out the images or the reasoning so far, unless the server wants none at all."""
        images = error.kind == "image"
        if error.kind in self._dropped or (images and not refusals.has_images(request)):
            return False
        if not images and NO_REASONING in refusals.named(error, request, self.workarounds):
            return False
        self._dropped[error.kind] = self._new_prefix(drop_images=images)
        return True

    async def _shorten(self, error: ProviderError, request: Request) -> bool:
        turn, model = self._turn, self._turn.model
        self._guess = replace(self._guess, history=[], loss="", too_long_at=0)
        turn.try_out([])
        window = refusals.stated_window(error) or 0
        if turn.agent.memory.largest_answered * 0.9 < window < model.info.context:
            output = min(model.info.max_output, window // 4)
            model.info = replace(model.info, context=window, max_output=output)
            if not turn.needs_cut and output < request.max_output:
                return True
        self._cuts += 1
        if self._cuts > _MOST_CUTS:
            return False
        # Some servers count the output limit against the window.
        if self._cuts > 1 and turn.context.size < _LONG_HISTORY:
            self._told.append((error, refusals.lower_limit(request)))
        self._stay_under(turn.tokens)
        await self._cutter.cut(turn, summarise=False)
        return True

    def _stay_under(self, tokens: float) -> None:
        memory = self._turn.agent.memory
        # Well below a size that the model has taken before, this is a passing fault.
        if tokens > memory.largest_answered * 0.9:
            memory.overflowed_at[self._turn.model.name] = int(tokens * 0.8)

    # Guesses

    def _next_guess(self, error: ProviderError, guesses: Iterator[_Guess]) -> bool:
        if self._guesses is None:
            self._guesses, self._refusal = guesses, error
        # A change after which the same refusal came again was a misreading of it.
        self._told = [each for each in self._told if not refusals.are_alike(each[0], error)]
        self._turn.try_out([])
        guess = next((each for each in self._guesses if each.workarounds or each.history), None)
        self._guess = guess or _Guess()
        return guess is not None

    def _guesses_for(self, error: ProviderError, request: Request) -> Iterator[_Guess]:
        turn = self._turn
        harmless = refusals.harmless_guess(error, request) - self.workarounds
        has_past = len(request.messages) > 1
        yield _Guess(harmless, [self._new_prefix(drop_images=False)] if has_past else [])
        if not self._dialects.has_answered(turn.model):
            lower = refusals.lower_limit(request)
            yield _Guess(lower and harmless | lower)
            yield _Guess(harmless | lower | refusals.barest_guess(error, request))
        if turn.context.size > _LONG_HISTORY:
            cut = self._cutter.planned(turn)
            yield _Guess(set(), [cut], "it was taken once its history was cut", turn.tokens)
        unanswered = self._unanswered()
        prompts = [each for each in unanswered if _is_prompt(each)]
        # The prompt in hand is the very thing to be answered.
        in_hand = [each for each in prompts if self._is_of_this_run(each)] or prompts[-1:]
        withheld = self._withholding([each for each in unanswered if each not in in_hand])
        if refusals.has_images(request):
            images = [self._new_prefix(drop_images=True)]
            yield _Guess(set(), [*images], "it was taken with notes in place of its images")
        yield withheld
        if has_past:
            turn.try_out(withheld.history)
            cut = self._cutter.planned(turn, everything=True)
            yield _Guess(set(), [*withheld.history, cut], "it was taken without its history")

    def _after_a_policy_stop(self) -> Iterator[_Guess]:
        """A stop stands, but the user's next prompt must not meet it again for what came before."""
        unanswered = self._unanswered()
        if any(_is_prompt(each) and self._is_of_this_run(each) for each in unanswered):
            yield self._withholding([e for e in unanswered if not self._is_of_this_run(e)])

    def _withholding(self, entries: list[StoredEvent]) -> _Guess:
        if not entries:
            return _Guess()
        offsets = [each["at"] for each in entries]
        change: Withheld = {"type": "withheld", "agent": self._turn.agent.id, "entries": offsets}
        names = " and ".join(dict.fromkeys(map(_name, entries)))
        return _Guess(set(), [change], f"it was taken without {names}")

    def _unanswered(self) -> list[StoredEvent]:
        """Return the entries that no request has yet got past the server."""
        state = self._turn.agent.state
        entries: list[StoredEvent] = []
        for event in self._session.log.read(state.entries):
            if event["type"] == "response" and event["model"]:
                entries = []
            elif event["type"] != "response" and event["at"] not in state.withheld:
                entries.append(event)
        return entries

    def _is_of_this_run(self, event: StoredEvent) -> bool:
        return event["at"] > self._session.state.run.at

    def _new_prefix(self, *, drop_images: bool) -> PrefixChanged:
        state = self._turn.agent.state
        return {
            "type": "prefix",
            "agent": state.id,
            "key": state.prefix,
            "drop_images": drop_images,
        }


def _is_prompt(event: StoredEvent) -> bool:
    return event["type"] == "message" and event["sender"] in ("user", "parent")


def _name(event: StoredEvent) -> str:
    if event["type"] == "tool_result":
        return f"the last result of {event['name']}"
    return "the earlier prompt" if _is_prompt(event) else "the last notice"


def _losses(workarounds: set[Workaround], *others: str) -> str:
    return ", ".join(dict.fromkeys(filter(None, [*map(loss, sorted(workarounds)), *others])))
