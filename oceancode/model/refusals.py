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
SAFE_OUTPUT = 4096
"""Hardly any server refuses this output limit."""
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
_UNWANTED = (
    r"unsupported|not (support|permitted|allowed|enabled)|unknown|unrecognized|extra|unexpected"
)
_HISTORY_SIGNS = {
    # Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.
    SHORT_IDS: r".*(calls?|tool.use)[\W\d_]{0,6}ids?\b.*(length|long|pattern|match|char|must be)",
    # Unexpected role 'user' after role 'tool'
    RESULTS_ALONE: r".*(after (role )?.?tool|roles? .*(alternate|order)|order of .*(role|message))",
    # System role not supported
    NO_SYSTEM_ROLE: r"(?=.*(system|developer).{0,3}(role|message|prompt|instr)|.*role.*system)"
    rf".*({_UNWANTED})|.*roles? must alternate",
    # 'messages.2': property 'reasoning' is unsupported
    NO_REASONING: rf"(?=.*message.*reasoning).*({_UNWANTED})",
}


def says_too_long(error: ProviderError) -> bool:
    """A wire knows its own service's overflows. The wordings here may come over any wire."""
    has_the_words = error.kind != "image" and re.search(_TOO_LONG, _words(error))
    return error.kind == "overflow" or bool(has_the_words)


def says_unwanted(error: ProviderError) -> bool:
    """Whether the server never takes what it names, as opposed to not in this request."""
    return bool(re.search(_UNWANTED, _words(error)))


def stated_window(error: ProviderError) -> int | None:
    """Return the most tokens that a request may have, if an overflow says so."""
    found = re.search(_WINDOW, _words(error))
    return _number(next(filter(None, found.groups()))) if found else None


def stated_limit(error: ProviderError, request: Request) -> set[Workaround]:
    """Return the output limit that a refusal of the request's own limit gives, if any."""
    words = _words(error)
    numbers = [_number(each) for each in re.findall(_NUMBER, words)]
    lower = [each for each in numbers if _LEAST_OUTPUT < each < request.max_output]
    if not (lower and re.search(_OUTPUT_LIMIT, words)):
        return set()
    return limit_of(max(lower) - 1 if "exclusive" in words else max(lower), request)


def limit_of(tokens: int, request: Request) -> set[Workaround]:
    return {Workaround("output", str(tokens))} if tokens < request.max_output else set()


def named(error: ProviderError, request: Request) -> list[set[Workaround]]:
    """Return each change that the error's words may ask for, the likeliest first."""
    words = _words(error)
    is_about_a_schema = re.search("schema|parameters", words)
    tools = list(_for_a_tool(words, request))
    changes = [
        *(tools if is_about_a_schema else ()),
        stated_limit(error, request),
        *({form} for form, sign in _HISTORY_SIGNS.items() if re.match(sign, words)),
        *_for_the_effort(words, request),
        *_for_a_field(words, error.optional),
        *(() if is_about_a_schema else tools),
    ]
    if re.search(_OUTPUT_LIMIT, words) and not says_unwanted(error):
        changes += [limit_of(tokens, request) for tokens in (16_000, SAFE_OUTPUT, 2000)]
    return [each for each in changes if each]


def are_alike(first: ProviderError, later: ProviderError, request: Request) -> bool:
    """Whether a later refusal repeats the first one of `request`, but for its numbers and ids."""
    if says_too_long(first) and says_too_long(later):
        return True
    words = [[word for word in _words(each).split() if word.isalpha()] for each in (first, later)]
    # The numbers can make all the difference, as where they name one tool and then another.
    reworded = ProviderError(first.kind, str(later))
    reworded.optional = first.optional
    return words[0] == words[1] and named(first, request)[:1] == named(reworded, request)[:1]


def has_images(request: Request) -> bool:
    parts = (part for message in request.messages for part in message.parts)
    return any(isinstance(p, Image) or (isinstance(p, ToolResult) and p.images) for p in parts)


def harmless_guess(error: ProviderError, request: Request) -> set[Workaround]:
    """Return the changes that cost neither money nor quality."""
    has_calls = any(message.calls for message in request.messages)
    return _fields(error, "little") | ({SHORT_IDS, RESULTS_ALONE} if has_calls else set())


def costly_guesses(error: ProviderError, request: Request) -> Iterator[set[Workaround]]:
    """Yield ever barer requests. The last has only what a request cannot do without."""
    if lower := limit_of(SAFE_OUTPUT, request):
        yield lower
    plain = _fields(error, "some") | {Workaround("plain-tool", t["name"]) for t in request.tools}
    yield plain
    yield plain | lower | _fields(error, "much") | {NO_SYSTEM_ROLE}


def _fields(error: ProviderError, worth: str) -> set[Workaround]:
    return {Workaround("field", each.path) for each in error.optional if each.worth == worth}


def _for_a_tool(words: str, request: Request) -> Iterator[set[Workaround]]:
    """A tool that is refused is described more plainly, and only then left out."""
    names = [tool["name"] for tool in request.tools]
    if most := re.search(r"\btools\W.*(?:maximum length|at most|maximum of) (\d{2,4})\b", words):
        yield {Workaround("no-tool", name) for name in names[int(most[1]) :]}
    place = re.search(r"(?:.*declarations|tools)[.\[](\d{1,4})", words)
    for index, name in enumerate(names):
        is_named = re.search(rf"(function|tool)\W+{re.escape(name.lower())}(?![\w-])", words)
        if is_named or (place and int(place[1]) == index):
            yield {Workaround("plain-tool", name)}
            yield {Workaround("no-tool", name)}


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
