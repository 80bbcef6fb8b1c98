"""`nbgrader generate_feedback`: one page for each student, with no script and no outside file."""

from collections import defaultdict

from nbgrader.api import BaseCell, Comment, Gradebook, SubmittedAssignment, SubmittedNotebook
from nbgrader.converters import GenerateFeedback
from nbgrader.exchange.default import ExchangeReleaseFeedback
from nbgrader.utils import temp_attrs

from ..errors import CourseError
from ..files import replace_files
from ..grading.in_nbgrader import stock_settings
from ..grading.in_nbgrader.layout import (
    course_lock,
    lessons_matching,
    only_notebook,
    reported_by,
    share_with_group,
    student_folders,
)
from ..grading.read.folder import NBGRADER_FILES, Folder
from .course import Course
from .final_grades import final_grades
from .pages import read_graded, render


class CourseFeedback(GenerateFeedback):
    """Every page is written afresh each time, so none outlives a regrade or an extension."""

    def start(self) -> None:
        course = Course(self.coursedir)
        with reported_by(self.log), course_lock(course.root, self.log.warning):
            stock_settings.refuse_unused(self.config, stock_settings.FOR_FEEDBACK)
            with course.gradebook() as gradebook:
                lessons = lessons_matching(gradebook, self.coursedir.assignment_id)
            self.run_pre_convert_hook()
            written = sum(self._write_pages(course, lesson) for lesson in lessons)
            self.run_post_convert_hook()
            if not written:
                raise CourseError("No feedback was written. Run `nbgrader autograde` first.")

    def _write_pages(self, course: Course, lesson: str) -> int:
        with course.gradebook() as gradebook:
            name, comments = only_notebook(gradebook, lesson).name, _comments(gradebook, lesson)
        folders, written = student_folders(self.coursedir, "submitted", lesson), 0
        for grade in (g for g in final_grades(course, lesson) if g.student in folders):
            files = {}
            if grade.state == "not autograded":
                self.log.warning("No feedback for %s: %s", grade.student, grade.note)
            else:
                graded = course.folder("autograded", grade.student, lesson) / f"{name}.ipynb"
                cells = [] if grade.state == "flagged" else read_graded(graded)
                values = {
                    "lesson": lesson,
                    "grade": grade,
                    "cells": cells,
                    "comments": comments[grade.student],
                }
                files = Folder.scan(folders[grade.student]).bookkeeping()
                files[f"{name}.html"] = render("feedback.html", **values)
                written += 1
            output, mode = (
                course.folder("feedback", grade.student, lesson),
                int(str(self.permissions), 8),
            )
            replace_files(output, files, [*NBGRADER_FILES, f"{name}.html"], mode)
            if files:
                share_with_group(self.coursedir, output)
        self.log.info(
            "%s: wrote %d feedback pages in %s/", lesson, written, self.coursedir.feedback_directory
        )
        return written


def _comments(gradebook: Gradebook, lesson: str) -> dict[str, dict[str, str]]:
    """What instructors wrote, by student and cell."""
    rows = (
        gradebook.db.query(SubmittedAssignment.student_id, BaseCell.name, Comment.manual_comment)
        .select_from(Comment)
        .join(BaseCell, Comment.cell_id == BaseCell.id)
        .join(SubmittedNotebook, Comment.notebook_id == SubmittedNotebook.id)
        .join(SubmittedAssignment, SubmittedNotebook.assignment_id == SubmittedAssignment.id)
        .filter(SubmittedNotebook.notebook_id == only_notebook(gradebook, lesson).id)
    )
    comments: dict[str, dict[str, str]] = defaultdict(dict)
    for student, cell, text in rows:
        comments[student][cell] = text
    return comments


class ReleaseFeedback(ExchangeReleaseFeedback):
    """Stock stops with a traceback at the first submission that did not come by the exchange."""

    def copy_files(self) -> None:
        folders = student_folders(self.coursedir, "feedback", self.coursedir.assignment_id)
        others = [
            s for s, path in folders.items() if not all((path / n).exists() for n in NBGRADER_FILES)
        ]
        if others:
            self.log.warning(
                "Not handed in by the exchange, so not released: %s", ", ".join(others)
            )
        excluded = ",".join([self.coursedir.student_id_exclude, *others])
        with temp_attrs(self.coursedir, student_id_exclude=excluded):
            super().copy_files()
