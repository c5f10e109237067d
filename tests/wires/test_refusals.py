"""Whole runs against servers that refuse what their wire allows."""

import base64
import json

import pytest

from oceancode.testing.conformance import PIXEL
from oceancode.testing.script import Reply, call
from oceancode.testing.server import Dialect, Verbatim

CHAT = "openai-compatible"
OPAQUE = "Error 7731, see the manual"
FIELDS = {
    "anthropic": "eager_input_streaming",
    "openai": "prompt_cache_key",
    "gemini": "includeThoughts",
    CHAT: "stream_options",
}
READ = call("read", path="a.txt")


def refusal(words, status=400, **more):
    return Verbatim.error(status, {"message": words, **more})


def reader(files):
    """Reads each file once, and then answers. A request with no tools is for a summary."""
    left = [call("read", path=f"{n}.txt") for n in range(files)]
    return lambda seen: left.pop(0) if left and seen.tools else "Done."


def fill(root, files, lines=300):
    for n in range(files):
        (root / f"{n}.txt").write_text(f"a line of file {n}\n" * lines)


async def test_a_refused_field_is_left_out_for_the_session(wired, wire):
    dialect = Dialect(unknown_fields=[FIELDS[wire]])
    async with wired(wire, [READ, "One.", "Two."], dialect=dialect) as run:
        assert (await run.prompt("Go"))["text"] == "One."
        await run.reopen()
        assert (await run.prompt("Again"))["text"] == "Two."
    assert len(run.server.refusals) == 1


async def test_only_what_is_refused_is_left_out_and_a_loss_is_told(wired):
    async with wired("anthropic", ["Hi"], dialect=Dialect(unknown_fields=["ttl"])) as run:
        [warning] = (await run.prompt("Go"))["warnings"]
    body = run.server.requests[0].body
    assert "Extra inputs are not permitted" in warning
    assert body["messages"][-1]["content"][-1]["cache_control"] == {"type": "ephemeral"}
    assert "thinking" in body
    assert "cache_control" not in body


async def test_a_limit_is_lowered_to_the_servers(wired, wire):
    async with wired(wire, [READ, "Done."], dialect=Dialect(max_output=6000)) as run:
        result = await run.prompt("Go")
    assert [seen.max_output for seen in run.server.requests] == [6000, 6000]
    assert len(run.server.refusals) == 1
    assert "limited to 6000 tokens" in result["warnings"][0]


@pytest.mark.parametrize("wording", ["", OPAQUE])
async def test_mistrals_ids_and_order_of_roles(wired, wording):
    dialect = Dialect(short_ids=True, results_alone=True, wording=wording)
    script = [[READ, call("glob", pattern="*")], Reply(), READ, "One.", "Two."]
    async with wired(CHAT, script, dialect=dialect) as run:
        assert (await run.prompt("Go"))["text"] == "One."
        assert (await run.prompt("Again"))["text"] == "Two."
    assert len(run.server.refusals) == (1 if wording else 2)
    assert "Your reply was empty" in run.server.requests[-1].text


async def test_a_field_that_no_refusal_names_is_found_by_trying(wired, wire):
    field = {"anthropic": "thinking", "openai": "include", "gemini": "thinkingConfig"}
    dialect = Dialect(unknown_fields=[field.get(wire, "stream_options")], wording=OPAQUE)
    script = [READ, "Done."]
    async with wired(wire, script, dialect=dialect) as run:
        result = await run.prompt("Go")
    assert result["text"] == "Done."
    assert OPAQUE in result["warnings"][0]
    assert run.server.requests[0].body.get("store", False) is False


async def test_a_passing_refusal_costs_no_field_and_no_history(wired, wire):
    async with wired(wire, [READ, refusal(OPAQUE), "Done."], effort="high") as run:
        fill(run.root, 1)
        (run.root / "0.txt").rename(run.root / "a.txt")
        assert (await run.prompt("Go"))["text"] == "Done."
    first, refused, taken = run.server.requests
    assert (taken.text, taken.max_output) == (refused.text, first.max_output)
    assert "high" in json.dumps({**taken.body, "tools": None}).lower()


@pytest.mark.parametrize("wording", ["", OPAQUE])
async def test_a_window_is_found_whatever_the_wording(wired, wire, wording):
    async with wired(wire, reader(20), dialect=Dialect(window=12_000, wording=wording)) as run:
        fill(run.root, 20)
        assert (await run.prompt("Read them all"))["text"] == "Done."
        await run.reopen()
        assert (await run.prompt("Again"))["text"] == "Done."
    assert 0 < len(run.server.refusals) <= (5 if wording else 1)
    assert not run.of("withheld")


async def test_a_result_that_is_refused_gives_way_to_a_note(wired, wire):
    async with wired(wire, [READ, "One.", "Two."], dialect=Dialect(forbidden_text="Zed")) as run:
        (run.root / "a.txt").write_text("Zed")
        result = await run.prompt("Go")
        refusals = len(run.server.refusals)
        await run.reopen()
        assert (await run.prompt("Again"))["text"] == "Two."
    assert (result["text"], len(run.server.refusals)) == ("One.", refusals)
    assert "without the last result of read" in result["warnings"][0]
    assert "refused its result" in run.server.requests[1].last


async def test_a_field_that_a_refusal_only_happens_to_mention_is_kept(wired):
    dialect = Dialect(forbidden_text="Zed", wording="Not fit for thinking, or for max_tokens.")
    async with wired("anthropic", [READ, "Done."], dialect=dialect) as run:
        (run.root / "a.txt").write_text("Zed")
        await run.prompt("Go")
    first, last = (seen.body for seen in run.server.requests)
    assert (last["thinking"], last["max_tokens"]) == (first["thinking"], first["max_tokens"])


async def test_the_models_own_words_can_be_refused_too(wired, wire):
    script = [Reply("Zed.", [READ]), "Done."]
    async with wired(wire, script, dialect=Dialect(forbidden_text="Zed")) as run:
        result = await run.prompt("Keep to the rule")
    assert "without its history" in result["warnings"][0]
    assert "Keep to the rule" in run.server.requests[1].text


@pytest.mark.parametrize("reopened", [False, True])
async def test_an_unknown_refusal_is_shown_and_the_next_prompt_works(wired, wire, reopened):
    dialect = Dialect(forbidden_text="Zed", wording=OPAQUE)
    async with wired(wire, ["One.", "Two."], dialect=dialect) as run:
        await run.prompt("First")
        failed = await run.prompt("Zed")
        if reopened:
            await run.reopen()
        result = await run.prompt("Other words")
    assert (failed["reason"], failed["spend"]) == ("failed", {})
    assert OPAQUE in failed["detail"]
    assert "reword the prompt" in failed["detail"]
    assert (result["text"], "without the earlier prompt" in result["warnings"][0]) == ("Two.", True)
    first, last = run.server.requests
    assert (last.task, last.max_output) == ("First", first.max_output)
    assert last.body.keys() == first.body.keys()


async def test_guesses_that_did_not_help_leave_no_trace(wired, wire):
    script = [READ, "One.", "Two."]
    async with wired(wire, script, dialect=Dialect()) as run:
        (run.root / "a.txt").write_text("a line of the file\n" * 900)
        await run.prompt("First")
        run.server.dialect.forbidden_text = "e"
        assert (await run.prompt("Second"))["reason"] == "failed"
        run.server.dialect.forbidden_text = ""
        assert not (await run.prompt("Third"))["warnings"]
    assert len(run.server.refusals) <= 5
    *_, before, after = run.server.requests
    assert after.text.startswith(before.text)
    assert "Second" in after.last


async def test_a_policy_stop_stands_but_does_not_meet_the_next_prompt(wired, wire):
    def script(seen):
        if "Zed" in seen.text:
            return Reply("No", stop="refusal")
        return "Done." if seen.results else READ

    async with wired(wire, script) as run:
        (run.root / "a.txt").write_text("Zed")
        assert (await run.prompt("Go"))["reason"] == "refused"
        assert len(run.server.requests) == 2
        assert (await run.prompt("Leave that file"))["text"] == "Done."


async def test_a_tool_whose_schema_cannot_be_taken_is_left_out(wired):
    words = "Invalid schema for function 'todo': it is too deep."
    async with wired("openai", [refusal(words), refusal(words), "Done."]) as run:
        result = await run.prompt("Go")
    assert ["todo" in seen.tools for seen in run.server.requests] == [True, True, False]
    assert "the tool todo is left out" in result["warnings"][0]


@pytest.mark.parametrize(
    ("wire", "error", "gone"),
    [
        (CHAT, refusal('"llama3" does not support thinking'), "reasoning_effort"),
        (CHAT, refusal("Unrecognized request argument: reasoning_effort"), "reasoning_effort"),
        ("openai", refusal("You must be verified", param="reasoning.summary"), "summary"),
        ("gemini", refusal("Thinking level is not supported for this model."), "thinkingLevel"),
        ("anthropic", refusal("This model does not support the effort parameter."), "effort"),
    ],
)
async def test_each_service_names_a_field_in_its_own_way(wired, wire, error, gone):
    async with wired(wire, [error, "Hi"], effort="low") as run:
        assert (await run.prompt("Go"))["text"] == "Hi"
    assert [f'"{gone}"' in json.dumps(seen.body) for seen in run.server.requests] == [True, False]


async def test_the_limit_goes_under_its_newer_name_and_is_never_dropped(wired):
    words = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    async with wired(CHAT, [refusal(words), "Hi"]) as run:
        assert not (await run.prompt("Go"))["warnings"]
    refused, taken = (seen.body for seen in run.server.requests)
    assert (taken["max_completion_tokens"], "max_tokens" in taken) == (refused["max_tokens"], False)


async def test_a_refused_effort_gives_way_to_the_nearest_that_is_listed(wired):
    words = "Unsupported value: 'max'. Supported values are: 'low', 'medium' and 'high'."
    async with wired(
        "openai", [refusal(words, param="reasoning.effort"), "Hi"], effort="max"
    ) as run:
        assert len((await run.prompt("Go"))["warnings"]) == 1
    assert run.server.requests[1].body["reasoning"]["effort"] == "high"


async def test_a_server_that_takes_no_reasoning_back_is_refused_only_once(wired):
    thinker = Reply(calls=[READ], thinking="Hm.")
    error = refusal("'messages.2' : property 'reasoning_content' is unsupported")
    async with wired(CHAT, [thinker, error, thinker, "Done."]) as run:
        assert (await run.prompt("Go"))["text"] == "Done."
    assert "Hm." not in run.server.requests[-1].text


async def test_a_minutes_tokens_bound_the_request_and_have_their_own_remedy(wired):
    words = "Request too large on tokens per minute (TPM): Limit 8000, Requested 34100, reduce it"
    error = refusal(words, 413, code="rate_limit_exceeded")
    async with wired(CHAT, [error, "Hi", *[error] * 9]) as run:
        assert (await run.prompt("Go"))["text"] == "Hi"
        assert "too few tokens a minute" in (await run.prompt("Again"))["detail"]
    assert (run.server.requests[1].max_output, run.server.requests[1].task) == (2000, "Go")


async def test_openrouter_is_asked_for_no_more_than_the_credit_covers(wired):
    words = "This request requires more credits, or fewer max_tokens. You can only afford 9120."
    async with wired(CHAT, [refusal(words, 402), "Hi"]) as run:
        assert (await run.prompt("Go"))["text"] == "Hi"
    assert run.server.requests[1].max_output == 9120


async def test_a_summary_is_asked_for_in_the_form_that_the_server_takes(wired):
    dialect = Dialect(unknown_fields=["stream_options"], no_system_role=True)
    async with wired(CHAT, reader(60), dialect=dialect, tideline={"tokens": 8000}) as run:
        fill(run.root, 60, lines=100)
        await run.prompt("Read them all")
    assert len(run.server.refusals) == 2
    assert any(cut["summary"] == "Done." for cut in run.of("cut"))


async def test_silence_counts_towards_giving_up(wired):
    retry = {"stall_seconds": 0.3, "give_up_seconds": 1}
    async with wired(CHAT, lambda seen: Reply(fault="only-comments"), retry=retry) as run:
        assert "went silent" in (await run.prompt("Go"))["detail"]
    assert len(run.server.requests) == 2


@pytest.mark.parametrize("body", [[{"error": {"message": OPAQUE}}], {"detail": OPAQUE}])
@pytest.mark.parametrize("wire", ["anthropic", "openai", CHAT])
async def test_a_gateways_own_envelope_keeps_its_words(wired, wire, body):
    error = Verbatim(body=json.dumps(body).encode(), status=404, content_type="application/json")
    async with wired(wire, [error]) as run:
        assert OPAQUE in (await run.prompt("Go"))["detail"]


async def test_a_refused_limit_that_speaks_of_the_window_cuts_nothing(wired):
    words = "`max_tokens` must be at most `8192`, which is less than the `context_window`"
    async with wired(CHAT, [refusal(words), "Hi"]) as run:
        await run.prompt("word " * 3000)
    assert (run.server.requests[1].max_output, run.of("cut")) == (8192, [])


async def test_two_passing_refusals_do_not_lower_the_mark(wired):
    reads = [call("read", path=f"{n}.txt") for n in range(20)]
    script = [*reads[:4], refusal(OPAQUE), refusal(OPAQUE), *reads[4:], "Done."]
    async with wired(CHAT, script) as run:
        fill(run.root, 20)
        assert (await run.prompt("Go"))["text"] == "Done."
    assert len(run.of("cut")) == 1


async def test_cuts_that_did_not_help_are_not_kept(wired):
    async with wired(CHAT, reader(4), dialect=Dialect()) as run:
        fill(run.root, 4)
        await run.prompt("First")
        run.server.dialect.window = 500
        assert "larger window" in (await run.prompt("Second"))["detail"]
        run.server.dialect.window = None
        await run.prompt("Third")
    *_, before, after = run.server.requests
    assert (after.text.startswith(before.text), after.max_output) == (True, before.max_output)


async def test_a_prompt_that_overflows_is_set_aside_with_a_warning_and_room_to_answer(wired):
    async with wired(CHAT, ["Hi"], dialect=Dialect(window=12_000)) as run:
        result = await run.prompt("word " * 30_000)
    assert "pointed to" in " ".join(result["warnings"])
    assert run.server.requests[0].max_output == 3000


async def test_an_image_outlives_a_refusal_that_only_mentions_images(wired):
    dialect = Dialect(unknown_fields=["stream_options"], wording="Use image_url, no stream_options")
    async with wired(CHAT, ["Hi"], dialect=dialect) as run:
        (image := run.root / "a.png").write_bytes(base64.b64decode(PIXEL.data))
        await run.prompt("Look", [str(image)])
    assert "image_url" in json.dumps(run.server.requests[0].body)


async def test_the_cache_is_the_last_thing_to_go_on_a_guess(wired):
    dialect = Dialect(unknown_fields=["thinking"], wording=OPAQUE)
    async with wired("anthropic", ["Hi"], dialect=dialect) as run:
        await run.prompt("Go")
    [seen] = run.server.requests
    assert ("cache_control" in json.dumps(seen.body), seen.max_output) == (True, 32_000)


async def test_thinking_that_one_history_does_not_allow_returns_at_the_next_opening(wired):
    error = refusal("messages.1.content.0.type: Expected `thinking`, but found `tool_use`.")
    async with wired("anthropic", [error, "One.", "Two."]) as run:
        await run.prompt("Go")
        await run.reopen()
        await run.prompt("Again")
    assert ["thinking" in seen.body for seen in run.server.requests] == [True, False, True]


async def test_tools_are_mended_one_after_another_and_too_many_are_left_out(wired):
    errors = [refusal(f"tools.{n}.input_schema: JSON schema is invalid") for n in (0, 0, 2)]
    many = refusal("Invalid 'tools': array too long. Expected an array with maximum length 10.")
    async with wired(CHAT, [*errors, many, "Hi"]) as run:
        assert (await run.prompt("Go"))["text"] == "Hi"
    first, *_, last = run.server.requests
    assert last.tools == first.tools[1:11]
