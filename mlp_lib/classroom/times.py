"""Read and write dates and times as LMSs, spreadsheets and people do, and never guess.

Stored times are ISO text. A *clock* is a time with no zone, as an LMS writes it.
"""

import functools
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from babel.dates import get_month_names
from dateutil import parser

from ..plumbing.errors import CourseError
from .text import fold

MAX_LENGTH = 300
YEARS = range(1970, 3000)
MONTH_LANGUAGES = "en de fr es it pt nl da sv nb ca fi pl cs ru uk el tr ro"
CLOCK = r"(?P<hour>\d{1,2})[:.h]?(?P<minute>\d\d)(?::(?P<second>\d\d))?\s*(?P<half>[ap](?=\.? ?m))?"
END = r"(?:\.? ?m\.?)?$"
MONTH = r"(?P<month>[^\W\d]+)\.?"
YEAR = r"(?P<year>\d{4}),? (?:[^\W\d]{1,4}\.?,? )?"  # then perhaps "at", or "kl."
NUMERIC = (
    r"(?<![\d./-])(?P<day>\d\d?)(?P<mark>[./-]) ?(?P<month>\d\d?)[./-] ?(?P<year>\d\d(?:\d\d)?)"
)
DATES = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)[ t]{CLOCK}{END}",
        rf"(?P<day>\d\d?)\.?[ -](?:de )?{MONTH}[ -](?:de )?{YEAR}{CLOCK}",
        rf"{MONTH} (?P<day>\d\d?),? {YEAR}{CLOCK}",
        rf"(?P<year>\d{{4}})年 ?(?P<month>\d\d?)月 ?(?P<day>\d\d?)日[^\d午]*{CLOCK}",
        rf"{NUMERIC},? {CLOCK}{END}",
    )
]
OFFSET = r"(?:UTC|GMT)? ?([+-])(\d\d?):?(\d\d)?"
# Hours ahead of UTC, for the abbreviations that ZoneInfo lacks and that have only one meaning.
ABBREVIATIONS = {"Z": 0, "WEST": 1, "CEST": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
ABBREVIATIONS |= {"EDT": -4, "CDT": -5, "MDT": -6, "PDT": -7, "PST": -8}


def has_time(text: str) -> bool:
    """Whether it seems to hold a date and time, readable or not."""
    return len(text) < MAX_LENGTH and re.search(r"\d.*\d\d.*\d[:.h]\d\d", text) is not None


def parse_clock(text: str, day_first: bool | None = None) -> datetime | None:
    """Return the date and time in a text, with no zone, or None if it has no clear one.

    A date such as 01/02/2026 is clear only if `day_first` gives the order.
    """
    text = fold(text[-MAX_LENGTH:])
    for match in filter(None, (pattern.search(text) for pattern in DATES)):
        year, day = int(match["year"]), int(match["day"])
        month = int(match["month"]) if match["month"].isdigit() else _month_number(match["month"])
        if match.groupdict().get("mark"):  # all in figures, so the day may be first or second
            is_in_order = _shows_day_first(match)
            if is_in_order is None:
                is_in_order = day_first
            if is_in_order is None and day != month:
                return None
            if not is_in_order:
                day, month = month, day
        if year < 100:
            year += 2000
        clock = _hour_of(match), int(match["minute"]), int(match["second"] or 0)
        try:
            moment = datetime(year, month, day, *clock)
        except ValueError:
            continue
        return moment if moment.year in YEARS else None
    return None


def _hour_of(match: re.Match[str]) -> int:
    """Return a matched time's hour on the 24-hour clock."""
    hour = int(match["hour"])
    if match["half"] == "a":
        return hour % 12
    if match["half"] == "p":
        return hour % 12 + 12
    return hour


def is_day_first(texts: Iterable[str]) -> bool | None:
    """Whether these texts put the day before the month, or None if that is not clear.

    One 14/03 settles the 01/02 that a spreadsheet wrote beside it.
    """
    matches = [re.search(NUMERIC, text) for text in texts]
    orders = {_shows_day_first(match) for match in matches if match} - {None}
    return orders.pop() if len(orders) == 1 else None


def _shows_day_first(match: re.Match[str]) -> bool | None:
    """Whether a date in figures has its day first, or None if it could be either way."""
    if int(match["month"]) > 12:
        return False
    if int(match["day"]) > 12 or match["mark"] == ".":
        return True
    return None


def _month_number(name: str) -> int:
    """Return the number of a month's name, trying English first, or 0 if it is unknown."""
    return _month_numbers("en").get(name) or _month_numbers(MONTH_LANGUAGES).get(name, 0)


@functools.cache
def _month_numbers(languages: str) -> dict[str, int]:
    return {"sept": 9} | {
        fold(name).rstrip(".").removeprefix("de "): number
        for language in languages.split()
        for width in ("abbreviated", "wide")
        for context in ("format", "stand-alone")
        for number, name in get_month_names(width, context, language).items()
    }


def parse_zone(text: str) -> tzinfo:
    """Return the zone with this name, abbreviation or offset, or raise ValueError."""
    if match := re.fullmatch(OFFSET, text, re.IGNORECASE):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    if text.upper() in ABBREVIATIONS:
        return timezone(timedelta(hours=ABBREVIATIONS[text.upper()]))
    try:
        return ZoneInfo(text if "/" in text else text.upper())
    except (ZoneInfoNotFoundError, OSError):
        raise ValueError(text) from None


def parse_moment(text: str) -> datetime:
    """Return a date and time: in UTC if the text names a zone, or else with no zone.

    Raise ValueError if the text is unclear.
    """
    zone = rf"{OFFSET}|(?![ap]m\b)[a-z][\w/+-]*"
    parts = re.fullmatch(rf"(.*?\d:\d\d(?::[\d.]+)?(?: ?[ap]m\b)?) ?({zone})", text.strip(), re.I)
    moment = _parse_date_and_time(parts[1] if parts else text.strip())
    if moment.year not in YEARS:
        raise ValueError(text)
    moment = moment.replace(tzinfo=parse_zone(parts[2])) if parts else moment
    return moment.astimezone(UTC) if moment.tzinfo else moment


def _parse_date_and_time(text: str) -> datetime:
    if re.match(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d[:.\d]*$", text):
        return datetime.fromisoformat(text)
    if clock := parse_clock(text):
        return clock
    # For other forms, such as `date` prints, ask dateutil twice, with different defaults and orders
    # of day and month. Only a complete and unambiguous text gives the same time twice.
    try:
        first, second = (
            parser.parse(
                text,
                default=datetime(2000 + n, n, n, n),
                dayfirst=n == 1,
                tzinfos=_zone_for_dateutil,
            )
            for n in (1, 2)
        )
    except OverflowError:
        raise ValueError(text) from None
    if first != second:
        raise ValueError(text)
    return first


def _zone_for_dateutil(name: str | None, seconds: int | None) -> tzinfo | None:
    if seconds is not None:
        return timezone(timedelta(seconds=seconds))
    return parse_zone(name) if name else None


def check_zone(name: str) -> None:
    """Raise CourseError if this is not the name of a time zone."""
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise CourseError(
            f"{name} is not a time zone. Write it like Europe/Oslo, or UTC."
        ) from None


def parse_typed(text: str, zone: str) -> datetime:
    """Read a time from the command line, and return it in UTC. An offset wins over `zone`."""
    try:
        if not re.match(r"\s*2\d{3}-\d\d-\d\d[ T]\d\d:\d\d", text):
            raise ValueError(text)
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise CourseError(
            f'"{text}" is not a date and time. Write it like "2027-03-01 23:59".'
        ) from None
    if moment.tzinfo is None:
        if not zone:
            raise CourseError(f"Say which zone {text} is in, such as --zone Europe/Oslo.")
        check_zone(zone)
        moment = moment.replace(tzinfo=ZoneInfo(zone))
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise CourseError(
                f"The clocks change at {text} in {zone}. Add an offset, such as +01:00."
            )
    return moment.astimezone(UTC)


def show_time(moment: datetime, zone: str) -> str:
    """Return a time as people read it: "2027-03-01 23:59 Europe/Oslo"."""
    zone = zone or "UTC"
    return f"{moment.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M} {zone}"


def show_clock(clock: str) -> str:
    """Return a stored clock to the minute: "2027-03-01 23:59"."""
    return clock.replace("T", " ")[:16]


def now() -> str:
    """Return the present time, as it is stored."""
    return datetime.now(UTC).isoformat()


def in_utc(time: str, zone: str) -> datetime | None:
    """Read a stored time. Return None if it is empty, or is a clock and `zone` is empty."""
    if not time:
        return None
    moment = datetime.fromisoformat(time)
    if moment.tzinfo is None:
        if not zone:
            return None
        moment = moment.replace(tzinfo=ZoneInfo(zone))
    return moment.astimezone(UTC)


def compare_clocks(new: str, old: str, zone: str) -> int:
    """Return 1 if `new` is the later, -1 if `old` is, and 0 if they are equal or that is not known.

    A sheet's clock, which is in `zone`, is compared with a web API's exact time to the minute.
    """
    if not (new[:1].isdigit() and old[:1].isdigit()):
        return 0
    first, second = datetime.fromisoformat(new), datetime.fromisoformat(old)
    if bool(first.tzinfo) != bool(second.tzinfo):
        moments = [in_utc(new, zone), in_utc(old, zone)]
        if None in moments:
            return 0
        first, second = (moment.replace(second=0) for moment in moments if moment)
    if first == second:
        return 0
    return 1 if first > second else -1
