"""When a student's work came in, when it was due, and what that costs.

With `--per-day 10`, work that is 25 hours late counts as two days: 18 points become 14.4.
"""

import functools
import math
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from ...grading.hold import Hold
from ..database.snapshot import Snapshot, Timeline
from ..lms.sheet import NEVER, UNREADABLE
from ..records import Attempt, Decision
from ..text import counted
from ..times import in_utc, show_clock
from .holds import about_student, attempt_hold
from .in_force import chosen_attempt, is_excused, latest_total, settled_ids
from .reasons import reason_of


@dataclass(frozen=True)
class Lateness:
    """When one student's work came in, how late that was, and what it costs."""

    handed_in: datetime | None = None  # in UTC
    deadline: datetime | None = None  # the student's own, in UTC
    days: int | None = 0  # started days past the deadline; None if that is not known
    is_marked_late: bool | None = None  # by the LMS
    clock: str = ""  # the time as the LMS gave it, if its zone is not known
    slip_days: int = 0  # spent on those days
    share_lost: float = 0  # a fraction of the points earned
    holds: list[Hold] = field(default_factory=list)

    def __str__(self) -> str:
        if self.deadline is None and self.is_marked_late is None:
            return ""
        if self.days is None:
            return "late, by an unknown time" if self.is_marked_late else "unknown"
        if not self.days:
            return "on time"
        if self.slip_days:
            return f"{counted(self.days, 'day')} late, {counted(self.slip_days, 'slip day')} spent"
        return f"{counted(self.days, 'day')} late"


@dataclass(frozen=True)
class DaysToCover:
    """The days late of one lesson, on which a student's slip days are spent."""

    known: int = 0
    at_most: float = 0  # more than `known` while the work's time or owner is in doubt


def lateness_of(snapshot: Snapshot, student: str, decisions: list[Decision]) -> Lateness:
    """Return how late a student is, and what it costs once slip days are spent."""
    timeline, policy = snapshot.timeline, snapshot.timeline.policy
    lateness = _lateness_before_cost(timeline, student, decisions)
    if timeline.lms_deducts_lateness and (hold := _lms_penalty_hold(timeline, student, lateness)):
        return replace(lateness, holds=[*lateness.holds, hold])
    if not timeline.costs_points or not lateness.days:
        return lateness
    earlier = _earlier_days_to_cover(snapshot, student)
    spent = min(lateness.days, _left_of(snapshot.slip_days, earlier))
    holds = list(lateness.holds)
    about = {**about_student(timeline, student), "days": lateness.days}
    if snapshot.slip_days and student in timeline.roster.placeholders:
        holds.append(Hold("slip-days-unknown", about))
    elif spent and spent + sum(days.at_most for days in earlier.values()) > snapshot.slip_days:
        in_doubt = [lesson for lesson, days in earlier.items() if days.at_most > days.known]
        holds.append(Hold("slip-days-in-doubt", about, {"lessons": ", ".join(in_doubt)}))
    share = min((lateness.days - spent) * policy.per_day, policy.cap) / 100
    return replace(lateness, slip_days=spent, share_lost=share, holds=holds)


def slip_days_left(snapshot: Snapshot, student: str) -> int:
    """Return the slip days that a student has left after the lessons before this one."""
    return _left_of(snapshot.slip_days, _earlier_days_to_cover(snapshot, student))


def slip_days_spent(lessons: list[Timeline], student: str, allowance: int) -> dict[str, int]:
    """Return the slip days that a student spends on each lesson. They go in lesson order."""
    spent = {}
    for timeline in lessons:
        if days := min(days_to_cover(timeline, student).known, allowance):
            spent[timeline.lesson.name] = days
            allowance -= days
    return spent


def _left_of(allowance: int, lessons: dict[str, DaysToCover]) -> int:
    return max(allowance - sum(days.known for days in lessons.values()), 0)


def _earlier_days_to_cover(snapshot: Snapshot, student: str) -> dict[str, DaysToCover]:
    """Return a student's days to cover in each earlier lesson, by the lesson's name."""
    found = {}
    for timeline in snapshot.earlier_lessons:
        if student in timeline.roster.submission_of:
            found[timeline.lesson.name] = days_to_cover(timeline, student)
        elif timeline.roster.may_own_unmatched_work(student):
            found[timeline.lesson.name] = DaysToCover(0, _most_days_of_unmatched_work(timeline))
    return found


def days_to_cover(timeline: Timeline, student: str) -> DaysToCover:
    """Return the days late of a student's own work. Work that does not count has none.

    While it is held for an unknown time, they may be any number.
    """
    decisions = timeline.decisions_on(student)
    if not timeline.costs_points or is_excused(timeline, student, decisions):
        return DaysToCover()
    lateness = _lateness_before_cost(timeline, student, decisions)
    if lateness.days == 0:
        return DaysToCover()
    total = latest_total(decisions)
    settled = settled_ids(decisions, total)
    if lateness.days is None:
        is_held = any(hold.id not in settled for hold in lateness.holds)
        is_kept = total is not None and total.kind == "keep"
        return DaysToCover(0, math.inf if is_held and not is_kept else 0)
    hold = attempt_hold(timeline, student)
    if hold and reason_of(hold) != "newer" and hold.id not in settled:
        return DaysToCover()
    return DaysToCover(lateness.days, lateness.days)


@functools.lru_cache(maxsize=32)  # it is asked for each late student of a later lesson
def _most_days_of_unmatched_work(timeline: Timeline) -> float:
    """Return the most slip days that any work with no known student can spend, as blind work."""
    owners = timeline.roster.placeholder_owners
    return max((days_to_cover(timeline, owner).at_most for owner in owners), default=0)


def deadline_of(
    timeline: Timeline, student: str, decisions: list[Decision], handed_in: datetime | None = None
) -> datetime | None:
    """Return the lesson's deadline, or the student's override, or their latest extension.

    If a teacher has said in the LMS how late the work is, the deadline is that long before it came.
    """
    status, due, usual = timeline.status_of(student), timeline.lesson.due, timeline.usual_lms_due
    if due is None:
        return None
    own_due, override = due, timeline.lms_time(status.due)
    if handed_in and status.seconds_late is not None:
        own_due = handed_in - timedelta(seconds=status.seconds_late)
    elif status.due == NEVER and usual:
        return None
    elif override and override != usual:
        is_brought_forward = usual is not None and override < usual
        own_due = override if is_brought_forward else max(override, due)
    deadlines = [own_due, timeline.lms_time(status.extension)]
    # A new extension replaces the student's own, or their group's, but not the other one.
    extensions = {one.is_for_group: one.value for one in decisions if one.kind == "extension"}
    deadlines += map(datetime.fromisoformat, extensions.values())
    in_nbgrader = timeline.nbgrader_extensions.get(timeline.roster.submission_of.get(student, ""))
    if in_nbgrader and in_nbgrader.granted:
        deadlines.append(due + timedelta(seconds=in_nbgrader.granted))
    return max(filter(None, deadlines))


def _lateness_before_cost(timeline: Timeline, student: str, decisions: list[Decision]) -> Lateness:
    """Return how late a student's work is, with no slip days spent and no penalty yet."""
    attempt = _attempt_that_counts(timeline, student, decisions)
    handed_in = in_utc(attempt.time, attempt.zone) if attempt else None
    deadline = deadline_of(timeline, student, decisions, handed_in)
    if attempt is None:
        return Lateness(deadline=deadline)
    latest = timeline.attempt_of(student)
    if deadline and latest and attempt.number != latest.number:
        # Lateness that a teacher has set is the latest attempt's, and can only help an earlier one.
        unadjusted = deadline_of(timeline, student, decisions)
        deadline = max(deadline, unadjusted) if unadjusted else None
    clock = "" if handed_in else attempt.time
    if not handed_in and _was_imported_within_extension(timeline, attempt, deadline):
        return Lateness(None, deadline, 0, attempt.is_late, clock)
    days = _days_late(handed_in, deadline, attempt.is_late, timeline.policy.grace_minutes)
    lateness = Lateness(handed_in, deadline, days, attempt.is_late, clock)
    if (
        timeline.costs_points
        and deadline
        and (hold := _uncertain_time_hold(timeline, student, attempt, lateness))
    ):
        return replace(lateness, holds=[hold])
    return lateness


def _attempt_that_counts(
    timeline: Timeline, student: str, decisions: list[Decision]
) -> Attempt | None:
    """Return the latest attempt or the one that was chosen, with any time given by hand."""
    submission = timeline.roster.submission_of.get(student, "")
    attempt, status = timeline.attempt_of(student), timeline.status_of(student)
    number = chosen_attempt(decisions, attempt.number) if attempt else 0
    if attempt and number != attempt.number:
        attempt = next(
            (one for one in timeline.attempts[submission] if one.number == number), attempt
        )
    elif attempt and status.is_late and status.state not in ("reopened", "none"):
        attempt = replace(attempt, is_late=True)
    times = [one.value for one in decisions if one.kind == "time" and one.attempt == number]
    if times:
        return Attempt(submission, number, digest="", source="", recorded="", time=times[-1])
    return attempt


def _was_imported_within_extension(
    timeline: Timeline, attempt: Attempt, deadline: datetime | None
) -> bool:
    """Whether an attempt was imported before the student's extension ran out.

    Such work is on time, whenever it came in. The LMS may not know of the extension.
    """
    due = timeline.lesson.due
    if deadline is None or due is None or deadline <= due:
        return False
    if attempt.time_problem == "timestamp-unreadable":  # its files may have been replaced since
        return False
    return datetime.fromisoformat(attempt.recorded) <= deadline


def _days_late(
    handed_in: datetime | None, deadline: datetime | None, is_marked_late: bool | None, grace: float
) -> int | None:
    """Return the started days past the deadline, or None if unknown. `grace` is in minutes."""
    if handed_in and deadline:
        if handed_in - deadline <= timedelta(minutes=grace):
            return 0
        return math.ceil((handed_in - deadline) / timedelta(days=1))
    if is_marked_late or (deadline and is_marked_late is None):
        return None
    return 0


def _uncertain_time_hold(
    timeline: Timeline, student: str, attempt: Attempt, lateness: Lateness
) -> Hold | None:
    """Return a hold if the penalty cannot be worked out with certainty."""
    about = {"submission": attempt.submission, "attempt": attempt.number, "time": attempt.time}
    if lateness.clock:
        return Hold("time-without-zone", about, {"lesson": timeline.lesson.name})
    if lateness.days and (hold := _deadline_hold(timeline, student, lateness, about)):
        return hold
    if attempt.time_problem == "timestamp-unreadable":
        return Hold(attempt.time_problem, about | {"timestamp": attempt.timestamp_text})
    if attempt.time_problem:
        return Hold(attempt.time_problem, about)
    if lateness.days is None and lateness.is_marked_late:
        return Hold("late-without-time", about)
    return None


def _deadline_hold(
    timeline: Timeline, student: str, lateness: Lateness, about: dict
) -> Hold | None:
    """Return a hold if the student may have a later deadline than the one that is known."""
    status = timeline.status_of(student)
    if UNREADABLE in (status.extension, status.due):
        return Hold("extension-unreadable", about)
    lost = timeline.lms_time(status.lost_extension)
    if lost and lateness.deadline and lost > lateness.deadline:
        return Hold("extension-gone", about | {"until": show_clock(status.lost_extension)})
    for extension in timeline.unmatched_extensions:
        is_later = lateness.deadline and datetime.fromisoformat(extension.value) > lateness.deadline
        if is_later and student in timeline.roster.could_be(extension.student):
            return Hold("extension-ambiguous", about | {"name": extension.student})
    return None


def _lms_penalty_hold(timeline: Timeline, student: str, lateness: Lateness) -> Hold | None:
    """Return a hold if the LMS would deduct by the time of other work than that which counts."""
    status = timeline.status_of(student)
    due = timeline.lms_time(status.due)
    if not status.late_policy_time or not due or not lateness.handed_in:
        return None
    theirs = max(timeline.lms_time(status.late_policy_time) or due, due) - due
    ours = max(lateness.handed_in, due) - due
    if abs(theirs - ours) < timedelta(minutes=1):
        return None
    about = about_student(timeline, student) | {"theirs": _late_by(theirs), "ours": _late_by(ours)}
    return Hold("lms-penalty-differs", about, {"lms": timeline.lms_of(student).title})


def _late_by(delay: timedelta) -> str:
    if not delay:
        return "on time"
    return f"{counted(math.ceil(delay / timedelta(hours=1)), 'hour')} late"
