"""Dates and times in the forms that they come in."""

import contextlib
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, available_timezones

import pytest
from babel.dates import format_datetime
from hypothesis import given
from hypothesis import strategies as st

from mlp_lib.classroom.times import MONTH_LANGUAGES, parse_clock, parse_moment, parse_typed
from mlp_lib.plumbing.errors import CourseError

MINUTES = st.datetimes(datetime(2000, 1, 1), datetime(2068, 1, 1)).map(
    lambda time: time.replace(second=0, microsecond=0, fold=0)
)
FORMS = ["%b %-d, %Y %-I%M %p", "%A, %-d %B %Y, %-I:%M %p", "%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M"]


@given(MINUTES, st.sampled_from([*FORMS, "%Y年%m月%d日 星期六 %H:%M", "%d-%b-%Y %H:%M:%S"]))
def test_clocks(time, form):
    assert parse_clock(time.strftime(form)) == time


@given(MINUTES, st.sampled_from(MONTH_LANGUAGES.split()))
def test_months_in_each_language(time, language):
    assert parse_clock(format_datetime(time, "EEEE, d MMMM y, HH:mm", locale=language)) == time


@given(MINUTES, st.booleans(), st.sampled_from("Yy"))
def test_the_order_of_day_and_month_is_never_guessed(time, day_first, year):
    text = time.strftime(f"{'%d/%m' if day_first else '%m/%d'}/%{year} %H:%M")
    is_clear = time.day > 12 or time.day == time.month
    assert parse_clock(text) == (time if is_clear else None)
    assert parse_clock(text, day_first) == time


@pytest.mark.parametrize(
    "text",
    [
        "2027-03-14 23:10:00 UTC",
        "2027-03-14 23:10:00.000000 GMT",
        "2027-03-14 15:10:00 -0800",
        "2027-03-14 15:10:00 PST",
        "2027-03-15 02:10:00 +03",
        "2027-03-15 02:10 UTC+3",
        "2027-03-15T04:40:00+05:30",
        "2027-03-14T23:10Z",
        "2027-03-15 00:10:00 CET",
        "2027-03-15T00:10 Europe/Oslo",
        "14/03/2027 11:10 PM utc",
        "Mon Mar 15 00:10:00 CET 2027",
        "Sun, 14 Mar 2027 15:10:00 -0800",
    ],
)
def test_zones_and_offsets(text):
    assert parse_moment(text) == datetime(2027, 3, 14, 23, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "late",
        "12",
        "2027-03-14",
        "23:10",
        "01/02/2027 10:00",
        "2027-03-14 23:10 IST",
        "0001-01-01 00:00 +01",
    ],
)
def test_what_is_not_clearly_a_time(text):
    with pytest.raises(ValueError):
        parse_moment(text)


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S", "%d %B %Y %I:%M %p"])
def test_every_zones_name(form):
    clock = datetime(2027, 6, 1, 15, 30)
    for zone in (name for name in available_timezones() if "/" in name):
        assert parse_moment(f"{clock:{form}} {zone}") == clock.replace(tzinfo=ZoneInfo(zone))


@given(st.text("0123456789 -/:+.TZapmUC,", max_size=30))
def test_any_text_is_a_time_or_refused(text):
    with contextlib.suppress(ValueError):
        assert parse_moment(text).year >= 1969


@given(MINUTES, st.sampled_from(["America/St_Johns", "Asia/Kathmandu", "Europe/Istanbul"]))
def test_offsets_as_python_writes_them(time, zone):
    moment = time.replace(tzinfo=UTC)
    assert parse_moment(f"{moment.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M:%S %z}") == moment


@pytest.mark.parametrize(
    "text", ["01/02/2027 10:00", "2027-02-01", "2027-10-31 02:30", "2027-03-28 02:30"]
)
def test_an_unclear_deadline_is_refused(text):
    with pytest.raises(CourseError):
        parse_typed(text, "Europe/Oslo")
