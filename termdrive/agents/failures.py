"""What a failed request to the model means for the next one."""

import re
import time
from http import HTTPStatus

from termdrive.core.turn import RETRYING
from termdrive.values import Blocked, Reason

_OF_THE_ACCOUNT = (HTTPStatus.UNAUTHORIZED, HTTPStatus.PAYMENT_REQUIRED, HTTPStatus.FORBIDDEN)


def blocked_by(status: int | None, detail: str) -> Blocked | None:
    """Whether a turn that failed with this HTTP status leaves any hope for the next."""
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return Blocked(Reason.USAGE_LIMIT, None, detail)
    return Blocked(Reason.ACCOUNT, None, detail) if status in _OF_THE_ACCOUNT else None


def retry_for(status: int | None, detail: str, until: float | None = None) -> Blocked:
    is_limit = status == HTTPStatus.TOO_MANY_REQUESTS or "limit" in detail.lower()
    return Blocked(Reason.USAGE_LIMIT if is_limit else RETRYING, until, detail)


def retrying(cause: str, seconds: float | None) -> Blocked:
    is_limit = re.search(r"(?i)\b429\b|rate.limit|cooling down", cause)
    until = None if seconds is None else round(time.time() + seconds)
    return Blocked(Reason.USAGE_LIMIT if is_limit else RETRYING, until, f"{cause}; trying again.")


def retrying_as_shown(row: str, before: Blocked | None) -> Blocked:
    """Its countdown is no news, unless it has begun again."""
    cause, _, rest = row.partition(" · ")
    wait = re.search(r"in (?:(\d+)m ?)?(\d+)s", rest)
    now = retrying(cause, 60 * int(wait[1] or 0) + int(wait[2]) if wait else None)
    return before if before and abs((before.until or 0) - (now.until or 0)) <= 1 else now
