"""What is read from the words with which real servers refuse a request."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oceancode import Endpoint, ModelInfo, OptionalField, ProviderError, Request
from oceancode.model import refusals
from oceancode.model.workarounds import worked_around
from oceancode.testing.conformance import user

TOOLS = [{"name": name, "description": "", "parameters": {}} for name in ("read", "db__query")]
REQUEST = Request(
    "m", ModelInfo(efforts=("low", "high")), Endpoint("p"), "S", [user("Hi")], TOOLS, 32_000, "high"
)


def named(words):
    error = ProviderError("invalid", f"p answered 400: {words}")
    error.optional = [OptionalField("a.cache_control"), OptionalField("config.includeThoughts")]
    return next(iter(refusals.named(error, REQUEST)), set())


@pytest.mark.parametrize(
    ("words", "change"),
    [
        ("max_tokens: 32000 > 8192, the maximum for claude-3-5-haiku-20241022", "output 8192"),
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", "output 8192"),
        ("max_tokens is too large: 32000. gpt-4o-2024-08-06 has at most 16,384.", "output 16384"),
        ("maxOutputTokens of 32000, but the range is 1 to 8193 (exclusive).", "output 8192"),
        ("The maximum tokens you requested exceeds the model limit of 4096", "output 4096"),
        ("max_tokens is too large", "output 16000"),
        ("Invalid 'messages[2].tool_calls[0].id': string too long.", "history short-ids"),
        ("tool_use.id: String should match pattern '^[a-z]+$'", "history short-ids"),
        ("Tool call IDs should be alphanumeric strings with length 9!", "history short-ids"),
        ("Conversation roles must alternate user/assistant/user/...", "history results-alone"),
        ("Developer instruction is not enabled for models/gemma-3", "history no-system-role"),
        ("'messages[0].role' does not support 'system'", "history no-system-role"),
        ("system.0.cache_control: Extra inputs are not permitted", "field a.cache_control"),
        ("Unknown name \"include_thoughts\" at 'config'", "field config.includeThoughts"),
        ("tools.1.custom.input_schema: JSON schema is invalid", "plain-tool db__query"),
        ("tools[0].function_declarations[1].parameters: missing field", "plain-tool db__query"),
        ("Invalid 'tools[1].function.description': string too long.", "plain-tool db__query"),
        ("The effort must be low.", "effort high"),
        ("Request 2026-12-31 failed; read the manual.", ""),
    ],
)
def test_a_refusal_names_one_change(words, change):
    assert " ".join(word for each in named(words) for word in each) == change


@pytest.mark.parametrize(
    ("words", "window"),
    [
        ("This model's maximum context length is 8192 tokens. You requested 10292", 8192),
        ("request (9021 tokens) exceeds the available context size (4096 tokens)", 4096),
        ("Range of input length should be [1, 12000]", 12_000),
        ("prompt is too long: 210000 tokens > 200000 maximum", 200_000),
        ("This model's maximum prompt length is 131072 but the request has 140000", 131_072),
        ("Your request exceeded model token limit: 262144", 262_144),
        ("The input (9000 tokens) is longer than the model's context length (8192 tokens)", 8192),
        ("Input is too long for requested model.", None),
        ("Please reduce the length of the messages or completion.", None),
        ("invalid params, context window exceeds limit (2013)", None),
        ("input length and `max_tokens` exceed context limit: 9000 + 32000 > 40000", None),
    ],
)
def test_an_overflow_may_state_the_window(words, window):
    error = ProviderError("invalid", words)
    assert (refusals.says_too_long(error), refusals.stated_window(error)) == (True, window)


WORDS = ["max_tokens", "tools.9", "schema", "effort", "low", "max", "0", "1,000", "99999999", "."]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=8), max_size=12))
def test_no_wording_raises_the_limit_or_breaks_the_request(words):
    changed = worked_around(REQUEST, named(" ".join(words)))
    assert 1000 <= changed.max_output <= REQUEST.max_output
    assert changed.effort in (None, *REQUEST.info.efforts)
