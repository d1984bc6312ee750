"""A mock model that speaks the four runtimes' APIs, and does what a script tells it to."""

import json
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Json


@dataclass(frozen=True)
class Refusal:
    """An error, with the fields that each of the four APIs looks for."""

    status: int
    error: Json
    headers: dict[str, str]


# Is given each request of the agent's loop. Words end the turn, and `None` stands for "Done.".
Script = Callable[[Json], ToolCall | Refusal | str | None]

# What every answer costs. The fresh input tokens leave out the cached ones.
FRESH, CACHED, OUTPUT = 100, 40, 700
# The part of the output that is thinking. Each API has its own way to tell of it.
THOUGHTS = 600
# Dollars for a million of each, as Claude Code prices its default model.
PRICES = {"input": 4, "cache_read": 0.2, "output": 20}


def anthropic(call: ToolCall | None, words: str) -> list[Json]:
    message = {
        "id": fresh("msg"),
        "type": "message",
        "role": "assistant",
        "content": [],
    }
    usage = {
        "input_tokens": FRESH,
        "cache_read_input_tokens": CACHED,
        "output_tokens": OUTPUT,
    }
    # The output is counted only when it is over.
    at_first = {**usage, "output_tokens": 1}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": words}
    if call:
        block = {
            "type": "tool_use",
            "id": fresh("toolu"),
            "name": call.name,
            "input": {},
        }
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {
            "type": "message_start",
            "message": {**message, "model": "mock", "usage": at_first},
        },
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(call: ToolCall | None, words: str) -> list[Json]:
    content = [{"type": "output_text", "text": words}]
    item: Json = {
        "type": "message",
        "id": fresh("msg"),
        "role": "assistant",
        "content": content,
    }
    if call:
        item = {"type": "function_call", "call_id": fresh("call"), "name": call.name}
        item["arguments"] = json.dumps(call.arguments)
    response = {"id": fresh("resp")}
    usage = {
        "input_tokens": FRESH + CACHED,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "output_tokens_details": {"reasoning_tokens": THOUGHTS},
        "total_tokens": FRESH + CACHED + OUTPUT,
    }
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def gemini(call: ToolCall | None, words: str) -> list[Json]:
    part: Json = {"text": words}
    if call:
        part = {"functionCall": {"name": call.name, "args": call.arguments}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {
        "promptTokenCount": FRESH + CACHED,
        "cachedContentTokenCount": CACHED,
        "candidatesTokenCount": OUTPUT - THOUGHTS,
        "thoughtsTokenCount": THOUGHTS,
        "totalTokenCount": FRESH + CACHED + OUTPUT,
    }
    return [{"candidates": [candidate], "usageMetadata": usage}]


def chat(call: ToolCall | None, words: str) -> list[Json]:
    delta: Json = {"role": "assistant", "content": words}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        entry = {
            "index": 0,
            "id": fresh("call"),
            "type": "function",
            "function": function,
        }
        delta = {"role": "assistant", "tool_calls": [entry]}
    stop = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    usage = {
        "prompt_tokens": FRESH + CACHED,
        "prompt_tokens_details": {"cached_tokens": CACHED},
        "completion_tokens": OUTPUT,
        "completion_tokens_details": {"reasoning_tokens": THOUGHTS},
    }
    return [
        {"choices": [{"index": 0, "delta": delta}]},
        {"choices": [stop], "usage": usage},
    ]


APIS = {
    "/messages": anthropic,
    "/responses": responses,
    ":streamGenerateContent": gemini,
    "/chat/completions": chat,
}


def fresh(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"


def serve(script: Script) -> str:
    """Starts the model on a free loopback port, and returns its URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            path = self.path.partition("?")[0]
            api = next((api for end, api in APIS.items() if path.endswith(end)), None)
            if api is None:
                self.send_error(404)
                return
            request = json.loads(body)
            # A request without tools is for a title or the like.
            step = script(request) if request.get("tools") else None
            if isinstance(step, Refusal):
                self.refuse(step)
                return
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            call, words = (None, step) if isinstance(step, str) else (step, "Done.")
            for event in api(call, words):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

        def handle(self) -> None:
            # A runtime that is stopped leaves its request unanswered.
            with suppress(ConnectionError):
                super().handle()

        def refuse(self, refusal: Refusal) -> None:
            self.send_response(refusal.status)
            self.send_header("content-type", "application/json")
            for name, value in refusal.headers.items():
                self.send_header(name, value)
            self.end_headers()
            body = {"type": "error", "error": refusal.error}
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
