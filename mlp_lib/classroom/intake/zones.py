"""Which zone a sheet's clocks are in. They are in the teacher's own, which it does not name."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from ...plumbing.errors import CourseError
from ..database.open_course import OpenCourse
from ..database.snapshot import Timeline
from ..lms.base import Lms
from ..lms.detect import lms_named
from ..lms.sheet import NEVER, UNREADABLE, LmsStatus, Sheet
from ..times import in_utc, show_clock, show_time

LARGEST_GAP = timedelta(hours=26)  # between two zones
SMALLEST_GAP = timedelta(minutes=15)
EASTMOST_ZONE = "Pacific/Kiritimati"


def remembered_zone(course: OpenCourse, timeline: Timeline) -> str | None:
    """Return the --zone of the nearest other lesson, unless this one's times are settled."""
    settings, lesson = timeline.lms_settings, timeline.lesson.name
    has_times = settings.zone and any(one.lms_clock for one in timeline.latest_attempts.values())
    if settings.zone_source != "deadline" or has_times:
        return None
    given = [name for name in course.lessons() if course.lms_settings(name).zone_source == "given"]
    earlier = [name for name in given if name < lesson]
    nearest = earlier[-1:] or given[:1]
    return course.lms_settings(nearest[0]).zone if nearest else None


def refuse_contradicted_zone(timeline: Timeline, sheet: Sheet, remembered: str | None) -> None:
    """Stop if the sheet suggests another zone than the one that it would be read in.

    Once --zone is given for a lesson, its deadline may differ from the LMS's.
    """
    settings, lms = timeline.lms_settings, lms_named(sheet.lms)
    zone = remembered or settings.zone
    if not zone:
        return
    statuses = [row.status for row in sheet.rows]
    advice = f"Add --zone with the zone of your profile in {lms.title}, even if it is that one."
    sign = _time_in_the_future(statuses, zone)
    if not sign and settings.zone_source != "given":
        sign = _other_due_date(statuses, timeline, zone)
        sign = sign or _other_lateness(statuses, timeline, zone, lms)
        is_only_assumed = not remembered and settings.zone_source == "deadline"
        may_have_deadline = is_only_assumed and _could_all_be_on_time(statuses, timeline)
        has_deadline = any(map(_tells_a_time, statuses))
        if has_deadline or may_have_deadline or zone != timeline.policy.zone:
            sign = sign or unmarked_lateness(statuses, timeline, zone)
        advice = f"Or else the two deadlines differ, and this course's counts. {advice}"
    if sign:
        raise CourseError(
            f"Nothing was changed. The sheet's times may not be in {zone}: {sign}. {advice}"
        )


def has_changed_zone(timeline: Timeline, sheet: Sheet) -> bool:
    """Whether most hand-ins have moved by the same amount since the last sheet."""
    statuses = timeline.lms_statuses.values()
    known = {status.participant: status for status in statuses if not status.is_from_web}
    moves = set()
    for status in (row.status for row in sheet.rows if row.participant in known):
        old = _moment(known[status.participant].modified, "UTC")
        new = _moment(status.modified, "UTC")
        if old and new:
            moves.add((old, new - old))  # a group's members count once
    for gap, count in Counter(gap for _, gap in moves).most_common(1):
        is_a_zone_apart = gap and not gap % SMALLEST_GAP and abs(gap) < LARGEST_GAP
        return bool(is_a_zone_apart) and count > 1 and 2 * count > len(moves)
    return False


def changed_zone_error(sheet: Sheet) -> CourseError:
    """Return the refusal of a sheet for which `has_changed_zone` holds."""
    return CourseError(
        "Nothing was changed. The sheet's times have all moved since the last one, as they do "
        f"when your profile in {lms_named(sheet.lms).title} gets another zone. Import the "
        "download with this sheet, and that zone as --zone. If it is the one that was used so "
        "far, add --force."
    )


def _moment(clock: str, zone: str) -> datetime | None:
    return None if clock in (UNREADABLE, NEVER) else in_utc(clock, zone)


def _time_in_the_future(statuses: list[LmsStatus], zone: str) -> str:
    for clock in (clock for status in statuses for clock in (status.modified, status.graded)):
        moment = _moment(clock, zone)
        if moment and SMALLEST_GAP < moment - datetime.now(UTC) < LARGEST_GAP:
            return f"it has {show_clock(clock)}, which is still to come there"
    return ""


def _other_due_date(statuses: list[LmsStatus], timeline: Timeline, zone: str) -> str:
    """Another zone shifts the due date by whole quarters of an hour, and not by whole days."""
    due = timeline.lesson.due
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


def _other_lateness(statuses: list[LmsStatus], timeline: Timeline, zone: str, lms: Lms) -> str:
    """Compare how late the LMS says that work is with how late its time makes it."""
    due, sign = timeline.lesson.due, ""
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


def unmarked_lateness(statuses: list[LmsStatus], timeline: Timeline, zone: str) -> str:
    """Find work that is some hours late by its time, where the LMS calls no work late."""
    due = timeline.lesson.due
    handed_in = [s for s in statuses if s.text and s.state in ("submitted", "") and not s.extension]
    if not due or not timeline.costs_points:
        return ""
    if any(status.due or _tells_a_time(status) for status in handed_in):
        return ""
    grace = timedelta(minutes=timeline.policy.grace_minutes)
    for status in handed_in:
        moment = _moment(status.modified, zone)
        if moment and grace < moment - due < LARGEST_GAP:
            return (
                f"it does not call work from {show_clock(status.modified)} late, and this course's "
                f"deadline is {show_time(due, zone)}"
            )
    return ""


def _could_all_be_on_time(statuses: list[LmsStatus], timeline: Timeline) -> bool:
    """Whether some zone would put everyone's work before the deadline.

    If none would, an LMS that calls nobody late or overdue has no such deadline.
    """
    due = timeline.lesson.due
    moments = [_moment(one.modified, EASTMOST_ZONE) for one in statuses if not one.extension]
    return all(due and moment and moment <= due for moment in moments)


def _tells_a_time(status: LmsStatus) -> bool:
    """Whether a status says how late or overdue the work is, in whatever language."""
    return not status.extension and any(map(str.isdigit, status.text))
