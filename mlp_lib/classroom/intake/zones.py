"""Work out the time zone of a sheet's clocks: that of the teacher's profile, which it omits.

The functions that look for evidence of a wrong zone return it as a phrase for a message, or "" if
they find none.
"""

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
    if not given:
        return None
    nearest = earlier[-1] if earlier else given[0]
    return course.lms_settings(nearest).zone


def refuse_contradicted_zone(timeline: Timeline, sheet: Sheet, remembered: str | None) -> None:
    """Raise if the sheet suggests another zone than the one that it would be read in.

    Once --zone is given for a lesson, its deadline may differ from the LMS's.
    """
    settings, lms = timeline.lms_settings, lms_named(sheet.lms)
    zone = remembered or settings.zone
    if not zone:
        return
    statuses = [row.status for row in sheet.rows]
    advice = f"Add --zone with the zone of your profile in {lms.title}, even if it is that one."
    evidence = _time_in_the_future(statuses, zone)
    if not evidence and settings.zone_source != "given":
        evidence = _other_due_date(statuses, timeline, zone)
        evidence = evidence or _other_lateness(statuses, timeline, zone, lms)
        is_only_assumed = not remembered and settings.zone_source == "deadline"
        may_have_deadline = is_only_assumed and _could_all_be_on_time(statuses, timeline)
        has_deadline = any(map(_says_how_late, statuses))
        if has_deadline or may_have_deadline or zone != timeline.policy.zone:
            evidence = evidence or unmarked_lateness(statuses, timeline, zone)
        advice = f"Or else the two deadlines differ, and this course's counts. {advice}"
    if evidence:
        raise CourseError(
            f"Nothing was changed. The sheet's times may not be in {zone}: {evidence}. {advice}"
        )


def has_changed_zone(timeline: Timeline, sheet: Sheet) -> bool:
    """Whether most submissions' times have moved by the same amount since the last sheet."""
    statuses = timeline.lms_statuses.values()
    known = {status.participant: status for status in statuses if not status.is_from_web}
    moves = set()
    for status in (row.status for row in sheet.rows if row.participant in known):
        old = _utc_time(known[status.participant].modified, "UTC")
        new = _utc_time(status.modified, "UTC")
        if old and new:
            moves.add((old, new - old))  # a group's members count once
    if not moves:
        return False
    gap, count = Counter(gap for _, gap in moves).most_common(1)[0]
    is_a_zone_apart = gap and not gap % SMALLEST_GAP and abs(gap) < LARGEST_GAP
    return bool(is_a_zone_apart) and count > 1 and 2 * count > len(moves)


def changed_zone_error(sheet: Sheet) -> CourseError:
    """Return the error to raise for a sheet for which `has_changed_zone` is true."""
    return CourseError(
        "Nothing was changed. The sheet's times have all moved since the last one, as they do "
        f"when your profile in {lms_named(sheet.lms).title} gets another zone. Import the "
        "download with this sheet, and that zone as --zone. If it is the one that was used so "
        "far, add --force."
    )


def _utc_time(clock: str, zone: str) -> datetime | None:
    return None if clock in (UNREADABLE, NEVER) else in_utc(clock, zone)


def _time_in_the_future(statuses: list[LmsStatus], zone: str) -> str:
    """Describe a time in the sheet that would be some hours in the future, in this zone."""
    for status in statuses:
        for clock in (status.modified, status.graded):
            time = _utc_time(clock, zone)
            if time and SMALLEST_GAP < time - datetime.now(UTC) < LARGEST_GAP:
                return f"it has {show_clock(clock)}, which is still to come there"
    return ""


def _other_due_date(statuses: list[LmsStatus], timeline: Timeline, zone: str) -> str:
    """Describe the sheet's due date, if it differs from the course's as by another zone.

    Another zone shifts the due date by whole quarters of an hour, and not by whole days.
    """
    due = timeline.lesson.due
    theirs = {_utc_time(status.due, zone) for status in statuses} - {None}
    if due is None or not theirs or due in theirs:
        return ""
    shown = [status.due for status in statuses if _utc_time(status.due, zone)]
    commonest = max(set(shown), key=shown.count)
    gap = abs((_utc_time(commonest, zone) or due) - due)
    is_a_zone_apart = not gap % SMALLEST_GAP and gap % timedelta(days=1) and gap < LARGEST_GAP
    if is_a_zone_apart and NEVER not in (status.due for status in statuses):
        return f"its due date is {show_clock(commonest)}, and this course's {show_time(due, zone)}"
    return ""


def _other_lateness(statuses: list[LmsStatus], timeline: Timeline, zone: str, lms: Lms) -> str:
    """Describe a submission whose lateness in the LMS disagrees with its time in this zone.

    One submission for which they agree is enough to clear the zone.
    """
    due, evidence = timeline.lesson.due, ""
    for status in statuses:
        time, bounds = _utc_time(status.modified, zone), lms.lateness_in(status.text)
        has_usual_deadline = not status.due and not status.extension
        if not (due and time and bounds and has_usual_deadline and status.state == "submitted"):
            continue
        least, most = bounds
        gap = max(least - (time - due), (time - due) - most)
        if gap < SMALLEST_GAP:
            return ""
        if gap < LARGEST_GAP:
            evidence = (
                f'it says "{status.text}" of work from {show_clock(status.modified)}, and this '
                f"course's deadline is {show_time(due, zone)}"
            )
    return evidence


def unmarked_lateness(statuses: list[LmsStatus], timeline: Timeline, zone: str) -> str:
    """Describe a submission that its time makes some hours late, if the LMS calls none late."""
    due = timeline.lesson.due
    handed_in = [s for s in statuses if s.text and s.state in ("submitted", "") and not s.extension]
    if not due or not timeline.costs_points:
        return ""
    if any(status.due or _says_how_late(status) for status in handed_in):
        return ""
    grace = timedelta(minutes=timeline.policy.grace_minutes)
    for status in handed_in:
        time = _utc_time(status.modified, zone)
        if time and grace < time - due < LARGEST_GAP:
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
    times = [_utc_time(one.modified, EASTMOST_ZONE) for one in statuses if not one.extension]
    return all(due and time and time <= due for time in times)


def _says_how_late(status: LmsStatus) -> bool:
    """Whether a status says how late or overdue the work is, in whatever language."""
    return not status.extension and any(map(str.isdigit, status.text))
