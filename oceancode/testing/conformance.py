"""What the engine relies on in a provider, as tests to inherit. They need pytest-asyncio.

class TestMine(ProviderConformance):
    @pytest.fixture
    def subject(self):
        return Subject(my_plugin.oceancode_providers()[0], wire="openai-compatible")
"""

import asyncio
import json
from dataclasses import replace

import pytest

from oceancode.engine.services.tool_parameters import ToolParameters
from oceancode.model.messages import Image, Message, Text, Thinking, ToolCall, ToolResult
from oceancode.model.provider import Finish, Source, TextDelta, ThinkingDelta, Usage
from oceancode.model.refusals import says_too_long
from oceancode.testing.caller import Caller, Subject, user
from oceancode.testing.script import Fault, Reply, call
from oceancode.testing.server import Dialect, ScriptedServer

__all__ = ["Caller", "ProviderConformance", "Subject", "user"]

AWKWARD = 'a\u2028b\x85 "é" 🌊 \\n\r\n\ndata: [DONE]\n\n\x00end'
PIXEL = Image(
    "image/png",
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGNgYPgPAAEDAQAIicLsAAAAAElFTkSuQmCC",
)
_OPTIONAL_FIELDS = (
    *("eager_input_streaming", "cache_control", "thinking", "output_config", "thinkingConfig"),
    *("prompt_cache_key", "prompt_cache_options", "include", "reasoning", "reasoning_effort"),
    *("stream_options", "session_id"),
)


def _after_calls(*parts: ToolResult | Image | str) -> list[Message]:
    """Return a history with no `echo` in it, as if it came from another provider."""
    calls = [ToolCall(p.call_id, p.name, "{}") for p in parts if isinstance(p, ToolResult)]
    return [user("Look"), Message("assistant", (Text("Looking."), *calls)), user(*parts)]


def _speaking(subject: Subject, dialect: Dialect, only_on: str = "") -> Subject:
    if subject.server is not ScriptedServer or only_on not in ("", subject.wire):
        pytest.skip("this server has no such dialect")
    return replace(subject, server=lambda script: ScriptedServer(script, dialect=dialect))


@pytest.mark.asyncio
class ProviderConformance:
    """The tests for a provider. Subclass this, and add a fixture named `subject`.

    Any request that the server refuses fails its test.
    """

    async def test_the_request_arrives_whole(self, subject: Subject) -> None:
        async with subject.serving(["Hi"]) as caller:
            await caller.ask(AWKWARD, system=f"Rules: {AWKWARD}", max_output=2345)
        [seen] = caller.server.requests
        assert (seen.system, seen.task) == (f"Rules: {AWKWARD}", AWKWARD)
        assert (seen.model, seen.tools, seen.max_output) == (caller.blank.model, ["read"], 2345)

    async def test_a_request_needs_no_prompt_tools_or_cache(self, subject: Subject) -> None:
        async with subject.serving(["Hi"]) as caller:
            assert (await caller.ask(system="", tools=(), cache_key="")).text == "Hi"

    async def test_text_and_thinking_stream_then_come_whole(self, subject: Subject) -> None:
        async with subject.serving([Reply(AWKWARD, thinking="Let me see.")]) as caller:
            response = await caller.ask()
        texts = [delta.text for delta in caller.shown if isinstance(delta, TextDelta)]
        thoughts = [delta.text for delta in caller.shown if isinstance(delta, ThinkingDelta)]
        assert len(texts) > 1
        assert ("".join(texts), "".join(thoughts)) == (AWKWARD, "Let me see.")
        whole = [(type(part), getattr(part, "text", None)) for part in response.parts]
        assert whole == [(Thinking, "Let me see."), (Text, AWKWARD)]
        assert response.finish == Finish("end")

    async def test_parallel_calls_come_in_order(self, subject: Subject) -> None:
        calls = [call("read", path=AWKWARD), call("job"), call("read", path="b", limit=2)]
        async with subject.serving([calls]) as caller:
            response = await caller.ask()
        got = [(each.name, json.loads(each.arguments or "{}")) for each in response.calls]
        assert got == [(each.name, json.loads(each.arguments)) for each in calls]
        assert len({each.id for each in response.calls if each.complete}) == 3

    async def test_reasoning_survives_being_stored_and_echoed(self, subject: Subject) -> None:
        script = [
            Reply("First.", [call("read", path="a"), call("read", path="b")], "Hm, a and b."),
            Reply(calls=[call("read", path="c")], thinking="Now c."),
            Reply("Done.", thinking="That is all."),
            Reply("Still done."),
        ]
        async with subject.serving(script) as caller:
            history = await caller.converse(4)
        seen = caller.server.requests[-1]
        assert [json.loads(result.text)["path"] for result in seen.results] == ["a", "b", "c"]
        assert "Hm, a and b." in seen.text
        assert "Now c." in seen.text
        echoes = [getattr(part, "echo", None) for message in history for part in message.parts]
        assert json.loads(json.dumps(echoes)) == echoes

    async def test_each_request_extends_the_one_before(self, subject: Subject) -> None:
        async with subject.serving(lambda _: call("read", path="a" * 400)) as caller:
            await caller.converse(3)
        first, second, third = (list(seen.messages) for seen in caller.server.requests)
        assert (second[:1], third[:3]) == (first, second)
        assert caller.latest.usage
        assert caller.latest.usage.cached > 200

    async def test_another_providers_history_is_accepted(self, subject: Subject) -> None:
        results = [
            ToolResult("a", "read", ""),
            ToolResult("b", "bash", "", is_error=True),
            ToolResult("c", "gone", "no such tool", is_error=True),
        ]
        async with subject.serving(["Hi"]) as caller:
            await caller.ask(_after_calls(*results, "And now this."))
        [seen] = caller.server.requests
        assert [result.call_id for result in seen.results] == ["a", "b", "c"]
        assert "no such tool" in seen.results[2].text
        assert seen.last.endswith("And now this.")

    async def test_a_strangers_schema_is_accepted(self, subject: Subject) -> None:
        schema = {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "type": "object",
            "properties": {"const": {"const": 1}, "tags": {"type": "array"}},
            "anyOf": [{"required": ["const"]}, {"properties": {"other": {"type": "string"}}}],
        }
        fitted = ToolParameters(schema).shown
        tool = {"name": "docs__find", "description": "Find.", "parameters": fitted}
        before = json.dumps(tool)
        async with subject.serving(["Hi"]) as caller:
            await caller.ask(tools=[tool])
        sent = json.dumps(caller.server.requests[0].body)
        assert all(f'"{name}"' in sent for name in ("const", "tags", "other"))
        assert json.dumps(tool) == before

    async def test_images_arrive_from_the_user_and_from_tools(self, subject: Subject) -> None:
        shown = ToolResult("a", "read", "", images=(PIXEL,))
        failed = ToolResult("b", "browser", "It crashed.", is_error=True, images=(PIXEL,))
        history = [user(PIXEL, "Like this"), *_after_calls(shown, failed, PIXEL, "Too")[1:]]
        async with subject.serving(["Hi"]) as caller:
            if not caller.blank.info.image_edge:
                pytest.skip("this model reads no images")
            await caller.ask(history)
        [seen] = caller.server.requests
        images = [image for result in seen.results for image in result.images]
        images += [p for message in seen.messages for p in message.parts if isinstance(p, Image)]
        assert images == [PIXEL] * 4

    async def test_every_effort_is_accepted_at_any_output_limit(self, subject: Subject) -> None:
        async with subject.serving(lambda _: "Hi") as caller:
            for effort in (None, *caller.blank.info.efforts):
                for limit in (1000, 2100, min(64_000, caller.blank.info.max_output)):
                    await caller.ask(effort=effort, max_output=limit)
                    assert caller.server.requests[-1].max_output == limit

    async def test_usage_counts_the_whole_prompt_and_the_thinking(self, subject: Subject) -> None:
        usage = Usage(input=5000, output=71, cached=4000)
        async with subject.serving([Reply("Hi", thinking="Hm.", usage=usage)]) as caller:
            assert (await caller.ask()).usage == usage

    async def test_a_cut_off_call_is_never_complete(self, subject: Subject) -> None:
        calls = [call("read", path="a"), ToolCall("", "read", '{"path": "b')]
        async with subject.serving([Reply(calls=calls, stop="length"), "Hi"]) as caller:
            history = await caller.converse(2)
        assert [each.arguments for each in history[1].calls if each.complete] == ['{"path": "a"}']

    @pytest.mark.parametrize("reply", [Reply("Half a sen"), Reply(thinking="Half a thou")])
    async def test_the_output_limit_is_reported(self, subject: Subject, reply: Reply) -> None:
        async with subject.serving([replace(reply, stop="length"), "Hi"]) as caller:
            cut = await caller.ask()
            await caller.ask([user("Hello"), Message("assistant", tuple(cut.parts)), user("Go on")])
        assert cut.finish == Finish("length")

    async def test_a_refusal_is_an_error(self, subject: Subject) -> None:
        async with subject.serving([Reply("I will not", stop="refusal")]) as caller:
            assert (await caller.failure()).kind == "refused"
        assert caller.latest.usage

    @pytest.mark.parametrize(
        ("fault", "kind"),
        [
            ("overload", "transient"),
            ("mid-overload", "transient"),
            ("rate-limit", "transient"),
            ("drop", "transient"),
            ("garbage", "garbled"),
            ("html", "garbled"),
            ("bad-key", "fatal"),
            ("no-credit", "fatal"),
            ("overflow", "overflow"),
            ("bad-image", "image"),
        ],
    )
    async def test_a_fault_is_classified(self, subject: Subject, fault: Fault, kind: str) -> None:
        faulty = Reply("Partial", [call("read", path="a")], fault=fault)
        async with subject.serving([faulty, "Whole"]) as caller:
            assert (await caller.failure()).kind == kind
            assert len(caller.server.requests) == 1, "retrying is the engine's business"
            assert (await caller.ask()).text == "Whole"

    async def test_a_stall_is_transient(self, subject: Subject) -> None:
        async with subject.serving([Reply("Partial", fault="stall")]) as caller:
            endpoint = replace(caller.blank.endpoint, stall_seconds=0.1)
            assert (await caller.failure(endpoint=endpoint)).kind in ("transient", "unreachable")

    async def test_comments_are_no_sign_of_life(self, subject: Subject) -> None:
        async with _speaking(subject, Dialect()).serving([Reply(fault="only-comments")]) as caller:
            endpoint = replace(caller.blank.endpoint, stall_seconds=0.2)
            assert (await caller.failure(endpoint=endpoint)).waited == 0.2

    async def test_a_call_that_the_server_faults_is_tried_again(self, subject: Subject) -> None:
        async with _speaking(subject, Dialect()).serving([Reply(fault="bad-call")]) as caller:
            assert (await caller.failure()).kind == "garbled"

    @pytest.mark.parametrize(
        "dialect",
        [
            Dialect(max_output=3000),
            Dialect(short_ids=True),
            Dialect(results_alone=True),
            Dialect(no_system_role=True),
            Dialect(unknown_keywords=["format"]),
        ],
        ids=["limit", "ids", "order of roles", "system role", "schema"],
    )
    async def test_a_refused_form_is_changed(self, subject: Subject, dialect: Dialect) -> None:
        history = _after_calls(ToolResult("a", "read", "Its text."), PIXEL, "And now this.")
        schema = {"type": "object", "properties": {"url": {"type": "string", "format": "uri"}}}
        tools = [{"name": "read", "description": "Read.", "parameters": schema}]
        async with _speaking(subject, dialect).serving(["Hi"]) as caller:
            assert (await caller.insist(history, tools=tools)).text == "Hi"
        [seen] = caller.server.requests
        assert (len(caller.server.refusals), seen.tools) == (1, ["read"])
        assert all(words in seen.system + seen.text for words in ("brief", "Its text", "now this"))

    async def test_every_optional_field_can_be_refused(self, subject: Subject) -> None:
        dialect = Dialect(unknown_fields=_OPTIONAL_FIELDS)
        async with _speaking(subject, dialect).serving(["Hi"]) as caller:
            effort = caller.blank.info.efforts[-1] if caller.blank.info.efforts else None
            assert (await caller.insist(effort=effort, long_cache=True)).text == "Hi"

    async def test_an_unknown_refusal_keeps_its_words(self, subject: Subject) -> None:
        dialect = Dialect(forbidden_text="Hello", wording="Error 7731, see the manual")
        async with _speaking(subject, dialect).serving([]) as caller:
            failure = await caller.failure()
        assert (failure.kind, dialect.wording in str(failure)) == ("invalid", True)

    async def test_an_overflow_in_other_words_is_known(self, subject: Subject) -> None:
        async with _speaking(subject, Dialect(window=1000)).serving([]) as caller:
            assert says_too_long(await caller.failure(messages="word " * 2000))

    @pytest.mark.parametrize("habit", ["no_finish_reason", "content_as_list", "unopened_thinking"])
    async def test_a_chat_servers_own_stream_is_read(self, subject: Subject, habit: str) -> None:
        setattr(dialect := Dialect(), habit, True)
        reply = Reply("Hello.", [call("read", path="a")], "Thinking.")
        async with _speaking(subject, dialect, "openai-compatible").serving([reply]) as caller:
            response = await caller.ask()
        thoughts = [part.text for part in response.parts if isinstance(part, Thinking)]
        assert (thoughts, response.text) == (["Thinking."], "Hello.")
        assert (len(response.calls), response.finish) == (1, Finish("end"))

    async def test_a_web_search_gives_its_sources_and_its_count(self, subject: Subject) -> None:
        reply = Reply("It is 4.2.", sources=[Source("https://example.com/news", "News")])
        async with subject.serving([reply]) as caller:
            if not caller.blank.info.searches:
                pytest.skip("this model has no web search")
            response = await caller.ask(tools=(), searches=2)
        assert caller.server.requests[0].may_search
        assert (response.text, response.sources) == (reply.text, reply.sources)
        assert response.usage
        assert response.usage.searches == 1

    async def test_the_servers_wait_is_passed_on(self, subject: Subject) -> None:
        async with subject.serving([Reply(fault="rate-limit", retry_after=37)]) as caller:
            assert (await caller.failure()).retry_after == 37

    async def test_a_bad_key_names_its_variable(self, subject: Subject) -> None:
        async with subject.serving([Reply(fault="bad-key")]) as caller:
            assert caller.blank.endpoint.key_variable in str(await caller.failure())

    async def test_requests_at_once_do_not_mix(self, subject: Subject) -> None:
        tasks = [f"Task {number}" for number in range(4)]
        async with subject.serving(lambda seen: seen.task) as caller:
            responses = await asyncio.gather(*map(caller.ask, tasks))
        assert [response.text for response in responses] == tasks

    async def test_a_refresh_reads_the_cache_and_says_nothing(self, subject: Subject) -> None:
        async with subject.serving(["Hi"]) as caller:
            if not caller.blank.info.cache_seconds:
                pytest.skip("this model's cache cannot be renewed")
            first = await caller.ask(long_cache=True)
            usage = await caller.provider.refresh(caller.request(long_cache=True))
        assert first.usage
        assert first.usage.cache_write_long == first.usage.input
        assert usage == Usage(input=first.usage.input, cached=first.usage.input)
