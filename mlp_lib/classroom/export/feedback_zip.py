"""`mlp-course export --feedback`: everyone's feedback, as the LMS takes it back in bulk."""

import hashlib
import itertools
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ...plumbing.errors import CourseError
from ...plumbing.files import replacing
from ..database.open_course import OpenCourse
from ..grades.final import FinalGrade
from ..lms.detect import lms_named
from ..lms.sheet import is_grade
from ..outputs import refuse_to_overwrite
from ..pages.as_notebook import as_notebook
from ..pages.feedback import SET_IN_LMS, Feedback, FeedbackWriter
from ..pages.render import encoded
from ..publishing import LessonGrades

SIGNATURE = b"mlp-course feedback"  # the zip's comment


@dataclass
class ZipSummary:
    """What went into a zip of feedback, and who was left out."""

    files: int = 0
    unchanged: int = 0
    advice: dict[str, str] = field(default_factory=dict)  # how to upload it, by LMS
    # Each of these is by student or group.
    not_final: dict[str, str] = field(default_factory=dict)  # the state that keeps the page back
    unscored: dict[str, str] = field(default_factory=dict)  # the state of a page with no score
    misnamed: dict[str, str] = field(default_factory=dict)  # the misleading name that the LMS shows
    unreached: dict[str, str] = field(default_factory=dict)  # why no page can get to them


def check_zip_path(path: Path, grades_path: Path) -> None:
    """Refuse to write anything but a zip, or over anything but an earlier zip of feedback."""
    if path.suffix.lower() != ".zip" or path.is_dir() or path.resolve() == grades_path.resolve():
        raise CourseError("--feedback names a zip to write, such as feedback.zip.")
    refuse_to_overwrite(path, _is_feedback_zip, "zip of feedback")


def _is_feedback_zip(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return archive.comment == SIGNATURE


def write_feedback_zip(
    course: OpenCourse, lesson: LessonGrades, out: Path, changed_only: bool
) -> ZipSummary:
    """Write a page for each submission, or only those that differ from the last export's."""
    maker = _PageMaker(course, lesson)
    name, summary = lesson.snapshot.lesson.name, maker.summary
    exported = course.database.exported_pages.all(name)

    def pages_to_send() -> Iterator["_Page"]:
        for submission, members in maker.members.items():
            if page := maker.page_for(submission, members):
                digest = maker.digest_of(submission, page)
                delivered = dict.fromkeys(maker.recipients_of(submission), digest)
                if changed_only and delivered.items() <= exported.items():
                    summary.unchanged += 1
                else:
                    exported.update(delivered)
                    maker.note_written(submission, page)
                    yield page

    pages = pages_to_send()
    first = list(itertools.islice(pages, 1))  # to see whether there are any
    if changed_only and not first:  # the last zip may not have been uploaded yet, so it stays
        return summary
    with replacing(out) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = SIGNATURE
        for page in itertools.chain(first, pages):
            archive.writestr(page.path, page.contents)
    course.database.exported_pages.replace_all(name, exported)
    return summary


@dataclass(frozen=True)
class _Page:
    """One feedback file, with its path in the zip."""

    path: str
    contents: bytes
    who: str
    state: str


class _PageMaker:
    """Makes each submission's feedback file, and keeps the summary."""

    def __init__(self, course: OpenCourse, lesson: LessonGrades):
        self.summary = ZipSummary()
        self.timeline = lesson.snapshot.timeline
        self.roster = self.timeline.roster
        self.attempts = self.timeline.latest_attempts
        self.writer = FeedbackWriter(course, lesson.snapshot)
        self.uses_of_path = Counter(attempt.feedback_path for attempt in self.attempts.values())
        self.members: dict[str, list[FinalGrade]] = defaultdict(list)
        self.readers: dict[str, set[str]] = defaultdict(set)  # who would see each group's file
        for grade in lesson.grades:
            if grade.submission:
                self.members[grade.submission].append(grade)
            else:
                self.summary.unreached[grade.label] = "nothing was handed in"
            for group in (
                self.roster.group_of(grade.student),
                self.timeline.status_of(grade.student).group,
            ):
                if group:
                    self.readers[group].add(grade.student)

    def page_for(self, submission: str, members: list[FinalGrade]) -> _Page | None:
        """Return a submission's page, or note why it gets none."""
        if obstacle := self._obstacle(submission, members):
            self.summary.unreached |= {member.label: obstacle for member in members}
            return None
        for member in members:
            if self.timeline.has_left_group(member.student):
                self.summary.unreached[member.label] = (
                    "they have left the group whose work counts, so any page that they have stays"
                )
        group = self._group(submission, members)
        if group or len(members) > 1:
            feedback = self.writer.for_group(members, group)
        else:
            feedback = self.writer.for_student(members[0])
        who = group or members[0].label
        if not self._is_worth_sending(feedback, members):
            self.summary.not_final[who] = feedback.state
            return None
        page, path = self.writer.page(feedback), self.attempts[submission].feedback_path
        if path.endswith(".ipynb"):
            page = as_notebook(page)
        return _Page(path, encoded(page), who, feedback.state)

    def recipients_of(self, submission: str) -> list[str]:
        """Return who gets a page. A group's goes to its present members."""
        return [
            self.timeline.participant_or_id(member.student)
            for member in self.members[submission]
            if not self.timeline.has_left_group(member.student)
        ]

    def digest_of(self, submission: str, page: _Page) -> str:
        """Return a digest that changes whenever a page has to be sent again.

        That is when its contents change, and also for a new or reopened attempt.
        """
        status = self.timeline.status_of(self.members[submission][0].student)
        reopened = status.modified if status.state == "reopened" else ""
        delivery = page.path, self.attempts[submission].number, reopened
        return hashlib.sha256(ascii(delivery).encode() + page.contents).hexdigest()

    def note_written(self, submission: str, page: _Page) -> None:
        attempt, summary = self.attempts[submission], self.summary
        summary.files += 1
        summary.advice[attempt.source] = lms_named(attempt.source).about_feedback
        if page.state != "graded":
            summary.unscored[page.who] = page.state
        if attempt.feedback_name and not attempt.feedback_name.lower().endswith(".ipynb"):
            summary.misnamed[page.who] = attempt.feedback_name

    def _is_worth_sending(self, feedback: Feedback, members: list[FinalGrade]) -> bool:
        """Whether a page is final enough to replace the one that the students may have.

        A page that says "not yet" is not. A flagged submission's page asks for a new attempt, and
        is sent unless its students have had a grade, and so perhaps a page.
        """
        if feedback.state == "flagged":
            students = [member.student for member in members]
            has_had_grade = any(
                self.timeline.sent_to(student) or is_grade(self.timeline.status_of(student).grade)
                for student in students
            )
            earlier_scores = self.writer.snapshot.earlier_scores.get(feedback.grade.submission)
            return not has_had_grade and not earlier_scores
        return feedback.state in ("graded", "excused", SET_IN_LMS)

    def _group(self, submission: str, members: list[FinalGrade]) -> str:
        return self.attempts[submission].group or self.roster.group_of(members[0].student)

    def _obstacle(self, submission: str, members: list[FinalGrade]) -> str:
        """Return why no page can be delivered for a submission, or "" if one can."""
        attempt = self.attempts.get(submission)
        if attempt is None:
            return "their submission could not be imported"
        if not attempt.feedback_path:
            return lms_named(attempt.source).why_no_feedback
        if any(member.state == "not autograded" for member in members):
            return "not autograded"
        if self.uses_of_path[attempt.feedback_path] > 1:
            return "another's work came in under the same name"
        readers = self.readers.get(self._group(submission, members), set())
        if any(self.roster.submission_of.get(student) != submission for student in readers):
            return "the LMS would show it to the whole group, and it is not the work of them all"
        return ""
