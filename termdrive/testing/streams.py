"""A scripted response as the events of each API that the agents speak."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from termdrive.testing.script import Request, Step

Event = dict[str, Any]
Dialect = Callable[[Request, list[Step], threading.Event], Iterator[Event]]
_SLOW_LINES_PER_SECOND = 10


def _blocks(steps: list[Step], released: threading.Event) -> Iterator[tuple[str, Iterator[str]]]:
    """Each block of text or thinking, with its pieces as they become due."""

    def pieces() -> Iterator[tuple[int, str, str]]:
        number = 0
        for step in steps:
            number += step.verb == "block"
            for piece in _speech(step, released):
                yield number, "thinking" if step.verb == "think" else "text", piece

    for (_, kind), group in groupby(pieces(), lambda piece: piece[:2]):
        yield kind, (piece for _, _, piece in group)


def _speech(step: Step, released: threading.Event) -> Iterator[str]:
    match step.verb:
        case "say" | "think":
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


def _input_tokens(steps: list[Step]) -> int:
    return next((int(step.argument) for step in steps if step.verb == "usage"), 50)


def _head(request: Request, steps: list[Step]) -> Event:
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [],
        "usage": {"input_tokens": _input_tokens(steps), "output_tokens": 1},
    }


def anthropic(request: Request, steps: list[Step], released: threading.Event) -> Iterator[Event]:
    def contents() -> Iterator[tuple[Event, Iterator[Event]]]:
        for kind, pieces in _blocks(steps, released):
            yield {"type": kind, kind: ""}, ({"type": f"{kind}_delta", kind: p} for p in pieces)
        for name, input in request.tool_calls(steps):
            call = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(input)}
            yield call | {"input": {}}, iter([delta])

    yield {"type": "message_start", "message": _head(request, steps)}
    for index, (block, deltas) in enumerate(contents()):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        if block["type"] == "thinking":
            signature = {"type": "signature_delta", "signature": "c2NyaXB0ZWQ="}
            yield {"type": "content_block_delta", "index": index, "delta": signature}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if steps[-1].calls_tool else "end_turn"
    stop = {"stop_reason": "max_tokens" if steps[-1].verb == "cut" else reason}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 30}}
    yield {"type": "message_stop"}


def openai(request: Request, steps: list[Step], released: threading.Event) -> Iterator[Event]:
    response, index = {"id": f"resp_{uuid.uuid4().hex}"}, 0
    yield {"type": "response.created", "response": response}
    for kind, pieces in _blocks(steps, released):
        key = uuid.uuid4().hex
        if kind == "thinking":
            summary = [{"type": "summary_text", "text": "".join(pieces)}]
            item: Event = {"type": "reasoning", "id": f"rs_{key}", "summary": summary}
        else:
            item = {"type": "message", "id": f"msg_{key}", "role": "assistant", "content": []}
            yield {"type": "response.output_item.added", "output_index": index, "item": item}
            at, spoken = {"item_id": item["id"], "output_index": index, "content_index": 0}, ""
            for piece in pieces:
                spoken += piece
                yield {"type": "response.output_text.delta", "delta": piece, **at}
            item = item | {"content": [{"type": "output_text", "text": spoken}]}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
        index += 1
    for name, input in request.tool_calls(steps):
        key = uuid.uuid4().hex
        item = {"type": "function_call", "id": f"fc_{key}", "call_id": f"call_{key}"}
        item |= {"name": name, "arguments": json.dumps(input)}
        item |= {"namespace": group} if (group := request.namespace_of(name)) else {}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
        index += 1
    usage = {"input_tokens": 50, "output_tokens": 30, "total_tokens": 80}
    if steps[-1].verb == "cut":
        cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        yield {"type": "response.incomplete", "response": response | cut | {"usage": usage}}
    else:
        yield {"type": "response.completed", "response": response | {"usage": usage}}


def chat(request: Request, steps: list[Step], released: threading.Event) -> Iterator[Event]:
    start = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time())}
    start |= {"object": "chat.completion.chunk", "model": request.model}

    def chunk(delta: Event, finish: str | None = None) -> Event:
        return start | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk({"role": "assistant"})
    for kind, piece in _run_together(steps, released):
        yield chunk({"reasoning_content" if kind == "thinking" else "content": piece})
    for index, (name, input) in enumerate(request.tool_calls(steps)):
        call = {"index": index, "id": f"call_{uuid.uuid4().hex}", "type": "function"}
        function = {"name": name, "arguments": json.dumps(input)}
        yield chunk({"tool_calls": [call | {"function": function}]})
    reason = "tool_calls" if steps[-1].calls_tool else "stop"
    tokens = _input_tokens(steps)
    usage = {"prompt_tokens": tokens, "completion_tokens": 30, "total_tokens": tokens + 30}
    yield chunk({}, "length" if steps[-1].verb == "cut" else reason) | {"usage": usage}


def gemini(request: Request, steps: list[Step], released: threading.Event) -> Iterator[Event]:
    for kind, piece in _run_together(steps, released):
        yield _candidate(request, [{"text": piece, "thought": kind == "thinking"}])
    calls = [{"functionCall": {"name": n, "args": input}} for n, input in request.tool_calls(steps)]
    yield _last_candidate(request, steps, calls or [{"text": ""}])


def whole(dialect: Dialect, request: Request, steps: list[Step]) -> Event:
    """The answer to a request that is not streamed, which is only ever a side request."""
    if dialect is gemini:
        wants_json = "json" in request.body.get("generationConfig", {}).get("responseMimeType", "")
        return _last_candidate(request, steps, [{"text": "{}" if wants_json else "Noted."}])
    if dialect is chat:
        message = {"role": "assistant", "content": "Noted."}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        return {"id": "chatcmpl-0", "model": request.model, "choices": choices}
    return _head(request, steps) | {"content": [{"type": "text", "text": "Noted."}]}


def _run_together(steps: list[Step], released: threading.Event) -> Iterator[tuple[str, str]]:
    """For an API that has no blocks."""
    spoken = False
    for kind, pieces in _blocks(steps, released):
        if kind == "text" and spoken:
            yield kind, "\n\n"
        spoken |= kind == "text"
        yield from ((kind, piece) for piece in pieces)


def _candidate(request: Request, parts: list[Event], **more: str) -> Event:
    content = {"role": "model", "parts": parts}
    return {"candidates": [{"content": content, **more}], "modelVersion": request.model}


def _last_candidate(request: Request, steps: list[Step], parts: list[Event]) -> Event:
    tokens, reason = _input_tokens(steps), "MAX_TOKENS" if steps[-1].verb == "cut" else "STOP"
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 30, "totalTokenCount": tokens + 30}
    return _candidate(request, parts, finishReason=reason) | {"usageMetadata": usage}
