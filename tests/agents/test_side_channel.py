"""Only the extension that has the token is heard, and a call never outlives it."""

import asyncio
import json

import pytest

from termdrive import TermdriveError
from termdrive.driver.side_channel import SideChannel


def test_a_stranger_is_cut_off_and_a_call_ends_with_its_extension(tmp_path):
    async def scene():
        heard = asyncio.Queue()
        channel = SideChannel(heard.put_nowait, pytest.fail)
        await channel.open(tmp_path)
        address = json.loads((tmp_path / "address.json").read_text())

        async def connect(token):
            reader, writer = await asyncio.open_connection("127.0.0.1", address["port"])
            writer.write(f'{token}\n{{"event": "from {token[:4]}"}}\n'.encode())
            return reader, writer

        reader, stranger = await connect("x" * len(address["token"]))
        assert await reader.read() == b""
        reader, extension = await connect(address["token"])
        assert await heard.get() == {"event": f"from {address['token'][:4]}"}
        call = asyncio.create_task(channel.call("send", text="hi"))
        assert json.loads(await reader.readline())["given"] == {"text": "hi"}
        for writer in (stranger, extension):
            writer.close()
        with pytest.raises(TermdriveError, match="ended meanwhile"):
            await call
        assert await heard.get() == {"event": "closed"}
        channel.close()

    asyncio.run(scene())
