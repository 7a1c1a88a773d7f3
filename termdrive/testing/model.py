"""A model server on loopback that real agents can talk to, offline and at no cost."""

import json
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from termdrive.testing.script import Request, Step

_Event = dict[str, Any]
_ToolCall = tuple[str, dict[str, Any]]
_SLOW_LINES_PER_SECOND = 10


class ScriptedModel:
    """Speaks Anthropic's Messages API and OpenAI's Responses API, and follows directives."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        """The requests of the agents' main loops, oldest first."""
        self.rules: dict[str, str] = {}
        self.released = threading.Event()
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

    def record(self, request: Request) -> None:
        if request.tools and not any("SUGGESTION MODE" in text for text in request.new_prompts):
            with self._arrival:
                self.requests.append(request)
                self._arrival.notify_all()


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

    def do_POST(self) -> None:
        length = int(self.headers.get("content-length", 0))
        raw = self.rfile.read(length)
        arrived = time.monotonic()
        path = self.path.partition("?")[0]
        if path == "/v1/messages/count_tokens":
            return self._reply(200, {"input_tokens": len(raw) // 4})
        if path not in ("/v1/messages", "/v1/responses") or len(raw) < length:
            return self._fail(404)
        request = Request(json.loads(raw), arrived)
        self.server.model.record(request)
        steps = request.steps(self.server.model.rules)
        for step in steps:
            if step.verb in ("error", "fatal"):
                return self._fail(int(step.argument), retry=step.verb == "error")
        if not request.body.get("stream"):
            text = [{"type": "text", "text": "Noted."}]
            return self._reply(200, _head(request, steps) | {"content": text})
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        dialect = _anthropic if path == "/v1/messages" else _openai
        for event in dialect(request, steps, _speech(steps, self.server.model.released)):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        request.answered_at = time.monotonic()

    def _fail(self, status: int, retry: bool = False) -> None:
        error = {"type": "error", "error": {"type": "api_error", "message": "scripted failure"}}
        self._reply(status, error, {"x-should-retry": json.dumps(retry)})

    def _reply(self, status: int, body: _Event, headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"content-type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def _speech(steps: Iterable[Step], released: threading.Event) -> Iterator[str]:
    for step in steps:
        match step.verb:
            case "say":
                yield step.argument.replace("\\n", "\n")
            case "lines":
                yield "\n".join(f"Line {n + 1} of the answer." for n in range(int(step.argument)))
            case "wait":
                time.sleep(float(step.argument))
            case "hold":
                yield "Working on it.\n"
                released.wait()
            case "slow":
                for n in range(round(float(step.argument) * _SLOW_LINES_PER_SECOND)):
                    yield f"Step {n + 1} of the work.\n"
                    time.sleep(1 / _SLOW_LINES_PER_SECOND)


def _call(request: Request, steps: list[Step]) -> _ToolCall | None:
    return request.tool_call(steps[-1]) if steps[-1].calls_tool else None


def _head(request: Request, steps: list[Step]) -> _Event:
    tokens = next((int(step.argument) for step in steps if step.verb == "usage"), 50)
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [],
        "usage": {"input_tokens": tokens, "output_tokens": 1},
    }


def _anthropic(request: Request, steps: list[Step], speech: Iterable[str]) -> Iterator[_Event]:
    yield {"type": "message_start", "message": _head(request, steps)}
    spoke = False
    for text in speech:
        if not spoke:
            block: _Event = {"type": "text", "text": ""}
            yield {"type": "content_block_start", "index": 0, "content_block": block}
            spoke = True
        delta = {"type": "text_delta", "text": text}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
    if spoke:
        yield {"type": "content_block_stop", "index": 0}
    if call := _call(request, steps):
        at = {"index": int(spoke)}
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": call[0]}
        yield {"type": "content_block_start", "content_block": block | {"input": {}}, **at}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        yield {"type": "content_block_delta", "delta": delta, **at}
        yield {"type": "content_block_stop", **at}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 30}}
    yield {"type": "message_stop"}


def _openai(request: Request, steps: list[Step], speech: Iterable[str]) -> Iterator[_Event]:
    key = uuid.uuid4().hex
    yield {"type": "response.created", "response": {"id": f"resp_{key}"}}
    item: _Event = {"type": "message", "id": f"msg_{key}", "role": "assistant", "content": []}
    spoken = ""
    for text in speech:
        if not spoken:
            yield {"type": "response.output_item.added", "output_index": 0, "item": item}
        spoken += text
        at = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        yield {"type": "response.output_text.delta", "delta": text, **at}
    items = [item | {"content": [{"type": "output_text", "text": spoken}]}] if spoken else []
    if call := _call(request, steps):
        ids = {"type": "function_call", "id": f"fc_{key}", "call_id": f"call_{key}"}
        items.append(ids | {"name": call[0], "arguments": json.dumps(call[1])})
    for index, done in enumerate(items):
        yield {"type": "response.output_item.done", "output_index": index, "item": done}
    usage = {"input_tokens": 50, "output_tokens": 30, "total_tokens": 80}
    yield {"type": "response.completed", "response": {"id": f"resp_{key}", "usage": usage}}
