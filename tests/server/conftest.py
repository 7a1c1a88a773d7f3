import json
import subprocess

import httpx
import pytest

from termdrive.testing.person import TERMDRIVE


@pytest.fixture
def http(box):
    """A client with the token, on a `termdrive serve` of its own."""
    argv = [*TERMDRIVE, "serve", "--json"]
    with subprocess.Popen(argv, env=box.env, cwd=box.project, stdout=subprocess.PIPE) as server:
        try:
            told = json.loads(server.stdout.readline())
            headers = {"authorization": f"Bearer {told['token']}"}
            with httpx.Client(
                base_url=told["url"], headers=headers, trust_env=False, timeout=60
            ) as client:
                client.link = f"{told['url']}/#token={told['token']}"
                yield client
        finally:
            server.terminate()
