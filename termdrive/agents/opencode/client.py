"""HTTP to an OpenCode server, for one project folder."""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import httpx

from termdrive.agents.opencode.server import Address
from termdrive.errors import TermdriveError
from termdrive.values import Json

USER = "opencode"
_SECONDS = 120
"""With a plugin, V1's first request for a folder can wait over a minute for npm."""
_PROBES = {1: "/global/health", 2: "/api/info"}


class Unreachable(TermdriveError):
    pass


class NotFound(TermdriveError):
    pass


class Client:
    def __init__(self, address: Address, user: str, folder: str) -> None:
        self.address, self.folder = address, folder
        self._http = httpx.AsyncClient(
            base_url=address.url,
            auth=(user, address.password) if address.password else None,
            headers={"x-opencode-directory": quote(folder)},
            trust_env=False,
        )

    async def close(self) -> None:
        await self._http.aclose()

    async def dialect(self) -> int:
        """Each answers the other's probe with a web page."""
        for number, path in _PROBES.items():
            with suppress(NotFound, ValueError, TypeError, KeyError):
                if (await self.get(path))["version"]:
                    return number
        raise TermdriveError(f"{self.address.url} is not an OpenCode server; check --server-url.")

    async def get(self, path: str, **query: Any) -> Any:
        return (await self.request("GET", path, query=query)).json()

    async def post(self, path: str, body: Json | None = None, patient: bool = False) -> Any:
        response = await self.request("POST", path, body, patient=patient)
        return response.json() if response.content else None

    async def request(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        query: Json | None = None,
        patient: bool = False,
    ) -> httpx.Response:
        self._require_ours()
        try:
            response = await self._http.request(
                method,
                path,
                json=None if body is None else _given(body),
                params=_given(query or {}),
                timeout=None if patient else _SECONDS,
            )
        except httpx.HTTPError as error:
            raise self._unreachable(error) from None
        if response.status_code == httpx.codes.UNAUTHORIZED:
            raise TermdriveError("OpenCode's server refused us; check OPENCODE_SERVER_PASSWORD.")
        if not response.is_success:
            kind = NotFound if response.status_code == httpx.codes.NOT_FOUND else TermdriveError
            raise kind(f"OpenCode answered {response.status_code}: {response.text[:300]}")
        return response

    async def events(self, path: str) -> AsyncIterator[Json]:
        """Until the connection is lost, which raises."""
        self._require_ours()
        try:
            async with self._http.stream("GET", path, timeout=None) as response:
                line = bytearray()
                # httpx would split lines at U+2028 too, which JSON leaves as it is.
                async for data in response.aiter_bytes():
                    *ends, rest = data.split(b"\n")
                    for end in ends:
                        if (whole := line + end).startswith(b"data:"):
                            yield json.loads(whole[5:])
                        line.clear()
                    line += rest
        except httpx.HTTPError as error:
            raise self._unreachable(error) from None
        raise self._unreachable("its events ended")

    def _require_ours(self) -> None:
        # Anyone could be listening on a dead server's port, and must not get its password.
        if not self.address.alive:
            raise self._unreachable("it has exited")

    def _unreachable(self, cause: object) -> Unreachable:
        why = str(cause) or type(cause).__name__
        return Unreachable(f"OpenCode's server at {self.address.url} cannot be reached ({why}).")


def _given(values: Json) -> Json:
    return {key: value for key, value in values.items() if value is not None}
