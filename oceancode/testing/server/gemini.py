"""Google's generateContent wire."""

import json
import re
from email.message import Message as Headers
from urllib.parse import unquote

from oceancode.model.messages import Image, Json, Text, Thinking, ToolCall
from oceancode.model.provider import Usage
from oceancode.testing.script import Reply, Seen
from oceancode.testing.server.history import (
    History,
    Rejected,
    check_name,
    checked_image,
    objects_in,
    require,
    sign,
)
from oceancode.testing.server.wire import Failure, ParsedRequest, Stream, Wire, is_object, pieces

_SKIP = "skip_thought_signature_validator"
_UNANSWERED = "the next turn must have one function response for each function call"
_FIELDS = {"contents", "systemInstruction", "tools", "toolConfig", "generationConfig"}
_REFUSES_LEVEL = {"MINIMAL": r"gemini-4|3\.8|pro", "XHIGH": r"gemini-3|carbon"}


def _error(code: int, status: str, message: str, **details: Json) -> Failure:
    listed = [{"@type": f"type.googleapis.com/google.rpc.{k}", **v} for k, v in details.items()]
    error = {"code": code, "message": message, "status": status, "details": listed}
    return Failure(code, {"error": error})


def _invalid(message: str, **details: Json) -> Failure:
    return _error(400, "INVALID_ARGUMENT", message, **details)


class Gemini(Wire):
    route = r"/v1(?:beta)?/models/([^/]+):streamGenerateContent\?alt=sse"
    model = "gemini-4-neon"
    key_variable, url_variable = "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"
    faults = {  # noqa: RUF012
        "overload": _error(503, "UNAVAILABLE", "The model is overloaded."),
        "rate-limit": _error(
            429,
            "RESOURCE_EXHAUSTED",
            "You exceeded your current quota, please check your plan and billing details.",
            QuotaFailure={"violations": [{"quotaId": "GenerateRequestsPerMinutePerProject"}]},
        ),
        "bad-key": _invalid("API key {key} not valid.", ErrorInfo={"reason": "API_KEY_INVALID"}),
        "no-credit": _error(429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."),
        "overflow": _invalid(
            "The input token count (1048900) exceeds the maximum number of tokens allowed (1048576)"
        ),
        "bad-image": _invalid("Unable to process input image."),
    }

    def key(self, headers: Headers) -> str:
        return headers.get("x-goog-api-key", "")

    def rejection(self, rejected: Rejected) -> Failure:
        return _invalid(str(rejected))

    def with_wait(self, failure: Failure, seconds: float) -> Failure:
        error = failure.body["error"]
        wait = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds:g}s"}
        return Failure(failure.status, {"error": error | {"details": [*error["details"], wait]}})

    def frame(self, event: Json) -> bytes:
        return f"data: {json.dumps(event)}\r\n\r\n".encode()

    def late_overload(self) -> bytes:
        """Return the error as bare JSON on several lines, which Google's own client looks for."""
        return json.dumps(self.faults["overload"].body, indent=2).encode() + b"\n"

    def read(self, path: str, headers: Headers, body: Json) -> ParsedRequest:
        model = unquote(re.findall(self.route, path)[0])
        require(body.keys() <= _FIELDS, f"Unknown name {body.keys() - _FIELDS}")
        config = body.get("generationConfig", {})
        _check_config(model, config)
        groups = [group for group in body.get("tools", []) if group != {"googleSearch": {}}]
        tools = [tool for group in groups for tool in group["functionDeclarations"]]
        for tool in tools:
            check_name(tool["name"], r"[A-Za-z_][\w.:-]{0,127}")
            for schema in objects_in(tool.get("parameters")):
                unknown = schema.keys() & {"$schema", "const", "oneOf", "allOf"}
                require(not unknown, f"Unknown name {unknown} in parameters")
        system = body.get("systemInstruction", {"parts": []})["parts"]
        history = History("\n".join(part["text"] for part in system), tools, _UNANSWERED)
        for turn in body["contents"]:
            require(turn["parts"], "contents.parts must not be empty")
            {"user": _read_user, "model": _read_model}[turn["role"]](history, turn["parts"])
        names, limit = [tool["name"] for tool in tools], config.get("maxOutputTokens", 65_536)
        seen = Seen(model, history.system, history.messages(), names, limit)
        seen.may_search = groups != body.get("tools", [])
        return ParsedRequest(seen, history, config.get("thinkingConfig"))

    def stream(self, parsed: ParsedRequest, reply: Reply, usage: Usage) -> Stream:
        thoughts = usage.output // 2 if reply.thinking else 0
        counts = {
            "promptTokenCount": usage.input,
            "cachedContentTokenCount": usage.cached,
            "candidatesTokenCount": usage.output - thoughts,
            "thoughtsTokenCount": thoughts,
        }

        def chunk(part: Json, counted: Json, **ending: str) -> Json:
            candidate = {"content": {"role": "model", "parts": [part]}, "index": 0, **ending}
            metadata = {name: count for name, count in counted.items() if count}
            return {"candidates": [candidate], "usageMetadata": metadata}

        # Calls arrive whole on this wire, so one with broken arguments never shows.
        whole = [call for call in reply.calls if is_object(call.arguments)]
        end = "STOP" if len(whole) == len(reply.calls) else "MALFORMED_FUNCTION_CALL"
        reason = {"end": end, "length": "MAX_TOKENS", "refusal": "SAFETY"}[reply.stop]
        calls: list[Json] = [
            {"functionCall": {"id": call.id, "name": call.name, "args": json.loads(call.arguments)}}
            for call in whole
        ]
        closing: Json = {"text": ""}
        if calls:
            calls[0]["thoughtSignature"] = sign("gemini", whole[0].name)
        elif reply.thinking:
            closing["thoughtSignature"] = sign("gemini", "")
        parts: list[Json] = [{"text": each, "thought": True} for each in pieces(reply.thinking)]
        parts += [{"text": each} for each in pieces(reply.text)]
        early = {"promptTokenCount": usage.input}
        content = [chunk(part, early) for part in [*parts, *calls]]
        last = chunk(closing, counts, finishReason=reason)
        if pages := [{"web": {"uri": each.url, "title": each.title}} for each in reply.sources]:
            grounding = {"webSearchQueries": ["it"], "groundingChunks": pages}
            last["candidates"][0]["groundingMetadata"] = grounding
        return Stream(content, [last])

    def bad_call(self, stream: Stream) -> bytes:
        stream.ending[0]["candidates"][0]["finishReason"] = "MALFORMED_FUNCTION_CALL"
        return self.frame(stream.ending[0])


def _check_config(model: str, config: Json) -> None:
    retired = config.keys() & {"temperature", "topP", "topK", "candidateCount"}
    require(not retired, f"{retired} is not supported by this model")
    thinking = config.get("thinkingConfig", {})
    require("thinkingBudget" not in thinking, "thinkingBudget is not supported by this model")
    level = thinking.get("thinkingLevel", "LOW")
    accepted = level in ("LOW", "MEDIUM", "HIGH") or not re.search(_REFUSES_LEVEL[level], model)
    require(accepted, f"Thinking level {level} is not supported for this model")


def _image(part: Json) -> Image:
    require(part["inlineData"]["mimeType"] != "image/gif", "Unsupported MIME type: image/gif")
    return checked_image(part["inlineData"]["mimeType"], part["inlineData"]["data"])


def _read_user(history: History, parts: list[Json]) -> None:
    for part in parts:
        if result := part.get("functionResponse"):
            require(isinstance(result["response"], dict), "response must be an object")
            failed = "error" in result["response"]
            text = result["response"]["error" if failed else "output"]
            images = [_image(each) for each in result.get("parts", [])]
            name = history.answer(result["id"], text, failed, images)
            require(name == result["name"], "a function response must have its call's name")
        elif "inlineData" in part:
            history.add("user", _image(part))
        else:
            require(part["text"], "Unable to submit request because it has an empty text part")
            history.add("user", Text(part["text"]))
    history.require_answered()


def _read_model(history: History, parts: list[Json]) -> None:
    first_call = next((part for part in parts if "functionCall" in part), None)
    signed = first_call is None or "thoughtSignature" in first_call
    require(signed, "Function call is missing a thought_signature in functionCall parts.")
    for part in parts:
        call = part.get("functionCall")
        if (signature := part.get("thoughtSignature", _SKIP)) != _SKIP:
            own = sign("gemini", call["name"] if call else part["text"])
            require(signature == own, "Corrupted thought signature.")
        if call:
            require(isinstance(call["args"], dict), "functionCall.args must be an object")
            history.add("assistant", ToolCall(call["id"], call["name"], json.dumps(call["args"])))
        elif part["text"]:
            history.add("assistant", (Thinking if part.get("thought") else Text)(part["text"]))
