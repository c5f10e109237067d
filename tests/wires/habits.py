"""Odd ways in which servers and gateways send an answer, none of which changes what it says.

A habit alters the events of one wire's stream, or how the events of any wire are framed.
"""

import gzip
import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain, pairwise, zip_longest
from random import Random

from oceancode.testing.script import Reply
from oceancode.testing.server import Dialect
from oceancode.testing.server.chat import in_dialect
from oceancode.testing.server.serving import _Handler
from oceancode.testing.server.wire import Stream

CHAT, MESSAGES, RESPONSES, GEMINI = "openai-compatible", "anthropic", "openai", "gemini"
FRAMING = [
    "crlf",
    "cr",
    "bom",
    "comments",
    "no_space",
    "no_event_names",
    "ids_and_retries",
    "several_data_lines",
    "raw_utf8",
    "needless_done",
    "tiny_chunks",
    "gzip",
    "closes_the_connection",
]
HABITS = defaultdict(list)
"""The habits of each wire's events, in the order in which they are applied."""


@dataclass
class Odd(Reply):
    habits: list = field(default_factory=list)
    """Functions from `HABITS`, and names from `FRAMING`."""
    seed: int = 0


class OddHandler(_Handler):
    def _stream(self, wire, parsed, reply, /):
        if not isinstance(reply, Odd):
            return super()._stream(wire, parsed, reply)
        stream, chance = wire.stream(parsed, reply, reply.usage), Random(reply.seed)
        events = [*stream.content, *stream.ending]
        for habit in chain(*HABITS.values(), [ends_early, fails_after_its_end]):
            if habit in reply.habits:
                events = habit(json.loads(json.dumps(events)), chance)
        closing = "" if ends_early in reply.habits else wire.closing_frame.decode()
        return self._send_oddly(framed(events, closing, reply.habits), reply.habits, chance)

    def _send_oddly(self, body, habits, chance):
        head = ["HTTP/1.1 200 OK", "Content-Type: text/event-stream; charset=utf-8"]
        if "gzip" in habits:
            head, body = [*head, "Content-Encoding: gzip"], gzip.compress(body)
        cuts = [0, len(body)]
        if "tiny_chunks" in habits:  # Some fall inside a character, or between CR and LF.
            cuts = sorted({*cuts, *chance.sample(range(len(body)), len(body) // 8)})
        chunks = [body[start:end] for start, end in pairwise(cuts)]
        if "closes_the_connection" in habits:
            head, self.close_connection = [*head, "Connection: close"], True
        else:
            head.append("Transfer-Encoding: chunked")
            chunks = [b"%x\r\n%b\r\n" % (len(each), each) for each in [*chunks, b""]]
        self.wfile.write("\r\n".join([*head, "", ""]).encode() + b"".join(chunks))


def framed(events, closing, habits):
    frames = []
    for number, event in enumerate(events):
        indent = 1 if "several_data_lines" in habits else None
        data = json.dumps(event, indent=indent, ensure_ascii="raw_utf8" not in habits)
        lines = [f"data: {line}" for line in data.split("\n")]
        if "type" in event and "no_event_names" not in habits:
            lines.insert(0, f"event: {event['type']}")
        if "ids_and_retries" in habits:
            lines += [f"id: {number}", "retry: 3000"]
        if "comments" in habits:
            lines += [": between the lines", "", ": PROCESSING", "", "", ":"]
        frames.append("\n".join(lines) + "\n\n")
    text = "".join(frames) + ("data: [DONE]\n\n" if "needless_done" in habits else closing)
    if "no_space" in habits:
        text = re.sub(r"(?m)^(\w+): ", r"\1:", text)
    text = text.replace("\n", "\r\n" if "crlf" in habits else "\r" if "cr" in habits else "\n")
    return text.encode("utf-8-sig" if "bom" in habits else "utf-8")


def ends_early(events, chance):
    """A fault: the body is whole as far as HTTP can tell, but the answer lacks its end."""
    return events[: -2 if "choices" in events[-1] else -1]


def fails_after_its_end(events, chance):
    """A fault of OpenRouter's."""
    return [*events, {"error": {"code": 502, "message": "Upstream error"}}]


def habit(*wires):
    def register(change):
        for wire in wires:
            HABITS[wire].append(change)
        return change

    return register


def interleaved(groups):
    return [each for row in zip_longest(*groups) for each in row if each]


# Chat Completions


def deltas(events):
    return [choice["delta"] for event in events for choice in event.get("choices", ())]


def fragments(events):
    return [each for delta in deltas(events) for each in delta.get("tool_calls", ())]


def chunk(**delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}


def take(events, key):
    return "".join(delta.pop(key, None) or "" for delta in deltas(events))


@habit(CHAT)
def thinking_elsewhere(events, chance):
    if (form := chance.choice(["tags", "unopened", "list", "reasoning", "both"])) == "tags":
        said = f"<think>{take(events, 'reasoning_content')}</think>\n\n{take(events, 'content')}"
        return [chunk(content=said[at : at + 3]) for at in range(0, len(said), 3)] + events
    if form in ("unopened", "list"):
        dialect = Dialect(unopened_thinking=form == "unopened", content_as_list=form == "list")
        return in_dialect(Stream(events, []), dialect).content
    for delta in deltas(events):
        if thought := delta.get("reasoning_content"):
            delta |= {
                "reasoning": thought,
                "reasoning_content": (form == "both" and thought) or None,
            }
    return events


@habit(CHAT)
def content_as_a_list(events, chance):
    for delta in deltas(events):
        if isinstance(text := delta.get("content"), str):
            delta["content"] = [{"type": "text", "text": text}]
    return events


@habit(CHAT)
def calls_in_other_shapes(events, chance):
    calls, form = defaultdict(list), chance.choice(["whole", "object", "interleaved", "repeated"])
    for each in fragments(events):
        calls[each["index"]].append(each)
    for delta in deltas(events):
        delta.pop("tool_calls", None)
    for first, *rest in calls.values():
        arguments = "".join(each["function"]["arguments"] for each in rest)
        if form in ("whole", "object"):
            given = json.loads(arguments) if form == "object" else arguments
            first["function"]["arguments"] = given
        for each in rest if form == "repeated" else ():
            each["id"], each["function"]["name"] = first["id"], first["function"]["name"]
    if form == "interleaved":
        sent = [[each] for each in interleaved(calls.values())]
    elif form == "repeated":
        sent = [[each] for each in chain(*calls.values())]
    else:
        sent = [[first for first, *_ in calls.values()]]
    return [*events[:-2], *(chunk(tool_calls=each) for each in sent), *events[-2:]]


@habit(CHAT)
def no_true_index(events, chance):
    indexes = [each["index"] for each in fragments(events)]
    if indexes == sorted(indexes):  # Interleaved calls could not be told apart.
        is_left_out = chance.random() < 0.5
        for each in fragments(events):
            each["index"] = 0
            if is_left_out:
                del each["index"]
    return events


@habit(CHAT)
def poor_ids(events, chance):
    names = {}
    is_missing = chance.random() < 0.5
    for each in fragments(events):
        if given := each.pop("id", None):
            name = names.setdefault(given, f"functions.tally:{len(names)}")
            each |= {} if is_missing else {"id": name}
    return events


@habit(CHAT)
def poor_finish_reason(events, chance):
    events[-2]["choices"][0]["finish_reason"] = chance.choice([None, "", "stop", "eos"])
    return events


@habit(CHAT)
def usage_elsewhere(events, chance):
    usage, form = events.pop()["usage"], chance.choice(["finish", "groq", "choice", "every"])
    for event in events if form == "every" else ():
        event["usage"] = {"prompt_tokens": usage["prompt_tokens"], "completion_tokens": 1}
    holder = events[-1]["choices"][0] if form == "choice" else events[-1]
    holder |= {"x_groq": {"usage": usage}} if form == "groq" else {"usage": usage}
    return events


@habit(CHAT)
def nulls_and_chunks_that_say_nothing(events, chance):
    for delta in deltas(events):
        for key in ("role", "content", "refusal", "tool_calls", "reasoning_content"):
            delta.setdefault(key, None)
    filtered = {"choices": [], "prompt_filter_results": [{"prompt_index": 0}]}
    no_delta = {"choices": [{"index": 0, "finish_reason": None, "content_filter_results": {}}]}
    return [{"usage": None} | each for each in (filtered, *events, no_delta)]


# Messages and Responses


@habit(MESSAGES, RESPONSES)
def unknown_events(events, chance):
    for kind in ("ping", "keepalive", "response.novelty.delta", "rate_limits"):
        events.insert(chance.randrange(len(events) + 1), {"type": kind, "delta": {"a": 1}})
    return events


def of_type(events, kind):
    return [each for each in events if each["type"] == kind]


def block_starts(events, kind):
    starts = of_type(events, "content_block_start")
    return [each for each in starts if each["content_block"]["type"] == kind]


@habit(MESSAGES)
def input_in_the_start(events, chance):
    for start in block_starts(events, "tool_use"):
        own = [e for e in of_type(events, "content_block_delta") if e["index"] == start["index"]]
        arguments = "".join(each["delta"]["partial_json"] for each in own)
        start["content_block"]["input"] = json.loads(arguments)
        events = [each for each in events if each not in own]
    return events


@habit(MESSAGES)
def overlapping_blocks(events, chance):
    blocks = defaultdict(list)
    for each in events:
        blocks[each.get("index")].append(each)
    first, *_ = of_type(others := blocks.pop(None), "message_start")
    return [first, *interleaved(blocks.values()), *(e for e in others if e is not first)]


@habit(MESSAGES)
def no_block_stops(events, chance):
    return [each for each in events if each["type"] != "content_block_stop"]


@habit(MESSAGES)
def unknown_blocks(events, chance):
    novel = [
        {"type": "content_block_start", "index": 99, "content_block": {"type": "novelty"}},
        {"type": "content_block_delta", "index": 99, "delta": {"type": "novelty_delta"}},
    ]
    at = events.index(of_type(events, "message_delta")[0])
    return [*events[:at], *novel, *events[at:]]


@habit(MESSAGES)
def usage_at_the_end(events, chance):
    message, last = of_type(events, "message_start")[0]["message"], of_type(events, "message_delta")
    last[0]["usage"] = message["usage"] | last[0]["usage"]
    message["usage"] = chance.choice([None, {"input_tokens": 0, "output_tokens": 0}])
    return events


@habit(MESSAGES)
def poor_tool_use_ids(events, chance):
    for start in block_starts(events, "tool_use"):
        start["content_block"]["id"] = chance.choice(["", "call_0", "functions.tally:0"])
    return events


@habit(RESPONSES)
def poor_call_ids(events, chance):
    for each in of_type(events, "response.output_item.done"):
        if "call_id" in each["item"]:
            each["item"]["call_id"] = chance.choice(["", "call_0", "functions.tally:0"])
    return events


@habit(RESPONSES)
def no_deltas(events, chance):
    return [each for each in events if not each["type"].endswith(".delta")]


@habit(RESPONSES)
def items_done_out_of_order(events, chance):
    done = of_type(events, "response.output_item.done")
    rest = [each for each in events if each not in done]
    at = rest.index(of_type(rest, "response.completed")[0])
    return [*rest[:at], *reversed(done), *rest[at:]]


@habit(RESPONSES)
def items_in_one_place(events, chance):
    done = of_type(events, "response.output_item.done")
    if (form := chance.choice(["in the stream", "at the end", "calls at the end"])) == "at the end":
        return [each for each in events if each not in done]
    if form == "calls at the end":
        return [each for each in events if not (each in done and "call_id" in each["item"])]
    of_type(events, "response.completed")[0]["response"]["output"] = chance.choice([[], None])
    return events


@habit(RESPONSES)
def unknown_items(events, chance):
    last = of_type(events, "response.completed")[0]
    item = {"type": "novelty", "id": "nv_1"}
    done = {"type": "response.output_item.done", "output_index": 99, "item": item}
    events.insert(events.index(last), done)
    if last["response"]["output"]:
        last["response"]["output"].append(item)
    return events


# Gemini


def parts(events):
    return [part for each in events for part in each["candidates"][0]["content"]["parts"]]


@habit(GEMINI)
def no_ids(events, chance):
    for part in parts(events):
        part.get("functionCall", {}).pop("id", None)
    return events


@habit(GEMINI)
def one_chunk(events, chance):
    events[-1]["candidates"][0]["content"]["parts"] = parts(events)
    return events[-1:]


@habit(GEMINI)
def usage_after_the_end(events, chance):
    counts = [each.pop("usageMetadata") for each in events]
    return [*events, {"usageMetadata": counts[-1]}]


@habit(GEMINI)
def hollow_chunks(events, chance):
    for candidate in ({}, {"content": {"role": "model"}}, {"content": {"parts": [{"novel": 1}]}}):
        events.insert(chance.randrange(len(events) + 1), {"candidates": [candidate]})
    return [*events, {"modelVersion": "gemini"}]


@habit(GEMINI)
def nulls(events, chance):
    """A gateway that is built on an SDK's types writes out the fields that are not set."""
    for each in events:
        for key in ("candidates", "usageMetadata", "promptFeedback"):
            each.setdefault(key, None)
        for key in ("candidatesTokenCount", "thoughtsTokenCount", "cachedContentTokenCount"):
            (each["usageMetadata"] or {}).setdefault(key, None)
        for candidate in each["candidates"] or ():
            content = candidate.setdefault("content", None) or {}
            for part in content.setdefault("parts", None) or ():
                part |= {key: None for key in ("text", "functionCall") if key not in part}
    return events
