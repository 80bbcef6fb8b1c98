"""A replacement for nbgrader's `parse_utc`, which takes -0800 for seconds, and CET for UTC."""

import re
from datetime import UTC, datetime

from ..times import parse_moment


def parse_utc(time: datetime | str | None) -> datetime | None:
    """Return a time in UTC with no zone on it, as nbgrader stores times."""
    if time == "":
        return None
    if isinstance(time, str):
        is_a_day = re.fullmatch(r"\s*\d{4}-\d\d-\d\d\s*", time)
        time = parse_moment(f"{time.strip()} 00:00" if is_a_day else time)
    return time.astimezone(UTC).replace(tzinfo=None) if time and time.tzinfo else time
