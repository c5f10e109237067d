"""This module reads a server's refusal for what it names, and guesses where it names nothing."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from oceancode.model.info import EFFORTS
from oceancode.model.messages import Image, ToolResult
from oceancode.model.provider import OptionalField, ProviderError, Request
from oceancode.model.workarounds import (
    NO_REASONING,
    NO_SYSTEM_ROLE,
    RESULTS_ALONE,
    SHORT_IDS,
    Workaround,
)

_LEAST_OUTPUT = 1000
_SAFE_OUTPUT = 4096
_NUMBER = r"(?<![\w.-])(\d{1,3}(?:,\d{3})+|\d{4,9})(?![\w-])"
_OUTPUT_LIMIT = r"max(imum)?.?(output|completion|new)?.?tokens"
_TOO_LONG = (
    r"(prompt|input|messages?|request) (is |are )?too (long|large)|range of input length"
    r"|context.(window|length|size|limit)|maximum prompt length|length of the messages"
    r"|model token limit|exceeds max length"
)
_WINDOW = (
    rf"(?:context (?:length|size|window)|prompt length|token limit|\): limit)"
    rf"(?: is| of|:)? \(?{_NUMBER}"
    rf"|input length should be \[1, {_NUMBER}|> {_NUMBER} maximum|tokens allowed \({_NUMBER}"
)
_UNWANTED = r"unsupported|not (supported|permitted|allowed)|unknown|unrecognized|extra|unexpected"
_HISTORY_SIGNS = {
    SHORT_IDS: r"(calls?|tool.use)[\W\d_]{0,6}ids?\b"
    r".*(length|long|pattern|match|characters|format|must be)",
    RESULTS_ALONE: r"after (role )?.?tool|roles? .*(alternate|order)|order of .*(role|message)",
    NO_SYSTEM_ROLE: r"(?=.*(system|developer).{0,3}(role|message|prompt|instr)|.*role.*system)"
    rf".*({_UNWANTED}|not enabled|not support)|roles? must alternate",
    NO_REASONING: rf"(?=.*message.*reasoning).*({_UNWANTED})",
}


def says_too_long(error: ProviderError) -> bool:
    return error.kind == "overflow" or bool(re.search(_TOO_LONG, _words(error)))


def stated_window(error: ProviderError) -> int | None:
    """Return the most tokens that a request may have, if an overflow says so."""
    found = re.search(_WINDOW, _words(error))
    return _number(next(filter(None, found.groups()))) if found else None


def named(error: ProviderError, request: Request, tried: Collection[Workaround]) -> set[Workaround]:
    """Return the least change that answers the error's words, and that `request` lacks."""
    words = _words(error)
    candidates = (
        *_for_a_tool(words, request),
        *_for_the_limit(words, request),
        *({form} for form, sign in _HISTORY_SIGNS.items() if re.match(f".*?(?:{sign})", words)),
        *_for_the_effort(words, request),
        *_for_a_field(words, error.optional),
    )
    return next((new for each in candidates if (new := each.difference(tried))), set())


def are_alike(one: ProviderError, other: ProviderError) -> bool:
    """Compare two refusals but for their numbers and ids."""
    first, second = ([w for w in _words(e).split() if w.isalpha()] for e in (one, other))
    return first == second


def has_images(request: Request) -> bool:
    parts = (part for message in request.messages for part in message.parts)
    return any(isinstance(p, Image) or (isinstance(p, ToolResult) and p.images) for p in parts)


def harmless_guess(error: ProviderError, request: Request) -> set[Workaround]:
    """Return the changes that cost neither money nor quality."""
    guess = {Workaround("field", each.path) for each in error.optional if each.worth == "little"}
    has_calls = any(message.calls for message in request.messages)
    return guess | {SHORT_IDS, RESULTS_ALONE} if has_calls else guess


def lower_limit(request: Request) -> set[Workaround]:
    return {Workaround("output", str(_SAFE_OUTPUT))} if request.max_output > _SAFE_OUTPUT else set()


def barest_guess(error: ProviderError, request: Request) -> set[Workaround]:
    """Return the changes that leave only what a request cannot do without."""
    fields = {Workaround("field", each.path) for each in error.optional if each.worth != "all"}
    return fields | {Workaround("plain-tool", tool["name"]) for tool in request.tools}


def _for_a_tool(words: str, request: Request) -> Iterator[set[Workaround]]:
    """A tool whose schema is refused is described more plainly, and only then left out."""
    if not re.search(r"schema|parameters", words):
        return
    place = re.search(r"(?:.*declarations|tools)[.\[](\d{1,4})", words)
    for index, tool in enumerate(request.tools):
        name = re.escape(tool["name"].lower())
        is_named = re.search(rf"(function|tool)\W+{name}(?![\w-])", words)
        if is_named or (place and int(place[1]) == index):
            yield {Workaround("plain-tool", tool["name"])}
            yield {Workaround("no-tool", tool["name"])}


def _for_the_limit(words: str, request: Request) -> Iterator[set[Workaround]]:
    if not re.search(_OUTPUT_LIMIT, words):
        return
    stated = (_number(each) - ("exclusive" in words) for each in re.findall(_NUMBER, words))
    # The refusal may repeat the limit that was sent, which "exclusive" has just lowered by one.
    if lower := [each for each in stated if _LEAST_OUTPUT <= each < request.max_output - 1]:
        yield {Workaround("output", str(max(lower)))}
    elif not re.search(_UNWANTED, words) and request.max_output >= 2 * _LEAST_OUTPUT:
        yield {Workaround("output", str(request.max_output // 2))}


def _for_the_effort(words: str, request: Request) -> Iterator[set[Workaround]]:
    """A refusal of one level often lists those that the model takes."""
    levels = set(re.findall(rf"\b({'|'.join(EFFORTS)})\b", words))
    if request.effort and levels and re.search(r"effort|thinking.?level", words):
        taken = levels - {request.effort}
        refused = set(EFFORTS) - taken if taken else {request.effort}
        yield {Workaround("effort", level) for level in refused & {*request.info.efforts}}


def _for_a_field(words: str, optional: Collection[OptionalField]) -> Iterator[set[Workaround]]:
    """Fields of one name go together. A server may spell a name as words, or in another case."""
    by_sign: dict[str, set[Workaround]] = {}
    for field in optional:
        name = re.sub(r"_|(?=[A-Z])", ".?", field.path.rpartition(".")[2]).lower()
        by_sign.setdefault(field.sign or name, set()).add(Workaround("field", field.path))
    yield from (each for sign, each in by_sign.items() if re.search(rf"\b({sign})\b", words))


def _words(error: ProviderError) -> str:
    return " ".join(str(error)[:800].lower().split())


def _number(digits: str) -> int:
    return int(digits.replace(",", ""))
