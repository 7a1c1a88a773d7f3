"""A model server on loopback that real agents can talk to, offline and at no cost."""

import json
import math
import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from termdrive.testing import streams
from termdrive.testing.script import Request, Step

_ERROR_TYPES = {401: "authentication_error", 402: "billing_error", 429: "rate_limit_error"}
_SUBAGENT_HEADERS = ("x-claude-code-agent-id", "x-parent-session-id", "x-openai-subagent")
_SUBAGENT_SIGNS = (b'"name":"complete_task"', b'"content":"As a sub-agent')
"""Gemini and Copilot send no header for one."""
_LIMIT_HEADER = "anthropic-ratelimit-unified"
_GEMINI_PATH = re.compile(r"/v1\w*/models/(.+):(stream)?[Gg]enerateContent")
_DIALECTS: dict[str, streams.Dialect] = {
    "/v1/messages": streams.anthropic,
    "/v1/responses": streams.openai,
    "/v1/chat/completions": streams.chat,
}


class ScriptedModel:
    """Speaks the APIs of Anthropic, OpenAI and Gemini, and follows directives."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        """The requests of the agents' main loops, oldest first."""
        self.rules: dict[str, str] = {}
        self.released = threading.Event()
        self.limited_until = 0
        """When the usage limit resets, in seconds since the epoch."""
        self._limits_begun: set[str] = set()
        self._arrival = threading.Condition()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
        self._server.shutdown()
        self._server.server_close()

    def on(self, words: str, script: str) -> None:
        """Follow `script`, a run of directives, for any prompt that contains `words`."""
        self.rules[words] = script

    def release(self) -> None:
        """Let every `[[hold]]` go on, now and from now on."""
        self.released.set()

    def limit(self, seconds: float) -> None:
        """Answer every request with a subscriber's usage limit, which resets after `seconds`."""
        self.limited_until = math.ceil(time.time() + seconds) if seconds else 0

    @property
    def prompts(self) -> list[str]:
        """Each prompt as it first reached the model, in order."""
        return [prompt for request in self.requests for prompt in request.new_prompts]

    def wait_for(self, words: str, timeout: float = 30) -> Request:
        """The first request whose new prompt contains `words`."""

        def find() -> Request | None:
            return next((r for r in self.requests if any(words in p for p in r.new_prompts)), None)

        with self._arrival:
            if request := self._arrival.wait_for(find, timeout):
                return request
        raise TimeoutError(f"No prompt with {words!r} reached the model; it got {self.prompts!r}.")

    def note(self, request: Request) -> None:
        if request.tools and not any("SUGGESTION MODE" in text for text in request.new_prompts):
            with self._arrival:
                self.requests.append(request)
                self._arrival.notify_all()

    def is_limited(self, request: Request, steps: list[Step]) -> bool:
        """A prompt's `[[limit]]` begins only once, so that its turn can go on after the reset."""
        for step in steps:
            if step.verb == "limit" and request.directing_prompt not in self._limits_begun:
                self._limits_begun.add(request.directing_prompt)
                self.limit(float(step.argument))
        return time.time() < self.limited_until


class _Server(ThreadingHTTPServer):
    model: ScriptedModel


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):  # An interrupted agent hangs up.
            super().handle()

    def do_GET(self) -> None:
        if self.path != "/v1/models":
            return self._fail(404)
        self._reply(200, {"data": [{"id": name, "object": "model"} for name in ("alpha", "beta")]})

    def do_POST(self) -> None:
        length = int(self.headers.get("content-length", 0))
        raw = self.rfile.read(length)
        arrived = time.monotonic()
        path = self.path.partition("?")[0]
        if path.endswith(("/count_tokens", ":countTokens")):
            return self._reply(200, dict.fromkeys(("input_tokens", "totalTokens"), len(raw) // 4))
        gemini = _GEMINI_PATH.fullmatch(path)
        dialect = streams.gemini if gemini else _DIALECTS.get(path)
        if dialect is None or len(raw) < length:
            return self._fail(404)
        model, body = self.server.model, json.loads(raw)
        body |= {"model": gemini[1], "stream": bool(gemini[2])} if gemini else {}
        by_subagent = any(name in self.headers for name in _SUBAGENT_HEADERS)
        by_subagent |= any(sign in raw for sign in _SUBAGENT_SIGNS)
        request = Request(body, arrived, by_subagent=by_subagent)
        model.note(request)
        steps = request.steps(model.rules)
        if model.is_limited(request, steps):
            return self._refuse_until(model.limited_until)
        for step in steps:
            if step.verb in ("error", "fatal"):
                return self._fail(int(step.argument), retry=step.verb == "error")
        if not request.body.get("stream"):
            return self._reply(200, streams.whole(dialect, request, steps))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in dialect(request, steps, model.released):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if dialect is streams.chat:
            self.wfile.write(b"data: [DONE]\n\n")
        request.answered_at = time.monotonic()

    def _fail(self, status: int, retry: bool = False) -> None:
        error = {"type": _ERROR_TYPES.get(status, "api_error"), "message": "scripted failure"}
        headers = {"x-should-retry": json.dumps(retry)}
        self._reply(status, {"type": "error", "error": {**error, "code": status}}, headers)

    def _refuse_until(self, reset: int) -> None:
        error = {"type": "rate_limit_error", "message": "scripted usage limit"}
        if self.path.startswith("/v1/responses"):
            error |= {"type": "usage_limit_reached"}
        headers = {
            f"{_LIMIT_HEADER}-status": "rejected",
            f"{_LIMIT_HEADER}-reset": str(reset),
            f"{_LIMIT_HEADER}-representative-claim": "five_hour",
            f"{_LIMIT_HEADER}-overage-status": "rejected",
            "x-codex-primary-used-percent": "100",
            "x-codex-primary-reset-at": str(reset),
        }
        self._reply(429, {"type": "error", "error": {**error, "resets_at": reset}}, headers)

    def _reply(
        self, status: int, body: streams.Event, headers: dict[str, str] | None = None
    ) -> None:
        self.send_response(status)
        for name, value in {"content-type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
