"""Which zone a sheet's clocks are in. They are in the teacher's own, which it does not name."""

from datetime import UTC, datetime, timedelta

from ...plumbing.errors import CourseError
from ..database.open_course import OpenCourse
from ..database.snapshot import Timeline
from ..lms.detect import lms_named
from ..lms.sheet import NEVER, UNREADABLE, LmsStatus, Sheet
from ..times import in_utc, show_clock, show_time

LARGEST_GAP = timedelta(hours=26)  # between two zones
SMALLEST_GAP = timedelta(minutes=15)


def remembered_zone(course: OpenCourse, timeline: Timeline) -> str | None:
    """Return the --zone of the nearest other lesson, unless this one's times are settled."""
    settings, lesson = timeline.lms_settings, timeline.lesson.name
    has_times = settings.zone and any(one.lms_clock for one in timeline.latest_attempts.values())
    if settings.is_zone_given or has_times:
        return None
    given = [name for name in course.lessons() if course.lms_settings(name).is_zone_given]
    earlier = [name for name in given if name < lesson]
    nearest = earlier[-1:] or given[:1]
    return course.lms_settings(nearest[0]).zone if nearest else None


def refuse_contradicted_zone(timeline: Timeline, sheet: Sheet) -> None:
    """Stop if the zone is only assumed to be the deadline's, and the sheet suggests another."""
    settings = timeline.lms_settings
    if settings.is_zone_given or not settings.zone:
        return
    statuses = [row.status for row in sheet.rows]
    sign = (
        _time_in_the_future(statuses, settings.zone)
        or _other_due_date(statuses, timeline)
        or _other_lateness(statuses, timeline, sheet)
    )
    if sign:
        raise CourseError(
            f"Nothing was changed. The sheet's times may not be in {settings.zone}: {sign}. Add "
            f"--zone with the zone of your profile in {lms_named(sheet.lms).title}, even if it is "
            "that one. It is remembered for the term."
        )


def _moment(clock: str, zone: str) -> datetime | None:
    return None if clock in (UNREADABLE, NEVER) else in_utc(clock, zone)


def _time_in_the_future(statuses: list[LmsStatus], zone: str) -> str:
    for clock in (clock for status in statuses for clock in (status.modified, status.graded)):
        moment = _moment(clock, zone)
        if moment and SMALLEST_GAP < moment - datetime.now(UTC) < LARGEST_GAP:
            return f"it has {show_clock(clock)}, which is still to come there"
    return ""


def _other_due_date(statuses: list[LmsStatus], timeline: Timeline) -> str:
    """Another zone shifts the due date by whole quarters of an hour, and not by whole days."""
    due, zone = timeline.lesson.due, timeline.lms_settings.zone
    theirs = {_moment(status.due, zone) for status in statuses} - {None}
    if due is None or not theirs or due in theirs:
        return ""
    shown = [status.due for status in statuses if _moment(status.due, zone)]
    commonest = max(set(shown), key=shown.count)
    gap = abs((_moment(commonest, zone) or due) - due)
    is_a_zone_apart = not gap % SMALLEST_GAP and gap % timedelta(days=1) and gap < LARGEST_GAP
    if is_a_zone_apart and NEVER not in (status.due for status in statuses):
        return f"its due date is {show_clock(commonest)}, and this course's {show_time(due, zone)}"
    return ""


def _other_lateness(statuses: list[LmsStatus], timeline: Timeline, sheet: Sheet) -> str:
    """Compare how late the LMS says that work is with how late its time makes it."""
    due, zone, lms = timeline.lesson.due, timeline.lms_settings.zone, lms_named(sheet.lms)
    sign = ""
    for status in statuses:
        moment, bounds = _moment(status.modified, zone), lms.lateness_in(status.text)
        if (
            not (due and moment and bounds)
            or status.due
            or status.extension
            or status.state != "submitted"
        ):
            continue
        least, most = bounds
        gap = max(least - (moment - due), (moment - due) - most)
        if gap < SMALLEST_GAP:
            return ""
        if gap < LARGEST_GAP:
            sign = (
                f'it says "{status.text}" of work from {show_clock(status.modified)}, and this '
                f"course's deadline is {show_time(due, zone)}"
            )
    return sign
