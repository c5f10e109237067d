"""A model that answers at once, on three wires, and notes when each request came.

The test kit's server would colour the figures: it checks the whole history of every request,
and it refuses what other agents send. This one parses no request.
"""

import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

LAST_WORDS = "Done."


@dataclass
class Call:
    tool: str
    input: dict | str
    """The arguments, or the text of a program for a tool that takes one."""


@dataclass
class Exchange:
    body: bytes
    arrived: float
    answered: float


def chat_events(number, call, tokens):
    if call:
        function = {"name": call.tool, "arguments": json.dumps(call.input)}
        listed = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        delta, reason = {"tool_calls": [listed]}, "tool_calls"
    else:
        delta, reason = {"content": LAST_WORDS}, "stop"
    head = {"id": f"chat_{number}", "object": "chat.completion.chunk", "model": "m"}
    usage = {"prompt_tokens": tokens, "completion_tokens": 20, "total_tokens": tokens + 20}
    return [
        head | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        head | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
        "[DONE]",
    ]


def messages_events(number, call, tokens):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.input)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "m"}
    message |= {"content": [], "usage": {"input_tokens": tokens, "output_tokens": 1}}
    ending = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    ]


def responses_events(number, call, tokens):
    if call:
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": call.tool}
        item["input"] = call.input
    else:
        content = [{"type": "output_text", "text": LAST_WORDS}]
        item = {"type": "message", "role": "assistant", "content": content}
    item |= {"id": f"item_{number}", "status": "completed"}
    usage = {"input_tokens": tokens, "output_tokens": 20, "total_tokens": tokens + 20}
    whole = {"id": f"resp_{number}", "status": "completed", "output": [item], "usage": usage}
    return [
        {"type": "response.created", "response": {"id": whole["id"]}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


WIRES = {
    "/v1/chat/completions": chat_events,
    "/v1/messages": messages_events,
    "/v1/responses": responses_events,
}


def frame(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        arrived, model = time.monotonic(), self.server
        if not (events := WIRES.get(self.path.partition("?")[0])):
            self.send_error(404)
            return
        # A request that does not offer the shell is no step. It may be for a title.
        is_step = f'"{model.shell}"'.encode() in body
        call = next(model.calls, None) if is_step else None
        answer = "".join(map(frame, events(len(model.exchanges), call, len(body) // 4)))
        head = f"content-type: text/event-stream\r\ncontent-length: {len(answer)}"
        if is_step:
            model.exchanges.append(Exchange(body, arrived, time.monotonic()))
        self.wfile.write(f"HTTP/1.1 200 OK\r\n{head}\r\n\r\n{answer}".encode())


class Model(ThreadingTCPServer):
    """Makes the `calls`, one in each answer, and then ends its turn."""

    daemon_threads = True

    def __init__(self, shell, calls):
        super().__init__(("127.0.0.1", 0), Handler)
        self.shell, self.calls, self.exchanges = shell, iter(calls), []
        self.url = f"http://127.0.0.1:{self.server_address[1]}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.1], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """An agent is free to hang up. Any other failure shows as a missing request."""


def prompt_size(body):
    """Count the bytes of a request's system text, and of its tools as compact JSON."""
    request = json.loads(body)
    items = request.get("messages") or request["input"]
    texts = [request.get("system"), request.get("instructions")]
    texts += [item.get("content") for item in items if item.get("role") in ("system", "developer")]
    tools = [tool for holder in [request, *items] for tool in holder.get("tools", [])]
    words = "".join(
        text if isinstance(text, str) else "".join(block["text"] for block in text)
        for text in filter(None, texts)
    )
    return len((words + json.dumps(tools, separators=(",", ":"), ensure_ascii=False)).encode())
