"""All that is on record about one lesson at one moment. Taking a snapshot writes nothing."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from ... import own_exercises
from ...grading.hold import Hold
from ..edits import Edits
from ..lms.base import Lms
from ..lms.detect import lms_named
from ..lms.sheet import NEVER, UNREADABLE, AttemptState, LmsStatus, wording_of
from ..records import (
    FROM_FOLDER,
    REASSIGNED,
    Attempt,
    AutogradeResult,
    Decision,
    EarlierScores,
    LatePolicy,
    LmsSettings,
    Mark,
    NbgraderExtension,
    Pairing,
    SentGrades,
    cell_key,
)
from ..roster.roster import Roster
from ..text import fold
from ..times import in_utc
from .gradebook import GradebookEntry, LessonInfo, read_entries, read_lesson, read_people
from .open_course import OpenCourse
from .store import TERM, Database

NO_STATUS = LmsStatus()
NO_RESULT = AutogradeResult()


@dataclass(frozen=True, eq=False)  # hashed by identity, so that it can be a cache's key
class Timeline:
    """Who handed in when, when it was due, and what was decided. It has no scores."""

    lesson: LessonInfo
    policy: LatePolicy
    lms_settings: LmsSettings
    pairing: Pairing | None
    roster: Roster
    attempts: dict[str, list[Attempt]]  # by submission, the latest last
    import_problems: dict[str, Hold]  # by submission
    nbgrader_extensions: dict[str, NbgraderExtension]  # by submission
    lms_statuses: dict[str, LmsStatus]  # by student
    sent_grades: dict[str, SentGrades]  # by student
    decisions: list[Decision]  # undone ones too, the latest last
    wordings: dict[str, AttemptState]  # what the instructor says that the LMS's statuses mean

    @property
    def costs_points(self) -> bool:
        """Whether late work loses points here."""
        return bool(self.lesson.due and self.policy.per_day) and not self.lms_deducts_lateness

    @property
    def lms_deducts_lateness(self) -> bool:
        """Whether the LMS has a late policy of its own, which then replaces the course's."""
        return bool(self.pairing and self.pairing.deducts_lateness)

    @cached_property
    def latest_attempts(self) -> dict[str, Attempt]:
        """Each submission's latest attempt."""
        return latest_attempts(self.attempts)

    def attempt_of(self, student: str) -> Attempt | None:
        """Return the latest attempt of a student's submission."""
        return self.latest_attempts.get(self.roster.submission_of.get(student, ""))

    def earlier_attempts_of(self, submission: str) -> list[Attempt]:
        """Return the attempts before the latest, except any that proved to be someone else's."""
        earlier: list[Attempt] = []
        for attempt in self.attempts.get(submission, [])[:-1]:
            if attempt.source == REASSIGNED:
                earlier = []
            else:
                earlier.append(attempt)
        return earlier

    def last_imported(self, submission: str) -> Attempt | None:
        """Return the latest attempt that came from an LMS, and not by hand."""
        latest = self.latest_attempts.get(submission)
        attempts = [*self.earlier_attempts_of(submission), latest] if latest else []
        return next((one for one in reversed(attempts) if one.source != FROM_FOLDER), None)

    def was_handed_in(self, attempt: Attempt) -> bool:
        """Whether an attempt counts as handed in. A draft does only if it was accepted."""
        if self.state_in(attempt.status, attempt.source) != "draft":
            return True
        return any(
            (decision.kind, decision.reason, decision.attempt)
            == ("accept", "draft", attempt.number)
            for member in self.roster.members.get(attempt.submission, [])
            for decision in self.decisions_on(member)
        )

    def status_of(self, student: str) -> LmsStatus:
        """Return what the LMS last said about a student, or an empty status."""
        return self.lms_statuses.get(student, NO_STATUS)

    def participant_or_id(self, student: str) -> str:
        """Return a student's participant number in the LMS, or else their id.

        The number stays the same when blind marking ends and the names are shown.
        """
        return self.status_of(student).participant or student

    def sent_to(self, student: str) -> list[str]:
        """Return what exports have written in a student's cell."""
        return self.sent_grades[student].cells if student in self.sent_grades else []

    def lms_of(self, student: str) -> Lms:
        """Return the LMS whose sheet was last read, or else the one that the work came from."""
        attempt = self.attempt_of(student)
        return lms_named(self.lms_settings.lms or (attempt.source if attempt else ""))

    def state_in(self, status: str, lms: str) -> AttemptState:
        """Return what one of an LMS's statuses means, or nothing if that is not known."""
        return lms_named(lms).state_in(status) or self.wordings.get(fold(wording_of(status)), "")

    def lms_time(self, clock: str) -> datetime | None:
        """Return one of the LMS's clocks in UTC, if it and its zone are known."""
        return None if clock in (UNREADABLE, NEVER) else in_utc(clock, self.lms_settings.zone)

    @cached_property
    def usual_lms_due(self) -> datetime | None:
        """The assignment's own due date in the LMS, as against a student's override.

        A sheet shows everyone's date, but not which are overrides. Where the course's due date is
        no clue, the earliest is taken, since that wrongs nobody. If some students have no date, the
        assignment is taken to have none.
        """
        if self.lms_settings.due and lms_named(self.lms_settings.lms).is_web:
            return self.lms_time(self.lms_settings.due)
        shown = [status.due for status in self.lms_statuses.values()]
        dues = Counter(filter(None, map(self.lms_time, shown)))
        if self.lesson.due and self.lesson.due in dues:
            commonest = min(dues, key=lambda due: (-dues[due], due))
            return min(self.lesson.due, commonest)
        return None if NEVER in shown else min(dues, default=None)

    def subjects_of(self, decision: Decision) -> list[str]:
        """Return the students whom a decision is about now.

        A group's decision is for whoever is in the group. An extension may have been given to a
        name before any student had it.
        """
        if decision.is_for_group:
            return self.roster.groups.get(decision.student, [])
        if decision.kind == "extension" and (found := self.roster.find(decision.student)):
            return found
        if decision.student not in self.roster.students:  # it was made on a placeholder
            return self.roster.members.get(decision.student, [decision.student])
        return [decision.student]

    def decisions_on(self, student: str) -> list[Decision]:
        """Return the decisions that are in force for a student, the latest last."""
        return self._decisions_by_student.get(student, [])

    @cached_property
    def _decisions_by_student(self) -> dict[str, list[Decision]]:
        found: dict[str, list[Decision]] = defaultdict(list)
        for decision in self.decisions:
            if not decision.undone:
                for student in self.subjects_of(decision):
                    if decision.kind == "move":  # drop what was about the old group's attempts
                        found[student] = [
                            one for one in found[student] if one.kind not in ("time", "attempt")
                        ]
                    found[student].append(decision)
        return dict(found)

    def has_left_group(self, student: str) -> bool:
        """Whether the sheet has a student in a group other than the one whose work is theirs."""
        return self.status_of(student).group not in ("", self.roster.group_of(student))

    def new_groups_submission(self, student: str) -> str:
        """Return the submission of a student's group in the sheet, or "" if it is theirs."""
        submission = self._submissions_by_group.get(self.status_of(student).group, "")
        return "" if submission == self.roster.submission_of.get(student) else submission

    @cached_property
    def _submissions_by_group(self) -> dict[str, str]:
        attempts = sorted(self.latest_attempts.values(), key=lambda one: one.recorded)
        return {one.group: one.submission for one in attempts if one.group}

    def with_moves(self, moves: list[Decision]) -> "Timeline":
        """Return the timeline with these students in their new groups.

        A move is never stored in the enrolments, so that it can be taken back.
        """
        enrolments = dict(self.roster.enrolments)
        for move in moves:
            attempt = self.latest_attempts.get(move.value)
            if attempt and move.student in enrolments:
                enrolments[move.student] = replace(
                    enrolments[move.student], group=attempt.group, submission=attempt.submission
                )
        return replace(self, roster=replace(self.roster, enrolments=enrolments))

    @cached_property
    def decisions_on_hidden_students(self) -> list[Decision]:
        """The excuses, totals and extensions of named students who have no participant's number.

        Under blind marking, each of those students is one of the participants.
        """
        found = []
        for student, decisions in self._decisions_by_student.items():
            if student not in self.roster.placeholders and not self.status_of(student).participant:
                found += [one for one in decisions if one.kind in ("excuse", "total", "extension")]
        return found

    @cached_property
    def unmatched_extensions(self) -> list[Decision]:
        """The extensions that were given to a name which fits nobody, or several students."""
        return [
            decision
            for decision in self.decisions
            if decision.kind == "extension"
            and not decision.undone
            and not self.roster.find(decision.student)
        ]


@dataclass(frozen=True)
class Snapshot:
    """A timeline, and the scores of its submissions: of all, or of `only` some."""

    timeline: Timeline
    slip_days: int
    earlier_lessons: list[Timeline]  # those that can have used slip days
    edits: Edits
    earlier_scores: dict[str, list[EarlierScores]]  # by submission, as are the next three
    digests: dict[str, str]  # of the folders that are in submitted/
    results: dict[str, AutogradeResult]
    entries: dict[str, GradebookEntry]
    marks: dict[str, Mark]  # by submission and cell
    only: Collection[str] | None = None

    @property
    def lesson(self) -> LessonInfo:
        return self.timeline.lesson

    @property
    def roster(self) -> Roster:
        return self.timeline.roster

    @property
    def students(self) -> list[str]:
        """The students whose grades can be worked out from this snapshot."""
        if self.only is None:
            return list(self.roster.students)
        return [student for name in self.only for student in self.roster.members.get(name, [])]

    def result_of(self, submission: str) -> AutogradeResult:
        """Return a submission's autograde result, which is "pending" if it has none."""
        return self.results.get(submission, NO_RESULT)

    def mark_on(self, submission: str, cell: str) -> Mark | None:
        """Return the manual mark on one cell of a submission, if there is one."""
        return self.marks.get(cell_key(submission, cell))


def read_attempts(database: Database, lesson: str) -> dict[str, list[Attempt]]:
    """Return each submission's attempts, the latest last."""
    attempts = defaultdict(list)
    for attempt in database.attempts.all(lesson).values():
        attempts[attempt.submission].append(attempt)
    return dict(attempts)


def latest_attempts(attempts: dict[str, list[Attempt]]) -> dict[str, Attempt]:
    """Return each submission's latest attempt, unless its files proved to be someone else's."""
    return {name: each[-1] for name, each in attempts.items() if each[-1].source != REASSIGNED}


def read_timeline(course: OpenCourse, lesson: str) -> Timeline:
    """Read a lesson's roster, attempts, deadlines and decisions, but none of its scores."""
    database = course.database
    info = read_lesson(course.gradebook, lesson)
    people = read_people(course.gradebook)
    attempts = read_attempts(database, lesson)
    problems = database.import_problems.all(lesson)
    decisions = sorted(database.decisions.all(lesson).values(), key=lambda one: one.made)
    wordings = database.wordings.all(TERM)
    # A submission stops counting once its folder is gone and `nbgrader db student remove` has run.
    existing = {*people, *course.submitted(lesson).paths}
    roster = Roster(
        people,
        database.enrolments.all(lesson),
        placeholders=set(database.placeholders.all(TERM)),
        submissions={*latest_attempts(attempts), *problems} & existing,
        matches={d.student: d.value for d in decisions if d.kind == "match" and not d.undone},
        withdrawn=set(database.withdrawn.all(TERM)),
    )
    statuses = database.lms_statuses.all(lesson)
    for student, status in statuses.items():
        if not status.state and (state := wordings.get(fold(wording_of(status.text)))):
            statuses[student] = replace(status, state=state)
    timeline = Timeline(
        lesson=info,
        policy=course.late_policy(lesson),
        lms_settings=course.lms_settings(lesson),
        pairing=database.pairings.get(TERM, lesson),
        roster=roster,
        attempts=attempts,
        import_problems=problems,
        nbgrader_extensions=database.nbgrader_extensions.all(lesson),
        lms_statuses=statuses,
        sent_grades=database.sent_grades.all(lesson),
        decisions=decisions,
        wordings=wordings,
    )
    return timeline.with_moves([d for d in decisions if d.kind == "move" and not d.undone])


def earlier_lessons_with_slip_days(course: OpenCourse, lesson: str) -> list[str]:
    """Return the lessons that can use up slip days before this one needs them."""
    if not course.slip_days() or not course.late_policy(lesson).per_day:
        return []
    return [name for name in course.lessons() if name < lesson and course.late_policy(name).per_day]


def take_snapshot(course: OpenCourse, lesson: str, only: Collection[str] | None = None) -> Snapshot:
    """Read a lesson as it is on record. `sync` must have recorded the outside changes."""
    database = course.database
    timeline = read_timeline(course, lesson)
    earlier = earlier_lessons_with_slip_days(course, lesson)
    earlier_scores = defaultdict(list)
    for scores in database.earlier_scores.all(lesson).values():
        attempts = timeline.earlier_attempts_of(scores.submission)
        if any(attempt.number == scores.attempt for attempt in attempts):
            earlier_scores[scores.submission].append(scores)
    folders = course.submitted(lesson)
    present = [name for name in folders.paths if only is None or name in only]
    return Snapshot(
        timeline=timeline,
        slip_days=course.slip_days(),
        earlier_lessons=[read_timeline(course, name) for name in earlier],
        edits=Edits(database.edits.all(lesson).values()),
        earlier_scores=dict(earlier_scores),
        digests={name: folders.digest(name) or "" for name in present},
        results=_read_results(course, lesson),
        entries=read_entries(course.gradebook, timeline.lesson, only),
        marks=database.marks.all(lesson),
        only=only,
    )


def _read_results(course: OpenCourse, lesson: str) -> dict[str, AutogradeResult]:
    """Return each submission's autograde result.

    A result is pending for as long as one of the course's own exercises differs.
    """
    results = course.database.results.all(lesson)
    files = {file for result in results.values() for file in result.exercise_files.items()}
    changed = {file for file in files if own_exercises.has_changed(course.root, *file)}
    for submission, result in results.items():
        if not changed.isdisjoint(result.exercise_files.items()):
            results[submission] = replace(result, state="pending")
    return results
