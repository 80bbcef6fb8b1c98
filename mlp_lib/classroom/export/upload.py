"""`mlp-course export --upload`, second half: send a plan, one student at a time.

Each student is read again just before the save, and read back after it. A grade goes on record
before it is sent, so that the run after a killed one does not take it for a teacher's.
"""

from dataclasses import dataclass, field, replace

from ..database.open_course import OpenCourse
from ..intake.web_statuses import with_grading
from ..lms.sheet import is_same_grade
from ..lms.web.api import AssignmentApi, Grading, Progress
from ..lms.web.http import LmsError, LmsRefusal
from ..publishing import publish
from ..records import Change, Delivery, SentGrades
from ..text import without_zeros
from .upload_plan import Update, UploadPlan

NOT_EXCUSED = "nothing was sent, since it would reach a member of their group who is to be excused"
CHANGED_MEANWHILE = "nothing was sent, since their work or grade has just changed in the LMS"


@dataclass
class UploadSummary:
    """What an upload reports to the instructor."""

    grades: int = 0  # this and `pages` count those that were seen to arrive
    pages: int = 0
    stopped_by: str = ""
    not_arrived: dict[str, str] = field(default_factory=dict)  # why, by student

    @property
    def is_complete(self) -> bool:
        return not self.stopped_by and not self.not_arrived


def send(
    course: OpenCourse, plan: UploadPlan, api: AssignmentApi, progress: Progress
) -> UploadSummary:
    """Send a plan's grades and pages, and return what arrived.

    An LMS's errors go in the summary.
    """
    sender = _Sender(course, plan, api)
    summary = sender.summary
    for batch in progress(plan.batches, "Sending"):
        labels = [update.final.label for update in batch]
        try:
            sender.send(batch)
        except LmsRefusal as refusal:
            summary.not_arrived |= dict.fromkeys(labels, str(refusal))
        except LmsError as error:
            summary.not_arrived |= dict.fromkeys(labels, "it could not be read back")
            summary.stopped_by = f"{error} Nothing is lost: upload again for the rest."
            break
    publish(course, sender.lesson)
    return summary


class _Sender:
    def __init__(self, course: OpenCourse, plan: UploadPlan, api: AssignmentApi):
        self.summary = UploadSummary()
        self.lesson = plan.lesson.snapshot.lesson.name
        self._database = course.database
        self._plan = plan
        self._api = api

    def send(self, batch: list[Update]) -> None:
        """Send one student's or group's updates, unless the LMS has changed since the plan."""
        before = [self._api.read_grading(update.participant.user) for update in batch]
        if any(map(_has_changed, batch, before)):
            self.summary.not_arrived |= {one.final.label: CHANGED_MEANWHILE for one in batch}
            return
        graded = next((update for update in batch if update.sends_grade), None)
        if graded and not self._are_the_others_excused(batch):
            self.summary.not_arrived |= {one.final.label: NOT_EXCUSED for one in batch}
            return
        if graded:
            self._record_intent(batch)
        problems = []
        for update, found in zip(batch, before, strict=True):
            # One grade reaches the whole batch, except for those who are excused so far.
            needs_own_grade = update.sends_grade and self._api.lms.is_excuse(found.grade)
            grade = update.grade if update is graded or needs_own_grade else ""
            needs_page = update.page and update.page not in found.pages
            page = self._plan.page_for(update.final) if needs_page else None
            user = update.participant.user
            problems.append(self._api.save(user, grade, page) if grade or page else "")
        for update, found, problem in zip(batch, before, problems, strict=True):
            if update.is_needed:
                self._read_back(update, found, problem)

    def _are_the_others_excused(self, batch: list[Update]) -> bool:
        """Whether each member outside the batch is excused, and so will not get the grade."""
        if batch[0].final.state == "excused":
            return True
        others = set(batch[0].participant.graded_with) - {one.participant.user for one in batch}
        return all(self._api.lms.is_excuse(self._api.read_grading(user).grade) for user in others)

    def _record_intent(self, updates: list[Update]) -> None:
        """Record the grades as sent, before they are."""
        sent = {}
        for update in updates:
            student = update.final.student
            known = self._database.sent_grades.get(self.lesson, student)
            earlier = [cell for cell in known.cells if cell != update.grade] if known else []
            if not update.final.is_from_lms:  # that stays the teacher's own
                replaced = update.participant.grading.grade
                sent[student] = SentGrades([*earlier, update.grade], replaced)
        self._database.sent_grades.put(self.lesson, sent)

    def _read_back(self, update: Update, before: Grading, why_no_page: str) -> None:
        """Read a student again after a save, and count and record what has arrived."""
        after = self._api.read_grading(update.participant.user)
        # Moodle can reopen an attempt as it is graded, and can hide the feedback that it has taken.
        is_reopened = after.attempt > before.attempt
        has_grade = is_same_grade(after.grade, update.grade)
        has_grade = has_grade and (is_reopened or not after.is_outdated)
        cannot_be_seen = has_grade and (is_reopened or bool(after.hidden_feedback))
        has_page = update.page in after.pages or (cannot_be_seen and not why_no_page)
        problems = []
        if not has_grade:
            found = without_zeros(after.grade) or "none"
            problems.append(f"{without_zeros(update.grade)} was sent, and the LMS shows {found}.")
            if after.hidden_feedback:
                problems.append("It may only be hidden: upload again once it is released.")
        if update.page and not has_page:
            problems.append(f"The page is not there. {why_no_page}".strip())
        if problems:
            self.summary.not_arrived[update.final.label] = " ".join(problems)
        if update.sends_grade and has_grade:
            self.summary.grades += 1
        if update.page and has_page:
            self.summary.pages += 1
        self._record(update, before, after, has_grade, has_page)

    def _record(
        self, update: Update, before: Grading, after: Grading, has_grade: bool, has_page: bool
    ) -> None:
        """Store a student's status and feedback as the LMS has them after a save."""
        database, lesson, student = self._database, self.lesson, update.final.student
        status = database.lms_statuses.get(lesson, student)
        assert status, "the plan has recorded one for everybody"
        delivery = database.deliveries.get(lesson, student) or Delivery()
        if update.page and has_page:
            delivery = replace(delivery, page=update.page, attempt=before.attempt)
        if has_grade and not status.hidden_feedback:  # so whatever is hidden now is our own
            delivery = replace(delivery, hidden_feedback=after.hidden_feedback)
        with database.transaction():
            database.deliveries.put(lesson, {student: delivery})
            database.lms_statuses.put(
                lesson, {student: with_grading(status, status, after, delivery, sent=[])}
            )
            if has_grade and update.sends_grade and not update.final.is_from_lms:
                sent = SentGrades([update.grade], before.grade)
                database.sent_grades.put(lesson, {student: sent})
                data = {"cell": update.grade}
                database.log(lesson, [Change(student, "upload", "mlp-course export", data)])


def _has_changed(update: Update, now: Grading) -> bool:
    """Whether the LMS no longer has what the plan was made from."""
    return replace(now, pages=()) != update.participant.grading
