"""Checks the address of a user's own server, to which we will send their password."""

import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from termdrive.errors import UsageError


def check_origin(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        host, plain = parts.hostname or "", not any(sign in url for sign in "@?#\\ ")
        origin = plain and parts.scheme in ("http", "https") and parts.path in ("", "/")
        loopback = host == "localhost" or ipaddress.ip_address(host).is_loopback
        if origin and loopback and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc.lower()}"
    raise UsageError(
        "--server-url takes a loopback origin with no credentials, path or query, "
        "such as http://127.0.0.1:4096."
    )
