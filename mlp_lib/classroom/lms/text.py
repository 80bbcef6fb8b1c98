"""Names, numbers and times, as the systems and spreadsheets write them."""

import functools
import re
import unicodedata
from datetime import datetime

from babel.dates import get_month_names
from bs4 import UnicodeDammit

MONTH_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "da", "sv", "nb", "ca")
CLOCK = r"(?P<hour>\d{1,2})[:.h]?(?P<minute>\d\d)(?::(?P<second>\d\d))?\s*(?P<half>[ap])?"
MONTH = r"(?P<month>[^\W\d]+)\.?"
DATES = [
    rf"(?P<year>\d{{4}})[-/](?P<month>\d\d)[-/](?P<day>\d\d)[ t]{CLOCK}(?=m?$)",
    rf"(?P<day>\d{{1,2}})\.?[ -](?:de )?{MONTH}[ -](?:de )?(?P<year>\d{{4}}),? (?:kl\.? )?{CLOCK}",
    rf"{MONTH} (?P<day>\d{{1,2}}),? (?P<year>\d{{4}}),? {CLOCK}",
]


def decode(data: bytes) -> tuple[str, str]:
    """The text, without any BOM, and an encoding that turns it back into the same bytes."""
    if not data:  # which the library would log as a failure
        return "", "utf-8"
    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "iso-8859-1"])
    return found.unicode_markup or "", found.original_encoding or "utf-8"


def fold(text: str) -> str:
    """For comparing: the same whatever the case, the spacing or the way accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def parse_time(text: str) -> datetime | None:
    """A clock reading with no zone. None for 01/02/2026, which could be either month."""
    for pattern in DATES:
        if match := re.search(pattern, fold(text)):
            month = match["month"]
            hour = int(match["hour"])
            if match["half"]:
                hour = hour % 12 + 12 * (match["half"] == "p")
            try:
                number = int(month) if month.isdigit() else _months()[month]
                day = int(match["year"]), number, int(match["day"])
                return datetime(*day, hour, int(match["minute"]), int(match["second"] or 0))
            except (KeyError, ValueError):
                continue
    return None


@functools.cache
def _months() -> dict[str, int]:
    return {"sept": 9} | {
        fold(name).rstrip(".").removeprefix("de "): number
        for language in MONTH_LANGUAGES
        for width in ("abbreviated", "wide")
        for number, name in get_month_names(width, locale=language).items()
    }


def parse_number(text: str) -> float | None:
    """Raises ValueError for 1,000, which is a thousand in one country and one in another."""
    text = re.sub(r"\s", "", text)
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
        raise ValueError(text)
    match = re.fullmatch(r"(\d+|\d{1,3}(?:[.,]\d{3})+)(?:[.,](\d+))?", text)
    return float(f"{re.sub('[.,]', '', match[1])}.{match[2] or 0}") if match else None
