"""Give attempts the times that an LMS shows, and record the time zone of those.

A *clock* is a date and time with no zone, which is how an LMS's files give it.
"""

from dataclasses import replace

from ..database.open_course import OpenCourse
from ..database.snapshot import latest_attempts, read_attempts, read_timeline
from ..database.store import TERM
from ..database.timestamps import write_timestamp
from ..lms.detect import lms_named
from ..lms.sheet import UNREADABLE
from ..records import FROM_FOLDER, Attempt, ZoneSource


def with_clock(attempt: Attempt, clock: str, earlier: list[Attempt]) -> Attempt:
    """Return the attempt with the LMS's time, and any reason to doubt that."""
    if not clock or (clock == UNREADABLE and attempt.time):
        return attempt
    if clock == UNREADABLE:
        return replace(attempt, time_problem="time-unreadable")
    first_at_that_time = next((one for one in earlier if one.lms_clock == clock), attempt)
    has_other_files = first_at_that_time.digest != attempt.digest
    is_reused = has_other_files and lms_named(attempt.source).has_times_in_sheet
    return replace(
        attempt, time=clock, lms_clock=clock, time_problem="time-reused" if is_reused else ""
    )


def fill_in_times(course: OpenCourse, lesson: str) -> None:
    """Take missing times from the recorded sheet, for an LMS whose download has none."""
    timeline = read_timeline(course, lesson)
    changed = {}
    for submission, attempt in timeline.latest_attempts.items():
        lacks_time = not attempt.time or attempt.time_problem
        was_edited_by_hand = attempt.time_problem == "timestamp-unreadable"
        if not lacks_time or was_edited_by_hand or not lms_named(attempt.source).has_times_in_sheet:
            continue
        members = timeline.roster.members.get(submission, [])
        statuses = [timeline.status_of(s) for s in members if not timeline.has_left_group(s)]
        clocks = [one.modified for one in statuses if one.modified and one.state != "reopened"]
        if clocks:
            zoned = replace(attempt, zone=timeline.lms_settings.zone)
            timed = with_clock(zoned, clocks[0], timeline.attempts[submission])
            if timed != attempt:
                changed[timed.key] = write_timestamp(
                    timed, course.folder("submitted", submission, lesson)
                )
    course.database.attempts.put(lesson, changed)


def set_lms_zone(
    course: OpenCourse, lesson: str, zone: str, source: ZoneSource, in_place_of: str = ""
) -> None:
    """Record the zone of the LMS's clocks for a lesson, and apply it to imported attempts.

    Only attempts that have no zone yet, or the zone `in_place_of`, are changed.
    """
    attempts = read_attempts(course.database, lesson)
    changed = {}
    latest = latest_attempts(attempts)
    for submission, own_attempts in attempts.items():
        for attempt in own_attempts:
            if attempt.source != FROM_FOLDER and attempt.zone in ("", in_place_of):
                zoned = replace(attempt, zone=zone)
                if attempt is latest.get(submission):
                    zoned = write_timestamp(zoned, course.folder("submitted", submission, lesson))
                changed[attempt.key] = zoned
    settings = replace(course.lms_settings(lesson), zone=zone, zone_source=source)
    with course.database.transaction():
        course.database.attempts.put(lesson, changed)
        course.database.lms_settings.put(TERM, {lesson: settings})
