"""The holds that come from the LMS: on the attempt, on whose it is, and on the grade's cell."""

from ...grading.hold import Hold
from ..database.snapshot import Timeline
from ..lms.detect import lms_named
from ..lms.sheet import LmsStatus, is_grade, is_same_grade, points_in, wording_of
from ..records import FROM_FOLDER, Attempt
from ..text import two_decimals, without_zeros
from ..times import compare_clocks, show_clock

WEB_STATE_HOLDS = {"draft": "web-draft", "reopened": "web-reopened", "none": "web-removed"}


def about_student(timeline: Timeline, student: str) -> dict[str, str]:
    """Return the part of a hold's `about` that ties it to one student."""
    return {"student": timeline.participant_or_id(student)}


def attempt_hold(timeline: Timeline, student: str) -> Hold | None:
    """Return a hold if the sheet does not show the graded attempt as the student's final one."""
    attempt, status = timeline.attempt_of(student), timeline.status_of(student)
    if status.is_from_web:
        return _web_attempt_hold(timeline, student)
    if attempt is None:
        if status.state == "submitted":
            about = {"participant": status.participant, "modified": status.modified}
            return Hold("not-imported", about)
        return None
    is_other_group = attempt.group and status.group and attempt.group != status.group
    lms = lms_named(attempt.source)
    if lms.is_web:  # the attempt came by a web API, but the status from a sheet
        lms = timeline.lms_of(student)
    if is_other_group or not lms.has_times_in_sheet:
        return None
    return _sheet_status_hold(timeline, attempt, status)


def _sheet_status_hold(timeline: Timeline, attempt: Attempt, status: LmsStatus) -> Hold | None:
    """Return a hold if a sheet's status is not "submitted", or its time is after the attempt's."""
    about = {
        "submission": attempt.submission,
        "attempt": attempt.number,
        "modified": status.modified,
    }
    if status.state in ("draft", "reopened"):
        return Hold(status.state, about, {"status": status.text})
    if status.state == "none":
        return Hold("removed", about)
    if not status.state and status.text:
        return Hold("status-unknown", about | {"wording": wording_of(status.text)})
    if compare_clocks(status.modified, attempt.lms_clock, timeline.lms_settings.zone) > 0:
        times = {"graded": show_clock(attempt.lms_clock), "newest": show_clock(status.modified)}
        return Hold("newer-attempt", about, times)
    return None


def _web_attempt_hold(timeline: Timeline, student: str) -> Hold | None:
    """Return `attempt_hold` for a student whose status came from a web API.

    A web API says exactly which files it has. Work from outside the LMS is in no state there.
    """
    attempt, status = timeline.attempt_of(student), timeline.status_of(student)
    lms = {"lms": timeline.lms_of(student).title}
    if attempt is None:
        if status.state != "submitted":
            return None
        whose = about_student(timeline, student)
        return Hold("web-newer", whose | {"version": status.version}, lms)
    if timeline.has_left_group(student):  # so their status is about the new group's work
        return None
    imported = timeline.last_imported(attempt.submission)
    about = {"submission": attempt.submission, "attempt": attempt.number, "version": status.version}
    is_imported = imported is not None and imported.version == status.version
    if status.version and not is_imported and (imported or status.state == "submitted"):
        return Hold("web-newer", about, lms)
    if attempt.source == FROM_FOLDER or status.state == "submitted":
        return None
    return Hold(WEB_STATE_HOLDS[status.state], about, lms)


def ownership_hold(timeline: Timeline, student: str) -> Hold | None:
    """Return a hold if another submission could be the one that should count for the student."""
    roster, attempts = timeline.roster, timeline.latest_attempts
    submission = roster.submission_of.get(student)
    if not submission or submission in roster.matches or student not in roster.enrolments:
        return None
    digest = attempts[submission].digest if submission in attempts else ""
    if timeline.has_left_group(student):
        group = timeline.status_of(student).group
        about = about_student(timeline, student)
        about |= {"submission": submission, "digest": digest, "group": group}
        if new_work := timeline.new_groups_submission(student):
            about["new_work"] = new_work
        if version := timeline.status_of(student).version:
            about["version"] = version
        return Hold("changed-group", about, {"old_group": roster.group_of(student)})
    status = timeline.status_of(student)
    about = about_student(timeline, student) | {"submission": submission, "digest": digest}
    if status.has_joined_later:
        return Hold("joined-later", about)
    was_moved_here = any(one.kind == "move" for one in timeline.decisions_on(student))
    if status.left_group and not was_moved_here:  # so a file of groups has moved them
        return Hold("moved-by-file", about, {"old_group": status.left_group})
    others = set(roster.enrolments[student].other_submissions) & attempts.keys()
    if student in attempts and attempts[student].source == FROM_FOLDER:
        others.add(student)
    differing = ", ".join(sorted(name for name in others if attempts[name].digest != digest))
    if differing:
        return Hold(
            "group-differs", {"submission": submission, "digest": digest, "others": differing}
        )
    return None


def blind_marking_hold(timeline: Timeline, student: str, lateness_counts: bool) -> Hold | None:
    """Return a hold if a decision that names a student could be meant for this participant."""
    if student not in timeline.roster.placeholders or not timeline.status_of(student).participant:
        return None
    names = {
        decision.student
        for decision in timeline.decisions_on_hidden_students
        if decision.kind != "extension" or lateness_counts
    }
    if not names:
        return None
    about = about_student(timeline, student) | {"names": ", ".join(sorted(names))}
    return Hold("decided-by-name", about)


def lms_grade_hold(timeline: Timeline, student: str, share: float | None) -> Hold | None:
    """Return a hold if the student's grade in the LMS is locked, or someone else changed it.

    `share` is their grade here, as a share of the maximum, if they have one.
    """
    status = timeline.status_of(student)
    whose = about_student(timeline, student)
    if status.is_locked:
        return Hold("locked", whose)
    about = whose | {"since": status.grade_since}
    if status.was_cleared:
        return Hold("grade-cleared", about)
    theirs = status.known_grade
    if not is_grade(theirs):
        return None
    ours = list(timeline.sent_to(student))
    if share is not None:
        ours.append(two_decimals(share * (status.maximum or timeline.lesson.max_score)))
    if any(is_same_grade(theirs, cell) for cell in ours):
        return None
    if _could_be_automatic_zero(timeline, student):
        lms = timeline.lms_of(student).title
        return Hold("automatic-zero", about, {"lms": lms})
    theirs = without_zeros(theirs) if status.is_from_web else theirs
    grade = f"{theirs} of {status.maximum:g}" if status.maximum else theirs
    return Hold("grade-changed", about, {"grade": grade})


def hidden_feedback_hold(timeline: Timeline, student: str, share: float | None) -> Hold | None:
    """Return a hold if a grade would have to be saved beside feedback that cannot be read."""
    status = timeline.status_of(student)
    if not status.hidden_feedback or share is None or status.is_locked:
        return None
    ours = two_decimals(min(max(share, 0), 1) * (status.maximum or timeline.lesson.max_score))
    if is_same_grade(ours, status.grade) and not status.is_grade_outdated:
        return None
    about = about_student(timeline, student) | {"saved": status.hidden_feedback}
    return Hold("feedback-hidden", about, {"lms": timeline.lms_of(student).title})


def _could_be_automatic_zero(timeline: Timeline, student: str) -> bool:
    """Whether a student's grade in the LMS may be the 0 that it gives for missing work.

    A 0 for work that came on time, or in place of another grade, is a teacher's.
    """
    status = timeline.status_of(student)
    if not timeline.lms_of(student).gives_missing_work_zero or not status.is_first_grade:
        return False
    attempts = timeline.attempts.get(timeline.roster.submission_of.get(student, ""), [])
    was_missing = all(attempt.is_late for attempt in attempts)
    return was_missing and points_in(status.grade) == 0
