"""A course whose two databases are open, for the length of one command."""

from dataclasses import dataclass, field
from pathlib import Path

from nbgrader.api import Assignment, Gradebook

from ...grading.in_nbgrader.layout import student_folders
from ...grading.read.folder import Folder
from ..course import Course
from ..records import LatePolicy, LmsSettings
from .store import SLIP_DAYS, TERM, Database


class SubmittedFolders:
    """One lesson's folders in submitted/. The files of each are read once at most."""

    def __init__(self, course: Course, lesson: str):
        self.paths = student_folders(course.directory, "submitted", lesson, everyone=True)
        self._digests: dict[str, str] = {}

    def digest(self, submission: str) -> str | None:
        """Return a digest of a submission's files, or None if its folder has been moved away."""
        if submission in self.paths and submission not in self._digests:
            try:
                self._digests[submission] = Folder.scan(self.paths[submission]).digest()
            except OSError:
                self._digests[submission] = ""
        return self._digests.get(submission)

    def add(self, submission: str, path: Path, digest: str) -> None:
        """Note a folder that this command has just written."""
        self.paths[submission] = path
        self._digests[submission] = digest

    def remove(self, submission: str) -> None:
        """Forget a folder that this command has just moved away."""
        self.paths.pop(submission, None)
        self._digests.pop(submission, None)


@dataclass(frozen=True)
class OpenCourse(Course):
    """A course with its gradebook and its database open. `opening.open_course` makes one."""

    gradebook: Gradebook
    database: Database
    synced_folders: set[str] = field(default_factory=set)  # lessons whose submitted/ is synced
    # The grades that a change in slip days has moved, in words, by lesson and then by student.
    moved_grades: dict[str, dict[str, str]] = field(default_factory=dict)
    _folders: dict[str, SubmittedFolders] = field(default_factory=dict)

    @property
    def can_write(self) -> bool:
        """Whether this run holds the course's lock, and so may write to the database."""
        return self.database.can_write

    def lessons(self) -> list[str]:
        """Return the names of the assignments that have been generated, in order."""
        assignments = self.gradebook.db.query(Assignment)
        return sorted(one.name for one in assignments if one.notebooks)

    def submitted(self, lesson: str) -> SubmittedFolders:
        """Return a lesson's folders in submitted/, which are listed once for each command."""
        if lesson not in self._folders:
            self._folders[lesson] = SubmittedFolders(self, lesson)
        return self._folders[lesson]

    def late_policy(self, lesson: str) -> LatePolicy:
        return self.database.late_policies.get(TERM, lesson) or LatePolicy()

    def lms_settings(self, lesson: str) -> LmsSettings:
        return self.database.lms_settings.get(TERM, lesson) or LmsSettings()

    def slip_days(self) -> int:
        """Return the number of slip days that each student has for the term."""
        return self.database.term_settings.get(TERM, SLIP_DAYS) or 0
