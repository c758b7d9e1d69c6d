#!/usr/bin/env python3
"""A stand-in for a model server, on loopback. It prints its URL, then answers from a script.

Each request takes the next step, and the last step repeats. A step is the name of a fault, or a
file that holds a reply. The model is always named "scripted".
"""

import argparse
import contextlib
import json
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

OPENAI = "/v1/chat/completions"
ANTHROPIC = "/v1/messages"
PROMPT_TOKENS, REPLY_TOKENS = 1000, 50
# A reply that the client must never take, for it is only thought aloud.
REASONING = "```asm\nreasoning\n```"

# The status, code and message of each error. KEY stands for the key that the client sent.
ERRORS = {
    "rate-limit": (429, "rate_limit_exceeded", "Slow down"),
    "no-credit": (429, "insufficient_quota", "The quota is used up"),
    "loading": (503, "unavailable_error", "Loading model"),
    "overloaded": (529, "overloaded_error", "Overloaded"),
    "crash": (500, "server_error", "\x1b[2J\x9b\x07 failed for KEY\r\nsorry"),
    "bad-key": (401, "invalid_api_key", "KEY is wrong"),
    "unknown-model": (404, "not_found_error", "no such model"),
    "long-prompt": (400, "exceed_context_size_error", "the prompt is longer than the context"),
    "old-limit": (400, "unsupported_parameter", "Use max_completion_tokens, not max_tokens"),
    "no-effort": (400, "unknown_parameter", "Unrecognized request argument: reasoning_effort"),
    "no-system": (400, "BadRequestError", "System role not supported"),
    "high-limit": (400, "BadRequestError", "'max_tokens' or 'max_completion_tokens' is too large"),
    "no-access": (403, "model_not_found", "The project has no access to the model"),
    "flagged": (403, "moderation", "Your input was flagged"),
    "redirect": (307, "moved", "See /elsewhere"),
}
FAULTS = [*ERRORS, "hang", "hang-up", "rubbish", "wrong-shape", "deep", "huge", "echo", "cut-off"]
FAULTS += ["hidden-tokens", "key-in-array", "late-error"]


def openai_reply(text: str, is_cut: bool) -> Json:
    content = f"<think>{REASONING}</think>{text}" if text else None
    message = {"role": "assistant", "reasoning_content": REASONING, "content": content}
    return {
        "model": "scripted",
        "choices": [{"message": message, "finish_reason": "length" if is_cut else None}],
        "usage": {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": REPLY_TOKENS},
    }


def anthropic_reply(text: str, is_cut: bool) -> Json:
    return {
        "model": "scripted",
        "content": [{"type": "thinking", "thinking": REASONING}, {"type": "text", "text": text}],
        "stop_reason": "max_tokens" if is_cut else "end_turn",
        "usage": {"input_tokens": PROMPT_TOKENS, "output_tokens": REPLY_TOKENS},
    }


class Server(ThreadingHTTPServer):
    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__(("127.0.0.1", options.port), Handler, bind_and_activate=False)
        self.options = options
        self.steps: list[str] = options.steps
        self.lock = threading.Lock()

    def next_step(self, request: Json) -> str:
        with self.lock:
            if self.options.record:
                with self.options.record.open("a") as record:
                    print(json.dumps(request), file=record)
            return self.steps.pop(0) if len(self.steps) > 1 else self.steps[0]


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = {"path": self.path, "headers": headers, "body": body, "time": time.monotonic()}
        step = self.server.next_step(request)
        time.sleep(self.server.options.delay)
        with contextlib.suppress(ConnectionError):
            self.perform(step, headers.get("x-api-key") or headers.get("authorization", ""))

    def perform(self, step: str, key: str) -> None:
        if self.path not in (OPENAI, ANTHROPIC):
            self.answer(404, "Not found")
        elif step in ERRORS:
            status, code, message = ERRORS[step]
            error = {"type": code, "message": message.replace("KEY", key)}
            self.answer(status, json.dumps({"error": error}))
        elif step == "hang":
            self.rfile.read()
        elif step == "rubbish":
            self.answer(200, f"<html>\x1b[2J\0{key}")
        elif step == "wrong-shape":
            self.answer(200, '{"choices": [7], "content": {}, "usage": "none"}')
        elif step == "deep":
            self.answer(200, "[" * 100_000)
        elif step == "huge":
            self.answer(200, " " * 1_000_000, times=100)
        elif step == "hidden-tokens":
            body = openai_reply("No.", is_cut=False)
            body["usage"]["total_tokens"] = 9000
            self.answer(200, json.dumps(body))
        elif step == "key-in-array":
            self.answer(400, '[{"error": {"code": 400, "message": "API key not valid"}}]')
        elif step == "late-error":
            self.answer(200, '{"error": {"code": 402, "message": "Insufficient credits"}}')
        elif step == "echo":
            self.reply(f"You sent {key}\x1b[2J")
        elif step == "cut-off":
            self.reply("", is_cut=True)
        elif step != "hang-up":
            self.reply(Path(step).read_text())

    def reply(self, text: str, is_cut: bool = False) -> None:
        wrap = anthropic_reply if self.path == ANTHROPIC else openai_reply
        self.answer(200, json.dumps(wrap(text, is_cut)))

    def answer(self, status: int, text: str, times: int = 1) -> None:
        self.send_response(status)
        if status == 307:
            self.send_header("Location", "/elsewhere")
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        for _ in range(times):
            self.wfile.write(text.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="+", metavar="STEP", help=f"a file, or {', '.join(FAULTS)}")
    parser.add_argument("--port", type=int, default=0, help="default: any that is free")
    parser.add_argument("--delay", type=float, default=0, help="seconds before each answer")
    parser.add_argument("--record", type=Path, help="append each request to this file, as JSON")
    parser.add_argument("--down", action="store_true", help="hold the port, but do not listen")
    options = parser.parse_args()
    for step in options.steps:
        if step not in FAULTS and not Path(step).is_file():
            parser.error(f"{step} is neither a fault nor a file")

    with Server(options) as server:
        server.server_bind()
        if not options.down:
            server.server_activate()
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        if options.down:
            signal.pause()
        server.serve_forever()


if __name__ == "__main__":
    main()
