"""Which of Claude's failures would meet the next message too, and until when."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from termdrive.values import Blocked, Json, Reason

_OF_THE_ACCOUNT = (
    "authentication_failed",
    "oauth_org_not_allowed",
    "billing_error",
    "model_not_found",
)
_RESETS = re.compile(r"resets (?:(\w{3} \d+),? (?:at )?)?(\d+)(?::(\d+))?([ap]m) \((\S+)\)")


def blocked_by(row: Json, text: str, at: float) -> Blocked | None:
    if row.get("error") == "rate_limit":
        until = (row.get("quotaLimits") or {}).get("resetsAt") or _reset_in(text, at)
        return Blocked(Reason.USAGE_LIMIT, until, text)
    return Blocked(Reason.ACCOUNT, None, text) if row.get("error") in _OF_THE_ACCOUNT else None


def _reset_in(text: str, at: float) -> float | None:
    """Older versions give it only in words, and to the minute."""
    from zoneinfo import ZoneInfo

    with suppress(KeyError, ValueError):
        if found := _RESETS.search(text):
            day, hour, minute, half, zone = found.groups()
            now = datetime.fromtimestamp(at, ZoneInfo(zone))
            words = f"{now.year} {day or f'{now:%b %d}'} {hour}:{minute or 0}{half}"
            reset = datetime.strptime(words, "%Y %b %d %I:%M%p").replace(tzinfo=now.tzinfo)
            if (reset := reset + timedelta(minutes=1)) < now:
                reset = reset.replace(year=now.year + 1) if day else reset + timedelta(days=1)
            return reset.timestamp()
    return None
