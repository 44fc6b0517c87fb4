"""A model that does as it is told, in the three protocols that the agents speak, and keeps what it was sent."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple

SUMMARY = "What went before, in short."
_ids = count()


class Step(NamedTuple):
    text: str = ""
    tool: str = ""
    arguments: dict | str = ""
    tokens: int = 100
    """The size of the request, as reported to the agent: a large one makes it compact."""


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps, self.requests = [], []

    def next_step(self, request):
        """A request without tools asks for a title or a summary."""
        if not request.get("tools"):
            return Step(SUMMARY)
        self.requests.append(request)
        return self.steps.pop(0) if self.steps else Step("The script has ended.")


@contextmanager
def serving():
    with Model() as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        protocols = {"/v1/messages": _messages, "/v1/responses": _responses, "/v1/chat/completions": _completions}
        if not (protocol := protocols.get(self.path.partition("?")[0])):
            self.send_error(404)
            return
        events = list(protocol(self.server.next_step(request), f"call_{next(_ids)}", request))
        if request.get("stream"):
            named = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
            body = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(named, events, strict=True))
        else:
            body = json.dumps(events[0])
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _messages(step, call, request):
    usage = {"input_tokens": step.tokens, "output_tokens": 1}
    message = {"id": f"msg_{call}", "type": "message", "role": "assistant", "model": request["model"], "content": []}
    yield {"type": "message_start", "message": {**message, "usage": usage}}
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": step.text})] if step.text else []
    if step.tool:
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        blocks.append(({"type": "tool_use", "id": call, "name": step.tool, "input": {}}, delta))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if step.tool else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(step, call, request):
    content = [{"type": "output_text", "text": step.text}]
    items = [{"type": "message", "id": f"msg_{call}", "role": "assistant", "content": content}] if step.text else []
    if step.tool == "tool_search":
        items.append({"type": "tool_search_call", "call_id": call, "execution": "client", "arguments": step.arguments})
    elif step.tool == "apply_patch":
        items.append({"type": "custom_tool_call", "call_id": call, "name": step.tool, "input": step.arguments})
    elif step.tool:
        namespace, _, name = step.tool.rpartition("__")
        function = {"namespace": namespace or None, "name": name, "arguments": json.dumps(step.arguments)}
        items.append({"type": "function_call", "call_id": call, **function})
    yield {"type": "response.created", "response": {"id": call}}
    yield from ({"type": "response.output_item.done", "item": item} for item in items)
    usage = {"input_tokens": step.tokens, "output_tokens": 1, "total_tokens": step.tokens + 1}
    yield {"type": "response.completed", "response": {"id": call, "usage": usage}}


def _completions(step, call, request):
    message = {"role": "assistant", "content": step.text}
    if step.tool:
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        message["tool_calls"] = [{"index": 0, "id": call, "type": "function", "function": function}]
    choice = {"index": 0, "finish_reason": "tool_calls" if step.tool else "stop"}
    choice["delta" if request.get("stream") else "message"] = message
    usage = {"prompt_tokens": step.tokens, "completion_tokens": 1, "total_tokens": step.tokens + 1}
    yield {"id": call, "created": 0, "model": request["model"], "choices": [choice], "usage": usage}
