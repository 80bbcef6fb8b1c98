"""Keep the pages in feedback/ in step with the grades.

Each page holds a fingerprint of what it was made from, which shows when it is out of date.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from ..grading.in_nbgrader.layout import share_with_group, student_folders
from ..grading.read.folder import NBGRADER_FILES, Folder
from ..plumbing.files import replace_files
from .database.open_course import OpenCourse
from .database.snapshot import Snapshot
from .grades.final import FinalGrade

FINGERPRINT = re.compile(rb'<meta name="made-from" content="(\w+)">')
HEAD_BYTES = 2000  # how far into a page its fingerprint is looked for


def refresh_pages(course: OpenCourse, snapshot: Snapshot, grades: list[FinalGrade]) -> None:
    """Rewrite each page that would now read differently, and remove those that are nobody's."""
    folders = student_folders(course.directory, "feedback", snapshot.lesson.name, everyone=True)
    paths = {student: folder / _page_name(snapshot) for student, folder in folders.items()}
    paths = {student: path for student, path in paths.items() if path.is_file()}
    if not paths:
        return
    from .pages.feedback import FeedbackWriter  # most commands need no typesetter

    writer = FeedbackWriter(course, snapshot)
    for grade in grades:
        if path := paths.get(grade.student):
            feedback = writer.for_student(grade)
            if _fingerprint_in(path) != feedback.fingerprint:
                page = writer.page(feedback, with_fingerprint=True)
                write_page(course, snapshot, grade, page, path.stat().st_mode & 0o777)
    remove_pages(course, snapshot, paths.keys() - snapshot.roster.students.keys())


def write_page(
    course: OpenCourse, snapshot: Snapshot, grade: FinalGrade, page: str, mode: int
) -> None:
    """Write a student's page, with the files that the exchange needs in order to deliver it."""
    files = _exchange_files(course, grade) | {_page_name(snapshot): page.encode(errors="replace")}
    folder = course.folder("feedback", grade.student, grade.lesson)
    replace_files(folder, files, NBGRADER_FILES, mode)
    share_with_group(course.directory, folder)


def remove_pages(course: OpenCourse, snapshot: Snapshot, students: Iterable[str]) -> None:
    """Delete these students' pages, and the exchange's files beside them."""
    for student in students:
        folder = course.folder("feedback", student, snapshot.lesson.name)
        for name in (_page_name(snapshot), *NBGRADER_FILES):
            (folder / name).unlink(missing_ok=True)


def _page_name(snapshot: Snapshot) -> str:
    return f"{snapshot.lesson.notebooks[0]}.html"


def _fingerprint_in(path: Path) -> str:
    with path.open("rb") as file:
        found = FINGERPRINT.search(file.read(HEAD_BYTES))
    return found[1].decode() if found else ""


def _exchange_files(course: OpenCourse, grade: FinalGrade) -> dict[str, bytes]:
    """Return the files that nbgrader's exchange needs beside a student's page, by name.

    If the submission has been archived, they come from the copy in autograded/.
    """
    graded = course.folder("autograded", grade.student, grade.lesson)
    folder = course.submitted(grade.lesson).paths.get(grade.student, graded)
    if grade.submission != grade.student or not folder.is_dir():
        return {}
    return Folder.scan(folder).bookkeeping()
