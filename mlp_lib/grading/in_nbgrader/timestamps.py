from datetime import datetime

from nbgrader.utils import parse_utc


def read_timestamp(data: bytes) -> datetime | None:
    """In UTC, as nbgrader reads timestamp.txt. Raises ValueError if it holds no time."""
    try:
        return parse_utc(data.decode("utf-8-sig").strip() or None)
    except OverflowError as error:
        raise ValueError(error) from None
