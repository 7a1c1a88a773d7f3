"""An MCP server with a tool that takes its time, and one that asks the user for a form."""

import json
import os
import sys
import time

FORM = {
    "type": "object",
    "properties": {
        "guest": {"type": "string", "description": "Who is coming?"},
        "seats": {"type": "integer", "description": "How many seats?"},
        "room": {"type": "string", "enum": ["garden", "cellar"], "description": "Where?"},
        "window": {"type": "boolean", "description": "By the window?"},
    },
    "required": ["guest", "seats"],
}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def dawdle():
    """Until the file `go` exists."""
    with open("begun", "w"):
        while not os.path.exists("go"):
            time.sleep(0.05)
    return "done"


def book():
    asked = {"message": "Details for the booking", "requestedSchema": FORM}
    send(id="form", method="elicitation/create", params=asked)
    return next(m for m in map(json.loads, sys.stdin) if m.get("id") == "form").get("result")


TOOLS = {"dawdle": dawdle, "book": book}
for message in map(json.loads, sys.stdin):
    match message:
        case {"method": "initialize", "id": id}:
            about = {"serverInfo": {"name": "slow", "version": "1"}, "capabilities": {"tools": {}}}
            send(id=id, result={"protocolVersion": "2025-06-18", **about})
        case {"method": "tools/list", "id": id}:
            tools = [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]
            send(id=id, result={"tools": tools})
        case {"method": "tools/call", "id": id, "params": {"name": name}}:
            send(id=id, result={"content": [{"type": "text", "text": json.dumps(TOOLS[name]())}]})
        case {"method": _, "id": id}:
            send(id=id, error={"code": -32601, "message": "Method not found"})
