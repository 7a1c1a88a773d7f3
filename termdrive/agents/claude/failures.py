"""Which of Claude's failures would meet the next message too, and until when."""

import re
import time
from contextlib import suppress
from datetime import datetime, timedelta

from termdrive.core.turn import RETRYING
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


def retrying(cause: str, seconds: float | None) -> Blocked:
    is_limit = re.search(r"(?i)\b429\b|rate.limit", cause)
    until = None if seconds is None else round(time.time() + seconds)
    return Blocked(Reason.USAGE_LIMIT if is_limit else RETRYING, until, f"{cause}; trying again.")


def retrying_as_shown(row: str, before: Blocked | None) -> Blocked:
    """Its countdown is no news, unless it has begun again."""
    cause, _, rest = row.partition(" · ")
    wait = re.search(r"in (?:(\d+)m ?)?(\d+)s", rest)
    now = retrying(cause, 60 * int(wait[1] or 0) + int(wait[2]) if wait else None)
    return before if before and abs((before.until or 0) - (now.until or 0)) <= 1 else now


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
