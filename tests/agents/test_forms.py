"""Fields that no real agent can be made to ask for offline."""

import asyncio
from unittest.mock import AsyncMock

import pytest

from termdrive import TermdriveError
from termdrive.agents.codex.rpc import AppServer
from termdrive.agents.forms import Form
from termdrive.agents.opencode.v2 import V2


def test_opencode_v2_gets_numbers_and_booleans_as_such():
    fields = [{"key": kind, "type": kind} for kind in ("integer", "number", "boolean", "string")]
    client = AsyncMock()
    asyncio.run(V2(client)._reply("form", fields, [["3"], ["0.5"], ["No"], ["7"]]))
    typed = {"integer": 3, "number": 0.5, "boolean": False, "string": "7"}
    client.post.assert_awaited_once_with("form/reply", {"answer": typed})


def test_a_form_takes_titled_choices_and_lists_and_keeps_to_its_bounds():
    sizes = {"oneOf": [{"const": "s", "title": "Small"}, {"const": "l", "title": "Large"}]}
    fields = {
        "size": sizes,
        "extras": {"type": "array", "items": {"enum": ["ice", "lemon"]}},
        "count": {"type": "integer", "minimum": 1, "maximum": 5},
    }
    form = Form("f", "bar", "Order", {"properties": fields}, respond := AsyncMock())
    with pytest.raises(TermdriveError, match="from 1 to 5"):
        asyncio.run(form.answer(["Large", "ice", "lemon"], "9"))
    assert asyncio.run(form.answer(["Large", "ice", "lemon"], "2"))
    content = {"size": "l", "extras": ["ice", "lemon"], "count": 2}
    respond.assert_awaited_once_with({"action": "accept", "content": content})


def test_codexs_lists_are_read_to_their_last_page():
    server = AppServer(None, print)
    server.call = AsyncMock(side_effect=[{"data": [1], "nextCursor": "c"}, {"data": [2]}])

    async def read():
        return [item async for item in server.pages("model/list")]

    assert asyncio.run(read()) == [1, 2]
    assert server.call.await_args.kwargs == {"cursor": "c"}
