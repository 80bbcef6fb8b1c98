"""`mlp-course export --upload`, first half: read the LMS, and work out what would change there."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from ...plumbing.errors import CourseError
from ..database.open_course import OpenCourse
from ..database.sync import sync
from ..grades.final import FinalGrade
from ..grades.listing import remark_on, unmatched_extension_lines
from ..intake.enrolment import RosterDraft
from ..intake.web_statuses import deadline_remarks, earlier_readings, record_class
from ..lms.sheet import is_same_grade
from ..lms.web.api import AssignmentApi, Page, Participant, Progress
from ..pages.feedback import FeedbackWriter
from ..pages.render import encoded
from ..publishing import LessonGrades, publish
from ..records import Delivery
from ..text import two_decimals, without_zeros

PAGE_WAITS = (
    "their feedback cannot be read until the grade is released, so any earlier page stays. Upload "
    "again then"
)
ONE_FOR_THE_GROUP = (
    "one grade would go to their whole group, and {why}. In the assignment's settings, choose to "
    "grade each student individually"
)


@dataclass(frozen=True)
class Update:
    """What one student should have in the LMS, and which of it has to be sent."""

    final: FinalGrade
    participant: Participant
    grade: str  # in the LMS's scale
    sends_grade: bool = False
    page: str = ""  # the digest of the page to send, if any

    @property
    def is_needed(self) -> bool:
        return self.sends_grade or bool(self.page)

    def __str__(self) -> str:
        found, parts = without_zeros(self.participant.grading.grade), []
        if self.sends_grade and is_same_grade(found, self.grade):
            parts.append(f"{found} again, for the present attempt")
        elif self.sends_grade:
            parts.append(f"{without_zeros(self.grade)}, in place of {found or 'no grade'}")
        if self.page:
            parts.append("a feedback page")
        return ", and ".join(parts)


@dataclass
class UploadPlan:
    """What an upload will send, and who is left out."""

    lesson: LessonGrades
    writer: FeedbackWriter
    # Each batch is one student, or a group that the LMS grades as one.
    batches: list[list[Update]] = field(default_factory=list)
    unchanged: int = 0
    remarks: list[str] = field(default_factory=list)
    # Each of these has an explanation, by student.
    left: dict[str, str] = field(default_factory=dict)  # nothing is sent
    without_page: dict[str, str] = field(default_factory=dict)
    lowered: dict[str, str] = field(default_factory=dict)  # to the assignment's maximum

    @property
    def updates(self) -> list[Update]:
        """The updates for which something has to be sent."""
        return [update for batch in self.batches for update in batch if update.is_needed]

    def page_for(self, grade: FinalGrade) -> Page:
        """Make a student's feedback page.

        Pages are not kept in the plan, since those of a large class would fill the memory.
        """
        return Page(grade.lesson, encoded(self.writer.page(self.writer.for_student(grade))))


def plan_upload(
    course: OpenCourse, lesson: str, api: AssignmentApi, progress: Progress
) -> UploadPlan:
    """Record what the LMS has now, which can hold students, and return what is left to send."""
    before = sync(course, lesson).timeline
    assignment, lms = api.assignment, api.lms.title
    if assignment.obstacle:
        raise CourseError(
            f'Nothing was sent. "{assignment.title}" in {lms} cannot safely take these grades: '
            f"{assignment.obstacle}. `mlp-course export {lesson}` writes them to a file."
        )
    if not (before.pairing and before.pairing.was_imported):
        raise CourseError(
            f"Nothing was sent. Run `mlp-course import {lesson}` first, so that it is known which "
            f"attempt in {lms} each grade is for. Work that is already graded stays graded."
        )
    listing = api.read_class(earlier_readings(before), progress)
    draft = RosterDraft(course, before)
    students = draft.enrol([one.row for one in listing.participants], is_import=False)
    draft.save()
    record_class(course, before, api, listing, students)

    current = publish(course, lesson)
    participants = {students[one.row.key]: one for one in listing.participants}
    plan = _Planner(course, current, api).plan(participants, progress)
    plan.remarks += [
        *listing.notes,
        *deadline_remarks(before, current.snapshot.timeline, lms),
        *unmatched_extension_lines(current.snapshot),
        *assignment.notes,
    ]
    return plan


class _Planner:
    """Compares each final grade with what the LMS has."""

    def __init__(self, course: OpenCourse, lesson: LessonGrades, api: AssignmentApi):
        self._api = api
        self._timeline = lesson.snapshot.timeline
        self._deliveries = course.database.deliveries.all(lesson.snapshot.lesson.name)
        self._plan = UploadPlan(lesson, FeedbackWriter(course, lesson.snapshot))

    def _batches(
        self, participants: dict[str, Participant], progress: Progress
    ) -> dict[tuple[str, ...], list[Update]]:
        """Return the updates, by the users whom one grade reaches. Note who gets no update."""
        plan = self._plan
        batches: dict[tuple[str, ...], list[Update]] = defaultdict(list)
        for grade in progress(plan.lesson.grades, "Comparing"):
            participant = participants.get(grade.student)
            if participant is None:
                if grade.submission or grade.has_points:
                    plan.left[grade.label] = f"{self._api.lms.title} does not list them"
            elif why := self._why_left(grade):
                plan.left[grade.label] = why
            else:
                key = participant.graded_with or (participant.user,)
                if grade.state == "excused":  # an excuse is one student's own
                    key = (participant.user,)
                batches[key].append(self._update(grade, participant))
        return batches

    def plan(self, participants: dict[str, Participant], progress: Progress) -> UploadPlan:
        """Return the plan. `participants` is by student."""
        plan = self._plan
        batches = self._batches(participants, progress)
        is_excuse = self._api.lms.is_excuse
        excused = {one.user for one in participants.values() if is_excuse(one.grading.grade)}
        listed = {one.user for one in participants.values()}
        # Excuses go first, so that a group's grade passes those students by.
        for users, batch in sorted(batches.items(), key=lambda item: not _is_excuse(item[1])):
            if _is_excuse(batch):
                excused.add(users[0])
            elif why := _why_no_group_grade(batch, set(users) - excused, listed):
                plan.left |= {one.final.label: ONE_FOR_THE_GROUP.format(why=why) for one in batch}
                continue
            plan.unchanged += sum(not update.is_needed for update in batch)
            if any(update.is_needed for update in batch):
                plan.batches.append(batch)
        return plan

    def _why_left(self, grade: FinalGrade) -> str:
        """Return why nothing is sent for a student, or "" if something may be."""
        status = self._timeline.status_of(grade.student)
        sent = self._timeline.sent_to(grade.student)
        is_ours = any(is_same_grade(status.grade, cell) for cell in sent)
        if grade.state == "excused" and self._api.lms.excused_cell:
            if self._api.lms.is_excuse(status.grade) or status.is_locked:
                return "excused"
            if status.was_cleared or (status.grade and not is_ours):
                return "excused here, but their grade was changed in the LMS"
            return ""
        if grade.score is None:
            why: str = grade.state
            if not grade.open_holds:
                why = f"{grade.state}. {remark_on(grade)}".strip(" .")
            if is_ours and grade.state in ("absent", "excused"):
                why += f". The LMS still has the {without_zeros(status.grade)} of an earlier upload"
            return why
        return "locked or overridden in the LMS" if status.is_locked else ""

    def _update(self, grade: FinalGrade, participant: Participant) -> Update:
        """Return a student's update, which sends only what the LMS does not have yet."""
        found = participant.grading
        if grade.score is None:
            return Update(grade, participant, self._api.lms.excused_cell, sends_grade=True)
        new = found.grade if grade.is_from_lms and found.grade else self._in_lms_scale(grade)
        needs_saving_again = found.is_outdated or participant.is_gradebook_behind
        sends_grade = needs_saving_again or not is_same_grade(new, found.grade)
        update = Update(grade, participant, new, sends_grade)
        if not grade.submission or not self._api.assignment.takes_pages:
            return update
        digest = self._plan.page_for(grade).digest
        delivery = self._deliveries.get(grade.student, Delivery())
        if (delivery.page, delivery.attempt) == (digest, found.attempt):
            return update
        if self._timeline.status_of(grade.student).hidden_feedback:
            self._plan.without_page[grade.label] = PAGE_WAITS
            return update
        return replace(update, page=digest)

    def _in_lms_scale(self, grade: FinalGrade) -> str:
        """Return a grade in the LMS's scale, capped if the LMS takes no extra credit."""
        maximum = self._api.assignment.maximum
        points = max(grade.after_penalty, 0) * maximum / (grade.max_score or maximum)
        if points > maximum + 0.005 and not self._api.lms.takes_extra_credit:
            self._plan.lowered[grade.label] = f"{two_decimals(points)} became {maximum:g}"
            points = maximum
        return two_decimals(points)


def _is_excuse(batch: list[Update]) -> bool:
    return batch[0].final.state == "excused"


def _why_no_group_grade(batch: list[Update], reached: set[str], listed: set[str]) -> str:
    """Return why one grade cannot go to all whom it would reach, or "" if it can or need not."""
    if not any(update.sends_grade for update in batch):
        return ""
    if not reached <= listed:
        return "one of its members is inactive, or in a section that you cannot see"
    if not reached <= {update.participant.user for update in batch}:
        return "not all its members have a final grade"
    if not all(is_same_grade(update.grade, batch[0].grade) for update in batch):
        return "its members' grades differ"
    return ""
